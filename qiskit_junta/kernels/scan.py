"""The scan's bit-sliced kernels. ``tests/reference.py`` has the plain version.

A job is a row ``(*head, a_start, a_stop, b_start, b_stop)``: the Paulis that begin with the factors
in ``head`` and end on two columns a < b from those ranges. Jobs count columns in the sweep's own
order, and ``order`` maps those to rows of ``planes``.

Without ``clusters``, a Pauli is a hit if sum^2 > 2 * exponent * matches. With them (a number for
each column, equal ones adjacent), it is a hit if its sign on b's cluster depends on its sign
elsewhere; of the head, no factor counts as b's. Kernels write hits as rows ``(job, factor a,
factor b, sum, matches)`` for as long as ``hits`` has room, and return how many there were.
"""

import numpy as np

from ..common.jit import kernel
from ..stats.independence import is_dependent
from .compaction import compact, plan_moves
from .popcount import popcount

_TILE_WORDS = 2**15  # The columns a of one tile stay in L2 cache while each b streams past.
_ALL, _NONE = ~np.uint64(0), np.uint64(0)

Counts = tuple[int, ...]


@kernel
def scan_paulis(
    planes: np.ndarray,
    rows: int,
    order: np.ndarray,
    clusters: np.ndarray | None,
    jobs: np.ndarray,
    exponent: float,
    scratch: np.ndarray,
    hits: np.ndarray,
    rarest: np.ndarray,
) -> int:
    """Run jobs on a shadow. The Pauli with the fewest matches replaces the row ``rarest``.

    Each factor of a head keeps only the shots that match it, a third of them, packed into the next
    row of ``scratch``. Successive jobs reuse the rows for the factors that they have in common.
    """
    depth, width = jobs.shape[1] - 4, len(order)
    in_place = np.arange(width)
    shots = np.full(depth + 1, rows)
    parities = np.zeros((depth + 1, planes.shape[2]), np.uint64)
    moves = np.empty((10, planes.shape[2]), np.uint64)
    found = 0
    for job in range(len(jobs)):
        data, index, shared = planes, order, job > 0
        for d in range(depth):
            shared = shared and jobs[job, d] == jobs[job - 1, d]
            column, basis = jobs[job, d] // 3, jobs[job, d] % 3
            if not shared:
                shots[d + 1] = plan_moves(data, index[column], basis, shots[d], moves)
            words = (shots[d + 1] + 511) // 512 * 8
            kept = scratch[d, : width * 3 * words].reshape((width, 3, words))
            if not shared:
                compact(data, index, column, moves, parities[d], kept, parities[d + 1])
            data, index = kept, in_place
        # A hit takes more than 2 * exponent agreeing signs, or exponent / ln 2 by the exact test.
        if shots[depth] > (2 * exponent if clusters is None else exponent):
            parity, left = parities[depth], shots[depth]
            found = _pairs(
                data, index, clusters, parity, left, jobs, job, exponent, hits, found, rarest
            )
        elif rarest[0, 4]:
            a = jobs[job, -4]
            _keep(rarest, 0, (job, 3 * a, 3 * max(a + 1, jobs[job, -2]), 0, 0))
    return found


@kernel
def _pairs(
    data: np.ndarray,
    index: np.ndarray,
    clusters: np.ndarray | None,
    parity: np.ndarray,
    shots: int,
    jobs: np.ndarray,
    job: int,
    exponent: float,
    hits: np.ndarray,
    found: int,
    rarest: np.ndarray,
) -> int:
    """All nine Paulis on each pair of columns, from 13 popcounts a word; 31 with ``clusters``."""
    words, fewest = data.shape[2], rarest[0, 4]
    a_start, a_stop, b_start, b_stop = jobs[job, -4], jobs[job, -3], jobs[job, -2], jobs[job, -1]
    head_start = jobs[job, 0] // 3 if jobs.shape[1] > 4 else b_stop
    tile = max(_TILE_WORDS // (3 * words), 1)
    totals = np.empty((b_stop, 2), np.int64)
    for b in range(a_start, b_stop):
        j, in_x, in_y = index[b], 0, 0
        if b < a_stop or b >= b_start:
            for w in range(words):
                in_x += popcount(data[j, 0, w])
                in_y += popcount(data[j, 1, w])
        totals[b, 0], totals[b, 1] = in_x, in_y
    for first in range(a_start, a_stop, tile):
        for b in range(max(first + 1, b_start), b_stop):
            for a in range(first, min(first + tile, a_stop, b)):
                if clusters is not None and clusters[min(head_start, a)] == clusters[b]:
                    continue
                i, j = index[a], index[b]
                (xx, xy, yx, yy), minus = _count(data, i, j, parity, _ALL, _ALL, _ALL)
                matches = _complete(
                    shots, totals[a, 0], totals[a, 1], totals[b, 0], totals[b, 1], xx, xy, yx, yy
                )
                if clusters is not None:
                    with_b = _ALL if clusters[a] == clusters[b] else _NONE
                    _, rest = _count(data, i, j, parity, _ALL, ~with_b, _NONE)
                    _, last = _count(data, i, j, parity, _NONE, with_b, _ALL)
                for p in range(9):
                    total = matches[p] - 2 * minus[p]
                    row = (job, 3 * a + p // 3, 3 * b + p % 3, total, matches[p])
                    if clusters is None:
                        is_hit = float(total) * total > 2 * exponent * matches[p]
                    else:
                        both = (rest[p] + last[p] - minus[p]) // 2
                        is_hit = is_dependent(matches[p], rest[p], last[p], both, exponent)
                    if is_hit:
                        found = _keep(hits, found, row)
                    if matches[p] < fewest:
                        fewest = matches[p]
                        _keep(rarest, 0, row)
    return found


@kernel(inline="always")
def _count(
    data: np.ndarray,
    i: int,
    j: int,
    parity: np.ndarray,
    use_head: np.uint64,
    use_i: np.uint64,
    use_j: np.uint64,
) -> tuple[Counts, Counts]:
    """The matches of XX, XY, YX and YY; and for all nine, those where the parts used give -1.

    Only X and Y are counted: Z is what remains of the totals.
    """
    xx = xy = yx = yy = 0
    o = ox = oy = xo = yo = oxx = oxy = oyx = oyy = 0  # Shots of odd parity.
    for w in range(data.shape[2]):
        ax, ay, bx, by = data[i, 0, w], data[i, 1, w], data[j, 0, w], data[j, 1, w]
        odd = parity[w] & use_head ^ data[i, 2, w] & use_i ^ data[j, 2, w] & use_j
        xx += popcount(ax & bx)
        xy += popcount(ax & by)
        yx += popcount(ay & bx)
        yy += popcount(ay & by)
        o += popcount(odd)
        ox += popcount(odd & bx)
        oy += popcount(odd & by)
        xo += popcount(odd & ax)
        yo += popcount(odd & ay)
        oxx += popcount(odd & ax & bx)
        oxy += popcount(odd & ax & by)
        oyx += popcount(odd & ay & bx)
        oyy += popcount(odd & ay & by)
    return (xx, xy, yx, yy), _complete(o, xo, yo, ox, oy, oxx, oxy, oyx, oyy)


@kernel
def _complete(
    total: int, ax: int, ay: int, bx: int, by: int, xx: int, xy: int, yx: int, yy: int
) -> Counts:
    """A 3 by 3 table, row by row, from its total, two sums each way and its 2 by 2 corner."""
    zx, zy = bx - xx - yx, by - xy - yy
    return xx, xy, ax - xx - xy, yx, yy, ay - yx - yy, zx, zy, total - ax - ay - zx - zy


@kernel
def _keep(hits: np.ndarray, found: int, hit: Counts) -> int:
    if found < len(hits):
        for place in range(5):
            hits[found, place] = hit[place]
    return found + 1


@kernel
def scan_parities(
    planes: np.ndarray,
    rows: int,
    order: np.ndarray,
    clusters: np.ndarray | None,
    jobs: np.ndarray,
    exponent: float,
    hits: np.ndarray,
) -> int:
    """Run jobs on samples, where every shot matches. One popcount a word and parity.

    Pairs go in blocks of 4 by 4, so that eight loads feed sixteen popcounts.
    """
    words, found = planes.shape[2], 0
    tile = max(_TILE_WORDS // words // 4, 1) * 4
    parity = np.empty(words, np.uint64)
    left = np.zeros((min(tile, len(order) + 3), words), np.uint64)  # The head times each a.
    left_ones, ones = np.zeros(len(left), np.int64), np.zeros(len(order), np.int64)
    if clusters is not None:
        for b in range(len(order)):
            ones[b] = _ones(planes[order[b], 0])
    for job in range(len(jobs)):
        a_start, a_stop, b_start, b_stop = jobs[job, -4:]
        head_start = jobs[job, 0] // 3 if jobs.shape[1] > 4 else b_stop
        parity[:] = 0
        for d in range(jobs.shape[1] - 4):
            i = order[jobs[job, d] // 3]
            for w in range(words):
                parity[w] ^= planes[i, 0, w]
        head_ones = _ones(parity)
        for first in range(a_start, a_stop, tile):
            stop = min(first + tile, a_stop)
            for a in range(first, stop):
                i, t = order[a], a - first
                for w in range(words):
                    left[t, w] = parity[w] ^ planes[i, 0, w]
                if clusters is not None:
                    left_ones[t] = _ones(left[t])
            for b in range(max(first + 1, b_start), b_stop, 4):
                for a in range(first, min(stop, b + 3), 4):
                    minus = _four_by_four(planes, order, left, a - first, b, b_stop - 1)
                    for p in range(16):
                        i, j, total = a + p // 4, b + p % 4, rows - 2 * minus[p]
                        if clusters is None and float(total) * total <= 2 * exponent * rows:
                            continue
                        if i >= min(stop, j) or j >= b_stop:
                            continue
                        if clusters is not None:
                            if clusters[min(head_start, i)] == clusters[j]:
                                continue
                            rest, last = left_ones[i - first], ones[j]
                            if clusters[i] == clusters[j]:
                                rest = head_ones
                                last = _differences(planes[order[i], 0], planes[order[j], 0])
                            both = (rest + last - minus[p]) // 2
                            if not is_dependent(rows, rest, last, both, exponent):
                                continue
                        found = _keep(hits, found, (job, 3 * i + 2, 3 * j + 2, total, rows))
    return found


@kernel(inline="always")
def _four_by_four(
    planes: np.ndarray, order: np.ndarray, left: np.ndarray, t: int, b: int, last: int
) -> Counts:
    """The ones in the XOR of each of four rows of ``left`` from t with each column from b."""
    j0, j1 = order[b], order[min(b + 1, last)]
    j2, j3 = order[min(b + 2, last)], order[min(b + 3, last)]
    s0 = s1 = s2 = s3 = (0, 0, 0, 0)
    for w in range(planes.shape[2]):
        right = planes[j0, 0, w], planes[j1, 0, w], planes[j2, 0, w], planes[j3, 0, w]
        s0, s1 = _add(s0, left[t, w], right), _add(s1, left[t + 1, w], right)
        s2, s3 = _add(s2, left[t + 2, w], right), _add(s3, left[t + 3, w], right)
    return s0 + s1 + s2 + s3


@kernel
def _add(sums: Counts, left: np.uint64, right: tuple[np.uint64, ...]) -> tuple[int, int, int, int]:
    return (
        sums[0] + popcount(left ^ right[0]),
        sums[1] + popcount(left ^ right[1]),
        sums[2] + popcount(left ^ right[2]),
        sums[3] + popcount(left ^ right[3]),
    )


@kernel
def _ones(words: np.ndarray) -> int:
    count = 0
    for w in range(len(words)):
        count += popcount(words[w])
    return count


@kernel
def _differences(first: np.ndarray, second: np.ndarray) -> int:
    count = 0
    for w in range(len(first)):
        count += popcount(first[w] ^ second[w])
    return count
