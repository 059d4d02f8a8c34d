"""A list of terms, added up on each shot of a record."""

from functools import reduce

import numpy as np

from ..common.parallel import thread_map
from ..data.record import Record
from ..kernels.sums import add_terms
from ..paulis.table import PauliTable

_WORDS_A_BLOCK = 2**21  # A few milliseconds of work for one thread.


def shot_totals(record: Record, paulis: PauliTable, steps: np.ndarray) -> np.ndarray:
    """Each shot's total, where a match of term t adds ``steps[t, parity]``."""
    planes, factors = record.planes, np.ascontiguousarray(paulis.factors, np.int32)
    size = max(_WORDS_A_BLOCK // planes.shape[2], 256)

    def run(start: int) -> np.ndarray:
        terms, totals = slice(start, start + size), np.zeros(len(record))
        add_terms(planes, len(record), factors[terms], steps[terms], totals)
        return totals

    starts = range(0, max(len(steps), 1), size)
    return reduce(np.add, (thread_map if len(starts) > 1 else map)(run, starts))


def signed_totals(record: Record, paulis: PauliTable, weights: np.ndarray) -> np.ndarray:
    """For each shot, the weighted sum of the signs of the terms that it matches."""
    return shot_totals(record, paulis, sign_steps(weights))


def sign_steps(weights: np.ndarray, centres: np.ndarray | float = 0) -> np.ndarray:
    """The steps with which each match adds ``weight * (sign - centre)``."""
    return np.column_stack([weights * (1 - centres), weights * (-1 - centres)])
