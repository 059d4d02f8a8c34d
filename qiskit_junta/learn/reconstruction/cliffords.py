"""A Clifford circuit, exactly: each output's Pauli has one Pauli of the inputs as its image."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np
from qiskit import QuantumCircuit
from qiskit.exceptions import QiskitError
from qiskit.quantum_info import Clifford, PauliList

from ...paulis.spectrum import PauliSpectrum
from ...paulis.table import PauliTable, X, Y, Z
from .candidate import DOMINANT, Projector
from .layout import Pair, find_layout
from .peeling import Images, peel


def find_clifford(terms: PauliSpectrum) -> Clifford | None:
    """The Clifford operation that a channel's dominant terms spell out, if they do.

    Two of an output's three images give the third, so the heaviest need not have shown.
    """
    width = terms.num_inputs
    terms = terms[(abs(terms.values) > DOMINANT) & (terms.paulis.weights > 1)]
    outputs = terms.paulis.canonical()  # The output's column is the highest, so it comes first.
    row_of = np.full((width, 3), -1)
    row_of[outputs.columns[::-1, 0] - width, outputs.bases[::-1, 0]] = np.arange(len(terms))[::-1]
    if ((row_of >= 0).sum(axis=1) < 2).any():
        return None

    choi = terms.to_sparse_pauli_op().paulis  # Its outputs come first, and then its inputs.
    z, x = choi.z[:, width:], choi.x[:, width:]
    minus = ((z & x).sum(axis=1) + (terms.values < 0)) % 2  # Transposing negates each Y.
    images = PauliList.from_symplectic(z, x, 2 * minus)
    xs, ys, zs = (images[row_of[:, basis]] for basis in (X, Y, Z))
    tableau = []
    for basis, own, implied in (X, xs, -1j * ys.dot(zs)), (Z, zs, -1j * xs.dot(ys)):
        seen, product = (np.column_stack([p.x, p.z, p.phase == 2]) for p in (own, implied))
        tableau.append(np.where(row_of[:, [basis]] >= 0, seen, product))
    try:
        return Clifford(np.vstack(tableau)).adjoint()
    except QiskitError:  # The images do not commute as the outputs' Paulis do.
        return None


def projectors_of(clifford: Clifford) -> list[Projector]:
    """For each output, the three terms of the Choi state on it."""
    width, inverse = clifford.num_qubits, clifford.adjoint()
    xs, zs = (PauliList(inverse.to_labels(mode=mode)) for mode in "DS")
    ys, projectors = 1j * xs.dot(zs), []
    for output in range(width):
        images = PauliList([xs[output], ys[output], zs[output]])
        own = PauliTable.singles([width + output])
        signs = (1 - images.phase) * (-1.0) ** (images.x & images.z).sum(axis=1)
        projectors.append(Projector((output,), to_table(images).beside(own), signs))
    return projectors


def to_table(paulis: PauliList) -> PauliTable:
    """Without their signs, and with qubit q as column q."""
    used = paulis.x | paulis.z
    bases = np.where(paulis.x, np.where(paulis.z, Y, X), Z)
    return PauliTable.from_flat(used.sum(axis=1), used.nonzero()[1], bases[used])


def shallow_circuit(
    clifford: Clifford,
    projectors: Sequence[Projector],
    dependences: Mapping[Pair, float],
    depth: int,
) -> QuantumCircuit | None:
    """The operation as so many layers of Clifford gates, if peeling its exact images finds them."""
    width, layout = clifford.num_qubits, find_layout(dependences, depth)
    if layout.missed(dependences):
        return None

    def images_on(output: int, cone: tuple[int, ...]) -> Images:
        _, paulis, signs = projectors[output]
        values = np.zeros(4 ** (len(cone) + 1))
        values[paulis.to_indices([width + output, *cone])] = signs
        return Images.from_choi(cone, values, np.full(len(values), np.finfo(float).eps))

    circuit = QuantumCircuit(width)
    try:
        for gate in itertools.chain(*peel(images_on, layout, dependences, width)):
            gates = Clifford.from_matrix(gate.matrix).to_circuit()
            circuit.compose(gates, gate.targets[::-1], inplace=True)
    except QiskitError:  # A gate is not a Clifford gate.
        return None
    return circuit if Clifford(circuit) == clifford else None
