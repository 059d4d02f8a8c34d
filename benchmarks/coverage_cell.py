"""One cell of the coverage benchmark: how often a claim failed under one condition."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import binom

# Among a few hundred cells that all keep their rates, this flags one about a time in five.
_SIGNIFICANCE = 0.001
INTERVAL_MISSES = 0.07  # A 95% interval must cover 93%.


@dataclass(frozen=True)
class Cell:
    """The outcome of repeated trials.

    Attributes:
        claim: What the product stated.
        condition: How the data were made.
        trials: How many times the claim was made.
        failures: How many times it was wrong.
        allowed: The rate of failure that the claim allows.
        width: The median bound, margin or half-width, if the claim has one.
        error: The typical true error, to compare the width with.
        ordinary: Whether it is an interval from 100 or more independent units, with no rare
            event.
    """

    claim: str
    condition: str
    trials: int
    failures: int
    allowed: float
    width: float | None = None
    error: float | None = None
    ordinary: bool = False

    @property
    def holds(self) -> bool:
        """Whether sampling error can explain the failures."""
        return bool(binom.sf(self.failures - 1, self.trials, self.allowed) > _SIGNIFICANCE)


def interval_cell(claim, condition, errors, widths, allowed, ordinary):
    """From each trial's true error, and the half-width that was claimed."""
    failures, rms = int((np.abs(errors) > widths).sum()), np.sqrt(np.mean(np.square(errors)))
    return Cell(claim, condition, len(errors), failures, allowed, np.median(widths), rms, ordinary)


def estimates_cell(claim, condition, estimates, truths):
    """From each trial's ``Estimate``. One with a range that no shots can narrow is not ordinary."""
    lows, highs = np.transpose([estimate.interval() for estimate in estimates])
    ordinary = not any(estimate.below or estimate.above for estimate in estimates)
    errors, widths = (lows + highs) / 2 - truths, (highs - lows) / 2
    return interval_cell(claim, condition, errors, widths, INTERVAL_MISSES, ordinary)
