"""Which columns were linked into clusters, and what was fitted to each."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...data.labels import places
from ...paulis.kinds import DISTRIBUTION, STATE, Kind
from ...search.links import LinkTable
from ..models.kept_shots import KeptShots
from ..models.report import Report, Reported
from .parts import ClusterFit, Link, Singles, to_links

Qubits = tuple[int, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Partition(Reported):
    """The clusters, their links and their fits. ``Clusters`` makes a model of them."""

    _report: Report
    _link_table: LinkTable
    _weak_link_table: LinkTable
    _fits: tuple[ClusterFit, ...]
    _singles: Singles
    next_work: float | None
    _kept_shots: KeptShots | None

    @property
    def kind(self) -> Kind:
        """Whether this is a state or a distribution."""
        return DISTRIBUTION if self._singles.values.shape[1] == 1 else STATE

    @property
    def metric(self) -> str:
        """The distance that ``marginal_bounds`` are stated in."""
        return self.kind.metric

    @cached_property
    def clusters(self) -> tuple[Qubits, ...]:
        """The groups of two or more, each ascending, in order of their first."""
        return tuple(self._qubits(fit.columns) for fit in self._fits)

    @cached_property
    def links(self) -> tuple[Link, ...]:
        """What joins the clusters, strongest first: up to 100,000, and every cluster's tree."""
        return to_links(self._link_table, self.labels)

    @cached_property
    def weak_links(self) -> tuple[Link, ...]:
        """The significant links that ``min_effect`` set aside, strongest first."""
        return to_links(self._weak_link_table, self.labels)

    @property
    def marginal_bounds(self) -> dict[Qubits, float | None]:
        """For each cluster with a table, the most that it is from the true marginal."""
        return {self._qubits(fit.columns): fit.marginal_bound for fit in self._fits}

    @property
    def entangled(self) -> dict[Qubits, bool | None]:
        """For each cluster of qubits, whether the data prove that it holds entanglement.

        False means only that they do not. Above 6 qubits, only those near the strongest link are
        tried.
        """
        return {self._qubits(fit.columns): fit.entangled for fit in self._fits}

    def tree(self, cluster: Iterable[int] | None = None) -> tuple[Link, ...]:
        """The strongest links that hold a cluster together, or all clusters; the weakest last."""
        tree = self._tree
        if cluster is not None:
            tree = tree[tree.paulis.within(self._columns(cluster))]
        return to_links(tree, self.labels)

    def parts(self, cut: float) -> tuple[Qubits, ...]:
        """The clusters that remain if links weaker than ``cut`` bits are left out."""
        strong = self._tree[self._tree.strengths >= cut]
        return tuple(map(self._qubits, members(strong, self.labels)))

    @cached_property
    def _tree(self) -> LinkTable:
        return self._link_table[self._link_table.spanning(len(self.labels))]

    def _qubits(self, columns: Iterable[int]) -> Qubits:
        return tuple(self.labels[column] for column in columns)

    def _columns(self, qubits: Iterable[int]) -> list[int]:
        return places("qubits", qubits, self.labels)


def members(links: LinkTable, labels: Qubits) -> list[tuple[int, ...]]:
    """The columns of each cluster that the links make, all in the order of their labels."""
    roots, clusters = links.clusters(len(labels)), dict[int, list[int]]()
    for column in np.argsort(labels).tolist():
        clusters.setdefault(roots[column], []).append(column)
    return [tuple(columns) for columns in clusters.values() if len(columns) > 1]
