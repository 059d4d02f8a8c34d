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
    data: np.ndarray, row: int, plan: np.ndarray, running: np.ndarray, kept: np.ndarray, place: int
) -> None:
    """Copy the planned shots of ``data[row]`` to ``kept[place]``.

    ``running`` is scratch, two words longer than a column. It becomes the XOR of all squeezed words
    before each, so that a word of the result is the XOR of two of its values.
    """
    words = data.shape[2]
    for w in range(words):
        for plane in range(3):
            running[plane, w + 1] = _squeeze(data[row, plane, w], plan, w)
    x = y = sign = np.uint64(0)
    for w in range(words):
        x, y, sign = x ^ running[0, w + 1], y ^ running[1, w + 1], sign ^ running[2, w + 1]
        running[0, w + 1], running[1, w + 1], running[2, w + 1] = x, y, sign
    for plane in range(3):
        earlier = np.uint64(0)
        for w in range(kept.shape[2]):
            filler = plan[_FILLER, w]
            before, after = running[plane, filler], running[plane, filler + np.uint64(1)]
            so_far = before ^ (before ^ after) & plan[_FITS, w]
            kept[place, plane, w], earlier = so_far ^ earlier, so_far


@subkernel
def _squeeze(word: np.uint64, plan: np.ndarray, w: int) -> np.uint64:
    word &= plan[_KEPT, w]
    for stage in range(_STAGES):
        moving = word & plan[stage, w]
        word = word ^ moving | moving >> np.uint64(1 << stage)
    bit = plan[_ROTATION, w]
    return word << (bit & np.uint64(63)) | word >> (np.uint64(64) - bit & np.uint64(63))
