"""Choosing bases that measure given observables with little variance."""

import numpy as np

from ..common.jit import kernel
from ..paulis.observables import Observables

_ROUNDS = 200  # Of the fixed-point iteration, whose result need only be near the optimum.
_MOST_DAMPING = 8  # Smaller steps, for heavier terms, would not get there in those rounds.
_LEAST_LOG_COST = -300  # Keeps every basis that a term needs at a probability above 0.
_UNMATCHED_GAIN = 1e15  # Puts a term with no match before all others, whose gains are at most 1.
_FREE = 3  # In place of a basis, where no term gains by any.


def best_probabilities(terms: Observables) -> dict[int, np.ndarray]:
    """Each qubit's probabilities of X, Y and Z that minimise the sum of c^2 / Pr(match).

    At the optimum, a basis's probability is proportional to the cost of the terms that need it.
    """
    qubits, rows = np.unique(terms.qubits, return_inverse=True)
    if not len(qubits):
        return {}
    probabilities = np.full((len(qubits), 3), 1 / 3)
    cells = np.ravel_multi_index((rows, terms.letters), probabilities.shape)
    log_importance = np.log(_importance(terms))
    step = 1 / (1 + min(terms.weights.max(), _MOST_DAMPING))  # A term's factors all move at once.
    for _ in range(_ROUNDS):
        log_match = np.bincount(
            terms.term_of, np.log(probabilities.flat[cells]), len(log_importance)
        )
        log_cost = (log_importance - log_match)[terms.term_of]
        cost = np.exp((log_cost - log_cost.max()).clip(_LEAST_LOG_COST))
        probabilities **= 1 - step
        probabilities *= np.bincount(cells, cost, probabilities.size).reshape(-1, 3) ** step
        probabilities /= probabilities.sum(axis=1, keepdims=True)
    return dict(zip(qubits.tolist(), probabilities, strict=True))


def derandomize(bases: np.ndarray, terms: Observables, measured: tuple[int, ...]) -> None:
    """Overwrite the bases of the measured qubits wherever a term gains by it."""
    columns = terms.columns(measured)
    order = np.argsort(columns, kind="stable")
    starts = np.searchsorted(columns[order], np.arange(len(measured) + 1))
    # The terms' shares of the settings have settled long before this, so later rows repeat them.
    period = min(len(bases), max(4096, 2 * len(terms.weights)))
    chosen = np.full((period, len(measured)), _FREE, np.uint8)
    missed = _choose_greedily(
        chosen,
        starts,
        terms.term_of[order],
        terms.letters[order],
        terms.weights,
        _importance(terms),
    )
    if missed.any():
        raise ValueError(
            f"{len(bases):,} settings leave {missed.sum():,} of the plan's terms unmeasured, "
            f"such as {terms.name(missed.argmax())}. Ask for more settings."
        )
    for start in range(0, len(bases), period):
        block = bases[start : start + period]
        rows = chosen[: len(block)]
        np.copyto(block, rows, where=rows != _FREE)


def _importance(terms: Observables) -> np.ndarray:
    """Squared coefficients, at most 1 and never quite 0."""
    sizes = abs(terms.coefficients)
    return (sizes / sizes[terms.weights > 0].max(initial=1e-100)).clip(1e-50, 1) ** 2


@kernel
def _choose_greedily(
    chosen: np.ndarray,
    starts: np.ndarray,
    term_of: np.ndarray,
    letters: np.ndarray,
    weights: np.ndarray,
    importance: np.ndarray,
) -> np.ndarray:
    """Fill ``chosen`` where a term gains by it, and return which terms were never matched.

    Column c's factors are ``starts[c]`` to ``starts[c + 1]``. A setting costs two passes over them.
    """
    matches, needs = np.zeros(len(weights)), np.zeros(len(weights))
    gains, scores = np.zeros(len(weights)), np.zeros(3)
    for row in chosen:
        for term in range(len(weights)):
            count = matches[term]
            gains[term] = importance[term] / (count * (count + 1)) if count else _UNMATCHED_GAIN
            needs[term] = weights[term]
        for column in range(len(row)):
            scores[0] = scores[1] = scores[2] = 0
            for factor in range(starts[column], starts[column + 1]):
                # A term's gain is shared among the qubits that it still needs.
                scores[letters[factor]] += gains[term_of[factor]] / needs[term_of[factor]]
            best = scores.argmax()
            if scores[best] > 0:
                row[column] = best
            for factor in range(starts[column], starts[column + 1]):
                needs[term_of[factor]] -= 1
                gains[term_of[factor]] *= letters[factor] == best
        for term in range(len(weights)):
            matches[term] += gains[term] > 0
    return matches == 0
