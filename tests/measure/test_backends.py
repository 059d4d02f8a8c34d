"""Fake backends and other samplers: layout, routing, options, limits and seeds."""

import numpy as np
import pytest
from qiskit import QuantumCircuit, generate_preset_pass_manager, transpile
from qiskit.primitives import BackendSamplerV2, StatevectorSampler
from qiskit.providers.basic_provider import BasicSimulator
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import DensityMatrix, partial_trace
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, ReadoutError, pauli_error
from qiskit_aer.primitives import SamplerV2
from qiskit_ibm_runtime import Batch, Sampler, Session
from qiskit_ibm_runtime.fake_provider import FakeManilaV2
from qiskit_ibm_runtime.utils import validate_isa_circuits

import qiskit_junta as qj
from tests.measure.exact import assert_state, bell, lopsided

pytestmark = pytest.mark.filterwarnings("error::DeprecationWarning")
MANILA = FakeManilaV2()
FAR_APART = [4, 0, 2]  # On Manila's line of five, no two of these are neighbours.


class CheckingSampler(Sampler):
    def run(self, pubs):
        validate_isa_circuits([pub[0] for pub in pubs], MANILA.target)
        return super().run(pubs)


def test_a_state_and_a_channel_on_a_fake_backend_with_routing():
    keywords = {"backend": CheckingSampler(MANILA), "initial_layout": FAR_APART, "seed": 1}
    shadow = qj.measure_state(lopsided(), 270 * 20, shots_per_setting=20, **keywords)
    assert_state(shadow, 0.8 * DensityMatrix(lopsided()).data + 0.2 * np.eye(8) / 8, slack=0.05)
    assert shadow.provenance["physical_qubits"] != FAR_APART
    assert (shadow.calibration.factors > 0.7).all()
    channel = qj.measure_channel(lopsided(), 600, inputs=[0], outputs=[2], **keywords)
    choi = partial_trace(DensityMatrix(qj.epr_circuit(lopsided(), [0])), [0, 1])
    assert_state(channel, 0.9 * choi.data + 0.1 * np.eye(4) / 4, [1, 0], slack=0.05)
    assert channel.provenance["physical_qubits"][0] == 4


@pytest.mark.parametrize("way", ["initial_layout", "pass_manager", "transpiled"])
@pytest.mark.parametrize("direct", [True, False])
def test_routing_is_followed_and_the_right_qubits_are_calibrated(way, direct):
    noise = NoiseModel()
    noise.add_readout_error(ReadoutError([[0.98, 0.02], [0.02, 0.98]]), [2])
    circuit, keywords = lopsided(), {"initial_layout": FAR_APART}
    manager = generate_preset_pass_manager(1, MANILA, seed_transpiler=1, **keywords)
    if way != "initial_layout":
        keywords = {"pass_manager": manager} if way == "pass_manager" else {}
        circuit = circuit if keywords else manager.run(circuit)
    backend = AerSimulator.from_backend(MANILA, noise_model=noise)
    channel = qj.measure_channel(
        circuit,
        1000,
        inputs=[1],
        outputs=[0, 2],
        backend=backend,
        seed=2,
        direct=direct,
        **keywords,
    )
    choi = partial_trace(DensityMatrix(qj.epr_circuit(lopsided(), [1])), [1])
    assert_state(channel, choi, [1, 2, 0], slack=0.04)
    start, *end = channel.provenance["physical_qubits"]
    assert start == 0
    assert [flips > 0 for flips in channel.calibration.flips] == [qubit == 2 for qubit in end]


def test_a_device_model_is_sampled_directly_with_the_same_noise():
    keywords = {"backend": AerSimulator.from_backend(MANILA), "initial_layout": [2, 3], "seed": 4}
    keywords |= {"plan": qj.fixed_plan([[1, 1]] * 40), "shots_per_setting": 500}
    records = [qj.measure_state(bell(), 20_000, direct=d, **keywords) for d in (True, False)]
    assert [r.provenance["method"].startswith("direct") for r in records] == [True, False]
    # The same seed gives the same twirls, so only the shots differ.
    direct, stepwise = ((r.bits[:, 0] == r.bits[:, 1]).mean() for r in records)
    assert abs(direct - stepwise) < 5 * np.sqrt(2 * stepwise / 20_000) < stepwise


def test_a_circuit_that_fills_and_fits_the_device_stays_where_it_is():
    circuit = QuantumCircuit(5)
    circuit.cx(3, 4)
    [_, (template, *_), *_] = qj.state_experiment(circuit, 1, backend=MANILA).pubs()
    [cx] = template.get_instructions("cx")
    assert cx.qubits == tuple(template.qubits[3:])


@pytest.mark.parametrize("mode", [Batch, Session])
def test_pairs_in_a_batch_or_session(mode):
    with mode(MANILA) as backend:
        pairs = qj.measure_pairs(bell(), 800, backend=backend, shots_per_setting=50, seed=3)
    assert ((pairs.first & pairs.second).sum(axis=1) % 2).mean() < 0.25  # Pure, but for noise.
    assert pairs.calibration is None
    assert len(set(pairs.groups)) == 16


@pytest.mark.parametrize("shots", [1, 100])
def test_runtimes_twirling_takes_the_shots_asked_for(shots):
    keywords = {"options": {"twirling": {"enable_gates": True}}, "shots_per_setting": shots}
    experiment = qj.state_experiment(bell(), 2 * shots, backend=MANILA, twirl=False, **keywords)
    shadow = experiment.submit().result()
    assert len(shadow) == experiment.cost().shots == 2 * shots
    assert np.array_equal(shadow.group_numbers(), np.repeat([0, 1], shots))


def test_a_fake_backend_is_found_again_by_name(tmp_path):
    shadow = qj.measure_state(bell(), 10, backend="fake_manila", calibrate=False, run_dir=tmp_path)
    (tmp_path / "chunk-00000.result.npz").unlink()
    assert qj.Run.open(tmp_path).result() == shadow


@pytest.mark.parametrize(
    ("limits", "jobs"),
    [
        (None, 3),
        (qj.Limits(executions=10**6), 30),
        (qj.Limits(angles=4 * 1000), 30),
        (qj.Limits(instructions=66 * 1000), 30),  # 50 to start, rz, sx, rz, sx and a measurement.
        (qj.Limits(seconds=2 + 2 * 260), 30),
    ],
)
def test_cost_follows_each_limit(limits, jobs):
    keywords = {"backend": MANILA, "shots_per_setting": 1000, "limits": limits, "calibrate": 800}
    cost = qj.state_experiment(QuantumCircuit(5), 30 * 10**6, qubits=[0, 1], **keywords).cost()
    assert (cost.jobs, cost.settings, cost.calibration_shots) == (jobs + 1, 30_000, 800)
    assert cost.qpu_seconds == pytest.approx(2 * cost.jobs + 0.25e-3 * 3e7, rel=0.03)
    assert f"{cost.jobs} jobs" in str(cost)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"circuit": QuantumCircuit(6)}, "needs 6 qubits, but the backend has 5"),
        ({"initial_layout": [0, 9]}, "Cannot transpile"),
        ({"backend": "fake_atlantis"}, "no fake backend"),
        ({"options": {"execution": {"init_qubits": False}}}, "must start in 0"),
        ({"options": {"execution": {"meas_type": "kerneled"}}}, "must be 'classified'"),
        ({"options": {"shoots": 1}}, "shoots"),
        ({"pass_manager": generate_preset_pass_manager(0)}, "not supported by the target"),
        ({"circuit": transpile(bell(), coupling_map=[[0, 1]])}, "not for this backend"),
    ],
)
def test_what_a_device_cannot_run_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        qj.measure_state(**{"circuit": bell(), "snapshots": 10, "backend": MANILA, **arguments})


SEEDED = {
    "statevector": lambda: StatevectorSampler(seed=1),
    "aer sampler": lambda: SamplerV2(seed=1),
    "aer run options": lambda: SamplerV2(options={"run_options": {"seed_simulator": 1}}),
    "simulator": lambda: AerSimulator(seed_simulator=1),
    "backend sampler": lambda: BackendSamplerV2(
        backend=AerSimulator(), options={"seed_simulator": 1}
    ),
    "basic": lambda: BasicSimulator(seed_simulator=1),
    "generic": lambda: GenericBackendV2(2, seed=1),
    "local mode": lambda: Sampler(AerSimulator(), options={"simulator": {"seed_simulator": 1}}),
}


@pytest.mark.parametrize("name", SEEDED)
def test_a_samplers_own_seed_replays_nothing(name):
    def tosses(seed):
        """X on 0 in equal settings: two chunks of two settings of 64 fair coins."""
        keywords = {"shots_per_setting": 64, "limits": qj.Limits(executions=128), "seed": seed}
        keywords |= {"plan": qj.fixed_plan([[0]] * 4), "twirl": False, "direct": False}
        return qj.measure_state(QuantumCircuit(1), 256, backend=backend, **keywords).bits

    backend = SEEDED[name]()
    runs = [tosses(seed) for seed in (1, 2, None, None)]
    streams = np.reshape(runs, (-1, 64))
    assert len({stream[s : s + 62].tobytes() for stream in streams for s in range(3)}) == 48
    assert np.array_equal(runs[0], tosses(1))


def test_many_shots_a_setting_do_not_overlap_in_aer():
    noise = NoiseModel()
    noise.add_all_qubit_quantum_error(pauli_error([("X", 0.5), ("I", 0.5)]), "sx")
    keywords = {"shots_per_setting": 2200, "twirl": False, "plan": qj.fixed_plan([[2]] * 2)}
    backend = AerSimulator(noise_model=noise)
    bits = qj.measure_state(QuantumCircuit(1), 4400, backend=backend, **keywords).bits.tobytes()
    assert bits[2200:2264] not in bits[:2200]


@pytest.mark.parametrize("parent", [StatevectorSampler, SamplerV2])
def test_a_seed_out_of_our_reach_is_refused(parent, tmp_path):
    wrapped = type("Wrapped", (parent,), {})
    with pytest.raises(ValueError, match="reuses its seed"):
        qj.measure_state(bell(), 10, backend=wrapped(seed=1), run_dir=tmp_path / "a")
    shadow = qj.measure_state(bell(), 200, backend=wrapped(), run_dir=tmp_path / "b")
    assert_state(shadow, bell())
    experiment = qj.state_experiment(bell(), 10)
    results = [parent(seed=1).run([pub]).result()[0] for pub in experiment.pubs()]
    with pytest.raises(ValueError, match="reuses its seed"):
        experiment.record(results)


def test_statevector_sampler_is_not_trusted_with_a_reset():
    circuit = bell()
    circuit.reset(0)
    with pytest.raises(ValueError, match="cannot sample a reset"):
        qj.measure_state(circuit, 10, backend=StatevectorSampler())
