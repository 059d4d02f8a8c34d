"""Simulating a narrow part once, into a tensor with one axis, or leg, for each open wire end.

The leg at the end of wire w is labelled w, and the leg at its start ~w. Legs have two entries for
amplitudes, and four for the expectation values of I, X, Y and Z.
"""

import functools
import itertools
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from .operations import BLOCH, KETS, ZERO, Declined, Operation
from .parts import Part

_TRACE = np.array([1.0, 0, 0, 0])
_FUSE_ABOVE = 13  # qubits: a pass over a smaller state costs less than multiplying gates together
_FUSED_WIDTH = 5  # qubits: a gate this wide costs little more than reading the state


@dataclass(eq=False)
class Tensor:
    """An array, and the label of the leg on each of its axes."""

    array: np.ndarray
    legs: list[int]

    def apply(self, operation: Operation) -> None:
        """Act on the legs at the ends of the operation's wires."""
        k = len(operation.targets)
        gate = operation.matrix.reshape(self.array.shape[:1] * 2 * k)
        fixed = dict(zip(operation.controls, operation.control_values, strict=True))
        free = [leg for leg in self.legs if leg not in fixed]
        view = self.array[tuple(fixed.get(leg, slice(None)) for leg in self.legs)]
        axes = [free.index(wire) for wire in operation.targets]
        result = np.tensordot(gate, view, (range(k, 2 * k), axes))
        if fixed:
            view[...] = np.moveaxis(result, range(k), axes)
        else:
            self.array = result
            self.legs = [*operation.targets, *(x for x in free if x not in operation.targets)]

    def close(self, leg: int, vector: np.ndarray) -> None:
        self.array = np.tensordot(vector, self.array, (0, self.legs.index(leg)))
        self.legs.remove(leg)

    def ordered(self, legs: Sequence[int]) -> np.ndarray:
        return np.ascontiguousarray(self.array.transpose([self.legs.index(x) for x in legs]))


def amplitudes(part: Part) -> Tensor:
    """The statevector of a noiseless part, as a linear function of the states of its inputs."""
    operations = part.operations
    if part.width > _FUSE_ABOVE:
        operations = fuse(operations, _FUSED_WIDTH)
    starts = {wire: KETS[ZERO] for wire in part.wires if wire not in part.inputs}
    return _contract(operations, starts, {}, np.eye(2, dtype=complex))


def pauli_values(part: Part, averaged: Mapping[int, np.ndarray], max_legs: int) -> Tensor:
    """The Pauli transfer matrix from a part's inputs to its outputs.

    An input in ``averaged`` starts in that state, and gets no leg.
    """
    starts = dict.fromkeys(set(part.wires).difference(part.inputs), BLOCH[ZERO])
    starts |= averaged
    ends = dict.fromkeys(set(part.wires).difference(part.outputs), _TRACE)
    _check_legs(2 * len(part.wires) - len(starts) - len(ends), max_legs)
    forward = fuse([operation.as_noisy() for operation in part.operations], 2)
    backward = [operation._replace(matrix=operation.matrix.T) for operation in reversed(forward)]
    forward_peak = _peak_legs(forward, starts, ends)
    backward_peak = _peak_legs(backward, ends, starts)
    _check_legs(min(forward_peak, backward_peak), max_legs)
    if forward_peak <= backward_peak:
        return _contract(forward, starts, ends, np.eye(4))
    tensor = _contract(backward, ends, starts, np.eye(4))  # the Heisenberg picture
    return Tensor(tensor.array, [~leg for leg in tensor.legs])


def _check_legs(legs: int, max_legs: int) -> None:
    if legs > max_legs:
        raise Declined(f"it holds {legs} qubits at once, above {max_legs}")


@dataclass(eq=False)
class Block:
    """Operations that follow one another on a few wires."""

    wires: set[int]
    operations: list[Operation]

    def product(self) -> Operation:
        """The operations as one. Either all are noisy, or none."""
        if len(self.operations) == 1:
            return self.operations[0]
        wires, noisy = sorted(self.wires), self.operations[0].noisy
        identity = np.eye(4) if noisy else np.eye(2, dtype=complex)
        tensor = _contract([step.expanded() for step in self.operations], {}, {}, identity)
        matrix = tensor.ordered([*wires, *(~wire for wire in wires)])
        return Operation(matrix.reshape(len(identity) ** len(wires), -1), tuple(wires), noisy=noisy)


def fuse(operations: Iterable[Operation], width: int) -> list[Operation]:
    """Multiply neighbours together, while their product acts on at most ``width`` wires."""
    return [block.product() for block in blocks(operations, width)]


def blocks(operations: Iterable[Operation], width: int) -> list[Block]:
    """Gather neighbours, while together they act on at most ``width`` wires."""
    found: dict[int, Block] = {}  # by the time of their last growth
    latest: dict[int, int] = {}  # the block that last acted on each wire
    for time, operation in enumerate(operations):
        wires, members = set(operation.wires), []
        before = sorted({latest[wire] for wire in wires if wire in latest}, reverse=True)
        newest = found[before[0]] if before else None
        if newest is not None and wires <= newest.wires and len(newest.wires) <= width:
            newest.operations.append(operation)
            continue
        for key in before:
            others = found[key].wires
            # A block that nothing has followed can wait until now.
            if len(wires | others) <= width and all(latest[wire] == key for wire in others):
                wires |= others
                members += found.pop(key).operations
        found[time] = Block(wires, [*members, operation])
        latest.update(dict.fromkeys(wires, time))
    return list(found.values())


def _contract(
    operations: Sequence[Operation],
    starts: Mapping[int, np.ndarray],
    ends: Mapping[int, np.ndarray],
    identity: np.ndarray,
) -> Tensor:
    """Run the operations. A wire's end is closed by its vector, or else left open as a leg.

    Wires join as late and leave as early as they can, and stay in separate factors until they meet.
    """
    last = _last_uses(operations)
    factors: dict[int, Tensor] = {}
    for time, operation in enumerate(operations):
        wires = operation.wires
        if operation.is_source:
            tensor = Tensor(operation.matrix.reshape([2] * len(wires)).copy(), list(wires))
        else:
            for wire in wires:
                if wire in factors:
                    continue
                if wire in starts:
                    factors[wire] = Tensor(starts[wire].copy(), [wire])
                else:
                    factors[wire] = Tensor(identity.copy(), [wire, ~wire])
            tensor = _outer(factors[wire] for wire in wires)
            tensor.apply(operation)
        factors.update((leg, tensor) for leg in tensor.legs)
        for wire in wires:
            if wire in ends and last[wire] == time:
                tensor.close(wire, ends[wire])
                del factors[wire]
    return _outer(factors.values())


def _outer(factors: Iterable[Tensor]) -> Tensor:
    distinct = list(dict.fromkeys(factors))
    if len(distinct) == 1:
        return distinct[0]
    distinct.sort(key=lambda factor: factor.array.size)  # NumPy is quick when the last axis is long
    array = functools.reduce(np.outer, [factor.array for factor in distinct])
    shape = [size for factor in distinct for size in factor.array.shape]
    return Tensor(array.reshape(shape), [leg for factor in distinct for leg in factor.legs])


def _last_uses(operations: Sequence[Operation]) -> dict[int, int]:
    return {wire: time for time, operation in enumerate(operations) for wire in operation.wires}


def _peak_legs(
    operations: Sequence[Operation], starts: Collection[int], ends: Collection[int]
) -> int:
    """The most legs that ``_contract`` holds at once."""
    changes = [0] * (len(operations) + 1)
    for wire, time in _last_uses(operations[::-1]).items():
        changes[-2 - time] += 1 if wire in starts else 2
    for wire, time in _last_uses(operations).items():
        changes[time + 1] -= wire in ends
    return max(itertools.accumulate(changes))
