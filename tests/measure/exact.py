"""Circuits without symmetry, and a comparison of records with exact states."""

import itertools

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import DensityMatrix, Pauli
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, ReadoutError


def lopsided():
    """Three entangled qubits whose state changes under conjugation and under any reordering."""
    circuit = QuantumCircuit(3)
    circuit.rx(1.1, 0)
    circuit.ry(0.7, 1)
    circuit.cx(0, 2)
    circuit.rx(-0.9, 2)
    circuit.cx(1, 2)
    circuit.t(0)
    circuit.cz(0, 1)
    return circuit


def bell(width=2, pair=(0, 1)):
    circuit = QuantumCircuit(width)
    circuit.h(pair[0])
    circuit.cx(*pair)
    return circuit


def biased_readout(up=0.01, down=0.08):
    """A simulator that reads 0 as 1 with odds ``up``, and 1 as 0 with odds ``down``."""
    noise = NoiseModel()
    noise.add_all_qubit_readout_error(ReadoutError([[1 - up, up], [down, 1 - down]]))
    return AerSimulator(noise_model=noise)


def assert_state(record, state, columns=None, *, slack=0.0):
    """Every raw Pauli mean on these columns is within five standard errors, plus ``slack``."""
    state = DensityMatrix(state)
    columns = list(range(record.num_qubits) if columns is None else columns)
    bases, bits = record.bases[:, columns], record.bits[:, columns]
    groups = np.arange(len(record)) if record.groups is None else record.groups
    for letters in itertools.product(range(4), repeat=len(columns)):
        support = [i for i, letter in enumerate(letters) if letter < 3]
        match = (bases[:, support] == [letters[i] for i in support]).all(axis=1)
        mean = 1 - 2 * (bits[match][:, support].sum(axis=1) % 2).mean()
        label = "".join("XYZI"[letter] for letter in reversed(letters))
        exact = state.expectation_value(Pauli(label)).real
        units = len(np.unique(groups[match]))
        tolerance = 5 * np.sqrt(max(1 - exact**2, 5 / units) / units) + slack
        assert abs(mean - exact) <= tolerance, (label, mean, exact)
