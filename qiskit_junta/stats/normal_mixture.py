"""Shrinking terms by how large their relatives suggest that they are."""

from typing import NamedTuple

import numpy as np

# A term is 0, or normal. Its variance is one of these multiples of its hint, or one of the sizes.
_MULTIPLES = np.geomspace(1e-3, 30, 10)
_SIZES = np.array([1e-3, 0.03, 1])
_NULL_VOTES = 3  # Imagined terms of value 0 in each class, so that noise alone gives no signal.
_STEPS = 60
_LEAST_EVIDENCE = (
    3.0  # Nats by which a class's prior must beat pure noise, or it is taken for that.
)


class Posterior(NamedTuple):
    """Each term's mean and variance, given the data."""

    means: np.ndarray
    variances: np.ndarray


def posterior(
    estimates: np.ndarray, noise: np.ndarray, hints: np.ndarray, classes: np.ndarray
) -> Posterior:
    """Empirical Bayes, with a mixture of normals that is fitted to each class of terms.

    Args:
        estimates: Unbiased estimates.
        noise: Their variances.
        hints: Each term's expected square, up to a factor, from other terms' estimates.
        classes: Terms with the same label share a prior.
    """
    means, variances = np.zeros((2, len(estimates)))
    for label in np.unique(classes):
        rows = classes == label
        means[rows], variances[rows] = _one_class(estimates[rows], noise[rows], hints[rows])
    return Posterior(means, variances)


def _one_class(estimates: np.ndarray, noise: np.ndarray, hints: np.ndarray) -> Posterior:
    hinted = np.outer([0, *_MULTIPLES], hints).clip(max=1)
    priors = np.vstack([hinted, np.outer(_SIZES, np.ones(len(hints)))])
    spreads = priors + noise
    logs = -(np.log(spreads) + estimates**2 / spreads) / 2
    likelihoods = np.exp(logs - logs.max(axis=0))
    beliefs = likelihoods * _mixture(likelihoods)[:, None]
    totals = beliefs.sum(axis=0)
    if np.sum(np.log(totals) + logs.max(axis=0) - logs[0]) < _LEAST_EVIDENCE:
        return Posterior(0 * estimates, 0 * noise)
    beliefs /= totals
    gains = priors / spreads
    means = (beliefs * gains).sum(axis=0) * estimates
    squares = (beliefs * gains * (gains * estimates**2 + noise)).sum(axis=0)
    return Posterior(means.clip(-1, 1), (squares - means**2).clip(0))


def _mixture(likelihoods: np.ndarray) -> np.ndarray:
    """The components' proportions, by expectation maximisation. It starts from small terms."""
    proportions = 0.5 ** np.arange(len(likelihoods))
    for _ in range(_STEPS):
        votes = proportions * (likelihoods @ (1 / (proportions @ likelihoods)))
        votes[0] += _NULL_VOTES
        proportions = np.maximum(votes / votes.sum(), 1e-100)
    return proportions
