"""What every learned junta holds: its report, its table, its evidence and its claims."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...common.checks import check_qubits
from ...data.labels import brief
from ...paulis.kinds import Kind
from ...paulis.spectrum import PauliSpectrum
from ...paulis.table import LETTERS, PauliTable
from ..models.dense_table import DenseTable, Terms
from ..models.report import Report, Reported
from ..models.sparse_table import SparseTable


@dataclass(frozen=True, eq=False, repr=False)
class JuntaFit(Reported):
    """A learned junta's table, evidence and claims. ``JuntaModel`` explains the fields."""

    _report: Report
    _table: DenseTable | SparseTable
    error_bound: float | None
    marginal_bound: float
    typical_error: float | None
    unexplained: PauliSpectrum
    small_terms: PauliSpectrum
    left_out: tuple[int, ...]
    relevance: np.ndarray
    k: int | None
    method: str
    prediction_bound: float | None = None
    _unmeasured: tuple[str, ...] = ()

    @property
    def kind(self) -> Kind:
        """Whether this is a state, a distribution or a channel."""
        return self._table.kind

    @property
    def is_sparse(self) -> bool:
        """Whether the model is a list of terms, whose sum is not projected onto valid ones."""
        return isinstance(self._table, SparseTable)

    @property
    def is_crowded(self) -> bool:
        """Whether the register is far from mostly mixed, so that ``learn_clusters`` suits it."""
        return self._report.crowded

    @property
    def metric(self) -> str:
        """The distance that the bounds are stated in."""
        return self.kind.metric

    @property
    def unit(self) -> str:
        """What the support is made of: "qubit", "bit" or "input"."""
        return self.kind.unit

    @property
    def columns(self) -> tuple[int, ...]:
        """The columns of the model, subsystem 0 first."""
        return self._table.columns

    @property
    def values(self) -> np.ndarray:
        """The model's Tr(rho P) for every Pauli on its columns.

        Subsystem i is digit i of the index in base 4, with I, X, Y, Z as 0 to 3; for a
        distribution, in base 2.
        """
        return self._table.dense.values

    @property
    def estimates(self) -> np.ndarray:
        """The unbiased estimates of the same Paulis."""
        return self._table.dense.estimates

    @property
    def std_errors(self) -> np.ndarray:
        """The standard errors of ``estimates``."""
        return self._table.dense.std_errors

    @property
    def readout_errors(self) -> np.ndarray:
        """The relative standard error of each column's readout factor."""
        return self._table.readout_errors

    @property
    def thresholded(self) -> np.ndarray | None:
        """For the paper's methods, the values before they are made physical."""
        return self._table.dense.thresholded

    @property
    def support(self) -> tuple[int, ...]:
        """The relevant qubits, bits or inputs, ascending."""
        return tuple(self.labels[column] for column in self.columns[self.kind.num_outputs :])

    @cached_property
    def terms(self) -> PauliSpectrum:
        """The unbiased estimate of each of the model's terms, with its standard error."""
        terms = self._table.clearest()
        return self._spectrum(terms, terms.estimates)

    @cached_property
    def spectrum(self) -> PauliSpectrum:
        """The model's values that are not 0, the largest first, with their estimates' errors."""
        terms = self._table.largest()
        return self._spectrum(terms, terms.values)

    @cached_property
    def _unmeasured_factors(self) -> PauliTable:
        """The factors that the plan never measures, from ``_unmeasured``: each column's letters."""
        return PauliTable.from_rows(
            [(column, LETTERS.index(letter))]
            for column, letters in enumerate(self._unmeasured)
            for letter in letters
        )

    def _check_measured(self, paulis: PauliTable) -> None:
        """Refuse to answer from terms that the plan never measures."""
        unknown = self._unmeasured_factors[self._unmeasured_factors.shares_factor(paulis)]
        if len(unknown):
            ((column, basis),) = next(iter(unknown))
            raise ValueError(
                f"The answer depends on {LETTERS[basis]} of {self.unit} {self.labels[column]}, "
                "which this record's plan never measures. Measure again with the default plan."
            )

    def _spectrum(self, terms: Terms, values: np.ndarray) -> PauliSpectrum:
        return PauliSpectrum(terms.paulis, values, terms.std_errors, self.labels, self.num_inputs)

    def _marginal(self, qubits: Iterable[int]) -> np.ndarray:
        """The values on a channel's outputs and then on these qubits, bits or inputs."""
        known = self.labels[: self.num_inputs or None]
        columns = list(self.columns[: self.kind.num_outputs])
        for qubit in check_qubits(f"{self.unit}s", qubits):
            if qubit not in known:
                raise ValueError(f"The record has {self.unit}s {brief(known)}, but not {qubit}.")
            columns.append(known.index(qubit))
        return self._table.marginal(columns)
