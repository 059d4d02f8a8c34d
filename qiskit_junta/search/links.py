"""Paulis that show sets of columns to depend on each other, and the clusters that they make."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..common.jit import kernel, subkernel
from ..common.parallel import thread_map
from ..data.record import Record
from ..io.results import Fields, Stored
from ..kernels.tallies import subset_counts
from ..paulis.table import Index, PauliTable
from ..stats.independence import evidence_over_runs, mutual_information

_LEVELS = 64  # The strengths at which a tree's clusters are worked out.
_BLOCK_WORDS = 2**24  # A block of tests then takes a few hundredths of a second.


@dataclass(frozen=True, eq=False)
class LinkTable(Stored):
    """Paulis, each tested across every cut of the clusters that it touches.

    Attributes:
        paulis: The Paulis.
        strengths: The mutual information of the two sides' signs, in bits, at the weakest cut.
        evidence: Minus the logarithm of Fisher's p-value, at the least significant cut.
    """

    paulis: PauliTable
    strengths: np.ndarray
    evidence: np.ndarray

    def __len__(self) -> int:
        return len(self.strengths)

    def __getitem__(self, index: Index) -> "LinkTable":
        return LinkTable(self.paulis[index], self.strengths[index], self.evidence[index])

    @staticmethod
    def join(parts: Sequence["LinkTable"]) -> "LinkTable":
        """The strongest link on each set of columns, strongest first."""
        links = LinkTable(
            PauliTable.join([part.paulis for part in parts]).canonical(),
            np.concatenate([[], *(part.strengths for part in parts)]),
            np.concatenate([[], *(part.evidence for part in parts)]),
        )
        links = links[links.paulis.distinct(links.strengths)]  # Ties then fall the same way always.
        supports = PauliTable.from_columns(links.paulis.columns, 0)
        links = links[supports.distinct(links.strengths)]
        return links[np.argsort(-links.strengths, kind="stable")]

    def clusters(self, num_columns: int) -> np.ndarray:
        """For each column, the lowest column that the links connect it to."""
        return _connect(self.paulis.columns, num_columns)[0]

    def spanning(self, num_columns: int) -> np.ndarray:
        """Which links connect columns that no earlier link does: the strongest trees."""
        return _connect(self.paulis.columns, num_columns)[1]

    def is_outranked(self, paulis: PauliTable, strengths: np.ndarray) -> np.ndarray:
        """Which of some links, no lighter than these, ``join`` would put after all of these."""
        last = self.paulis.columns[-1][self.paulis.used[-1]].min()
        outranked, tied = strengths < self.strengths[-1], strengths == self.strengths[-1]
        outranked[tied] = paulis[tied].columns.min(axis=1) > last
        return outranked

    def is_bypassed(
        self, paulis: PauliTable, strengths: np.ndarray, num_columns: int
    ) -> np.ndarray:
        """Which of some links have columns that stronger links of this tree surely connect."""
        sizes = np.linspace(0, len(self), _LEVELS, dtype=int)
        roots = np.array([self[:size].clusters(num_columns) for size in sizes])
        stronger, among = np.full(len(paulis), len(self)), ~self.is_outranked(paulis, strengths)
        stronger[among] = np.searchsorted(-self.strengths, -strengths[among])
        own = roots[sizes.searchsorted(stronger, side="right")[:, None] - 1, paulis.columns]
        return np.asarray((own == own[:, :1]).all(axis=1))

    def to_stored(self) -> Fields:
        return {
            "factors": self.paulis.factors,
            "strengths": self.strengths,
            "evidence": self.evidence,
        }

    @classmethod
    def from_stored(cls, fields: Fields) -> Self:
        return cls(PauliTable(fields["factors"]), fields["strengths"], fields["evidence"])


def measure_links(
    runs: Sequence[Record],
    paulis: PauliTable,
    clusters: np.ndarray,
    exponent: float,
    wanted: Callable[[PauliTable, np.ndarray], np.ndarray] | None = None,
) -> LinkTable:
    """Those of some Paulis of one weight that are significant across every cut of the clusters.

    Args:
        runs: Records of independent shots. Each may have biases of its own.
        paulis: The Paulis, with no unused places. Each touches at least two clusters.
        clusters: Each column's cluster.
        exponent: A link's p-values are below 2 exp(-exponent).
        wanted: Says from their strengths which Paulis are worth testing; by default all are.
    """

    def measure(block: PauliTable) -> LinkTable:
        cuts = list(_cuts(runs, block, clusters))
        strengths, evidence = np.ones(len(block)), np.full(len(block), np.inf)
        for rows, tables in cuts:
            total = tables[0]
            information = (mutual_information(*tables) * total).sum(axis=0) / total.sum(
                axis=0
            ).clip(1)
            strengths[rows] = np.minimum(strengths[rows], information.round(12))
        if wanted is not None:
            evidence[~wanted(block, strengths)] = -np.inf
        for rows, tables in cuts:
            open_rows = evidence[rows] > -np.inf
            found, tested = evidence_over_runs(*tables[:, :, open_rows]), rows[open_rows]
            evidence[tested] = np.minimum(evidence[tested], found)
        return LinkTable(block, strengths, evidence)[evidence > exponent - math.log(2)]

    weight = paulis.factors.shape[1]
    step = max(_BLOCK_WORDS // (sum(run.planes.shape[2] for run in runs) * 2**weight), 1)
    blocks = [paulis[start : start + step] for start in range(0, len(paulis), step)]
    return LinkTable.join(list((thread_map if len(blocks) > 1 else map)(measure, blocks)))


def _cuts(
    runs: Sequence[Record], paulis: PauliTable, clusters: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each cut of the factors: the Paulis whose clusters it keeps whole, and their tables."""
    counts = [subset_counts(run.planes, len(run), paulis.factors) for run in runs]
    matches, minus = map(np.array, zip(*counts, strict=True))
    owners, everything = clusters[paulis.columns], minus.shape[2] - 1
    for subset in range(1, everything, 2):  # Each cut once: the side that has the first factor.
        side = (subset >> np.arange(owners.shape[1]) & 1).astype(bool)
        splits_a_cluster = (owners[:, side, None] == owners[:, None, ~side]).any(axis=(1, 2))
        rows = np.flatnonzero(~splits_a_cluster)
        first, second = minus[:, rows, subset], minus[:, rows, everything - subset]
        both = (first + second - minus[:, rows, everything]) // 2
        yield rows, np.array([matches[:, rows], first, second, both])


def _connect(columns: np.ndarray, num_columns: int) -> tuple[np.ndarray, np.ndarray]:
    """Kruskal's algorithm over rows of columns, padded with -1: the roots, and the rows it used."""
    parents, used = np.arange(num_columns), np.zeros(len(columns), bool)
    _unite(np.ascontiguousarray(columns, np.int64), parents, used)
    return parents, used


@kernel
def _unite(columns: np.ndarray, parents: np.ndarray, used: np.ndarray) -> None:
    for link in range(len(columns)):
        for place in range(1, columns.shape[1]):
            if columns[link, place] >= 0:
                a, b = _root(parents, columns[link, 0]), _root(parents, columns[link, place])
                if a > b:
                    a, b = b, a
                parents[b] = a
                used[link] |= a != b
    for column in range(len(parents)):  # A parent is never higher, so it has its root already.
        parents[column] = parents[parents[column]]


@subkernel
def _root(parents: np.ndarray, column: int) -> int:
    while parents[column] != column:
        parents[column] = parents[parents[column]]
        column = parents[column]
    return column
