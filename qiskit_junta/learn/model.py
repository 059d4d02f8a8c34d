"""What every learned junta holds: its report, its table, its evidence and its claims."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ..common.display import Rows, Summarised
from ..data.paulis import PauliTable
from ..estimate.spectrum import PauliSpectrum
from ..io.results import Fields, Saved
from . import stored, wording
from .kinds import Kind
from .report import Report, Reported
from .table import DenseTable


@dataclass(frozen=True, eq=False, repr=False)
class JuntaModel(Reported, Summarised, Saved):
    """The fields that states, distributions and channels share.

    Attributes:
        error_bound: The distance to the truth in ``metric``, at confidence ``1 - delta``, if that
            is a k-junta. ``None`` if the data show that it is not, if the search was cut short, or
            if nothing was found with no k or with ``min_effect``. With ``min_effect`` it is on the
            support's marginal only.
        marginal_bound: The distance to the true marginal on the support. It assumes nothing.
        unexplained: Significant terms that leave the support, the strongest evidence first.
        small_terms: Significant terms that are confidently below ``min_effect``.
        left_out: Qubits with evidence for which there was no room in k.
        relevance: For each column, its best z-score over its threshold. Above 1 is significant.
        k: As given.
        method: As given.
    """

    report: Report
    table: DenseTable
    error_bound: float | None
    marginal_bound: float
    unexplained: PauliSpectrum
    small_terms: PauliSpectrum
    left_out: tuple[int, ...]
    relevance: np.ndarray
    k: int | None
    method: str

    @property
    def kind(self) -> Kind:
        """Whether this is a state, a distribution or a channel."""
        raise NotImplementedError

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
        return self.table.values

    @property
    def estimates(self) -> np.ndarray:
        """The unbiased estimates of the same Paulis."""
        return self.table.estimates

    @property
    def std_errors(self) -> np.ndarray:
        """The standard errors of ``estimates``."""
        return self.table.std_errors

    @property
    def readout_errors(self) -> np.ndarray:
        """The relative standard error of each column's readout factor."""
        return self.table.readout_errors

    @property
    def thresholded(self) -> np.ndarray | None:
        """For the paper's methods, the values before they are made physical."""
        return self.table.thresholded

    @property
    def support(self) -> tuple[int, ...]:
        """The relevant qubits, bits or inputs, ascending."""
        return tuple(self.labels[column] for column in self.columns[self.kind.num_outputs :])

    @cached_property
    def terms(self) -> PauliSpectrum:
        """The unbiased estimate of each term on the support, with its standard error."""
        known = np.flatnonzero(self.std_errors > 0)
        z_scores = abs(self.estimates[known]) / self.std_errors[known]
        return self._spectrum(known[np.argsort(-z_scores, kind="stable")], self.estimates)

    def _spectrum(self, indices: np.ndarray, values: np.ndarray) -> PauliSpectrum:
        paulis = PauliTable.from_indices(indices, self.columns, self.kind.alphabet)
        errors = self.std_errors[indices]
        return PauliSpectrum(paulis, values[indices], errors, self.labels, self.num_inputs)

    def highlights(self) -> dict[str, object]:
        """Plain values for other programs."""
        return {
            "summary": wording.headline(self),
            "support": self.support,
            "error_bound": self.error_bound,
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
    def from_stored(cls, fields: Fields) -> Self:
        return cls(**stored.read_junta(fields))
