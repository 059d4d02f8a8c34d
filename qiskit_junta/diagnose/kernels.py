"""Weighted sums of Paulis, shot by shot. Sum s has the terms ``starts[s]`` to ``starts[s + 1]``."""

import numpy as np

from ..common.jit import kernel
from ..kernels.popcount import popcount
from ..tally.terms import match


@kernel
def shot_values(
    planes: np.ndarray,
    rows: int,
    factors: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add to ``out[s, shot]`` the weight times the sign of each term that the shot matches.

    A term costs a pass over the words for each factor, and one step for each match.
    """
    mask, odd = np.empty(planes.shape[2], np.uint64), np.empty(planes.shape[2], np.uint64)
    for s in range(len(starts) - 1):
        for term in range(starts[s], starts[s + 1]):
            match(planes, rows, factors[term], mask, odd)
            _add(mask, odd, weights[term], 0.0, out[s])


@kernel
def scatters(
    planes: np.ndarray,
    rows: int,
    group_ends: np.ndarray,
    factors: np.ndarray,
    weights: np.ndarray,
    centres: np.ndarray,
    starts: np.ndarray,
) -> np.ndarray:
    """For each sum, the squares of each group's total of weight * (sign - centre), added up.

    With no ``group_ends`` each shot is a group. A sum costs its terms and one pass over the shots.
    """
    mask, odd = np.empty(planes.shape[2], np.uint64), np.empty(planes.shape[2], np.uint64)
    by_shot, squares = np.empty(rows, np.float32), np.zeros(len(starts) - 1)
    for s in range(len(starts) - 1):
        by_shot[:] = 0
        for term in range(starts[s], starts[s + 1]):
            match(planes, rows, factors[term], mask, odd)
            _add(mask, odd, weights[term], centres[term], by_shot)
        start = 0
        for end in group_ends:
            squares[s] += by_shot[start:end].sum() ** 2
            start = end
        if not len(group_ends):
            squares[s] = _sum_of_squares(by_shot)
    return squares


@kernel(inline="always")
def _add(mask: np.ndarray, odd: np.ndarray, weight: float, centre: float, out: np.ndarray) -> None:
    one = np.uint64(1)
    plus, step = weight * (1 - centre), -2 * weight
    for w in range(len(mask)):
        left = mask[w]
        while left:
            bit = np.uint64(popcount(~left & (left - one)))  # The lowest bit that is set.
            out[np.uint64(64 * w) + bit] += plus + step * np.int64(odd[w] >> bit & one)
            left &= left - one


@kernel(fastmath=True)
def _sum_of_squares(values: np.ndarray) -> float:
    total = 0.0
    for index in range(len(values)):
        total += np.float64(values[index]) ** 2
    return total
