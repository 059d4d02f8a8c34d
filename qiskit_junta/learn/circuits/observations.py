"""What a fit takes from records: the sums of signs of some terms, in independent batches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...common.randomness import fixed_permutation
from ...data.record import R, Record
from ...paulis.table import PauliTable
from ...tally.readout import check_alive, readout
from ...tally.terms import moments

BATCHES = 128
"""The shots' covariance is read off so many batches, which gives an error bar to within 6%."""

HELD_OUT = range(0, BATCHES, 4)
TRAINING = [batch for batch in range(BATCHES) if batch not in HELD_OUT]

MIN_GROUPS = 20
"""With fewer, the check would have less than five batches."""


def batch_numbers(record: Record) -> np.ndarray:
    """Each shot's batch. A group stays together."""
    if record.num_groups < MIN_GROUPS:
        raise ValueError(
            f"A fit and its check need at least {MIN_GROUPS} independent shots or groups of shots, "
            f"but the record has {record.num_groups}. Measure more settings."
        )
    return (fixed_permutation(record.num_groups) % BATCHES)[record.group_numbers()]


def split(record: R) -> tuple[R, R]:
    """The training shots, and those that the check holds out."""
    is_held = np.isin(batch_numbers(record), HELD_OUT)
    return record[~is_held], record[is_held]


class Counts(NamedTuple):
    """Each term's sum of signs, its matching shots, and the factor by which readout shrinks it."""

    sums: np.ndarray
    matches: np.ndarray
    shrinks: np.ndarray

    @property
    def values(self) -> np.ndarray:
        """The calibrated mean signs, or 0 where no shot matches."""
        return self.sums / np.maximum(self.matches, 1) / self.shrinks

    @property
    def weights(self) -> np.ndarray:
        """One over the variance of ``values``, if the signs were fair and independent."""
        return self.matches * self.shrinks**2

    def weighted_residuals(self, values: np.ndarray) -> np.ndarray:
        """Weight times (seen - predicted). It adds up over batches."""
        return self.weights * (self.values - values)


@dataclass(frozen=True, eq=False)
class Observations:
    """Terms to fit, on one record or several. Arrays run over all records' terms, end to end."""

    parts: Sequence[tuple[Record, PauliTable]]

    def __post_init__(self) -> None:
        for record, terms in self.parts:
            check_alive(record, terms.columns)

    @classmethod
    def of(cls, record: Record, terms: PauliTable) -> "Observations":
        """For a single record."""
        return cls([(record, terms)])

    @cached_property
    def whole(self) -> Counts:
        """The counts of all shots."""
        return self._counts([record for record, _ in self.parts])

    @cached_property
    def training(self) -> Counts:
        """The counts of the shots that are not held out."""
        return self._counts([split(record)[0] for record, _ in self.parts])

    @property
    def held_out_shots(self) -> int:
        """How many shots are held out."""
        return sum(len(split(record)[1]) for record, _ in self.parts)

    def batches(self, which: Sequence[int] = range(BATCHES)) -> Iterator[Counts]:
        """Those of these batches that hold shots, each with its share of every record."""
        numbers = [batch_numbers(record) for record, _ in self.parts]
        for batch in np.intersect1d(which, np.concatenate(numbers)):
            shares = [
                record[own == batch] if batch in own else None
                for (record, _), own in zip(self.parts, numbers, strict=True)
            ]
            yield self._counts(shares)

    def qubits_of(self, term: int) -> tuple[int, ...]:
        """The labels of the qubits that a term touches, ascending."""
        for record, terms in self.parts:
            if term < len(terms):
                (factors,) = terms[[term]]
                return tuple(sorted({record.qubits[column] for column, _ in factors}))
            term -= len(terms)
        raise IndexError(term)

    @cached_property
    def _shrinks(self) -> np.ndarray:
        return np.concatenate([readout(record).shrinks(terms) for record, terms in self.parts])

    def _counts(self, shares: Sequence[Record | None]) -> Counts:
        tallies = [
            np.zeros((2, len(terms))) if share is None else _sums_and_matches(share, terms)
            for share, (_, terms) in zip(shares, self.parts, strict=True)
        ]
        sums, matches = np.hstack(tallies)
        return Counts(sums, matches, self._shrinks)


def _sums_and_matches(record: Record, terms: PauliTable) -> np.ndarray:
    ungrouped = record.changed(record.planes, len(record), groups=None)  # Groups cost time.
    return np.array(moments(ungrouped, terms)[:2])
