"""Transposing 64 by 64 squares of bits inside Numba kernels, by Eklundh's method.

For each size from 1 to 32, it swaps the squares of that size across their diagonals. It is written
in LLVM's vectors because LLVM cannot tell that a plain loop's rows do not overlap, and so takes
one word at a time.
"""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_WORD = ir.IntType(64)
_VECTOR = ir.VectorType(_WORD, 4)


def _transpose(typing_context: Any, blocks: Any, block: Any, first_row: Any) -> Any:
    """``transpose(blocks, block, first_row)`` takes ``blocks[block]`` as 64 rows, in place.

    For each w, bit j of row i's word w changes places with bit i of row j's. Rows before the
    first one may be left unfinished.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array = context.make_array(blocks)(context, builder, arguments[0])
        size = builder.extract_value(array.shape, 1)
        words = builder.gep(array.data, [builder.mul(arguments[1], size)])
        vectors = builder.bitcast(words, _VECTOR.as_pointer())
        length = builder.udiv(size, _WORD(64 * _VECTOR.count))  # Of a row.
        _pass(builder, vectors, length, apart=8)
        with cgutils.for_range(builder, _WORD(8), builder.udiv(arguments[2], _WORD(8))) as group:
            start = builder.mul(group.index, builder.mul(length, _WORD(8)))
            _pass(builder, builder.gep(vectors, [start]), length, apart=1)

    return types.none(blocks, types.int64, types.int64), emit


transpose = cast(Callable[[np.ndarray, int, int], None], intrinsic(_transpose))


def _pass(builder: Any, vectors: Any, length: Any, apart: int) -> None:
    """Over the first 8 * apart rows, with eight at a time in registers."""
    step = builder.mul(length, _WORD(apart))
    with cgutils.for_range(builder, step) as loop:
        top = builder.gep(vectors, [loop.index])
        rows = [builder.gep(top, [builder.mul(step, _WORD(i))]) for i in range(8)]
        _swap_among(builder, rows, apart)


def _swap_among(builder: Any, rows: list[Any], apart: int) -> None:
    """The three sizes of swaps among eight rows that are so far apart."""
    values = [builder.load(row, align=8) for row in rows]
    for distance in (1, 2, 4):
        size = distance * apart
        shift, mask = _VECTOR(size), _VECTOR((2**64 - 1) // (2**size + 1))
        for i in range(8):
            if not i & distance:
                upper, lower = values[i], values[i + distance]
                differ = builder.and_(builder.xor(builder.lshr(upper, shift), lower), mask)
                values[i] = builder.xor(upper, builder.shl(differ, shift))
                values[i + distance] = builder.xor(lower, differ)
    for row, value in zip(rows, values, strict=True):
        builder.store(value, row, align=8)
