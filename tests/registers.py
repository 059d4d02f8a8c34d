"""Registers whose qubits are not maximally mixed, with known clusters."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import DensityMatrix, Statevector, random_statevector

from tests.reference import born_bits, pauli_state

BELL = DensityMatrix(np.array([1, 0, 0, 1j]) / np.sqrt(2))
W = DensityMatrix(np.array([0, 1, 1, 0, 1, 0, 0, 0]) / np.sqrt(3))


def ring(size):
    """The ring graph state, which has no correlation between any two qubits."""
    circuit = QuantumCircuit(size)
    circuit.h(range(size))
    for qubit in range(size):
        circuit.cz(qubit, (qubit + 1) % size)
    return DensityMatrix(Statevector(circuit))


def five_clusters(num_qubits, rng):
    """``{qubits: state}`` for a Bell pair, W, a Haar state, a ring and (I + 0.5 XYZ) / 8."""
    states = [BELL, W, DensityMatrix(random_statevector(16, seed=rng)), ring(5)]
    states.append(pauli_state("XYZ", 0.5))
    free = iter(rng.permutation(num_qubits).tolist())
    return {tuple(sorted(next(free) for _ in range(s.num_qubits))): s for s in states}


def assorted_vectors(num_qubits, rng):
    """Bloch vectors: a third near 0, a third mixed, and a third anywhere in the ball."""
    vectors = rng.normal(size=(num_qubits, 3))
    vectors *= rng.random((num_qubits, 1)) ** (1 / 3) / np.linalg.norm(vectors, axis=1)[:, None]
    vectors[0::3] = np.outer(rng.uniform(0.9, 0.998, len(vectors[0::3])), [0, 0, 1])
    vectors[1::3] = 0
    return vectors


def register_arrays(parts, vectors, settings, rng, shots=1):
    """Bases and bits for ``{qubits: state}``, with every other qubit at its Bloch vector."""
    bases = rng.integers(3, size=(settings, len(vectors)), dtype=np.uint8).repeat(shots, axis=0)
    bits = np.empty_like(bases)
    for qubit, vector in enumerate(vectors):
        bits[:, qubit] = rng.random(len(bits)) < (1 - vector[bases[:, qubit]]) / 2
    for qubits, state in parts.items():
        bits[:, list(qubits)] = born_bits(state, bases[:, list(qubits)], rng)
    return bases, bits


def rare_flips(shots, num_bits, rate, rng):
    """Bits that each read 1 with this chance, or with a chance of their own."""
    return rng.random((shots, num_bits), np.float32) < rate
