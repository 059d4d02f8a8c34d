"""Clusters and sparse models name the user's qubits, and undo each one's own readout error."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import Pauli, StabilizerState

import qiskit_junta as qj


def test_links_name_qubits_and_not_columns():
    """Z on qubit 2 and Y on qubit 0 agree. Qubit 3 keeps every other pair of bases unrelated."""
    circuit = QuantumCircuit(4)
    circuit.h(2)
    circuit.cx(2, [0, 3])
    circuit.sxdg(0)
    assert StabilizerState(circuit).expectation_value(Pauli("ZY"), [0, 2]) == 1
    measured = qj.measure_state(circuit, 5000, qubits=range(3), seed=1)
    shadow = qj.Shadow(measured.bases, measured.bits, qubits=[40, 12, 7])
    found = qj.learn_clusters(shadow, delta=1e-6)
    assert [link.name for link in found.links] == ["Z7 Y40"]
    assert found.tree([40, 7]) == found.links


def test_terms_that_a_sparse_model_does_not_list_are_calibrated():
    width, shots, rng = 100, 40_000, np.random.default_rng(1)
    circuit = QuantumCircuit(width)
    circuit.x(41)
    ideal = qj.measure_state(circuit, shots, seed=1)
    flip_rates = np.where(np.arange(width) < 50, 0.08, 0.01)
    shadow = qj.Shadow(
        ideal.bases,
        ideal.bits ^ (rng.random((shots, width)) < flip_rates),
        calibration=qj.Calibration(tuple(round(rate * 10**6) for rate in flip_rates), 10**6),
    )
    learned = qj.learn_junta_state(shadow, max_work=1e9)
    listed = {term.qubits for term in learned.spectrum}
    for qubits in [(3, 17, 41, 48), (5, 22, 39, 90)]:
        assert qubits not in listed
        exact = StabilizerState(circuit).expectation_value(Pauli("ZZZZ"), list(qubits))
        shrink = np.prod(1 - 2 * flip_rates[list(qubits)])
        std_error = np.sqrt((1 - shrink**2) * 3**4 / shots) / shrink
        assert abs(learned.expectation("ZZZZ", qubits=qubits) - exact) < 5 * std_error
