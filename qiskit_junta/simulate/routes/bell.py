"""Bell measurements on two copies of a pure state, from the statevector of one."""

import functools

import numpy as np

from ..dense import amplitudes
from ..parts import Part, split
from .base import Jobs

_JOB_SIZE = 2**18  # amplitudes that a thread holds, unless one shot needs more


class BellCopies:
    """A part that is two equal halves, then ``CX(a, b)`` and ``H(a)`` on each pair of outputs.

    The outcome on b is the XOR of two Z outcomes. Given it, the outcome on a is that of measuring
    psi(x) psi(x ^ b) in X. Open inputs and traced wires only purify the state, so they are measured
    likewise and ignored. A shot costs 2^n for n legs, where the joint state would have 4^n entries.
    """

    method = "statevector"

    def __init__(self, part: Part):
        count = len(part.outputs)
        closing_cx = part.operations[-count::2]
        seconds, firsts = zip(*(cx.wires for cx in closing_cx), strict=True)
        halves = split(part.operations[:-count], part.inputs, part.outputs)
        (half,) = (half for half in halves if firsts[0] in half.wires)
        tensor = amplitudes(half)
        others = [leg for leg in tensor.legs if leg not in firsts]
        self._state = tensor.ordered([*firsts, *others]).ravel()
        self._cumulative = (abs(self._state) ** 2).cumsum()
        self.legs = [*firsts, *seconds]
        self.nbytes = self._state.nbytes + self._cumulative.nbytes

    def jobs(self, branches: np.ndarray, seed: np.uint64) -> Jobs:
        step = max(_JOB_SIZE // len(self._state), 1)
        for start in range(0, branches.shape[1], step):
            rng = np.random.default_rng([int(seed), start])
            yield functools.partial(self._draw, branches[:, start : start + step], rng)

    def _draw(self, branches: np.ndarray, rng: np.random.Generator) -> int:
        rows, size = branches.shape[1], len(self._state)
        draws = rng.random((2, rows)) * self._cumulative[-1]
        shifts = np.bitwise_xor(*np.searchsorted(self._cumulative, draws, "right"))
        vectors = self._state * self._state[np.arange(size) ^ shifts[:, None]]
        for leg, (first, second) in enumerate(zip(*np.split(branches, 2), strict=True)):
            low, high = np.split(vectors, 2, axis=1)
            mean_x = 2 * np.vecdot(low, high).real / np.vecdot(vectors, vectors).real
            minus = rng.uniform(-1, 1, rows) >= mean_x
            vectors = low + (1 - 2 * minus[:, None]) * high
            first += minus
            second += shifts & (size >> leg + 1) > 0
        return rows
