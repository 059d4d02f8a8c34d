"""Boolean functions, given as truth tables whose index has the first input in its lowest bit."""

import math

import numpy as np
from numpy.typing import ArrayLike
from qiskit.quantum_info import DensityMatrix

from ..common.checks import check_count
from .choi import check_choi_inputs

MAX_WORK = 2**32  # steps, or several seconds
_STEPS_A_SET = 2**12  # the least that one set of inputs costs, in calls to NumPy


def boolean_choi_state(truth_table: ArrayLike) -> DensityMatrix:
    """2^-(n + 1) (I + sum_S fhat(S) Z_S Z_out): the Choi state of measuring x and giving f(x).

    The output is subsystem 0, and the inputs follow. Two functions' states are at trace distance
    Pr[f != g], and at D^2 = 4 Pr[f != g].

    >>> boolean_choi_state([0, 0, 0, 1]).probabilities()
    array([0.25, 0.  , 0.25, 0.  , 0.25, 0.  , 0.  , 0.25])
    """
    table, num_inputs = _check_table(truth_table)
    check_choi_inputs(num_inputs)
    return DensityMatrix(np.diag(np.stack([1 - table, table], axis=1).ravel() / len(table)))


def junta_distance(truth_table: ArrayLike, k: int) -> float:
    """The least Pr[f != g] over all functions g of k inputs, found by trying every set of k.

    >>> junta_distance([0, 0, 0, 1], k=1)
    0.25
    """
    table, num_inputs = _check_table(truth_table)
    k = min(check_count("k", k, least=0), num_inputs)
    work = math.comb(num_inputs, k) * max(2 ** (k + 1), _STEPS_A_SET)
    if work > MAX_WORK:
        raise ValueError(
            f"Trying every {k} of {num_inputs} inputs takes about {work:,} steps, "
            f"above the limit of 2^32 = {MAX_WORK:,}."
        )
    return 0.5 - _best_agreement(2 * table - 1, num_inputs, num_inputs - k) / (2 * len(table))


def _best_agreement(signs: np.ndarray, below: int, to_forget: int) -> int:
    """The largest sum of |signs| after summing out ``to_forget`` of the lowest ``below`` bits.

    The best junta on a set takes the majority over the other inputs. Sets share partial sums.
    """
    if not to_forget:
        return int(abs(signs).sum())
    best = 0
    for bit in range(to_forget - 1, below):
        halves = signs.reshape(-1, 2, 2**bit)
        best = max(best, _best_agreement(halves[:, 0] + halves[:, 1], bit, to_forget - 1))
    return best


def _check_table(values: ArrayLike) -> tuple[np.ndarray, int]:
    table = np.asarray(values)
    if table.ndim != 1 or len(table).bit_count() != 1:
        raise ValueError(f"truth_table must be a list of 2^n values, not of shape {table.shape}.")
    wrong = (table != 0) & (table != 1)
    if wrong.any():
        raise ValueError(
            f"truth_table holds {table.tolist()[wrong.argmax()]!r} at index {wrong.argmax()}, "
            "but values must be 0 or 1. For +1/-1 pass (1 - signs) // 2."
        )
    return table.astype(np.int64), len(table).bit_length() - 1
