"""How much of each output Pauli a channel's model holds, and the bound that follows.

An output Pauli, carried back to the inputs, has norm at most 1. So the squares of its terms sum to
at most 1, and what a model holds of that limits all that it can lack, on any inputs.
"""

import math
from typing import NamedTuple

import numpy as np

from ..models.dense_table import DenseTable
from ..models.sparse_table import SparseTable


class OutputPauli(NamedTuple):
    """What a model knows of one Pauli on the outputs.

    Attributes:
        held: The sum of the squares of the model's terms with it. The truth's is at most 1.
        error_bound: A bound on the l2 error of all terms with it, those not held included.
    """

    held: float
    error_bound: float


def output_paulis(table: DenseTable | SparseTable, on_support: float) -> dict[str, OutputPauli]:
    """Each Pauli on the outputs but the identity, by Qiskit's label, given the marginal bound."""
    held = _held(table)
    bounds = _with_tail(np.sqrt(held), on_support, 1)
    if table.output_bounds is not None:
        bounds = np.minimum(bounds, table.output_bounds)
    places = range(table.kind.num_outputs)[::-1]
    return {
        "".join("IXYZ"[index // 4**place % 4] for place in places): OutputPauli(
            float(held[index]), float(bounds[index])
        )
        for index in range(1, len(held))
    }


def bound_without_promise(table: DenseTable | SparseTable, on_support: float) -> float:
    """A bound on D over all inputs that holds for any channel."""
    held = _held(table)[1:]
    bound = float(_with_tail(np.sqrt(held.sum()), on_support, math.sqrt(len(held))))
    if table.output_bounds is not None:
        bound = min(bound, float(np.linalg.norm(table.output_bounds)))
    return min(bound, table.kind.max_distance)


def says_something(bound: float, table: DenseTable | SparseTable) -> bool:
    """Whether a bound is below the error of guessing that every term is 0.

    For a channel that error is the length of the true terms: about the model's, and 1 for any
    Boolean function. For the other kinds no error is above 1.
    """
    return bound < (max(math.sqrt(_held(table)[1:].sum()), 1) if table.kind.num_outputs else 1)


def _held(table: DenseTable | SparseTable) -> np.ndarray:
    size = 4**table.kind.num_outputs
    if isinstance(table, DenseTable):
        return np.sum(table.values.reshape(-1, size) ** 2, axis=0)
    sectors = table.terms.paulis.to_indices(table.columns[: table.kind.num_outputs])
    return np.bincount(sectors, table.terms.values**2, size)


def _with_tail(length: np.ndarray, radius: float, longest: float) -> np.ndarray:
    """The distance from a model m to a truth e that is within ``radius`` of it on its support.

    There <m, e> is at least |m| (|m| - radius), and e is no longer than ``longest``.
    """
    squared = longest**2 - length**2 + 2 * length * radius
    return np.minimum(np.sqrt(np.maximum(squared, 0)), longest + length)
