"""Bayesian shrinkage of Pauli or Fourier values, with a prior that the data choose.

Under the prior a term is 0, or else normal: a "spike and slab". Sparse spectra so lose their noise,
and dense ones get a Wiener filter.
"""

import itertools
from typing import NamedTuple

import numpy as np

from .shrinkage import log_density, posterior

_SAMPLE = 1024  # The prior is chosen from so many of the strongest terms, and as many others.
_POOL = 2**16  # Those others are spread evenly over the ranks of so many random terms.
_BLOCK = 2**16  # Posteriors that are computed at once, to stay in the processor's cache.
_MAX_POSTERIORS = 2**18  # Unlikely priors are dropped, so that terms times priors stay below this.
_MAX_SLOPE = 3  # At the edge of significance a mean is steep, and would count as many parameters.


class NoisyTerms(NamedTuple):
    """Arrays with an entry for each term.

    Attributes:
        estimates: Unbiased estimates.
        null_variances: Their variances if the true value is 0.
        variances: Their variances otherwise.
        weights: The number of factors.
        coherences: How many of those are X or Y. Classical states and Boolean functions have none.
    """

    estimates: np.ndarray
    null_variances: np.ndarray
    variances: np.ndarray
    weights: np.ndarray
    coherences: np.ndarray

    def take(self, index: np.ndarray | slice) -> "NoisyTerms":
        """Some of the terms."""
        return NoisyTerms(*(column[index] for column in self))


class _Priors(NamedTuple):
    """Columns with a row for each prior.

    Attributes:
        density: The chance that a term of weight 1 is not 0.
        size: Its variance in that case.
        density_per_weight: What each further factor multiplies the density by,
        size_per_weight: and the size.
        density_per_coherence: What each X or Y multiplies the density by.
    """

    density: np.ndarray
    size: np.ndarray
    density_per_weight: np.ndarray
    size_per_weight: np.ndarray
    density_per_coherence: np.ndarray


# The last three fields of a prior.
_TRENDS = {
    "flat": (1, 1, 1),
    "heavy terms are smaller": (1, 0.4, 1),
    "heavy terms are far smaller": (1, 0.1, 1),
    "heavy terms are rarer": (1 / 3, 1, 1),
    "nearly classical": (1, 1, 0.02),
}


def shrink(terms: NoisyTerms) -> tuple[np.ndarray, float]:
    """Posterior means, and their effective number of parameters.

    The latter is Stein's degrees of freedom: the sum over the terms of d mean / d estimate.
    """
    priors, weights = _likely_priors(terms)
    means, parameters = np.empty(len(terms.estimates)), 0.0
    step = max(_BLOCK // len(weights), 1)
    for start in range(0, len(means), step):
        block = terms.take(slice(start, start + step))
        present, absent, gains = _evidence(block, priors)
        chances = weights[:, None] / (1 + np.exp(np.minimum(absent - present, 100)))
        mean, variance = posterior(block.estimates, block.variances, chances, gains)
        # By Tweedie's formula, the slope of a posterior mean is its variance over the noise.
        slopes = np.minimum(variance / block.variances, _MAX_SLOPE)
        # A term whose signs all agree is pinned at 1 or -1, with no noise to fit.
        parameters += slopes @ (abs(block.estimates) != 1)
        means[start : start + step] = mean
    return means, float(parameters)


def _likely_priors(terms: NoisyTerms) -> tuple[_Priors, np.ndarray]:
    """The priors of a grid with the largest marginal likelihood, and their posterior chances."""
    count = len(terms.estimates)
    densities = np.geomspace(1, 0.5 / count, 10)
    sizes = np.geomspace(1, min(terms.null_variances.min(), 0.1), 14)
    points = itertools.product(densities, sizes, _TRENDS.values())
    grid = np.array([(density, size, *trend) for density, size, trend in points])

    sample, multiplicities = _representatives(terms)
    present, absent, _ = _evidence(sample, _Priors(*grid.T[:, :, None]))
    evidence = np.logaddexp(present, absent) @ multiplicities
    likely = np.argsort(-evidence)[: max(_MAX_POSTERIORS // count, 1)]
    weights = np.exp(evidence[likely] - evidence.max())
    return _Priors(*grid[likely].T[:, :, None]), weights / weights.sum()


def _representatives(terms: NoisyTerms) -> tuple[NoisyTerms, np.ndarray]:
    """The strongest terms and an even sample of the others, and how many each stands for."""
    count = len(terms.estimates)
    if count <= 2 * _SAMPLE:
        return terms, np.ones(count)
    strengths = terms.estimates**2
    strengths /= terms.null_variances
    strongest = np.argpartition(strengths, -_SAMPLE)[-_SAMPLE:].copy()
    pool = np.random.default_rng(0).choice(count, min(count, _POOL), replace=False)
    pool = np.setdiff1d(pool, strongest)
    ranks = (np.arange(_SAMPLE) + 0.5) * len(pool) / _SAMPLE
    others = pool[np.argsort(strengths[pool], kind="stable")][ranks.astype(int)]
    multiplicities = np.repeat([1, count / _SAMPLE - 1], _SAMPLE)
    return terms.take(np.append(strongest, others)), multiplicities


def _evidence(terms: NoisyTerms, priors: _Priors) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each prior (row) and term: ln(p N(x; v + s^2)), ln((1 - p) N(x; s0^2)), and the gain.

    Here x is the estimate, p the prior chance that the term is not 0, and v its prior variance in
    that case. N is the normal density about 0, and s^2 and s0^2 are the variance and the null
    variance. The gain v / (v + s^2) is the part of the estimate that is kept if the term is not 0.
    """
    further = terms.weights - 1
    log_share = np.log(priors.density) + further * np.log(priors.density_per_weight)
    log_share += terms.coherences * np.log(priors.density_per_coherence)
    sizes = priors.size * np.exp(further * np.log(priors.size_per_weight))

    present = log_share + log_density(
        terms.estimates, np.maximum(sizes + terms.variances, terms.null_variances)
    )
    absent = np.log(1 + 1e-12 - np.exp(log_share)) + log_density(
        terms.estimates, terms.null_variances
    )
    return present, absent, sizes / (sizes + terms.variances)
