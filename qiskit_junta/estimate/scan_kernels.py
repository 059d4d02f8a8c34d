"""The scan's bit-sliced kernels. ``tests/reference.py`` has the plain version.

A job is a row ``(*head, a_start, a_stop, b_start, b_stop)``: the Paulis that begin with the factors
in ``head`` and end on two columns a < b from those ranges. Jobs count columns in the sweep's own
order, and ``order`` maps those to rows of ``planes``.

A Pauli is a hit if sum^2 > 2 * level * matches. Kernels write hits as rows ``(job, factor a,
factor b, sum, matches)`` for as long as ``hits`` has room, and return how many there were.
"""

from typing import Any

import numpy as np

from ..common.kernels import kernel
from .popcount import popcount

_TILE_WORDS = 2**15  # The columns a of one tile stay in L2 cache while each b streams past.


@kernel
def scan_paulis(
    planes: np.ndarray,
    rows: int,
    order: np.ndarray,
    jobs: np.ndarray,
    level: float,
    scratch: np.ndarray,
    hits: np.ndarray,
) -> tuple[int, int]:
    """Run jobs on a shadow. Returns the number of hits, and the fewest matches of any Pauli.

    Each factor of a head keeps only the shots that match it, a third of them, packed into the next
    row of ``scratch``. Successive jobs reuse the rows for the factors that they have in common.
    """
    depth, width = jobs.shape[1] - 4, len(order)
    in_place = np.arange(width)
    shots = np.full(depth + 1, rows)
    parities = np.zeros((depth + 1, planes.shape[2]), np.uint64)
    moves = np.empty((10, planes.shape[2]), np.uint64)
    found, fewest = 0, rows
    for job in range(len(jobs)):
        data, index, shared = planes, order, job > 0
        for d in range(depth):
            shared = shared and jobs[job, d] == jobs[job - 1, d]
            column, basis = jobs[job, d] // 3, jobs[job, d] % 3
            if not shared:
                shots[d + 1] = _plan_moves(data, index[column], basis, shots[d], moves)
            words = (shots[d + 1] + 511) // 512 * 8
            kept = scratch[d, : width * 3 * words].reshape((width, 3, words))
            if not shared:
                _compact(data, index, column, moves, parities[d], kept, parities[d + 1])
            data, index = kept, in_place
        if shots[depth] <= 2 * level:  # Too few for a hit, even if all signs agree.
            fewest = 0
            continue
        found, least = _pairs(
            data, index, parities[depth], shots[depth], jobs, job, level, hits, found
        )
        fewest = min(fewest, least)
    return found, fewest


@kernel
def _pairs(
    data: np.ndarray,
    index: np.ndarray,
    parity: np.ndarray,
    shots: int,
    jobs: np.ndarray,
    job: int,
    level: float,
    hits: np.ndarray,
    found: int,
) -> tuple[int, int]:
    """All nine Paulis on each pair of columns, from 13 popcounts a word.

    Only X and Y are counted: Z is what remains of the totals.
    """
    words, fewest = data.shape[2], shots
    a_start, a_stop, b_start, b_stop = jobs[job, -4], jobs[job, -3], jobs[job, -2], jobs[job, -1]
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
                i, j = index[a], index[b]
                xx = xy = yx = yy = 0  # Matches.
                o = ox = oy = xo = yo = oxx = oxy = oyx = oyy = 0  # Shots of odd parity.
                for w in range(words):
                    ax, ay, bx, by = data[i, 0, w], data[i, 1, w], data[j, 0, w], data[j, 1, w]
                    odd = parity[w] ^ data[i, 2, w] ^ data[j, 2, w]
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
                matches = _complete(
                    shots, totals[a, 0], totals[a, 1], totals[b, 0], totals[b, 1], xx, xy, yx, yy
                )
                odds = _complete(o, xo, yo, ox, oy, oxx, oxy, oyx, oyy)
                for p in range(9):
                    total = matches[p] - 2 * odds[p]
                    fewest = min(fewest, matches[p])
                    if float(total) * total > 2 * level * matches[p]:
                        hit = (job, 3 * a + p // 3, 3 * b + p % 3, total, matches[p])
                        found = _keep(hits, found, hit)
    return found, fewest


@kernel
def _complete(
    total: int, ax: int, ay: int, bx: int, by: int, xx: int, xy: int, yx: int, yy: int
) -> tuple[int, ...]:
    """A 3 by 3 table, row by row, from its total, two sums each way and its 2 by 2 corner."""
    zx, zy = bx - xx - yx, by - xy - yy
    return xx, xy, ax - xx - xy, yx, yy, ay - yx - yy, zx, zy, total - ax - ay - zx - zy


@kernel
def _keep(hits: np.ndarray, found: int, hit: tuple[int, ...]) -> int:
    if found < len(hits):
        for place in range(5):
            hits[found, place] = hit[place]
    return found + 1


@kernel
def _plan_moves(data: np.ndarray, row: int, basis: int, shots: int, moves: np.ndarray) -> int:
    """Work out how to squeeze together the shots with this basis, and count them.

    A kept bit moves down by the number of dropped bits below it, one binary digit of that number
    at a time: ``moves[s]`` marks the bits that move by 2^s. ``moves[6]`` marks the kept bits, and
    ``moves[7]`` and ``moves[8]`` give the word and bit at which each word's survivors land,
    and ``moves[9]`` marks the bits from there up.
    """
    words, one = data.shape[2], np.uint64(1)
    for w in range(words):
        x, y = data[row, 0, w], data[row, 1, w]
        moves[6, w] = x if basis == 0 else y if basis == 1 else ~(x | y)
    for w in range(shots // 64, words):  # Padding would pass for Z.
        moves[6, w] &= (one << np.uint64(max(shots - 64 * w, 0))) - one
    for w in range(words):
        kept = moves[6, w]
        dropped = ~kept << one
        for s in range(6):
            below = dropped
            for t in range(6):
                below ^= below << np.uint64(1 << t)
            moving = below & kept
            moves[s, w] = moving
            kept = kept ^ moving | moving >> np.uint64(1 << s)
            dropped &= ~below
    count = 0
    for w in range(words):
        moves[7, w], moves[8, w] = count // 64, count % 64
        moves[9, w] = ~np.uint64(0) << np.uint64(count % 64)
        count += popcount(moves[6, w])
    return count


@kernel(inline="always")
def _squeeze(word: Any, moves: np.ndarray, w: int) -> Any:
    """A word's kept bits, rotated to where they land. Any overflow comes round to the bottom."""
    word &= moves[6, w]
    for s in range(6):
        moving = word & moves[s, w]
        word = word ^ moving | moving >> np.uint64(1 << s)
    shift = moves[8, w]
    return word << (shift & np.uint64(63)) | word >> (np.uint64(64) - shift & np.uint64(63))


@kernel
def _compact(
    data: np.ndarray,
    index: np.ndarray,
    column: int,
    moves: np.ndarray,
    parity: np.ndarray,
    kept: np.ndarray,
    kept_parity: np.ndarray,
) -> None:
    """Copy the planned shots of all later columns into ``kept``, and extend the head's parity."""
    words, kept_words = data.shape[2], kept.shape[2]
    turned = np.empty((3, words), np.uint64)
    running = np.zeros((3, kept_words + 3), np.uint64)
    last = np.int64(moves[7, words - 1]) + 2 if words else 0
    for c in range(column, len(index)):
        i, own = index[c], ~np.uint64(0) if c == column else np.uint64(0)
        for w in range(words):
            turned[0, w] = _squeeze(data[i, 0, w], moves, w)
            turned[1, w] = _squeeze(data[i, 1, w], moves, w)
            turned[2, w] = _squeeze(data[i, 2, w] ^ parity[w] & own, moves, w)
        # The only serial step. running[p + 1] becomes the XOR of the output words up to p.
        x = y = bit = np.uint64(0)
        for w in range(words):
            place, fits = moves[7, w] + np.uint64(1), moves[9, w]
            running[0, place] = x ^ turned[0, w] & fits
            running[1, place] = y ^ turned[1, w] & fits
            running[2, place] = bit ^ turned[2, w] & fits
            x, y, bit = x ^ turned[0, w], y ^ turned[1, w], bit ^ turned[2, w]
        for w in range(last, kept_words + 1):
            running[0, w], running[1, w], running[2, w] = x, y, bit
        for plane in range(3):
            for w in range(kept_words):
                kept[c, plane, w] = running[plane, w] ^ running[plane, w + 1]
    for w in range(kept_words):
        kept_parity[w] = kept[column, 2, w]


@kernel
def scan_parities(
    planes: np.ndarray,
    rows: int,
    order: np.ndarray,
    jobs: np.ndarray,
    level: float,
    hits: np.ndarray,
) -> int:
    """Run jobs on samples, where every shot matches. One popcount a word and parity.

    Pairs go in blocks of 4 by 4, so that eight loads feed sixteen popcounts.
    """
    words, found = planes.shape[2], 0
    tile = max(_TILE_WORDS // words // 4, 1) * 4
    parity, left = (
        np.empty(words, np.uint64),
        np.zeros((min(tile, len(order) + 3), words), np.uint64),
    )
    for job in range(len(jobs)):
        a_start, a_stop, b_start, b_stop = (
            jobs[job, -4],
            jobs[job, -3],
            jobs[job, -2],
            jobs[job, -1],
        )
        parity[:] = 0
        for d in range(jobs.shape[1] - 4):
            i = order[jobs[job, d] // 3]
            for w in range(words):
                parity[w] ^= planes[i, 0, w]
        for first in range(a_start, a_stop, tile):
            stop = min(first + tile, a_stop)
            for a in range(first, stop):
                i, t = order[a], a - first
                for w in range(words):
                    left[t, w] = parity[w] ^ planes[i, 0, w]
            for b in range(max(first + 1, b_start), b_stop, 4):
                last = b_stop - 1
                j0, j1 = order[b], order[min(b + 1, last)]
                j2, j3 = order[min(b + 2, last)], order[min(b + 3, last)]
                for a in range(first, min(stop, b + 3), 4):
                    t = a - first
                    s0 = s1 = s2 = s3 = (0, 0, 0, 0)
                    for w in range(words):
                        right = (
                            planes[j0, 0, w],
                            planes[j1, 0, w],
                            planes[j2, 0, w],
                            planes[j3, 0, w],
                        )
                        s0, s1 = _add(s0, left[t, w], right), _add(s1, left[t + 1, w], right)
                        s2, s3 = _add(s2, left[t + 2, w], right), _add(s3, left[t + 3, w], right)
                    odds = s0 + s1 + s2 + s3
                    for p in range(16):
                        i, j, total = a + p // 4, b + p % 4, rows - 2 * odds[p]
                        if (
                            float(total) * total > 2 * level * rows
                            and i < min(stop, j)
                            and j <= last
                        ):
                            found = _keep(hits, found, (job, 3 * i + 2, 3 * j + 2, total, rows))
    return found


@kernel
def _add(odds: tuple[int, ...], left: Any, right: tuple[Any, ...]) -> tuple[int, int, int, int]:
    return (
        odds[0] + popcount(left ^ right[0]),
        odds[1] + popcount(left ^ right[1]),
        odds[2] + popcount(left ^ right[2]),
        odds[3] + popcount(left ^ right[3]),
    )
