"""Testing every Pauli of a family, on threads or on Dask."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..common.parallel import map_ahead, num_threads, progress_bar, thread_map
from ..data.record import Record, frozen
from ..kernels.parities import scan_parities
from ..kernels.scan import scan_paulis
from ..paulis.table import NO_COLUMN, Index, PauliTable, alphabet_of
from . import jobs as scan_jobs
from .families import Family

if TYPE_CHECKING:
    from dask.distributed import Client, Future

# Operations in a block: few enough for Ctrl-C and an even load, enough to hide the overhead.
_LEAST_BLOCK, _THREAD_BLOCK, _DASK_BLOCK = 1e9 / 30, 1e9, 8e9
_BLOCKS_A_WORKER = 16
_FIRST_ROOM = 2**14  # Hits that a block may find before it has to be run again.


@dataclass(frozen=True)
class Hits:
    """Paulis that passed a test, with each one's sum of signs and number of matching shots."""

    paulis: PauliTable
    sums: np.ndarray
    matches: np.ndarray

    def __len__(self) -> int:
        return len(self.sums)

    def __getitem__(self, index: Index) -> "Hits":
        return Hits(self.paulis[index], self.sums[index], self.matches[index])

    @property
    def z_scores(self) -> np.ndarray:
        """|sum| / sqrt(matches): the standard deviations from 0, if the true value is 0."""
        return abs(self.sums) / np.sqrt(self.matches)

    def passing(self, exponent: float) -> "Hits":
        """Those that pass Hoeffding's test, sum^2 > 2 L matches, for the exponent L.

        A Pauli of value 0 does so with chance at most 2 exp(-L).
        """
        return self[self.sums.astype(float) ** 2 > 2 * exponent * self.matches]

    @staticmethod
    def join(parts: Sequence["Hits"]) -> "Hits":
        """The distinct hits of the parts, strongest first, in an order that no split changes."""
        hits = Hits(
            PauliTable.join([part.paulis for part in parts]).canonical(),
            np.concatenate([[], *(part.sums for part in parts)]),
            np.concatenate([[], *(part.matches for part in parts)]),
        )
        hits = hits[hits.paulis.distinct(hits.z_scores)]
        return hits[np.argsort(-hits.z_scores, kind="stable")]


class Block(NamedTuple):
    """What a part of a sweep found.

    Attributes:
        hits: The Paulis that passed.
        fewest_matches: Of any of its Paulis; 0 if some had too few to pass and went uncounted.
        rarest: One such Pauli.
    """

    hits: Hits
    fewest_matches: int
    rarest: PauliTable


class OneBody(NamedTuple):
    """The sums of signs and the matches of weight 1, as (columns, bases) tables."""

    sums: np.ndarray
    matches: np.ndarray


class Sweeper:
    """Finds the significant Paulis of families, on one record of independent shots.

    Args:
        record: The record. Its groups are ignored.
        executor: A Dask client, which is sent the record once; or ``None`` for threads.
    """

    def __init__(self, record: Record, executor: "Client | None" = None) -> None:
        if executor is not None and not hasattr(executor, "scatter"):
            raise ValueError(f"executor must be a dask.distributed.Client, not {executor!r}.")
        self.record, self.executor = record, executor
        self.alphabet = alphabet_of(record)

    def sweep(
        self,
        family: Family,
        exponent: float,
        clusters: np.ndarray | None = None,
        find_rarest: bool = True,
    ) -> Iterator[Block]:
        """Block by block, the Paulis that pass the test of ``Hits.passing``.

        Args:
            family: The Paulis to test.
            exponent: One that should not pass does so with chance at most 2 exp(-exponent).
            clusters: Each column's cluster, if the test is to be instead whether a Pauli's sign on
                its last cluster depends on its sign elsewhere. The family must then list the
                columns cluster by cluster, and have a weight of at least 2.
            find_rarest: Without it the sweep is quicker, and only the blocks' hits mean anything.
        """
        if not family.size:
            return
        used = [part.columns for part in family.parts if part.num_factors]
        order = np.concatenate(used).astype(np.int64)
        if family.weight == 1:
            yield self._singles(order, exponent)
            return
        work = family.work(len(self.record))
        largest = _THREAD_BLOCK if self.executor is None else _DASK_BLOCK
        size = np.clip(work / _BLOCKS_A_WORKER / self._num_workers, _LEAST_BLOCK, largest)
        blocks = scan_jobs.blocks(family, size / work * family.size)
        ordered_clusters = order[:0] if clusters is None else clusters[order].astype(np.int64)
        run = partial(
            _run_block, len(self.record), order, ordered_clusters, float(exponent), find_rarest
        )
        results: Iterator[tuple[Block, int]]
        if self.executor is not None:
            submit: Callable = partial(self.executor.submit, run, self._scattered, pure=False)
            results = map_ahead(submit, blocks, 4 * self._num_workers)
        else:
            mapper = thread_map if work > size else map
            results = mapper(partial(run, self.record.planes), blocks)
        with progress_bar(family.size, f"Scanning weight {family.weight}", "Pauli") as bar:
            for block, pairs in results:
                bar.update(pairs * self.alphabet.num_bases**2)
                yield block

    @property
    def _num_workers(self) -> int:
        if self.executor is None:
            return num_threads()
        return max(sum(self.executor.nthreads().values()), 1)

    @cached_property
    def _scattered(self) -> "Future":
        assert self.executor is not None
        return self.executor.scatter(self.record.planes, broadcast=True, hash=False)

    @cached_property
    def one_body(self) -> OneBody:
        """The statistics of every single factor."""
        planes = self.record.planes
        matches = np.bitwise_count(planes).sum(axis=2, dtype=np.int64)
        minus = matches.copy()  # The last plane holds the outcomes; the others, X and Y.
        for basis in range(self.alphabet.num_bases - 1):
            minus[:, basis] = np.bitwise_count(planes[:, basis] & planes[:, -1]).sum(axis=1)
        matches[:, -1] = len(self.record) - matches[:, :-1].sum(axis=1)
        minus[:, -1] -= minus[:, :-1].sum(axis=1)
        return OneBody(matches - 2 * minus, matches)

    def most_matches(self, weight: int) -> float:
        """About the most shots that any Pauli of this weight matches, if bases are independent."""
        shares = self.one_body.matches.max(axis=1) / len(self.record)
        return float(len(self.record) * np.sort(shares)[::-1][:weight].prod())

    def _singles(self, columns: np.ndarray, exponent: float) -> Block:
        sums, matches = (table[columns].ravel() for table in self.one_body)
        hits = Hits(PauliTable.singles(columns, self.alphabet), sums, matches)
        return Block(hits.passing(exponent), int(matches.min()), hits.paulis[[matches.argmin()]])


def _run_block(
    shots: int,
    order: np.ndarray,
    clusters: np.ndarray,
    exponent: float,
    find_rarest: bool,
    planes: np.ndarray,
    jobs: np.ndarray,
) -> tuple[Block, int]:
    """One block's result, and how many pairs of columns it covered."""
    planes = frozen(planes.view())  # One compiled signature, however the array got here.
    heads, arguments = jobs[:, :-4], (planes, shots, order, clusters, jobs, exponent)
    found, rows = _FIRST_ROOM, np.empty((0, 5), np.int64)
    rarest = np.array([[0, NO_COLUMN, NO_COLUMN, 0, shots if find_rarest else 0]])
    while found > len(rows):  # Once more, if there were more hits than room.
        rows = np.empty((found, 5), np.int64)
        if planes.shape[1] == 1:
            found = scan_parities(*arguments, rows)
        else:
            found = scan_paulis(*arguments, rows, rarest)
    job, first, second, sums, matches = np.vstack([rows[:found], rarest]).T
    paulis = PauliTable(np.column_stack([heads[job], first, second])).moved(order)
    block = Block(Hits(paulis, sums, matches)[:-1], int(matches[-1]), paulis[-1:])
    return block, int(scan_jobs.count_pairs(jobs).sum())
