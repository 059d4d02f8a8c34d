"""Weighted sums of Paulis, shot by shot.

Where term t matches a shot, it adds ``steps[t, 0]`` for the sign +1 and ``steps[t, 1]`` for -1. A
term costs a pass over the words for each factor, and one step for each match. Among several sums,
sum s has the terms ``starts[s]`` to ``starts[s + 1]``.
"""

import numpy as np

from ..common.jit import kernel
from .popcount import popcount
from .tallies import match

_ONE = np.uint64(1)


@kernel(inline="always")
def lowest_bit(word: np.uint64) -> np.uint64:
    """The place of the lowest bit that is set."""
    return np.uint64(popcount(~word & (word - _ONE)))


@kernel
def add_terms(
    planes: np.ndarray, rows: int, factors: np.ndarray, steps: np.ndarray, out: np.ndarray
) -> None:
    """Add one sum's value in each shot to ``out[shot]``."""
    mask, odd = np.empty(planes.shape[2], np.uint64), np.empty(planes.shape[2], np.uint64)
    for term in range(len(factors)):
        match(planes, rows, factors[term], mask, odd)
        if_even, change = steps[term, 0], steps[term, 1] - steps[term, 0]
        for w in range(len(mask)):
            left = mask[w]
            while left:
                bit = lowest_bit(left)
                out[np.uint64(64 * w) + bit] += if_even + change * np.int64(odd[w] >> bit & _ONE)
                left &= left - _ONE


@kernel
def add_sums(
    planes: np.ndarray,
    rows: int,
    factors: np.ndarray,
    steps: np.ndarray,
    starts: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add the value of each of several sums to ``out[sum, shot]``."""
    for s in range(len(starts) - 1):
        terms = slice(starts[s], starts[s + 1])
        add_terms(planes, rows, factors[terms], steps[terms], out[s])


@kernel
def squares_by_group(
    planes: np.ndarray,
    rows: int,
    group_ends: np.ndarray,
    factors: np.ndarray,
    steps: np.ndarray,
    starts: np.ndarray,
) -> np.ndarray:
    """For each sum, the squares of the groups' totals, added up. With no ends, shots are groups."""
    by_shot, squares = np.empty(rows, np.float32), np.empty(len(starts) - 1)
    for s in range(len(starts) - 1):
        terms = slice(starts[s], starts[s + 1])
        by_shot[:] = 0
        add_terms(planes, rows, factors[terms], steps[terms], by_shot)
        squares[s] = _sum_of_squares(by_shot, group_ends)
    return squares


@kernel(fastmath=True)
def _sum_of_squares(values: np.ndarray, group_ends: np.ndarray) -> float:
    """Of the groups' totals, or with no ends of the values themselves."""
    squares, start = 0.0, 0
    for end in group_ends:
        total = 0.0
        for index in range(np.uint64(start), np.uint64(end)):
            total += values[index]
        squares, start = squares + total * total, end
    if not len(group_ends):
        for index in range(len(values)):
            squares += np.float64(values[index]) ** 2
    return squares
