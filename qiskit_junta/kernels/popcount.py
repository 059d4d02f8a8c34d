"""Counting set bits inside Numba kernels: of one word, and of the XORs of whole rows.

How ``distances`` counts depends on the processor. With AVX-512's vector popcount it takes 3
operations a vector. Elsewhere a popcount alone takes 8, so it first adds 16 vectors bit by bit
(Harley and Seal's method), which comes to under 5.
"""

import math
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ..common.jit import subkernel

_WORD = ir.IntType(64)
_WIDE, _NARROW = ir.VectorType(_WORD, 8), ir.VectorType(_WORD, 4)
_DIGITS = 4  # Of the bitwise counters, so that one popcount serves 2^4 vectors.
_MOST_COUNTERS = 3  # Whose digits fit in AVX2's sixteen registers together.

_Row = Any  # A pointer to vectors.
_Pair = tuple[_Row, _Row]


def _popcount(typing_context: Any, word: Any) -> Any:
    """LLVM's portable ``ctpop``, which becomes a vector instruction where the CPU has one."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), emit


def _prepare(typing_context: Any, table: Any, row: Any) -> Any:
    """``prepare(table, row)`` puts a row in the form that ``distances`` reads, in place.

    For the bitwise counters, each vector becomes the XOR of all up to it. The XOR of two such rows
    is then the counter's lowest digit after each step, with no adding.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        if _has_vector_popcount(context):
            return
        array = context.make_array(table)(context, builder, arguments[0])
        vectors = _row(builder, array, arguments[1], _NARROW)
        length = builder.udiv(builder.extract_value(array.shape, 2), _WORD(_NARROW.count))
        running = cgutils.alloca_once_value(builder, _NARROW(None))
        with cgutils.for_range(builder, length) as loop:
            value = builder.xor(builder.load(running), _load(builder, vectors, loop.index))
            builder.store(value, running)
            builder.store(value, builder.gep(vectors, [loop.index]), align=8)

    return types.none(table, types.int64), emit


def _distances(typing_context: Any, table: Any, left: Any, right: Any, words: Any) -> Any:
    """``distances(table, left, right, words)`` is the Hamming distance of each left and right.

    The table is planes of depth 1, a prepared row to each. ``left`` and ``right`` are tuples of row
    numbers. Only the first ``words`` count, a multiple of 8. In the result, ``right`` changes
    fastest.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(table)(context, builder, arguments[0])
        vector = _WIDE if _has_vector_popcount(context) else _NARROW
        lefts, rights = (
            [_row(builder, array, number, vector) for number in cgutils.unpack_tuple(builder, side)]
            for side in arguments[1:3]
        )
        length = builder.udiv(arguments[3], _WORD(vector.count))
        count = _count_directly if vector is _WIDE else _count_with_adders
        counts = count(builder, lefts, rights, length)
        return context.make_tuple(builder, signature.return_type, counts)

    result = types.UniTuple(types.int64, len(left) * len(right))
    return result(table, left, right, types.int64), emit


popcount = cast(Callable[[Any], int], intrinsic(_popcount))
prepare = cast(Callable[[Any, int], None], intrinsic(_prepare))
distances = cast(Callable[..., tuple[int, ...]], intrinsic(_distances))


@subkernel
def ones(planes: np.ndarray, column: int, plane: int, start: int, stop: int) -> int:
    """The set bits in a range of words."""
    count = 0
    for w in range(np.uint64(start), np.uint64(stop)):  # Unsigned, so that the loop vectorises.
        count += popcount(planes[column, plane, w])
    return count


@subkernel
def four(start: int) -> tuple[int, ...]:
    """Four rows in a row. With as many on the other side, a load serves two popcounts."""
    return start, start + 1, start + 2, start + 3


def _has_vector_popcount(context: Any) -> bool:
    _triple, _name, features = context.codegen().magic_tuple()
    return "+avx512vpopcntdq" in features


def _count_directly(builder: Any, lefts: list[_Row], rights: list[_Row], length: Any) -> list[Any]:
    """One loop, with a popcount for every pair of rows."""
    pairs = [(left, right) for left in lefts for right in rights]
    totals = [cgutils.alloca_once_value(builder, _WIDE(None)) for _ in pairs]
    with cgutils.for_range(builder, length) as loop:
        for total, pair in zip(totals, pairs, strict=True):
            _add_ones(builder, total, _load_xor(builder, pair, loop.index))
    return [_sum_lanes(builder, builder.load(total)) for total in totals]


def _count_with_adders(
    builder: Any, lefts: list[_Row], rights: list[_Row], length: Any
) -> list[Any]:
    """A loop over the left rows, with a few of the right at a time."""
    _align_stack(builder)
    rows = cgutils.alloca_once_value(builder, cgutils.pack_array(builder, lefts))
    counts = cgutils.alloca_once(builder, ir.ArrayType(_WORD, len(rights)), len(lefts))
    step = math.ceil(len(rights) / math.ceil(len(rights) / _MOST_COUNTERS))
    with cgutils.for_range(builder, _WORD(len(lefts))) as loop:
        left = builder.load(builder.gep(rows, [_WORD(0), loop.index]))
        found = []
        for start in range(0, len(rights), step):
            pairs = [(left, right) for right in rights[start : start + step]]
            found += _Counters(builder, pairs).count(length)
        builder.store(cgutils.pack_array(builder, found), builder.gep(counts, [loop.index]))
    by_left = (builder.load(builder.gep(counts, [_WORD(i)])) for i in range(len(lefts)))
    return [count for found in by_left for count in cgutils.unpack_tuple(builder, found)]


def _align_stack(builder: Any) -> None:
    """Start the function's stack frame on a cache line, by keeping one aligned word in it.

    Otherwise the vectors that LLVM spills may straddle lines, which makes counting 70% slower.
    """
    word = cgutils.alloca_once(builder, _WORD)
    word.align = 64
    builder.asm(ir.FunctionType(ir.VoidType(), [word.type]), "", "r", [word], side_effect=True)


class _Counters:
    """For each pair of rows, a binary counter for each bit of a vector, a digit to a register.

    Carries travel in twos, as (c, c ^ c'), with which two full adders take 8 operations and not 10
    (the modified double full adder of Demenkov, Kojevnikov, Kulikov and Yaroslavtsev). The pairs
    of rows take turns, so that the processor always has independent work.
    """

    def __init__(self, builder: Any, pairs: list[_Pair]) -> None:
        self.builder, self.pairs = builder, pairs
        self.digits = [self._zeros() for _ in range(_DIGITS)]

    def count(self, length: Any) -> list[Any]:
        """Each pair's distance over so many vectors."""
        builder, step = self.builder, _WORD(2**_DIGITS)
        totals, whole = self._zeros(), builder.sub(length, builder.urem(length, step))
        with builder.if_then(builder.icmp_unsigned(">", whole, _WORD(0))):
            with cgutils.for_range_slice(builder, _WORD(0), whole, step) as (start, _):
                carries = self._carries(_DIGITS - 1, start)
                for total, digit, two in zip(totals, self.digits[-1], carries, strict=True):
                    carry, new = self._full_adder(builder.load(digit), *two)
                    builder.store(new, digit)
                    _add_ones(builder, total, carry)
            for digits in reversed(self.digits):  # Horner's rule.
                for total, digit in zip(totals, digits, strict=True):
                    builder.store(builder.add(builder.load(total), builder.load(total)), total)
                    _add_ones(builder, total, builder.load(digit))
        with cgutils.for_range(builder, length, start=whole) as loop:
            for total, lowest, pair in zip(totals, self.digits[0], self.pairs, strict=True):
                new = _load_xor(builder, pair, loop.index)
                _add_ones(builder, total, builder.xor(builder.load(lowest), new))
                builder.store(new, lowest)
        return [_sum_lanes(builder, builder.load(total)) for total in totals]

    def _carries(self, place: int, start: Any) -> list[tuple[Any, Any]]:
        """Add 2^(place + 1) vectors. Gives each pair's two carries into the digit of this place."""
        builder, xor = self.builder, self.builder.xor
        if place == 1:
            lowest = zip(self.digits[0], self.pairs, strict=True)
            return [self._first_carries(digit, pair, start) for digit, pair in lowest]
        digits, carries = self.digits[place - 1], []
        halfway = [
            self._full_adder(builder.load(digit), *two)
            for digit, two in zip(digits, self._carries(place - 1, start), strict=True)
        ]
        later = self._carries(place - 1, builder.add(start, _WORD(2**place)))
        for digit, (carry, middle), (bit, differ) in zip(digits, halfway, later, strict=True):
            builder.store(xor(middle, differ), digit)
            carries.append(self._paired(carry, middle, xor(bit, middle), differ))
        return carries

    def _first_carries(self, digit: Any, pair: _Pair, start: Any) -> tuple[Any, Any]:
        """The same for four vectors, which as prepared are the lowest digit's next four values."""
        builder, xor = self.builder, self.builder.xor
        old = builder.load(digit)
        first, middle, third, new = (
            _load_xor(builder, pair, builder.add(start, _WORD(i))) for i in range(4)
        )
        builder.store(new, digit)
        carry = xor(builder.or_(first, xor(old, middle)), middle)
        return self._paired(carry, middle, third, xor(middle, new))

    def _full_adder(self, digit: Any, bit: Any, differ: Any) -> tuple[Any, Any]:
        """The carry and the new digit, after adding ``bit`` and ``bit ^ differ``."""
        xor = self.builder.xor
        new = xor(digit, differ)
        return xor(self.builder.or_(xor(digit, bit), differ), new), new

    def _paired(self, carry: Any, digit: Any, stepped: Any, differ: Any) -> tuple[Any, Any]:
        """A carry, and its XOR with the next. ``stepped`` is the digit after one more bit."""
        builder = self.builder
        change = builder.and_(stepped, builder.not_(differ))
        return carry, builder.xor(builder.xor(carry, digit), change)  # LLVM cancels ``digit``.

    def _zeros(self) -> list[Any]:
        return [cgutils.alloca_once_value(self.builder, _NARROW(None)) for _ in self.pairs]


def _row(builder: Any, array: Any, row: Any, vector: Any) -> Any:
    start = builder.mul(row, builder.extract_value(array.shape, 2))
    return builder.bitcast(builder.gep(array.data, [start]), vector.as_pointer())


def _load(builder: Any, vectors: Any, index: Any) -> Any:
    return builder.load(builder.gep(vectors, [index]), align=8)


def _load_xor(builder: Any, pair: _Pair, index: Any) -> Any:
    return builder.xor(*(_load(builder, row, index) for row in pair))


def _add_ones(builder: Any, total: Any, bits: Any) -> None:
    ones = _call(builder, "ctpop", bits.type, bits)
    builder.store(builder.add(builder.load(total), ones), total)


def _sum_lanes(builder: Any, vector: Any) -> Any:
    return _call(builder, "vector.reduce.add", _WORD, vector)


def _call(builder: Any, name: str, result: Any, vector: Any) -> Any:
    """One of LLVM's intrinsics on a vector of words."""
    signature, name = ir.FunctionType(result, [vector.type]), f"llvm.{name}.v{vector.type.count}i64"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), [vector])
