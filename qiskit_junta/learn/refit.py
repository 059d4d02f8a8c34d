"""The refit on the support: an average of models, weighted by how well they should predict."""

from collections.abc import Iterator
from operator import itemgetter

import numpy as np

from ..data.paulis import BITS
from ..estimate.marginal import Marginal
from ..estimate.transforms import outer, to_matrix
from .kinds import kind_of
from .likelihood import Likelihood, fit_rank
from .shrinkage import shrink

_PENALTY = 1.2  # Nats a parameter: a little above Akaike's 1, which tends to overfit.
_HEDGE = 2.0  # The power of the determinant that holds a generic fit off the boundary.
_HOPELESS = 12  # Nats behind the best model, at which a model's weight no longer matters.


def refit(marginal: Marginal) -> np.ndarray:
    """The values of a distribution, a state, or a Choi state whose low qubits are the outputs.

    Each model is scored by its negative log-likelihood plus its number of parameters, an estimate
    of its loss on new data. Exponential weights on that score do nearly as well as the best model,
    and better than picking one when several are close.
    """
    kind = kind_of(marginal.record)
    free, num_outputs = kind.free_terms(len(marginal.values)), kind.num_outputs
    values = np.eye(1, len(free))[0]
    if not free.any():
        return values
    project, likelihood = kind.project, Likelihood(marginal)
    digits = np.arange(kind.alphabet.radix)
    weights, turns = (
        outer([flags.astype(np.int8)] * len(marginal.columns), np.add)
        for flags in (digits > 0, digits % kind.alphabet.num_bases > 0)
    )
    terms = (likelihood.estimates, likelihood.noise, likelihood.variances, weights, turns)
    values[free], parameters = shrink(*(column[free] for column in terms))
    models: list[tuple[float, float, np.ndarray]] = []

    def add(model: np.ndarray, parameters: float) -> float:
        model = project(model) if num_outputs and models else model  # Fits are states already.
        models.append((likelihood(model)[0] + _PENALTY * parameters, parameters, model))
        return models[-1][0]

    def best() -> tuple[float, float, np.ndarray]:
        return min(models, key=itemgetter(0))

    add(project(values), parameters)
    if kind.alphabet is BITS:
        add(marginal.values, int(np.count_nonzero(marginal.counts)) - 1)
    else:
        previous = np.inf
        for fits in _ranks(likelihood, num_outputs):
            score = min(add(*fit) for fit in fits)
            if score > previous + 2 or score > best()[0] + _HOPELESS > previous:
                break
            previous = score
        if best()[1] > len(values) / 4:  # Nothing simple fits.
            add(*_hedged(likelihood, best()[2]))
    scores, _, candidates = map(np.array, zip(*models, strict=True))
    belief = np.exp((scores.min() - scores) / 2)
    return belief @ candidates / belief.sum()


def _ranks(likelihood: Likelihood, num_outputs: int) -> Iterator[list[tuple[np.ndarray, float]]]:
    """Fits of rising rank, with and without white noise, and their numbers of parameters."""
    spectrum, vectors = np.linalg.eigh(to_matrix(likelihood.estimates))
    dimension = len(spectrum)
    # A channel has at least d_in / d_out Kraus operators, and d_in^2 values that are fixed.
    inputs = dimension >> num_outputs if num_outputs else 1
    rank = max(inputs >> num_outputs, 1)
    while rank < dimension:
        floor = np.clip(spectrum[:-rank].mean() * dimension, 0.01, 0.99)
        sizes = np.maximum(spectrum[-rank:] - floor / dimension, 0.01 / dimension)
        noisy, clean = fit_rank(likelihood, vectors[:, -rank:] * np.sqrt(sizes), floor)
        parameters = rank * (2 * dimension - rank) - inputs**2
        yield [(noisy, parameters + 1), (clean, parameters)]
        rank = max(rank + 1, rank * 3 // 2)


def _hedged(likelihood: Likelihood, start: np.ndarray) -> tuple[np.ndarray, float]:
    """A fit of full rank, held off the boundary, and its effective number of parameters.

    It is near the posterior mean for a generic state. Entry (i, j) in its eigenbasis counts as a
    parameter as far as the data, and not the hedge, decide it.
    """
    spectrum, vectors = np.linalg.eigh(to_matrix(start))
    root = vectors * np.sqrt(spectrum.clip(0) + 0.1 / len(spectrum))
    fit = fit_rank(likelihood, root, 0, _HEDGE)[1]
    spectrum = np.linalg.eigvalsh(to_matrix(fit))
    firmness = np.outer(spectrum, spectrum) * len(spectrum) / likelihood.noise.clip(max=1).mean()
    return fit, float(np.sum(firmness / (firmness + _HEDGE)) - 1)
