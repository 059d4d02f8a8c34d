"""What every learned junta holds: its report, its table, its evidence and its claims."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ...common.checks import check_qubits
from ...common.display import Rows, Summarised
from ...data.labels import brief
from ...io.results import Fields, Saved
from ...paulis.spectrum import PauliSpectrum
from ..models.dense_table import DenseTable, Terms
from ..models.kinds import Kind
from ..models.report import Report, Reported
from ..models.sparse_table import SparseTable
from . import stored, wording


@dataclass(frozen=True, eq=False, repr=False)
class JuntaModel(Reported, Summarised, Saved):
    """The fields that states, distributions and channels share.

    A model is *dense*, with a value for every Pauli on its support, or *sparse*, with a list of
    terms. For a sparse one, ``values`` and the other tables are made when first asked for.

    Attributes:
        error_bound: The distance to the truth on the whole register, in ``metric``, at confidence
            ``1 - delta``. It assumes a k-junta, so it is ``None`` without k, if the data show more
            than k qubits, if the search was cut short, or if k is too large for a dense table.
            A channel also has one, in any of these cases but the second, if its model holds enough
            weight. With ``min_effect`` it is on the support's marginal only.
        marginal_bound: The distance to the true marginal on the support. It assumes nothing.
        typical_error: The distance to expect on the support: an estimate, not a bound. ``None`` in
            a result that was saved without one.
        unexplained: Significant terms that leave the support, the strongest evidence first.
        small_terms: Significant terms that are confidently below ``min_effect``.
        left_out: Qubits with evidence for which there was no room in k.
        relevance: For each column, its best z-score over its threshold. Above 1 is significant.
        k: As given.
        method: As given.
    """

    report: Report
    table: DenseTable | SparseTable
    error_bound: float | None
    marginal_bound: float
    typical_error: float | None
    unexplained: PauliSpectrum
    small_terms: PauliSpectrum
    left_out: tuple[int, ...]
    relevance: np.ndarray
    k: int | None
    method: str

    @property
    def kind(self) -> Kind:
        """Whether this is a state, a distribution or a channel."""
        return self.table.kind

    @property
    def is_sparse(self) -> bool:
        """Whether the model is a list of terms, whose sum is not projected onto valid ones."""
        return isinstance(self.table, SparseTable)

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
        return self.table.columns

    @property
    def values(self) -> np.ndarray:
        """The model's Tr(rho P) for every Pauli on its columns.

        Subsystem i is digit i of the index in base 4, with I, X, Y, Z as 0 to 3; for a
        distribution, in base 2.
        """
        return self.table.dense.values

    @property
    def estimates(self) -> np.ndarray:
        """The unbiased estimates of the same Paulis."""
        return self.table.dense.estimates

    @property
    def std_errors(self) -> np.ndarray:
        """The standard errors of ``estimates``."""
        return self.table.dense.std_errors

    @property
    def readout_errors(self) -> np.ndarray:
        """The relative standard error of each column's readout factor."""
        return self.table.readout_errors

    @property
    def thresholded(self) -> np.ndarray | None:
        """For the paper's methods, the values before they are made physical."""
        return self.table.dense.thresholded

    @property
    def support(self) -> tuple[int, ...]:
        """The relevant qubits, bits or inputs, ascending."""
        return tuple(self.labels[column] for column in self.columns[self.kind.num_outputs :])

    @cached_property
    def terms(self) -> PauliSpectrum:
        """The unbiased estimate of each of the model's terms, with its standard error."""
        terms = self.table.clearest()
        return self._spectrum(terms, terms.estimates)

    @cached_property
    def spectrum(self) -> PauliSpectrum:
        """The model's values that are not 0, the largest first, with their estimates' errors."""
        terms = self.table.largest()
        return self._spectrum(terms, terms.values)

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
        return self.table.marginal(columns)

    def highlights(self) -> dict[str, object]:
        """Plain values for other programs."""
        return {
            "summary": wording.headline(self),
            "support": self.support,
            "error_bound": self.error_bound,
            "marginal_bound": self.marginal_bound,
            "typical_error": self.typical_error,
            "metric": self.metric,
            "left_out": self.left_out,
            "unexplained": self.unexplained[:100].to_sparse_list(),
        }

    def summary(self) -> tuple[str, Rows]:
        """The headline and the rows that ``repr`` and Jupyter show."""
        return wording.headline(self), wording.rows(self, self._details())

    def _details(self) -> Rows:
        return []

    def to_stored(self) -> Fields:
        return stored.write_junta(self)

    @classmethod
    def _kind_in(cls, fields: Fields) -> Kind:
        raise NotImplementedError

    @classmethod
    def from_stored(cls, fields: Fields) -> Self:
        return cls(**stored.read_junta(fields, cls._kind_in(fields)))
