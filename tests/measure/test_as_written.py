"""The circuit that runs is the one that was written, where it was put, also from a folder."""

import subprocess
import sys

import numpy as np
import pytest
from qiskit import QuantumCircuit, qpy
from qiskit.circuit import Delay, Reset
from qiskit.circuit import library as gates
from qiskit.quantum_info import DensityMatrix, Pauli, Statevector, random_unitary
from qiskit.quantum_info import random_density_matrix as random_mixed
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, depolarizing_error
from qiskit_ibm_runtime import fake_provider

import qiskit_junta as qj
from tests.measure.exact import assert_state, bell, lopsided

MANILA, KOLKATA = fake_provider.FakeManilaV2(), fake_provider.FakeKolkataV2()


def sent(circuit, **keywords):
    """The template that a device gets."""
    return next(qj.state_experiment(circuit, 1, calibrate=False, **keywords).pubs()).circuit


def resumed(circuit, folder, snapshots=600, **keywords):
    """A run with a folder, which must equal one that is finished from the folder alone."""
    limits = qj.Limits(executions=snapshots // 2)
    whole = qj.measure_state(circuit, snapshots, run_dir=folder, limits=limits, **keywords)
    max(folder.glob("*.result.npz")).unlink()
    assert qj.Run.open(folder, backend=keywords.get("backend")).result() == whole
    return whole


@pytest.mark.parametrize("layout", [None, [12, 13]])
def test_no_gate_is_cancelled_or_merged(layout):
    circuit = QuantumCircuit(2)
    for _ in range(20):
        circuit.cx(0, 1)
    circuit.x([0, 0])
    circuit.id(1)
    circuit.swap(0, 1)
    counts = sent(circuit, backend=KOLKATA, initial_layout=layout).count_ops()
    assert (counts["cx"], counts["x"], counts["id"]) == (20 + 3, 2, 1)


def test_a_hundred_cx_decay_as_on_aer():
    circuit, simulator = QuantumCircuit(2), AerSimulator.from_backend(MANILA)
    for _ in range(100):
        circuit.cx(0, 1)
    shadow = qj.measure_state(circuit, 40_000, backend=simulator, plan=qj.fixed_plan("ZZ"), seed=1)
    circuit.save_expectation_value(Pauli("ZZ"), [0, 1])
    exact = simulator.run(circuit, method="density_matrix").result().data()["expectation_value"]
    estimate = qj.expectation(shadow, "ZZ")
    assert exact < 0.6
    assert abs(estimate.value - exact) < 5 * estimate.std_error


@pytest.mark.parametrize("pair", [(12, 13), (13, 12)])
@pytest.mark.parametrize("backend", [KOLKATA, fake_provider.FakeSherbrooke()])
def test_a_circuit_as_wide_as_the_device_stays_on_its_couplers(backend, pair):
    circuit = bell(backend.num_qubits, pair)
    template = sent(circuit, backend=backend, qubits=pair)
    busy = {template.find_bit(qubit).index for step in template.data for qubit in step.qubits}
    assert busy == {12, 13}
    assert not qj.state_experiment(circuit, 1, backend=backend).cost().moved


def test_a_device_with_different_gates_on_its_couplers():
    cairo = fake_provider.FakeCairoV2()
    for pair in [(14, 16), (16, 14)]:
        counts = sent(bell(), backend=cairo, initial_layout=pair).count_ops()
        assert counts.get("cx", 0) + counts.get("ecr", 0) == 1


def test_moved_qubits_are_named_by_the_dry_run_and_the_summary():
    experiment = qj.state_experiment(bell(5, (0, 4)), 2000, qubits=[0, 4], backend=MANILA, seed=1)
    shadow = experiment.submit().result()
    first, second = shadow.provenance["physical_qubits"]
    assert abs(first - second) == 1
    for shown in (experiment.cost(), qj.learn_junta_state(shadow)):
        assert f"0 -> {first}, 4 -> {second}" in " ".join(str(shown).split())


def test_a_channel_names_its_places_once_if_inputs_and_outputs_share_them():
    placed = {"inputs": [0, 1], "backend": MANILA, "initial_layout": [3, 4]}
    same = qj.channel_experiment(bell(), 10, outputs=[0, 1], **placed)
    assert same.cost().moved == "0 -> 3, 1 -> 4"
    fewer = qj.channel_experiment(bell(), 10, outputs=[1], **placed)
    assert fewer.cost().moved == "inputs 0 -> 3, 1 -> 4; outputs 1 -> 4"


@pytest.mark.parametrize("name", ["fake_kolkata", "fake_manila", "fake_sherbrooke"])
def test_delays_run_and_keep_to_the_devices_clock(name):
    circuit = QuantumCircuit(3)
    circuit.h(range(3))
    circuit.delay(30, unit="us")
    experiment = qj.state_experiment(circuit, 30, backend=name, calibrate=False)
    delays = [step.operation for step in next(experiment.pubs()).circuit.get_instructions("delay")]
    assert [(delay.duration % 16, delay.unit) for delay in delays] == [(0, "dt")] * 3
    assert delays[0].duration * MANILA.dt == pytest.approx(30e-6, abs=8 * MANILA.dt)
    assert len(experiment.submit().result()) == 30


def test_a_delay_after_the_final_measurements_does_not_make_them_mid_circuit():
    circuit = bell()
    circuit.measure_all()
    circuit.delay(160)
    assert_state(qj.measure_state(circuit, 900, seed=1), bell())


def preparation_and_its_inverse():
    circuit = QuantumCircuit(1)
    circuit.append(gates.StatePreparation([0.6, 0.8]), [0])
    circuit.append(gates.StatePreparation([0.6, 0.8]).inverse(), [0])
    return circuit


def test_an_inverse_survives_a_folder_and_a_file(tmp_path):
    circuit = preparation_and_its_inverse()
    assert_state(resumed(circuit, tmp_path / "run", seed=1), QuantumCircuit(1))
    with (tmp_path / "circuit.qpy").open("wb") as file:
        qpy.dump(circuit, file)
    assert Statevector(qj.load_circuit(tmp_path / "circuit.qpy")).equiv([1, 0])


def library(rng):
    """Instructions on at most three qubits, among them those that QPY alters or rejects."""
    angle, unitary = rng.uniform(0, 3), random_unitary(2, seed=rng).data
    amplitudes = random_unitary(4, seed=rng).data[0]
    return [
        gates.RYGate(angle),
        gates.RZXGate(angle),
        gates.XGate(label="a"),
        gates.UnitaryGate(unitary, label="a"),
        gates.CXGate(ctrl_state=0, label="b"),
        gates.UnitaryGate(unitary).control(2, ctrl_state=1, annotated=False),
        gates.SXGate().inverse(annotated=True),
        gates.StatePreparation(amplitudes),
        gates.StatePreparation(amplitudes).inverse(),
        gates.MCMTGate(gates.HGate(), 2, 1, ctrl_state=1),
        gates.Isometry(random_unitary(4, seed=rng).data[:, :2], 0, 0),
        gates.UCGate([unitary, unitary.T], up_to_diagonal=True),
        gates.QFTGate(3).inverse(),
        gates.DiagonalGate([1, 1j]),
        gates.PermutationGate([1, 2, 0]),
        Delay(160),
        Delay(0.3, "us"),
        Reset(),
    ]


@pytest.mark.parametrize("seed", range(6))
def test_a_resumed_run_of_a_random_circuit_equals_an_unbroken_one(seed, tmp_path):
    rng, circuit, direct = np.random.default_rng(seed), lopsided(), seed % 3 > 0
    instructions = library(rng)
    for index in rng.permutation(len(instructions)):
        instruction = instructions[index]
        circuit.append(instruction, rng.permutation(3)[: instruction.num_qubits].tolist())
    noise = NoiseModel()
    noise.add_all_qubit_quantum_error(depolarizing_error(0.2, 1), "a")
    backend = AerSimulator(noise_model=noise) if seed % 2 else None
    snapshots, keywords = 4000 if direct else 200, {"seed": seed, "direct": direct}
    shadow = resumed(circuit, tmp_path, snapshots, backend=backend, twirl=False, **keywords)
    state = DensityMatrix.from_label("000")
    for step in circuit.data:
        qubits = [circuit.find_bit(qubit).index for qubit in step.qubits]
        state = state.evolve(QuantumCircuit(3).compose(step.operation, qubits))
        if backend and getattr(step.operation, "label", None) == "a":
            state = state.evolve(depolarizing_error(0.2, 1).to_quantumchannel(), qubits)
    assert_state(shadow, state)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (gates.UnitaryGate(np.eye(2), label="a"), gates.UnitaryGate(np.eye(2))),
        (gates.XGate(label="a"), gates.XGate(label="b")),
        (Delay(30, "us"), Delay(30, "ns")),
        (gates.StatePreparation([0.6, 0.8]), gates.StatePreparation([0.6, 0.8]).inverse()),
    ],
)
def test_a_folder_tells_near_twins_apart(first, second, tmp_path):
    qj.measure_state(QuantumCircuit(1).compose(first), 10, run_dir=tmp_path)
    with pytest.raises(ValueError, match="holds another run"):
        qj.measure_state(QuantumCircuit(1).compose(second), 10, run_dir=tmp_path)


def test_the_stored_circuits_open_on_the_oldest_supported_qiskit(tmp_path):
    qj.measure_state(bell(), 10, run_dir=tmp_path)
    assert (tmp_path / "run.circuits.qpy").read_bytes().startswith(b"QISKIT" + bytes([17]))


@pytest.mark.parametrize("state", [Statevector(lopsided()), random_mixed(8, rank=3, seed=1)])
def test_a_state_in_place_of_a_circuit(state, tmp_path):
    assert_state(resumed(state, tmp_path, 6000, seed=1), state)
    with pytest.raises(ValueError, match="qubit 3, which is out of range"):
        qj.measure_state(state, 10, qubits=[3])
    with pytest.raises(ValueError, match="is not a state"):
        qj.measure_state(2 * state, 10)


def test_a_plan_chooses_both_ends_of_a_channel():
    plan = qj.channel_plan(inputs=qj.fixed_plan("Y"), outputs=qj.fixed_plan("Y"))
    record = qj.measure_channel(QuantumCircuit(1), 200, inputs=[0], outputs=[0], plan=plan, seed=1)
    assert (record.bases == 1).all()
    assert (record.bits.sum(axis=1) == 1).all()  # YY is -1 for the identity.
    assert abs(record.bits[:, 0].mean() - 0.5) < 5 * 0.5 / np.sqrt(200)


def test_it_runs_where_numba_can_cache_nothing():
    script = """
import numba.core.caching as caching

def read_only(locator):
    raise PermissionError

caching._CacheLocator.ensure_cache_path = read_only
import qiskit, qiskit_junta as qj

for name in qj.__all__:
    getattr(qj, name)
record = qj.measure_state(qiskit.QuantumCircuit(1), 99, seed=1)
assert qj.expectation(record, "Z").value == 1
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
