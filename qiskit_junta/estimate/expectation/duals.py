"""The best unbiased guess at a product of a few signs, from those of them that were measured.

A *block* is a Pauli of up to four factors. A snapshot shows one of 3^4 *cells*: each factor is
unmeasured, +1 or -1. A *dual* gives each cell a number, whose mean over the random bases is the
product of the signs, whatever they are. Of all duals, this takes the one with the least mean square
under the signs' joint distribution, so it gains from their correlations as well as their means.
"""

from functools import reduce

import numpy as np

from ...common.jit import kernel
from ...data.record import Record
from ...kernels.popcount import popcount
from ...paulis.table import NO_COLUMN, PauliTable
from ...tally.terms import match

BLOCK = 4
"""The factors in a block. With more, too few snapshots show them all to tell their distribution."""
_ROUNDS = 30  # Of expectation maximisation. An imperfect fit costs variance, never bias.
_HEDGE = 0.3  # The weight of independent signs in the distribution, against overfitting.
_ONE = np.uint64(1)

# Whether a cell (row) is possible for some signs (column). The first factor is the highest digit.
_POSSIBLE = reduce(np.kron, [np.array([[1.0, 1], [1, 0], [0, 1]])] * BLOCK)
_PRODUCTS = reduce(np.kron, [np.array([1.0, -1])] * BLOCK)
_IS_MEASURED = np.array(list(np.ndindex((3,) * BLOCK))) > 0
_IS_NEGATIVE = np.array(list(np.ndindex((2,) * BLOCK))) > 0


def cut_into_blocks(paulis: PauliTable) -> tuple[PauliTable, np.ndarray]:
    """The distinct blocks, and a row for each Pauli with its blocks' numbers, padded with -1."""
    factors = paulis.canonical().factors[:, : paulis.weights.max()]
    padding = (0, 0), (0, -factors.shape[1] % BLOCK)
    pieces = np.pad(factors, padding, constant_values=NO_COLUMN).reshape(-1, BLOCK)
    blocks, numbers = np.unique(pieces, axis=0, return_inverse=True)
    numbers = np.where(pieces[:, 0] == NO_COLUMN, -1, numbers)
    return PauliTable(blocks), numbers.reshape(len(paulis), -1)


def fit_duals(record: Record, blocks: PauliTable, probabilities: np.ndarray) -> np.ndarray:
    """The (blocks, cells) duals that suit this record, for these (columns, 3) chances of bases."""
    counts = _count_cells(record.planes, len(record), blocks.factors)
    joint = np.full((len(blocks), len(_PRODUCTS)), 1 / len(_PRODUCTS))
    for _ in range(_ROUNDS):
        joint *= (counts / (joint @ _POSSIBLE.T)) @ _POSSIBLE
        joint = (joint + 1 / len(_PRODUCTS)) / (len(record) + 1)  # Nothing is impossible.
    negative = (joint @ _IS_NEGATIVE)[:, None]
    joint += _HEDGE * np.where(_IS_NEGATIVE, negative, 1 - negative).prod(axis=2)

    # An unused place counts as always measured, with the sign +1.
    chances = np.where(blocks.used, probabilities[blocks.columns, blocks.bases], 1)[:, None]
    patterns = np.where(_IS_MEASURED, chances, 1 - chances).prod(axis=2)
    marginals = joint @ _POSSIBLE.T
    frames = (_POSSIBLE.T * (patterns / marginals)[:, None]) @ _POSSIBLE
    return np.linalg.solve(frames, _PRODUCTS) @ _POSSIBLE.T / marginals


@kernel
def block_cells(planes: np.ndarray, rows: int, block: np.ndarray, shots: np.ndarray) -> np.ndarray:
    """The cell that each of these shots shows. Costs O(words + shots) a factor."""
    mask, odd = np.empty(planes.shape[2], np.uint64), np.empty(planes.shape[2], np.uint64)
    cells = np.zeros(len(shots), np.intp)
    for j in range(BLOCK):
        if block[j] < 0:
            cells[:] = 3 * cells + 1
            continue
        match(planes, rows, block[j : j + 1], mask, odd)
        for place, shot in enumerate(shots):
            bit = _ONE << np.uint64(shot & 63)
            outcome = popcount(mask[shot >> 6] & bit) + popcount(odd[shot >> 6] & bit)
            cells[place] = 3 * cells[place] + outcome
    return cells


@kernel
def _count_cells(planes: np.ndarray, rows: int, blocks: np.ndarray) -> np.ndarray:
    counts, shots = np.zeros((len(blocks), 3**BLOCK)), np.arange(rows)
    for number in range(len(blocks)):
        for cell in block_cells(planes, rows, blocks[number], shots):
            counts[number, cell] += 1
    return counts
