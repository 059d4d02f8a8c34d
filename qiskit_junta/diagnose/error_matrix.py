"""Entries of the transfer matrix of the error: the channel that follows the ideal circuit.

For a measured channel C and an ideal circuit U, entry (P, Q) is Tr(P C(U* Q U)) / 2^n. It is 1 for
P = Q and 0 elsewhere if there is no error. It is a fixed sum of the Choi state's terms, so its
estimate is unbiased under any plan, whatever happens on other qubits.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ..common.parallel import thread_map
from ..data.record import Record
from ..estimate.expectation.term_estimates import residual_form
from ..kernels.sums import squares_by_group
from ..stats.error_bars import Scatter, std_error
from ..stats.estimate import Estimate
from ..tally.groups import in_group_order
from ..tally.readout import readout
from ..tally.shot_totals import sign_steps
from ..tally.terms import moments
from .ideal import Ideal, Pauli
from .residuals import Residuals

_SUMS_A_BLOCK = 32  # At most: few enough for Ctrl-C.
_TERMS_A_BLOCK = 2**12  # About: few enough for an even load.


class Entry(NamedTuple):
    """How much of the Pauli that the ideal circuit ``sends`` to the outputs is ``measured``."""

    measured: Pauli
    sent: Pauli


def paulis_on(qubits: Sequence[int]) -> list[Pauli]:
    """All Paulis on ascending qubits. The first qubit is the lowest base-4 digit of the index."""
    choices = [[(), *(((qubit, basis),) for basis in range(3))] for qubit in reversed(qubits)]
    return [sum(reversed(factors), ()) for factors in itertools.product(*choices)]


class ErrorMatrix:
    """Estimates of some entries.

    With repeated shots, the ideal circuit's prediction is taken from each outcome (``residuals``).

    Attributes:
        values: Each entry, with the readout undone. A term that no shot matches is taken to be
            ideal, and widens the error bars by its whole size; or, in an entry whose residuals are
            mostly known, by the size of those.
        variances: Roughly, their variances. They depend on the bases and not on the outcomes.
        group_variances: What those would be if each group held one shot.
        measured: Whether any shot matches a term of the entry.
    """

    def __init__(self, record: Record, ideal: Ideal, entries: Sequence[Entry]) -> None:
        self._record, self._group_ends = in_group_order(record)
        inputs, ideals, self._entry = ideal.expansions([entry.sent for entry in entries])
        measured = [entry.measured for entry in entries]
        self._outputs = ideal.on_outputs(measured)
        self._terms = inputs.beside(self._outputs[self._entry])
        self._starts = np.searchsorted(self._entry, np.arange(len(entries) + 1))
        self._moments = moments(self._record, self._terms)

        matches, shrinks = self._moments.matches, readout(record).shrinks(self._terms)
        self._coefficients = ideals / shrinks
        self._per_match = self._coefficients * (matches > 0) / np.maximum(matches, 1)
        self._unmatched = unmatched = self._by_entry(ideals**2 * (matches == 0))
        self.variances = self._by_entry(self._per_match**2 * matches) + unmatched
        self.group_variances = self._by_entry(ideals**2 / np.maximum(self._moments.units, 1))
        self.measured = self._by_entry(matches) > 0

        on_diagonal = np.array([entry.measured == entry.sent for entry in entries], bool)
        self._residuals, self._lone_centres = None, np.zeros(len(ideals))
        if record.groups is None or _is_one_term_each(ideal, entries):
            self.values = self._by_entry(self._per_match * self._moments.sums)
            self.values += on_diagonal * unmatched
            # One group has no scatter of its own, so its distance from ideal counts as error.
            is_lone = (self._moments.groups == 1) & (matches > 1)
            self._lone_centres = is_lone * on_diagonal[self._entry] * ideals * shrinks
            return
        self._residuals = Residuals(self._record, ideal, measured, self._terms, self._starts)
        self._moments = self._moments._replace(sums=self._residuals.sums())
        departures = self._by_entry(self._per_match * self._moments.sums)
        is_predicted = self._residuals.is_predicted
        assumed = np.where(is_predicted, self._by_entry(ideals**2), unmatched)
        self.values = departures + on_diagonal * assumed
        mostly_seen = is_predicted & (unmatched < 1 / 2)
        self.variances -= mostly_seen * unmatched
        self._unmatched = np.where(mostly_seen, self._like_matched(departures, shrinks), unmatched)

    def sums(self, owners: np.ndarray, weights: np.ndarray, *, centred: bool) -> Estimate:
        """Weighted sums of entries, with errors that count shared shots, groups and calibration.

        Args:
            owners: Which sum each entry belongs to, ascending from 0.
            weights: Each entry's weight.
            centred: Whether to take the scatter about each term's mean. If not, it is taken about
                0, which errs on the safe side and makes value / error a valid test of 0.
        """
        term_owners, term_weights = owners[self._entry], weights[self._entry]
        per_match = term_weights * self._per_match
        values = np.bincount(owners, weights * self.values)
        known = np.bincount(owners, weights**2 * self._unmatched)
        if not centred:
            scatter = Scatter(self._scatters(owners, per_match, np.zeros(len(per_match))))
            return Estimate(values, std_error(scatter, known=known))
        centres, gains = residual_form(self._moments, np.ones(len(per_match)))
        centres += self._lone_centres
        variances = self._scatters(owners, term_weights * self._coefficients * gains, centres)
        # A rare error in one shot reverses several terms, each a mean over its own matches.
        step = np.sqrt(np.bincount(term_owners, per_match**2, len(values)))
        known += self._calibration_variances(owners, weights * self.values)
        scatter = Scatter(variances, self._freedom(term_owners, per_match, len(values)))
        return Estimate(values, std_error(scatter, step=step, known=known))

    def _by_entry(self, by_term: np.ndarray) -> np.ndarray:
        return np.bincount(self._entry, by_term, len(self._outputs))

    def _like_matched(self, departures: np.ndarray, shrinks: np.ndarray) -> np.ndarray:
        """Each entry's squared error, if its unmatched terms are as far from ideal as the others.

        They may depart at random, and also together, in proportion to their coefficients.
        """
        found, share = self._moments, self._unmatched.clip(max=1 / 2)
        squares = self._by_entry((found.means / shrinks) ** 2)
        mean_squares = squares / np.maximum(self._by_entry(found.matches > 0), 1)
        return share * mean_squares + (departures * share / (1 - share)) ** 2

    def _freedom(self, owners: np.ndarray, per_match: np.ndarray, count: int) -> np.ndarray:
        """The Welch-Satterthwaite degrees of freedom of each sum, from its terms' groups."""
        parts = per_match**2 * self._moments.matches
        squares = np.bincount(owners, parts**2 / np.maximum(self._moments.groups - 1, 1), count)
        totals = np.bincount(owners, parts, count)
        freedom = np.divide(totals**2, squares, out=np.ones(count), where=squares > 0)
        return freedom.clip(max=self._record.num_groups - 1)

    def _scatters(self, owners: np.ndarray, gains: np.ndarray, centres: np.ndarray) -> np.ndarray:
        """For each sum, the squares of the groups' totals of ``gain * (sign - centre)``."""
        firsts = np.searchsorted(owners, np.arange(owners[-1] + 2))
        if self._residuals is None:
            return self._squared_signs(sign_steps(gains, centres), self._starts[firsts])
        by_shot, group_starts = self._residuals.by_shot, np.append(0, self._group_ends[:-1])

        def run(entries: range) -> float:
            by_group = np.add.reduceat(by_shot(entries, gains, centres), group_starts)
            return float(by_group @ by_group)

        return np.array(list(thread_map(run, map(range, firsts[:-1], firsts[1:]))))

    def _squared_signs(self, steps: np.ndarray, starts: np.ndarray) -> np.ndarray:
        shots = self._record.planes, len(self._record), self._group_ends
        terms = self._terms.factors, steps
        count = len(starts) - 1
        step = min(_SUMS_A_BLOCK, 1 + _TERMS_A_BLOCK * count // (1 + len(steps)))

        def run(first: int) -> np.ndarray:
            return squares_by_group(*shots, *terms, starts[first : first + step + 1])

        blocks = range(0, count, step)
        return np.concatenate(list((thread_map if len(blocks) > 1 else map)(run, blocks)))

    def _calibration_variances(self, owners: np.ndarray, parts: np.ndarray) -> np.ndarray:
        """An error in a qubit's readout factor scales all the entries that measure it."""
        entries, places = np.nonzero(self._outputs.used)
        columns = self._outputs.columns[entries, places]
        shifts = parts[entries] * readout(self._record).relative_errors[columns]
        shape = owners[-1] + 1, self._record.num_qubits
        return csr_array((shifts, (owners[entries], columns)), shape).power(2).sum(axis=1)


def _is_one_term_each(ideal: Ideal, entries: Sequence[Entry]) -> bool:
    """Whether the circuit is Clifford here. A prediction then takes no scatter away."""
    factors = {factor for entry in entries for factor in entry.measured + entry.sent}
    return all(len(ideal.expansion((factor,)).values) <= 1 for factor in factors)
