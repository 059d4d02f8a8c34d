"""Whether the data prove a few qubits entangled.

Half of the shots choose a witness: W = (|v><v|)^T, transposed on one side of a cut, which has
Tr(W rho) >= 0 for every state that is separable across it. The other half estimate Tr(W rho), which
is a sum over independent shots, so Hoeffding's inequality gives an upper limit.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from ...data.record import Record
from ...paulis.transforms import local, nearest_state, outer, to_matrix, to_values
from ...tally.marginal import Marginal
from ...tally.readout import readout

MAX_QUBITS = 6
"""Above this there are too many cuts to try, and too few matches for a proof."""

_KEEP, _TRANSPOSE = np.array([1, 1, 1, 1]), np.array([1, 1, -1, 1])  # On I, X, Y and Z.
_CLEAR = 2.5  # Standard errors. Weaker estimates would only add noise to the witness.


def proves_entangled(halves: Sequence[Record], columns: Sequence[int], delta: float) -> bool:
    """True with chance at most ``delta`` if the columns' state is separable across every cut.

    Args:
        halves: Two records of independent shots, with none in common.
        columns: The qubits.
        delta: That chance.
    """
    fitted, held_out = (Marginal(half, columns) for half in halves)
    # Half of delta is for the calibration.
    bounds = readout(held_out.record).relative_bounds(delta / 2 / len(columns))
    drift = outer([np.array([1] + [1 + bounds[column]] * 3) for column in columns]) - 1
    exponent = math.log(2 / delta)
    best = min(_witnesses(fitted), key=lambda terms: _upper_limit(terms, fitted, drift, exponent))
    return _upper_limit(best, held_out, drift, exponent) < 0


def _witnesses(marginal: Marginal) -> Iterator[np.ndarray]:
    """For each cut, the Pauli coefficients of the witness that suits the estimates best."""
    size, clear = len(marginal.columns), abs(marginal.values) >= _CLEAR * marginal.std_errors
    values = nearest_state(marginal.values * clear)
    for side in range(1, 2 ** (size - 1)):
        signs = outer([_TRANSPOSE if side >> place & 1 else _KEEP for place in range(size)])
        lowest = np.linalg.eigh(to_matrix(values * signs)).eigenvectors[:, 0]
        yield to_values(np.outer(lowest, lowest.conj())) * signs / 2**size


def _upper_limit(
    coefficients: np.ndarray, marginal: Marginal, drift: np.ndarray, exponent: float
) -> float:
    """What Tr(W rho) exceeds with chance at most exp(-exponent)."""
    sizes = np.append(0, abs(coefficients[1:]))  # The identity is known.
    measured = marginal.matches > 0
    gains = sizes * measured / (np.maximum(marginal.matches, 1) * marginal.shrinks)
    reach = local([abs(marginal.signs).T] * len(marginal.columns), gains)  # Of a shot in each cell.
    noise = math.sqrt(2 * exponent * (marginal.counts @ reach**2))
    return float(coefficients @ marginal.values + noise + sizes @ np.where(measured, drift, 1))
