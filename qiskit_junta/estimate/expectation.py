"""Expectation values of given observables."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from ..common.checks import check_choice, check_count, check_fraction
from ..data.paulis import PauliTable
from ..data.record import expect
from ..data.records import Shadow
from ..io.results import Saved
from .combination import TermEstimates
from .observables import as_observables
from .terms import moments


@dataclass(frozen=True, eq=False, repr=False)
class Estimate(Saved):
    """A value with its standard error: floats for one quantity, arrays for a list.

    >>> Estimate(0.5, 0.02)
    Estimate(0.5 +- 0.02)
    """

    value: Any
    std_error: Any

    stored_fields = ("value", "std_error")

    def interval(self, confidence: float = 0.95) -> tuple[Any, Any]:
        """The ends of the normal confidence interval."""
        width = NormalDist().inv_cdf((1 + check_fraction("confidence", confidence)) / 2)
        return self.value - width * self.std_error, self.value + width * self.std_error

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Estimate)
            and np.array_equal(self.value, other.value)
            and np.array_equal(self.std_error, other.std_error)
        )

    def __repr__(self) -> str:
        values, errors = np.atleast_1d(self.value, self.std_error)
        text = ", ".join(f"{v:.6g} +- {e:.2g}" for v, e in zip(values[:6], errors, strict=False))
        rest = f", ... and {len(values) - 6:,} more" if len(values) > 6 else ""
        return f"Estimate([{text}{rest}])" if np.ndim(self.value) else f"Estimate({text})"


def expectation(
    shadow: Shadow,
    observables: Any,
    *,
    qubits: Iterable[int] | None = None,
    method: str = "matched",
    batches: int = 10,
) -> Estimate:
    """Estimate Tr(rho O), with errors that count shared snapshots, groups and calibration.

    Args:
        shadow: The record.
        observables: A Pauli label, ``Pauli``, ``SparsePauliOp`` or ``SparseObservable``; or a
            ``PauliList`` or a list of any of them, which gives arrays.
        qubits: The qubit on which each position of an observable acts. By default position i,
            counted from the right of a label, acts on the qubit labelled i.
        method: ``"matched"`` averages each Pauli over the snapshots that match it, and suits any
            plan. For comparison, on uniform bases: ``"paper"`` weighs each match by 3^weight, and
            ``"median_of_means"`` takes the median of that over batches, Pauli by Pauli.
        batches: How many batches ``"median_of_means"`` cuts the record into.

    >>> shadow = Shadow([[2, 0]] * 100, [[1, 0]] * 100, qubits=[7, 40])
    >>> expectation(shadow, "XZ", qubits=[7, 40])
    Estimate(-1 +- 0.02)
    """
    shadow, parsed = expect(shadow, Shadow), as_observables(observables, qubits)
    check_choice("method", method, ("matched", "paper", "median_of_means"))
    if qubits is None:
        parsed.check_covers(shadow.qubits)
    paulis = PauliTable.from_flat(parsed.weights, parsed.columns(shadow.qubits), parsed.letters)
    terms = TermEstimates(shadow, paulis, "matched" if method == "matched" else "paper")
    values, widening = terms.values, 1.0
    if method == "median_of_means":
        values = _median_of_means(shadow, terms, check_count("batches", batches))
        widening = math.sqrt(math.pi / 2) if batches > 2 else 1  # The median of normal means.

    sizes, first = np.diff(parsed.bounds), parsed.bounds[:-1]
    totals = parsed.totals(values)
    errors, lone = np.zeros(len(sizes)), (sizes == 1) & (method == "matched")
    if lone.any():
        errors[lone] = abs(parsed.coefficients[first[lone]]) * terms.std_errors[first[lone]]
    for index in np.flatnonzero(~lone):
        span = slice(first[index], first[index] + sizes[index])
        errors[index] = widening * terms.sum_error(span, parsed.coefficients[span])
    return (
        Estimate(float(totals[0]), float(errors[0])) if parsed.single else Estimate(totals, errors)
    )


def _median_of_means(shadow: Shadow, terms: TermEstimates, batches: int) -> np.ndarray:
    if batches > len(shadow):
        raise ValueError(f"Cannot cut {len(shadow):,} snapshots into {batches:,} batches.")
    size = -(-len(shadow) // batches)
    parts = (shadow[start : start + size] for start in range(0, len(shadow), size))
    means = [moments(part, terms.paulis).sums / len(part) for part in parts]
    return np.median(means, axis=0) / terms.rates / terms.shrinks
