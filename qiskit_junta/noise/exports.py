"""A learned model as Qiskit's and Aer's objects. Both take lists of (label, qubits, value)."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from qiskit.circuit import QuantumCircuit
from qiskit.quantum_info import Pauli, PauliLindbladMap, PauliList
from qiskit_aer.noise import PauliLindbladError

Terms = Iterable[Sequence]


def pauli_lindblad_map(rates: Terms, qubits: Sequence[int]) -> PauliLindbladMap:
    """The map on these qubits. A term that also acts on others keeps its part on these."""
    place_of, sums = (
        {qubit: place for place, qubit in enumerate(qubits)},
        defaultdict[tuple, float](float),
    )
    for label, its_qubits, rate in rates:
        factors = zip(its_qubits, label, strict=True)
        sums[tuple(sorted((place_of[q], letter) for q, letter in factors if q in place_of))] += rate
    terms = [
        ("".join(letter for _, letter in factors), [place for place, _ in factors], rate)
        for factors, rate in sums.items()
        if factors
    ]
    return PauliLindbladMap.from_sparse_list(terms, len(qubits))


def error_circuit(width: int, angles: Terms, rates: Terms) -> QuantumCircuit:
    """The rotations, and then one of Aer's errors for each qubit or pair."""
    circuit, by_site = QuantumCircuit(width), defaultdict(list)
    for label, qubits, angle in angles:
        _rotate(circuit, label, qubits, angle)
    for label, qubits, rate in rates:
        by_site[qubits].append((label[::-1], rate))
    for qubits, terms in by_site.items():
        labels, values = zip(*terms, strict=True)
        circuit.append(PauliLindbladError(PauliList(list(labels)), values), qubits)
    return circuit


def _rotate(circuit: QuantumCircuit, label: str, qubits: Sequence[int], angle: float) -> None:
    """As one gate that Aer runs without transpiling."""
    if len(set(label)) == 1:
        getattr(circuit, f"r{label.lower()}")(angle, *qubits)
    else:
        matrix = (
            np.cos(angle / 2) * np.eye(4) - 1j * np.sin(angle / 2) * Pauli(label[::-1]).to_matrix()
        )
        circuit.unitary(matrix, qubits, label=f"r{label.lower()}")
