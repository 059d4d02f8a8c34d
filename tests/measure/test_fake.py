"""Fake backends and ``AerSimulator.from_backend``: wide, direct, and with Aer's own noise."""

import functools

import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel

import qiskit_junta as qj
from qiskit_junta.measure.devices import resolve
from qiskit_junta.measure.template import Body
from qiskit_junta.simulate import routes
from tests.measure.exact import assert_state, bell
from tests.simulate.exact import assert_drawn_from
from tests.simulate.test_noise import bound_template, random_setting

fakes = pytest.importorskip("qiskit_ibm_runtime.fake_provider")


@functools.cache
def manila():
    """Five qubits in a line, with gates so slow that relaxation stands out."""
    fake = fakes.FakeManilaV2()
    for name in "sx", "x", "cx":
        for properties in fake.target[name].values():
            properties.duration *= 20
    for qubit in fake.target.qubit_properties[::2]:
        qubit.t2 = 1.9 * qubit.t1  # No mixture of Clifford gates and resets gives this.
    return fake


def small_version(name):
    circuit = QuantumCircuit(5)
    circuit.h(0 if name == "ghz" else range(5))
    if name == "ghz":
        circuit.cx(range(4), range(1, 5))
    elif name == "idle":
        circuit.delay(30, range(5), unit="us")
    else:
        circuit.cz([0, 2], [1, 3])
    if name == "line":
        circuit.cz([1, 3], [2, 4])
    return transpile(circuit, basis_gates=["rz", "sx", "cx"], optimization_level=0)


def fenced(circuit):
    between = circuit.copy_empty_like()
    between.barrier()
    return between.compose(circuit).compose(between)


def scheduled(template):
    template.remove_final_measurements()
    keywords = {"optimization_level": 0, "initial_layout": range(5), "scheduling_method": "alap"}
    return transpile(template, manila(), **keywords)


@pytest.mark.parametrize("prepared", [(), (0, 3, 4)])
@pytest.mark.parametrize("name", ["line", "ghz", "layer", "idle"])
def test_device_noise_matches_aers_density_matrix(name, prepared, monkeypatch):
    monkeypatch.setattr(routes, "_SMALL_DENSITY", 0)  # Take the route of the wide versions.
    rng, circuit, measured = np.random.default_rng(0), small_version(name), tuple(range(5))
    simulator = AerSimulator.from_backend(manila(), method="density_matrix")
    flips = [manila().target["measure"][qubit,].error for qubit in reversed(measured)]
    readout = functools.reduce(np.kron, [[[1 - p, p], [p, 1 - p]] for p in flips])
    for device in resolve(manila()), resolve(simulator):
        task = device.direct_task(Body(circuit, measured, prepared, placed=True), 1)
        assert ("trajectories" in device.accept(task)["method"]) == (name != "idle")
        setting = random_setting(rng, prepared, measured)
        template = bound_template(circuit, prepared, measured, setting)
        template.remove_final_measurements()
        if device.from_ibm:  # A fake's qubits decay while they wait, and a simulator's do not.
            template = scheduled(bound_template(fenced(circuit), prepared, measured, setting))
        template.save_probabilities()
        exact = simulator.run(template).result().data()["probabilities"] @ readout
        bits = device.run(task, setting, 100_000, rng)[0]
        assert_drawn_from(bits ^ setting.flips, exact)


def test_a_fake_by_name_runs_at_full_width_as_its_simulator_does():
    shadow = qj.measure_state(bell(127), 5000, backend="fake_sherbrooke", seed=1)
    assert shadow.provenance["backend"] == "fake_sherbrooke"
    assert shadow.provenance["method"].startswith("direct")
    assert_state(shadow, bell(), [0, 1], slack=0.1)  # Its gates and readout err by a few percent.
    simulator = AerSimulator.from_backend(fakes.FakeSherbrooke())  # No qubit waits here.
    same = qj.measure_state(bell(127), 5000, backend=simulator, seed=1)
    np.testing.assert_array_equal(shadow.bits, same.bits)


def test_gates_under_control_flow_keep_their_noise_on_a_fake():
    circuit = QuantumCircuit(5, 1)
    circuit.measure(0, 0)
    with circuit.if_test((0, 0)):
        circuit.cx(4, 3)
    noise = resolve(manila())._aer(circuit).noise
    whole = NoiseModel.from_backend(manila())
    assert noise._local_quantum_errors["cx"] == {(4, 3): whole._local_quantum_errors["cx"][4, 3]}


def test_a_fake_runs_what_is_declined_and_resumes_by_name(tmp_path):
    options = {"backend": "fake_manila", "direct": False, "calibrate": False, "seed": 1}
    shadow = qj.measure_state(bell(), 60, run_dir=tmp_path, **options)
    assert shadow.provenance["method"].startswith("one circuit a setting")
    for result in tmp_path.glob("*.result.npz"):
        result.unlink()
    assert qj.Run.open(tmp_path).result() == shadow
