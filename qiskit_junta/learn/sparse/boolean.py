"""Completing an output that is a Boolean function of classical inputs.

Such an output has many terms that are too small and too heavy to estimate. But its table has only
two levels, and so the terms that can be estimated often decide all the others.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, expit

from ...common.randomness import fixed_rng
from ...paulis.algebra import is_diagonal, rows_among, values_among
from ...paulis.table import BITS, PauliTable
from ...paulis.transforms import to_fourier
from ...search.families import Space
from ...stats.normal_mixture import shrink_by_class
from .growth import Grown, Pool

_MAX_INPUTS = 16  # A table of 2^16 entries takes a tenth of a second for each degree.
_ROUNDING = 1e-24  # A smaller square is 0.
_STEPS, _RATE = 100, 0.5
_MAX_EVIDENCE = 2**12  # The lightest terms of a table, which are all estimated to test it.
_LEAST_P_VALUE = 1e-3  # Of the chi-squared test of a table.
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
        chance: How likely the table is, against the terms that are clear and no others.
    """

    columns: list[int]
    paulis: PauliTable
    values: np.ndarray
    variances: np.ndarray
    relative_error: float
    chance: float

    def covers(self, paulis: PauliTable) -> np.ndarray:
        """Which of these terms the table takes the place of."""
        return paulis.within(self.columns) & is_diagonal(paulis)


class _Evidence(NamedTuple):
    """The estimates of some of a table's terms, their variances, and their shrunk values."""

    indices: np.ndarray
    estimates: np.ndarray
    noise: np.ndarray
    shrunk: np.ndarray

    def misfits(self, terms: np.ndarray) -> np.ndarray:
        return (self.estimates - terms[self.indices]) ** 2 / self.noise

    def allows(self, terms: np.ndarray) -> bool:
        """Whether the terms pass a chi-squared test."""
        return bool(chdtrc(len(self.indices), self.misfits(terms).sum()) > _LEAST_P_VALUE)


def complete(grown: Grown, support: Space, output: int) -> Completion | None:
    """The two-level table for an output's Z, if one fits the estimates."""
    paulis = grown.pool.paulis
    found = paulis[paulis.within([output, *support.candidates]) & is_diagonal(paulis) & grown.clear]
    inputs = np.intersect1d(found.columns, support.candidates).tolist()
    if not 0 < len(inputs) <= _MAX_INPUTS:
        return None
    evidence = _evidence(grown, output, inputs)
    clear = np.isin(evidence.indices, found.to_indices(inputs, BITS))
    degrees = np.bitwise_count(evidence.indices)
    choices = [clear & (degrees <= degree) for degree in np.unique(degrees[clear & (degrees > 0)])]
    fits = [_fit(evidence, free, len(inputs)) for free in choices]
    misfits = np.array([evidence.misfits(fit).sum() for fit in fits])
    best = misfits.argmin()
    if not evidence.allows(fits[best]):
        return None
    variances = _bootstrap(fits[best], evidence, choices[best], len(inputs))
    # Fits that are about as good err on different entries, so their average is better than each.
    terms = np.array(fits)[misfits < misfits[best] + 2 * _LEAST_GAIN].mean(axis=0)
    held = np.flatnonzero(terms**2 + variances > _ROUNDING)
    return Completion(
        columns=[output, *inputs],
        paulis=_terms_at(held, output, inputs),
        values=terms[held],
        variances=variances[held],
        relative_error=np.sum(terms[evidence.indices] ** 2 / evidence.noise) ** -0.5,
        chance=_chance(fits[best], evidence, clear),
    )


def _terms_at(indices: np.ndarray, output: int, inputs: list[int]) -> PauliTable:
    """Z on the output, and on the inputs whose bits are set in each index."""
    return PauliTable.from_indices(2 * indices + 1, [output, *inputs], BITS)


def _evidence(grown: Grown, output: int, inputs: list[int]) -> _Evidence:
    """The pool's terms of this table, and the table's other light terms."""
    by_weight = np.argsort(np.bitwise_count(np.arange(2 ** len(inputs))), kind="stable")
    light = _terms_at(by_weight[:_MAX_EVIDENCE], output, inputs)
    pool = grown.pool + Pool.of(grown.record, light[rows_among(light, grown.pool.paulis) < 0])
    rows = pool.paulis.within([output, *inputs]) & is_diagonal(pool.paulis)
    rows &= pool.paulis.touches([output])
    indices = pool.paulis[rows].to_indices(inputs, BITS)
    shrunk = values_among(pool.paulis[rows], grown.pool.paulis, grown.posterior.means)
    return _Evidence(indices, pool.estimates[rows], pool.noise[rows], shrunk)


def _chance(terms: np.ndarray, evidence: _Evidence, clear: np.ndarray) -> float:
    """By Bayes' rule, from how well the table predicts the terms that it was not fitted to.

    A fall of G in chi-squared is a likelihood ratio of exp(G / 2). The odds are even at the least
    gain that counts as evidence.
    """
    if np.allclose(np.delete(terms, evidence.indices[clear]), 0):
        return 1.0
    gain = np.sum((evidence.misfits(0 * terms) - evidence.misfits(terms))[~clear])
    return float(expit((gain - _LEAST_GAIN) / 2))


def _bootstrap(
    terms: np.ndarray, evidence: _Evidence, free: np.ndarray, num_inputs: int
) -> np.ndarray:
    """Each term's mean squared error, by the parametric bootstrap.

    The table is taken as true, and fitted again to its own terms plus fresh noise. Each new table
    must pass the same test, and is scaled to the first one's length so that only wrong entries
    count.
    """
    rng, squares = fixed_rng("bootstrap"), []
    indices, noise = evidence.indices, evidence.noise
    degrees, prior_squares = np.bitwise_count(indices[free]), evidence.shrunk[free] ** 2
    for _ in range(_REPLICATES):
        estimates, shrunk = rng.normal(terms[indices], np.sqrt(noise)), np.zeros(len(noise))
        shrunk[free] = shrink_by_class(estimates[free], noise[free], prior_squares, degrees).means
        replicate = _Evidence(indices, estimates, noise, shrunk)
        again = _fit(replicate, free, num_inputs)
        if again.any() and replicate.allows(again):
            squares.append((again * np.linalg.norm(terms) / np.linalg.norm(again) - terms) ** 2)
    return np.sum(squares, axis=0) / len(squares) if squares else np.zeros(len(terms))


def _fit(evidence: _Evidence, free: np.ndarray, num_inputs: int) -> np.ndarray:
    """The terms of the best multiple of the sign of a polynomial in the free terms.

    Each step adds to the polynomial what its sign misses of the shrunk values, as in the
    reconstruction of a threshold function from its Chow parameters.
    """
    indices, _, noise, shrunk = evidence
    polynomial = np.bincount(indices[free], shrunk[free], 2**num_inputs)
    rates = _RATE * np.sqrt(noise.min() / noise[free])
    best, least_misfit = polynomial, np.inf
    for _ in range(_STEPS):
        terms = _scaled(to_fourier(np.sign(to_fourier(polynomial))) / len(polynomial), evidence)
        misfit = evidence.misfits(terms).sum()
        if misfit < least_misfit - _LEAST_GAIN:  # A smaller gain may be a fit to the noise.
            best, least_misfit = terms, misfit
        polynomial[indices[free]] += rates * (shrunk - terms[indices])[free]
    return _with_flips(best, evidence)


def _with_flips(terms: np.ndarray, evidence: _Evidence) -> np.ndarray:
    """The table, with single entries flipped for as long as one is significantly wrong.

    Adding d to entry x adds d chi_S(x) / n to each term S, for n entries. So one transform of the
    weighted residuals gives the fall in chi-squared for every x.
    """
    indices, estimates, noise, _ = evidence
    size, table = len(terms), to_fourier(terms)
    for _ in range(_STEPS):
        slopes = to_fourier(np.bincount(indices, (estimates - terms[indices]) / noise, size))
        moves = -2 * table / size
        gains = 2 * moves * slopes - moves**2 * np.sum(1 / noise)
        if gains.max() < 2 * np.log(size) + _LEAST_GAIN:  # The best of n gains 2 ln n by chance.
            break
        table[gains.argmax()] *= -1
        terms = to_fourier(table) / size
    return _scaled(terms, evidence)


def _scaled(terms: np.ndarray, evidence: _Evidence) -> np.ndarray:
    """The multiple of the terms, of length at most 1, that weighted least squares gives."""
    own = terms[evidence.indices]
    if not own.any():
        return terms
    weighted = own / evidence.noise
    return terms * min(weighted @ evidence.estimates / (weighted @ own), 1 / np.linalg.norm(terms))
