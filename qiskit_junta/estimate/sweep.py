"""Cutting a family of Paulis into blocks of work, and running them on threads or on Dask."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from ..common.parallel import map_ahead, num_threads, progress_bar, thread_map
from ..common.planes import zeros
from ..data.record import Record, frozen
from .scan_kernels import scan_parities, scan_paulis

MINUTE = 3e12
"""Operations (popcounts of one word) that two cores with AVX-512 do in about a minute."""

_BLOCK = 1e9  # Small enough for Ctrl-C and an even load, large enough to hide the overhead.


class Hits(NamedTuple):
    """Significant Paulis: a table as in ``terms``, with each one's sum of signs and matches."""

    factors: np.ndarray
    sums: np.ndarray
    matches: np.ndarray

    @property
    def z_scores(self) -> np.ndarray:
        """How many null standard deviations each sum lies from 0."""
        return abs(self.sums) / np.sqrt(self.matches)

    def take(self, index: Any) -> "Hits":
        """The hits picked by an index or mask."""
        return Hits(*(field[index] for field in self))

    @staticmethod
    def join(parts: Sequence["Hits"]) -> "Hits":
        """The distinct hits of the parts, strongest first, in an order that no split changes."""
        parts = [Hits(np.zeros((0, 1), np.int32), np.zeros(0), np.zeros(0)), *parts]
        tables, sums, matches = zip(*parts, strict=True)
        width = max(table.shape[1] for table in tables)
        padded = [np.pad(t, ((0, 0), (0, width - t.shape[1])), constant_values=-1) for t in tables]
        hits = Hits(-np.sort(-np.concatenate(padded)), *map(np.concatenate, (sums, matches)))
        hits = hits.take(np.lexsort([-hits.z_scores, *hits.factors.T]))
        hits = hits.take(np.diff(hits.factors, axis=0, prepend=-2).any(axis=1))
        return hits.take(np.argsort(-hits.z_scores, kind="stable"))


@dataclass(frozen=True)
class Family:
    """The Paulis with a given number of factors in each of some disjoint sets of columns.

    Attributes:
        parts: ``(columns, how many factors)`` for each set.
        letters: 3 for X, Y and Z; 1 for samples.
    """

    parts: tuple[tuple[Sequence[int], int], ...]
    letters: int

    @property
    def weight(self) -> int:
        """The number of factors in each Pauli."""
        return sum(count for _, count in self.parts)

    @property
    def size(self) -> int:
        """The number of Paulis."""
        supports = math.prod(math.comb(len(columns), count) for columns, count in self.parts)
        return supports * self.letters**self.weight

    def work(self, rows: int) -> float:
        """About how many operations a sweep over this many shots takes."""
        if not 0 < self.size < 1e100:
            return math.inf if self.size else 0
        words, parts = rows / 64, [(len(columns), count) for columns, count in self.parts if count]
        head = max(self.weight - 2, 0)
        work = self.size * (words + 30 if self.letters == 1 else (13 * words / 3**head + 500) / 9)
        later, before, depth = sum(size for size, _ in parts), 1, 0
        for size, count in parts:
            later -= size
            for placed in range(1, min(count, head - depth) + 1):
                heads = before * math.comb(size - count + placed, placed)
                if self.letters == 1:
                    work += heads * (5e3 + 20 * words)
                else:  # Compaction: a head has a third of its parent's shots, and moves the rest.
                    moved = later + size / (placed + 1)
                    fixed = 3 ** (depth + placed) * (1000 * moved + 1e4)
                    work += heads * (300 * moved * words + fixed)
            before, depth = before * math.comb(size, count), depth + count
        return work


class Sweeper:
    """Finds the significant Paulis of families, on one record of independent shots.

    Args:
        record: The record. Its groups are ignored.
        executor: A Dask client, which is sent the record once; or ``None`` for threads.
    """

    def __init__(self, record: Record, executor: Any = None) -> None:
        if executor is not None and not hasattr(executor, "scatter"):
            raise ValueError(f"executor must be a dask.distributed.Client, not {executor!r}.")
        self.record, self.executor = record, executor
        self.letters = record.planes.shape[1]

    def sweep(self, family: Family, level: float) -> Iterator[tuple[Hits, int]]:
        """Block by block: the Paulis with sum^2 > 2 * level * matches, and the fewest matches.

        By Hoeffding's inequality a Pauli whose value is 0 is among them with probability at most
        2 exp(-level).
        """
        if not family.size:
            return
        parts = [(columns, count) for columns, count in family.parts if count]
        order = np.concatenate([columns for columns, _ in parts]).astype(np.int64)
        if family.weight == 1:
            yield self._singles(order, level)
            return
        rows, work = len(self.record), family.work(len(self.record))
        workers = num_threads() if self.executor is None else sum(self.executor.nthreads().values())
        size = np.clip(
            work / 16 / max(workers, 1), _BLOCK / 30, _BLOCK * (8 if self.executor else 1)
        )
        blocks = _blocks(_ranges(parts), self.letters, size / work * family.size)
        run = partial(_run_block, rows, order, level)
        if self.executor is not None:
            submit = partial(self.executor.submit, run, self._shared, pure=False)
            results = map_ahead(submit, blocks, 4 * max(workers, 1))
        else:
            results = (thread_map if work > size else map)(partial(run, self.record.planes), blocks)
        with progress_bar(family.size, f"Scanning weight {family.weight}", "Pauli") as bar:
            for hits, fewest, done in results:
                bar.update(done * self.letters**2)
                yield hits, fewest

    @cached_property
    def _shared(self) -> Any:
        return self.executor.scatter(self.record.planes, broadcast=True, hash=False)

    @cached_property
    def one_body(self) -> tuple[np.ndarray, np.ndarray]:
        """Sums and matches of weight 1, as (columns, letters) tables."""
        planes, rows = self.record.planes, len(self.record)
        matches = np.bitwise_count(planes).sum(axis=2, dtype=np.int64)
        odds = matches.copy()
        for basis in range(self.letters - 1):
            odds[:, basis] = np.bitwise_count(planes[:, basis] & planes[:, -1]).sum(axis=1)
        matches[:, -1] = rows - matches[:, :-1].sum(axis=1)
        odds[:, -1] -= odds[:, :-1].sum(axis=1)
        return matches - 2 * odds, matches

    def _singles(self, columns: np.ndarray, level: float) -> tuple[Hits, int]:
        sums, matches = (table[columns].reshape(-1) for table in self.one_body)
        factors = (3 * columns[:, None] + np.arange(3 - self.letters, 3)).reshape(-1, 1)
        hits = Hits(factors.astype(np.int32), sums, matches)
        return hits.take(sums.astype(float) ** 2 > 2 * level * matches), int(matches.min())


def _run_block(
    rows: int, order: np.ndarray, level: float, planes: np.ndarray, jobs: np.ndarray
) -> tuple[Hits, int, int]:
    """One block's hits, its fewest matches, and how many pairs of columns it covered."""
    planes = frozen(planes.view())  # One compiled signature, however the array got here.
    found, fewest, hits = 2**14, rows, np.empty((0, 5), np.int64)
    while found > len(hits):  # Once more, if there were more hits than room.
        hits = np.empty((found, 5), np.int64)
        if planes.shape[1] == 1:
            found = scan_parities(planes, rows, order, jobs, level, hits)
        else:
            scratch = zeros(jobs.shape[1] - 4, 1, 3 * len(order) * planes.shape[2] * 64)[:, 0]
            found, fewest = scan_paulis(planes, rows, order, jobs, level, scratch, hits)
    hits = hits[:found]
    factors = np.hstack([jobs[hits[:, 0], :-4], hits[:, 1:3]])
    factors = (3 * order[factors // 3] + factors % 3).astype(np.int32)
    return Hits(factors, hits[:, 3].copy(), hits[:, 4].copy()), fewest, int(_pairs_in(jobs).sum())


def _ranges(parts: list[tuple[Sequence[int], int]]) -> list[tuple[int, int]]:
    """The range of columns open to each factor, leaving room for the factors after it."""
    ranges, start = [], 0
    for columns, count in parts:
        ranges += [(start + i, start + len(columns) - count + i + 1) for i in range(count)]
        start += len(columns)
    return ranges


def _blocks(ranges: list[tuple[int, int]], letters: int, paulis: float) -> Iterator[np.ndarray]:
    """Tables of jobs with about this many Paulis each, made as they are needed."""
    (a_start, a_stop), (b_start, b_stop) = ranges[-2:]
    pairs = max(paulis / letters**2, 1)
    step = -(-int(pairs // (b_stop - b_start) + 1) // 4) * 4
    for heads in _heads(np.zeros((1, 0), np.int64), ranges[:-2], letters):
        rows, starts = _spread(_next_column(heads, a_start), a_stop, step)
        limits = np.broadcast_arrays(starts, np.minimum(starts + step, a_stop), b_start, b_stop)
        jobs = np.column_stack([heads[rows], *limits])
        yield from np.split(jobs, np.flatnonzero(np.diff(_pairs_in(jobs).cumsum() // pairs)) + 1)


def _heads(heads: np.ndarray, ranges: list[tuple[int, int]], letters: int) -> Iterator[np.ndarray]:
    """Every way to extend the heads by one factor from each range, in lexicographic order."""
    if not ranges:
        yield heads
        return
    start, stop = ranges[0]
    step = max(2**15 // (stop - start), 1)
    for first in range(0, len(heads), step):
        some = heads[first : first + step]
        lowest = 3 * _next_column(some, start) + 3 - letters
        rows, factors = _spread(lowest, 3 * stop, 3 // letters)
        yield from _heads(np.column_stack([some[rows], factors]), ranges[1:], letters)


def _next_column(heads: np.ndarray, start: int) -> np.ndarray:
    return heads.max(axis=1, initial=3 * start - 1) // 3 + 1


def _spread(starts: np.ndarray, stop: int, step: int) -> tuple[np.ndarray, np.ndarray]:
    """``range(start, stop, step)`` for each start, joined: which start, and the value."""
    lengths = -((starts - stop) // step)
    rows = np.repeat(np.arange(len(starts)), lengths)
    return rows, starts[rows] + step * (np.arange(len(rows)) - (lengths.cumsum() - lengths)[rows])


def _pairs_in(jobs: np.ndarray) -> np.ndarray:
    a_start, a_stop, b_start, b_stop = jobs[:, -4:].T
    first, last = (b_stop - np.maximum(a, b_start) for a in (a_start + 1, a_stop))
    return (a_stop - a_start) * (first + last) // 2
