"""Squeezing the shots with one basis on one column out of another column.

Each word's kept bits are pushed together, and rotated to the place where they land. What does not
fit in that word of the result comes round to the bottom, where it belongs in the next.
"""

import numpy as np

from ..common.jit import subkernel
from .popcount import popcount

_STAGES = 6  # Row s of a plan marks the bits of each word that move down by 2^s.
# Then come each word's kept bits and rotation; and for each word of the result, the word that fills
# it and the bits that this one gives.
_KEPT, _ROTATION, _FILLER, _FITS, PLAN_ROWS = range(_STAGES, _STAGES + 5)


@subkernel
def make_plan(data: np.ndarray, row: int, basis: int, shots: int, plan: np.ndarray) -> int:
    """Work out how to squeeze together the shots with this basis, and count them.

    A kept bit moves down by the number of dropped bits below it, one binary digit of that number
    at a time. This is parallel bit extraction by a butterfly network.
    """
    words, none, one = data.shape[2], np.uint64(0), np.uint64(1)
    for w in range(words):
        x, y = data[row, 0, w], data[row, 1, w]
        kept = x if basis == 0 else y if basis == 1 else ~(x | y)
        if shots < 64 * w + 64:  # Padding would pass for Z.
            kept &= (one << np.uint64(shots & 63)) - one if shots > 64 * w else none
        plan[_KEPT, w], plan[_FILLER, w], plan[_FITS, w] = kept, words, none
    for w in range(words):
        kept = plan[_KEPT, w]
        dropped = ~kept << one
        for stage in range(_STAGES):
            below = dropped
            for step in range(_STAGES):
                below ^= below << np.uint64(1 << step)
            moving = plan[stage, w] = below & kept
            kept = kept ^ moving | moving >> np.uint64(1 << stage)
            dropped &= ~below
    count = 0
    for w in range(words):
        place, bit = count >> 6, np.uint64(count & 63)
        plan[_ROTATION, w], plan[_FILLER, place], plan[_FITS, place] = bit, w, ~none << bit
        count += popcount(plan[_KEPT, w])
    return count


@subkernel
def compact(
    data: np.ndarray,
    index: np.ndarray,
    first: int,
    head: int,
    plan: np.ndarray,
    running: np.ndarray,
    kept: np.ndarray,
) -> None:
    """Copy the planned shots of ``data[index[c]]`` to ``kept[c]``, for each c from ``first`` on.

    The first one's signs are multiplied by those of ``data[head]``, unless that is -1.

    ``running`` is scratch, two words longer than a column. It becomes the XOR of all squeezed words
    before each, so that a word of the result is the XOR of two of its values.
    """
    words, none = data.shape[2], np.uint64(0)
    for c in range(first, len(index)):
        row, heads = index[c], ~none if c == first and head >= 0 else none
        for w in range(words):
            running[0, w + 1] = _squeeze(data[row, 0, w], plan, w)
            running[1, w + 1] = _squeeze(data[row, 1, w], plan, w)
            running[2, w + 1] = _squeeze(data[row, 2, w] ^ data[head, 2, w] & heads, plan, w)
        x = y = sign = none
        for w in range(words):
            x, y, sign = x ^ running[0, w + 1], y ^ running[1, w + 1], sign ^ running[2, w + 1]
            running[0, w + 1], running[1, w + 1], running[2, w + 1] = x, y, sign
        for plane in range(3):
            earlier = none
            for w in range(kept.shape[2]):
                filler = plan[_FILLER, w]
                before, after = running[plane, filler], running[plane, filler + np.uint64(1)]
                so_far = before ^ (before ^ after) & plan[_FITS, w]
                kept[c, plane, w], earlier = so_far ^ earlier, so_far


@subkernel
def _squeeze(word: np.uint64, plan: np.ndarray, w: int) -> np.uint64:
    word &= plan[_KEPT, w]
    for stage in range(_STAGES):
        moving = word & plan[stage, w]
        word = word ^ moving | moving >> np.uint64(1 << stage)
    bit = plan[_ROTATION, w]
    return word << (bit & np.uint64(63)) | word >> (np.uint64(64) - bit & np.uint64(63))
