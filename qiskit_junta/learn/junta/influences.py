"""The (outputs, inputs) table of a learned channel's influences. docs/sparse.md gives the scale."""

import math

import numpy as np

from ...estimate.influence import WHOLE, influences, sums_of_squares
from ...paulis.table import PauliTable
from ...stats.estimate import Estimate
from ..models.dense_table import DenseTable
from ..sparse.shrunk import ShrunkTerms

_BOOLEAN_WEIGHT = 1.0  # The sum of the squares of a Boolean output's terms.
_MOST_NOISE = 0.03  # Unbiased squares stand in for the model's while they add this much noise.
# An influence from a completed table is off by about this part of the weight that was not checked.
_UNCHECKED_ERROR = 0.3


def dense_influences(table: DenseTable) -> Estimate:
    """From every term on the support."""
    return _stack([_dense_row(table, place) for place in range(table.kind.num_outputs)])


def sparse_influences(
    shrunk: ShrunkTerms, outputs: list[int], inputs: list[int], readout_errors: np.ndarray
) -> Estimate:
    """From a list of terms. ``readout_errors`` starts with those of the outputs."""
    pairs = zip(outputs, readout_errors, strict=False)
    return _stack([_sparse_row(shrunk, output, inputs, error) for output, error in pairs])


def _stack(rows: list[Estimate]) -> Estimate:
    return Estimate(
        np.array([row.value for row in rows]), np.array([row.std_error for row in rows])
    )


def _dense_row(table: DenseTable, place: int) -> Estimate:
    """The most precise terms give unbiased squares, and the model gives the others."""
    num_outputs = table.kind.num_outputs
    inputs = table.columns[num_outputs:]
    on_inputs = np.arange(4 ** len(inputs))
    indices = (4**num_outputs * on_inputs[:, None] + 4**place * np.arange(1, 4)).ravel()
    values, noise = table.values[indices], table.std_errors[indices] ** 2
    order = np.argsort(noise, kind="stable")
    precise = order[2 * np.cumsum(noise[order] ** 2) < _MOST_NOISE**2]
    squares = values**2
    squares[precise] = table.estimates[indices[precise]] ** 2 - noise[precise]
    paulis = PauliTable.from_indices(indices, table.columns)
    sums = sums_of_squares(paulis, squares, noise, inputs, table.readout_errors[place])
    return influences(sums, _BOOLEAN_WEIGHT - np.sum(values**2))


def _sparse_row(
    shrunk: ShrunkTerms, output: int, inputs: list[int], readout_error: float
) -> Estimate:
    """A term's posterior gives its square. The part that comes from the prior may be all wrong."""
    own = shrunk.paulis.within([output, *inputs])
    paulis, squares, unsure = shrunk.paulis[own], shrunk.values[own] ** 2, shrunk.variances[own]
    from_prior = paulis.column_totals(unsure, output + 1)[inputs]
    table = shrunk.tables.get(output)
    if table is not None:
        readout_error = math.hypot(readout_error, table.relative_error)
        from_prior = np.hypot(from_prior, _UNCHECKED_ERROR * table.unchecked)
    sums = sums_of_squares(paulis, squares + unsure, unsure, inputs, readout_error)
    full = WHOLE if squares.sum() > WHOLE / 2 else _BOOLEAN_WEIGHT
    return influences(sums + Estimate(0.0, from_prior), full - squares.sum())
