"""Empirical Bayes for a list of terms, each with a guess at its size from the other terms.

The prior is a mixture whose proportions are fitted by maximum likelihood, as Kiefer and Wolfowitz
proposed. A posterior mean is unharmed by selection only if the prior's tail is right. So besides
normals about 0, the mixture has pairs of normals about +c and -c, which can end the tail at c.
"""

import numpy as np

from .shrinkage import Posterior, log_density

_MULTIPLES = np.geomspace(1e-3, 30, 10)  # Of a term's prior square: variances about 0.
_CENTRES = 0.5 ** np.arange(0, 6, 0.5)
_WIDTH = 0.2  # Standard deviation over centre: half the step to the next centre.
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
    """The posterior of each value, given its estimate x of variance s^2.

    Under normals of variance v about +c and -c, the value has mean g x + (1 - g) c t and variance
    g s^2 + (1 - g)^2 c^2 (1 - t^2). Here g = v / (v + s^2), and t = tanh(c x / (v + s^2)).
    """
    about_zero = np.outer([0, *_MULTIPLES], prior_squares).clip(max=1)
    priors = np.vstack([about_zero, np.outer((_WIDTH * _CENTRES) ** 2, np.ones(len(noise)))])
    centres = np.append(np.zeros(len(about_zero)), _CENTRES)[:, None]
    spreads = priors + noise
    odds = np.exp(-2 * centres * abs(estimates) / spreads)  # Of the far centre against the near.
    logs = log_density(abs(estimates) - centres, spreads) + np.log((1 + odds) / 2)
    likelihoods = np.exp(logs - logs.max(axis=0))
    chances = likelihoods * _mixture(likelihoods)[:, None]
    totals = chances.sum(axis=0)
    evidence = np.mean(np.log(totals) + logs.max(axis=0) - logs[0])
    if evidence * _effective_count(estimates, noise) < _LEAST_EVIDENCE:
        return Posterior(0 * estimates, 0 * noise)

    chances /= totals
    gains, tanh = priors / spreads, np.sign(estimates) * (1 - odds) / (1 + odds)
    means = gains * estimates + (1 - gains) * centres * tanh
    variances = gains * noise + ((1 - gains) * centres) ** 2 * (1 - tanh**2)
    mean = np.sum(chances * means, axis=0)
    return Posterior(mean.clip(-1, 1), np.sum(chances * (variances + (means - mean) ** 2), axis=0))


def _effective_count(estimates: np.ndarray, noise: np.ndarray) -> float:
    """How many independent estimates these are worth. A GHZ state's odd parities are only one.

    Independent noise gives their z-scores' sizes a variance of at least 1 - 2 / pi, that of the
    half-normal distribution. Less than that shows that they share their noise.
    """
    spread = np.var(abs(estimates) / np.sqrt(noise)) / (1 - 2 / np.pi)
    return max(len(estimates) * min(float(spread), 1), 1)


def _mixture(likelihoods: np.ndarray) -> np.ndarray:
    """The components' proportions, by expectation maximisation. It starts from small terms."""
    proportions = np.ones(len(likelihoods))
    for _ in range(_STEPS):
        votes = proportions * (likelihoods @ (1 / (proportions @ likelihoods)))
        votes[0] += _NULL_VOTES
        proportions = np.maximum(votes / votes.sum(), 1e-100)
    return proportions
