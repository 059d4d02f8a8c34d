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
from .compaction import by_shot, compact, first_rows, list_by_basis, shots_within, to_planes
from .popcount import distances, popcount, prepare

TILE_WORDS = 2**16  # The columns a of one tile stay in L2 cache while each b streams past.
LEAST_TILE = 8  # Columns, however long, that share the cost of preparing each b.
# A column has four sets of three rows in the table, by what s is: 0; the head's signs times its
# own; the head's; and its own. Only a sweep over clusters needs the last two.
_NO_SIGNS, _BOTH, _HEAD, _OWN, _ALL_ROWS = range(0, 15, 3)
_PARTS = 8  # Of a row. The matches in its first few are a lower limit, which often suffices.

Counts = tuple[int, ...]
_Arrays = tuple[np.ndarray, ...]


def arranged(planes: np.ndarray, order: np.ndarray, weight: int) -> np.ndarray:
    """A record's planes as a sweep's kernel takes them: by shot, if its heads pick among shots."""
    return by_shot(planes, order) if weight > 2 and planes.shape[1] > 1 else planes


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
    """Run jobs on a shadow's ``arranged`` planes.

    The Pauli with the fewest matches replaces the row ``rarest``. If that has 0 matches already,
    most pairs' matches need not be counted to the end.
    """
    depth, width, words = jobs.shape[1] - 4, len(order), planes.shape[2]
    tile_words = min(max(TILE_WORDS // 3, LEAST_TILE * words), width * words)
    index = first_rows(width) if depth else 3 * order
    # Making these arrays inside the kernel would add a second to its compiling.
    for_heads = (
        np.empty((depth, 3, 64 * words), np.uint32),  # For each factor: the shots by basis,
        np.empty((depth, 3), np.int64),  # how many those are,
        scratch(depth, planes.size),  # and the blocks of the shots that it keeps.
    )
    for_pairs = (
        scratch(_ALL_ROWS * (tile_words + words)),  # The rows of a tile of columns a, and of one b.
        np.zeros((width, _PARTS + 1, 2), np.int64),  # The shots in X and in Y in the first parts.
    )
    return _scan(planes, rows, index, clusters, jobs, exponent, hits, rarest, for_heads, for_pairs)


@kernel
def _scan(
    planes: np.ndarray,
    rows: int,
    index: np.ndarray,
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
    for the factors that they have in common. ``index`` has each column's first row.
    """
    lists, counts, room = for_heads
    depth, num_blocks, found = jobs.shape[1] - 4, len(planes), 0
    for job in range(len(jobs)):
        shots, words, head, shared = rows, planes.shape[2], -1, job > 0
        data = planes.reshape((num_blocks, planes.shape[1] * words))
        for d in range(depth):
            column, basis = jobs[job, d] // 3, jobs[job, d] % 3
            if not shared or column != jobs[job - 1, d] // 3:
                list_by_basis(data, shots, index[column], lists[d], counts[d])
            shared = shared and jobs[job, d] == jobs[job - 1, d]
            row, shots = index[column], counts[d, basis]
            words = (shots + 511) // 512 * 8
            kept = room[d, : num_blocks * 64 * words].reshape((num_blocks, 64 * words))
            if not shared:
                compact(data, lists[d, basis], shots, row, head, kept)
                if d == depth - 1:
                    to_planes(kept, row)
            data, head = kept, row
        # A hit takes more than 2 * exponent agreeing signs, or exponent / ln 2 by the exact test.
        if shots > (exponent if len(clusters) else 2 * exponent):
            by_row = data.reshape((num_blocks * planes.shape[1], 1, words))
            kept_shots = by_row, index, head, shots
            found = _pairs(
                kept_shots, clusters, jobs, job, exponent, hits, found, rarest, for_pairs
            )
        elif rarest[0, 4]:
            a = jobs[job, -4]
            b = jobs[job, -2] if jobs[job, -2] > a else a + 1
            keep(rarest, 0, (job, 3 * a, 3 * b, 0, 0))
    return found


@kernel(inline="always")  # Or LLVM would optimise it twice, which takes a second.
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
    """All nine Paulis on each pair of columns, from 9 to 13 distances; 31 with ``clusters``."""
    (data, index, head, shots), (room, totals) = kept_shots, for_pairs
    words, fewest, by_cluster = data.shape[2], rarest[0, 4], len(clusters) > 0
    a_start, a_stop, b_start, b_stop = jobs[job, -4], jobs[job, -3], jobs[job, -2], jobs[job, -1]
    head_start = jobs[job, 0] // 3 if head >= 0 else b_stop
    tile = min(max(TILE_WORDS // (3 * words), LEAST_TILE), a_stop - a_start)
    stride = _ALL_ROWS if by_cluster else _HEAD
    j = tile * stride  # Column b comes after a tile of columns a.
    table = room[: (j + _HEAD) * words].reshape((j + _HEAD, 1, words))
    for b in range(a_start, b_stop):
        if b < a_stop or b >= b_start:
            _count_bases(data, index[b], totals, b)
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
                parts = _PARTS if by_cluster or fewest else _parts_needed(sums, exponent, shots)
                if not parts:
                    continue
                while True:
                    matches = _matches(table, i, j, parts, shots, head >= 0, totals, a, b)
                    is_notable = by_cluster or _any_notable(sums, matches, exponent, fewest)
                    if not is_notable or parts == _PARTS:
                        break
                    parts = min(2 * parts, _PARTS)
                if not is_notable:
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
def _load(table: np.ndarray, start: int, count: int, data: np.ndarray, own: int, head: int) -> None:
    """Write the first so many rows of the column that starts at ``own``. A head of -1 is none."""
    none, every, words = np.uint64(0), ~np.uint64(0), table.shape[2]
    for w in range(words):
        table[start, 0, w] = none
    for plane in range(2):
        for w in range(words):
            table[start + 1 + plane, 0, w] = data[own + plane, 0, w]
        prepare(table, start + 1 + plane)
    for place in range(_BOTH, count, 3):
        owns = every if place != _HEAD else none
        heads = every if place != _OWN and head >= 0 else none
        row = start + place
        for w in range(words):
            table[row, 0, w] = data[own + 2, 0, w] & owns ^ data[head + 2, 0, w] & heads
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
def _parts_needed(sums: Counts, exponent: float, shots: int) -> int:
    """About how many parts hold enough matches to show that none of the sums passes.

    A sum s needs s^2 / (2 exponent), and in uniform bases a ninth of the shots match. It needs no
    part if |s| <= 2 exponent, since there are at least |s| matches.
    """
    largest = 0
    for p in range(9):
        size = abs(sums[p])
        largest = size if size > largest else largest
    if largest <= 2 * exponent:
        return 0
    needed, expected = 9.0 * largest * largest, 2 * exponent * shots
    return int(_PARTS * needed / expected) + 1 if needed < expected else _PARTS


@subkernel
def _words_in(parts: int, words: int) -> int:
    """The words in a row's first parts, a multiple of 8."""
    return parts * words // (8 * _PARTS) * 8


@subkernel
def _count_bases(data: np.ndarray, own: int, totals: np.ndarray, column: int) -> None:
    """Write a column's shots in X and in Y, for each number of parts."""
    in_x = in_y = start = 0
    for parts in range(1, _PARTS + 1):
        stop = _words_in(parts, data.shape[2])
        for w in range(np.uint64(start), np.uint64(stop)):
            in_x, in_y = in_x + popcount(data[own, 0, w]), in_y + popcount(data[own + 1, 0, w])
        totals[column, parts, 0], totals[column, parts, 1], start = in_x, in_y, stop


@subkernel
def _matches(
    table: np.ndarray,
    i: int,
    j: int,
    parts: int,
    shots: int,
    is_compacted: bool,
    totals: np.ndarray,
    a: int,
    b: int,
) -> Counts:
    """The nine numbers of matches in the first parts. Five distances are from a row of zeros."""
    words = _words_in(parts, table.shape[2])
    shots = shots_within(words, table.shape[2], shots) if is_compacted else min(64 * words, shots)
    xx, xy, yx, yy = distances(table, (i + 1, i + 2), (j + 1, j + 2), words)
    ax, ay = totals[a, parts, 0], totals[a, parts, 1]
    bx, by = totals[b, parts, 0], totals[b, parts, 1]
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
