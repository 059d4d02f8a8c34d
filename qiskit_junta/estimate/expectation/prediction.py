"""Lower variance, by predicting the factors of a Pauli that a snapshot did not measure.

A factor is predictable if its sign has a mean away from 0. With the duals of ``duals`` in place of
such factors, a term needs a match only on the others, its *core*.

Prediction can also add variance, so each term takes it only where it pays. The record is cut in
halves, and each uses the duals and the choices that the other gives, which keeps it unbiased.
"""

from collections.abc import Iterator
from functools import reduce

import numpy as np

from ...common.parallel import progress_bar, thread_map
from ...data.record import Record
from ...paulis.table import NO_COLUMN, PauliTable
from ...tally.readout import readout
from ...tally.terms import Moments, independent_units, moments, unseen_variance
from .duals import cut_into_blocks, fit_duals
from .prediction_kernels import add_up_errors, tally_halves
from .term_estimates import TermEstimates, residual_form

_LEAST_MEAN = 0.1  # Predicting a smaller mean saves under 1% of the variance.
_LEAST_SCORE = 3  # Standard errors by which a mean must differ from 0.
_SHOTS_A_STEP = 2**23  # Shots times terms: a few hundredths of a second for one thread.
_SEED = 0x68616C766573  # Fixed, so that a record always gives the same result.
_LEAST_GROUPS = 20  # With fewer matches, the plain form's variance is unknown, and surely large.
_MOST_TRAINING = 2**14  # Shots that the duals are fitted to. More would gain under 1%.


class PredictedEstimates(TermEstimates):
    """The ``"auto"`` estimates, with predicted factors where the bases are random.

    Attributes:
        predicted: The terms whose values use prediction. Their errors come from ``sum_error``.
    """

    def __init__(self, shadow: Record, paulis: PauliTable) -> None:
        super().__init__(shadow, paulis, "auto")
        self.predicted = np.zeros(0, np.intp)
        if self.bases is None or readout(shadow).is_merged:
            return
        # The error bar takes the luck of the bases from the scatter of the groups, which would
        # miss it if settings repeat without groups.
        if self.bases.uniform and 2 * self.bases.draws < independent_units(shadow):
            return
        if not self.bases.uniform and self.bases.draws < independent_units(shadow):
            return
        singles = PauliTable.singles(range(shadow.num_qubits))
        found = moments(self.shadow, singles)
        least = np.maximum(_LEAST_MEAN, _LEAST_SCORE * np.sqrt(found.scatter))
        is_predictable = (abs(found.means) > least).reshape(-1, 3) & (self.bases.probabilities < 1)
        soft = paulis.used & is_predictable[paulis.columns, paulis.bases]
        candidates = np.flatnonzero(soft.any(axis=1) & (self.weights > 1))
        if len(candidates) and self._units > 1:
            self._choose(candidates, soft[candidates])

    def _split(self, blocks: PauliTable, probabilities: np.ndarray) -> None:
        """Cut the record in halves, and give each the duals that suit the other."""
        self._groups = self.shadow.group_numbers()
        ranks = np.random.default_rng(_SEED).permutation(self._groups[-1] + 1)[self._groups]
        halves = ranks % 2
        is_training = ranks < max(2 * _MOST_TRAINING * ranks.max() // len(ranks), _LEAST_GROUPS)
        others = (self.shadow[is_training & (halves != half)] for half in range(2))
        duals = np.array([fit_duals(other, blocks, probabilities) for other in others])
        self._data = self.shadow.planes, halves, blocks.factors, duals

    def _choose(self, candidates: np.ndarray, soft: np.ndarray) -> None:
        """Tally both forms of each candidate on both halves, and set the values."""
        assert self.bases is not None
        paulis = self.paulis[candidates]
        cores = PauliTable.from_columns(np.where(soft, NO_COLUMN, paulis.columns), paulis.bases)
        rest = PauliTable.from_columns(np.where(soft, paulis.columns, NO_COLUMN), paulis.bases)
        blocks, numbers = cut_into_blocks(rest)
        self._split(blocks, self.bases.probabilities)
        # From here on, arrays are indexed by form (plain, predicted), term and half.
        all_cores = np.array([paulis.factors, cores.factors])
        all_numbers = np.array([np.full_like(numbers, -1), numbers])
        tables = np.array(list(map(self._tally, all_cores, all_numbers)))
        chances = np.array([self.chances[candidates], self.bases.chances(cores)])[..., None]
        found = Moments(*np.moveaxis(tables, -1, 0))
        # Rare flips of predicted factors weigh most in the few snapshots that measure several.
        probabilities = np.sort(
            np.where(soft, self.bases.probabilities[paulis.columns, paulis.bases], 1)
        )
        exposure = np.array([np.ones(len(probabilities)), probabilities[:, :2].prod(axis=1)])[
            ..., None
        ]
        unseen = unseen_variance(1 + abs(found.means), found.units * exposure)
        plain, predicted = (found.scatter + unseen) / chances**2
        pays = (predicted < plain) | (found.groups[0] < _LEAST_GROUPS)
        forms = pays[:, ::-1].astype(np.intp)  # Each half takes the other's choice.

        terms = np.flatnonzero(forms.any(axis=1))
        chosen = forms[terms], terms[:, None]
        halves = np.arange(2)
        own, other = found.select((*chosen, halves)), found.select((*chosen, 1 - halves))
        self._whole = Moments(*(a + b for a, b in zip(own, other, strict=True)))
        self._chances, self._exposure = chances[(*chosen, 0)], exposure[(*chosen, 0)]
        self._cores, self._numbers = all_cores[chosen], all_numbers[chosen]
        self.predicted = candidates[terms]

        centres = other.means.clip(-1, 1)
        divisors = np.maximum(self._whole.matches, 1) * self._chances
        means = centres / 2 + (own.sums - centres * own.matches) / divisors
        self.values[self.predicted] = means.sum(axis=1) / self.shrinks[self.predicted]

    def _tally(self, cores: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        """The (terms, halves, fields) ``Moments`` of the predicted signs."""

        def run(rows: slice) -> np.ndarray:
            return tally_halves(*self._data, self._groups, cores[rows], numbers[rows])

        tables = []
        with progress_bar(len(cores), "Estimating", "term") as bar:
            for table in thread_map(run, self._steps(len(cores))):
                tables.append(table)
                bar.update(len(table))
        return np.concatenate(tables)

    def _steps(self, count: int) -> Iterator[slice]:
        step = max(_SHOTS_A_STEP // len(self.shadow), 1)
        return (slice(start, start + step) for start in range(0, count, step))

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
        cores, numbers = self._cores[rows], self._numbers[rows]

        def run(step: slice) -> np.ndarray:
            return add_up_errors(
                *self._data, cores[step], numbers[step], centres[step], gains[step]
            )

        return reduce(np.add, thread_map(run, self._steps(len(rows))), errors)

    def _evidence(self, terms: slice) -> tuple[Moments, np.ndarray]:
        rows, places = self._within(terms)
        own, chances = super()._evidence(terms)
        if not len(rows):
            return own, chances
        table, chances = np.array(own), chances.copy()
        weaker = rows, self._whole.matches[rows].argmin(axis=1)
        whole = self._whole.select(weaker)
        table[:, places] = whole._replace(nn=whole.nn / self._exposure[weaker])
        chances[places] = self._chances[weaker]
        return Moments(*table), chances
