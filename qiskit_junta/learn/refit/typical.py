"""The error to expect of a fitted model. It is an estimate, and no bound.

A fit removes the noise that leads away from its own kind of model. So the noise that it keeps is
estimated for a model with few terms, for one with few distinct eigenvalues, and for a thermal one
whose Hamiltonian has few terms. The smallest is taken. What the fit drops of the truth shows in its
residuals, and is added.
"""

import math

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from ...paulis.kinds import kind_of
from ...paulis.table import BITS
from ...paulis.transforms import eigensystem, from_spectrum, num_digits, outer, to_matrix, to_table
from ...stats.error_bars import Z_95
from ...tally.marginal import Marginal
from ...tally.readout import readout
from .likelihood import Likelihood, sign_variances
from .model_average import Fit

_MEAN_ABSOLUTE = math.sqrt(2 / math.pi)  # Of a standard normal variable.
_LEAST_COUPLING = 0.01  # In standard errors. A term of H below it is rounding, and was not fitted.
_MAX_SAMPLE = 2**14  # Sums over more terms than this are taken from an even sample.


def typical_error(marginal: Marginal, fit: Fit) -> float:
    """The distance to expect between a model and the marginal that it was fitted to."""
    kind = kind_of(marginal.record)
    if not kind.free_terms(len(fit.values)).any():
        return 0.0
    if kind.alphabet is BITS:
        return _table_error(marginal, fit)
    candidates = ShotNoise(marginal, fit).matrices(np.linalg.eigvalsh(to_matrix(fit.values)), Z_95)
    if kind.num_outputs:
        sampling = min(np.linalg.norm(error) * math.sqrt(len(error)) for error in candidates)
    else:
        sampling = min(map(_half_trace_norm, candidates))
    return min(math.hypot(sampling, _calibration_error(marginal, fit.values)), kind.max_distance)


class ShotNoise:
    """What shot noise leaves wrong in the fit of a state or a channel.

    A true model of p parameters leaves M terms a chi-squared of M - p, give or take sqrt(2 M). As
    in Mallows' C_p, the excess over that estimates the squared bias, in units of the noise. The
    residuals along the model itself are left out. They come from shrinking its largest terms, and
    say nothing of the others.
    """

    def __init__(self, marginal: Marginal, fit: Fit) -> None:
        likelihood = Likelihood(marginal)
        self._values, self._null_variances = fit.values, likelihood.null_variances
        self._free = kind_of(marginal.record).free_terms(len(fit.values))
        self._variances = np.where(self._free, likelihood.variances, 0).clip(max=1)
        seen = self._free & (marginal.matches > 0)
        matches, values = marginal.matches[seen], fit.values[seen]
        per_sign = sign_variances(values * marginal.shrinks[seen] * matches, matches)
        weights = 1 / (self._null_variances[seen] * per_sign)
        residuals = marginal.values[seen] - values
        along = (weights @ (residuals * values)) ** 2 / max(weights @ values**2, 1e-300)
        self._excess = weights @ residuals**2 - along - (seen.sum() - fit.parameters)
        self._deviation = math.sqrt(2 * seen.sum())

    def matrices(self, spectrum: np.ndarray, z: float) -> tuple[np.ndarray, np.ndarray]:
        """A typical error matrix if the model has few terms, and one if it has few eigenvalues.

        The second is in the model's eigenbasis. Both count the bias, if chi-squared is too large by
        z of its standard deviations.
        """
        values, variances, rng = self._values, self._variances, np.random.default_rng(0)
        signs = rng.choice([-1, 1], len(values))
        bias = self._length(self._excess) if self._excess > z * self._deviation else 0.0
        kept = np.minimum(
            _term_errors(values, variances), _thermal_errors(values, variances, spectrum)
        )
        false = _false_chances(values**2 / self._null_variances, kept > 0, self._free)
        squares = (
            (1 - false) * kept**2 + false * values**2 + bias**2 * self._free / self._free.sum()
        )
        by_spectrum = _spectral_error(spectrum, variances[self._free], bias, rng)
        return to_matrix(np.sqrt(squares) * signs), by_spectrum

    @property
    def most_bias(self) -> float:
        """The largest bias D that the residuals allow, at 95% confidence.

        Chi-squared gives little weight to terms so noisy that even a value of 1 would not stand
        out. A stabilizer state can hide among those. Their sum of squares is only known to
        sqrt(2 sum v^2), for variances v.
        """
        variances = self._null_variances[self._free].clip(max=1)
        faint = variances[2 * math.log(len(variances)) * variances > 1]
        hidden = math.sqrt(Z_95 * math.sqrt(2 * faint @ faint))
        return max(self._length(max(self._excess, 0) + Z_95 * self._deviation), hidden)

    def _length(self, chi_squared: float) -> float:
        """The length D of a bias that adds so much to chi-squared.

        It is at least that of a bias which is equal in all terms. A fit drops what noise hides, so
        more of it is in the noisy terms, as for the error of least squares.
        """
        variances = self._variances[self._free]
        equal = math.sqrt(chi_squared / np.mean(1 / self._null_variances[self._free]))
        return max(equal, _fitted_length(variances, chi_squared / len(variances)))


def _term_errors(values: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """A term keeps its noise as far as it stands out from it."""
    squares = values**2
    return np.sqrt(variances * squares / (squares + variances).clip(1e-300))


def _false_chances(z_squares: np.ndarray, fitted: np.ndarray, free: np.ndarray) -> np.ndarray:
    """The chance that each fitted term is truly 0, and was selected for its noise alone.

    By Bayes' rule, a term z standard errors from 0 is real at odds of exp(z^2 / 2) / sqrt(1 + z^2)
    times the prior's. The prior chance is the share of the terms that stand out. Terms of Z alone
    have their own share, since a classical state or a Boolean function has no others.
    """
    classical = outer([np.array([1, 0, 0, 1], np.int8)] * num_digits(z_squares, 4))
    standing = np.bincount(classical, free * fitted * z_squares / (1 + z_squares))
    shares = standing / np.bincount(classical, free)
    return fitted * expit((np.log1p(z_squares) - z_squares) / 2 - logit(shares)[classical])


def _thermal_errors(values: np.ndarray, variances: np.ndarray, spectrum: np.ndarray) -> np.ndarray:
    """If the model is exp(H) for an H of few terms, only those keep their noise."""
    everything = np.sqrt(variances)
    # An H of few terms has many distinct energies, where white noise has one.
    if spectrum[0] <= 0 or np.isclose(spectrum[0], spectrum[len(spectrum) // 2], 1e-3, 0):
        return everything
    eigenvalues, eigenvectors = eigensystem(values)
    couplings = from_spectrum(np.log(eigenvalues.clip(1e-300)), eigenvectors) / len(spectrum)
    return everything * (abs(couplings) > _LEAST_COUPLING * everything)


def _table_error(marginal: Marginal, fit: Fit) -> float:
    """The smaller of the errors of a table with few cells and of one with few terms.

    The latter is the noise of the parameters, and the bias as in ``ShotNoise``. The terms are
    correlated, which multiplies the variance of chi-squared by the sum of their squares.
    """
    shots, values = len(marginal.record), fit.values
    by_cell = kept = 0.0
    for chances in _blocks(to_table(values)):
        filled = chances[chances > 0].clip(max=1)
        deviations = np.sqrt(filled * (1 - filled) / shots)
        by_cell += np.minimum(_MEAN_ABSOLUTE * deviations, 2 * filled).sum()
    for terms in _blocks(values[1:]):
        kept += np.sum(_term_errors(terms, (1 - terms**2).clip(0) / shots) ** 2)
    held, estimates = values @ values, marginal.values
    misfit = shots * (estimates @ estimates - 2 * estimates @ values + held)
    excess = misfit - (len(values) - held - fit.parameters)
    bias = excess if excess > Z_95 * math.sqrt(2 * len(values) * held) else 0.0
    by_term = max(kept, fit.parameters / shots) + bias / shots
    error = min(by_cell, _MEAN_ABSOLUTE * math.sqrt(by_term)) / 2
    return float(np.clip(error, 1 / shots, 1))  # So rare an event may not have shown at all.


def _blocks(vector: np.ndarray) -> list[np.ndarray]:
    """Pieces that stay in the processor's cache."""
    return np.array_split(vector, -(-len(vector) // _MAX_SAMPLE))


def _spectral_error(
    spectrum: np.ndarray, variances: np.ndarray, bias: float, rng: np.random.Generator
) -> np.ndarray:
    """A typical error matrix, in the eigenbasis of a model with this spectrum.

    Noise can turn two eigenvectors into each other only as far as their eigenvalues differ by more
    than that noise. The bias, of length D, is spread over all entries.
    """
    d = len(spectrum)
    gaps = np.subtract.outer(spectrum, spectrum) ** 2
    freedom = gaps / (gaps + variances.sum() / d**2)
    np.fill_diagonal(freedom, freedom.mean(axis=1) ** 2)
    phases = np.triu(np.exp(2j * np.pi * rng.random((d, d))))
    phases += phases.conj().T
    error = np.sqrt(freedom) * phases
    length = _fitted_length(variances, min(freedom.sum() / (d * d - 1), 1))
    scale = length / max(np.linalg.norm(error) * math.sqrt(d), 1e-300)
    return np.sqrt(scale**2 * freedom + bias**2 / d**3) * phases


def _fitted_length(variances: np.ndarray, fraction: float) -> float:
    """The error D of weighted least squares, in a generic subspace of this fraction of the terms.

    With few parameters the most precise terms decide them, and with all of them every term counts.
    """
    sample = np.sort(variances)[:: -(-len(variances) // _MAX_SAMPLE)]
    fraction = float(np.clip(fraction, 1e-9, 1 - 1e-6))

    def surplus(log_scale: float) -> float:
        return np.mean(1 / (1 + sample * math.exp(-log_scale))) - fraction

    scale = math.exp(brentq(surplus, -100, 100, xtol=1e-3))
    return math.sqrt(scale * len(variances) * (1 - fraction))


def _calibration_error(marginal: Marginal, values: np.ndarray) -> float:
    """What the standard errors of the readout factors do to the model."""
    if marginal.record.calibration is None:
        return 0.0
    errors = readout(marginal.record).relative_errors[marginal.columns]
    variances = outer([np.array([0, 1, 1, 1]) * error**2 for error in errors], np.add)
    change = np.sqrt(variances) * values
    if marginal.record.num_inputs:
        return float(np.linalg.norm(change))
    return _half_trace_norm(to_matrix(change))


def _half_trace_norm(matrix: np.ndarray) -> float:
    return float(abs(np.linalg.eigvalsh(matrix)).sum() / 2)
