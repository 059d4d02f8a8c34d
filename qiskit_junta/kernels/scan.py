"""The scan's bit-sliced kernels. ``tests/reference.py`` has the plain version.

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
from ..stats.independence import is_dependent
from .compaction import compact, plan_moves
from .popcount import distances, popcount, prepare

_TILE_WORDS = 2**16  # The columns a of one tile stay in L2 cache while each b streams past.
_LEAST_TILE = 8  # Columns, however long, that share the cost of preparing each b.
# A table starts with a row of zeros and the head's signs. Then come each column's rows: where it is
# in X, where in Y, its own signs, and those times the head's.
_ZEROS, _HEAD, _COLUMNS = range(3)
_X, _Y, _OWN, _BOTH, _ROWS = range(5)

Counts = tuple[int, ...]


@kernel
def scan_paulis(
    planes: np.ndarray,
    rows: int,
    order: np.ndarray,
    clusters: np.ndarray,
    jobs: np.ndarray,
    exponent: float,
    scratch: np.ndarray,
    hits: np.ndarray,
    rarest: np.ndarray,
) -> int:
    """Run jobs on a shadow. The Pauli with the fewest matches replaces the row ``rarest``.

    If ``rarest`` has 0 matches already, most pairs' matches need not be counted to the end.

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
        if shots[depth] > (exponent if len(clusters) else 2 * exponent):
            parity, left = parities[depth], shots[depth]
            found = _pairs(
                data, index, clusters, parity, left, jobs, job, exponent, hits, found, rarest
            )
        elif rarest[0, 4]:
            a = jobs[job, -4]
            _keep(rarest, 0, (job, 3 * a, 3 * max(a + 1, jobs[job, -2]), 0, 0))
    return found


@subkernel
def _pairs(
    data: np.ndarray,
    index: np.ndarray,
    clusters: np.ndarray,
    parity: np.ndarray,
    shots: int,
    jobs: np.ndarray,
    job: int,
    exponent: float,
    hits: np.ndarray,
    found: int,
    rarest: np.ndarray,
) -> int:
    """All nine Paulis on each pair of columns, from 10 to 13 distances; 31 with ``clusters``."""
    words, fewest = data.shape[2], rarest[0, 4]
    a_start, a_stop, b_start, b_stop = jobs[job, -4], jobs[job, -3], jobs[job, -2], jobs[job, -1]
    head_start = jobs[job, 0] // 3 if jobs.shape[1] > 4 else b_stop
    tile = min(max(_TILE_WORDS // (3 * words), _LEAST_TILE), a_stop - a_start)
    j = _COLUMNS + tile * _ROWS  # Column b comes after a tile of columns a.
    table = _aligned_rows(j + _ROWS, words)
    for w in range(words):
        table[_ZEROS, w], table[_HEAD, w] = 0, parity[w]
    prepare(table, _HEAD)
    quarter = words // 32 * 8
    totals = np.empty((b_stop, 4), np.int64)  # The shots in X and in Y: all, and the first quarter.
    for b in range(a_start, b_stop):
        if b < a_stop or b >= b_start:
            for basis in range(2):
                early = totals[b, 2 + basis] = _ones(data, index[b], basis, 0, quarter)
                totals[b, basis] = early + _ones(data, index[b], basis, quarter, words)
    for first in range(a_start, a_stop, tile):
        stop = min(first + tile, a_stop)
        for a in range(first, stop):
            i = _COLUMNS + (a - first) * _ROWS
            _load_column(table, i, data, index[a])
            for w in range(words):  # Preparing is linear, so this row needs none.
                table[i + _BOTH, w] = table[i + _OWN, w] ^ table[_HEAD, w]
        for b in range(max(first + 1, b_start), b_stop):
            _load_column(table, j, data, index[b])
            for a in range(first, min(stop, b)):
                if len(clusters) and clusters[min(head_start, a)] == clusters[b]:
                    continue
                i = _COLUMNS + (a - first) * _ROWS
                sums = _sums(table, i, i + _BOTH, j, j + _OWN, shots)
                if not len(clusters) and quarter and not fewest:
                    least = _matches(table, i, j, quarter, 64 * quarter, totals, a, b, 2)
                    if not _any_passes(sums, least, exponent):
                        continue
                matches = _matches(table, i, j, words, shots, totals, a, b, 0)
                rests = lasts = sums
                if len(clusters):
                    with_b = clusters[a] == clusters[b]
                    rests = _sums(table, i, _HEAD if with_b else i + _BOTH, j, _ZEROS, shots)
                    lasts = _sums(table, i, i + _OWN if with_b else _ZEROS, j, j + _OWN, shots)
                for p in range(9):
                    total, count = sums[p], matches[p]
                    row = (job, 3 * a + p // 3, 3 * b + p % 3, total, count)
                    if not len(clusters):
                        is_hit = _passes(total, count, exponent)
                    else:
                        rest, last = (count - rests[p]) // 2, (count - lasts[p]) // 2
                        both = (rest + last - (count - total) // 2) // 2
                        is_hit = is_dependent(count, rest, last, both, exponent)
                    if is_hit:
                        found = _keep(hits, found, row)
                    if count < fewest:
                        fewest = count
                        _keep(rarest, 0, row)
    return found


@subkernel
def _aligned_rows(count: int, words: int) -> np.ndarray:
    """An empty table whose rows start on cache lines."""
    buffer = np.empty(count * words + 8, np.uint64)
    start = -np.int64(buffer.ctypes.data) % 64 // 8
    return buffer[start : start + count * words].reshape((count, words))


@subkernel
def _load_column(table: np.ndarray, start: int, data: np.ndarray, column: int) -> None:
    for plane in range(3):
        for w in range(table.shape[1]):
            table[start + plane, w] = data[column, plane, w]
        prepare(table, start + plane)


@subkernel
def _sums(table: np.ndarray, i: int, s: int, j: int, t: int, shots: int) -> Counts:
    """The nine sums on the columns at rows i and j, with the signs in rows s and t."""
    left, right = (
        ((s, np.int64(_ZEROS)), (s, i + _X), (s, i + _Y)),
        ((t,), (t, j + _X), (t, j + _Y)),
    )
    return _by_basis(shots, distances(table, left, right, table.shape[1]))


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
    xx, xy, yx, yy = distances(table, ((i + _X,), (i + _Y,)), ((j + _X,), (j + _Y,)), words)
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
def _any_passes(sums: Counts, matches: Counts, exponent: float) -> bool:
    passes = False
    for p in range(9):
        passes |= _passes(sums[p], matches[p], exponent)
    return passes


@subkernel
def _passes(total: int, matches: int, exponent: float) -> bool:
    """Hoeffding's test."""
    return float(total) * total > 2 * exponent * matches


@subkernel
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
    clusters: np.ndarray,
    jobs: np.ndarray,
    exponent: float,
    hits: np.ndarray,
) -> int:
    """Run jobs on samples, where every shot matches. One distance a parity, in blocks of 4 by 4."""
    words, found = planes.shape[2], 0
    tile = max(_TILE_WORDS // words // 4 * 4, _LEAST_TILE)
    parity = np.empty((1, 1, words), np.uint64)
    right = min(tile, len(order) + 3)
    table = _aligned_rows(right + 4, words)  # The head times each a, and then four columns b.
    left_ones, ones = np.zeros(right, np.int64), np.zeros(len(order), np.int64)
    if len(clusters):
        for b in range(len(order)):
            ones[b] = _ones(planes, order[b], 0, 0, words)
    for job in range(len(jobs)):
        a_start, a_stop, b_start, b_stop = (
            jobs[job, -4],
            jobs[job, -3],
            jobs[job, -2],
            jobs[job, -1],
        )
        head_start = jobs[job, 0] // 3 if jobs.shape[1] > 4 else b_stop
        for w in range(words):
            parity[0, 0, w] = 0
        for d in range(jobs.shape[1] - 4):
            i = order[jobs[job, d] // 3]
            for w in range(words):
                parity[0, 0, w] ^= planes[i, 0, w]
        head_ones = _ones(parity, 0, 0, 0, words)
        for first in range(a_start, a_stop, tile):
            stop = min(first + tile, a_stop)
            for a in range(first, stop):
                i, t = order[a], a - first
                for w in range(words):
                    table[t, w] = parity[0, 0, w] ^ planes[i, 0, w]
                prepare(table, t)
                if len(clusters):
                    left_ones[t] = _differences(parity, 0, planes, i)
            for b in range(max(first + 1, b_start), b_stop, 4):
                for t in range(min(4, b_stop - b)):
                    j = order[b + t]
                    for w in range(words):
                        table[right + t, w] = planes[j, 0, w]
                    prepare(table, right + t)
                for a in range(first, min(stop, b + 3), 4):
                    minus = distances(table, _four(a - first), _four(right), words)
                    for p in range(16):
                        i, j, total = a + p // 4, b + p % 4, rows - 2 * minus[p]
                        if not len(clusters) and not _passes(total, rows, exponent):
                            continue
                        if i >= min(stop, j) or j >= b_stop:
                            continue
                        if len(clusters):
                            if clusters[min(head_start, i)] == clusters[j]:
                                continue
                            rest, last = left_ones[i - first], ones[j]
                            if clusters[i] == clusters[j]:
                                rest = head_ones
                                last = _differences(planes, order[i], planes, order[j])
                            both = (rest + last - minus[p]) // 2
                            if not is_dependent(rows, rest, last, both, exponent):
                                continue
                        found = _keep(hits, found, (job, 3 * i + 2, 3 * j + 2, total, rows))
    return found


@subkernel
def _four(start: int) -> tuple[Counts, ...]:
    return (start,), (start + 1,), (start + 2,), (start + 3,)


@subkernel
def _ones(planes: np.ndarray, column: int, plane: int, start: int, stop: int) -> int:
    count = 0
    for w in range(np.uint64(start), np.uint64(stop)):  # Unsigned, so that the loop vectorises.
        count += popcount(planes[column, plane, w])
    return count


@subkernel
def _differences(first: np.ndarray, i: int, second: np.ndarray, j: int) -> int:
    count = 0
    for w in range(first.shape[2]):
        count += popcount(first[i, 0, w] ^ second[j, 0, w])
    return count
