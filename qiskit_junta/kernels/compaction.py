"""Keeping only the shots that have one basis on one column.

In bit planes that would move single bits. So the planes are first transposed, after which a word
holds one shot's bits on 21 columns, and a shot is kept by copying words. Transposing again gives
planes.

A *block* is 64 rows of words: the three planes of each of its columns, and a row that marks the
real shots. Each 64 by 64 square of its bits is transposed. An array of blocks has a flat row for
each.
"""

import numpy as np

from ..common.jit import kernel, subkernel
from ..common.planes import first_shots, scratch
from .transposition import transpose

_BLOCK_COLUMNS = 21
_REAL = 63  # The last row of a block.


def first_rows(width: int) -> np.ndarray:
    """Where each column starts, among the rows of all blocks. Only the first block has gaps."""
    blocks, places = np.divmod(np.arange(width) + -width % _BLOCK_COLUMNS, _BLOCK_COLUMNS)
    return 64 * blocks + 3 * places


def by_shot(planes: np.ndarray, shots: int, order: np.ndarray) -> np.ndarray:
    """These columns as transposed blocks, in the shape of planes."""
    rows, words = first_rows(len(order)), planes.shape[2]
    blocks = scratch(rows[-1] // 64 + 1, 64, words)
    blocks[0, : rows[0]] = 0
    blocks[:, _REAL] = first_shots(shots, words)
    for plane in range(3):
        blocks[rows // 64, rows % 64 + plane] = planes[order, plane]
    _transpose_all(blocks.reshape(len(blocks), -1), words)
    return blocks


@kernel
def _transpose_all(blocks: np.ndarray, words: int) -> None:
    for block in range(len(blocks)):
        transpose(blocks, block, words)


@subkernel
def matching(blocks: np.ndarray, length: int, row: int, basis: int, chosen: np.ndarray) -> int:
    """List the shots with this basis, on the column that starts at this row, and count them."""
    block, real, shift = row // 64, np.uint64(1) << np.uint64(_REAL), np.uint64(row % 64)
    tested, wanted = real | np.uint64(3) << shift, real | np.uint64((basis + 1) % 3) << shift
    count = np.uint64(0)
    for shot in range(np.uint64(length)):
        chosen[count] = shot
        count += np.uint64(blocks[block, shot] & tested == wanted)
    return np.int64(count)


@subkernel
def compact(
    blocks: np.ndarray, chosen: np.ndarray, count: int, row: int, head: int, kept: np.ndarray, words: int
) -> None:
    """Copy the chosen shots, from the block with this row on, and pad them with zeros.

    The signs of the row's column are multiplied by those at the row ``head``, unless that is -1.
    """
    first = row // 64
    for block in range(first, len(blocks)):
        for place in range(np.uint64(count)):
            kept[block, place] = blocks[block, chosen[place]]
        for place in range(np.uint64(count), np.uint64(64 * words)):
            kept[block, place] = 0
    if head >= 0:
        for place in range(np.uint64(count)):
            sign = blocks[head // 64, chosen[place]] >> np.uint64(head % 64 + 2) & np.uint64(1)
            kept[first, place] ^= sign << np.uint64(row % 64 + 2)
