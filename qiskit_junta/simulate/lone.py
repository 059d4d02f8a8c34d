"""Outcomes that depend on no other wire, drawn from a small table of odds for each column."""

from collections.abc import Callable, Collection

import numpy as np

from ..common.parallel import thread_map
from . import kernels
from .ends import Ends
from .operations import BLOCH
from .parts import Part

_BLOCK_CELLS = 2**20


def zero_odds(part: Part, ends: Ends, mixed: Collection[int]) -> np.ndarray:
    """The probability of outcome 0 on a part of one wire, by 6 * state + setting."""
    (wire,) = part.wires
    if part.inputs and wire not in mixed:
        values = ends.vectors(~wire)
    else:
        values = np.broadcast_to(ends.mixed(wire) if part.inputs else BLOCH[4], (6, 4))
    for operation in part.operations:
        values = values @ operation.as_noisy().matrix.T
    return (values @ ends.vectors(wire).T).ravel()


class Tables:
    """For each column, the probability of a 0 in each of a few cases."""

    def __init__(self, odds: np.ndarray):
        # Most columns are alike, and their shared table stays in the cache however many they are.
        distinct, which = np.unique(odds.round(14), axis=0, return_inverse=True)
        self._odds, self._starts = distinct.ravel(), which.ravel() * odds.shape[1]

    def draw(
        self, bits: np.ndarray, cases: Callable[[slice], np.ndarray], shots: int, seed: np.uint64
    ) -> None:
        """Fill ``bits``. ``cases`` maps a slice of the settings to the cases of all their shots."""
        step = max(1, _BLOCK_CELLS // (shots * bits.shape[1]))

        def draw_block(start: int) -> None:
            block = bits[start * shots : (start + step) * shots]
            given = np.ascontiguousarray(cases(slice(start, start + step)))
            kernels.look_up(block, given, self._odds, self._starts, seed, start * shots)

        for _ in thread_map(draw_block, range(0, len(bits) // shots, step)):
            pass
