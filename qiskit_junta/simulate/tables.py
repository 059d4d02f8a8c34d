"""Outcomes that depend on no other column, drawn from a small table of probabilities for each."""

from collections.abc import Callable

import numpy as np

from ..common.parallel import thread_map
from .streams import fast_kernel, uniform

_BLOCK_CELLS = 2**20  # in one thread's block: a millisecond or two of work


class OutcomeTables:
    """For each column, the probability of a 0 in each of a few cases."""

    def __init__(self, probabilities: np.ndarray):
        # Most columns are alike, and their shared table stays in the cache however many they are.
        distinct, which = np.unique(probabilities.round(14), axis=0, return_inverse=True)
        self._probabilities = distinct.ravel()
        self._starts = which.ravel() * probabilities.shape[1]

    def draw(
        self, bits: np.ndarray, cases: Callable[[slice], np.ndarray], shots: int, seed: np.uint64
    ) -> None:
        """Fill ``bits``. ``cases`` maps a slice of the settings to the cases of all their shots."""
        step = max(1, _BLOCK_CELLS // (shots * bits.shape[1]))

        def draw_block(start: int) -> None:
            block = bits[start * shots : (start + step) * shots]
            given = np.ascontiguousarray(cases(slice(start, start + step)))
            _look_up(block, given, self._probabilities, self._starts, seed, start * shots)

        for _ in thread_map(draw_block, range(0, len(bits) // shots, step)):
            pass


@fast_kernel
def _look_up(
    bits: np.ndarray,
    cases: np.ndarray,
    probabilities: np.ndarray,
    starts: np.ndarray,
    seed: np.uint64,
    first_row: int,
) -> None:
    """Set ``bits[r, c]`` to 0 with probability ``probabilities[starts[c] + cases[r, c]]``.

    One hash and one load for each cell.
    """
    rows, columns = bits.shape
    for r in range(rows):
        place = (first_row + r) * columns
        for c in range(columns):
            zero = probabilities[np.uint64(starts[c]) + np.uint64(cases[r, c])]
            bits[r, c] = uniform(seed, place + c) >= zero
