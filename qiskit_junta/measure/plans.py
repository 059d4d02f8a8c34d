"""Measurement plans: which basis each qubit is measured in, setting by setting.

Estimators divide by the number of snapshots that match a Pauli, so they are unbiased under any plan
that is chosen before the outcomes are seen, and a record need not remember its plan.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np

from ..common.checks import check_cells, check_count, check_qubits
from ..common.tables import as_bases
from ..data.record import brief
from ..estimate.observables import Observables, as_observables

_BLOCK_CELLS = 2**18


@dataclass(frozen=True, repr=False)
class Plan:
    """A rule for choosing bases. Make one with a ``*_plan`` function; give it to ``measure_state``.

    Qubits on which a plan is silent are measured in uniformly random bases.
    """

    name: str
    # Overwrites a uniform (settings, qubits) table, given the qubits' labels.
    _apply: Callable[[np.ndarray, tuple[int, ...], np.random.Generator], None]

    def bases(self, settings: int, qubits: int | Iterable[int], *, seed: Any = None) -> np.ndarray:
        """A (settings, qubits) table of 0, 1, 2 for X, Y, Z, for a number or a list of qubits.

        >>> tomography_plan([0]).bases(3, 1).tolist()
        [[0], [1], [2]]
        """
        if not isinstance(qubits, Iterable):
            qubits = range(check_count("qubits", qubits))
        labels = check_qubits("qubits", qubits)
        return draw_bases(self, settings, labels, np.random.default_rng(seed))

    def __repr__(self) -> str:
        return f"<Plan: {self.name}>"


def draw_bases(
    plan: Plan | None, settings: int, qubits: Sequence[int], rng: np.random.Generator
) -> np.ndarray:
    """The (settings, qubits) ``uint8`` table of bases. No plan means the uniform one."""
    if plan is not None and not isinstance(plan, Plan):
        raise ValueError(
            "plan must come from uniform_plan, biased_plan, derandomized_plan, tomography_plan or "
            f"fixed_plan, not be a {type(plan).__name__}. Wrap your own bases in fixed_plan."
        )
    check_cells(check_count("settings", settings), len(qubits))
    bases = rng.integers(3, size=(settings, len(qubits)), dtype=np.uint8)
    if plan is not None:
        plan._apply(bases, tuple(qubits), rng)
    return bases


def uniform_plan() -> Plan:
    """Independent, uniformly random bases: the default, and the plan for unknown structure."""
    return Plan("uniform", lambda bases, measured, rng: None)


def biased_plan(
    probabilities: Any = None, *, observables: Any = None, qubits: Iterable[int] | None = None
) -> Plan:
    """Independent bases with each qubit's own odds of X, Y and Z.

    Args:
        probabilities: One triple for all qubits, one for each measured qubit in order, or a
            dictionary from qubit to triple.
        observables: Instead, choose the odds that minimise the sum of c^2 / Pr(match) over these
            observables' terms: the variance for a maximally mixed state.
        qubits: The qubits on which the observables act, as for ``expectation``.

    >>> biased_plan({1: (0, 0, 1)}).bases(3, 2)[:, 1].tolist()
    [2, 2, 2]
    """
    if (probabilities is None) == (observables is None):
        raise ValueError("biased_plan takes either probabilities or observables.")
    if observables is not None:
        probabilities = _best_odds(as_observables(observables, qubits))
    labels = None
    if isinstance(probabilities, Mapping):
        labels = check_qubits("probabilities", probabilities)
        probabilities = list(probabilities.values()) or np.zeros((0, 3))
    edges = _as_odds(probabilities).cumsum(axis=-1)
    edges /= edges[..., 2:]

    def apply(bases: np.ndarray, measured: tuple[int, ...], rng: np.random.Generator) -> None:
        columns = _columns(labels, measured, len(edges) if edges.ndim == 2 else len(measured))
        step = max(_BLOCK_CELLS // len(measured), 1)
        for start in range(0, len(bases), step):
            block = bases[start : start + step]
            draws = rng.random((len(block), len(columns)))
            block[:, columns] = (draws >= edges[..., 0]).astype(np.uint8) + (draws >= edges[..., 1])

    return Plan("locally biased", apply)


def derandomized_plan(observables: Any, *, qubits: Iterable[int] | None = None) -> Plan:
    """Bases chosen greedily to measure given observables with the least variance.

    Each setting is filled qubit by qubit to lower the sum of c^2 / matches over all terms. Terms
    that have no match yet come first. Arguments are as for ``expectation``.

    >>> derandomized_plan(["XX", "ZZ"]).bases(4, 2).tolist()
    [[0, 0], [2, 2], [0, 0], [2, 2]]
    """
    terms = as_observables(observables, qubits)

    def apply(bases: np.ndarray, measured: tuple[int, ...], rng: np.random.Generator) -> None:
        columns = terms.columns(measured)
        order = np.argsort(columns, kind="stable")
        starts = np.searchsorted(columns[order], np.arange(len(measured) + 1))
        # The shares of the settings have settled long before this, so later rows repeat them.
        period = min(len(bases), max(4096, 2 * len(terms.weights)))
        chosen = np.full((period, len(measured)), 3, np.uint8)
        factors = starts, terms.term_of[order], terms.letters[order]
        missed = _derandomize(chosen, *factors, terms.weights, _importance(terms))
        if missed.any():
            raise ValueError(
                f"{len(bases):,} settings leave {missed.sum():,} of the plan's terms unmeasured, "
                f"such as {terms.name(missed.argmax())}. Ask for more settings."
            )
        for start in range(0, len(bases), period):
            block = bases[start : start + period]
            np.copyto(block, chosen[: len(block)], where=chosen[: len(block)] < 3)

    return Plan(f"derandomized for {len(terms.weights):,} terms", apply)


def tomography_plan(qubits: Iterable[int]) -> Plan:
    """All 3^k settings of these k qubits, in turn.

    >>> tomography_plan([0, 1]).bases(9, 2)[:4].tolist()
    [[0, 0], [1, 0], [2, 0], [0, 1]]
    """
    labels = check_qubits("qubits", qubits)

    def apply(bases: np.ndarray, measured: tuple[int, ...], rng: np.random.Generator) -> None:
        _check_room(bases, 3 ** len(labels))
        for place, column in enumerate(_columns(labels, measured, len(labels))):
            bases[:, column] = np.arange(len(bases)) // 3**place % 3

    return Plan(f"all settings of qubits {brief(labels)}", apply)


def fixed_plan(bases: Any, *, qubits: Iterable[int] | None = None) -> Plan:
    """Your own settings, in turn, repeated as often as needed.

    Args:
        bases: A (settings, qubits) table as for ``Shadow``, or a list of labels such as ``"XZY"``,
            whose rightmost letter is column 0.
        qubits: The qubit of each column; by default all measured qubits, in the record's order.

    >>> fixed_plan(["XZ", "YY"]).bases(3, 2).tolist()
    [[2, 0], [1, 1], [2, 0]]
    """
    rows = [bases] if isinstance(bases, str) else bases
    if isinstance(rows, Iterable) and all(isinstance(row, str) for row in rows):
        rows = [list(row[::-1]) for row in rows]
    table = as_bases(rows).astype(np.uint8)
    labels = None if qubits is None else check_qubits("qubits", qubits)

    def apply(bases: np.ndarray, measured: tuple[int, ...], rng: np.random.Generator) -> None:
        _check_room(bases, len(table))
        columns = _columns(labels, measured, table.shape[1])
        bases[:, columns] = table[np.arange(len(bases)) % len(table)]

    return Plan(f"{len(table):,} fixed settings", apply)


def _columns(labels: tuple[int, ...] | None, measured: tuple[int, ...], width: int) -> list[int]:
    """Where a plan's ``width`` columns go among the measured qubits."""
    labels = measured if labels is None else labels
    if len(labels) != width:
        raise ValueError(f"The plan has bases for {width} qubits, but is to cover {len(labels)}.")
    place = {qubit: column for column, qubit in enumerate(measured)}
    if absent := [qubit for qubit in labels if qubit not in place]:
        raise ValueError(
            f"The plan names qubit {absent[0]}, but the measured qubits are {brief(measured)}."
        )
    return [place[qubit] for qubit in labels]


def _check_room(bases: np.ndarray, needed: int) -> None:
    if len(bases) < needed:
        raise ValueError(
            f"The plan has {needed:,} settings, but only {len(bases):,} were asked for. "
            "Raise snapshots or lower shots_per_setting."
        )


def _as_odds(probabilities: Any) -> np.ndarray:
    try:
        odds = np.array(probabilities, float)
    except (TypeError, ValueError):
        raise ValueError(
            f"probabilities must be triples of numbers, not {type(probabilities).__name__}. "
            "To tune the odds to observables, pass observables=."
        ) from None
    if odds.ndim not in (1, 2) or odds.shape[-1] != 3:
        raise ValueError(f"probabilities must have shape (3,) or (qubits, 3), not {odds.shape}.")
    rows = np.atleast_2d(odds)
    if not (valid := (rows >= 0).all(axis=1) & np.isclose(rows.sum(axis=1), 1)).all():
        raise ValueError(
            f"The odds of X, Y and Z must be at least 0 and sum to 1, not {rows[valid.argmin()]}."
        )
    return odds


def _importance(terms: Observables) -> np.ndarray:
    """Squared coefficients, at most 1 and never quite 0."""
    sizes = abs(terms.coefficients)
    return (sizes / sizes[terms.weights > 0].max(initial=1e-100)).clip(1e-50, 1) ** 2


def _best_odds(terms: Observables) -> dict[int, np.ndarray]:
    """At the optimum, a basis's odds are proportional to the cost of the terms that need it."""
    labels, rows = np.unique(terms.qubits, return_inverse=True)
    if not len(labels):
        return {}
    cells, importance = 3 * rows + terms.letters, np.log(_importance(terms))
    odds = np.full((len(labels), 3), 1 / 3)
    step = 1 / (1 + min(terms.weights.max(), 8))  # A term's factors all move at once.
    for _ in range(200):
        log_match = np.bincount(terms.term_of, np.log(odds.flat[cells]), len(importance))
        log_cost = (importance - log_match)[terms.term_of]
        cost = np.exp((log_cost - log_cost.max()).clip(-300))
        odds **= 1 - step
        odds *= np.bincount(cells, cost, odds.size).reshape(-1, 3) ** step
        odds /= odds.sum(axis=1, keepdims=True)
    return dict(zip(labels.tolist(), odds, strict=True))


@numba.njit(cache=True, nogil=True)
def _derandomize(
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
            gains[term] = importance[term] / (count * (count + 1)) if count else 1e15
            needs[term] = weights[term]
        for column in range(len(row)):
            scores[0] = scores[1] = scores[2] = 0
            for factor in range(starts[column], starts[column + 1]):
                # A term's gain is shared among the qubits that it still needs.
                scores[letters[factor]] += gains[term_of[factor]] / needs[term_of[factor]]
            best = 0 if scores[0] >= max(scores[1], scores[2]) else 1 + (scores[2] > scores[1])
            if scores[best] > 0:
                row[column] = best
            for factor in range(starts[column], starts[column + 1]):
                needs[term_of[factor]] -= 1
                gains[term_of[factor]] *= letters[factor] == best
        for term in range(len(weights)):
            matches[term] += gains[term] > 0
    return matches == 0
