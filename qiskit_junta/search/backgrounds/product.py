"""The background of a real device: any product of one-qubit states.

A Pauli that touches several clusters joins them only if it is significant across every cut of
them. One that touches two truly independent sets therefore has to pass the exact test across one
cut that is fixed in advance, and a union bound over all Paulis limits the chance of a false link.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from ...data.record import Record
from ...stats.tails import delta_fraction, tail_exponent
from ...tally.readout import levelled, readout
from ..coverage import Coverage, coverage
from ..driver import WorkBudget
from ..families import Space, Stage
from ..links import LinkTable, measure_links
from ..screens import Scan, Scanned
from ..sweep import Hits, Sweeper

if TYPE_CHECKING:
    from dask.distributed import Client

DEFAULT_WEIGHT = 3
"""Scanned with the main budget. It is the least weight that shows a graph state's bulk."""

MAX_LINKS = 100_000
"""How many of the strongest links are kept, besides those that hold a cluster together."""

_PAIRS = 7 / 8  # The part of delta for pairs: most links are pairs, and the faintest are too.
_MAX_WEIGHT = 12  # A Pauli has 2^weight cuts.


@dataclass(frozen=True, eq=False)
class Linked:
    """The result of a search against a product state.

    Attributes:
        links: Those that join clusters, strongest first.
        weak_links: Those that are significant but below ``min_effect``.
        coverage: What each weight's scan would have shown.
        checked_weight: All Paulis up to this weight were scanned, or lie in one cluster.
        complete: False if the work limit stopped a scan that was asked for.
        next_work: The operations that the next weight would take, if it could show anything.
    """

    links: LinkTable
    weak_links: LinkTable
    coverage: tuple[Coverage, ...]
    checked_weight: int
    complete: bool
    next_work: float | None


class Product:
    """Looks for the sets of columns that are not independent of each other.

    Args:
        record: Independent shots.
        delta: The chance of any false link.
        min_effect: Weaker links join nothing.
        max_weight: Scan exactly this far. By default, ``DEFAULT_WEIGHT``, and then on spare work.
        executor: As for ``scan``.
    """

    def __init__(
        self,
        record: Record,
        delta: float,
        min_effect: float = 0,
        max_weight: int | None = None,
        executor: "Client | None" = None,
    ) -> None:
        # In a sum of runs whose readouts differ, all qubits seem to err together. So the scan reads
        # them levelled, and what it proposes is tested within each run.
        self._sweeper, self._runs = Sweeper(levelled(record), executor), readout(record).parts
        self._space = space = Space.of(record)
        self._delta, self._min_effect = delta, min_effect
        self._needed_weight = max_weight or DEFAULT_WEIGHT
        self._highest_weight = min(max_weight or _MAX_WEIGHT, _MAX_WEIGHT, len(space.candidates))
        self._width = record.num_qubits
        self._clusters = np.arange(self._width)
        self._links = self._weak_links = LinkTable.join([])
        self._scans: dict[Stage, Scanned] = {}
        self._checked_weight, self._complete = 1, True

    @property
    def max_weight(self) -> int:
        """Once all columns are in one cluster, nothing is left to join."""
        return 1 if self._all_joined else self._highest_weight

    def test(self, weight: int, budget: WorkBudget) -> bool:
        """Join the clusters that Paulis of this weight link. No test needs to be run again."""
        if weight == 1:
            return False
        scan, needed = self._scan(weight), weight <= self._needed_weight
        if not (scan.can_tell or weight == 2):
            return False
        if budget.spend(scan.work, main=needed, spare=True):
            self._confirm(scan.full(), weight)
            if self._checked_weight == weight - 1:
                self._checked_weight = weight
        else:
            self._confirm(scan.screens(budget, needed=needed), weight)
            self._complete &= not needed
        if scan.done is not None:
            self._scans[Stage(0, 0, weight)] = scan.done
        self._clusters = self._links.clusters(self._width)
        return False

    def covers(self, weight: int) -> bool:
        """A single column may be in any state, so weight 1 has nothing to test."""
        return weight == 1 or Stage(0, 0, weight) in self._scans

    def findings(self) -> Linked:
        """The frozen result."""
        following, next_work = self._checked_weight + 1, None
        if not self._all_joined and following <= min(len(self._space.candidates), _MAX_WEIGHT):
            scan = self._scan(following)
            next_work = scan.work if scan.can_tell else None
        return Linked(
            links=self._links,
            weak_links=self._weak_links,
            coverage=coverage(self._sweeper, self._scans),
            checked_weight=self._checked_weight,
            complete=self._complete,
            next_work=next_work,
        )

    @property
    def _all_joined(self) -> bool:
        return len(set(self._clusters[self._space.candidates])) < 2

    def _scan(self, weight: int) -> Scan:
        # The kernel cuts off a Pauli's last cluster, which it can do for up to two factors there.
        sizes = np.bincount(self._clusters)[self._clusters]
        order = sorted(self._space.candidates, key=lambda c: (-sizes[c], self._clusters[c]))
        family = replace(self._space, candidates=order).family(Stage(0, 0, weight))
        return Scan(self._sweeper, family, self._exponent(weight), self._clusters)

    def _exponent(self, weight: int) -> float:
        tests = self._space.family(Stage(0, 0, weight)).size
        part = _PAIRS if weight == 2 else (1 - _PAIRS) * delta_fraction(weight - 2)
        return tail_exponent(tests, self._delta * part)

    def _confirm(self, blocks: Iterable[Hits], weight: int) -> None:
        exponent = self._exponent(weight)
        pending: list[LinkTable] = []
        for hits in blocks:
            pending.append(measure_links(self._runs, hits.paulis, self._clusters, exponent))
            if sum(map(len, pending)) > MAX_LINKS:
                self._keep(LinkTable.join(pending))
                pending = []
        self._keep(LinkTable.join(pending))

    def _keep(self, found: LinkTable) -> None:
        strong = found.strengths >= self._min_effect
        links = LinkTable.join([self._links, found[strong]])
        self._links = links[links.spanning(self._width) | (np.arange(len(links)) < MAX_LINKS)]
        self._weak_links = LinkTable.join([self._weak_links, found[~strong]])[:MAX_LINKS]
