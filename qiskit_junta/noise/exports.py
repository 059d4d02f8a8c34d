"""A learned model as Qiskit's and Aer's objects. Both take lists of (label, qubits, value)."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from qiskit.circuit import QuantumCircuit
from qiskit.quantum_info import PauliLindbladMap, PauliList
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
    """The rotations in standard gates, and then one of Aer's errors for each qubit or pair."""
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
    """One gate, so that a simulator sees a small rotation and not the large ones that make it up."""
    if len(set(label)) == 1 or label == "ZX":
        getattr(circuit, f"r{label.lower()}")(angle, *qubits)
        return
    change = QuantumCircuit(2)
    for place, letter in enumerate(label):
        if letter != "Z":
            change.h(place) if letter == "X" else change.sx(place)
    gate = QuantumCircuit(2, name=f"r{label.lower()}_error").compose(change)
    gate.rzz(angle, 0, 1)
    circuit.append(gate.compose(change.inverse()).to_gate(), qubits)
