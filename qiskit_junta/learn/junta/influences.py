"""How much each input of a channel affects each output. docs/sparse.md defines the scale."""

from typing import NamedTuple

import numpy as np

from ...stats.estimate import Estimate
from ..models.dense_table import DenseTable
from ..sparse.shrunk import Beliefs

MAX_INFLUENCE = 3.0
"""That of a perfect wire: the squares for each of the output's X, Y and Z sum to at most 1."""

_BOOLEAN_WEIGHT = 1.0  # The sum of the squares of a Boolean output's terms.
_MOST_NOISE = 0.03  # Unbiased squares stand in for the model's while they add this much noise.
# An influence from a completed table is off by about this part of the weight that was not checked.
_UNCHECKED_ERROR = 0.3


class _Seen(NamedTuple):
    """For one output: each input's influence and its variance, and the weight that is missing."""

    values: np.ndarray
    variances: np.ndarray
    missing: float


def dense_influences(table: DenseTable) -> Estimate:
    """The (outputs, inputs) table of influences, from every term on the support."""
    places = range(table.kind.num_outputs)
    return _stack([_dense_row(table, place) for place in places], table.readout_errors)


def sparse_influences(
    beliefs: Beliefs, outputs: list[int], inputs: list[int], readout_errors: np.ndarray
) -> Estimate:
    """The same from a list of terms. ``readout_errors`` starts with those of the outputs."""
    return _stack([_sparse_row(beliefs, output, inputs) for output in outputs], readout_errors)


def _stack(rows: list[_Seen], readout_errors: np.ndarray) -> Estimate:
    """Missing weight is noise, or lies in terms too weak to see. Two errors reach up to it all."""
    values, errors = [], []
    for seen, readout_error in zip(rows, readout_errors, strict=False):
        calibration = 2 * readout_error * seen.values
        errors.append(np.sqrt(seen.variances + calibration**2 + (max(seen.missing, 0) / 2) ** 2))
        values.append(seen.values)
    return Estimate(np.clip(values, 0, MAX_INFLUENCE), np.minimum(errors, MAX_INFLUENCE / 2))


def _dense_row(table: DenseTable, place: int) -> _Seen:
    num_outputs = table.kind.num_outputs
    on_inputs = np.arange(4 ** (len(table.columns) - num_outputs))
    indices = (4**num_outputs * on_inputs[:, None] + 4**place * np.arange(1, 4)).ravel()
    values, noise = table.values[indices], table.std_errors[indices] ** 2
    order = np.argsort(noise, kind="stable")
    precise = order[2 * np.cumsum(noise[order] ** 2) < _MOST_NOISE**2]
    squares = values**2
    squares[precise] = table.estimates[indices[precise]] ** 2 - noise[precise]
    # The spread of the unbiased squares, which also covers terms that the model lacks.
    variances = noise * (4 * values**2 + 2 * noise)
    touches = indices // 4 ** np.arange(num_outputs, len(table.columns))[:, None] % 4 > 0
    return _Seen(touches @ squares, touches @ variances, _BOOLEAN_WEIGHT - np.sum(values**2))


def _sparse_row(beliefs: Beliefs, output: int, inputs: list[int]) -> _Seen:
    own = beliefs.paulis.within([output, *inputs])
    paulis, squares, unsure = beliefs.paulis[own], beliefs.values[own] ** 2, beliefs.variances[own]

    def by_input(entries: np.ndarray) -> np.ndarray:
        return paulis.column_totals(entries, output + 1)[inputs]

    values = by_input(squares + unsure)
    # What comes from the prior, and not from the terms' own estimates, may be off by all of it.
    variances = by_input(unsure * (4 * squares + 2 * unsure)) + by_input(unsure) ** 2
    table = beliefs.tables.get(output)
    if table is not None:
        variances += (2 * table.relative_error * values) ** 2
        variances += (_UNCHECKED_ERROR * table.unchecked) ** 2
    held = squares.sum()
    full = MAX_INFLUENCE if held > MAX_INFLUENCE / 2 else _BOOLEAN_WEIGHT
    return _Seen(values, variances, full - held)
