"""A sparse model: a list of terms."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...paulis.algebra import values_among
from ...paulis.kinds import STATE, Kind
from ...paulis.table import PauliTable
from ...stats.estimate import Estimate
from ...stats.ranking import leaders
from ...stats.tails import z_threshold
from .dense_table import DenseTable, Terms, check_fits
from .kept_shots import KeptShots

NOT_ESTIMATED = 1.0
"""The standard error of a term that has no estimate of its own."""


@dataclass(frozen=True, eq=False)
class SparseTable:
    """The terms of a model that is not projected onto states. It reads like a ``DenseTable``.

    Attributes:
        kind: What was learned.
        columns: A channel's outputs, then the support.
        terms: By falling size, without the identity.
        readout_errors: The relative standard error of each column's readout factor.
        is_thresholded: Whether the values are those of one of the paper's methods.
        influences: For a channel, the (outputs, inputs) table of influences.
        output_bounds: For a channel, a bound on the error of each output Pauli's terms, in the
            order of a dense table on the outputs.
        kept_shots: For a refitted state or distribution, the shots that answer for other terms.
            Without it, they count as 0.
    """

    kind: Kind
    columns: tuple[int, ...]
    terms: Terms
    readout_errors: np.ndarray
    is_thresholded: bool = False
    influences: Estimate | None = None
    output_bounds: np.ndarray | None = None
    kept_shots: KeptShots | None = None

    @property
    def listed(self) -> np.ndarray:
        """The values of the listed terms as a table, with 0 for all others."""
        return self._spread(self.terms.values, self.columns)

    @cached_property
    def dense(self) -> DenseTable:
        """The nearest valid model as a table, if the support is small enough."""
        listed = self.listed
        free = self.kind.free_terms(len(listed))
        errors = np.where(free, NOT_ESTIMATED, 0.0)
        errors[self.terms.paulis.to_indices(self.columns, self.kind.alphabet)] = (
            self.terms.std_errors
        )
        return DenseTable(
            kind=self.kind,
            columns=self.columns,
            values=self.marginal(self.columns),
            estimates=self._spread(self.terms.estimates, self.columns),
            std_errors=errors,
            readout_errors=self.readout_errors,
            thresholded=listed if self.is_thresholded else None,
        )

    def largest(self, most: int | None = None) -> Terms:
        """The terms by falling size."""
        return self.terms.take(slice(most))

    def clearest(self) -> Terms:
        """The terms that were estimated, the strongest evidence first."""
        known = self.terms.take(self.terms.std_errors != NOT_ESTIMATED)
        return known.take(np.argsort(-abs(known.estimates) / known.std_errors, kind="stable"))

    def leading(self, most: int, delta: float) -> Terms:
        """A few large terms, as ``leaders`` chooses them. The lighter term wins a tie."""
        terms = self.terms.take(self.terms.paulis.distinct(self.terms.values))  # Not by size.
        z = z_threshold(len(terms.values), delta)
        return terms.take(leaders(terms.estimates, terms.std_errors, terms.paulis.weights, z, most))

    def values_of(self, paulis: PauliTable) -> np.ndarray:
        """The model's value of any Paulis."""
        values = values_among(paulis, self.terms.paulis, self.terms.values)
        if self.kept_shots is not None:
            values[values == 0] = self.kept_shots.clear_values(paulis[values == 0])
        return np.where(paulis.weights > 0, values.clip(-1, 1), 1)

    def marginal(self, columns: Sequence[int]) -> np.ndarray:
        """The nearest valid values on a few columns, which for a channel start with its outputs."""
        values = self._spread(self.terms.values, columns)
        if self.kept_shots is not None:
            values = np.where(values == 0, self.kept_shots.clear_marginal(columns), values)
        return self.kind.project(values)

    def as_state(self) -> "SparseTable":
        """A distribution's terms as those of a diagonal state."""
        return replace(self, kind=STATE, kept_shots=self.kept_shots and self.kept_shots.as_shadow())

    def _spread(self, entries: np.ndarray, columns: Sequence[int]) -> np.ndarray:
        """The entries of the terms within these columns, laid out as a dense table."""
        check_fits(self.kind, len(columns))
        inside, alphabet = self.terms.paulis.within(columns), self.kind.alphabet
        table = np.eye(1, alphabet.radix ** len(columns))[0]
        table[self.terms.paulis[inside].to_indices(columns, alphabet)] = entries[inside]
        return table
