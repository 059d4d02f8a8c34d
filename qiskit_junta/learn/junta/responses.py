"""What a learned channel gives for classical, product and general inputs."""

from typing import Any

import numpy as np
from qiskit.quantum_info import Choi, DensityMatrix, partial_trace

from ...data.records import Samples
from ...paulis.algebra import is_diagonal
from ...paulis.states import as_density_matrix
from ...paulis.table import BITS, Y
from ...paulis.transforms import nearest_state, to_matrix, to_table, to_values
from ...tally.marginal import MAX_QUBITS
from ...tally.shot_totals import signed_totals
from ..models.dense_table import DenseTable, Terms
from ..models.sparse_table import SparseTable

_MAX_STATE_QUBITS = MAX_QUBITS + 2  # A state may also cover inputs that are not relevant.

ROUNDING = 1e-9
"""A smaller value in an input state is 0."""


def transition_matrix(table: DenseTable | SparseTable) -> np.ndarray:
    """Entry [x, y] is the chance of reading y after the classical input x."""
    if len(table.columns) > BITS.max_dense:
        raise ValueError(
            f"A truth table on {len(table.columns)} inputs and outputs is above the limit of "
            f"{BITS.max_dense}. Use predict or evolve."
        )
    terms = _classical_terms(table)
    parities = np.eye(1, 2 ** len(table.columns))[0]
    parities[terms.paulis.to_indices(table.columns, BITS)] = terms.values
    joint = to_table(parities).clip(0).reshape(-1, 2**table.kind.num_outputs)
    return np.asarray(joint / joint.sum(axis=1, keepdims=True))


def chances_of_one(table: DenseTable | SparseTable, bits: np.ndarray) -> np.ndarray:
    """The chance that the one output reads 1, for each row of bits on the input columns."""
    terms = _classical_terms(table)
    with_output_zero = Samples(np.pad(bits, [(0, 0), (0, 1)]))
    z_values = signed_totals(with_output_zero, terms.paulis, terms.values)
    return ((1 - z_values) / 2).clip(0, 1)


def is_product(state: Any) -> bool:
    """Whether a state is a string, or a list of Qiskit's objects, with one entry a qubit."""
    if isinstance(state, list | tuple):
        return all(hasattr(entry, "num_qubits") for entry in state)
    return isinstance(state, str)


def one_qubit_values(state: str | list[Any]) -> np.ndarray:
    """The (qubits, 3) values of X, Y and Z in a product state."""
    if isinstance(state, str):
        if set(state) - set("01+-rl"):
            raise ValueError(f"{state!r} is not a string of 0, 1, +, -, r and l.")
        state = [DensityMatrix.from_label(letter) for letter in reversed(state)]
    return np.reshape([to_values(as_density_matrix(entry, 1))[1:] for entry in state], (-1, 3))


def product_output(table: DenseTable | SparseTable, inputs: np.ndarray) -> DensityMatrix:
    """The output state, from the values of X, Y and Z on each input of the support."""
    terms, num_outputs = table.largest(), table.kind.num_outputs
    by_column = np.ones((max(table.columns) + 2, 3))  # The last row serves the unused places.
    by_column[list(table.columns[num_outputs:])] = inputs
    by_column[list(table.columns[num_outputs:]), Y] *= -1  # A Choi state transposes its inputs.
    products = by_column[terms.paulis.columns, terms.paulis.bases].prod(axis=1)
    on_outputs = terms.paulis.to_indices(table.columns[:num_outputs])
    values = np.eye(1, 4**num_outputs)[0]
    np.add.at(values, on_outputs, terms.values * products)
    return DensityMatrix(to_matrix(nearest_state(values)))


def as_input_state(state: Any) -> np.ndarray:
    """The density matrix of a state or circuit."""
    return as_density_matrix(state, _MAX_STATE_QUBITS)


def factors_used(matrix: np.ndarray) -> np.ndarray:
    """For each qubit, which of X, Y and Z stand in a term of this state."""
    width = len(matrix).bit_length() - 1
    used = abs(to_values(matrix)) > ROUNDING
    by_letter = [used.reshape(-1, 4, 4**qubit).any(axis=(0, 2)) for qubit in range(width)]
    return np.array(by_letter)[:, 1:]


def general_output(choi: Choi, matrix: np.ndarray, places: list[int]) -> DensityMatrix:
    """The output for any state, among whose qubits the channel's inputs have these places."""
    others = sorted(set(range(len(matrix).bit_length() - 1)) - set(places))
    matrix = partial_trace(matrix, others).data
    blocks = choi.data.reshape(choi.dim * 2)
    return DensityMatrix(np.einsum("ij,iajb->ab", matrix, blocks))


def _classical_terms(table: DenseTable | SparseTable) -> Terms:
    terms = table.largest()
    return terms.take(is_diagonal(terms.paulis))
