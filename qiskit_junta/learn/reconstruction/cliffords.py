"""A Clifford circuit, exactly: each output's Pauli has one Pauli of the inputs as its image."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.exceptions import QiskitError
from qiskit.quantum_info import Clifford, PauliList

from ...paulis.algebra import rows_among
from ...paulis.spectrum import PauliSpectrum
from ...paulis.table import NO_COLUMN, PauliTable, X, Y, Z
from .candidate import DOMINANT, Projector
from .layout import Layout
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


def dependences_of(projectors: list[Projector]) -> dict[tuple[int, int], float]:
    """The (input, output) pairs of a Clifford operation, as ``find_layout`` takes them."""
    return {
        (source, output): 1.0
        for output, projector in enumerate(projectors)
        for source in np.unique(projector.paulis.columns).tolist()
        if NO_COLUMN < source < len(projectors)
    }


def other_terms(terms: PauliTable, projectors: list[Projector]) -> PauliTable:
    """Those that the Clifford operation says are 0."""
    own = PauliTable.join([projector.paulis for projector in projectors])
    return terms[rows_among(terms, own) < 0]


def shallow_circuit(clifford: Clifford, layout: Layout) -> QuantumCircuit | None:
    """The operation as Clifford gates in this layout, if peeling its exact images finds them."""
    images = {}
    for output, projector in enumerate(projectors_of(clifford)):
        cone, paulis = layout.cone(output), projector.paulis
        values = np.zeros((3, 4 ** len(cone)))
        transposed = paulis.used & (paulis.columns < clifford.num_qubits) & (paulis.bases == Y)
        values[range(3), paulis.to_indices(cone[::-1])] = projector.values * (-1) ** transposed.sum(
            axis=1
        )
        values = values.reshape(3, *[4] * len(cone))
        images[output] = Images(cone, values, np.full(values.shape, np.finfo(float).eps))
    circuit = QuantumCircuit(clifford.num_qubits)
    try:
        for layer in peel(images, layout):
            for gate in layer:
                gates = Clifford.from_matrix(gate.matrix).to_circuit()
                circuit.compose(gates, gate.targets[::-1], inplace=True)
    except QiskitError:  # A gate is not a Clifford gate.
        return None
    return circuit if Clifford(circuit) == clifford else None
