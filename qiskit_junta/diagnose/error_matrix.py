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

    Attributes:
        values: Each entry, with the readout undone. A term that no shot matches is taken to be
            ideal, and widens the error bars by its whole size.
        variances: Roughly, their variances. They depend on the bases and not on the outcomes.
        measured: Whether any shot matches a term of the entry.
    """

    def __init__(self, record: Record, ideal: Ideal, entries: Sequence[Entry]) -> None:
        self._record, self._group_ends = in_group_order(record)
        inputs, ideals, self._entry = ideal.expansions([entry.sent for entry in entries])
        self._outputs = ideal.on_outputs([entry.measured for entry in entries])
        self._terms = inputs.beside(self._outputs[self._entry])
        self._moments = moments(self._record, self._terms)

        matches = self._moments.matches
        self._coefficients = ideals / readout(record).shrinks(self._terms)
        self._unmatched = self._by_entry(ideals**2 * (matches == 0))
        on_diagonal = np.array([entry.measured == entry.sent for entry in entries], bool)
        self._per_match = self._coefficients / np.maximum(matches, 1)
        self.values = self._by_entry(self._per_match * self._moments.sums)
        self.values += on_diagonal * self._unmatched
        self.variances = self._by_entry(self._per_match**2 * matches) + self._unmatched
        self.measured = self._by_entry(matches) > 0

    def sums(self, owners: np.ndarray, weights: np.ndarray, *, centred: bool) -> Estimate:
        """Weighted sums of entries, with errors that count shared shots, groups and calibration.

        Args:
            owners: Which sum each entry belongs to, ascending from 0.
            weights: Each entry's weight.
            centred: Whether to take the scatter about each term's mean. If not, it is taken about
                0, which errs on the safe side and makes value / error a valid test of 0.
        """
        found = self._moments
        term_owners, term_weights = owners[self._entry], weights[self._entry]
        starts = np.searchsorted(term_owners, np.arange(owners[-1] + 2))
        per_match = term_weights * self._per_match
        values = np.bincount(owners, weights * self.values)
        known = np.bincount(owners, weights**2 * self._unmatched)
        if not centred:
            scatter = Scatter(self._scatters(sign_steps(per_match), starts))
            return Estimate(values, std_error(scatter, known=known))
        centres, gains = residual_form(found, np.ones(len(per_match)))
        steps = sign_steps(term_weights * self._coefficients * gains, centres)
        # A rare error in one shot reverses several terms, each a mean over its own matches.
        step = np.sqrt(np.bincount(term_owners, per_match**2, len(values)))
        known += self._calibration_variances(owners, weights * self.values)
        scatter = Scatter(self._scatters(steps, starts), self._record.num_groups - 1)
        return Estimate(values, std_error(scatter, step=step, known=known))

    def _by_entry(self, by_term: np.ndarray) -> np.ndarray:
        return np.bincount(self._entry, by_term, len(self._outputs))

    def _scatters(self, steps: np.ndarray, starts: np.ndarray) -> np.ndarray:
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
