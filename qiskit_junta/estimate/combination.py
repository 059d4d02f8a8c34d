"""Estimates of some Paulis, and the standard error of any weighted sum of them.

Terms share snapshots, so their errors are correlated. Rather than build their covariance, add up
what each snapshot contributes to the sum's error, and take the scatter of that over the groups.
"""

import math
from functools import cached_property, reduce

import numpy as np
from numba import njit

from ..common.checks import check_choice
from ..common.parallel import thread_map
from ..data.paulis import PauliTable
from ..data.records import Shadow
from .popcount import popcount
from .readout import readout
from .terms import (
    Moments,
    calibrate,
    in_group_order,
    independent_units,
    match,
    moments,
    student,
)


class TermEstimates:
    """Calibrated estimates of the Paulis in a table.

    Args:
        shadow: The record.
        paulis: A row with no factor is the identity.
        method: ``"matched"`` divides a Pauli's sum of signs by its number of matching snapshots;
            ``"paper"``, by the number expected from uniform bases.

    Attributes:
        values: Tr(rho P) for each.
        shrinks: The factor by which readout shrinks each.
        rates: What each sum was divided by, over the number of snapshots.
    """

    def __init__(self, shadow: Shadow, paulis: PauliTable, method: str = "matched") -> None:
        self.paper = check_choice("method", method, ("matched", "paper")) == "paper"
        self.shadow, self._ends = in_group_order(shadow)
        self.paulis, self.weights = paulis, paulis.weights
        check_alive(shadow, paulis.columns)
        self.moments = self._count()
        if self.paper:
            self.rates = 3.0**-self.weights
            self._check_uniform()
        else:
            self.rates = self.moments.matches / len(shadow)
            self.require(self.moments.matches > 0, "No snapshot matches")
        self.shrinks = readout(shadow).shrinks(paulis)
        self.values = self.moments.sums / (self.rates * len(shadow) * self.shrinks)

    def name(self, term: int | np.integer) -> str:
        """A term for a message."""
        return self.paulis.name(term, self.shadow.qubits)

    def require(self, enough: np.ndarray, complaint: str) -> None:
        """Name the first term for which there are not enough data."""
        if not enough.all():
            others = f" (or {(~enough).sum() - 1:,} other terms)" if (~enough).sum() > 1 else ""
            raise ValueError(
                f"{complaint} the term {self.name(enough.argmin())}{others}. Take more snapshots, "
                "or use a plan that covers it. For uniformly random bases, method='paper' needs "
                "no match."
            )

    @cached_property
    def std_errors(self) -> np.ndarray:
        """The standard error of each value; for the paper's method, a slight overestimate."""
        if self.paper:
            gains = (self.weights > 0) / (self.rates * len(self.shadow) * self.shrinks)
            return np.sqrt(np.maximum(self.moments.yy, 1)) * gains
        raw = self.moments.tally(self.shadow.groups is not None)
        return calibrate(self.shadow, self.paulis, raw)[1] * (self.weights > 0)

    def sum_error(self, terms: slice, coefficients: np.ndarray) -> float:
        """The standard error of ``coefficients @ values[terms]``."""
        scales = coefficients / self.shrinks[terms] * (self.weights[terms] > 0)
        if not scales.any():
            return 0.0
        variance = (self._paper_variance if self.paper else self._matched_variance)(terms, scales)
        if self.shadow.calibration is not None:
            # A qubit's factor is shared by all of its terms.
            parts = coefficients * self.values[terms]
            slopes = self.paulis[terms].column_totals(parts, self.shadow.num_qubits)
            variance += ((slopes * self._relative_errors) ** 2).sum()
        return math.sqrt(variance)

    @cached_property
    def _relative_errors(self) -> np.ndarray:
        return readout(self.shadow).relative_errors

    def _matched_variance(self, terms: slice, scales: np.ndarray) -> float:
        own = Moments(*(field[terms] for field in self.moments))
        residuals = np.array([1, -1]) - (own.sums / own.matches)[:, None]
        gains = scales * np.sqrt(own.groups / np.maximum(own.groups - 1, 1)) / own.matches
        errors = self._by_group(terms, gains[:, None] * residuals)
        squares, parts = np.square(errors), scales**2 * own.scatter
        variance = squares.sum()
        if self.shadow.groups is not None and variance:
            peak = np.square(squares / variance).sum()
            variance *= student(np.array([np.count_nonzero(squares)]), peak)[0] ** 2
        least = scales**2 * own.least_variance
        if self.shadow.groups is None or variance < 1e-12 * parts.sum():
            variance = max(variance, least[parts > 0].sum())  # Residuals may cancel by chance.
        return variance + least[parts == 0].sum()

    def _paper_variance(self, terms: slice, scales: np.ndarray) -> float:
        rows = len(self.shadow)
        gains = scales / self.rates[terms] / rows
        totals = self._by_group(terms, np.outer(gains, [1, -1]))
        sizes = np.diff(self._ends, prepend=0) if len(self._ends) else 1
        scatter = np.square(totals - totals.sum() * sizes / rows).sum()
        unseen = (scales * gains)[self.moments.matches[terms] == 0].sum()
        return max(scatter * len(totals) / max(len(totals) - 1, 1), unseen, np.square(gains).max())

    def _count(self) -> Moments:
        return moments(self.shadow, self.paulis)

    def _by_group(self, terms: slice, steps: np.ndarray) -> np.ndarray:
        totals = self._by_shot(terms, steps)
        if self.shadow.groups is None:
            return totals
        return np.add.reduceat(totals, np.append(0, self._ends[:-1]))

    def _by_shot(self, terms: slice, steps: np.ndarray) -> np.ndarray:
        """Each shot's total, where a match of term t adds ``steps[t, bit]``."""
        planes, rows, factors = self.shadow.planes, len(self.shadow), self.paulis.factors[terms]
        size = max(2**21 // planes.shape[2], 256)

        def run(start: int) -> np.ndarray:
            return _add_up(planes, rows, factors[start : start + size], steps[start : start + size])

        starts = range(0, len(steps), size)
        return reduce(np.add, (thread_map if len(starts) > 1 else map)(run, starts))

    def _check_uniform(self) -> None:
        """The paper's weights turn any other plan into nonsense, such as ZZ = 9."""
        rows, units = len(self.shadow), independent_units(self.shadow)
        seen, due = self.moments.matches / rows * units, self.rates * units
        # Chernoff's bound, at odds of 1 in 10^9 against a false alarm.
        surprise = seen * np.log(np.maximum(seen, 1e-300) / due.clip(1e-300)) - seen + due
        if (odd := (surprise > math.log(2e9 * len(seen))) | (self.weights > 300)).any():
            term = odd.argmax()
            raise ValueError(
                f"This method needs uniformly random bases, but {self.moments.matches[term]:,.0f} "
                f"snapshots match {self.name(term)}, not about {self.rates[term] * rows:.4g}. "
                "Use the default method; or, if settings repeat, pass groups."
            )


def check_alive(shadow: Shadow, columns: np.ndarray) -> None:
    """Refuse columns whose readout shows no signal. -1 is padding."""
    shrinks, dead = readout(shadow).factors, readout(shadow).dead
    if dead.any() and (touched := np.append(dead, False)[columns]).any():
        column = columns[touched][0]
        raise ValueError(
            f"Qubit {shadow.qubits[column]} is dead: its readout factor of {shrinks[column]:.3g} "
            "cannot be told from 0. Leave it out, or use shadow.raw for uncorrected values."
        )


@njit(cache=True, nogil=True)
def _add_up(planes: np.ndarray, rows: int, factors: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Each shot's total of ``steps[term, bit]``. Costs O(weight * words + matches) a term."""
    totals = np.zeros(rows)
    mask, odd = np.empty(planes.shape[2], np.uint64), np.empty(planes.shape[2], np.uint64)
    for term in range(len(factors)):
        match(planes, rows, factors[term], mask, odd)
        for w in range(len(mask)):
            left = mask[w]
            while left:
                rest = left & (left - np.uint64(1))
                lowest = left ^ rest
                shot = 64 * w + popcount(lowest - np.uint64(1))
                totals[shot] += steps[term, popcount(odd[w] & lowest)]
                left = rest
    return totals
