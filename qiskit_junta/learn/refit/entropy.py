"""An entropy from a fitted state, with a bar for its noise and for its bias."""

import math

import numpy as np

from ...estimate.expectation.term_estimates import TermEstimates
from ...paulis.transforms import eigensystem, from_spectrum, nearest_probabilities
from ...stats.error_bars import Z_95
from ...stats.estimate import Estimate
from ...tally.marginal import Marginal
from ...tally.readout import readout
from .model_average import Fit
from .typical import ShotNoise

_TINY = 1e-15  # A smaller eigenvalue is rounding.


def fitted_entropy(terms: TermEstimates, marginal: Marginal, fit: Fit, alpha: float) -> Estimate:
    """The one-step estimate in nats, from a state that was fitted to these terms.

    A fit can have the wrong kind of noise, and with it the wrong entropy. So only its eigenvectors
    are trusted. Let G be the entropy's gradient at the fit. The terms give an unbiased estimate of
    Tr(G rho), and the eigenvalues move along G until they agree with it.

    The 95% interval reaches as far as the noise and the bias together.

    - For the noise, the eigenvalues move to each end of the interval of Tr(G rho).
    - The bias is the second-order effect of the fit's typical error.

    Neither shows terms that are all below their noise. If their length is x times that of the fit's
    terms, they lower the entropy by about alpha x^2 / 2, and at most by ln(1 + 2 x). So the
    interval reaches at least that far, for any x that the residuals allow. What a fit misses can
    only lower the entropy, so only the noise can reach further than the entropy is from 0.
    """
    noise = ShotNoise(marginal, fit)
    spectrum, vectors = eigensystem(fit.values)
    by_term, by_spectrum = noise.matrices(spectrum, z=1)  # A bar must allow for a mere hint.
    errors = vectors.conj().T @ by_term @ vectors, by_spectrum
    expansions = [_expansion(spectrum.clip(0), abs(error) ** 2, alpha) for error in errors]
    slopes, bias = min(expansions, key=lambda expansion: expansion[1])

    slopes -= slopes.mean()
    slopes /= np.linalg.norm(slopes) or 1
    gradient = from_spectrum(slopes, vectors) / len(spectrum)
    step = gradient @ (terms.values - fit.values)
    reach = Z_95 * terms.sum_error(slice(None), gradient)
    centre = nearest_probabilities(spectrum + step * slopes)
    ends = [nearest_probabilities(centre + sign * reach * slopes) for sign in (-1, 1)]
    value = entropy_of(centre, alpha)
    by_noise = max(abs(entropy_of(end, alpha) - value) for end in ends)

    hidden = noise.most_bias / np.linalg.norm(fit.values)
    unseen = min(alpha * hidden**2 / 2, math.log1p(2 * hidden))
    half_width = max(by_noise, min(max(by_noise + bias, unseen), value))
    above = _with_preparation_error(terms, from_spectrum(centre, vectors), alpha) - value
    return Estimate(value, half_width / Z_95, 0.0, max(above, 0.0))


def _with_preparation_error(terms: TermEstimates, values: np.ndarray, alpha: float) -> float:
    """The entropy if the calibrated error is all in the start, and so is local noise of the state.

    It is 0 if the record says how the error splits.
    """
    calibrated = readout(terms.record)
    if calibrated.is_split_known:
        return 0.0
    ratios, _ = calibrated.truth_ratios(terms.paulis)
    return entropy_of(eigensystem(values * ratios).eigenvalues, alpha)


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


def entropy_of(spectrum: np.ndarray, alpha: float) -> float:
    """Renyi's entropy ln(sum p^alpha) / (1 - alpha), or von Neumann's -sum p ln p at alpha = 1."""
    weights, top = spectrum[spectrum > _TINY], spectrum.max()
    if alpha == 1:
        value = -(weights * np.log(weights)).sum()
    else:
        value = (alpha * math.log(top) + math.log(((weights / top) ** alpha).sum())) / (1 - alpha)
    return min(max(0.0, float(value)), math.log(len(spectrum)))
