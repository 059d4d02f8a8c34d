"""Bounds on a channel's error that need no promise. docs/sparse.md derives them.

For each output Pauli, the true terms e have length at most 1. Held-out shots bound their inner
product with a *probe*, a model fitted to the other shots. That leaves a cap of the unit ball.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar

from ...common.randomness import fixed_rng
from ...paulis.algebra import is_diagonal, values_among
from ...paulis.table import BITS, PauliTable
from ...paulis.transforms import to_fourier
from ...search.backgrounds.findings import Findings
from ...search.families import Space
from ...search.sweep import Hits, Sweeper
from ...stats.betting import least_total
from ...stats.shares import CALIBRATION, JUNTA
from ...tally.readout import readout, with_common_readout
from ...tally.shot_totals import shot_totals, signed_totals
from ...tally.terms import tally
from ..models.dense_table import Terms
from .growth import grow
from .shrunk import shrunk_terms

_HELD_OUT = 1 / 3
# A term that this many held-out shots match counts half. Damping lessens the say of single shots.
_DAMPINGS = (10, 100, 1000)
_MAX_LISTED = 20  # Columns on which every classical input is listed: 8 MB of values.


class _Overlap(NamedTuple):
    """A vector u of length 1 on some terms, and a lower limit on its product with the truth."""

    paulis: PauliTable
    direction: np.ndarray
    least: float

    def furthest(self, model: Terms) -> float:
        """How far a model can be from any e with |e| <= 1 and <u, e> at least ``least``.

        The angle between them is at most the sum of their angles to u. The law of cosines follows.
        """
        length = float(np.linalg.norm(model.values))
        aligned = values_among(self.paulis, model.paulis, model.values) @ self.direction
        angle = math.acos(min(self.least, 1)) + math.acos(np.clip(aligned / length, -1, 1))
        return math.sqrt(max(1 + length**2 - 2 * length * math.cos(min(angle, math.pi)), 0))


class HeldOut:
    """A probe of a channel, and the shots that it has not seen.

    Args:
        findings: Those of the search.
        columns: The outputs, and then the inputs that the probe may touch.
    """

    def __init__(self, findings: Findings, columns: list[int]) -> None:
        self._findings, self._columns = findings, columns
        self._outputs = columns[: findings.kind.num_outputs]
        self._record = record = with_common_readout(findings.independent)
        held_out = fixed_rng("held out").random(len(record)) < _HELD_OUT
        self._paulis, self._values, self._matches = PauliTable.join([]), np.zeros(0), np.zeros(0)
        if held_out.all() or not held_out.any():
            return
        training, self._testing = record[~held_out], record[held_out]
        inputs = sorted(columns[len(self._outputs) :])
        support = Space(inputs, findings.space.outputs, findings.space.alphabet)
        probe = shrunk_terms(grow(training, Sweeper(training), support, Hits.join([])), support)
        rows = probe.worth_keeping()
        matches = tally(self._testing, probe.paulis[rows]).matches
        rows, self._matches = rows[matches > 0], matches[matches > 0]
        self._paulis, self._values = probe.paulis[rows], probe.values[rows]

    def output_bounds(self, model: Terms) -> np.ndarray:
        """For each output Pauli, a bound on the l2 error of all of its terms, on all inputs.

        The order is that of a dense table on the outputs.
        """
        sectors, own = (paulis.to_indices(self._outputs) for paulis in (model.paulis, self._paulis))
        bounds = 1 + np.sqrt(np.bincount(sectors, model.values**2, 4 ** len(self._outputs)))
        bounds[0] = 0
        for sector in np.intersect1d(sectors, own):
            terms = model.take(sectors == sector)
            for overlap in self._overlaps(own == sector):
                bounds[sector] = min(bounds[sector], overlap.furthest(terms))
        return bounds

    def prediction_bound(self, model: Terms) -> float | None:
        """The most often that one output differs from the model's guess, on random bitstrings.

        ``None`` if that is no better than a fair coin.
        """
        terms = model.take(is_diagonal(model.paulis))
        if len(self._outputs) > 1 or not len(terms.values):
            return None
        overlaps = self._overlaps(is_diagonal(self._paulis))
        bound = min((_most_wrong(terms, overlap) for overlap in overlaps), default=1.0)
        return bound if bound < 1 / 2 else None

    def _overlaps(self, rows: np.ndarray) -> list[_Overlap]:
        """For each damping of these terms of the probe, their overlap if it is above 0."""
        if not rows.any():
            return []
        paulis, values, matches = self._paulis[rows], self._values[rows], self._matches[rows]
        expected_signs = values * readout(self._record).shrinks(paulis)
        largest_shrink = paulis.product(self._largest_factors)[0]
        _, most_ratios = readout(self._findings.independent).truth_ratios(paulis)
        overlaps = []
        for damping in _DAMPINGS:
            direction = values * matches / (matches + damping)
            direction /= np.linalg.norm(direction)
            least = self._least_total(paulis, direction / matches, expected_signs)
            # An input that starts imperfectly shrinks each term by its own unknown amount.
            unsure = np.linalg.norm(direction * (1 - 1 / most_ratios))
            overlaps.append(_Overlap(paulis, direction, least / largest_shrink - unsure))
        return [overlap for overlap in overlaps if overlap.least > 0]

    def _least_total(self, paulis: PauliTable, weights: np.ndarray, signs: np.ndarray) -> float:
        """A lower limit on the mean of the weighted sum of all signs, by betting on each shot.

        The bets are on each shot's excess over what it would give if the terms had these mean
        ``signs``. That amount depends on the bases alone, so it is a control variate.
        """

        def over_matches(entries: np.ndarray) -> np.ndarray:
            return shot_totals(self._testing, paulis, np.column_stack([entries, entries]))

        centres = over_matches(weights * signs)
        reach = np.minimum(over_matches(abs(weights)), _largest_total(paulis, weights))
        excess = signed_totals(self._testing, paulis, weights) - centres
        return centres.sum() + least_total(excess, np.max(reach + centres), self._exponent)

    @cached_property
    def _largest_factors(self) -> np.ndarray:
        """The upper limit of each column's readout factor, in any run and with any start."""
        share = self._findings.delta * JUNTA.held_out * CALIBRATION / len(self._outputs)
        runs = readout(self._findings.independent)
        factors = readout(self._record).factors * (1 + runs.relative_bounds(share))
        return np.minimum(factors / runs.start_factors, 1)

    @cached_property
    def _exponent(self) -> float:
        """L = ln(M / delta), where M counts the tests in the union bound.

        Each output Pauli and the predictions have one for each damping. The support was chosen
        with the held-out shots too, so M also counts every support.
        """
        choices = len(self._findings.space.candidates)
        supports = math.comb(choices, len(self._columns) - len(self._outputs)) * (choices + 1)
        tests = supports * 4 ** len(self._outputs) * len(_DAMPINGS)
        return math.log(tests) - math.log(self._findings.delta * JUNTA.held_out * (1 - CALIBRATION))


def _most_wrong(model: Terms, overlap: _Overlap) -> float:
    """A bound on the chance that the output y = +-1 is not g(x), the sign of the model's m(x).

    That chance is (1 - E[g y]) / 2. By Hoelder's inequality E[g y] >= a E[u y] - E|g - a u|, for
    any a > 0. With too many inputs to list, Markov's inequality gives E[(y - m)^2] instead.
    """
    columns = _columns_of(PauliTable.join([model.paulis, overlap.paulis]))
    if len(columns) > _MAX_LISTED:
        return overlap.furthest(model) ** 2
    # Every term is on the output, which has the highest column. Its bit is 0 in the first half.
    inputs = slice(2 ** (len(columns) - 1))
    guesses = np.where(_on_bitstrings(model.paulis, model.values, columns)[inputs] < 0, -1, 1)
    probe = _on_bitstrings(overlap.paulis, overlap.direction, columns)[inputs]

    def bound(scale: float) -> float:
        return (1 - scale * min(overlap.least, 1) + np.mean(abs(guesses - scale * probe))) / 2

    return max(float(minimize_scalar(bound, bounds=(0, 2)).fun), 0.0)


def _largest_total(paulis: PauliTable, weights: np.ndarray) -> float:
    """The most that one shot can add to a weighted sum of signs, whatever its bases.

    The terms of Z that a shot matches add up to an average of their whole sum over some bits. So
    they stay within that sum's range, which is often far less than the sum of |weights|.
    """
    classical = is_diagonal(paulis)
    columns = _columns_of(paulis[classical])
    if len(columns) > _MAX_LISTED:
        return math.inf
    table = _on_bitstrings(paulis[classical], weights[classical], columns)
    return float(abs(table).max() + abs(weights[~classical]).sum())


def _columns_of(paulis: PauliTable) -> np.ndarray:
    return np.unique(paulis.columns[paulis.used])


def _on_bitstrings(paulis: PauliTable, values: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """A sum of terms of Z, at each string of bits on these columns."""
    return to_fourier(np.bincount(paulis.to_indices(columns, BITS), values, 2 ** len(columns)))
