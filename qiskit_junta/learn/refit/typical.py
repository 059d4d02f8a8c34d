"""The error to expect of a fitted model. It is an estimate, and no bound.

A fit removes the noise that leads away from its own kind of model. So the error is estimated for a
model with few terms, for one with few distinct eigenvalues, and for a thermal one whose Hamiltonian
has few terms. The smallest is taken.
"""

import math

import numpy as np
from scipy.optimize import brentq

from ...paulis.kinds import kind_of
from ...paulis.table import BITS
from ...paulis.transforms import eigensystem, from_spectrum, outer, to_matrix, to_table
from ...tally.marginal import Marginal
from ...tally.readout import readout
from .likelihood import Likelihood

_MEAN_ABSOLUTE = math.sqrt(2 / math.pi)  # Of a standard normal variable.
_LEAST_COUPLING = 0.01  # In standard errors. A term of H below it is rounding, and was not fitted.
_MAX_SAMPLE = 2**14  # Sums over more terms than this are taken from an even sample.


def typical_error(marginal: Marginal, values: np.ndarray) -> float:
    """The distance to expect between a model and the marginal that it was fitted to."""
    kind = kind_of(marginal.record)
    free = kind.free_terms(len(values))
    if not free.any():
        return 0.0
    if kind.alphabet is BITS:
        return _table_error(marginal, values)
    variances = np.where(free, Likelihood(marginal).variances, 0).clip(max=1)
    rng, spectrum = np.random.default_rng(0), np.linalg.eigvalsh(to_matrix(values))
    signs = rng.choice([-1, 1], len(values))
    by_term = np.minimum(
        _term_errors(values, variances), _thermal_errors(values, variances, spectrum)
    )
    candidates = [to_matrix(by_term * signs), _spectral_error(spectrum, variances[free], rng)]
    if kind.num_outputs:
        sampling = min(np.linalg.norm(error) * math.sqrt(len(error)) for error in candidates)
    else:
        sampling = min(map(_half_trace_norm, candidates))
    return min(math.hypot(sampling, _calibration_error(marginal, values)), kind.max_distance)


def _term_errors(values: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """A term keeps its noise as far as it stands out from it."""
    squares = values**2
    return np.sqrt(variances * squares / (squares + variances).clip(1e-300))


def _thermal_errors(values: np.ndarray, variances: np.ndarray, spectrum: np.ndarray) -> np.ndarray:
    """If the model is exp(H) for an H of few terms, only those keep their noise."""
    everything = np.sqrt(variances)
    # An H of few terms has many distinct energies, where white noise has one.
    if spectrum[0] <= 0 or np.isclose(spectrum[0], spectrum[len(spectrum) // 2], 1e-3, 0):
        return everything
    eigenvalues, eigenvectors = eigensystem(values)
    couplings = from_spectrum(np.log(eigenvalues.clip(1e-300)), eigenvectors) / len(spectrum)
    return everything * (abs(couplings) > _LEAST_COUPLING * everything)


def _table_error(marginal: Marginal, values: np.ndarray) -> float:
    """The smaller of the errors of a table with few cells and of one with few terms."""
    shots = len(marginal.record)
    by_cell = by_term = 0.0
    for chances in _blocks(to_table(values)):
        filled = chances[chances > 0].clip(max=1)
        deviations = np.sqrt(filled * (1 - filled) / shots)
        by_cell += np.minimum(_MEAN_ABSOLUTE * deviations, 2 * filled).sum()
    for terms in _blocks(values[1:]):
        by_term += np.sum(_term_errors(terms, (1 - terms**2).clip(0) / shots) ** 2)
    error = min(by_cell, _MEAN_ABSOLUTE * math.sqrt(by_term)) / 2
    return float(np.clip(error, 1 / shots, 1))  # So rare an event may not have shown at all.


def _blocks(vector: np.ndarray) -> list[np.ndarray]:
    """Pieces that stay in the processor's cache."""
    return np.array_split(vector, -(-len(vector) // _MAX_SAMPLE))


def _spectral_error(
    spectrum: np.ndarray, variances: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """A typical error matrix, in the eigenbasis of a model with this spectrum.

    Noise can turn two eigenvectors into each other only as far as their eigenvalues differ by more
    than that noise.
    """
    d = len(spectrum)
    gaps = np.subtract.outer(spectrum, spectrum) ** 2
    freedom = gaps / (gaps + variances.sum() / d**2)
    np.fill_diagonal(freedom, freedom.mean(axis=1) ** 2)
    phases = np.triu(np.exp(2j * np.pi * rng.random((d, d))))
    error = np.sqrt(freedom) * (phases + phases.conj().T)
    length = _fitted_length(variances, min(freedom.sum() / (d * d - 1), 1))
    return error * length / max(np.linalg.norm(error) * math.sqrt(d), 1e-300)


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
