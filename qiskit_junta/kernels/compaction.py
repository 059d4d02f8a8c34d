"""Keeping only the shots that have one basis on one column.

In bit planes that would move single bits. So the planes are first transposed. A word then holds one
shot's bits on 21 columns, and keeping a shot is copying words. Transposing again gives planes.

A *block* is 64 rows of words: the three planes of each of its columns, and a row that marks the
shots that are not padding. Kernels see each block as one flat row.
"""

import numpy as np

from ..common.jit import kernel, subkernel
from ..common.planes import first_shots, scratch
from .transposition import transpose

_BLOCK_COLUMNS = 21
_IS_SHOT = 63  # The last row of a block.


def first_rows(width: int) -> np.ndarray:
    """Where each column starts, among the rows of all blocks. Only the first block has gaps."""
    blocks, places = np.divmod(np.arange(width) + -width % _BLOCK_COLUMNS, _BLOCK_COLUMNS)
    return 64 * blocks + 3 * places


def by_shot(planes: np.ndarray, shots: int, order: np.ndarray) -> np.ndarray:
    """These columns, as transposed (blocks, 64, words)."""
    rows, words = first_rows(len(order)), planes.shape[2]
    blocks = scratch(rows[-1] // 64 + 1, 64, words)
    blocks[0, : rows[0]] = 0
    blocks[:, _IS_SHOT] = first_shots(shots, words)
    for plane in range(3):
        blocks[rows // 64, rows % 64 + plane] = planes[order, plane]
    _transpose_all(blocks.reshape(len(blocks), -1))
    return blocks


@kernel
def _transpose_all(blocks: np.ndarray) -> None:
    transpose(blocks, 0)


@subkernel
def list_by_basis(blocks: np.ndarray, row: int, lists: np.ndarray, counts: np.ndarray) -> None:
    """List and count the shots in X, in Y and in Z, on the column that starts at this row."""
    block, shift, one = row // 64, np.uint64(row % 64), np.uint64(1)
    in_x = in_y = in_z = np.uint64(0)
    for shot in range(np.uint64(blocks.shape[1])):
        word = blocks[block, shot]
        is_x, is_y = word >> shift & one, word >> shift >> one & one
        lists[0, in_x] = lists[1, in_y] = lists[2, in_z] = shot  # Overwritten, unless counted.
        in_x, in_y = in_x + is_x, in_y + is_y
        in_z += (word >> np.uint64(_IS_SHOT)) - is_x - is_y
    counts[0], counts[1], counts[2] = in_x, in_y, in_z


@subkernel
def compact(
    blocks: np.ndarray, chosen: np.ndarray, count: int, row: int, head: int, kept: np.ndarray
) -> None:
    """Copy the first so many chosen shots, from this row's block on, and pad them with zeros.

    The signs of the row's column are multiplied by those at the row ``head``, unless that is -1.
    """
    first, own_bit, head_bit = row // 64, np.uint64(row % 64 + 2), np.uint64(head % 64 + 2)
    head_block, has_head = (head // 64, np.uint64(1)) if head >= 0 else (first, np.uint64(0))
    for place in range(np.uint64(count)):
        sign = blocks[head_block, chosen[place]] >> (head_bit & np.uint64(63)) & has_head
        kept[first, place] = blocks[first, chosen[place]] ^ sign << own_bit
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
