"""Bayesian shrinkage of estimates x with noise s^2, under a prior that is a mixture of normals.

Under a component of variance v, an estimate is normal with variance v + s^2, and the true value has
mean g x and variance g s^2, with the gain g = v / (v + s^2). The data choose the prior, which is
empirical Bayes: ``spike_and_slab`` does so for a full table, and ``normal_mixture`` for a list.
"""

from typing import NamedTuple

import numpy as np


class Posterior(NamedTuple):
    """Each term's mean and variance, given the data."""

    means: np.ndarray
    variances: np.ndarray


def log_density(estimates: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """The log density of a normal about 0, up to a constant: -(ln v + x^2 / v) / 2."""
    return -(np.log(variances) + estimates**2 / variances) / 2


def posterior(
    estimates: np.ndarray, noise: np.ndarray, chances: np.ndarray, gains: np.ndarray
) -> Posterior:
    """The mixture's posterior: mean = sum p g x, and variance = sum p (g^2 x^2 + g s^2) - mean^2.

    The posterior ``chances`` p and the ``gains`` g are (components, terms) tables. A spike at 0
    adds nothing, and may be left out.
    """
    weighted = chances * gains
    mean_gains = weighted.sum(axis=0)
    means = mean_gains * estimates
    squares = (weighted * gains).sum(axis=0) * estimates**2 + mean_gains * noise
    return Posterior(means, (squares - means**2).clip(0))
