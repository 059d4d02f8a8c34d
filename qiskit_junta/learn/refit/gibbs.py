"""The state of most entropy that matches a few Paulis: exp(H) / Z, where H holds only those.

A thermal state of a local Hamiltonian has that form. It has many eigenvalues below the noise, which
a fit of low rank sets to 0.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import logsumexp

from ...paulis.transforms import eigensystem, from_spectrum
from .likelihood import Likelihood
from .low_rank import descend

_MAX_WEIGHT = 4  # Of a term of H.


def gibbs_fits(likelihood: Likelihood, weights: np.ndarray) -> Iterator[tuple[np.ndarray, int]]:
    """Fits whose H reaches weight 1, 2, ..., each with its number of terms.

    A term joins H if the fit before misses it by sqrt(2 ln M) standard errors, where M counts the
    terms of its weight. That is the universal threshold.
    """
    size = len(weights)
    values, couplings, active = np.eye(1, size)[0], np.zeros(size), np.zeros(size, bool)
    # Noise alone passes this about once among the terms of each weight.
    thresholds = 2 * np.log(np.bincount(weights).clip(1))[weights]
    for weight in range(1, _MAX_WEIGHT + 1):
        off = (likelihood.estimates - values) ** 2 > thresholds * likelihood.null_variances
        joining = off & ~active & (weights > 0) & (weights <= weight)
        if joining.any():
            active |= joining
            values = _match(likelihood, active, couplings)
            yield values, int(active.sum())


def _match(likelihood: Likelihood, active: np.ndarray, couplings: np.ndarray) -> np.ndarray:
    """The values of the state that matches the active terms. ``couplings`` is updated to its H.

    It minimises the convex dual ln Z - sum h e + sum v h^2 / 2, over the couplings h of terms with
    estimates e and variances v. The last part, a ridge, keeps H finite if e belongs to no state.
    """
    targets, ridges = likelihood.estimates[active], likelihood.variances[active]
    dimension, scale = round(len(active) ** 0.5), np.sqrt(np.median(ridges))

    def state(point: np.ndarray) -> tuple[float, np.ndarray]:
        couplings[active] = scale * point
        energies, vectors = eigensystem(couplings * dimension)
        log_partition = logsumexp(energies)
        return log_partition, from_spectrum(np.exp(energies - log_partition), vectors)

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        log_partition, values = state(point)
        current = couplings[active]
        value = log_partition - current @ targets + ridges @ current**2 / 2
        return value / scale**2, (values[active] - targets + ridges * current) / scale

    return state(descend(loss, couplings[active] / scale, dimension))[1]
