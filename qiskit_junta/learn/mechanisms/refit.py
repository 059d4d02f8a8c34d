"""From the sets that were found to the mechanisms among them, and their rates."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import ndtr

from ...stats.error_bars import Scatter, std_error
from ...stats.rates import solve_rates
from ...stats.shares import MECHANISMS
from ...stats.tails import discovered, z_threshold
from .growth import Grown
from .marginals import Measured, above_noise
from .parities import Parities
from .sets import Bits, containment

_LEAST_SPREAD = 0.5  # However well the expected model does, no rate of it is trusted beyond 50%.


class Fit(NamedTuple):
    """The mechanisms, and which of them the expected model lacks or gets wrong."""

    sets: list[Bits]
    rates: np.ndarray
    std_errors: np.ndarray
    unexpected: np.ndarray


def refit(grown: Grown, parities: Parities, expected: Mapping[Bits, float], delta: float) -> Fit:
    """Keep the expected sets and those with a rate of their own, and fit them to all totals.

    A total's error is the Poisson noise of its mechanisms, plus that of chance coincidences. The
    first lies in the range of the design, so by Rao's theorem only the second sets the weights.
    """
    contains = containment(grown.sets)
    own = own_rates(grown.sets, contains, parities)
    is_expected = np.array([bits in expected for bits in grown.sets])
    nominal = np.array([expected.get(bits, 0.0) for bits in grown.sets])
    scores = own.z_scores(nominal)
    threshold = z_threshold(len(scores), delta * MECHANISMS.own_rates)
    is_largest = (contains.sum(axis=0) == 1) & (grown.totals.rates > 0)
    is_new = is_largest | (scores > threshold)
    if not expected:
        is_new |= _discoveries(scores, _sizes(grown), delta)
    unexpected = np.where(is_expected, abs(scores) > threshold, is_new)

    kept = np.flatnonzero(is_expected | unexpected)
    rates = solve_rates(contains[kept].T, grown.totals.rates, grown.totals.variances_at(0))
    scatter = Scatter(own.variances[kept], len(parities.sizes) - 1)
    errors = std_error(scatter, step=own.step)
    rates, errors = _shrunk(rates, errors, nominal[kept], ~unexpected[kept], _scale(grown, nominal))
    rows = np.flatnonzero(is_expected[kept] | (rates > 0))
    sets = [grown.sets[row] for row in kept[rows]]
    return Fit(sets, rates[rows], errors[rows], unexpected[kept[rows]])


def own_rates(sets: list[Bits], contains: sparse.csr_array, parities: Parities) -> Measured:
    """Each set's total less that of larger sets, with its variance from the batches' scatter.

    By Moebius inversion, rate_S = sum over T that contain S of (-1)^(|T| - |S|) total_T, where
    total_T = 2^(1 - |T|) sum over y in T of (-1)^|y| ln z_y.
    """
    sizes = np.fromiter(map(len, sets), int)
    signs, factors = (-1.0) ** sizes, 2.0 ** (1 - sizes)

    def from_logs(logs: np.ndarray) -> np.ndarray:
        totals = factors * (contains @ (signs * logs))
        return signs * ((signs * totals) @ contains)

    logs = np.log(above_noise(parities.means(sets), parities.shots))
    variances = sum(from_logs(errors) ** 2 for errors in parities.log_errors(sets))
    return Measured(from_logs(logs), np.asarray(variances), parities.shots)


def _discoveries(scores: np.ndarray, sizes: np.ndarray, delta: float) -> np.ndarray:
    """Benjamini and Hochberg's test within each size: on average, a share delta at most are null.

    These sets are proved already, so the test only decides between them and their supersets.
    """
    found = np.zeros(len(scores), bool)
    for size in np.unique(sizes):
        found[sizes == size] = discovered(ndtr(-scores[sizes == size]), delta)
    return found


def _sizes(grown: Grown) -> np.ndarray:
    return np.fromiter(map(len, grown.sets), int)


def _scale(grown: Grown, nominal: np.ndarray) -> float:
    """How many times as often as expected the bits flip, with one event added to both."""
    sizes, step = _sizes(grown), grown.totals.step
    return (grown.totals.rates[sizes == 1].sum() + step) / (sizes @ nominal + step)


def _shrunk(
    rates: np.ndarray, errors: np.ndarray, nominal: np.ndarray, agree: np.ndarray, scale: float
) -> tuple[np.ndarray, np.ndarray]:
    """Empirical Bayes: the posterior means and deviations, for rates that agree with the model.

    The prior has the mean m = scale * nominal and the deviation spread * m. The spread is fitted by
    the method of moments, with the weights that are best for a spread of 1.
    """
    means = scale * nominal
    if not means.any():
        return rates, errors
    weights = (means / (means**2 + errors**2)) ** 2
    spread_squared = weights @ ((rates - means) ** 2 - errors**2) / (weights @ means**2)
    priors = max(spread_squared, _LEAST_SPREAD**2) * means**2
    gains = np.where(agree & (means > 0), priors / (priors + errors**2), 1)
    return means + gains * (rates - means), np.sqrt(gains) * errors
