"""Linear algebra over GF(2). A row of words holds one bit for each column, column 0 the lowest."""

import numpy as np

from ..common.jit import kernel
from ..common.planes import unpack
from .popcount import popcount
from .sums import lowest_bit


def to_words(flags: np.ndarray) -> np.ndarray:
    """Each row of flags as ``uint64`` words."""
    octets = np.packbits(np.ascontiguousarray(flags), axis=1, bitorder="little")
    return np.pad(octets, [(0, 0), (0, -octets.shape[1] % 8)]).view(np.uint64)


def row_reduce(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Gauss-Jordan elimination of rows of words.

    Returns:
        The pivot column of each reduced row, or -1 for a row that became 0; and a table of flags
        whose row i says which of the given rows add up to reduced row i.
    """
    table = np.hstack([rows, to_words(np.eye(len(rows), dtype=bool))])
    pivots = eliminate(table, np.full(rows.shape[1], ~np.uint64(0)), is_reduced=True)
    return pivots, unpack(np.ascontiguousarray(table[:, rows.shape[1] :]), len(rows)).view(bool)


@kernel
def eliminate(rows: np.ndarray, mask: np.ndarray, is_reduced: bool) -> np.ndarray:
    """Reduce the rows in place, on the columns in ``mask``. Words past its end are carried along.

    Gives each row's pivot column, or -1. No later row has a 1 there, nor any earlier one if the
    form ``is_reduced``. Costs O(rows^2 words).
    """
    pivots = np.full(len(rows), -1)
    for row in range(len(rows)):
        for word in range(len(mask)):
            if rows[row, word] & mask[word]:
                pivots[row] = 64 * word + np.int64(lowest_bit(rows[row, word] & mask[word]))
                break
        if pivots[row] >= 0:
            for other in range(0 if is_reduced else row, len(rows)):
                if other != row and has_bit(rows[other], pivots[row]):
                    add_row(rows[other], rows[row])
    return pivots


@kernel(inline="always")
def has_bit(words: np.ndarray, column: int) -> bool:
    """Whether a row has a 1 in this column."""
    return words[column >> 6] >> np.uint64(column & 63) & np.uint64(1) != 0


@kernel(inline="always")
def add_row(words: np.ndarray, other: np.ndarray) -> None:
    """Add the start of another row to this one."""
    for word in range(len(words)):
        words[word] ^= other[word]


@kernel(inline="always")
def common_bits(first: np.ndarray, second: np.ndarray) -> int:
    """In how many of the first row's columns both rows have a 1."""
    count = 0
    for word in range(len(first)):
        count += popcount(first[word] & second[word])
    return count
