"""A dense model: a value for every Pauli on a few columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...paulis.kinds import STATE, Kind, kind_of
from ...paulis.table import PauliTable
from ...paulis.transforms import local, outer
from ...stats.ranking import leaders
from ...stats.tails import z_threshold
from ...tally.marginal import Marginal
from ...tally.readout import readout

_ROUNDING = 1e-12  # A smaller value is 0.


class Terms(NamedTuple):
    """Paulis with a model's values, and with unbiased estimates and their standard errors."""

    paulis: PauliTable
    values: np.ndarray
    estimates: np.ndarray
    std_errors: np.ndarray

    def take(self, rows: np.ndarray | slice) -> "Terms":
        """Some of the terms."""
        return Terms(
            self.paulis[rows], self.values[rows], self.estimates[rows], self.std_errors[rows]
        )


@dataclass(frozen=True, eq=False)
class DenseTable:
    """A fitted model beside the estimates that it was fitted to.

    ``JuntaModel`` explains most fields.

    Attributes:
        faint_share: For a channel, the part of the expected squared error that is in terms too
            faint to have been fitted.
        start_factors: Those of the record's ``Readout``, if its preparation error is not known.
    """

    kind: Kind
    columns: tuple[int, ...]
    values: np.ndarray
    estimates: np.ndarray
    std_errors: np.ndarray
    readout_errors: np.ndarray
    thresholded: np.ndarray | None = None
    output_bounds: np.ndarray | None = None
    faint_share: float = 0.0
    start_factors: np.ndarray | None = None

    @classmethod
    def of(
        cls, marginal: Marginal, values: np.ndarray, thresholded: np.ndarray | None = None
    ) -> "DenseTable":
        """The table for values that were fitted to this marginal."""
        kind, calibrated = kind_of(marginal.record), readout(marginal.record)
        free = kind.free_terms(len(values))
        return cls(
            kind=kind,
            columns=tuple(marginal.columns),
            values=values,
            estimates=np.where(free, marginal.values, values),
            std_errors=marginal.std_errors * free,
            readout_errors=calibrated.relative_errors[marginal.columns],
            thresholded=thresholded,
            start_factors=None if calibrated.is_split_known else calibrated.start_factors,
        )

    @property
    def dense(self) -> "DenseTable":
        """Itself."""
        return self

    def largest(self, most: int | None = None) -> Terms:
        """The terms that are not 0, without the identity, by falling size."""
        held = np.flatnonzero(abs(self.values) > _ROUNDING)[1:]
        return self._terms(held[np.argsort(-abs(self.values[held]), kind="stable")[:most]])

    def clearest(self) -> Terms:
        """The terms that were estimated, the strongest evidence first."""
        known = np.flatnonzero(self.std_errors > 0)
        z_scores = abs(self.estimates[known]) / self.std_errors[known]
        return self._terms(known[np.argsort(-z_scores, kind="stable")])

    def leading(self, most: int, delta: float) -> Terms:
        """A few large terms, as ``leaders`` chooses them. The lighter term wins a tie."""
        is_factor = np.arange(self.kind.alphabet.radix).clip(max=1).astype(np.int8)
        weights = outer([is_factor] * len(self.columns), np.add)
        held = np.flatnonzero(abs(self.values) > _ROUNDING)[1:]
        z = z_threshold(len(held), delta)
        picks = leaders(self.estimates[held], self.std_errors[held], weights[held], z, most)
        return self._terms(held[picks])

    def values_of(self, paulis: PauliTable) -> np.ndarray:
        """The model's value of any Paulis."""
        indices = paulis.to_indices(self.columns, self.kind.alphabet)
        return self.values[indices] * paulis.within(self.columns)

    def marginal(self, columns: Sequence[int]) -> np.ndarray:
        """The values on any few columns, which for a channel start with its outputs."""
        check_fits(self.kind, len(columns))
        radix = self.kind.alphabet.radix
        strides = {column: radix**place for place, column in enumerate(self.columns)}
        digits = np.arange(radix)
        indices = outer([digits * strides.get(column, 0) for column in columns], np.add)
        inside = outer([(digits == 0) | (column in strides) for column in columns])
        return self.values[indices] * inside

    def as_state(self) -> "DenseTable":
        """A distribution's table as that of a diagonal state."""
        check_fits(STATE, len(self.columns))

        def as_paulis(parities: np.ndarray) -> np.ndarray:
            return local([np.eye(4)[:, [0, 3]]] * len(self.columns), parities)  # Of I and Z.

        return replace(
            self,
            kind=STATE,
            values=as_paulis(self.values),
            estimates=as_paulis(self.estimates),
            std_errors=as_paulis(self.std_errors),
            thresholded=None if self.thresholded is None else as_paulis(self.thresholded),
        )

    def _terms(self, indices: np.ndarray) -> Terms:
        paulis = PauliTable.from_indices(indices, self.columns, self.kind.alphabet)
        return Terms(
            paulis, self.values[indices], self.estimates[indices], self.std_errors[indices]
        )


def check_fits(kind: Kind, num_columns: int) -> None:
    """Refuse a table over more columns than the limit."""
    limit, units = kind.alphabet.max_dense, f"{kind.alphabet.unit}s"
    if num_columns > limit:
        raise ValueError(
            f"A dense table on {num_columns} {units} is above the limit of {limit} {units}. "
            f"Ask for the marginal on fewer {kind.unit}s."
        )
