"""The result of ``learn_clusters``."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from qiskit.quantum_info import DensityMatrix

from ...common.checks import check_cells, check_count, check_qubits
from ...common.display import Rows, Summarised
from ...data.labels import brief
from ...data.record import Record
from ...data.records import Samples
from ...io.results import Fields, Saved
from ...paulis.observables import placed_observables
from ...paulis.table import BITS, NO_COLUMN, PauliTable
from ...paulis.transforms import to_matrix, to_table
from ...search.links import LinkTable
from ...tally.marginal import Marginal
from ...tally.terms import calibrate, tally
from ..models import chain as tables
from ..models.bitstrings import as_strings
from ..models.chain import Table
from ..models.kinds import DISTRIBUTION, STATE, Kind
from ..models.report import Report, Reported
from ..refit.model_average import refit
from . import wording
from .parts import ClusterFit, Link, Singles, to_links

Qubits = tuple[int, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Clusters(Reported, Summarised, Saved):
    """The groups of qubits or bits that depend on each other, and the product of their states.

    A cluster of more than 8 qubits or 16 bits has no table. Questions about its inside are
    answered from the record, which is not saved with the result.

    Attributes:
        next_work: The ``max_work`` that links on one more qubit would take, if any could show.
    """

    report: Report
    link_table: LinkTable
    weak_link_table: LinkTable
    fits: tuple[ClusterFit, ...]
    singles: Singles
    next_work: float | None
    record: Record | None = None

    @property
    def kind(self) -> Kind:
        """Whether this is a state or a distribution."""
        return DISTRIBUTION if self.singles.values.shape[1] == 1 else STATE

    @property
    def metric(self) -> str:
        """The distance that ``marginal_bounds`` are stated in."""
        return self.kind.metric

    @cached_property
    def clusters(self) -> tuple[Qubits, ...]:
        """The groups of two or more, each ascending, in order of their first."""
        return tuple(self._qubits(fit.columns) for fit in self.fits)

    @cached_property
    def links(self) -> tuple[Link, ...]:
        """What joins the clusters, strongest first: up to 100,000, and every cluster's tree."""
        return to_links(self.link_table, self.labels)

    @cached_property
    def weak_links(self) -> tuple[Link, ...]:
        """The significant links that ``min_effect`` set aside, strongest first."""
        return to_links(self.weak_link_table, self.labels)

    @property
    def marginal_bounds(self) -> dict[Qubits, float | None]:
        """For each cluster with a table, the most that it is from the true marginal."""
        return {self._qubits(fit.columns): fit.marginal_bound for fit in self.fits}

    @property
    def entangled(self) -> dict[Qubits, bool | None]:
        """For each cluster of qubits, whether the data prove that it holds entanglement.

        False means only that they do not. Above 6 qubits, only the strongest link is tried.
        """
        return {self._qubits(fit.columns): fit.entangled for fit in self.fits}

    @property
    def bloch_vectors(self) -> dict[int, np.ndarray]:
        """Each live qubit's X, Y and Z. A basis that was never measured gives NaN."""
        self._require(STATE, "bloch_vectors", "biases")
        vectors = np.where(self.singles.std_errors < 1, self.singles.values, np.nan)
        pairs = zip(self.labels, vectors, strict=True)
        return {qubit: vector for qubit, vector in pairs if qubit not in self.dead_qubits}

    @property
    def biases(self) -> dict[int, float]:
        """Each bit's chance of reading 1."""
        self._require(DISTRIBUTION, "biases", "bloch_vectors")
        return dict(zip(self.labels, ((1 - self.singles.values[:, 0]) / 2).tolist(), strict=True))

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

    def state(self, qubits: Iterable[int]) -> DensityMatrix:
        """The model's state of up to 10 qubits, in clusters or not. The first is subsystem 0."""
        self._require(STATE, "state", "probabilities")
        return DensityMatrix(to_matrix(self._values(qubits)))

    def probabilities(self, bits: Iterable[int]) -> np.ndarray:
        """The model's table for up to 24 bits. The first is the least significant."""
        self._require(DISTRIBUTION, "probabilities", "state")
        return to_table(self._values(bits)).clip(0)

    def expectation(self, observables: Any, *, qubits: Iterable[int] | None = None) -> Any:
        """The model's value of an observable on the whole register, or an array for a list.

        Args:
            observables: As for ``qiskit_junta.expectation``.
            qubits: The qubit on which each position acts; by default position i acts on qubit i.
        """
        given, paulis = placed_observables(observables, qubits, self.labels)
        self._check_measured(paulis)
        alone = paulis.moved(self._only(self._lone_columns))
        places = alone.bases - self.kind.alphabet.bases[0]
        factors = self.singles.values[alone.columns, places * alone.used]
        values = np.where(alone.used, factors, 1).prod(axis=1)
        for fit in self.fits:
            rows = paulis.touches(fit.columns)
            if rows.any():
                values[rows] *= self._inside(fit, paulis[rows].moved(self._only(fit.columns)))
        totals = given.totals(values)
        return float(totals[0]) if given.single else totals

    def log_probability(self, strings: Any) -> Any:
        """The natural logarithm of the chance of full-width strings. A big cluster is its tree.

        Args:
            strings: A bitstring with bit 0 rightmost or a row of bits, for one number; a list of
                those, or ``Samples``, for an array.
        """
        self._require(DISTRIBUTION, "log_probability", "state")
        samples, single = as_strings(strings, len(self.labels))
        logs = tables.log_probabilities(self._chain, samples)
        return float(logs[0]) if single else logs

    def sample(self, shots: int, *, seed: int | np.random.Generator | None = None) -> Samples:
        """Draw full-width strings from the model. A big cluster is drawn along its tree."""
        self._require(DISTRIBUTION, "sample", "state")
        check_cells(check_count("shots", shots), len(self.labels))
        bits = tables.draw(self._chain, shots, len(self.labels), np.random.default_rng(seed))
        return Samples(bits, qubits=self.labels)

    def summary(self) -> tuple[str, Rows]:
        """The headline and the rows that ``repr`` and Jupyter show."""
        return wording.headline(self), wording.rows(self)

    def highlights(self) -> dict[str, object]:
        """Plain values for other programs."""
        strongest = to_links(self.link_table[:100], self.labels)
        links = [link._asdict() for link in strongest]
        return {"summary": wording.headline(self), "clusters": self.clusters, "links": links}

    def to_stored(self) -> Fields:
        return self.report.to_stored() | {
            "links": self.link_table,
            "weak_links": self.weak_link_table,
            "fits": self.fits,
            "singles": self.singles,
            "next_work": self.next_work,
        }

    @classmethod
    def from_stored(cls, fields: Fields) -> Self:
        return cls(
            report=Report.from_stored(fields),
            link_table=fields["links"],
            weak_link_table=fields["weak_links"],
            fits=fields["fits"],
            singles=fields["singles"],
            next_work=fields["next_work"],
        )

    @cached_property
    def _tree(self) -> LinkTable:
        return self.link_table[self.link_table.spanning(len(self.labels))]

    @cached_property
    def _lone_columns(self) -> list[int]:
        clustered = {column for fit in self.fits for column in fit.columns}
        return [column for column in range(len(self.labels)) if column not in clustered]

    @property
    def _chain(self) -> list[Table]:
        chain = [self.singles.table(column) for column in self._lone_columns]
        for fit in self.fits:
            chain += [fit.table] if fit.table else fit.branches
        return chain

    def _values(self, qubits: Iterable[int]) -> np.ndarray:
        columns, alphabet = self._columns(qubits), self.kind.alphabet
        if len(columns) > alphabet.max_dense:
            raise ValueError(
                f"A table on {len(columns)} {alphabet.unit}s is above the limit of "
                f"{alphabet.max_dense}. Ask for fewer, or for an expectation."
            )
        self._check_measured(PauliTable.singles(columns, alphabet))
        pieces = [self.singles.table(column) for column in columns if column in self._lone_columns]
        for fit in self.fits:
            asked = tuple(column for column in fit.columns if column in columns)
            if asked:
                pieces.append(fit.table or Table(asked, refit(Marginal(self._data(fit), asked))))
        return tables.product_values(pieces, columns, alphabet)

    def _inside(self, fit: ClusterFit, paulis: PauliTable) -> np.ndarray:
        """The values of Paulis that lie within one cluster."""
        if fit.table:
            return fit.table.values[paulis.to_indices(fit.columns, self.kind.alphabet)]
        counts = tally(self._data(fit), paulis)
        if not counts.matches.all():
            name = paulis.name(counts.matches.argmin(), self.labels)
            raise ValueError(f"No snapshot matches {name}, in a cluster too big for a table.")
        values, _ = calibrate(self._data(fit), paulis, counts)
        return values.clip(-1, 1)

    def _data(self, fit: ClusterFit) -> Record:
        if self.record is None:
            raise ValueError(
                f"The cluster {brief(self._qubits(fit.columns))} is too big for a table, and a "
                "saved result does not hold the record. Call learn_clusters on the record again."
            )
        return self.record

    def _check_measured(self, paulis: PauliTable) -> None:
        known = np.zeros((len(self.labels), 3), bool)
        known[:, self.kind.alphabet.bases] = self.singles.std_errors < 1
        missing = np.argwhere(paulis.used & ~known[paulis.columns, paulis.bases])
        if len(missing):
            at = tuple(missing[0])
            factor = PauliTable.from_rows([[(paulis.columns[at], paulis.bases[at])]])
            cause = "holds only Z" if self.kind.alphabet is BITS else "has no signal for it"
            raise ValueError(f"{factor.name(0, self.labels)} is unknown: the record {cause}.")

    def _require(self, kind: Kind, asked: str, instead: str) -> None:
        if self.kind is not kind:
            raise ValueError(f"Clusters of {self.kind.unit}s have no {asked}. Use {instead}.")

    def _only(self, columns: Sequence[int]) -> np.ndarray:
        """The map of columns that drops all others."""
        everything = np.arange(len(self.labels))
        return np.where(np.isin(everything, columns), everything, NO_COLUMN)

    def _qubits(self, columns: Iterable[int]) -> Qubits:
        return tuple(self.labels[column] for column in columns)

    def _columns(self, qubits: Iterable[int]) -> list[int]:
        qubits = check_qubits("qubits", qubits)
        if unknown := set(qubits) - set(self.labels):
            raise ValueError(f"Qubit {min(unknown)} is not among {brief(self.labels)}.")
        return [self.labels.index(qubit) for qubit in qubits]


def members(links: LinkTable, labels: Qubits) -> list[tuple[int, ...]]:
    """The columns of each cluster that the links make, all in the order of their labels."""
    roots, clusters = links.clusters(len(labels)), dict[int, list[int]]()
    for column in np.argsort(labels).tolist():
        clusters.setdefault(roots[column], []).append(column)
    return [tuple(columns) for columns in clusters.values() if len(columns) > 1]
