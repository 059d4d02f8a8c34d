"""Backends of other providers than IBM: their shots, limits, transpiler stages and bills."""

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.primitives import BackendSamplerV2

import qiskit_junta as qj
from qiskit_junta.measure.devices import providers
from tests.measure.exact import assert_state, bell, lopsided
from tests.measure.providers import AQT, IQM, Braket, IonQ, Provider, aqt_stage


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """A folder for runs, and the plugin that installing AQT's package would register."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(providers, "generate_preset_pass_manager", lambda *_, **__: aqt_stage())


@pytest.mark.parametrize("kind", [Provider, IonQ, IQM, Braket, AQT])
def test_the_true_bits_come_back_within_the_limits_and_as_costed(kind):
    backend, circuit = kind(), QuantumCircuit(3, 3).compose(lopsided())
    circuit.measure(range(3), range(3))
    keywords = {"shots_per_setting": 20, "calibrate": 8 * 2113}
    keywords |= {"plan": qj.fixed_plan(np.indices((3, 3, 3)).reshape(3, -1).T)}
    experiment = qj.state_experiment(circuit, 108 * 20, backend=backend, seed=1, **keywords)
    cost, shadow = experiment.cost(), experiment.submit().result()
    # Without noise the twirl changes nothing, so the shots of a setting are independent.
    assert_state(qj.Shadow(shadow.bases, shadow.bits), lopsided())
    assert not any(shadow.calibration.flips)
    assert cost.jobs == len(backend.jobs)
    assert cost.billed_circuits == sum(len(circuits) for circuits, _ in backend.jobs)
    assert cost.billed_shots == sum(len(circuits) * shots for circuits, shots in backend.jobs)


def test_the_cost_names_the_circuits_and_shots_to_be_billed():
    text = str(qj.state_experiment(bell(), 100_000, backend=IonQ(), calibrate=False).cost())
    assert "100,000 circuits and 100,000 shots" in text and "IBM" not in text


def test_counts_are_not_left_in_sorted_order():
    keywords = {"shots_per_setting": 1000, "plan": qj.fixed_plan("X"), "twirl": False, "seed": 1}
    shadow = qj.measure_state(QuantumCircuit(1), 1000, backend=Provider(), **keywords)
    assert abs(shadow.bits[:400].mean() - 0.5) < 5 * 0.5 / np.sqrt(400)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({}, "has 0 shots"),
        ({"counts": {"00": 1}}, "has 1 shots"),
        ({"memory": ["0"] * 512}, "'0' is not 2 bits"),
        ({"memory": ["0x4"] * 512}, "'0x4' is not 2 bits"),
        ({"memory": ["02"] * 512}, "'02' is not 2 bits"),
    ],
)
def test_unusable_shots_stop_the_run_at_its_first_job(data, message):
    backend = Provider()
    backend.answer = lambda *_: data
    with pytest.raises(ValueError, match=f"no usable shots.*{message}"):
        qj.measure_state(bell(), 10, backend=backend)
    assert len(backend.jobs) == 1


@pytest.mark.parametrize("kind", [Provider, IonQ])
def test_qiskits_sampler_is_replaced_or_else_caught_misreading(kind):
    keywords = {"shots_per_setting": 10, "twirl": False, "seed": 1}
    sampler = BackendSamplerV2(backend=kind())
    assert_state(qj.measure_state(bell(), 900, backend=sampler, **keywords), bell())
    wrapped = type("Wrapped", (BackendSamplerV2,), {})(backend=kind())
    with pytest.raises(ValueError, match="misreads"):
        qj.measure_state(bell(), 900, backend=wrapped, **keywords)
    assert len(wrapped.backend.jobs) == 2
    experiment = qj.state_experiment(bell(), 10, backend=sampler.backend, **keywords)
    with pytest.raises(ValueError, match="misreads"):
        experiment.record(sampler.run([pub]).result()[0] for pub in experiment.pubs())


def test_a_providers_own_stage_merges_no_gates():
    def pulses(count):
        circuit, backend = QuantumCircuit(1), AQT()
        for _ in range(count):
            circuit.rx(-np.pi / 2, 0)
        qj.measure_state(circuit, 1, backend=backend, twirl=False)
        [([sent], _)] = backend.jobs
        return sent.count_ops()["r"]

    assert pulses(20) == pulses(0) + 20


@pytest.mark.parametrize(
    ("backend", "shots", "allowed"),
    [(AQT(), 2001, 2000), (Braket(), 1001, 1000), (Braket(False, (100, 1000)), 1, 100)],
)
def test_shots_that_a_device_does_not_take_are_refused_unpaid(backend, shots, allowed):
    with pytest.raises(ValueError, match=f"shots_per_setting={allowed}"):
        qj.measure_state(bell(), shots, backend=backend, shots_per_setting=shots)
    assert not backend.jobs
    keywords = {"backend": backend, "shots_per_setting": allowed, "calibrate": 8}
    assert len(qj.measure_state(bell(), allowed, **keywords)) == allowed


def test_the_record_keeps_a_providers_options_and_a_replayed_seed_is_refused():
    backend = IonQ()
    shadow = qj.measure_state(bell(), 1, backend=backend, twirl=False)
    assert shadow.provenance["options"]["noise_model"] == "aria-1"
    backend.set_options(sampler_seed=1)
    with pytest.raises(ValueError, match="sampler_seed=None"):
        qj.measure_state(bell(), 1, backend=backend)
