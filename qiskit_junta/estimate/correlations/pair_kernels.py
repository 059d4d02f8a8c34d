"""Statistics of pairs of one-qubit Paulis, on the shots that match both.

``masks[column, basis]`` holds two planes: the shots that match, and those that also gave -1.
Samples have one basis.
"""

import numpy as np

from ...common.jit import kernel
from ...kernels.overlaps import overlaps
from ...kernels.popcount import popcount

_ONE = np.uint64(1)
_NUM_STATISTICS = 9


def pair_statistics(
    masks: np.ndarray, start: int, stop: int, least: int, ends: np.ndarray, connected: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Pair each Pauli on columns ``start`` to ``stop`` with each on a later one from ``least`` on.

    Returns the pairs as factors, and a row for each statistic: the fields of ``terms.Moments``, or
    if ``connected`` those of ``pair_statistics._Covariances``. Costs four popcounts a word, and as
    many again for each matching group. ``ends`` is empty for independent shots.
    """
    columns, bases, _, words = masks.shape
    later = max(start + 1, least)
    size = bases**2 * sum(columns - max(column + 1, least) for column in range(start, stop))
    pairs, out = np.empty((size, 2), np.int32), np.empty((_NUM_STATISTICS, size))
    common = np.empty((0, 0))
    if not len(ends):
        common = overlaps(masks[start:stop].reshape(-1, words), masks[later:].reshape(-1, words))
    groups = ends, np.searchsorted(ends, 64 * np.arange(words), side="right")
    by_pauli = masks.reshape(columns * bases, 2, words)
    band = bases, start, stop, later
    _write(by_pauli, band, np.ascontiguousarray(common), groups, connected, pairs, out)
    return pairs, out


@kernel
def _write(
    masks: np.ndarray,
    band: tuple[int, int, int, int],
    common: np.ndarray,
    groups: tuple[np.ndarray, np.ndarray],
    connected: bool,
    pairs: np.ndarray,
    out: np.ndarray,
) -> None:
    """For independent shots, ``common`` holds the overlaps of the band's masks with later ones."""
    (bases, start, stop, later), (ends, first_group) = band, groups
    counts = np.empty((max(len(ends), 4), 4))
    done = 0
    for b in range(bases * later, len(masks)):
        for a in range(bases * start, bases * min(stop, b // bases)):
            pairs[done, 0] = a if bases == 3 else 3 * a + 2
            pairs[done, 1] = b if bases == 3 else 3 * b + 2
            if len(ends):
                rows = _count_groups(masks, a, b, ends, first_group, counts)
            else:
                rows = _count_outcomes(common, a - bases * start, b - bases * later, counts)
            if connected:
                _covariance(counts, rows, len(ends) > 0, out, done)
            else:
                _product(counts, rows, len(ends) > 0, out, done)
            done += 1


@kernel
def _count_outcomes(common: np.ndarray, a: int, b: int, counts: np.ndarray) -> int:
    """A row of (shots, odd on a, odd on b, odd on both) for each of the four outcomes."""
    n, odd_b = common[2 * a, 2 * b], common[2 * a, 2 * b + 1]
    odd_a, both = common[2 * a + 1, 2 * b], common[2 * a + 1, 2 * b + 1]
    for row, shots in enumerate((n - odd_a - odd_b + both, odd_a - both, odd_b - both, both)):
        counts[row, 0], counts[row, 1] = shots, shots * (row & 1)
        counts[row, 2], counts[row, 3] = shots * (row >> 1), shots * (row == 3)
    return 4


@kernel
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


@kernel
def _product(counts: np.ndarray, rows: int, grouped: bool, out: np.ndarray, place: int) -> None:
    """Write the moments of <PQ>. A row of counts is one group, or else that many lone shots."""
    sums = matches = yy = yn = nn = groups = 0.0
    for row in range(rows):
        n, a, b, both = counts[row, 0], counts[row, 1], counts[row, 2], counts[row, 3]
        units = 1.0 if grouped else n
        per_unit = 1 / max(units, 1)  # Turns a squared sum into a sum of squares.
        y = n - 2 * a - 2 * b + 4 * both
        sums, matches, groups = sums + y, matches + n, groups + units
        yy, yn, nn = yy + y * y * per_unit, yn + y * n * per_unit, nn + n * n * per_unit
    out[0, place], out[1, place], out[2, place] = sums, matches, yy
    out[3, place], out[4, place], out[5, place] = yn, nn, groups


@kernel(error_model="numpy")
def _covariance(counts: np.ndarray, rows: int, grouped: bool, out: np.ndarray, place: int) -> None:
    """Write the statistics of <PQ> - <P><Q>, which is four times the covariance of the bits.

    Bits a and b have means p and q. The "seen" variance is the delta method's: a shot adds
    (a - p) (b - q) - covariance to the error. The "independent" one is that of independent qubits:
    p (1 - p) q (1 - q) a shot, or more if the groups vary more.
    """
    total = sum_a = sum_b = sum_ab = nn = cross = groups = 0.0
    for row in range(rows):
        n, a, b, both = counts[row, 0], counts[row, 1], counts[row, 2], counts[row, 3]
        units = 1.0 if grouped else n
        per_unit = 1 / max(units, 1)
        total, sum_a, sum_b, sum_ab = total + n, sum_a + a, sum_b + b, sum_ab + both
        nn, cross, groups = nn + n * n * per_unit, cross + a * b * per_unit, groups + units
    p, q, joint = sum_a / total, sum_b / total, sum_ab / total
    seen = spread_a = spread_b = 0.0
    for row in range(rows):
        n, a, b, both = counts[row, 0], counts[row, 1], counts[row, 2], counts[row, 3]
        per_unit = 1.0 if grouped else 1 / max(n, 1)
        seen += (both - q * a - p * b + (2 * p * q - joint) * n) ** 2 * per_unit
        spread_a += (a - p * n) ** 2 * per_unit
        spread_b += (b - q * n) ** 2 * per_unit
    independent = max(spread_a * spread_b / nn, total * p * (1 - p) * q * (1 - q))
    scale = 16 / total**2 * groups / (groups - 1)
    # Taking the product of the means from different groups alone makes it unbiased.
    out[0, place] = 4 * (joint - (sum_a * sum_b - cross) / (total * total - nn))
    out[1, place], out[2, place], out[3, place] = total, scale * seen, scale * independent
    out[4, place], out[5, place] = total * total / nn, groups
    out[6, place], out[7, place], out[8, place] = sum_a, sum_b, sum_ab
