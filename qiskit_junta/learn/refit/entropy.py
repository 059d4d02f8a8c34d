"""The entropy of a fitted state, with a bar that reaches the other states that the data allow.

Those are sought along one line: the fit's eigenvalues are multiplied by a factor, and projected
back onto the simplex. A factor below 1 adds white noise, and one above 1 makes the state purer.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq

from ...estimate.expectation.term_estimates import TermEstimates
from ...paulis.transforms import eigensystem, from_spectrum, nearest_probabilities
from ...stats.error_bars import Z_95
from ...stats.estimate import Estimate
from ...tally.marginal import Marginal
from ...tally.readout import readout
from .likelihood import Likelihood


def fitted_entropy(
    terms: TermEstimates, marginal: Marginal, values: np.ndarray, purity: Estimate, alpha: float
) -> Estimate:
    """In nats, for a state that was fitted to these terms, whose unbiased purity is given.

    More white noise is plausible until the log-likelihood has fallen by 1.96^2 / 2 (the profile
    likelihood), plus what the calibration's error allows. That ends a 95% interval.

    A fit spreads weight over the eigenvalues that it cannot resolve, which biases its entropy up.
    So the purest state within the purity's interval counts as a whole standard error.
    """
    spectrum, vectors = eigensystem(values)
    likelihood, size = Likelihood(marginal), len(values)

    def scaled(factor: float) -> np.ndarray:
        return nearest_probabilities(factor * spectrum)

    def loss(factor: float) -> float:
        return likelihood(from_spectrum(scaled(factor), vectors))[0]

    least_loss, most_purity = loss(1), purity.value + Z_95 * purity.std_error
    by_purity = _crossing(lambda factor: scaled(factor) @ scaled(factor) - most_purity, 0, size)
    white_noise = _crossing(lambda weight: loss(1 - weight) - least_loss - Z_95**2 / 2, 0, 1)
    calibrated, squares = readout(terms.record), np.append(0, values[1:]) ** 2
    variance = calibrated.sum_variance(terms.paulis, squares / max(squares.sum(), 1e-300))
    mixed_end = min(max(1 - math.hypot(white_noise, Z_95 * math.sqrt(variance)), 0), by_purity)

    value = _entropy(spectrum, alpha)
    down, up = (abs(_entropy(scaled(end), alpha) - value) for end in (max(by_purity, 1), mixed_end))
    # A start that was imperfect means a state with more local noise, and so with more entropy.
    ratios, _ = calibrated.truth_ratios(terms.paulis)
    most = (
        value
        if calibrated.is_split_known
        else _entropy(eigensystem(values * ratios).eigenvalues, alpha)
    )
    return Estimate(value, max(down, up / Z_95), 0.0, max(most - value, 0.0))


def _crossing(excess: Callable[[float], float], low: float, high: float) -> float:
    """Where a function that ends above 0 crosses it, or the end of the range that is nearest."""
    if excess(low) >= 0 or excess(high) <= 0:
        return low if excess(low) >= 0 else high
    return brentq(excess, low, high, xtol=1e-6)


def _entropy(spectrum: np.ndarray, alpha: float) -> float:
    weights, top = spectrum[spectrum > 1e-15], spectrum.max()
    if alpha == 1:
        value = -(weights * np.log(weights)).sum()
    else:
        value = (alpha * math.log(top) + math.log(((weights / top) ** alpha).sum())) / (1 - alpha)
    return min(max(0.0, float(value)), math.log(len(spectrum)))
