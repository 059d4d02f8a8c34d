"""A comparison pairs a record's columns with the circuit's qubits by their labels."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import Statevector

import qiskit_junta as qj


def test_samples_of_some_qubits_are_compared_with_those_qubits():
    ideal = QuantumCircuit(4)
    for qubit, angle in enumerate([0.3, 1.1, 1.9, 2.7]):
        ideal.ry(angle, qubit)
    faulty = ideal.copy()
    faulty.ry(0.5, 1)

    def samples(circuit):
        chances = Statevector(circuit).probabilities([3, 1])
        outcomes = np.random.default_rng(1).choice(4, 10_000, p=chances)
        return qj.Samples(outcomes[:, None] >> np.arange(2) & 1, qubits=[3, 1])

    assert qj.compare(samples(ideal), ideal, delta=1e-6).support == ()
    assert qj.compare(samples(faulty), ideal, delta=1e-6).support == (1,)
