"""A list of terms, evaluated on each shot of a record."""

import numpy as np

from ...common.kernels import kernel
from ...data.paulis import PauliTable
from ...data.record import Record
from ...estimate.popcount import popcount
from ...estimate.terms import match


def sums_by_shot(
    record: Record, paulis: PauliTable, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each shot, the weighted sum of the signs of the terms that it matches, and its limit."""
    factors = np.ascontiguousarray(paulis.factors, np.int32)
    return _sums_by_shot(record.planes, len(record), factors, np.ascontiguousarray(weights))


@kernel
def _sums_by_shot(
    planes: np.ndarray, rows: int, factors: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """One pass over the words for each factor, and one step for each match."""
    sums, ranges = np.zeros(rows), np.zeros(rows)
    mask, odd = np.empty(planes.shape[2], np.uint64), np.empty(planes.shape[2], np.uint64)
    for term in range(len(factors)):
        match(planes, rows, factors[term], mask, odd)
        for word in range(len(mask)):
            remaining = mask[word]
            while remaining:
                lowest = remaining & (np.uint64(0) - remaining)
                shot = 64 * word + popcount(lowest - np.uint64(1))
                sums[shot] += -weights[term] if odd[word] & lowest else weights[term]
                ranges[shot] += abs(weights[term])
                remaining ^= lowest
    return sums, ranges
