"""Lower variance, by predicting the factors of a Pauli that a snapshot did not measure.

If a qubit's sign in some basis averages mu, then mu + [measured] (sign - mu) / odds has the same
mean as the sign itself, whatever mu is. With that in place of its predictable factors, a term needs
a match only on the rest, its *core*. These are the optimal product dual frames.

Prediction can also add variance, so each term takes it only where it pays. The record is cut in
halves, and each uses the averages and the choices that the other gives, which keeps it unbiased.
"""

from collections.abc import Iterator
from functools import reduce

import numpy as np

from ..common.kernels import kernel
from ..common.parallel import progress_bar, thread_map
from ..data.paulis import NO_COLUMN, PauliTable
from ..data.record import Record
from .combination import TermEstimates, residual_form
from .popcount import popcount
from .readout import readout
from .terms import Moments, independent_units, match, moments, unseen_variance

_LEAST_MEAN = 0.1  # Predicting a smaller mean saves under 1% of the variance.
_LEAST_SCORE = 3  # Standard errors by which a mean must differ from 0.
_SHOTS_A_BLOCK = 2**23  # Shots times terms: a few hundredths of a second for one thread.
_SEED = 0x68616C766573  # Fixed, so that a record always gives the same result.
_ONE = np.uint64(1)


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
        is_predictable = (abs(found.means) > least).reshape(-1, 3) & (self.bases.odds < 1)
        soft = paulis.used & is_predictable[paulis.columns, paulis.bases]
        candidates = np.flatnonzero(soft.any(axis=1) & (self.weights > 1))
        if len(candidates) and self._units > 1:
            self._split(singles)
            self._choose(candidates, soft[candidates])

    def _split(self, singles: PauliTable) -> None:
        """Cut the record in halves, and give each the other's mean signs."""
        self._groups = self.shadow.group_numbers()
        count = self._groups[-1] + 1
        self._halves = (np.random.default_rng(_SEED).permutation(count) % 2)[self._groups]
        others = (self.shadow[self._halves != half] for half in range(2))
        self._guesses = np.array([moments(other, singles).means for other in others])

    def _choose(self, candidates: np.ndarray, soft: np.ndarray) -> None:
        """Tally both forms of each candidate on both halves, and set the values."""
        assert self.bases is not None
        paulis = self.paulis[candidates]
        cores = PauliTable.from_columns(np.where(soft, NO_COLUMN, paulis.columns), paulis.bases)
        rest = PauliTable.from_columns(np.where(soft, paulis.columns, NO_COLUMN), paulis.bases)
        nothing = np.full_like(rest.factors, NO_COLUMN)
        # These are indexed by form (plain, predicted), term and half.
        factors = np.array([[paulis.factors, nothing], [cores.factors, rest.factors]])
        tables = np.array([self._tally(*form) for form in factors])
        chances = np.array([self.chances[candidates], self.bases.chances(cores)])[..., None]
        found = Moments(*np.moveaxis(tables, -1, 0))
        # A rare flip of a predicted factor shows only in the snapshots that measure it.
        odds = np.where(soft, self.bases.odds[paulis.columns, paulis.bases], 1).min(axis=1)
        exposure = np.array([np.ones(len(odds)), odds])[..., None]
        unseen = unseen_variance(1 + abs(found.means), found.units * exposure)
        plain, predicted = (found.scatter + unseen) / chances**2
        forms = (predicted < plain)[:, ::-1].astype(np.intp)  # Each half takes the other's choice.

        terms = np.flatnonzero(forms.any(axis=1))
        chosen = forms[terms], terms[:, None]
        halves = np.arange(2)
        own, other = found.select((*chosen, halves)), found.select((*chosen, 1 - halves))
        self._whole = Moments(*(a + b for a, b in zip(own, other, strict=True)))
        self._chances, self._exposure = chances[(*chosen, 0)], exposure[(*chosen, 0)]
        self._factors = factors.swapaxes(1, 2)[chosen]
        self.predicted = candidates[terms]

        centres = other.means.clip(-1, 1)
        divisors = np.maximum(self._whole.matches, 1) * self._chances
        means = centres / 2 + (own.sums - centres * own.matches) / divisors
        self.values[self.predicted] = means.sum(axis=1) / self.shrinks[self.predicted]

    def _tally(self, cores: np.ndarray, rests: np.ndarray) -> np.ndarray:
        """The (terms, halves, fields) ``Moments`` of the predicted signs."""

        def run(rows: slice) -> np.ndarray:
            return _tally(*self._data, self._groups, cores[rows], rests[rows])

        tables = []
        with progress_bar(len(cores), "Estimating", "term") as bar:
            for table in thread_map(run, self._blocks(len(cores))):
                tables.append(table)
                bar.update(len(table))
        return np.concatenate(tables)

    @property
    def _data(self) -> tuple[np.ndarray, ...]:
        assert self.bases is not None
        return self.shadow.planes, self._halves, self._guesses, self.bases.odds.reshape(-1)

    def _blocks(self, count: int) -> Iterator[slice]:
        step = max(_SHOTS_A_BLOCK // len(self.shadow), 1)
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
        factors = self._factors[rows]

        def run(block: slice) -> np.ndarray:
            return _add_up(*self._data, factors[block], centres[block], gains[block])

        return reduce(np.add, thread_map(run, self._blocks(len(rows))), errors)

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


@kernel
def _predict(
    planes: np.ndarray,
    halves: np.ndarray,
    guesses: np.ndarray,
    odds: np.ndarray,
    core: np.ndarray,
    rest: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The shots that match the core, and their predicted signs. Costs O(matches * weight)."""
    mask, odd = np.empty(planes.shape[2], np.uint64), np.empty(planes.shape[2], np.uint64)
    match(planes, len(halves), core, mask, odd)
    count = 0
    for word in mask:
        count += popcount(word)
    shots, signs = np.empty(count, np.intp), np.empty(count)
    place = 0
    for w in range(len(mask)):
        left = mask[w]
        while left:
            lowest = left & ~(left - _ONE)
            shots[place] = 64 * w + popcount(lowest - _ONE)
            signs[place] = 1 - 2 * popcount(odd[w] & lowest)
            left ^= lowest
            place += 1
    table = np.empty((2, 3))  # By half, and by outcome: not measured, +1, -1.
    for j in np.flatnonzero(rest >= 0):
        match(planes, len(halves), rest[j : j + 1], mask, odd)
        guess = guesses[:, rest[j]]
        table[:, 0] = guess
        table[:, 1] = guess + (1 - guess) / odds[rest[j]]
        table[:, 2] = guess + (-1 - guess) / odds[rest[j]]
        for place, shot in enumerate(shots):
            bit = _ONE << np.uint64(shot & 63)
            outcome = popcount(mask[shot >> 6] & bit) + popcount(odd[shot >> 6] & bit)
            signs[place] *= table[halves[shot], outcome]
    return shots, signs


@kernel
def _tally(
    planes: np.ndarray,
    halves: np.ndarray,
    guesses: np.ndarray,
    odds: np.ndarray,
    groups: np.ndarray,
    cores: np.ndarray,
    rests: np.ndarray,
) -> np.ndarray:
    """Each term's ``Moments`` on each half. A group's shots are adjacent, and in one half."""
    out = np.zeros((len(cores), 2, 6))
    for term in range(len(cores)):
        shots, signs = _predict(planes, halves, guesses, odds, cores[term], rests[term])
        y = n = 0.0
        for place, shot in enumerate(shots):
            y, n = y + signs[place], n + 1
            if place + 1 == len(shots) or groups[shots[place + 1]] != groups[shot]:
                for field, step in enumerate((y, n, y * y, y * n, n * n, 1.0)):
                    out[term, halves[shot], field] += step
                y = n = 0.0
    return out


@kernel
def _add_up(
    planes: np.ndarray,
    halves: np.ndarray,
    guesses: np.ndarray,
    odds: np.ndarray,
    factors: np.ndarray,
    centres: np.ndarray,
    gains: np.ndarray,
) -> np.ndarray:
    """Each shot's total of ``gain * (sign - centre)``. ``factors[term, half]`` is core and rest."""
    totals = np.zeros(len(halves))
    for term in range(len(factors)):
        for half in range(2):
            core, rest = factors[term, half, 0], factors[term, half, 1]
            shots, signs = _predict(planes, halves, guesses, odds, core, rest)
            for place, shot in enumerate(shots):
                is_own = halves[shot] == half
                totals[shot] += is_own * gains[term, half] * (signs[place] - centres[term, half])
    return totals
