"""The result of ``learn_clusters``."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import DensityMatrix

from ...common.display import Rows, Summarised
from ...data.labels import brief
from ...data.records import Samples
from ...io.results import Fields, Saved
from ...paulis.kinds import DISTRIBUTION, STATE, Kind
from ...paulis.observables import placed_observables
from ...paulis.table import BITS, NO_COLUMN, PauliTable
from ...paulis.transforms import to_matrix, to_table
from ..models.bitstrings import as_strings
from ..models.chain import Chain, Table, product_values
from ..models.kept_shots import KeptShots
from ..models.report import Report
from ..refit.model_average import refit
from ..synthesis.distributions import chain_circuit
from ..synthesis.states import product_circuit
from . import wording
from .partition import Partition
from .parts import ClusterFit, to_links


class Clusters(Partition, Summarised, Saved):
    """The groups of qubits or bits that depend on each other, and the product of their states.

    A cluster of more than 8 qubits or 16 bits has no table. Questions about its inside are
    answered from the shots on its qubits, which the result keeps and saves.

    Attributes:
        next_work: The ``max_work`` that links on one more qubit would take, if any could show.
    """

    @property
    def bloch_vectors(self) -> dict[int, np.ndarray]:
        """Each live qubit's X, Y and Z. A basis that was never measured gives NaN."""
        self._require(STATE, "bloch_vectors", "biases")
        vectors = np.where(self._singles.std_errors < 1, self._singles.values, np.nan)
        pairs = zip(self.labels, vectors, strict=True)
        return {qubit: vector for qubit, vector in pairs if qubit not in self.dead_qubits}

    @property
    def biases(self) -> dict[int, float]:
        """Each bit's chance of reading 1."""
        self._require(DISTRIBUTION, "biases", "bloch_vectors")
        return dict(zip(self.labels, ((1 - self._singles.values[:, 0]) / 2).tolist(), strict=True))

    def state(self, qubits: Iterable[int]) -> DensityMatrix:
        """The model's state of up to 10 qubits, in clusters or not. The first is subsystem 0."""
        self._require(STATE, "state", "probabilities")
        return DensityMatrix(to_matrix(self._values(qubits)))

    def probabilities(self, bits: Iterable[int]) -> np.ndarray:
        """The model's table for up to 24 bits. The first is the least significant."""
        self._require(DISTRIBUTION, "probabilities", "state")
        return to_table(self._values(bits)).clip(0)

    def marginal(self, qubits: Iterable[int]) -> DensityMatrix | np.ndarray:
        """``state`` for qubits, and ``probabilities`` for bits, as a junta's ``marginal`` gives."""
        return self.state(qubits) if self.kind is STATE else self.probabilities(qubits)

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
        factors = self._singles.values[alone.columns, places * alone.used]
        values = np.where(alone.used, factors, 1).prod(axis=1)
        for fit in self._fits:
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
        logs = self._chain.log_probabilities(samples)
        return float(logs[0]) if single else logs

    def sample(self, shots: int, *, seed: int | np.random.Generator | None = None) -> Samples:
        """Draw full-width strings from the model. A big cluster is drawn along its tree."""
        self._require(DISTRIBUTION, "sample", "state")
        return Samples(self._chain.draw(shots, np.random.default_rng(seed)), qubits=self.labels)

    def to_circuit(self) -> QuantumCircuit:
        """A circuit for the whole model: a qubit for each label, ascending, and then ancillas.

        For bits, measuring it draws as ``sample`` does. A dead qubit comes out maximally mixed.
        """
        columns = self._columns(sorted(self.labels))
        if self.kind is DISTRIBUTION:
            return chain_circuit(self._chain, columns)
        live = set(self.labels) - set(self.dead_qubits)
        self._check_measured(PauliTable.singles(self._columns(live)))
        tables = [Table(tuple(self._columns(part)), self._values(part)) for part in self.clusters]
        return product_circuit([*tables, *map(self._singles.table, self._lone_columns)], columns)

    def summary(self) -> tuple[str, Rows]:
        """The headline and the rows that ``repr`` and Jupyter show."""
        return wording.headline(self), wording.rows(self)

    def highlights(self) -> dict[str, object]:
        """Plain values for other programs."""
        strongest = to_links(self._link_table[:100], self.labels)
        links = [link._asdict() for link in strongest]
        return {"summary": wording.headline(self), "clusters": self.clusters, "links": links}

    def to_stored(self) -> Fields:
        return self._report.to_stored() | {
            "links": self._link_table,
            "weak_links": self._weak_link_table,
            "fits": self._fits,
            "singles": self._singles,
            "next_work": self.next_work,
            "kept_shots": self._kept_shots,
        }

    @classmethod
    def from_stored(cls, fields: Fields) -> Self:
        return cls(
            _report=Report.from_stored(fields),
            _link_table=fields["links"],
            _weak_link_table=fields["weak_links"],
            _fits=fields["fits"],
            _singles=fields["singles"],
            next_work=fields["next_work"],
            _kept_shots=fields.get("kept_shots"),
        )

    @cached_property
    def _lone_columns(self) -> list[int]:
        clustered = {column for fit in self._fits for column in fit.columns}
        return [column for column in range(len(self.labels)) if column not in clustered]

    @cached_property
    def _chain(self) -> Chain:
        chain = [self._singles.table(column) for column in self._lone_columns]
        for fit in self._fits:
            chain += [fit.table] if fit.table else fit.branches
        return Chain(chain, len(self.labels))

    def _values(self, qubits: Iterable[int]) -> np.ndarray:
        columns, alphabet = self._columns(qubits), self.kind.alphabet
        if len(columns) > alphabet.max_dense:
            raise ValueError(
                f"A table on {len(columns)} {alphabet.unit}s is above the limit of "
                f"{alphabet.max_dense}. Ask for fewer, or for an expectation."
            )
        self._check_measured(PauliTable.singles(columns, alphabet))
        pieces = [self._singles.table(column) for column in columns if column in self._lone_columns]
        for fit in self._fits:
            asked = tuple(column for column in fit.columns if column in columns)
            if asked:
                pieces.append(fit.table or Table(asked, refit(self._shots(fit).on(asked))))
        return product_values(pieces, columns, alphabet)

    def _inside(self, fit: ClusterFit, paulis: PauliTable) -> np.ndarray:
        """The values of Paulis that lie within one cluster."""
        if fit.table:
            return fit.table.values[paulis.to_indices(fit.columns, self.kind.alphabet)]
        counts, values = self._shots(fit).tally(paulis)
        if not counts.matches.all():
            name = paulis.name(counts.matches.argmin(), self.labels)
            raise ValueError(f"No snapshot matches {name}, in a cluster too big for a table.")
        return values.clip(-1, 1)

    def _shots(self, fit: ClusterFit) -> KeptShots:
        if self._kept_shots is None:
            raise ValueError(
                f"The cluster {brief(self._qubits(fit.columns))} is too big for a table, and a "
                "result of version 2 holds no shots. Call learn_clusters on the record again."
            )
        return self._kept_shots

    def _check_measured(self, paulis: PauliTable) -> None:
        known = np.zeros((len(self.labels), 3), bool)
        known[:, self.kind.alphabet.bases] = self._singles.std_errors < 1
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
