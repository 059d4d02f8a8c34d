"""The product of two matrices of bits."""

import numpy as np

from ..common.jit import kernel, subkernel
from ..common.planes import scratch
from .popcount import distances, four, ones, prepare

PIECE_WORDS = 2**9  # Longer rows are taken in pieces: 4 + 4 of these fill an L1 cache of 32 KB.


def overlaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """In how many places each row of ``first`` and each row of ``second`` both have a 1.

    That is (|a| + |b| - distance) / 2. Rows are words, a multiple of 8. A piece of each row of
    ``first`` should fit in cache, while ``second`` streams past.
    """
    table = scratch(len(first) + 4, 1, min(first.shape[1], PIECE_WORDS))
    counts = np.zeros((len(first) + 3, len(second) + 3))
    _count(first, second, table, np.zeros(len(table), np.int64), counts)
    return counts[:-3, :-3]


@kernel
def _count(
    first: np.ndarray, second: np.ndarray, table: np.ndarray, sizes: np.ndarray, counts: np.ndarray
) -> None:
    """The table holds a piece of the first rows, and then room for four of the second."""
    room = len(first)
    for start in range(0, first.shape[1], PIECE_WORDS):
        words = min(first.shape[1] - start, PIECE_WORDS)
        for i in range(room):
            sizes[i] = _load(table, i, first, i, start, words)
        for j in range(len(second)):
            sizes[room + j % 4] = _load(table, room + j % 4, second, j, start, words)
            if j % 4 == 3 or j == len(second) - 1:
                for i in range(0, room, 4):
                    apart = distances(table, four(i), four(room), words)
                    for p in range(16):
                        a, b = i + p // 4, p % 4
                        counts[a, j - j % 4 + b] += (sizes[a] + sizes[room + b] - apart[p]) >> 1


@subkernel
def _load(table: np.ndarray, row: int, rows: np.ndarray, i: int, start: int, words: int) -> int:
    """Write a piece of ``rows[i]`` to the table, and count its ones."""
    for w in range(np.uint64(words)):
        table[row, 0, w] = rows[i, np.uint64(start) + w]
    size = ones(table, row, 0, 0, words)
    prepare(table, row)
    return size
