"""The scan's bit-sliced kernel for shadows. ``tests/reference.py`` has the plain version.

A job is a row ``(*head, a_start, a_stop, b_start, b_stop)``: the Paulis that begin with the factors
in ``head`` and end on two columns a < b from those ranges. Jobs count columns in the sweep's own
order, and ``order`` maps those to rows of ``planes``.

With no ``clusters``, a Pauli is a hit if sum^2 > 2 * exponent * matches. With them (a number for
each column, equal ones adjacent), it is a hit if its sign on b's cluster depends on its sign
elsewhere; of the head, no factor counts as b's. Kernels write hits as rows ``(job, factor a,
factor b, sum, matches)`` for as long as ``hits`` has room, and return how many there were.

Every count is a Hamming distance of two rows. A column with sign bits s, measured in X where x is
set and in Y where y is, becomes the rows s, s ^ x and s ^ y. As signs f0, f1 and f2, these give the
signed shots of each basis: X = (f0 - f1) / 2, Y = (f0 - f2) / 2 and Z = (f1 + f2) / 2. So nine
distances give the sums of all nine Paulis on two columns, and with s = 0 they give the matches.
"""

import numpy as np

from ..common.jit import kernel, subkernel
from ..common.planes import scratch
from ..stats.independence import is_dependent
from .compaction import PLAN_ROWS, compact, make_plan
from .popcount import distances, ones, prepare

TILE_WORDS = 2**16  # The columns a of one tile stay in L2 cache while each b streams past.
LEAST_TILE = 8  # Columns, however long, that share the cost of preparing each b.
# A column has four sets of three rows in the table, by what s is: 0; the head's signs times its
# own; the head's; and its own. Only a sweep over clusters needs the last two.
_NO_SIGNS, _BOTH, _HEAD, _OWN, _ALL_ROWS = range(0, 15, 3)

Counts = tuple[int, ...]
_Arrays = tuple[np.ndarray, ...]


def scan_paulis(
    planes: np.ndarray,
    rows: int,
    order: np.ndarray,
    clusters: np.ndarray,
    jobs: np.ndarray,
    exponent: float,
    hits: np.ndarray,
    rarest: np.ndarray,
) -> int:
    """Run jobs on a shadow. The Pauli with the fewest matches replaces the row ``rarest``.

    If ``rarest`` has 0 matches already, most pairs' matches need not be counted to the end.
    """
    depth, width, words = jobs.shape[1] - 4, len(order), planes.shape[2]
    tile_words = min(max(TILE_WORDS // 3, LEAST_TILE * words), width * words)
    # Making these arrays inside the kernel would add a second to its compiling.
    for_heads = (
        np.arange(width),  # The order of columns that have been compacted.
        np.full(depth + 1, rows),  # How many shots match none of the head's factors, one, two...
        scratch(depth, 3 * width * words),  # For each factor, the columns on those shots.
        scratch(PLAN_ROWS, words),
        np.zeros((3, words + 2), np.uint64),  # For ``compact``.
    )
    for_pairs = (
        scratch(_ALL_ROWS * (tile_words + words)),  # The rows of a tile of columns a, and of one b.
        np.empty((width, 4), np.int64),  # The shots in X and in Y: all, and the first quarter.
    )
    return _scan(planes, order, clusters, jobs, exponent, hits, rarest, for_heads, for_pairs)


@kernel
def _scan(
    planes: np.ndarray,
    order: np.ndarray,
    clusters: np.ndarray,
    jobs: np.ndarray,
    exponent: float,
    hits: np.ndarray,
    rarest: np.ndarray,
    for_heads: _Arrays,
    for_pairs: _Arrays,
) -> int:
    """Each factor of a head keeps only the shots that match it, a third of them.

    Its column then holds the product of the head's signs so far. Successive jobs reuse that work
    for the factors that they have in common.
    """
    in_place, shots, room, plan, running = for_heads
    depth, width, found = jobs.shape[1] - 4, len(order), 0
    for job in range(len(jobs)):
        data, index, head, shared = planes, order, -1, job > 0
        for d in range(depth):
            shared = shared and jobs[job, d] == jobs[job - 1, d]
            column, basis = jobs[job, d] // 3, jobs[job, d] % 3
            if not shared:
                shots[d + 1] = make_plan(data, index[column], basis, shots[d], plan)
            words = (shots[d + 1] + 511) // 512 * 8
            kept = room[d, : width * 3 * words].reshape((width, 3, words))
            if not shared:
                compact(data, index, column, head, plan, running, kept)
            data, index, head = kept, in_place, column
        # A hit takes more than 2 * exponent agreeing signs, or exponent / ln 2 by the exact test.
        if shots[depth] > (exponent if len(clusters) else 2 * exponent):
            kept_shots = data, index, head, shots[depth]
            found = _pairs(
                kept_shots, clusters, jobs, job, exponent, hits, found, rarest, for_pairs
            )
        elif rarest[0, 4]:
            a = jobs[job, -4]
            b = jobs[job, -2] if jobs[job, -2] > a else a + 1
            keep(rarest, 0, (job, 3 * a, 3 * b, 0, 0))
    return found


@kernel(inline="always")  # Or LLVM would optimise it twice, which takes most of a second.
def _pairs(
    kept_shots: tuple[np.ndarray, np.ndarray, int, int],
    clusters: np.ndarray,
    jobs: np.ndarray,
    job: int,
    exponent: float,
    hits: np.ndarray,
    found: int,
    rarest: np.ndarray,
    for_pairs: _Arrays,
) -> int:
    """All nine Paulis on each pair of columns, from 10 to 13 distances; 31 with ``clusters``."""
    (data, index, head, shots), (room, totals) = kept_shots, for_pairs
    words, fewest, by_cluster = data.shape[2], rarest[0, 4], len(clusters) > 0
    a_start, a_stop, b_start, b_stop = jobs[job, -4], jobs[job, -3], jobs[job, -2], jobs[job, -1]
    head_start = jobs[job, 0] // 3 if head >= 0 else b_stop
    tile = min(max(TILE_WORDS // (3 * words), LEAST_TILE), a_stop - a_start)
    stride = _ALL_ROWS if by_cluster else _HEAD
    j = tile * stride  # Column b comes after a tile of columns a.
    table = room[: (j + _HEAD) * words].reshape((j + _HEAD, 1, words))
    quarter = words // 32 * 8
    for b in range(a_start, b_stop):
        if b < a_stop or b >= b_start:
            for basis in range(2):
                early = totals[b, 2 + basis] = ones(data, index[b], basis, 0, quarter)
                totals[b, basis] = early + ones(data, index[b], basis, quarter, words)
    for first in range(a_start, a_stop, tile):
        stop = min(first + tile, a_stop)
        for a in range(first, stop):
            _load(table, (a - first) * stride, stride, data, index[a], head)
        for b in range(max(first + 1, b_start), b_stop):
            _load(table, j, _HEAD, data, index[b], -1)
            for a in range(first, min(stop, b)):
                if by_cluster and clusters[min(head_start, a)] == clusters[b]:
                    continue
                i = (a - first) * stride
                sums = _sums(table, i + _BOTH, j + _BOTH, shots)
                if not by_cluster and not fewest:  # Lower limits of the matches may settle it.
                    if _largest_size(sums) <= 2 * exponent:  # The matches are at least |sum|.
                        continue
                    least = _matches(table, i, j, quarter, 64 * quarter, totals, a, b, 2)
                    if not _any_notable(sums, least, exponent, 0):
                        continue
                matches = _matches(table, i, j, words, shots, totals, a, b, 0)
                if not by_cluster and not _any_notable(sums, matches, exponent, fewest):
                    continue
                rests = lasts = sums
                if by_cluster:
                    with_b = clusters[a] == clusters[b]
                    rests = _sums(table, i + (_HEAD if with_b else _BOTH), j + _NO_SIGNS, shots)
                    lasts = _sums(table, i + (_OWN if with_b else _NO_SIGNS), j + _BOTH, shots)
                for p in range(9):
                    total, count = sums[p], matches[p]
                    row = (job, 3 * a + p // 3, 3 * b + p % 3, total, count)
                    if by_cluster:
                        rest, last = (count - rests[p]) // 2, (count - lasts[p]) // 2
                        both = (rest + last - (count - total) // 2) // 2
                        is_hit = is_dependent(count, rest, last, both, exponent)
                    else:
                        is_hit = passes(total, count, exponent)
                    if is_hit:
                        found = keep(hits, found, row)
                    if count < fewest:
                        fewest = count
                        keep(rarest, 0, row)
    return found


@subkernel
def _load(
    table: np.ndarray, start: int, count: int, data: np.ndarray, column: int, head: int
) -> None:
    """Write a column's first so many rows. A ``head`` of -1 stands for none."""
    none, every, words = np.uint64(0), ~np.uint64(0), table.shape[2]
    for w in range(words):
        table[start, 0, w] = none
    for plane in range(2):
        for w in range(words):
            table[start + 1 + plane, 0, w] = data[column, plane, w]
        prepare(table, start + 1 + plane)
    for place in range(_BOTH, count, 3):
        own = every if place != _HEAD else none
        heads = every if place != _OWN and head >= 0 else none
        row = start + place
        for w in range(words):
            table[row, 0, w] = data[column, 2, w] & own ^ data[head, 2, w] & heads
        prepare(table, row)
        for plane in range(1, 3):  # Preparing is linear, so these rows need none.
            for w in range(words):
                table[row + plane, 0, w] = table[row, 0, w] ^ table[start + plane, 0, w]


@subkernel
def _sums(table: np.ndarray, i: int, j: int, shots: int) -> Counts:
    """The nine sums, from the sets of rows that start at i and at j."""
    apart = distances(table, (i, i + 1, i + 2), (j, j + 1, j + 2), table.shape[2])
    return _by_basis(shots, apart)


@subkernel
def _matches(
    table: np.ndarray,
    i: int,
    j: int,
    words: int,
    shots: int,
    totals: np.ndarray,
    a: int,
    b: int,
    k: int,
) -> Counts:
    """The nine numbers of matches in the first words. Five distances are from a row of zeros."""
    xx, xy, yx, yy = distances(table, (i + 1, i + 2), (j + 1, j + 2), words)
    ax, ay, bx, by = totals[a, k], totals[a, k + 1], totals[b, k], totals[b, k + 1]
    return _by_basis(shots, (0, bx, by, ax, xx, xy, ay, yx, yy))


@subkernel
def _by_basis(shots: int, apart: Counts) -> Counts:
    """From the distances of the rows (s, s ^ x, s ^ y) of two columns to sums over (X, Y, Z)^2."""
    ss, sx, sy, xs, xx, xy, ys, yx, yy = apart
    ax, ay, bx, by = xs - ss, ys - ss, sx - ss, sy - ss
    xx, xy = (ax + sx - xx) >> 1, (ax + sy - xy) >> 1
    yx, yy = (ay + sx - yx) >> 1, (ay + sy - yy) >> 1
    zx, zy = bx - xx - yx, by - xy - yy
    zz = shots - 2 * ss - ax - ay - zx - zy
    return xx, xy, ax - xx - xy, yx, yy, ay - yx - yy, zx, zy, zz


@subkernel
def _largest_size(sums: Counts) -> int:
    largest = 0
    for p in range(9):
        size = abs(sums[p])
        largest = size if size > largest else largest
    return largest


@subkernel
def _any_notable(sums: Counts, matches: Counts, exponent: float, fewest: int) -> bool:
    """Whether one of the nine passes, or is the rarest so far. It has no branch, to be quick."""
    found = False
    for p in range(9):
        found |= passes(sums[p], matches[p], exponent) | (matches[p] < fewest)
    return found


@subkernel
def passes(total: int, matches: int, exponent: float) -> bool:
    """Hoeffding's test."""
    return float(total) * total > 2 * exponent * matches


@subkernel
def keep(hits: np.ndarray, found: int, hit: Counts) -> int:
    """Write one more hit, if there is room, and count it."""
    if found < len(hits):
        for place in range(5):
            hits[found, place] = hit[place]
    return found + 1
