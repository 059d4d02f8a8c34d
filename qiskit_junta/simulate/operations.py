"""Matrices on numbered wires: the form in which the samplers see a circuit."""

import functools
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

PAULIS = np.array([[[1, 0], [0, 1]], [[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]])
# Row 2 * basis + bit is that Pauli eigenstate: its amplitudes, and its values of I, X, Y and Z.
KETS = np.array([[1, 1], [1, -1], [1, 1j], [1, -1j], [2**0.5, 0], [0, 2**0.5]]) / 2**0.5
BLOCH = np.einsum("ca,pab,cb->cp", KETS.conj(), PAULIS, KETS).real.round()
ZERO, ONE = 4, 5  # the rows of Z+ and Z-

MAX_NOISY_GATE = 5  # qubits: a transfer matrix has 16^k entries
_ROUNDING = 1e-14  # a Kraus operator with less than this share of the weight is zero


class Declined(Exception):
    """A circuit cannot be sampled both exactly and quickly. The message is a clause on why."""


class Scrambled(Declined):
    """The state is so entangled that one more gate on its matrix product state takes seconds."""


class Operation(NamedTuple):
    """A matrix on ``targets``, the first of which is the most significant digit of its indices.

    It acts on amplitudes, or, if ``noisy``, on the expectation values of Paulis. A matrix of one
    column is the state of wires that nothing has touched yet.
    """

    matrix: np.ndarray
    targets: tuple[int, ...]
    controls: tuple[int, ...] = ()
    control_values: tuple[int, ...] = ()
    noisy: bool = False

    @property
    def wires(self) -> tuple[int, ...]:
        return self.controls + self.targets

    @property
    def is_source(self) -> bool:
        return self.matrix.shape[1] == 1

    def expanded(self) -> "Operation":
        """The same operation as one square matrix on all its wires."""
        if not (self.controls or self.is_source):
            return self
        size = len(self.matrix)
        matrix = np.eye(size << len(self.controls), dtype=complex)
        start = size * sum(value << i for i, value in enumerate(reversed(self.control_values)))
        block = matrix[start : start + size, start : start + size]
        block[:] = 0
        block[:, : self.matrix.shape[1]] = self.matrix
        return Operation(matrix, self.wires)

    def as_noisy(self) -> "Operation":
        """The same operation as a Pauli transfer matrix."""
        if self.noisy:
            return self
        check_noisy_width(len(self.wires))
        return Operation(transfer_matrix([self.expanded().matrix]), self.wires, noisy=True)


def check_noisy_width(qubits: int) -> None:
    """Decline a gate or an error whose transfer matrix would be too large."""
    if qubits > MAX_NOISY_GATE:
        raise Declined(f"an instruction acts on {qubits} qubits, above {MAX_NOISY_GATE}")


def transfer_matrix(kraus: Iterable[np.ndarray]) -> np.ndarray:
    """R[P, Q] = Tr(P E(Q)) / 2^k for the channel E with these Kraus operators."""
    operators = np.array(list(kraus))
    size = operators.shape[1]
    check_noisy_width(size.bit_length() - 1)
    on_entries = np.einsum("kab,kcd->acbd", operators, operators.conj()).reshape(size**2, -1)
    paulis = _pauli_rows(size)
    return (paulis.conj() @ on_entries @ paulis.T).real / size


def kraus_operators(transfer: np.ndarray) -> np.ndarray:
    """Kraus operators of the channel with this transfer matrix, the likeliest first."""
    size = math.isqrt(len(transfer))
    paulis = _pauli_rows(size)
    on_entries = (paulis.T @ transfer @ paulis.conj() / size).reshape((size,) * 4)
    choi = on_entries.transpose(0, 2, 1, 3).reshape(size**2, -1)
    weights, vectors = np.linalg.eigh(choi)
    kept = np.flatnonzero(weights > _ROUNDING * weights[-1])[::-1]
    return (vectors[:, kept] * np.sqrt(weights[kept])).T.reshape(-1, size, size)


@functools.cache
def _pauli_rows(size: int) -> np.ndarray:
    paulis = PAULIS
    while paulis.shape[1] < size:
        paulis = np.kron(paulis, PAULIS)
    return paulis.reshape(size**2, -1)
