"""The rates that a few bits show on their own, and how surely a rate differs from a given one.

A mechanism of chance p has the rate -ln(1 - 2 p). Rates add up where chances do not.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import hadamard

from ...stats.error_bars import RARE_EVENTS


def to_rate(probability: ArrayLike) -> np.ndarray:
    """-ln(1 - 2 p)."""
    return -np.log1p(-2 * np.asarray(probability, float))


def to_probability(rate: ArrayLike) -> np.ndarray:
    """(1 - exp(-rate)) / 2."""
    return -np.expm1(-np.asarray(rate, float)) / 2


def above_noise(means: np.ndarray, shots: int) -> np.ndarray:
    """Mean parities, raised to about the noise of a fair coin so that they have a logarithm."""
    return means.clip((shots + 1) ** -0.5)


class Measured(NamedTuple):
    """Unbiased estimates of rates, which may be negative, with the variances that the shots show.

    A rate is nearly a Poisson count, in which each event adds ``step``.
    """

    rates: np.ndarray
    variances: np.ndarray
    shots: int

    @property
    def step(self) -> float:
        """What one more event adds to a small rate."""
        return 2 / self.shots

    def variances_at(self, supposed: ArrayLike) -> np.ndarray:
        """The variances if the rates were these, with the rule of three for events never seen."""
        shifted = self.variances + self.step * (supposed - self.rates)
        return shifted.clip(0) + RARE_EVENTS * self.step**2

    def z_scores(self, supposed: ArrayLike) -> np.ndarray:
        """How far the rates lie above these, in standard deviations.

        For n events where m were due, that is 2 (sqrt(n) - sqrt(m)) if n > m, and otherwise
        (n - m) / sqrt(m). Both understate the likelihood ratio of a Poisson count.
        """
        due, seen = np.sqrt(self.variances_at(supposed)), np.sqrt(self.variances_at(self.rates))
        return (self.rates - supposed) / np.maximum(due, (due + seen) / 2)


def marginal_rates(means: np.ndarray, shots: int) -> Measured:
    """From a row of mean parities z_y for each set of k bits, the rate of each of its subsets T.

        rate_T = 2^(1 - k) sum_y (-1)^|y & T| ln z_y

    That is the total rate of the mechanisms that flip T and no other bit of the set. So the last
    column is the total of those that flip at least the whole set. Variances are by the delta
    method: a shot x adds h(x ^ T) / shots, where h is the same transform of 1 / z.
    """
    size = means.shape[1]
    signs, positive = hadamard(size, float), above_noise(means, shots)
    rates = np.log(positive) @ signs * (2 / size)
    influences = (1 / positive) @ signs * (2 / size)
    variances = (means * (influences**2 @ signs)) @ signs / (size * shots)
    return Measured(rates[:, 1:], variances[:, 1:].clip(0), shots)
