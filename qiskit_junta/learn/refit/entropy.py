"""The entropy of a fitted state, with a bar for the fit's noise and for its bias."""

import math
from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq

from ...estimate.expectation.term_estimates import TermEstimates
from ...paulis.transforms import eigensystem, from_spectrum, nearest_probabilities, to_values
from ...stats.error_bars import Z_95
from ...stats.estimate import Estimate
from ...tally.marginal import Marginal
from ...tally.readout import readout
from .model_average import Fit
from .typical import ShotNoise

_TINY = 1e-15  # A smaller eigenvalue is rounding.


def fitted_entropy(terms: TermEstimates, marginal: Marginal, fit: Fit, alpha: float) -> Estimate:
    """In nats, for a state that was fitted to these terms.

    The 95% interval reaches as far as the noise and the bias together.

    - For the noise, the eigenvalues move along the entropy's gradient, and are projected back onto
      the simplex. A move is plausible until the log-likelihood has fallen by 1.96^2 / 2, which is
      the likelihood-ratio interval, plus what the calibration's error allows. A fit of few terms
      can be less precise in other directions, so it gets at least the delta method's interval.
    - The bias is the second-order effect of the fit's typical error.

    A maximally mixed fit shows neither. A generic state at a distance D from it has an entropy
    lower by alpha D^2 / 2, and at most by ln(1 + 2 D). So the interval reaches at least that far
    for any D that the residuals allow, times the fit's share of the largest entropy.
    """
    values, noise = fit.values, ShotNoise(marginal, fit)
    spectrum, vectors = eigensystem(values)
    value, most_entropy = entropy_of(spectrum, alpha), math.log(len(spectrum))
    by_term, by_spectrum = noise.matrices(spectrum, z=1)  # A bar must allow for a mere hint.
    errors = vectors.conj().T @ by_term @ vectors, by_spectrum
    few_terms, few_levels = (_expansion(spectrum.clip(0), abs(e) ** 2, alpha) for e in errors)
    (slopes, bias), by_delta_method = few_levels, 0.0
    if few_terms[1] < bias:
        slopes, bias = few_terms
        gradient = from_spectrum(slopes, vectors) / len(spectrum)
        by_delta_method = Z_95 * float(np.linalg.norm(gradient * to_values(by_term)))
    slopes -= slopes.mean()
    direction = slopes / (np.ptp(slopes) or 1)
    # The calibration's error scales all terms. This move changes the entropy as much.
    calibrated, squares = readout(terms.record), np.append(0, values[1:]) ** 2
    variance = calibrated.sum_variance(terms.paulis, squares / max(squares.sum(), 1e-300))
    by_readout = Z_95 * math.sqrt(variance) * (slopes @ spectrum) / (slopes @ direction or 1)
    most_loss = noise.likelihood(values)[0] + Z_95**2 / 2

    def moved(length: float) -> np.ndarray:
        return nearest_probabilities(spectrum + length * direction)

    def excess_loss(length: float) -> float:
        return noise.likelihood(from_spectrum(moved(length), vectors))[0] - most_loss

    def reach(sign: int) -> float:
        by_shots = _crossing(lambda length: excess_loss(sign * length), 0, 1)
        return abs(entropy_of(moved(sign * math.hypot(by_shots, by_readout)), alpha) - value)

    distance = noise.most_bias
    unseen = min(alpha * distance**2 / 2, math.log1p(2 * distance)) * value / most_entropy
    half_width = min(max(max(reach(-1), reach(1), by_delta_method) + bias, unseen), most_entropy)
    # Preparation error means a state with more local noise, and so with more entropy.
    ratios, _ = calibrated.truth_ratios(terms.paulis)
    most = (
        value
        if calibrated.is_split_known
        else entropy_of(eigensystem(values * ratios).eigenvalues, alpha)
    )
    return Estimate(value, half_width / Z_95, 0.0, max(most - value, 0.0))


def _expansion(
    spectrum: np.ndarray, variances: np.ndarray, alpha: float
) -> tuple[np.ndarray, float]:
    """The entropy's slope g in each eigenvalue p, and its bias from errors of these variances v.

    The bias is sum v_ij |g_i - g_j| / (2 |p_i - p_j|), in the eigenbasis (the Daleckii-Krein
    formula). At alpha = 1 that is the relative entropy between the state and its estimate.

    The slope is infinite at p = 0. But a state has v_ij <= p_i p_j, so each eigenvalue is first
    raised by the sum of v_ij / p_j: the weight that an error turns into it from the larger ones.
    """
    largest_error = math.sqrt(variances.sum(axis=1).max())
    larger = np.maximum.outer(spectrum, spectrum).clip(largest_error + _TINY)
    raised = spectrum + (variances / larger).sum(axis=1) + _TINY
    raised /= raised.sum()

    def slope(p: np.ndarray) -> np.ndarray:
        if alpha == 1:
            return -np.log(p)
        top = raised.max()
        return (
            alpha / (1 - alpha) * (p / top) ** (alpha - 1) / np.sum((raised / top) ** alpha) / top
        )

    # Equal eigenvalues are moved apart, so that their quotient is the derivative.
    high, low = np.maximum.outer(raised, raised), np.minimum.outer(raised, raised) * (1 - 1e-6)
    curvatures = (slope(low) - slope(high)) / (high - low)
    curvatures += np.diag((1 - alpha) * slope(raised) ** 2)  # From the logarithm of sum p^alpha.
    return slope(raised), float(np.sum(np.minimum(variances, high * low) * curvatures) / 2)


def _crossing(excess: Callable[[float], float], low: float, high: float) -> float:
    """Where a function that ends above 0 crosses it, or the end of the range that is nearest."""
    if excess(low) >= 0 or excess(high) <= 0:
        return low if excess(low) >= 0 else high
    return brentq(excess, low, high, xtol=1e-6)


def entropy_of(spectrum: np.ndarray, alpha: float) -> float:
    """Renyi's entropy ln(sum p^alpha) / (1 - alpha), or von Neumann's -sum p ln p at alpha = 1."""
    weights, top = spectrum[spectrum > _TINY], spectrum.max()
    if alpha == 1:
        value = -(weights * np.log(weights)).sum()
    else:
        value = (alpha * math.log(top) + math.log(((weights / top) ** alpha).sum())) / (1 - alpha)
    return min(max(0.0, float(value)), math.log(len(spectrum)))
