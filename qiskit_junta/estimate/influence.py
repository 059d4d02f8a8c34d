"""An input's influence on an output: the sum of Tr(rho P)^2 over the terms that touch both."""

from collections.abc import Sequence

import numpy as np

from ..paulis.table import PauliTable
from ..stats.error_bars import Z_95, Scatter, std_error
from ..stats.estimate import Estimate

WHOLE = 3.0
"""That of a perfect wire: the squares for each of the output's X, Y and Z sum to at most 1."""


def sums_of_squares(
    paulis: PauliTable,
    squares: np.ndarray,
    noise: np.ndarray,
    columns: Sequence[int],
    readout_error: float,
    ratios: tuple[np.ndarray, np.ndarray],
) -> Estimate:
    """For each column, the sum of the squared values of the terms that touch it.

    A normal estimate of e with variance s^2 has a square of variance 4 e^2 s^2 + 2 s^4. A relative
    error r in the output's readout factor scales all squares together, by 2 r.

    Args:
        paulis: Terms on one output.
        squares: An estimate of each e^2.
        noise: Each s^2.
        columns: The columns.
        readout_error: r.
        ratios: The least and the most that each true e is over its estimate, by preparation error.
    """
    width = 1 + max([paulis.columns.max(initial=0), *columns])

    def by_column(entries: np.ndarray) -> np.ndarray:
        return paulis.column_totals(entries, width)[list(columns)]

    sums = by_column(squares)
    variances = 4 * by_column(squares * noise).clip(0) + 2 * by_column(noise**2)
    errors = std_error(Scatter(variances), known=(2 * readout_error * sums) ** 2)
    below, above = (by_column(squares * abs(ratio**2 - 1)).clip(0) for ratio in ratios)
    return Estimate(sums, errors, below, above)


def influences(sums: Estimate, missing: np.ndarray | float) -> Estimate:
    """From the sums over the known terms, and the squared weight that other terms may hold.

    The 95% intervals reach up to all of that weight.
    """
    errors = sums.std_error + np.maximum(missing, 0) / Z_95
    return Estimate(
        sums.value.clip(0, WHOLE), np.minimum(errors, WHOLE / 2), sums.below, sums.above
    )
