"""The background of a real device: any product of one-qubit states.

A Pauli that touches several clusters joins them only if it is significant across every cut of
them. One that touches two truly independent sets therefore has to pass the exact test across one
cut that is fixed in advance, and a union bound over all Paulis limits the chance of a false link.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ...data.record import split_by
from ...paulis.table import PauliTable
from ...stats.shares import CLUSTERS, step_share
from ...tally.consistency import strata
from ...tally.drift import with_common_means
from ..coverage import Coverage, coverage
from ..driver import Scan, Search
from ..families import Space, Stage
from ..links import LinkTable, measure_links
from ..steps import Need, Scanned, Screen, Step

DEFAULT_WEIGHT = 3
"""Scanned with the main budget. It is the least weight that shows a graph state's bulk."""

MAX_LINKS = 100_000
"""How many of the strongest links are kept, besides those that hold a cluster together."""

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
        search: Its delta is that of the whole learner.
        min_effect: Weaker links join nothing.
        max_weight: Scan exactly this far. By default, ``DEFAULT_WEIGHT``, and then on spare work.
    """

    def __init__(
        self,
        search: Search,
        min_effect: float = 0,
        max_weight: int | None = None,
    ) -> None:
        # Qubits that change together, between runs or in time, seem to be linked. So the scan reads
        # them with that change removed, and what it proposes is tested within each steady part.
        record = search.independent
        labels = strata(record, search.delta)
        self._search = search.on(with_common_means(record, labels))
        self._runs = split_by(record, labels)
        self._space = space = Space.of(record)
        self._min_effect = min_effect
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

    def test(self, weight: int) -> int | None:
        """Join the clusters that Paulis of this weight link. No test needs to be run again."""
        if weight == 1:  # A single column may be in any state.
            return 2
        scan = self._scan(weight)
        if not (scan.can_tell or weight == 2):
            return None
        self._confirm(scan)
        self._clusters = self._links.clusters(self._width)
        self._complete &= scan.is_whole or weight > self._needed_weight
        if scan.is_whole and self._checked_weight == weight - 1:
            self._checked_weight = weight
        if scan.done is None:
            return None
        self._scans[Stage(0, 0, weight)] = scan.done
        return weight + 1

    def findings(self) -> Linked:
        """The frozen result."""
        following, next_work = self._checked_weight + 1, None
        if not self._all_joined and following <= min(len(self._space.candidates), _MAX_WEIGHT):
            scan = self._scan(following)
            next_work = scan.work if scan.can_tell else None
        return Linked(
            links=self._links,
            weak_links=self._weak_links,
            coverage=coverage(self._search.sweeper, self._scans),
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
        share = CLUSTERS.pairs if weight == 2 else CLUSTERS.heavier_links * step_share(weight - 2)
        need = Need.BASIC if weight <= self._needed_weight else Need.OPTIONAL
        step = Step(family, share, need, screen=Screen.INSTEAD, clusters=self._clusters)
        return self._search.scan(step)

    def _confirm(self, scan: Scan) -> None:
        pending: list[LinkTable] = []
        wanted = self._wanted()
        for hits in scan:
            for start in range(0, len(hits), MAX_LINKS):
                paulis = hits.paulis[start : start + MAX_LINKS]
                pending.append(
                    measure_links(self._runs, paulis, self._clusters, scan.exponent, wanted)
                )
                if sum(map(len, pending)) > MAX_LINKS / 2:
                    self._keep(LinkTable.join(pending))
                    pending, wanted = [], self._wanted()
        self._keep(LinkTable.join(pending))

    def _wanted(self) -> Callable[[PauliTable, np.ndarray], np.ndarray]:
        """Once a list is full, a weaker link is kept only if it may make a tree stronger."""
        strongest, weak = self._links[:MAX_LINKS], self._weak_links
        tree = self._links[self._links.spanning(self._width)]

        def wanted(paulis: PauliTable, strengths: np.ndarray) -> np.ndarray:
            is_weak, drop = strengths < self._min_effect, np.zeros(len(paulis), bool)
            if len(strongest) == MAX_LINKS:
                drop |= ~is_weak & strongest.is_outranked(paulis, strengths)
                drop &= tree.is_bypassed(paulis, strengths, self._width)
            if len(weak) == MAX_LINKS:
                drop |= is_weak & weak.is_outranked(paulis, strengths)
            return ~drop

        return wanted

    def _keep(self, found: LinkTable) -> None:
        strong = found.strengths >= self._min_effect
        links = LinkTable.join([self._links, found[strong]])
        self._links = links[links.spanning(self._width) | (np.arange(len(links)) < MAX_LINKS)]
        self._weak_links = LinkTable.join([self._weak_links, found[~strong]])[:MAX_LINKS]
