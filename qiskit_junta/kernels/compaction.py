"""Kernels that squeeze the shots with one basis on one column out of all later columns."""

import numpy as np

from ..common.jit import kernel
from .popcount import popcount


@kernel
def plan_moves(data: np.ndarray, row: int, basis: int, shots: int, moves: np.ndarray) -> int:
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
def _squeeze(word: np.uint64, moves: np.ndarray, w: int) -> np.uint64:
    """A word's kept bits, rotated to where they land. Any overflow comes round to the bottom."""
    word &= moves[6, w]
    for s in range(6):
        moving = word & moves[s, w]
        word = word ^ moving | moving >> np.uint64(1 << s)
    shift = moves[8, w]
    return word << (shift & np.uint64(63)) | word >> (np.uint64(64) - shift & np.uint64(63))


@kernel
def compact(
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
