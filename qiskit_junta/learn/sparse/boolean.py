"""Completing an output that is a Boolean function of classical inputs.

Such an output has many terms that are too small and too heavy to estimate. But its table has only
two levels, and so the terms that can be estimated often decide all the others.
"""

from typing import NamedTuple

import numpy as np

from ...common.randomness import fixed_rng
from ...paulis.algebra import is_diagonal
from ...paulis.table import BITS, PauliTable
from ...paulis.transforms import to_fourier
from ...search.families import Space
from .growth import Grown

_MAX_INPUTS = 16  # A table of 2^16 entries takes a tenth of a second for each degree.
_ROUNDING = 1e-24  # A smaller square is 0.
_STEPS, _RATE = 100, 0.5
_MOST_MISFIT = 3.0  # Standard deviations of chi-squared, past which a table is not believed.
_LEAST_GAIN = 10.0  # The fall in chi-squared that counts as evidence.
_REPLICATES = 8  # Of the bootstrap. They give its standard deviation to about a quarter.


class Completion(NamedTuple):
    """The terms of one output's table.

    Attributes:
        columns: The output and the inputs. The table stands for all terms of Z on them.
        paulis: Those terms.
        values: Their values.
        variances: The squared error that each gets from wrong entries of the table.
        relative_error: The standard error of their common factor, over that factor.
    """

    columns: list[int]
    paulis: PauliTable
    values: np.ndarray
    variances: np.ndarray
    relative_error: float

    def covers(self, paulis: PauliTable) -> np.ndarray:
        """Which of these terms the table takes the place of."""
        return paulis.within(self.columns) & is_diagonal(paulis)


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
    choices = [clear & (degrees <= degree) for degree in np.unique(degrees[clear & (degrees > 0)])]
    fits = [_fit(evidence, free, len(inputs)) for free in choices]
    best = np.argmin([evidence.misfits(fit).sum() for fit in fits])
    terms = fits[best]
    if not _is_believable(terms, evidence, clear):
        return None
    variances = _bootstrap(terms, evidence, choices[best], len(inputs))
    held = np.flatnonzero(terms**2 + variances > _ROUNDING)
    paulis = PauliTable.from_indices(2 * held + 1, [output, *inputs], BITS)
    relative_error = np.sum(terms[indices] ** 2 / evidence.noise) ** -0.5
    return Completion([output, *inputs], paulis, terms[held], variances[held], relative_error)


def _bootstrap(
    terms: np.ndarray, evidence: _Evidence, free: np.ndarray, num_inputs: int
) -> np.ndarray:
    """Each term's mean squared error, by the parametric bootstrap.

    The table is taken as true, and fitted again to its own terms plus fresh noise. Each new table
    is scaled to the first one's length, so that only wrong entries count.
    """
    rng, squares = fixed_rng("bootstrap"), np.zeros(len(terms))
    for _ in range(_REPLICATES):
        estimates = rng.normal(terms[evidence.indices], np.sqrt(evidence.noise))
        again = _fit(evidence._replace(estimates=estimates), free, num_inputs)
        squares += (again * np.linalg.norm(terms) / np.linalg.norm(again) - terms) ** 2
    return squares / _REPLICATES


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
