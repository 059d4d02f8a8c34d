"""Lower variance, by predicting the factors of a Pauli that a snapshot did not measure.

A factor is predictable if its sign has a mean away from 0. With the duals of ``duals`` in place of
such factors, a term needs a match only on the others, its *core*.

Prediction can also add variance, so each term takes it only where it pays. The record is cut in
halves, and each uses the duals and the choices that the other gives. This *cross-fitting* keeps the
estimate unbiased.
"""

from collections.abc import Callable, Iterator
from functools import cached_property, reduce

import numpy as np

from ...common.parallel import progress_bar, thread_map
from ...common.randomness import fixed_permutation
from ...data.record import Record
from ...paulis.table import NO_COLUMN, PauliTable
from ...stats.error_bars import Scatter, std_error, step_of_mean
from ...tally.groups import in_group_order, rare_event_units
from ...tally.matching import match_chances
from ...tally.readout import readout
from ...tally.shot_totals import shot_totals, sign_steps
from ...tally.terms import Moments, moments
from .duals import cut_into_blocks, fit_duals
from .prediction_kernels import add_up_errors, tally_predicted
from .term_estimates import TermEstimates, residual_form

_LEAST_MEAN = 0.1  # Predicting a smaller mean saves under 1% of the variance.
_LEAST_SCORE = 3  # Standard errors by which a mean must differ from 0.
_SHOTS_A_STEP = 2**23  # Shots times terms: a few hundredths of a second for one thread.
_LEAST_GROUPS = 20  # With fewer matches, the plain form's variance is unknown, and surely large.
_MOST_TRAINING = 2**14  # Shots that the duals are fitted to. More would gain under 1%.


class _Half:
    """Half of a record's groups, with the duals that suit the other half.

    Attributes:
        shots: Which of the record's shots it holds.
    """

    def __init__(self, record: Record, which: int, blocks: PauliTable) -> None:
        ranks = fixed_permutation(record.num_groups)[record.group_numbers()]
        self.shots = ranks % 2 == which
        self.record, self._ends = in_group_order(record[self.shots])
        num_training = max(2 * _MOST_TRAINING * record.num_groups // len(record), _LEAST_GROUPS)
        training = record[~self.shots & (ranks < num_training)]
        self.duals = fit_duals(training, blocks, record.design.chances)
        self._data = self.record.planes, len(self.record), blocks.factors, self.duals.values

    def moments(self, cores: PauliTable, numbers: np.ndarray) -> Moments:
        """Those of the predicted signs."""

        def run(rows: slice) -> np.ndarray:
            return tally_predicted(*self._data, self._ends, cores.factors[rows], numbers[rows])

        return Moments(*np.concatenate(list(self._in_steps(run, len(cores)))).T)

    def shot_errors(
        self, cores: PauliTable, numbers: np.ndarray, centres: np.ndarray, gains: np.ndarray
    ) -> np.ndarray:
        """Each shot's total of ``gain * (predicted sign - centre)``."""

        def run(rows: slice) -> np.ndarray:
            terms = cores.factors[rows], numbers[rows], centres[rows], gains[rows]
            return add_up_errors(*self._data, *terms)

        return reduce(np.add, self._in_steps(run, len(cores)), np.zeros(len(self.record)))

    def _in_steps(self, run: Callable[[slice], np.ndarray], count: int) -> Iterator[np.ndarray]:
        step = max(_SHOTS_A_STEP // len(self.record), 1)
        steps = [slice(start, start + step) for start in range(0, count, step)]
        with progress_bar(len(steps), "Estimating", "step") as bar:
            for result in (thread_map if len(steps) > 1 else map)(run, steps):
                yield result
                bar.update()


class PredictedEstimates(TermEstimates):
    """The ``"auto"`` estimates, with predicted factors where the bases are random.

    Attributes:
        predicted: The terms whose values use prediction.
    """

    def __init__(self, record: Record, paulis: PauliTable, owners: np.ndarray) -> None:
        super().__init__(record, paulis, "auto", owners)
        self.predicted = np.zeros(0, np.intp)
        if not self.is_random.any() or readout(record).is_merged or record.num_groups == 1:
            return
        # The error bar takes the choice of bases from the scatter of the groups, which would miss
        # it if settings repeat without groups.
        if 2 * record.design.draws <= record.independent_units:
            return
        singles = moments(self.record, PauliTable.singles(range(record.num_qubits)))
        least = np.maximum(_LEAST_MEAN, _LEAST_SCORE * np.sqrt(singles.scatter))
        is_predictable = (abs(singles.means) > least).reshape(-1, 3) & (record.design.chances < 1)
        soft = paulis.used & is_predictable[paulis.columns, paulis.bases]
        candidates = np.flatnonzero(soft.any(axis=1) & (self.weights > 1) & self.is_random)
        if len(candidates):
            self._choose(candidates, soft[candidates])

    def _choose(self, candidates: np.ndarray, soft: np.ndarray) -> None:
        """Tally both forms of each candidate on both halves, and set the values."""
        record, paulis, alone = self.record, self.paulis[candidates], self.is_alone[candidates]
        cores = PauliTable.from_columns(np.where(soft, NO_COLUMN, paulis.columns), paulis.bases)
        rest = PauliTable.from_columns(np.where(soft, paulis.columns, NO_COLUMN), paulis.bases)
        blocks, numbers = cut_into_blocks(rest)
        self._halves = [_Half(record, which, blocks) for which in range(2)]

        # From here on, arrays are indexed by form (plain, predicted), term and half.
        tables = [(moments(h.record, paulis), h.moments(cores, numbers)) for h in self._halves]
        found = Moments(*np.transpose(tables, (2, 1, 3, 0)))
        core_chances = np.where(alone, 1, match_chances(record, cores))
        chances = np.array([self.chances[candidates], core_chances])[..., None]
        # Rare flips of predicted factors weigh most in the few snapshots that measure two of them.
        shown = np.sort(np.where(soft, record.design.chances[paulis.columns, paulis.bases], 1))
        exposure = np.array([np.ones(len(shown)), shown[:, :2].prod(axis=1)])[..., None]
        units = rare_event_units(record, found.units, found.matches) * exposure
        steps = step_of_mean(1 + abs(found.means), units)
        plain, predicted = std_error(Scatter(found.scatter), step=steps) / chances
        pays = (predicted < plain) | (found.groups[0] < _LEAST_GROUPS)
        pays &= ~alone[:, None] | self._is_informative(numbers, found.select(1))
        forms = pays[:, ::-1].astype(np.intp)  # Each half takes the other's choice.

        terms, halves = np.flatnonzero(forms.any(axis=1)), np.arange(2)
        chosen = forms[terms], terms[:, None]
        own, other = found.select((*chosen, halves)), found.select((*chosen, 1 - halves))
        self._whole = Moments(*np.add(own, other))
        self._chances, self._exposure = chances[(*chosen, 0)], exposure[(*chosen, 0)]
        self._forms, self._cores, self._numbers = forms[terms], cores[terms], numbers[terms]
        self.predicted = candidates[terms]
        centres = other.means.clip(-1, 1)
        divisors = np.maximum(self._whole.matches, 1) * self._chances
        means = centres / 2 + (own.sums - centres * own.matches) / divisors
        self.values[self.predicted] = means.sum(axis=1) / self.shrinks[self.predicted]

    def _is_informative(self, numbers: np.ndarray, found: Moments) -> np.ndarray:
        """Whether the predicted form should be worth ``_LEAST_GROUPS`` matches, by its duals.

        A product of duals has heavy tails, so its own scatter can hide most of its variance. In a
        sum such errors average out. A term that stands alone is better off with its few matches.
        """
        squares = [np.append(h.duals.mean_squares, 1)[numbers].prod(axis=1) for h in self._halves]
        # The duals of one half were fitted to the other.
        return np.transpose(squares[::-1]) * _LEAST_GROUPS < 2 * found.units

    @cached_property
    def std_errors(self) -> np.ndarray:
        """A predicted term's variance is the mean of what its two halves' forms would give."""
        errors = super().std_errors
        if len(self.predicted):
            whole, paulis = self._whole, self.paulis[self.predicted]
            units = rare_event_units(self.record, whole.units, whole.matches) * self._exposure
            steps = step_of_mean(1 + abs(whole.means).clip(max=1), units)
            raw = std_error(Scatter(whole.scatter, whole.groups - 1), step=steps)
            raw = np.where(whole.groups > 1, raw / self._chances, 1)
            noise = np.sqrt(np.square(raw).mean(axis=1)) / self.shrinks[self.predicted]
            calibration = self.values[self.predicted] * self._readout.shrink_errors(paulis)
            errors[self.predicted] = np.hypot(noise, calibration)
        return errors

    def _within(self, terms: slice) -> tuple[np.ndarray, np.ndarray]:
        """Which of ``predicted`` lie in the slice, and their places in it."""
        start, stop, _ = terms.indices(len(self.values))
        rows = np.arange(*np.searchsorted(self.predicted, [start, stop]))
        return rows, self.predicted[rows] - start

    def _shot_errors(self, terms: slice, scales: np.ndarray) -> np.ndarray:
        rows, places = self._within(terms)
        plain_scales = scales.copy()
        plain_scales[places] = 0
        errors = super()._shot_errors(terms, plain_scales)
        if not len(rows):
            return errors
        centres, gains = residual_form(self._whole.select(rows), self._chances[rows])
        gains *= scales[places, None]
        for which, half in enumerate(self._halves):
            uses = self._forms[rows, which] == 1
            steps = sign_steps(gains[~uses, which], centres[~uses, which])
            plain = self.paulis[self.predicted[rows[~uses]]]
            form = self._cores[rows[uses]], self._numbers[rows[uses]]
            errors[half.shots] += shot_totals(half.record, plain, steps)
            errors[half.shots] += half.shot_errors(*form, centres[uses, which], gains[uses, which])
        return errors

    def _evidence(self, terms: slice) -> tuple[Moments, np.ndarray, np.ndarray]:
        rows, places = self._within(terms)
        own, chances, units = super()._evidence(terms)
        if not len(rows):
            return own, chances, units
        table, chances, units = np.array(own), chances.copy(), units.copy()
        weaker = rows, self._whole.matches[rows].argmin(axis=1)
        table[:, places] = whole = self._whole.select(weaker)
        chances[places] = self._chances[weaker]
        units[places] = rare_event_units(self.record, whole.units, whole.matches)
        units[places] *= self._exposure[weaker]
        return Moments(*table), chances, units
