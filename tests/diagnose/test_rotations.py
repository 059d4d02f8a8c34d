"""A channel against its ideal circuit: angles, infidelities and the tailored plan."""

import itertools
import pickle

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.quantum_info import (
    Operator,
    Pauli,
    SparsePauliOp,
    process_fidelity,
    random_unitary,
)
from qiskit.transpiler import CouplingMap, PassManager
from qiskit.transpiler.passes import ApplyLayout, BasicSwap, SetLayout, Unroll3qOrMore
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, ReadoutError, amplitude_damping_error, depolarizing_error
from scipy.linalg import expm

import qiskit_junta as qj
from qiskit_junta.diagnose.ideal import Ideal
from qiskit_junta.measure.plan import Ends
from qiskit_junta.paulis.table import PauliTable
from tests.layers import brickwork, coupled_idle_layer, cz_layer, measure, named, noisy_device


def rotated(circuit, label, qubits, angle):
    faulty = circuit.copy()
    faulty.unitary(expm(-0.5j * angle * Pauli(label[::-1]).to_matrix()), qubits)
    return faulty


def mixed_layer():
    circuit = cz_layer(1, 7)
    circuit.unitary(random_unitary(4, seed=1), [3, 2])
    circuit.swap(4, 5)
    circuit.t(6)
    return circuit


def test_ideal_values_are_those_of_the_choi_state():
    circuit = QuantumCircuit(3)
    circuit.unitary(random_unitary(4, seed=2), [2, 0])
    circuit.swap(0, 1)
    circuit.ccx(1, 2, 0)
    ideal, unitary = Ideal.of(circuit, Ends((0, 1, 2), (0, 1, 2))), Operator(circuit).data
    indices = np.random.default_rng(0).integers(64, 4096, 300)
    exact = []
    for index in indices:
        label = "".join("IXYZ"[int(digit)] for digit in np.base_repr(index, 4).zfill(6))
        after, before = Pauli(label[:3]).to_matrix(), Pauli(label[3:]).to_matrix()
        exact.append(np.trace(after @ unitary @ before.T @ unitary.conj().T).real / 8)
    assert np.allclose(ideal.values(PauliTable.from_indices(indices, range(6))), exact)


@pytest.mark.parametrize("qubits", [(1,), (2,), (0, 1), (2, 3), (1, 4), (3, 6)])
def test_every_generator_is_named_with_its_signed_angle(qubits):
    ideal = mixed_layer()
    for seed, letters in enumerate(itertools.product("XYZ", repeat=len(qubits))):
        label, angle = "".join(letters), 0.3 * (-1) ** seed
        found = qj.compare(
            measure(rotated(ideal, label, qubits, angle), 20_000, seed), ideal, delta=1e-4
        )
        (rotation,) = found.rotations
        assert (rotation.label, rotation.qubits, found.support) == (label, qubits, qubits)
        assert abs(rotation.angle - angle) < 4.5 * rotation.std_error < 0.12


@pytest.mark.parametrize("clifford", [True, False])
def test_a_rotation_after_two_layers(clifford):
    ideal = brickwork(8, 3, clifford=clifford)
    record = measure(rotated(ideal, "YZ", (2, 3), 0.25), 60_000, 1)
    (rotation,) = qj.compare(record, ideal).rotations
    assert named([rotation]) == {("YZ", (2, 3))}
    assert abs(rotation.angle - 0.25) < 4 * rotation.std_error


@pytest.mark.parametrize(("angle", "tailored"), [(0.2, False), (0.15, True)])
def test_three_couplings_in_an_idle_layer(angle, tailored):
    faulty, couplings = coupled_idle_layer(angle, 0, 40)
    ideal = QuantumCircuit(40)
    record = measure(faulty, 15_000, 1, plan=qj.layer_plan(ideal) if tailored else None)
    found = qj.compare(record, ideal)
    assert named(found.rotations) == couplings
    assert set(found.support) == {qubit for _, pair in couplings for qubit in pair}


def test_two_faults_lead_on_a_noisy_device():
    ideal = cz_layer(8, 20)
    faulty = ideal.copy()
    faulty.cp(0.4, 4, 5)
    faulty.rzz(0.2, 3, 18)
    found = qj.compare(measure(faulty, 60_000, 1, backend=noisy_device(ideal, 0)), ideal)
    assert [fault.qubits for fault in found.faults] == [(4, 5), (3, 18)]
    exact = {("Z", (4,)): 0.2, ("Z", (5,)): 0.2, ("ZZ", (4, 5)): -0.2, ("ZZ", (3, 18)): 0.2}
    assert named(found.rotations) == set(exact)
    for rotation in found.rotations:
        assert abs(rotation.angle - exact[rotation.label, rotation.qubits]) < 4 * rotation.std_error
    assert repr(found).startswith("2 coherent faults")


def test_loss_is_kept_apart_from_rotations():
    ideal, model = cz_layer(4, 9), NoiseModel()
    damping = amplitude_damping_error(0.15)
    errors = [depolarizing_error(0.01, 2)] * 3 + [damping.tensor(damping)]
    for gate, error in enumerate(errors):
        model.add_quantum_error(error, "cz", [2 * gate, 2 * gate + 1])
    model.add_all_qubit_readout_error(ReadoutError([[0.99, 0.01], [0.05, 0.95]]))
    found = qj.compare(measure(ideal, 80_000, 1, backend=AerSimulator(noise_model=model)), ideal)
    exact = [1 - process_fidelity(error.to_quantumchannel()) for error in errors] + [0]
    assert not found.rotations and found.gates[0].qubits == (6, 7)
    assert "Noisiest: cz 6, 7" in found.summary()[0]
    for gate in found.gates:
        assert abs(gate.incoherent - exact[gate.qubits[0] // 2]) < 4 * gate.std_error < 0.04


@pytest.mark.parametrize("case", ["missing gate", "flip", "hadamard", "haar"])
def test_large_errors_are_coherent_and_their_angles_rebuild_them(case):
    ideal, error = cz_layer(1, 6), QuantumCircuit(2)
    qubits = {"missing gate": (0, 1)}.get(case, (1, 4))
    {
        "missing gate": lambda: error.cz(0, 1),
        "flip": lambda: error.x(1),
        "hadamard": lambda: error.h(0),
        "haar": lambda: error.unitary(random_unitary(4, seed=5), [0, 1]),
    }[case]()
    found = qj.compare(measure(ideal.compose(error, qubits), 100_000, 1), ideal)
    terms = [(r.label, list(map(qubits.index, r.qubits)), r.angle) for r in found.rotations]
    rebuilt = expm(-0.5j * SparsePauliOp.from_sparse_list(terms, 2).to_matrix())
    assert process_fidelity(Operator(rebuilt), Operator(error)) > 0.99
    assert max(gate.incoherent for gate in found.gates) < 0.03


def test_a_scrambler_on_three_wires_gets_no_angles():
    faulty = QuantumCircuit(6)
    faulty.unitary(random_unitary(8, seed=1), [0, 2, 5])
    found = qj.compare(measure(faulty, 50_000, 1), QuantumCircuit(6))
    assert found.support == (0, 2, 5) and not found.rotations and "Scrambled" in repr(found)


@pytest.mark.parametrize("case", ["plain", "groups", "biased", "tailored", "noisy", "few shots"])
def test_false_rotations_stay_within_delta(case):
    ideal, runs, delta = mixed_layer(), 25, 0.1
    options = {
        "groups": {"shots_per_setting": 40},
        "biased": {"plan": qj.channel_plan(inputs=qj.biased_plan([0.1, 0.2, 0.7]))},
        "tailored": {"plan": qj.layer_plan(ideal)},
        "noisy": {"backend": noisy_device(cz_layer(1, 7), 0), "shots_per_setting": 4},
    }.get(case, {})
    size = 40 if case == "few shots" else 8000
    record = measure(ideal, runs * size, 1, **options)
    found = [qj.compare(record[run * size :][:size], ideal, delta=delta) for run in range(runs)]
    alarms = sum(bool(f.rotations or (f.support and case != "noisy")) for f in found)
    assert alarms <= 6  # At a rate of 0.1, more has a chance of 1%.


@pytest.mark.parametrize("shots_per_setting", [1, 20])
def test_error_bars_cover(shots_per_setting):
    ideal, runs, size = mixed_layer(), 60, 4000
    faulty = rotated(ideal, "XZ", (2, 6), 0.2)
    record = measure(faulty, runs * size, 2, shots_per_setting=shots_per_setting)
    parts = [record[run * size : (run + 1) * size] for run in range(runs)]
    estimates = [qj.rotation_angle(part, ideal, "ZX", [6, 2]) for part in parts]
    z_scores = [(estimate.angle - 0.2) / estimate.std_error for estimate in estimates]
    assert abs(np.mean(z_scores)) < 0.5 and 0.65 < np.std(z_scores) < 1.35


@pytest.mark.parametrize("shots_per_setting", [1, 10])
def test_infidelities_error_bars_are_neither_narrow_nor_wide(shots_per_setting):
    ideal, runs, size = cz_layer(1, 2), 40, 10_000
    faulty = rotated(ideal, "ZZ", (0, 1), 0.4)
    record = measure(faulty, runs * size, 3, shots_per_setting=shots_per_setting)
    gates = [qj.compare(record[run * size :][:size], ideal).gates[0] for run in range(runs)]
    z_scores = [(gate.infidelity - np.sin(0.2) ** 2) / gate.std_error for gate in gates]
    assert abs(np.mean(z_scores)) < 0.6 and 0.6 < np.std(z_scores) < 1.4


def test_the_tailored_plan_narrows_the_error_bars_and_matches_every_term():
    ideal = cz_layer(2, 6)
    plan = pickle.loads(pickle.dumps(qj.layer_plan(ideal)))
    uniform, tailored = (measure(ideal, 30_000, 1, plan=choice) for choice in (None, plan))
    for label, qubits in [
        ("ZZ", (0, 1)),
        ("ZZ", (0, 2)),
        ("ZZ", (4, 5)),
        ("XX", (1, 3)),
        ("Z", (0,)),
    ]:
        errors = [qj.rotation_angle(r, ideal, label, qubits).std_error for r in (uniform, tailored)]
        assert errors[1] < (0.85 if len(qubits) == 2 else 0.95) * errors[0]
    assert max(gate.std_error for gate in qj.compare(tailored, ideal).gates) < 0.01


def test_what_was_never_measured_is_not_called_zero():
    ideal = QuantumCircuit(2)
    record = measure(rotated(ideal, "Z", (0,), 0.5), 2000, 1, plan=qj.classical_plan())
    found = qj.compare(record, ideal)
    assert qj.rotation_angle(record, ideal, "Z", [0]).std_error == np.pi
    assert not found.support and "too few shots" in found.summary()[0]
    assert min(gate.std_error for gate in found.gates) > 0.25


def test_a_deep_clifford_circuit_claims_nothing():
    ideal = brickwork(14, 1, clifford=True, depth=12)
    assert "too few shots" in qj.compare(measure(ideal, 500, 1), ideal).summary()[0]


def test_labels_orders_ancillas_and_layouts():
    ideal = QuantumCircuit(6)
    ideal.cx(5, 1)
    ideal.ccx(2, 3, 0)
    ends = {"inputs": [5, 3, 1, 2], "outputs": [1, 0, 5]}
    record = qj.measure_channel(rotated(ideal, "XY", (1, 5), 0.3), 20_000, seed=1, **ends)
    layout = SetLayout([3, 0, 5, 1, 2, 4])
    routing = [ApplyLayout(), BasicSwap(CouplingMap.from_line(6))]
    placed = PassManager([Unroll3qOrMore(), layout, *routing]).run(ideal)
    for reference in (ideal, ideal.measure_all(inplace=False), placed):
        found = qj.compare(record, reference)
        assert named(found.rotations) == {("XY", (1, 5))}
        assert (found.support, found.open_outputs) == ((1, 5), (0,))
    assert 0 in qj.compare(record, ideal, mixed=[0]).support


def test_a_dead_output_is_skipped():
    record = measure(rotated(QuantumCircuit(3), "X", (2,), 0.3), 5000, 1)
    record = record.with_calibration(qj.Calibration((0, 5000, 0), 10_000))
    found = qj.compare(record, QuantumCircuit(3))
    assert found.dead_qubits == (1,) and named(found.rotations) == {("X", (2,))}
    assert {gate.qubits for gate in found.gates} == {(0,), (2,)}


def test_bad_references_are_refused():
    record, unbound = measure(QuantumCircuit(8), 100, 1), QuantumCircuit(8)
    unbound.rx(Parameter("t"), 0)
    for call, message in [
        (lambda: qj.compare(record, QuantumCircuit(3)), "out of range"),
        (lambda: qj.compare(record, unbound), "unbound"),
        (lambda: qj.compare(record, brickwork(8, 1, clifford=False, depth=5)), "too deep"),
        (lambda: qj.compare(record, QuantumCircuit(8), max_work=10), "max_work"),
        (lambda: qj.rotation_angle(record, QuantumCircuit(8), "ZI", [0, 1]), "label"),
        (lambda: qj.rotation_angle(record, QuantumCircuit(8), "ZZ", [0]), "needs 2"),
        (lambda: qj.rotation_angle(record, QuantumCircuit(9), "Z", [8]), "no angles"),
        (lambda: qj.layer_plan("cz"), "QuantumCircuit"),
        (
            lambda: qj.measure_state(unbound.copy_empty_like(), 9, plan=qj.layer_plan(unbound)),
            "channel",
        ),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
