"""Weighted sums of Paulis in which each shot's sign is first multiplied by a scale of its own."""

import numpy as np

from ..common.jit import kernel
from .sums import lowest_bit
from .tallies import match

_ONE = np.uint64(1)


@kernel
def add_scaled_terms(
    planes: np.ndarray,
    factors: np.ndarray,
    scales: np.ndarray,
    gains: np.ndarray,
    centres: np.ndarray,
    out: np.ndarray,
) -> np.ndarray:
    """Where a term matches, add ``gain * (sign * scales[shot] - centre)`` to ``out[shot]``.

    Gives each term's sum of ``sign * scales[shot]``. It costs as much as ``sums.add_terms``.
    """
    mask, odd = np.empty(planes.shape[2], np.uint64), np.empty(planes.shape[2], np.uint64)
    sums = np.zeros(len(factors))
    for term in range(len(factors)):
        match(planes, len(scales), factors[term], mask, odd)
        for w in range(len(mask)):
            left = mask[w]
            while left:
                bit = lowest_bit(left)
                shot = np.uint64(64 * w) + bit
                scaled = (1 - 2 * np.int64(odd[w] >> bit & _ONE)) * scales[shot]
                sums[term] += scaled
                out[shot] += gains[term] * (scaled - centres[term])
                left &= left - _ONE
    return sums
