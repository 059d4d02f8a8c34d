"""The refit on the support: an average of models, weighted by how well they should predict.

Each model is scored by its negative log-likelihood plus its number of parameters, an estimate of
its loss on new data. Exponential weights on that score do nearly as well as the best model, and
better than picking one when several are close.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...paulis.kinds import Kind, kind_of
from ...paulis.table import BITS
from ...paulis.transforms import (
    eigensystem,
    nearest_probabilities,
    nearest_state,
    num_digits,
    outer,
    to_fourier,
    to_matrix,
    to_table,
)
from ...stats.spike_and_slab import NoisyTerms, shrink
from ...tally.marginal import Marginal
from .gibbs import gibbs_fits
from .likelihood import LEAST_CHANCE, Likelihood, sign_variances
from .low_rank import fit_rank

_PENALTY = 1.2  # Nats a parameter: a little above Akaike's 1, which tends to overfit.
_TEMPERATURE = 2  # Of the exponential weights, in nats. At 1 they follow the scores' own noise.
_HEDGE = 2.0  # The power of the determinant that holds a generic fit off the boundary.
_HOPELESS = 12  # Nats behind the best model, at which a model's weight no longer matters.
_WORSE = 2  # Nats by which a score must rise to end a sequence of models.


class Fit(NamedTuple):
    """A model's values, and the effective number of parameters that were fitted for them."""

    values: np.ndarray
    parameters: float


def refit(marginal: Marginal) -> np.ndarray:
    """The values of a distribution, a state, or a Choi state whose low qubits are the outputs."""
    return average_models(marginal).values


def average_models(marginal: Marginal) -> Fit:
    """The values of ``refit``, with the average of the models' numbers of parameters."""
    kind = kind_of(marginal.record)
    if len(marginal.columns) == 0:
        return Fit(np.ones(1), 0.0)
    return _refit_table(marginal) if kind.alphabet is BITS else _refit_state(marginal, kind)


def _model_weights(scores: list[float]) -> np.ndarray:
    """Akaike weights, tempered: each is proportional to exp(-score / 2)."""
    weights = np.exp((min(scores) - np.array(scores)) / _TEMPERATURE)
    return weights / weights.sum()


def _digit_counts(marginal: Marginal, flags: list[int]) -> np.ndarray:
    """For each term, how many of its digits are flagged."""
    return outer([np.array(flags, np.int8)] * len(marginal.columns), np.add)


def _refit_table(marginal: Marginal) -> Fit:
    """The average of the shrunk spectrum's table and the histogram."""
    shots, size = len(marginal.record), len(marginal.values)
    variances = sign_variances(marginal.sums, shots)
    variances /= shots
    null_variances, coherences = np.broadcast_to(1 / shots, size), np.broadcast_to(0, size)
    weights = _digit_counts(marginal, [0, 1])
    terms = NoisyTerms(marginal.values, null_variances, variances, weights, coherences)
    table, parameters = shrink(terms.take(slice(1, None)))
    del terms, variances  # At 24 bits each array takes 134 MB, so one name is reused below.
    table = np.append(1, table)
    table = to_table(table)
    table = nearest_probabilities(table)

    filled = np.flatnonzero(marginal.counts)
    counts = marginal.counts[filled]
    shrunk_score = _PENALTY * parameters - counts @ np.log(table[filled].clip(LEAST_CHANCE))
    histogram_score = _PENALTY * (len(filled) - 1) - counts @ np.log(counts / shots)
    in_shrunk, in_histogram = _model_weights([shrunk_score, histogram_score])
    table *= in_shrunk
    table[filled] += in_histogram * counts / shots
    return Fit(to_fourier(table), in_shrunk * parameters + in_histogram * (len(filled) - 1))


@dataclass(frozen=True)
class _Model:
    values: np.ndarray
    parameters: float
    score: float


class _Candidates:
    """The models of a state that are still in the running."""

    def __init__(self, likelihood: Likelihood) -> None:
        self.likelihood = likelihood
        self._models: list[_Model] = []

    @property
    def best(self) -> _Model:
        return min(self._models, key=lambda model: model.score)

    def enter(self, values: np.ndarray, parameters: float) -> float:
        """Add a model, and give its score."""
        loss, _ = self.likelihood(values)
        score = loss + _PENALTY * parameters
        self._models.append(_Model(values, parameters, score))
        limit = self.best.score + 4 * _HOPELESS
        self._models = [model for model in self._models if model.score <= limit]
        return score

    def average(self) -> Fit:
        weights = _model_weights([model.score for model in self._models])
        values = weights @ np.array([model.values for model in self._models])
        return Fit(values, float(weights @ [model.parameters for model in self._models]))


def _refit_state(marginal: Marginal, kind: Kind) -> Fit:
    likelihood, weights = Likelihood(marginal), _digit_counts(marginal, [0, 1, 1, 1])
    candidates = _Candidates(likelihood)

    free, values = kind.free_terms(len(weights)), np.eye(1, len(weights))[0]
    coherences = _digit_counts(marginal, [0, 1, 1, 0])
    variances = likelihood.null_variances, likelihood.variances
    terms = NoisyTerms(likelihood.estimates, *variances, weights, coherences)
    values[free], parameters = shrink(terms.take(free))
    candidates.enter(kind.project(values), parameters)

    best_rank = _enter_ranks(candidates, marginal, kind)
    if not kind.num_outputs:
        candidates.enter(_product(likelihood.estimates), 3 * len(marginal.columns))
        if best_rank != 1:
            _enter_gibbs(candidates, weights)
    if candidates.best.parameters > len(values) / 4:  # Nothing simple fits.
        values, parameters = _hedged(likelihood, candidates.best.values)
        candidates.enter(kind.project(values) if kind.num_outputs else values, parameters)
    return candidates.average()


def _enter_ranks(candidates: _Candidates, marginal: Marginal, kind: Kind) -> int | None:
    """Fit rising ranks, with and without white noise. Gives the rank that leads, if one does."""
    spectrum, vectors = marginal.eigensystem
    dimension = len(spectrum)
    # A channel has at least d_in / d_out Kraus operators, and d_in^2 values that are fixed.
    inputs = dimension >> kind.num_outputs if kind.num_outputs else 1
    rank = max(inputs >> kind.num_outputs, 1)
    previous, best_rank = math.inf, None
    while rank < dimension:
        # The start keeps clear of the boundary, where the gradient vanishes.
        white_noise = np.clip(spectrum[:-rank].mean() * dimension, 0.01, 0.99)
        sizes = np.maximum(spectrum[-rank:] - white_noise / dimension, 0.01 / dimension)
        fit = fit_rank(candidates.likelihood, vectors[:, -rank:] * np.sqrt(sizes), white_noise)
        noisy, clean = map(kind.project, fit) if kind.num_outputs else fit
        parameters = rank * (2 * dimension - rank) - inputs**2
        score = min(candidates.enter(noisy, parameters + 1), candidates.enter(clean, parameters))
        if score == candidates.best.score:
            best_rank = rank
        if score > previous + _WORSE or score > candidates.best.score + _HOPELESS > previous:
            break
        previous, rank = score, max(rank + 1, rank * 3 // 2)
    return best_rank


def _product(estimates: np.ndarray) -> np.ndarray:
    """The product of each qubit's own state."""
    places = 4 ** np.arange(num_digits(estimates))
    return outer([nearest_state(estimates[place * np.arange(4)]) for place in places])


def _enter_gibbs(candidates: _Candidates, weights: np.ndarray) -> None:
    previous = math.inf
    for values, parameters in gibbs_fits(candidates.likelihood, weights):
        score = candidates.enter(values, parameters)
        if score > previous + _WORSE:
            break
        previous = score


def _hedged(likelihood: Likelihood, start: np.ndarray) -> tuple[np.ndarray, float]:
    """Hedged maximum likelihood, of likelihood * det(rho)^2, and its effective parameters.

    It is near the posterior mean for a generic state. As in ridge regression, entry (i, j) in its
    eigenbasis counts as I / (I + 2) parameters. I is the product of eigenvalues i and j, over the
    variance of an entry.
    """
    spectrum, vectors = eigensystem(start)
    root = vectors * np.sqrt(spectrum.clip(0) + 0.1 / len(spectrum))
    values = fit_rank(likelihood, root, 0, _HEDGE).clean
    spectrum = np.linalg.eigvalsh(to_matrix(values))
    noise = likelihood.null_variances.clip(max=1).mean() / len(spectrum)
    information = np.outer(spectrum, spectrum) / noise
    return values, float(np.sum(information / (information + _HEDGE)) - 1)
