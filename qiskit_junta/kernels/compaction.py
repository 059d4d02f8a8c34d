"""Keeping only the shots that have one basis on one column.

In bit planes that would move single bits. So the planes are first transposed, 21 columns at a time,
into a *block*: a word for each shot, with three bits for each column. Keeping a shot is then
copying its word in each block. Transposing again gives planes: 64 rows a block, the last unused.
"""

import numpy as np

from ..common.jit import kernel, subkernel
from ..common.planes import scratch
from .transposition import transpose

_BLOCK_COLUMNS = 21


def first_rows(width: int) -> np.ndarray:
    """Where each column starts, among the rows of all blocks. Only the first is not full."""
    blocks, places = np.divmod(np.arange(width) + -width % _BLOCK_COLUMNS, _BLOCK_COLUMNS)
    return 64 * blocks + 3 * places


def by_shot(planes: np.ndarray, order: np.ndarray) -> np.ndarray:
    """The blocks of these columns, each in the shape (64, words)."""
    block_of, row_of = np.divmod(first_rows(len(order)), 64)
    blocks = scratch(block_of[-1] + 1, 64, planes.shape[2])
    for number, block in enumerate(blocks):
        inside, rows = block_of == number, np.zeros_like(block)
        rows[row_of[inside][0] : -1] = planes[order[inside]].reshape(-1, planes.shape[2])
        _transpose(rows.reshape(1, -1))
        block.reshape(-1, 64)[:] = rows.T
    return blocks


@kernel
def _transpose(blocks: np.ndarray) -> None:
    transpose(blocks, 0, 0)


@subkernel
def to_planes(blocks: np.ndarray, row: int) -> None:
    """Transpose in place, as far as the rows from this one on need it."""
    for block in range(row // 64, len(blocks)):
        transpose(blocks, block, row % 64 if block == row // 64 else 0)


@subkernel
def list_by_basis(
    blocks: np.ndarray, shots: int, row: int, lists: np.ndarray, counts: np.ndarray
) -> None:
    """List and count the shots in X, in Y and in Z, on the column that starts at this row."""
    block, shift, one = row // 64, np.uint64(row % 64), np.uint64(1)
    in_x = in_y = np.uint64(0)
    for shot in range(np.uint64(shots)):
        # A list that does not count this shot will write over it.
        lists[0, in_x] = lists[1, in_y] = lists[2, shot - in_x - in_y] = shot
        word = blocks[block, shot] >> shift
        in_x, in_y = in_x + (word & one), in_y + (word >> one & one)
    counts[0], counts[1], counts[2] = in_x, in_y, np.uint64(shots) - in_x - in_y


@subkernel
def compact(
    blocks: np.ndarray, chosen: np.ndarray, count: int, row: int, head: int, kept: np.ndarray
) -> None:
    """Copy the first so many chosen shots, from this row's block on, and pad them with zeros.

    The signs of the row's column are multiplied by those at the row ``head``, unless that is -1.
    """
    first, has_head = row // 64, np.uint64(head >= 0)
    head = head if has_head else row
    own_sign, head_sign = np.uint64(row % 64 + 2), np.uint64(head % 64 + 2)
    for place in range(np.uint64(count)):
        sign = blocks[head // 64, chosen[place]] >> head_sign & has_head
        kept[first, place] = blocks[first, chosen[place]] ^ sign << own_sign
    for block in range(first + 1, len(blocks)):
        for place in range(np.uint64(count)):
            kept[block, place] = blocks[block, chosen[place]]
    for block in range(first, len(blocks)):
        for place in range(np.uint64(count), np.uint64(kept.shape[1])):
            kept[block, place] = 0


@subkernel
def shots_within(first_words: int, words: int, shots: int) -> int:
    """How many compacted shots are in the planes' first words. Shot s is in word s % words."""
    return shots // words * first_words + min(shots % words, first_words)
