"""Bell measurements on two copies of a pure state, from the statevector of one."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .dense import amplitudes
from .parts import Part, split

_TASK_SIZE = 2**18  # amplitudes that a thread holds, unless one shot needs more


class Twins:
    """A part that is two equal halves, then ``CX(a, b)`` and ``H(a)`` on each pair of outputs.

    The outcome on b is the XOR of two Z outcomes. Given it, the outcome on a is that of measuring
    psi(x) psi(x ^ b) in X. Open inputs and traced wires only purify the state, so they are measured
    likewise and ignored. A shot costs 2^n for n legs, where the joint state would have 4^n entries.
    """

    method = "statevector"

    def __init__(self, part: Part):
        count = len(part.outputs)
        firsts, seconds = zip(*(cx.wires[::-1] for cx in part.operations[-count::2]), strict=True)
        halves = split(part.operations[:-count], part.inputs, part.outputs)
        (half,) = (half for half in halves if firsts[0] in half.wires)
        tensor = amplitudes(half)
        others = [leg for leg in tensor.legs if leg not in firsts]
        self._state = tensor.ordered([*firsts, *others]).ravel()
        self._cumulative = (abs(self._state) ** 2).cumsum()
        self.legs, self.nbytes = [*firsts, *seconds], self._state.nbytes + self._cumulative.nbytes

    def tasks(self, branches: np.ndarray, seed: np.uint64) -> Iterator[Callable[[], None]]:
        """Independent calls that together add every outcome to ``branches[leg, row]``."""
        step = max(_TASK_SIZE // len(self._state), 1)
        for start in range(0, branches.shape[1], step):
            yield functools.partial(self._draw, branches[:, start : start + step], [seed, start])

    def _draw(self, branches: np.ndarray, seed: list[Any]) -> None:
        rng, rows, size = np.random.default_rng(seed), branches.shape[1], len(self._state)
        draws = rng.random((2, rows)) * self._cumulative[-1]
        shifts = np.bitwise_xor(*np.searchsorted(self._cumulative, draws, "right"))
        vectors = self._state * self._state[np.arange(size) ^ shifts[:, None]]
        for leg, (first, second) in enumerate(zip(*np.split(branches, 2), strict=True)):
            low, high = np.split(vectors, 2, axis=1)
            lean = 2 * np.vecdot(low, high).real / np.vecdot(vectors, vectors).real
            minus = rng.uniform(-1, 1, rows) >= lean
            vectors = low + (1 - 2 * minus[:, None]) * high
            first += minus
            second += shifts & (size >> leg + 1) > 0
