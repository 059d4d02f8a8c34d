"""Bayesian shrinkage of Pauli or Fourier values, with a prior that the data choose."""

import itertools

import numpy as np

_SAMPLE = 1024
_BLOCK = 2**18
_TRENDS = [
    (1, 1, 1),
    (1, 0.4, 1),
    (1, 0.1, 1),
    (1 / 3, 1, 1),
    (1, 1, 0.02),
]  # Thinning, decay, tilt.


def shrink(
    estimates: np.ndarray,
    noise: np.ndarray,
    variances: np.ndarray,
    weights: np.ndarray,
    turns: np.ndarray,
) -> tuple[np.ndarray, float]:
    """Posterior means under a spike-and-slab prior, and their effective number of parameters.

    A term of weight w is 0, or with chance ``density * thinning^(w - 1) * tilt^turns`` is normal
    with variance ``size * decay^(w - 1)``. Those five are averaged over a grid, in proportion to
    their evidence. Sparse spectra so lose their noise, and dense ones get a Wiener filter.

    Args:
        estimates: Unbiased estimates.
        noise: Their variances if the true value is 0.
        variances: Their variances otherwise.
        weights: Each term's weight.
        turns: How many of its factors are X or Y. Classical states and Boolean functions have none.
    """
    densities = np.geomspace(1, 0.5 / len(estimates), 10)
    sizes = np.geomspace(1, min(noise.min(), 0.1), 14)
    grid = np.array([(a, b, *c) for a, b, c in itertools.product(densities, sizes, _TRENDS)])
    terms = np.stack([estimates, noise, variances, weights - 1, turns])
    # The evidence needs only the strongest terms and an even sample of the others.
    order = np.argsort(-(estimates**2) / noise, kind="stable")
    stride = -(-len(order) // _SAMPLE)
    sample = np.append(order[:_SAMPLE], order[_SAMPLE + stride // 2 :: stride])
    multiplicity = np.where(np.arange(len(sample)) < _SAMPLE, 1, stride)
    evidence = _posterior(terms[:, sample], *grid.T[:, :, None])[0] @ multiplicity
    belief = np.exp(evidence - evidence.max())
    likely = np.argsort(-belief)[: max(_BLOCK // len(estimates), 1)]
    priors, belief = grid[likely].T[:, :, None], belief[likely] / belief[likely].sum()
    blocks = np.array_split(terms, -(-len(estimates) // _BLOCK), axis=1)
    mean, square = np.hstack([belief @ np.array(_posterior(b, *priors)[1:]) for b in blocks])
    # Stein's degrees of freedom: the slope of a posterior mean is its variance over the noise.
    # A term whose signs all agree is pinned at 1 or -1, with no noise to fit.
    slopes = ((square - mean**2) / variances).clip(0, 3)
    return mean, float(slopes[abs(estimates) != 1].sum())


def _posterior(
    terms: np.ndarray,
    density: np.ndarray,
    size: np.ndarray,
    thinning: np.ndarray,
    decay: np.ndarray,
    tilt: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each prior (row) and term: the log evidence, the mean and the mean square."""
    estimates, noise, variances, steps, turns = terms
    density, slab = density * thinning**steps * tilt**turns, size * decay**steps
    spread = np.maximum(slab + variances, noise)
    present = np.log(density) - (np.log(spread) + estimates**2 / spread) / 2
    absent = np.log(1 + 1e-12 - density) - (np.log(noise) + estimates**2 / noise) / 2
    evidence = np.logaddexp(present, absent)
    chance, gain = np.exp(present - evidence), slab / (slab + variances)
    return evidence, chance * gain * estimates, chance * gain * (gain * estimates**2 + variances)
