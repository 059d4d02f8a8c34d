"""How much of one output's signal comes from each input.

The squares of the values of all terms on one output add up to at most 3: 1 for each of X, Y and Z.
An input's influence is the part in terms that touch it. What the known terms leave of 3 is thus a
limit on the influence of every other input, and it needs no promise.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...data.record import Record
from ...estimate.influence import WHOLE, influences, sums_of_squares
from ...paulis.table import PauliTable
from ...stats.estimate import Estimate
from ...stats.tails import tail_exponent
from ...tally.readout import readout
from ...tally.terms import Moments, moments

_MAX_DENSE = 6  # Inputs on which every term is estimated: 12,288 terms.
_STRAY = 0.01  # The chance that a term of value 0 passes for a strong one.


@dataclass(frozen=True)
class OutputSquares:
    """Sums of squared values over some terms of one output.

    Attributes:
        sums: For each input of the cone, the sum over the terms that touch it.
        lacking: For each, whether a term that touches it is not among them.
        total: The sum over all of them.
        largest_variance: Of any one term's value.
    """

    sums: Estimate
    lacking: np.ndarray
    total: Estimate
    largest_variance: float

    @property
    def influences(self) -> Estimate:
        """The sums, with 95% intervals that reach to all that the lacking terms may hold."""
        return influences(self.sums, self.lacking * (WHOLE - self.total.value))

    def unexplained(self, exponent: float) -> float:
        """A limit on what the other terms hold, which fails with a chance near exp(-exponent).

        Its last part allows for the long tail of a square, as in Laurent and Massart's bound.
        """
        reach = math.sqrt(2 * exponent) * self.total.std_error
        reach += 2 * exponent * self.largest_variance
        return min(max(WHOLE - self.total.value + self.total.below, 0) + reach, WHOLE)


def output_squares(
    record: Record, output: int, cone: Sequence[int], hits: PauliTable
) -> OutputSquares:
    """From all terms on the cone or from the strong ones alone, whichever is more precise."""
    if len(cone) > _MAX_DENSE:
        return _squares(record, output, cone, hits, moments(record, hits), exhaustive=False)
    indices = np.arange(4 ** (len(cone) + 1))
    everything = PauliTable.from_indices(indices[indices % 4 > 0], [output, *cone])
    found = moments(record, everything)
    strong = found.sums**2 > 2 * tail_exponent(len(everything), _STRAY) * found.yy
    # A term may touch the cone and also an input that was not seen.
    is_whole = len(cone) == record.num_inputs
    dense = _squares(record, output, cone, everything, found, exhaustive=is_whole)
    sparse = _squares(
        record, output, cone, everything[strong], found.select(strong), exhaustive=False
    )
    return min(dense, sparse, key=lambda squares: squares.influences.std_error.sum())


def _squares(
    record: Record,
    output: int,
    cone: Sequence[int],
    terms: PauliTable,
    found: Moments,
    *,
    exhaustive: bool,
) -> OutputSquares:
    """A square is estimated without bias by the mean product of signs from different groups."""
    columns = readout(record)
    pairs = found.matches**2 - found.nn
    scales = (pairs > 0) / columns.shrinks(terms) ** 2
    squares = scales * (found.sums**2 - found.yy) / np.maximum(pairs, 1)
    noise = scales * found.tally(record).std_errors ** 2
    readout_error, ratios = columns.relative_errors[output], columns.truth_ratios(terms)
    sums = sums_of_squares(terms, squares, noise, [*cone, output], readout_error, ratios)
    unpaired = terms.column_totals(pairs <= 0, record.num_qubits)[list(cone)] > 0
    return OutputSquares(
        sums[:-1], unpaired | (not exhaustive), sums[-1], float(noise.max(initial=0))
    )
