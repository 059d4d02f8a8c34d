"""The product of two matrices of bits."""

import numpy as np

from ..common.jit import kernel
from ..common.planes import scratch
from .popcount import distances, four, ones, prepare


def overlaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """In how many places each row of ``first`` and each row of ``second`` both have a 1.

    That is (|a| + |b| - distance) / 2. Rows are words, a multiple of 8. ``first`` should fit in
    cache, while ``second`` streams past.
    """
    table = scratch(len(first) + 4, 1, first.shape[1])
    table[: len(first), 0] = first
    counts = np.empty((len(first) + 3, len(second) + 3))
    _count(table, second, np.zeros(len(table), np.int64), counts)
    return counts[:-3, :-3]


@kernel
def _count(table: np.ndarray, second: np.ndarray, sizes: np.ndarray, counts: np.ndarray) -> None:
    """The table holds the first rows, and then room for four of the second."""
    room, words = len(table) - 4, table.shape[2]
    for row in range(room):
        sizes[row] = ones(table, row, 0, 0, words)
        prepare(table, row)
    for j in range(len(second)):
        row = room + j % 4
        for w in range(words):
            table[row, 0, w] = second[j, w]
        sizes[row] = ones(table, row, 0, 0, words)
        prepare(table, row)
        if j % 4 == 3 or j == len(second) - 1:
            for i in range(0, room, 4):
                apart = distances(table, four(i), four(room), words)
                for p in range(16):
                    a, b = i + p // 4, p % 4
                    counts[a, j - j % 4 + b] = (sizes[a] + sizes[room + b] - apart[p]) >> 1
