"""Estimates of some Paulis, and the standard error of any weighted sum of them.

Terms share snapshots, so their errors are correlated. Rather than build their covariance, add up
what each snapshot contributes to the sum's error, and take the scatter of that over the groups.
"""

import math
from functools import cached_property

import numpy as np

from ...common.checks import check_choice
from ...common.display import counted
from ...common.errors import Option, OptionError
from ...data.record import Record
from ...paulis.table import PauliTable
from ...stats.error_bars import RARE_EVENTS, Z_95, Scatter, std_error, step_of_mean
from ...tally.groups import in_group_order, rare_event_units
from ...tally.matching import check_uniform, left_to_chance, match_chances
from ...tally.readout import calibrate, check_alive, readout
from ...tally.shot_totals import shot_totals, sign_steps
from ...tally.terms import Moments, moments

METHODS = ("auto", "matched", "paper")
_MAX_PAPER_WEIGHT = 300  # Past this, the square of 3^weight overflows.


class TermEstimates:
    """Calibrated estimates of the Paulis in a table.

    A Pauli of weight w has n matching snapshots among N, whose signs add up to S. Its estimate is:

    - ``"matched"``: the matched mean, S / n.
    - ``"paper"``: 3^w S / N.
    - ``"auto"``: 0 without a match, and otherwise S / (n q), where q is the chance that random
      bases give it any. This Horvitz-Thompson weight keeps a sum unbiased when some of its terms
      have no match. A term that stands alone, or whose bases were not left to chance, has q = 1.

    Args:
        record: The record.
        paulis: A row with no factor is the identity.
        method: One of the three above.
        owners: Each term's observable. By default they are all of one.

    Attributes:
        values: Tr(rho P) for each.
        shrinks: The factor by which readout shrinks each.
        divisors: What each S was divided by.
        chances: Each one's q.
        is_random: Which terms' bases were left to chance, if the method is ``"auto"``.
        is_alone: Which terms are a whole observable, but for a constant.
    """

    def __init__(
        self,
        record: Record,
        paulis: PauliTable,
        method: str = "matched",
        owners: np.ndarray | None = None,
    ) -> None:
        self.paper = check_choice("method", method, METHODS) == "paper"
        self.record, self.ends = in_group_order(record)
        self.paulis, self.weights = paulis, paulis.weights
        check_alive(record, paulis.columns)
        self.moments = self._count()
        matches = self.moments.matches

        owners = np.zeros(len(paulis), np.intp) if owners is None else owners
        self.is_alone = np.bincount(owners, self.weights > 0)[owners] <= 1
        self.is_random, self.chances = np.zeros(len(paulis), bool), np.ones(len(paulis))
        if method == "auto":
            self.is_random = left_to_chance(self.record, paulis, matches, owners)
        weighted = self.is_random & ~self.is_alone
        if weighted.any():
            self.chances[weighted] = match_chances(self.record, paulis[weighted])

        if self.paper:
            self._check_paper()
            self.divisors = len(record) / 3.0**self.weights
        else:
            self._check_matched(method)
            self.divisors = np.maximum(matches, 1) * self.chances
        self._readout = readout(self.record)
        self.shrinks = self._readout.shrinks(paulis)
        self.values = self.moments.sums / (self.divisors * self.shrinks)

    @cached_property
    def std_errors(self) -> np.ndarray:
        """The standard error of each value; for the paper's method, a slight overestimate.

        For a matched mean m with standard error s, it is sqrt(s^2 + (1 - q) m^2) / q. The second
        part is the Horvitz-Thompson variance, from whether the term is matched at all.
        """
        if self.paper:
            gains = (self.weights > 0) / (self.divisors * self.shrinks)
            return np.sqrt(np.maximum(self.moments.yy, 1)) * gains
        raw = self.moments.tally(self.record)
        means, errors = calibrate(self.record, self.paulis, raw)
        from_weights = (1 - self.chances) * means**2 * (self.moments.groups > 1)
        errors = np.where(raw.matches > 0, np.sqrt(errors**2 + from_weights) / self.chances, 1)
        return errors * (self.weights > 0)

    def sum_error(self, terms: slice, coefficients: np.ndarray, span: float = math.inf) -> float:
        """The standard error of ``coefficients @ values[terms]``.

        A match with sign y adds c (y - m) / (n q) to the error, for a term with coefficient c and
        matched mean m. The units are the groups. The variances of the Horvitz-Thompson weights and
        of the calibration are known apart from their scatter.

        ``span`` is the distance between the sum's extreme eigenvalues, if that is known.
        """
        scales = coefficients / self.shrinks[terms] * (self.weights[terms] > 0)
        if not scales.any():
            return 0.0
        known = 0.0
        if self.record.calibration is not None:
            parts = coefficients * self.values[terms]
            known += self._readout.sum_variance(self.paulis[terms], parts)
        if self.paper:
            return self._paper_error(terms, scales, known)
        scatter = Scatter.of(self._by_group(self._shot_errors(terms, scales)))
        known += self._weighting_variance(terms, scales)
        return float(std_error(scatter, step=self._step(terms, scales, span), known=known))

    def ranges(self, coefficients: np.ndarray) -> np.ndarray:
        """``Estimate.below`` and ``above`` for each term times its coefficient, as two rows."""
        return self._readout.term_ranges(self.paulis, coefficients * self.values)

    def _by_group(self, by_shot: np.ndarray) -> np.ndarray:
        if self.record.groups is None:
            return by_shot
        return np.add.reduceat(by_shot, np.append(0, self.ends[:-1]))

    def _shot_errors(self, terms: slice, scales: np.ndarray) -> np.ndarray:
        """What each shot adds to the error of a sum."""
        centres, gains = residual_form(self.moments.select(terms), self.chances[terms])
        return self._by_shot(terms, sign_steps(scales * gains, centres))

    def _evidence(self, terms: slice) -> tuple[Moments, np.ndarray, np.ndarray]:
        """These values' moments, their chances of a match, and their ``rare_event_units``."""
        own = self.moments.select(terms)
        return own, self.chances[terms], rare_event_units(self.record, own.units, own.matches)

    def _step(self, terms: slice, scales: np.ndarray, span: float) -> float:
        """How far one more unit can move a sum.

        It may reverse one term, or reverse them all, or be the first to match a term.
        """
        own, chances, units = self._evidence(terms)
        record, sizes, seen = self.record, abs(scales), own.matches > 0
        distances = sizes * (1 + abs(own.means).clip(max=1))
        one_term = step_of_mean(distances / chances, units)[seen].max(initial=0)
        all_units = rare_event_units(record, record.independent_units, len(record))
        all_terms = step_of_mean(min(distances[seen].sum(), span), all_units)
        first_match = (sizes / chances)[~seen].max(initial=0)
        all_unmatched = sizes[~seen].sum() / math.sqrt(RARE_EVENTS)  # No error is beyond this.
        return max(one_term, float(all_terms), min(first_match, all_unmatched))

    def _weighting_variance(self, terms: slice, scales: np.ndarray) -> float:
        """The variance from which terms have a match: (1 - q) (c m / q)^2 for each that has.

        Terms of one setting are matched together. The scatter of the groups shows that, unless
        settings repeat without groups. Then two terms count as correlated as their matches are.
        """
        own, chances, _ = self._evidence(terms)
        errors = np.sqrt(1 - chances) * scales * own.means / chances * (own.groups > 1)
        variance = float(errors @ errors)
        if variance and self.record.groups is None and self.record.design.repeats > 1:
            steps = errors / np.sqrt(np.maximum(self.moments.matches[terms], 1))
            totals = self._by_shot(terms, np.outer(steps, [1, 1]))
            variance = max(variance, float(totals.var()) * len(totals))
        return variance + (_shortfall(own, chances, scales) / Z_95) ** 2

    def _paper_error(self, terms: slice, scales: np.ndarray, known: float) -> float:
        """The estimate is a plain mean over the shots, in which a match adds 3^w c y."""
        rows = len(self.record)
        gains = scales / self.divisors[terms]
        totals = self._by_group(self._by_shot(terms, sign_steps(gains)))
        sizes = np.diff(self.ends, prepend=0) if len(self.ends) else 1
        known += (scales * gains)[self.moments.matches[terms] == 0].sum()
        scatter = Scatter.of(totals - totals.sum() * sizes / rows)
        return float(std_error(scatter, step=abs(gains).max(), known=known))

    def _count(self) -> Moments:
        return moments(self.record, self.paulis)

    def _by_shot(self, terms: slice, steps: np.ndarray) -> np.ndarray:
        """Each shot's total, where a match of term t adds ``steps[t, bit]``."""
        return shot_totals(self.record, self.paulis[terms], steps)

    def _check_matched(self, method: str) -> None:
        unmatched = np.flatnonzero((self.moments.matches == 0) & ~self.is_random)
        if not len(unmatched):
            return
        name = self.paulis.name(unmatched[0], self.record.qubits)
        others = f" (or {counted(len(unmatched) - 1, 'other term')})" if len(unmatched) > 1 else ""
        cause = f"No snapshot matches the term {name}{others}"
        if method == "auto":
            raise ValueError(
                f"{cause}, and the bases do not look like random ones that could. "
                "Use a plan that covers it, or take more settings."
            )
        raise OptionError(f"{cause}. For random bases, ", Option("method", "auto"), " needs none.")

    def _check_paper(self) -> None:
        if self.weights.max(initial=0) > _MAX_PAPER_WEIGHT:
            raise ValueError(
                f"This method needs uniformly random bases, and terms on at most "
                f"{_MAX_PAPER_WEIGHT} qubits. The default method takes any."
            )
        check_uniform(self.record, self.paulis, self.moments.matches)


def _shortfall(own: Moments, chances: np.ndarray, scales: np.ndarray) -> float:
    """The error of a sum that has more unmatched terms than its Horvitz-Thompson weights cover.

    A matched term with coefficient c stands for unmatched ones of total size |c| (1 - q) / q. Call
    the sum of those ``due``. The error is (sum of unmatched |c| - due) times the mean contribution
    of the matched terms: the excess is imputed as missing at random. Few matches make both a sum
    and its sample variance small, so the interval must also reach this far.
    """
    stands_for = (own.matches > 0) * (1 - chances) / chances
    due, missed = stands_for @ abs(scales), (own.matches == 0) @ abs(scales)
    mean = stands_for @ (scales * own.means) / due if due else 0.0
    return float(mean * max(missed - due, 0))


def residual_form(own: Moments, chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The centres and gains with which a match adds ``gain * (sign - centre)`` to an error.

    The gain is 1 / (n q), with Bessel's correction. One group cannot show its own scatter, so all
    of its value counts as error.
    """
    several = own.groups > 1
    bessel = np.where(several, own.groups / np.maximum(own.groups - 1, 1), 1)
    return own.means * several, np.sqrt(bessel) / (np.maximum(own.matches, 1) * chances)
