"""Each qubit's probabilities of X, Y and Z that measure given observables with little variance.

With random bases, ``expectation`` predicts the factors that a snapshot missed from their means. If
a factor of mean m is measured with chance p, its estimate has the mean square m^2 + (1 - m^2) / p.
So in a product state, the variance that one snapshot leaves in a term c P is

    c^2 (prod(m^2 + (1 - m^2) / p) - prod(m^2)).

A large term whose factors are nearly certain thus needs few matches.
"""

import numpy as np

from ..paulis.observables import Observables
from ..paulis.table import X, Y, Z
from .plan_reference import Reference, term_products, variance_ratios

# Of a mean. Predictions are learned from half of the record, so they fall short of the formula.
# With 1, the plan for LiH is no better than uniform bases at 1,000 shots.
_PREDICTED = 0.95
_SHARPNESS = 256  # Of the smooth maximum, which is then within 0.6% of the largest of four.
_MAX_LOG_ODDS = 10  # Keeps every basis that a term needs at a probability above 0.


def best_probabilities(terms: Observables, reference: Reference | None) -> dict[int, np.ndarray]:
    """Those that minimise the terms' total variance over that of uniform bases, in the worst case.

    The cases are the maximally mixed state and the reference. Without a reference, the states with
    all qubits along X, along Y and along Z stand in for it. Uniform bases have the ratio 1 in every
    case, so the result is no worse in any.
    """
    from scipy.optimize import minimize
    from scipy.special import logsumexp, softmax

    qubits, rows = np.unique(terms.qubits, return_inverse=True)
    if not len(qubits):
        return {}
    cells = 3 * rows + terms.letters
    is_needed = np.bincount(cells, minlength=3 * len(qubits)).reshape(-1, 3) > 0
    along_axes = (Reference.product(terms, terms.letters == axis) for axis in (X, Y, Z))
    mixed = Reference.product(terms, np.zeros(len(cells)))
    states = [mixed, *along_axes] if reference is None else [mixed, reference]
    uniform = np.array(
        [_log_variance(terms, state, np.full(len(cells), 1 / 3))[0] for state in states]
    )

    def probabilities(log_odds: np.ndarray) -> np.ndarray:
        return softmax(np.where(is_needed, log_odds.reshape(-1, 3), -np.inf), axis=1)

    def worst_log_ratio(log_odds: np.ndarray) -> tuple[float, np.ndarray]:
        table = probabilities(log_odds)
        found = [_log_variance(terms, state, table.flat[cells]) for state in states]
        logs, slopes = map(np.array, zip(*found, strict=True))
        scaled = _SHARPNESS * (logs - uniform)
        by_cell = np.bincount(cells, softmax(scaled) @ slopes, table.size).reshape(-1, 3)
        gradient = by_cell - table * by_cell.sum(axis=1, keepdims=True)
        return logsumexp(scaled) / _SHARPNESS, gradient.ravel()

    bounds = [(-_MAX_LOG_ODDS, _MAX_LOG_ODDS)] * is_needed.size
    best = minimize(worst_log_ratio, np.zeros(is_needed.size), jac=True, bounds=bounds)
    return dict(zip(qubits.tolist(), probabilities(best.x), strict=True))


def relative_sizes(terms: Observables) -> np.ndarray:
    """The coefficients over the largest, and never quite 0."""
    sizes = abs(terms.coefficients)
    sizes = (sizes / sizes[terms.weights > 0].max(initial=1e-100)).clip(1e-50, 1)
    return np.copysign(sizes, terms.coefficients)


def _log_variance(
    terms: Observables, state: Reference, chances: np.ndarray
) -> tuple[float, np.ndarray]:
    """The log of the terms' total variance, and its slope in the log of each factor's chance."""
    means = _PREDICTED * state.means
    scatter = (1 - means**2) / chances
    squares = means**2 + scatter
    log_products = np.bincount(terms.term_of, np.log(squares), len(terms.weights))
    shift = log_products.max()  # Heavy terms would overflow.
    importance = relative_sizes(terms) ** 2 * variance_ratios(terms, state)
    parts = importance * np.exp(log_products - shift)
    total = parts.sum() - importance @ term_products(terms, means) ** 2 * np.exp(-shift)
    return np.log(total) + shift, -parts[terms.term_of] * scatter / squares / total
