"""The product of a sparse matrix of signs with a matrix of small integers."""

import numpy as np

from ..common.jit import kernel

_WIDTH = 256  # Rows of the right matrix that are used together, as bytes that stay in cache.


@kernel
def add_sign_product(signs: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    """``out += signs @ right.T``, for signs of -1, 0 or 1, and up to 2^12 columns of -2 to 2.

    Each sign that is not 0 adds or subtracts a vector of bytes, eight signs at a time. That is
    several times quicker than BLAS where most are 0.
    """
    depth = signs.shape[1]
    # Each row's columns with +1, and those with -1, padded with the tile's last row of zeros.
    places = np.empty((len(signs), 2, depth + 8), np.uint16)
    counts = np.zeros((len(signs), 2), np.int64)
    for row in range(len(signs)):
        for side in range(2):
            count = 0
            for k in range(depth):
                places[row, side, count] = k
                count += signs[row, k] == 1 - 2 * side
            places[row, side, count : count + 8], counts[row, side] = depth, count

    tile, totals = np.zeros((depth + 1, _WIDTH), np.int8), np.empty((2, _WIDTH), np.int16)
    for start in range(0, len(right), _WIDTH):
        width = min(_WIDTH, len(right) - start)
        for j in range(width):
            for k in range(depth):
                tile[k, j] = right[start + j, k]
        for row in range(len(signs)):
            totals[:] = 0
            for side in range(2):
                _add_rows(tile, places[row, side], counts[row, side], totals[side])
            for j in range(width):
                out[row, start + j] += totals[0, j] - totals[1, j]


@kernel(inline="always")
def _add_rows(tile: np.ndarray, rows: np.ndarray, count: int, out: np.ndarray) -> None:
    for k in range(0, count, 8):
        a, b, c, d = rows[k], rows[k + 1], rows[k + 2], rows[k + 3]
        e, f, g, h = rows[k + 4], rows[k + 5], rows[k + 6], rows[k + 7]
        for j in range(_WIDTH):
            some = tile[a, j] + tile[b, j] + tile[c, j] + tile[d, j]
            more = tile[e, j] + tile[f, j] + tile[g, j] + tile[h, j]
            out[j] += np.int8(some + more)
