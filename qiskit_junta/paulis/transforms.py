"""Between matrices and Pauli values, one qubit at a time.

A vector of ``values`` holds Tr(rho P) for all 4^k Paulis. Qubit i is digit i of the index in base
4, with I, X, Y, Z as 0 to 3. For bits there are 2^k values, and the digits stand for I and Z.
"""

from collections.abc import Sequence
from functools import cache, reduce
from typing import NamedTuple

import numpy as np

# I, X, Y / i and Z, each flattened.
_REAL_PAULIS = np.array([[1.0, 0, 0, 1], [0, 1, 1, 0], [0, -1, 1, 0], [1, 0, 0, -1]])
HADAMARD = np.array([[1.0, 1], [1, -1]])

# A long vector is limited by memory traffic, so several digits are done in one pass over it.
_LONG_VECTOR, _MAX_MERGED_ENTRIES = 2**16, 256


def local(matrices: Sequence[np.ndarray], vector: np.ndarray) -> np.ndarray:
    """Apply ``matrices[i]`` to digit i of the index, without forming their Kronecker product."""
    for matrix in _merged(matrices) if vector.size >= _LONG_VECTOR else matrices:
        vector = matrix @ vector.reshape(-1, matrix.shape[1]).T  # The lowest digit goes to the top.
    return vector.reshape(-1)


def _merged(matrices: Sequence[np.ndarray]) -> list[np.ndarray]:
    merged: list[np.ndarray] = []
    for matrix in matrices:
        if merged and merged[-1].size * matrix.size <= _MAX_MERGED_ENTRIES:
            merged[-1] = np.kron(matrix, merged[-1])
        else:
            merged.append(matrix)
    return merged


def outer(vectors: Sequence[np.ndarray], combine: np.ufunc = np.multiply) -> np.ndarray:
    """The vector that combines entry ``digit i`` of each ``vectors[i]``."""
    start = np.full(1, combine.identity, np.int8)
    return reduce(lambda low, high: combine.outer(high, low).reshape(-1), vectors, start)


def num_digits(values: np.ndarray, base: int = 4) -> int:
    """How many qubits (base 4) or bits (base 2) a vector of values covers."""
    return (len(values).bit_length() - 1) // (base.bit_length() - 1)


def to_matrix(values: np.ndarray) -> np.ndarray:
    """The matrix 2^-k sum_P values[P] P.

    Its real part is symmetric and its imaginary part antisymmetric, so their sum holds both. That
    sum takes only real arithmetic.
    """
    k = num_digits(values)
    both = local([_REAL_PAULIS.T / 2] * k, values * _y_signs(k))[_interleaving(k)] / 2
    matrix = np.empty(both.shape, complex)
    matrix.real, matrix.imag = both + both.T, both - both.T
    return matrix


def to_values(matrix: np.ndarray) -> np.ndarray:
    """Tr(matrix P) for every P, of a Hermitian matrix."""
    k = len(matrix).bit_length() - 1
    both = np.empty(4**k)
    both[_interleaving(k)] = matrix.real + matrix.imag
    return local([_REAL_PAULIS] * k, both) * _y_signs(k)


def to_table(values: np.ndarray) -> np.ndarray:
    """The probabilities of the 2^k bitstrings, from their Fourier values."""
    return local([HADAMARD / 2] * num_digits(values, 2), values)


def to_fourier(table: np.ndarray) -> np.ndarray:
    """The expected parity of every subset of the bits."""
    return local([HADAMARD] * num_digits(table, 2), table)


def nearest_probabilities(weights: np.ndarray) -> np.ndarray:
    """The Euclidean projection onto the simplex."""
    shift = (weights.sum() - 1) / len(weights)
    above, count = weights[weights > shift], len(weights)
    while len(above) < count:  # Michelot's method: the shift rises until no more weights drop out.
        shift, count = (above.sum() - 1) / len(above), len(above)
        above = above[above > shift]
    projected = weights - shift
    return np.maximum(projected, 0, out=projected)


class Eigensystem(NamedTuple):
    """Eigenvalues, ascending, and the eigenvectors as columns."""

    eigenvalues: np.ndarray
    eigenvectors: np.ndarray


def eigensystem(values: np.ndarray) -> Eigensystem:
    """That of the matrix with these values."""
    return Eigensystem(*np.linalg.eigh(to_matrix(values)))


def from_spectrum(eigenvalues: np.ndarray, eigenvectors: np.ndarray) -> np.ndarray:
    """The values of the matrix with this eigensystem."""
    used = eigenvectors[:, eigenvalues != 0]
    return to_values((used * eigenvalues[eigenvalues != 0]) @ used.conj().T)


def nearest_state(values: np.ndarray) -> np.ndarray:
    """The values of the density matrix that is nearest in Frobenius norm."""
    eigenvalues, eigenvectors = eigensystem(values)
    return from_spectrum(nearest_probabilities(eigenvalues), eigenvectors)


def nearest_distribution(values: np.ndarray) -> np.ndarray:
    """The Fourier values of the nearest distribution."""
    return to_fourier(nearest_probabilities(to_table(values)))


def nearest_channel(values: np.ndarray, num_outputs: int) -> np.ndarray:
    """The nearest Choi state of a CPTP map, by Dykstra's alternating projections."""
    fixed = slice(4**num_outputs, None, 4**num_outputs)  # Paulis on the inputs alone are 0.
    target = values.copy()
    for _ in range(100 if num_digits(values) < 8 else 10):
        values = nearest_state(target)
        if abs(values[fixed]).max(initial=0) < 1e-6:
            break
        target[fixed] -= values[fixed]
    # Make what is left of both constraints exact, with a trace of white noise.
    values[fixed] = 0
    matrix = to_matrix(values)
    values[1:] /= 1 - min(np.linalg.eigvalsh(matrix)[0] * len(matrix), 0)
    return values


@cache
def _y_signs(k: int) -> np.ndarray:
    """The real plus the imaginary part of i to the number of Ys in each Pauli."""
    num_ys = outer([np.array([0, 0, 1, 0], np.int8)] * k, np.add)
    return np.where(num_ys % 4 < 2, 1.0, -1.0)


@cache
def _interleaving(k: int) -> np.ndarray:
    """Where entry (row, column) lies when each qubit's two bits make one digit in base 4."""
    spread = outer([np.array([0, 4**i]) for i in range(k)], np.add).astype(np.intp)
    return 2 * spread[:, None] + spread
