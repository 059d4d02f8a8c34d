"""An order of the gates that keeps few wires alive at once.

A wire is alive from its first gate to its last. Gates on different wires may change places, so a
shallow circuit can be run from one side of the register to the other, instead of layer by layer.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..operations import Operation

_STARTS = 16  # wires to begin at: further ones seldom gain a factor of two
_NEAR_BEST = 32  # amplitudes a gate, below which another order could gain little


class Order(NamedTuple):
    """The gates' places in the order to run them, the amplitudes updated, and the most alive."""

    gates: list[int]
    work: int
    peak: int


def best_order(gates: Sequence[Sequence[int]]) -> Order:
    """The cheapest of several orders of some connected gates, each given as its wires."""
    cones = _Cones(gates)
    wires = sorted(cones.last_gate)
    best = _costed(list(range(len(gates))), gates)
    for start in [wires[-1], *wires[:: -(-len(wires) // _STARTS)]]:
        for newest_first in (False, True):  # The first suits lattices, and the second trees.
            if best.work <= _NEAR_BEST * len(gates):
                return best
            order = _costed(list(cones.greedy_order(start, newest_first)), gates)
            best = min(best, order, key=lambda candidate: candidate.work)
    return best


def staircase(operations: Sequence[Operation], chain: Sequence[int]) -> list[Operation]:
    """The same circuit, with each layer of diagonal gates sorted along the chain of wires.

    Diagonal gates commute. A sweep then holds one wire for each layer of ZZ gates, and not two.
    """
    place = {wire: i for i, wire in enumerate(chain)}
    latest: Counter[int] = Counter()  # the layer of each wire's latest operation
    barrier: Counter[int] = Counter()  # and of its latest that is not diagonal
    keys = []
    for operation in operations:
        wires, commutes = operation.wires, is_diagonal(operation)
        layer = 1 + max((barrier if commutes else latest)[wire] for wire in wires)
        for wire in wires:
            latest[wire] = max(latest[wire], layer)
            if not commutes:
                barrier[wire] = layer
        keys.append((layer, min(place[wire] for wire in wires)))
    return [operations[i] for i in sorted(range(len(keys)), key=keys.__getitem__)]


def is_diagonal(operation: Operation) -> bool:
    """Whether the operation is a gate that only changes the phases of bitstrings."""
    if operation.noisy or operation.is_source:
        return False
    return np.count_nonzero(operation.matrix) == np.count_nonzero(operation.matrix.diagonal())


class _Cones:
    """What must run before each gate."""

    def __init__(self, gates: Sequence[Sequence[int]]):
        self.gates = gates
        self.last_gate: dict[int, int] = {}
        self.before: list[list[int]] = []  # the gates that each follows directly
        self.cone: list[int] = []  # a bit for each wire in the gate's past light cone
        for place, wires in enumerate(gates):
            before = [self.last_gate[wire] for wire in wires if wire in self.last_gate]
            cone = sum(1 << wire for wire in wires)
            for earlier in before:
                cone |= self.cone[earlier]
            self.before.append(before)
            self.cone.append(cone)
            self.last_gate.update(dict.fromkeys(wires, place))

    def greedy_order(self, start: int, newest_first: bool) -> Iterator[int]:
        """Again and again, finish the living wire that needs the fewest new ones."""
        done: set[int] = set()
        alive = {start: None}  # in the order of their birth
        unborn = -1  # a bit for each wire
        while alive:
            candidates = reversed(alive) if newest_first else iter(alive)
            finals = (self.last_gate[wire] for wire in candidates)
            final = min(finals, key=lambda place: (self.cone[place] & unborn).bit_count())
            unborn &= ~self.cone[final]
            for place in self._run_up_to(final, done):
                yield place
                for wire in self.gates[place]:
                    alive[wire] = None
                    if self.last_gate[wire] == place:
                        del alive[wire]

    def _run_up_to(self, final: int, done: set[int]) -> Iterator[int]:
        """A gate, after those in its past that are not done."""
        stack = [final]
        while stack:
            waiting = [place for place in self.before[stack[-1]] if place not in done]
            if waiting:
                stack.append(waiting[0])
            else:
                done.add(stack[-1])
                yield stack.pop()


def _costed(order: list[int], gates: Sequence[Sequence[int]]) -> Order:
    uses_left = Counter(wire for wires in gates for wire in wires)
    alive: set[int] = set()
    work = peak = 0
    for place in order:
        wires = gates[place]
        alive.update(wires)
        peak = max(peak, len(alive))
        work += 2 ** len(alive) * max(1, 2 ** len(wires) // 4)  # in units of a two-qubit gate
        for wire in wires:
            uses_left[wire] -= 1
            if not uses_left[wire]:
                alive.remove(wire)
    return Order(order, work, peak)
