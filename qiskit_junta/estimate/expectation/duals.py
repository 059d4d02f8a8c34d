"""The optimal dual frame: the best unbiased guess at a product of signs, from those measured.

A *block* is a Pauli of up to four factors. A snapshot shows one of its *cells*: each factor is
unmeasured, +1 or -1, a digit in base 3 with the first factor highest. A *dual* gives each cell a
number, whose mean over the random bases is the product of the signs, whatever they are. Of all
duals, this takes the one with the least mean square under the signs' joint distribution, so it
gains from their correlations as well as their means.
"""

from functools import reduce
from typing import NamedTuple

import numpy as np

from ...data.record import Record
from ...paulis.algebra import fingerprints
from ...paulis.table import NO_COLUMN, PauliTable
from .prediction_kernels import count_cells

BLOCK = 4
"""The factors in a block. With more, too few snapshots show them all to tell their distribution."""
_BLOCKS_AT_ONCE = 2**11  # Their frame operators then take 20 MB.
_ROUNDS = 30  # Of expectation maximisation. An imperfect fit costs variance, never bias.
_HEDGE = 0.3  # The share of independent signs in the distribution, against overfitting.


def cut_into_blocks(paulis: PauliTable) -> tuple[PauliTable, np.ndarray]:
    """The distinct blocks, and a row for each Pauli with its blocks' numbers, padded with -1."""
    factors = paulis.canonical().factors[:, : paulis.weights.max()]
    padding = (0, 0), (0, -factors.shape[1] % BLOCK)
    pieces = np.pad(factors, padding, constant_values=NO_COLUMN).reshape(-1, BLOCK)
    _, first, numbers = np.unique(
        fingerprints(PauliTable(pieces), 1 + paulis.columns.max()),
        return_index=True,
        return_inverse=True,
    )
    numbers = np.where(pieces[:, 0] == NO_COLUMN, -1, numbers)
    return PauliTable(pieces[first]), numbers.reshape(len(paulis), -1)


class Duals(NamedTuple):
    """A (blocks, cells) table of duals, and the mean square to expect of each."""

    values: np.ndarray
    mean_squares: np.ndarray


def fit_duals(record: Record, blocks: PauliTable, probabilities: np.ndarray) -> Duals:
    """The duals that suit this record, for these (columns, 3) chances of bases."""
    duals = Duals(np.zeros((len(blocks), 3 ** blocks.weights.max())), np.ones(len(blocks)))
    for size in range(1, BLOCK + 1):
        alike = np.flatnonzero(blocks.weights == size)
        for start in range(0, len(alike), _BLOCKS_AT_ONCE):
            rows = alike[start : start + _BLOCKS_AT_ONCE]
            some = PauliTable(np.ascontiguousarray(blocks.factors[rows, :size]))
            joint = _joint_distribution(count_cells(record.planes, len(record), some.factors), size)
            best = _least_square(joint, probabilities[some.columns, some.bases])
            duals.values[rows, : 3**size], duals.mean_squares[rows] = best
    return duals


def _possible(size: int) -> np.ndarray:
    """Whether each cell (row) is possible for each pattern of signs (column)."""
    return reduce(np.kron, [np.array([[1.0, 1], [1, 0], [0, 1]])] * size)


def _joint_distribution(counts: np.ndarray, size: int) -> np.ndarray:
    """Each block's chances of the patterns of signs, by expectation maximisation."""
    possible, shots = _possible(size), counts.sum(axis=1, keepdims=True)
    joint = np.full((len(counts), 2**size), 0.5**size)
    for _ in range(_ROUNDS):
        joint *= (counts / (joint @ possible.T)) @ possible
        joint = (joint + 0.5**size) / (shots + 1)  # Nothing is impossible.
    is_negative = np.array(list(np.ndindex((2,) * size))) > 0
    negative = (joint @ is_negative)[:, None]
    independent = np.where(is_negative, negative, 1 - negative).prod(axis=2)
    return (joint + _HEDGE * independent) / (1 + _HEDGE)


def _least_square(joint: np.ndarray, chances: np.ndarray) -> Duals:
    """The canonical dual frame: dual = A F^-1 products / p, with F = A^T diag(b / p) A.

    A says which cells are possible for each pattern of signs. For each cell, b is the chance of its
    bases, and p its chance given those bases.
    """
    size = chances.shape[1]
    possible, products = _possible(size), reduce(np.kron, [np.array([1.0, -1])] * size)
    is_measured = np.array(list(np.ndindex((3,) * size))) > 0
    patterns = np.where(is_measured, chances[:, None], 1 - chances[:, None]).prod(axis=2)
    marginals = joint @ possible.T
    frames = (possible.T * (patterns / marginals)[:, None]) @ possible
    solved = np.linalg.solve(frames, products)
    return Duals(solved @ possible.T / marginals, solved @ products)
