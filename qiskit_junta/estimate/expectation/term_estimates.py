"""Estimates of some Paulis, and the standard error of any weighted sum of them.

Terms share snapshots, so their errors are correlated. Rather than build their covariance, add up
what each snapshot contributes to the sum's error, and take the scatter of that over the groups.
"""

import math
from functools import cached_property

import numpy as np

from ...common.checks import check_choice
from ...common.errors import Option, OptionError
from ...data.record import Record
from ...paulis.table import PauliTable
from ...tally.matching import implausible, random_bases
from ...tally.readout import readout
from ...tally.shot_totals import shot_totals
from ...tally.terms import (
    IMAGINED_EVENTS,
    Moments,
    calibrate,
    in_group_order,
    independent_units,
    moments,
    unseen_variance,
    widened_variance,
)

METHODS = ("auto", "matched", "paper")
_MAX_PAPER_WEIGHT = 300  # Past this, the square of 3^weight overflows.


class TermEstimates:
    """Calibrated estimates of the Paulis in a table.

    Args:
        shadow: The record.
        paulis: A row with no factor is the identity.
        method: ``"matched"`` divides a Pauli's sum of signs by its number of matching snapshots;
            ``"paper"``, by the number expected from uniform bases. ``"auto"`` is the matched mean
            over the chance of any match, and 0 without one, which is unbiased for random bases.

    Attributes:
        values: Tr(rho P) for each.
        shrinks: The factor by which readout shrinks each.
        rates: What each sum was divided by, over the number of snapshots.
        chances: The chance that the plan gives each a match. It is 1 except for ``"auto"``.
        bases: How the bases were drawn, if the method is ``"auto"`` and they are random.
    """

    def __init__(self, shadow: Record, paulis: PauliTable, method: str = "matched") -> None:
        self.paper = check_choice("method", method, METHODS) == "paper"
        self.shadow, self.ends = in_group_order(shadow)
        self.paulis, self.weights = paulis, paulis.weights
        check_alive(shadow, paulis.columns)
        self.moments = self._count()
        matches = self.moments.matches
        self.bases = random_bases(self.shadow, paulis, matches) if method == "auto" else None
        self.chances = self.bases.chances(paulis) if self.bases else np.ones(len(paulis))
        if self.paper:
            self.rates = 3.0**-self.weights
            self._check_uniform()
        else:
            self.rates = np.maximum(matches, 1) * self.chances / len(shadow)
            if self.bases is None:
                self._check_matched(method)
        self._readout = readout(self.shadow)
        self.shrinks = self._readout.shrinks(paulis)
        self.values = self.moments.sums / (self.rates * len(shadow) * self.shrinks)

    def name(self, term: int | np.integer) -> str:
        """A term for a message."""
        return self.paulis.name(term, self.shadow.qubits)

    @cached_property
    def std_errors(self) -> np.ndarray:
        """The standard error of each value; for the paper's method, a slight overestimate."""
        if self.paper:
            gains = (self.weights > 0) / (self.rates * len(self.shadow) * self.shrinks)
            return np.sqrt(np.maximum(self.moments.yy, 1)) * gains
        raw = self.moments.tally(self.shadow.groups is not None)
        means, errors = calibrate(self.shadow, self.paulis, raw)
        luck = (1 - self.chances) * means**2 * (self.moments.groups > 1)
        errors = np.where(raw.matches > 0, np.sqrt(errors**2 + luck) / self.chances, 1)
        return errors * (self.weights > 0)

    def sum_error(self, terms: slice, coefficients: np.ndarray, span: float = math.inf) -> float:
        """The standard error of ``coefficients @ values[terms]``.

        ``span`` is the distance between the sum's extreme eigenvalues, if that is known.
        """
        scales = coefficients / self.shrinks[terms] * (self.weights[terms] > 0)
        if not scales.any():
            return 0.0
        if self.paper:
            variance = self._paper_variance(terms, scales)
        else:
            variance = widened_variance(self.by_group(self._shot_errors(terms, scales)))
            variance += self._hidden_variance(terms, scales, span)
        if self.shadow.calibration is not None:
            parts = coefficients * self.values[terms]
            variance += self._readout.sum_variance(self.paulis[terms], parts)
        return math.sqrt(variance)

    def by_group(self, by_shot: np.ndarray) -> np.ndarray:
        """Each group's total."""
        if self.shadow.groups is None:
            return by_shot
        return np.add.reduceat(by_shot, np.append(0, self.ends[:-1]))

    def _shot_errors(self, terms: slice, scales: np.ndarray) -> np.ndarray:
        """What each shot adds to the error of a sum."""
        centres, gains = residual_form(self.moments.select(terms), self.chances[terms])
        residuals = np.array([1, -1]) - centres[:, None]
        return self._by_shot(terms, (scales * gains)[:, None] * residuals)

    def _evidence(self, terms: slice) -> tuple[Moments, np.ndarray]:
        """The moments behind these values, and the chances that each had a match."""
        return self.moments.select(terms), self.chances[terms]

    def _hidden_variance(self, terms: slice, scales: np.ndarray, span: float) -> float:
        """What no scatter shows: the luck of matching at all, and events too rare to be seen."""
        own, chances = self._evidence(terms)
        sizes, seen = abs(scales), own.matches > 0
        luck = np.sqrt(1 - chances) * scales * own.means / chances * (own.groups > 1)
        jumps = sizes * (1 + abs(own.means).clip(max=1))
        in_one_term = unseen_variance(jumps / chances, own.units)[seen].max(initial=0)
        in_all_terms = unseen_variance(min(jumps[seen].sum(), span), self._units)
        next_match = (sizes / chances)[~seen].max(initial=0)
        unmatched = min(math.sqrt(IMAGINED_EVENTS) * next_match, sizes[~seen].sum()) ** 2
        rare = max(in_one_term, float(in_all_terms), unmatched)
        return self._luck_variance(terms, luck) + rare + (_shortfall(own, chances, scales) / 2) ** 2

    def _luck_variance(self, terms: slice, luck: np.ndarray) -> float:
        """That of a sum, from each term's signed standard error. Terms of one setting share luck.

        The scatter of the groups shows what they share, unless settings repeat without groups.
        Then two terms are taken to be as correlated as their matches are, which errs high.
        """
        apart = float(luck @ luck)
        if not apart or self.bases is None or 2 * self.bases.draws >= self._units:
            return apart
        steps = luck / np.sqrt(np.maximum(self.moments.matches[terms], 1))
        totals = self._by_shot(terms, np.outer(steps, [1, 1]))
        return max(apart, float(totals.var()) * len(totals))

    @cached_property
    def _units(self) -> float:
        return independent_units(self.shadow)

    def _paper_variance(self, terms: slice, scales: np.ndarray) -> float:
        rows = len(self.shadow)
        gains = scales / self.rates[terms] / rows
        totals = self.by_group(self._by_shot(terms, np.outer(gains, [1, -1])))
        sizes = np.diff(self.ends, prepend=0) if len(self.ends) else 1
        scatter = np.square(totals - totals.sum() * sizes / rows).sum()
        unseen = (scales * gains)[self.moments.matches[terms] == 0].sum()
        return max(scatter * len(totals) / max(len(totals) - 1, 1), unseen, np.square(gains).max())

    def _count(self) -> Moments:
        return moments(self.shadow, self.paulis)

    def _by_shot(self, terms: slice, steps: np.ndarray) -> np.ndarray:
        """Each shot's total, where a match of term t adds ``steps[t, bit]``."""
        return shot_totals(self.shadow, self.paulis[terms], steps)

    def _check_matched(self, method: str) -> None:
        unmatched = np.flatnonzero(self.moments.matches == 0)
        if not len(unmatched):
            return
        others = f" (or {len(unmatched) - 1:,} other terms)" if len(unmatched) > 1 else ""
        cause = f"No snapshot matches the term {self.name(unmatched[0])}{others}"
        if method == "auto":
            raise ValueError(
                f"{cause}, and the bases do not look like random ones that could. "
                "Use a plan that covers it, or take more settings."
            )
        raise OptionError(f"{cause}. For random bases, ", Option("method", "auto"), " needs none.")

    def _check_uniform(self) -> None:
        """The paper's weights turn any other plan into nonsense, such as ZZ = 9."""
        rows, matches = len(self.shadow), self.moments.matches
        odd = implausible(matches / rows, self.rates, self._units)
        odd |= self.weights > _MAX_PAPER_WEIGHT
        if odd.any():
            term = odd.argmax()
            raise ValueError(
                f"This method needs uniformly random bases, but {matches[term]:,.0f} snapshots "
                f"match {self.name(term)}, not about {self.rates[term] * rows:.4g}. "
                "The default method takes any plan, and repeated settings."
            )


def _shortfall(own: Moments, chances: np.ndarray, scales: np.ndarray) -> float:
    """The error of a sum if its unmatched terms pull the way that its rarely matched ones do.

    Unlucky bases make both a sum and its scatter small. So two error bars must also reach this.
    """
    stands_for = (own.matches > 0) * (1 - chances) / chances  # So many unmatched terms, on average.
    due, missed = stands_for @ abs(scales), (own.matches == 0) @ abs(scales)
    pull = stands_for @ (scales * own.means) / due if due else 0.0
    return float(pull * max(missed - due, 0))


def residual_form(own: Moments, chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centres and gains with which a match adds ``gain * (sign - centre)`` to an error.

    One group cannot show its own scatter, so all of its value counts as error.
    """
    several = own.groups > 1
    unbiasing = np.where(several, own.groups / np.maximum(own.groups - 1, 1), 1)
    return own.means * several, np.sqrt(unbiasing) / (np.maximum(own.matches, 1) * chances)


def check_alive(shadow: Record, columns: np.ndarray) -> None:
    """Refuse columns whose readout shows no signal. -1 is padding."""
    calibrated = readout(shadow)
    if not calibrated.dead.any():
        return
    touched = columns[np.append(calibrated.dead, False)[columns]]
    if len(touched):
        raise ValueError(
            f"Qubit {shadow.qubits[touched[0]]} is dead: its readout factor of "
            f"{calibrated.factors[touched[0]]:.3g} cannot be told from 0. "
            "Leave it out, or use shadow.raw for uncorrected values."
        )
