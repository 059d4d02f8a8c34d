"""How far a model can be from the true marginal on one set of columns."""

import math
from functools import cached_property

import numpy as np

from ...paulis.kinds import kind_of
from ...paulis.table import BITS
from ...paulis.transforms import to_matrix, to_table
from ...stats.shares import BOUND, CALIBRATION
from ...tally.marginal import Marginal
from .ball import Ball
from .nearly_pure import TopEigenvector
from .risk import Risk


class TableRegion:
    """The distributions that a histogram allows, seen from a model."""

    def __init__(self, marginal: Marginal, values: np.ndarray) -> None:
        self.marginal, self.values = marginal, values

    @cached_property
    def _to_histogram(self) -> float:
        gaps = to_table(self.values)
        gaps -= self.marginal.counts / len(self.marginal.record)
        return float(np.linalg.norm(gaps, 1)) / 2

    def distance(self, risk: Risk, unseen_bits: int = 0) -> float:
        """The distance to the histogram, plus the smaller of two bounds on the histogram's error.

        For a histogram h of T shots, and the exponent t, they are:

            (sqrt(cells - 1) + sqrt(2 t)) / (2 sqrt(T))          by McDiarmid's inequality
            (sum sqrt(h) + 3 sqrt((t + ln 2) / 2)) / sqrt(T)     by its Rademacher complexity

        The second is less where few cells are filled.

        Args:
            risk: The chance to take.
            unseen_bits: The error is that of a histogram on so many more bits, whichever they are.
        """
        counts, shots = self.marginal.counts, len(self.marginal.record)
        exponent, splits = risk.exponent(1 / 2), 2**unseen_bits
        if len(counts) * splits == 1:
            return 0.0
        any_table = (math.sqrt(len(counts) * splits - 1) + math.sqrt(2 * exponent)) / 2
        complexity = np.sqrt(counts[counts > 0] * splits / shots).sum()
        this_table = complexity + 3 * math.sqrt((exponent + math.log(2)) / 2)
        return min(self._to_histogram + float(min(any_table, this_table)) / math.sqrt(shots), 1.0)


class StateRegion:
    """The states or Choi states that some shots allow, seen from a model."""

    def __init__(self, ball: Ball, values: np.ndarray) -> None:
        self.marginal, self.ball, self.values = ball.marginal, ball, values

    def distance(self, risk: Risk) -> float:
        """The trace distance, or D for a channel."""
        kind, ball = kind_of(self.marginal.record), self.ball
        if not self.marginal.columns:
            return 0.0
        radii = ball.radii(risk)
        distance = min(
            float(np.linalg.norm(self.values - ball.nearest)) + radii.inner,
            float(np.linalg.norm(self.values - ball.centre)) + radii.outer,
        )
        if kind.num_outputs:
            return min(distance, kind.max_distance)
        bounds = [
            _trace_radius(self._own_spectrum, distance),
            self._to_nearest + _trace_radius(ball.nearest_spectrum, radii.inner),
        ]
        if self._eigenvector:
            bounds.append(self._eigenvector.distance(self.values, radii, risk))
        return float(min(*bounds, 1.0))

    @cached_property
    def _own_spectrum(self) -> np.ndarray:
        return np.linalg.eigvalsh(to_matrix(self.values))

    @cached_property
    def _to_nearest(self) -> float:
        return abs(np.linalg.eigvalsh(to_matrix(self.values - self.ball.nearest))).sum() / 2

    @cached_property
    def _eigenvector(self) -> TopEigenvector | None:
        exponent = self.ball.lanczos_exponent
        return None if exponent is None else TopEigenvector(self.ball, exponent)


Region = TableRegion | StateRegion


def region_of(marginal: Marginal, values: np.ndarray, delta: float | None) -> Region:
    """The region for independent shots.

    Args:
        marginal: The shots.
        values: The model.
        delta: The least chance of failing that a bound from it will be allowed. ``None`` takes the
            worst case of every variance, which is quicker and somewhat looser.
    """
    if marginal.alphabet is BITS:
        return TableRegion(marginal, values)
    if delta is None or not marginal.has_table:
        return StateRegion(Ball(marginal, None), values)
    return StateRegion(
        Ball(marginal, -math.log(delta * (1 - CALIBRATION) * BOUND.each_variance)), values
    )


def _trace_radius(spectrum: np.ndarray, radius: float) -> float:
    """The largest trace distance from a state to any state within the distance D = ``radius``.

    The difference from a state of rank r has at most r negative eigenvalues, which gives
    sqrt(r (d - r)) / d times D in place of D / 2. So try cutting the centre to each rank.
    """
    descending, d = spectrum[::-1].clip(0), len(spectrum)
    ranks = np.arange(1, d // 2 + 1)
    kept, kept_squares = descending.cumsum()[: d // 2], (descending**2).cumsum()[: d // 2]
    cut_squares = (descending @ descending - kept_squares).clip(0)
    moved = np.sqrt(d * (kept_squares * (1 / kept - 1) ** 2 + cut_squares))
    by_rank = 1 - kept + (radius + moved) * np.sqrt(ranks * (d - ranks)) / d
    return float(min(radius / 2, by_rank.min()))
