"""Completing an output that is a Boolean function of classical inputs.

Such an output has many terms that are too small and too heavy to estimate. But its table has only
two levels, and so the terms that can be estimated often decide all the others.
"""

from typing import NamedTuple

import numpy as np

from ...paulis.algebra import is_diagonal
from ...paulis.table import BITS, PauliTable
from ...paulis.transforms import to_fourier
from ...search.families import Space
from .growth import Grown

_MAX_INPUTS = 16  # A table of 2^16 entries takes a tenth of a second for each degree.
_STEPS, _RATE = 100, 0.5
_MOST_MISFIT = 3.0  # Standard deviations of chi-squared, past which a table is not believed.
_LEAST_GAIN = 10.0  # The fall in chi-squared that counts as evidence.


class Completion(NamedTuple):
    """The terms of one output's table.

    Attributes:
        replaced: Which terms of the pool these take the place of.
        paulis: The terms that are not 0.
        values: Their values.
        relative_error: The standard error of their common factor, over that factor.
        unchecked: The sum of the squares of those that were not estimated.
    """

    replaced: np.ndarray
    paulis: PauliTable
    values: np.ndarray
    relative_error: float
    unchecked: float


class _Evidence(NamedTuple):
    """The estimates of some of a table's terms, and their variances."""

    indices: np.ndarray
    estimates: np.ndarray
    noise: np.ndarray

    def misfits(self, terms: np.ndarray) -> np.ndarray:
        return (self.estimates - terms[self.indices]) ** 2 / self.noise


def complete(grown: Grown, support: Space, output: int) -> Completion | None:
    """The two-level table for an output's Z, if the estimates speak for one."""
    pool = grown.pool
    diagonal = pool.paulis.within([output, *support.candidates]) & is_diagonal(pool.paulis)
    touched = pool.paulis[diagonal & grown.clear].columns
    inputs = np.intersect1d(touched, support.candidates).tolist()
    if not 0 < len(inputs) <= _MAX_INPUTS:
        return None
    rows = diagonal & pool.paulis.within([output, *inputs])
    indices = pool.paulis[rows].to_indices(inputs, BITS)
    evidence = _Evidence(indices, pool.estimates[rows], pool.noise[rows])
    clear, degrees = grown.clear[rows], np.bitwise_count(indices)
    fits = [
        _fit(evidence, clear & (degrees <= degree), len(inputs))
        for degree in np.unique(degrees[clear & (degrees > 0)])
    ]
    terms = min(fits, key=lambda fit: evidence.misfits(fit).sum())
    if not _is_believable(terms, evidence, clear):
        return None
    held = np.flatnonzero(abs(terms) > 1e-12)
    paulis = PauliTable.from_indices(2 * held + 1, [output, *inputs], BITS)
    relative_error = np.sum(terms[indices] ** 2 / evidence.noise) ** -0.5
    unchecked = np.sum(np.delete(terms, indices) ** 2)
    return Completion(rows, paulis, terms[held], float(relative_error), float(unchecked))


def _is_believable(terms: np.ndarray, evidence: _Evidence, clear: np.ndarray) -> bool:
    """A table must fit to within the noise, and whatever it adds to the clear terms must show."""
    misfits = evidence.misfits(terms)
    if misfits.sum() > len(misfits) + _MOST_MISFIT * np.sqrt(2 * len(misfits)):
        return False
    adds_nothing = np.allclose(np.delete(terms, evidence.indices[clear]), 0)
    gain = np.sum((evidence.misfits(0 * terms) - misfits)[~clear])
    return bool(adds_nothing or gain > _LEAST_GAIN)


def _fit(evidence: _Evidence, free: np.ndarray, num_inputs: int) -> np.ndarray:
    """The terms of the best multiple of the sign of a polynomial in the free terms.

    Each step adds to the polynomial what its sign misses of the estimates, as in the reconstruction
    of a threshold function from its Chow parameters.
    """
    indices, estimates, noise = evidence
    polynomial = np.bincount(indices[free], estimates[free], 2**num_inputs)
    rates = _RATE * np.sqrt(noise.min() / noise[free])
    best, least_misfit = polynomial, np.inf
    for _ in range(_STEPS):
        terms = to_fourier(np.sign(to_fourier(polynomial))) / len(polynomial)
        weighted = terms[indices] / noise
        terms *= min(weighted @ estimates / (weighted @ terms[indices]), 1)
        misfit = evidence.misfits(terms).sum()
        if misfit < least_misfit - _LEAST_GAIN:  # A smaller gain may be a fit to the noise.
            best, least_misfit = terms, misfit
        polynomial[indices[free]] += rates * (estimates - terms[indices])[free]
    return best
