"""Preparation and readout error: what is left of a qubit's flips at depth 0."""

import numpy as np

from ..data.noise_record import Rung, Shots
from ..stats.error_bars import Scatter, std_error, step_of_mean
from ..stats.estimate import Estimate

Ladder = dict[Rung, tuple[Shots, np.ndarray]]
"""Each rung's shots, and where each of its settings starts."""


def spam_errors(ladder: Ladder) -> Estimate:
    """Each qubit's chance (1 - z) / 2 to be read wrong, over the bases that lie along its axis.

    Without depth 0, ln z is extrapolated there from the two least depths.
    """
    first, second = sorted({rung.depth for rung in ladder})[:2]
    kept = _survival(ladder, first)
    if first:
        kept = kept * (kept / _survival(ladder, second)) ** (first / (second - first))
    return Estimate(((1 - kept.value) / 2).clip(0, 0.5), kept.std_error / 2)


def _survival(ladder: Ladder, depth: int) -> Estimate:
    """The mean sign of each qubit's flip, at least as large as its error."""
    parts = []
    for shots, starts in (data for rung, data in ladder.items() if rung.depth == depth):
        is_along = shots.measured == shots.axes
        signs = is_along * (1 - 2 * (shots.signs ^ shots.bits).view(np.int8))
        parts.append([np.add.reduceat(each, starts, dtype=np.int32) for each in (signs, is_along)])
    sums, counts = (np.vstack(each) for each in zip(*parts, strict=True))
    totals = counts.sum(axis=0).clip(1)
    means = sums.sum(axis=0) / totals
    scatters = map(Scatter.of, ((sums - means * counts) / totals).T)
    steps = step_of_mean(2, totals)
    errors = np.array([std_error(each, step=s) for each, s in zip(scatters, steps, strict=True)])
    return Estimate(np.maximum(means, errors), errors)
