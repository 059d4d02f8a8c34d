"""The (outputs, inputs) table of a learned channel's influences. docs/sparse.md gives the scale."""

import math
from collections.abc import Sequence

import numpy as np

from ...estimate.influence import influences, sums_of_squares
from ...paulis.table import PauliTable
from ...stats.estimate import Estimate
from ...tally.readout import Readout, truth_ratios
from ..models.dense_table import DenseTable
from ..sparse.growth import Squares
from ..sparse.shrunk import ShrunkTerms
from .missing import most_missing

_MOST_NOISE = 0.03  # Unbiased squares stand in for the model's while they add this much noise.


def dense_influences(table: DenseTable, num_inputs: int, unmeasured: PauliTable) -> Estimate:
    """From every term on the support that has none of the ``unmeasured`` factors."""
    places = range(table.kind.num_outputs)
    return _stack([_dense_row(table, num_inputs, place, unmeasured) for place in places])


def sparse_influences(
    shrunk: ShrunkTerms, outputs: list[int], inputs: list[int], calibrated: Readout
) -> Estimate:
    """From a list of terms."""
    return _stack([_sparse_row(shrunk, output, inputs, calibrated) for output in outputs])


def _stack(rows: list[Estimate]) -> Estimate:
    parts = [(row.value, row.std_error, row.below, row.above) for row in rows]
    return Estimate(*map(np.array, zip(*parts, strict=True)))


def _dense_row(table: DenseTable, num_inputs: int, place: int, unmeasured: PauliTable) -> Estimate:
    """The most precise terms give unbiased squares, and the model gives the others."""
    num_outputs = table.kind.num_outputs
    inputs = table.columns[num_outputs:]
    on_inputs = np.arange(4 ** len(inputs))
    indices = (4**num_outputs * on_inputs[:, None] + 4**place * np.arange(1, 4)).ravel()
    paulis = PauliTable.from_indices(indices, table.columns)
    measured = ~paulis.shares_factor(unmeasured)
    indices, paulis = indices[measured], paulis[measured]
    values, noise = table.values[indices], table.std_errors[indices] ** 2
    order = np.argsort(noise, kind="stable")
    precise = order[2 * np.cumsum(noise[order] ** 2) < _MOST_NOISE**2]
    squares = values**2
    squares[precise] = table.estimates[indices[precise]] ** 2 - noise[precise]
    readout_error = table.readout_errors[place]
    starts = np.ones(1 + max(table.columns)) if table.start_factors is None else table.start_factors
    ratios = truth_ratios(paulis, starts, num_inputs)
    sums = sums_of_squares(paulis, squares, noise, inputs, readout_error, ratios)
    missing = most_missing(values, table.std_errors[indices], readout_error)
    shares = _shares(Squares(paulis, values**2), inputs).clip(table.faint_share)
    # A table has no prior for its heavy terms. So all that it lacks of 1 may be on any input.
    return influences(sums, np.maximum(missing * shares, 1 - values @ values))


def _sparse_row(
    shrunk: ShrunkTerms, output: int, inputs: list[int], calibrated: Readout
) -> Estimate:
    """A term's posterior gives its square. The part that comes from the prior may be all wrong."""
    own = shrunk.paulis.within([output, *inputs])
    paulis, values, variances = shrunk.paulis[own], shrunk.values[own], shrunk.variances[own]
    faint = shrunk.faint.take(shrunk.faint.paulis.within([output, *inputs]))
    readout_error = math.hypot(
        calibrated.relative_errors[output], shrunk.scale_errors.get(output, 0)
    )
    ratios = calibrated.truth_ratios(paulis)
    sums = sums_of_squares(paulis, values**2, variances, inputs, readout_error, ratios)
    from_prior = _by_input(faint, inputs)
    missing = most_missing(values, np.sqrt(variances), readout_error)
    unsure = from_prior + _by_input(Squares(paulis, variances), inputs)
    sums += Estimate(from_prior.clip(max=missing), unsure)
    # The more of the expected error is in faint terms, the more a missing term may be anywhere.
    faint_share = faint.squares.sum() / (faint.squares.sum() + variances.sum() or 1)
    return influences(sums, missing * _shares(Squares(paulis, values**2), inputs).clip(faint_share))


def _shares(terms: Squares, inputs: Sequence[int]) -> np.ndarray:
    """Each input's part of the squares of the terms that touch any, or 1 if none does.

    Terms that are missing are taken to touch it as often.
    """
    total = terms.squares[terms.paulis.weights > 1].sum()
    return _by_input(terms, inputs) / total if total else np.ones(len(inputs))


def _by_input(terms: Squares, inputs: Sequence[int]) -> np.ndarray:
    """For each input, the sum of the squares of the terms that touch it."""
    return terms.paulis.column_totals(terms.squares, 1 + max(inputs, default=0))[list(inputs)]
