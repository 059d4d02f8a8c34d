"""Empirical Bayes for a list of terms, each with a guess at its size from the other terms."""

import numpy as np

from .shrinkage import Posterior, log_density, posterior

# A term is 0, or normal. Its variance is one of these multiples of its prior square, or one of the
# sizes.
_MULTIPLES = np.geomspace(1e-3, 30, 10)
_SIZES = np.array([1e-3, 0.03, 1])
_NULL_VOTES = 3  # Pseudo-counts of value 0 in each class, so that noise alone gives no signal.
_STEPS = 60
_LEAST_EVIDENCE = 3.0  # The log-likelihood ratio by which a class's prior must beat pure noise.


def shrink_by_class(
    estimates: np.ndarray, noise: np.ndarray, prior_squares: np.ndarray, classes: np.ndarray
) -> Posterior:
    """Empirical Bayes, with a mixture of normals that is fitted to each class of terms.

    Args:
        estimates: Unbiased estimates.
        noise: Their variances.
        prior_squares: Each term's expected square, up to a factor, from other terms' estimates.
        classes: Terms with the same label share a prior.
    """
    means, variances = np.zeros((2, len(estimates)))
    for label in np.unique(classes):
        rows = classes == label
        means[rows], variances[rows] = _one_class(estimates[rows], noise[rows], prior_squares[rows])
    return Posterior(means, variances)


def _one_class(estimates: np.ndarray, noise: np.ndarray, prior_squares: np.ndarray) -> Posterior:
    """The posterior under the fitted mixture, or zeros if that is hardly likelier than noise."""
    scaled = np.outer([0, *_MULTIPLES], prior_squares).clip(max=1)
    priors = np.vstack([scaled, np.outer(_SIZES, np.ones(len(prior_squares)))])
    spreads = priors + noise
    logs = log_density(estimates, spreads)
    likelihoods = np.exp(logs - logs.max(axis=0))
    chances = likelihoods * _mixture(likelihoods)[:, None]
    totals = chances.sum(axis=0)
    if np.sum(np.log(totals) + logs.max(axis=0) - logs[0]) < _LEAST_EVIDENCE:
        return Posterior(0 * estimates, 0 * noise)
    means, variances = posterior(estimates, noise, chances / totals, priors / spreads)
    return Posterior(means.clip(-1, 1), variances)


def _mixture(likelihoods: np.ndarray) -> np.ndarray:
    """The components' proportions, by expectation maximisation. It starts from small terms."""
    proportions = 0.5 ** np.arange(len(likelihoods))
    for _ in range(_STEPS):
        votes = proportions * (likelihoods @ (1 / (proportions @ likelihoods)))
        votes[0] += _NULL_VOTES
        proportions = np.maximum(votes / votes.sum(), 1e-100)
    return proportions
