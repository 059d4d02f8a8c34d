"""Estimators follow a record's labels, groups and calibrations, in any order of its columns."""

import itertools

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.quantum_info import DensityMatrix, Pauli, Statevector, random_statevector

import qiskit_junta as qj
from qiskit_junta.estimate.expectation.duals import fit_duals
from qiskit_junta.paulis.table import PauliTable, X, Y, Z
from tests.measure.exact import lopsided
from tests.simulate.exact import probabilities


def test_an_overlap_pairs_qubits_by_label():
    shots, turned = 50_000, lopsided()
    turned.rx(0.5, 1)
    a = qj.measure_state(lopsided(), shots, seed=1)
    b = qj.measure_state(turned, shots, seed=2).select([2, 0, 1])
    exact = abs(Statevector(lopsided()).inner(Statevector(turned))) ** 2
    # Each record alone would give a fidelity, which scatters by at most 2^n a snapshot.
    tolerance = 5 * 2**3 * np.sqrt(2 / shots)
    assert qj.overlap(a, b).value == pytest.approx(exact, abs=tolerance)
    assert qj.overlap(b, a).value == pytest.approx(exact, abs=tolerance)


def test_a_planned_fidelity_counts_a_group_as_one_trial():
    """The plan for 0 is all Z, so only the groups tell that these shots are copies."""
    trials, copies, state = 2000, 25, DensityMatrix(np.diag([0.7, 0.3]))
    exact = state.probabilities()[0]
    groups = np.arange(trials).repeat(copies)
    bits = (np.random.default_rng(1).random((trials, 1)) > exact)[groups]
    shadow = qj.Shadow(np.full(bits.shape, Z), bits, groups=groups)
    found = qj.fidelity(shadow, QuantumCircuit(1), method="planned")
    std_error = np.sqrt(exact * (1 - exact) / trials)
    assert found.value == pytest.approx(exact, abs=5 * std_error)
    # The bar itself scatters by 1%. Without the groups it would be a fifth of this.
    assert found.std_error == pytest.approx(std_error, rel=0.1)


def test_a_merged_calibration_follows_reordered_qubits():
    shots, rng = 20_000, np.random.default_rng(1)
    circuit = QuantumCircuit(2)
    circuit.ry(0.6, 0)
    circuit.ry(2.4, 1)
    state = Statevector(circuit)
    ones = [state.probabilities([qubit])[1] for qubit in range(2)]

    def run(flip_rates):
        bits = (rng.random((shots, 2)) < ones) ^ (rng.random((shots, 2)) < flip_rates)
        calibration = qj.Calibration(tuple(round(rate * 10**6) for rate in flip_rates), 10**6)
        return qj.Shadow(np.full(bits.shape, Z), bits, calibration=calibration)

    reordered = (run([0.02, 0.2]) + run([0.05, 0.15])).select([1, 0])
    std_error = 1 / (0.6 * np.sqrt(2 * shots))  # At the worst readout.
    for qubit in range(2):
        exact = state.expectation_value(Pauli("Z"), [qubit]).real
        found = qj.expectation(reordered, "Z", qubits=[qubit])
        assert found.value == pytest.approx(exact, abs=5 * std_error)


def test_duals_are_unbiased_when_each_qubit_has_its_own_chances_of_bases():
    """Exactly so, and for any state: not only for the one that they were fitted to."""
    rng, columns, bases = np.random.default_rng(1), [1, 2, 4, 5], [Y, Z, X, Y]
    chances = rng.dirichlet([3, 3, 3], 6)
    training = qj.measure_state(QuantumCircuit(6), 500, plan=qj.biased_plan(chances), seed=1)
    block = PauliTable.from_rows([list(zip(columns, bases, strict=True))])
    dual = fit_duals(training, block, chances).values.reshape(3, 3, 3, 3)

    state, circuit = random_statevector(2**6, seed=1), QuantumCircuit(6)
    circuit.prepare_state(state)
    own_chances, mean = chances[columns, bases], 0.0
    for outcome, chance in enumerate(probabilities(circuit, [], columns, [], bases)):
        signs = 1 + (outcome >> np.arange(4) & 1)  # As digits of a cell, where 0 is unmeasured.
        for measured in itertools.product([0, 1], repeat=4):
            pattern_chance = np.where(measured, own_chances, 1 - own_chances).prod()
            mean += chance * pattern_chance * dual[tuple(signs * measured)]
    assert mean == pytest.approx(state.expectation_value(Pauli("YXZY"), columns).real, abs=1e-9)
