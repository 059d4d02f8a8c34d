"""The state of a few chosen qubits, and its entropies."""

import math
from collections.abc import Iterable
from numbers import Real

import numpy as np
from qiskit.quantum_info import DensityMatrix

from ...common.checks import check_choice
from ...data.record import expect
from ...data.records import BellPairs, Shadow
from ...estimate.entropies.partial_transpose import two_parts
from ...estimate.entropies.purities import purities, purity, second_entropy, subsystem_columns
from ...estimate.expectation.dense import chosen_columns, dense_estimates
from ...estimate.expectation.term_estimates import METHODS, TermEstimates
from ...paulis.transforms import eigensystem, nearest_state, to_matrix
from ...stats.error_bars import Z_95
from ...stats.estimate import Estimate
from ...tally.marginal import Marginal
from .entropy import entropy_of, fitted_entropy
from .model_average import average_models, refit


def reduced_state(
    record: Shadow,
    qubits: Iterable[int] | None = None,
    *,
    project: bool = True,
    method: str = "auto",
) -> DensityMatrix:
    """The state of up to 10 qubits.

    Args:
        record: The record.
        qubits: The qubits, by default all. The first listed becomes subsystem 0.
        project: Return a physical state. Otherwise the estimate is unbiased, but may have negative
            eigenvalues.
        method: ``"auto"`` fits the state as the learners do. ``"matched"`` and ``"paper"`` estimate
            each Pauli as in ``expectation`` and take the nearest state, which is less accurate.

    >>> shadow = Shadow([[0], [0], [1], [1], [2]] * 500, [[0], [1], [0], [1], [1]] * 500)
    >>> reduced_state(shadow, [0]).probabilities().round(2)
    array([0., 1.])
    """
    columns = chosen_columns(expect(record, Shadow), qubits)
    terms = dense_estimates(record, columns, method)
    return DensityMatrix(to_matrix(_fit(terms, columns, method) if project else terms.values))


def renyi_entropy(
    record: Shadow | BellPairs,
    qubits: Iterable[int] | None = None,
    *,
    alpha: float = 2,
    base: float = 2,
    method: str = "auto",
) -> Estimate:
    """The entropy log(Tr rho^alpha) / (1 - alpha), always between 0 and k bits for k qubits.

    Args:
        record: A shadow; for order 2, Bell pairs too.
        qubits: The qubits, by default all.
        alpha: The order; 1 is von Neumann's entropy. Order 2 comes from the unbiased ``purity``.
            The others start from ``reduced_state``, so they take up to 10 qubits, and their bar
            includes the fit's bias.
        base: The base of the logarithm.
        method: As for ``purity`` or ``reduced_state``.

    >>> shadow = Shadow([[0], [0], [1], [1], [2], [2]] * 500, [[0], [1]] * 1500)
    >>> renyi_entropy(shadow).value
    1.0
    """
    _check_order_and_base(alpha, base)
    columns = subsystem_columns(record, qubits)
    qubits = [record.qubits[column] for column in columns]
    if alpha == 2:
        return second_entropy(purity(record, qubits, method=method), len(columns)) / math.log(base)
    if isinstance(record, BellPairs):
        raise ValueError(f"Bell pairs give the entropy of order 2, not {alpha}. Use a Shadow.")
    if not columns:
        return Estimate(0.0, 0.0)
    terms = dense_estimates(record, columns, method)
    marginal = Marginal(terms.record, columns)
    found = fitted_entropy(terms, marginal, average_models(marginal), alpha)
    if method != "auto":  # The nearest state is off by the fit's error, and its gap from the fit.
        value = entropy_of(eigensystem(nearest_state(terms.values)).eigenvalues, alpha)
        error = found.std_error + abs(value - found.value) / Z_95
        found = Estimate(value, error, found.below, found.above)
    return found / math.log(base)


def mutual_information(
    record: Shadow | BellPairs,
    a: Iterable[int],
    b: Iterable[int],
    *,
    alpha: float = 2,
    base: float = 2,
) -> Estimate:
    """S(a) + S(b) - S(a and b), with the entropies of ``renyi_entropy``. It is 0 for a product.

    Args:
        record: A shadow; for order 2, Bell pairs too.
        a: Some qubits.
        b: Some others.
        alpha: The order. Order 2 comes from unbiased purities, and has the smallest error.
            Order 1 gives von Neumann's mutual information.
        base: The base of the logarithm.

    >>> from qiskit import QuantumCircuit
    >>> from qiskit_junta import measure_state
    >>> bell = QuantumCircuit(2)
    >>> _ = bell.h(0), bell.cx(0, 1)
    >>> round(mutual_information(measure_state(bell, 20_000, seed=1), [0], [1]).value, 2)
    2.0
    """
    _check_order_and_base(alpha, base)
    a, b = two_parts(a, b)
    if alpha != 2:
        parts = [renyi_entropy(record, part, alpha=alpha, base=base) for part in (a, b, a + b)]
        first, second, both = parts
        error = sum(part.std_error for part in parts)  # This holds however they are correlated.
        total = first + second - both
        return Estimate(total.value, error, total.below, total.above)
    columns = subsystem_columns(record, a + b)
    first_mask, whole_mask = 2 ** len(a) - 1, 2 ** len(columns) - 1
    found = purities(record, columns, [first_mask, whole_mask - first_mask, whole_mask], "auto")
    parts = [found.estimate(part) for part in range(3)]
    first, second, both = entropies = list(
        map(second_entropy, parts, [len(a), len(b), len(columns)])
    )
    slopes = np.array(
        [e.std_error / part.std_error for e, part in zip(entropies, parts, strict=True)]
    )
    total, error = first + second - both, found.std_error(slopes * [1, 1, -1])
    return Estimate(total.value, error, total.below, total.above) / math.log(base)


def _check_order_and_base(alpha: float, base: float) -> None:
    for name, number, least in (("alpha", alpha, 0), ("base", base, 1)):
        if not isinstance(number, Real) or not least < number < math.inf:
            raise ValueError(f"{name} must be a finite number above {least}, not {number!r}.")


def _fit(terms: TermEstimates, columns: list[int], method: str) -> np.ndarray:
    """The values of a physical state."""
    if check_choice("method", method, METHODS) == "auto" and columns:
        return refit(Marginal(terms.record, columns))
    return nearest_state(terms.values)
