"""Statistics of pairs of one-qubit Paulis, on the shots that match both.

``masks[3 * column + basis]`` holds two planes: the shots that match, and those that also gave -1.
"""

import numpy as np
from numba import njit

from .popcount import popcount

_ONE = np.uint64(1)


@njit(cache=True, nogil=True)
def pair_moments(
    masks: np.ndarray, start: int, stop: int, ends: np.ndarray, connected: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Pair each Pauli on columns ``start`` to ``stop`` with each one on a later column.

    Returns the pairs, and six rows of statistics: the fields of ``terms.Moments``, or if
    ``connected`` the covariance, matches, its variance as seen, its variance for independent
    qubits, sum n^2 and groups. Costs four popcounts a word, and as many again for each matching
    group. ``ends`` is empty for independent shots.
    """
    size = 0
    for column in range(start, stop):
        size += 3 * (len(masks) - 3 * column - 3)
    pairs, out = np.empty((size, 2), np.int64), np.empty((6, size))
    first_group = np.zeros(masks.shape[2], np.int64)
    group = 0
    for w in range(masks.shape[2] if len(ends) else 0):
        while group < len(ends) - 1 and ends[group] <= 64 * w:
            group += 1
        first_group[w] = group
    counts = np.empty((max(len(ends), 4), 4))
    done = 0
    for b in range(3 * start + 3, len(masks)):
        for a in range(3 * start, 3 * min(stop, b // 3)):
            pairs[done, 0], pairs[done, 1] = a, b
            if len(ends):
                groups = _count_groups(masks, a, b, ends, first_group, counts)
            else:
                groups = _count_outcomes(masks, a, b, counts)
            _summarise(counts, groups, len(ends) > 0, connected, out, done)
            done += 1
    return pairs, out


@njit(cache=True, nogil=True)
def _count_outcomes(masks: np.ndarray, a: int, b: int, counts: np.ndarray) -> int:
    """A row of (shots, odd on a, odd on b, odd on both) for each of the four outcomes."""
    n = odd_a = odd_b = both = 0
    for w in range(masks.shape[2]):
        n += popcount(masks[a, 0, w] & masks[b, 0, w])
        odd_a += popcount(masks[a, 1, w] & masks[b, 0, w])
        odd_b += popcount(masks[a, 0, w] & masks[b, 1, w])
        both += popcount(masks[a, 1, w] & masks[b, 1, w])
    for row, shots in enumerate((n - odd_a - odd_b + both, odd_a - both, odd_b - both, both)):
        counts[row, 0], counts[row, 1] = shots, shots * (row & 1)
        counts[row, 2], counts[row, 3] = shots * (row >> 1), shots * (row == 3)
    return 4


@njit(cache=True, nogil=True)
def _count_groups(
    masks: np.ndarray, a: int, b: int, ends: np.ndarray, first_group: np.ndarray, counts: np.ndarray
) -> int:
    """A row of (shots, odd on a, odd on b, odd on both) for each group that matches."""
    row = last = -1
    for w in range(masks.shape[2]):
        left, group = masks[a, 0, w] & masks[b, 0, w], first_group[w]
        while left:
            shot = 64 * w + popcount(~left & (left - _ONE))
            while ends[group] <= shot:
                group += 1
            if group != last:
                row, last = row + 1, group
                counts[row, 0] = counts[row, 1] = counts[row, 2] = counts[row, 3] = 0
            piece = left & (~np.uint64(0) >> np.uint64(max(64 * w + 64 - ends[group], 0)))
            counts[row, 0] += popcount(piece)
            counts[row, 1] += popcount(piece & masks[a, 1, w])
            counts[row, 2] += popcount(piece & masks[b, 1, w])
            counts[row, 3] += popcount(piece & masks[a, 1, w] & masks[b, 1, w])
            left ^= piece
    return row + 1


@njit(cache=True, nogil=True, error_model="numpy")
def _summarise(
    counts: np.ndarray, rows: int, grouped: bool, connected: bool, out: np.ndarray, place: int
) -> None:
    """Write one pair's statistics. A row of counts is one group, or else that many lone shots."""
    total = sum_a = sum_b = sum_ab = yy = yn = nn = cross = groups = 0.0
    for row in range(rows):
        n, a, b, both = counts[row, 0], counts[row, 1], counts[row, 2], counts[row, 3]
        share = 1.0 if grouped else 1 / max(n, 1)  # Turns a squared sum into a sum of squares.
        y = n - 2 * a - 2 * b + 4 * both
        total, sum_a, sum_b, sum_ab = total + n, sum_a + a, sum_b + b, sum_ab + both
        yy, yn, nn = yy + y * y * share, yn + y * n * share, nn + n * n * share
        cross, groups = cross + a * b * share, groups + (1 if grouped else n)
    out[1, place], out[4, place], out[5, place] = total, nn, groups
    if not connected:
        out[0, place] = total - 2 * sum_a - 2 * sum_b + 4 * sum_ab
        out[2, place], out[3, place] = yy, yn
        return
    # The covariance of signs is four times that of bits. Taking the product of the means from
    # different groups alone makes it unbiased.
    p, q, joint = sum_a / total, sum_b / total, sum_ab / total
    out[0, place] = 4 * (joint - (sum_a * sum_b - cross) / (total * total - nn))
    seen = between = 0.0
    for row in range(rows):
        n, a, b, both = counts[row, 0], counts[row, 1], counts[row, 2], counts[row, 3]
        share = 1.0 if grouped else 1 / max(n, 1)
        seen += (both - q * a - p * b + (2 * p * q - joint) * n) ** 2 * share
        if grouped:
            between += ((a - p * n) * (b - q * n) / n) ** 2
    scale = 16 / total**2 * groups / (groups - 1)
    out[2, place] = scale * seen
    out[3, place] = scale * max(between, total * p * (1 - p) * q * (1 - q))
