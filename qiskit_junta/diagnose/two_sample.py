"""Chernoff's two-sample test: whether a Pauli differs between a record and its reference."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..data.record import Record
from ..paulis.table import NO_COLUMN, Index, PauliTable
from ..stats.tails import sign_divergence
from ..tally.readout import calibrate, readout
from ..tally.terms import Moments, moments

_ROUNDS = 30  # Each cuts the range of the common value by a third.
_ROUNDING = 1e-6  # How far an exact value may be off.


@dataclass(frozen=True)
class Observed:
    """What a record or an exact reference says about some Paulis.

    Attributes:
        values: Their values, with the readout undone.
        std_errors: The standard errors of those.
        means: Their raw mean signs.
        counts: How many independent signs each mean is worth; ``None`` for exact values.
        least_shrinks: The least that the readout may multiply each value by,
        most_shrinks: and the most.
    """

    values: np.ndarray
    std_errors: np.ndarray
    means: np.ndarray
    counts: np.ndarray | None
    least_shrinks: np.ndarray
    most_shrinks: np.ndarray

    @classmethod
    def exact(cls, values: np.ndarray) -> Self:
        """Known values."""
        ones = np.ones(len(values))
        return cls(values, 0 * ones, values, None, ones, ones)

    @classmethod
    def measured(
        cls, record: Record, paulis: PauliTable, exponents: np.ndarray, bounds: np.ndarray
    ) -> Self:
        """From a record, given each test's exponent and each readout factor's relative bound."""
        found = moments(record, paulis)
        raw, shrinks = found.tally(record), readout(record).shrinks(paulis)
        least, most = paulis.product((1 - bounds).clip(0)), paulis.product(1 + bounds)
        if record.groups is None:
            counts = found.matches
        elif record.design.shared == ("twirl",) and record.calibration is not None:
            counts = _twirled_signs(
                record, paulis, found, 1 - readout(record).factors * (1 - bounds)
            )
        else:
            counts = _independent_signs(found, exponents)
        values, errors = calibrate(record, paulis, raw)
        return cls(values, errors, raw.means, counts, shrinks * least, shrinks * most)

    def __getitem__(self, index: Index) -> Self:
        return type(self)(
            self.values[index],
            self.std_errors[index],
            self.means[index],
            None if self.counts is None else self.counts[index],
            self.least_shrinks[index],
            self.most_shrinks[index],
        )

    def chernoff_exponent(self, values: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """Chernoff's exponent for means so far above (+1) or below (-1) what these values give."""
        if self.counts is None:
            return np.zeros(len(values))
        values, means = directions * values, directions * self.means
        highest = np.maximum(self.least_shrinks * values, self.most_shrinks * values) + _ROUNDING
        return self.counts * sign_divergence(means, highest.clip(-1 + _ROUNDING, means))


def margins(first: Observed, second: Observed, exponents: np.ndarray) -> np.ndarray:
    """Each Pauli's evidence of a difference over its threshold, so that above 1 is significant.

    The evidence is the least sum of both Chernoff exponents, over all common values. At the true
    value each side's is at most an exponential variable, so their sum passes x in either direction
    with chance 2 (1 + x) exp(-x). The threshold keeps that below 2 exp(-exponent).
    """
    directions = np.where(first.values > second.values, 1, -1)
    if second.counts is None:
        return first.chernoff_exponent(second.values, directions) / exponents
    thresholds = exponents + np.log1p(2 * exponents)
    midpoints = (first.values + second.values) / 2
    evidence = first.chernoff_exponent(midpoints, directions) + second.chernoff_exponent(
        midpoints, -directions
    )
    open_cases = np.flatnonzero(evidence > thresholds)
    evidence[open_cases] = _least(first[open_cases], second[open_cases], directions[open_cases])
    return evidence / thresholds


def too_few_signs(first: Observed, second: Observed, exponents: np.ndarray) -> np.ndarray:
    """Which Paulis would not pass even if the record had +-1, against the reference's sign."""
    opposite = np.where(second.values > 0, -1.0, 1.0)
    means = opposite * first.least_shrinks
    return margins(replace(first, values=opposite, means=means), second, exponents) <= 1


def resolution(first: Observed, second: Observed, exponents: np.ndarray) -> float:
    """About the largest difference that one of these Paulis could have with an even chance to hide.

    It is 2, the most that values can differ by, if one was never measured.
    """
    sides = [side for side in (first, second) if side.counts is not None]
    with np.errstate(divide="ignore"):
        variances = sum(1 / (side.counts * side.least_shrinks**2) for side in sides)
        slack = sum(
            abs(side.values) * (1 - side.least_shrinks / side.most_shrinks) for side in sides
        )
    thresholds = exponents + (len(sides) - 1) * np.log1p(2 * exponents)
    return min(float(np.max(np.sqrt(2 * thresholds * variances) + slack / 2)), 2.0)


def _least(first: Observed, second: Observed, directions: np.ndarray) -> np.ndarray:
    """The least sum of exponents, by ternary search between the two sides' values.

    It is convex from -1 to 0 and from 0 to 1, but not across those points. Undoing the readout can
    put a side's value beyond 1, where no true value lies.
    """

    def chernoff_exponent(values: np.ndarray) -> np.ndarray:
        return first.chernoff_exponent(values, directions) + second.chernoff_exponent(
            values, -directions
        )

    def least_between(low: float, high: float) -> np.ndarray:
        start, end = first.values.clip(low, high), second.values.clip(low, high)
        for _ in range(_ROUNDS):
            near, far = (2 * start + end) / 3, (start + 2 * end) / 3
            keep_start = chernoff_exponent(near) < chernoff_exponent(far)
            start, end = np.where(keep_start, start, near), np.where(keep_start, far, end)
        return chernoff_exponent((start + end) / 2)

    return np.minimum(least_between(-1, 0), least_between(0, 1))


def _independent_signs(found: Moments, exponents: np.ndarray) -> np.ndarray:
    """How many independent signs would scatter as the groups do: at least one for each group.

    A rare kind of group may not have come up yet. As in Bernstein's inequality, the variance allows
    for ``exponent`` of them, which leaves few groups no more than one sign each.
    """
    variances = found.scatter + 2 * exponents / np.maximum(found.units, 1) ** 2
    return np.clip((1 - found.means**2) / variances, found.units, found.matches)


def _twirled_signs(
    record: Record, paulis: PauliTable, found: Moments, asymmetries: np.ndarray
) -> np.ndarray:
    """The same for groups that share only a twirl, given which their shots are independent.

    A twirl adds +-a to a qubit's mean sign, where a = P(0|1) - P(1|0) is at most 1 minus its
    readout factor. So the variance between groups is known however few they are. It is the sum,
    over the sets S of a Pauli's qubits, of (product of a over S)^2 (mean sign of the rest)^2.
    Where S has several qubits, that mean is taken to be 1.
    """
    squares = paulis.lookup(asymmetries**2, 0)
    between = (1 + squares).prod(axis=1) - 1 - squares.sum(axis=1)
    for place, square in enumerate(squares.T):
        columns = np.where(np.arange(squares.shape[1]) == place, NO_COLUMN, paulis.columns)
        between += (
            square * moments(record, PauliTable.from_columns(columns, paulis.bases)).means ** 2
        )
    # Signs that all agree show no variance, but the readout's errors could have given them some.
    of_one_sign = np.maximum(
        1 - found.means**2, 1 - paulis.product(1 - asymmetries.clip(max=1)) ** 2
    )
    most = of_one_sign / np.maximum(found.matches, 1) + between / np.maximum(found.units, 1)
    return np.clip(of_one_sign / np.maximum(found.scatter, most), found.units, found.matches)
