"""A list of terms, added up on each shot of a record."""

from functools import reduce

import numpy as np

from ..common.jit import kernel
from ..common.parallel import thread_map
from ..data.record import Record
from ..kernels.popcount import popcount
from ..paulis.table import PauliTable
from .terms import match

_WORDS_A_BLOCK = 2**21  # A few milliseconds of work for one thread.


def shot_totals(record: Record, paulis: PauliTable, steps: np.ndarray) -> np.ndarray:
    """Each shot's total, where a match of term t adds ``steps[t, parity]``."""
    planes, factors = record.planes, np.ascontiguousarray(paulis.factors, np.int32)
    size = max(_WORDS_A_BLOCK // planes.shape[2], 256)

    def run(start: int) -> np.ndarray:
        terms = slice(start, start + size)
        return _add_up(planes, len(record), factors[terms], steps[terms])

    starts = range(0, max(len(steps), 1), size)
    return reduce(np.add, (thread_map if len(starts) > 1 else map)(run, starts))


def signed_totals(record: Record, paulis: PauliTable, weights: np.ndarray) -> np.ndarray:
    """For each shot, the weighted sum of the signs of the terms that it matches."""
    return shot_totals(record, paulis, np.outer(weights, [1.0, -1.0]))


@kernel
def _add_up(planes: np.ndarray, rows: int, factors: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Costs O(weight * words + matches) a term."""
    totals = np.zeros(rows)
    mask, odd = np.empty(planes.shape[2], np.uint64), np.empty(planes.shape[2], np.uint64)
    for term in range(len(factors)):
        match(planes, rows, factors[term], mask, odd)
        for w in range(len(mask)):
            left = mask[w]
            while left:
                rest = left & (left - np.uint64(1))
                lowest = left ^ rest
                shot = 64 * w + popcount(lowest - np.uint64(1))
                totals[shot] += steps[term, popcount(odd[w] & lowest)]
                left = rest
    return totals
