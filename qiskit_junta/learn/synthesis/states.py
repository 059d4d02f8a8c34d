"""Circuits that prepare a state: a pure one directly, and a mixed one by its purification."""

from collections.abc import Sequence

import numpy as np
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Qubit
from qiskit.circuit.library import StatePreparation

from ...paulis.transforms import eigensystem, num_digits
from ..models.chain import Table
from .distributions import add_chances

_ROUNDING = 1e-12  # A smaller eigenvalue is 0.


def product_circuit(tables: Sequence[Table], columns: Sequence[int]) -> QuantumCircuit:
    """A circuit for a product of states, with qubit i for ``columns[i]``, and then ancillas."""
    parts = [state_circuit(table.values) for table in tables]
    circuit = QuantumCircuit(sum(part.num_qubits for part in parts))
    ancillas: list[Qubit] = circuit.qubits[len(columns) :]
    for table, part in zip(tables, parts, strict=True):
        own = [circuit.qubits[columns.index(column)] for column in table.columns]
        own += [ancillas.pop(0) for _ in range(part.num_qubits - len(own))]
        circuit.compose(part, own, inplace=True)
    return circuit


def state_circuit(values: np.ndarray) -> QuantumCircuit:
    """A circuit for the state with these Pauli values, and log2(rank) ancillas after its qubits.

    It prepares the Schmidt form sum_i sqrt(p_i) |v_i> |i> of the eigenvalues p and vectors v.
    """
    width = num_digits(values)
    if not width:
        return QuantumCircuit(0)
    chances, vectors = spectral_form(values)
    if len(chances) == 1:
        return pure_circuit(vectors[:, 0])
    circuit = QuantumCircuit(width + num_digits(chances, 2))
    ancillas = range(width, circuit.num_qubits)
    add_chances(circuit, chances[None], [], ancillas)
    circuit.cx(ancillas, range(len(ancillas)))
    circuit.unitary(vectors, range(width))
    return circuit


def pure_circuit(amplitudes: np.ndarray) -> QuantumCircuit:
    """A circuit for a state vector on n qubits, with at most 2^n - n - 1 CX gates."""
    circuit = StatePreparation(amplitudes).definition
    return transpile(circuit, basis_gates=["u", "cx"], optimization_level=0)


def spectral_form(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A state's falling eigenvalues, as many as its rank rounded up to a power of 2.

    With them come all its eigenvectors, as columns in the same order.
    """
    eigenvalues, eigenvectors = eigensystem(values)
    rank = int(np.count_nonzero(eigenvalues > _ROUNDING))
    return eigenvalues[::-1][: 2 ** (rank - 1).bit_length()].clip(0), eigenvectors[:, ::-1]
