"""Cutting a family of Paulis into blocks of jobs, in the form that ``scan_kernels`` describes."""

from collections.abc import Iterator

import numpy as np

from ..paulis.table import Alphabet, Z, decode, encode
from .families import Family

_HEADS_AT_ONCE = 2**15  # Keeps the tables of jobs small, however large the family.
_COLUMN_STEP = 4  # The kernel for samples takes columns four at a time.


def blocks(family: Family, num_paulis: float) -> Iterator[np.ndarray]:
    """Tables of jobs with about this many Paulis each, made as they are needed."""
    *head_ranges, first, second = _ranges(family)
    pairs = max(num_paulis / family.alphabet.num_bases**2, 1)
    step = -(-int(pairs // len(second) + 1) // _COLUMN_STEP) * _COLUMN_STEP
    for heads in _heads(np.zeros((1, 0), np.int64), head_ranges, family.alphabet):
        rows, starts = _spread(_next_column(heads, first.start), first.stop, step)
        stops = np.minimum(starts + step, first.stop)
        limits = np.broadcast_arrays(starts, stops, second.start, second.stop)
        jobs = np.column_stack([heads[rows], *limits])
        block_numbers = count_pairs(jobs).cumsum() // pairs
        yield from np.split(jobs, np.flatnonzero(np.diff(block_numbers)) + 1)


def count_pairs(jobs: np.ndarray) -> np.ndarray:
    """How many pairs of columns each job covers."""
    a_start, a_stop, b_start, b_stop = jobs[:, -4:].T
    with_first = b_stop - np.maximum(a_start + 1, b_start)
    with_last = b_stop - np.maximum(a_stop, b_start)
    return (a_stop - a_start) * (with_first + with_last) // 2


def _ranges(family: Family) -> list[range]:
    """The columns open to each factor, leaving room for the factors after it."""
    ranges, start = [], 0
    for columns, count in family.parts:
        if count:
            ranges += [range(start + i, start + len(columns) - count + i + 1) for i in range(count)]
            start += len(columns)
    return ranges


def _heads(heads: np.ndarray, ranges: list[range], alphabet: Alphabet) -> Iterator[np.ndarray]:
    """Every way to extend the heads by one factor from each range, in lexicographic order."""
    if not ranges:
        yield heads
        return
    columns, *later = ranges
    step = max(_HEADS_AT_ONCE // len(columns), 1)
    for first in range(0, len(heads), step):
        some = heads[first : first + step]
        rows, chosen = _spread(_next_column(some, columns.start), columns.stop, 1)
        factors = encode(chosen[:, None], alphabet.bases).ravel()
        longer = np.column_stack([some[rows.repeat(alphabet.num_bases)], factors])
        yield from _heads(longer, later, alphabet)


def _next_column(heads: np.ndarray, start: int) -> np.ndarray:
    """The first column after each head, and not before ``start``."""
    last_factors = heads.max(axis=1, initial=int(encode(start - 1, Z)))
    return decode(last_factors)[0] + 1


def _spread(starts: np.ndarray, stop: int, step: int) -> tuple[np.ndarray, np.ndarray]:
    """``range(start, stop, step)`` for each start, joined: which start, and the value."""
    lengths = -((starts - stop) // step)
    rows = np.repeat(np.arange(len(starts)), lengths)
    places = np.arange(len(rows)) - (lengths.cumsum() - lengths)[rows]
    return rows, starts[rows] + step * places
