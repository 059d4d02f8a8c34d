"""Sampling a wide, shallow part with any noise, by a sweep that holds only a few wires at a time.

Each shot follows a trajectory of its own: a statevector, on which each noisy gate applies one of
its Kraus operators with the Born probability. Over shots, that is exactly the noisy channel. A wire
is prepared just before its first gate and measured just after its last, which changes no outcome's
probability, since nothing else acts on it.
"""

import functools
import itertools
from dataclasses import dataclass

import numpy as np

from ..dense import Block, blocks
from ..ends import Ends
from ..operations import PAULIS, ZERO, Declined, Operation, kraus_operators
from ..ordering import chain_order
from ..parts import Part
from . import trajectory_kernels as kernels
from .base import Jobs
from .lifetimes import Order, best_order, is_diagonal, staircase

_MAX_GATE = 6  # qubits of a gate, which is applied as a dense matrix
_LEAST_GATE_WORK = 4  # amplitudes: those of its own two wires
_MAX_ALIVE = 18  # wires: one vector of rows then fills the largest block
_BLOCK_AMPLITUDES = 2**14  # in a block at a typical step, to stay in the cache
_BLOCK_WORK = 2**27  # amplitudes that one job updates, so that it ends within a second
_MAX_BLOCK_AMPLITUDES = 2**21  # at the widest step: 64 MB a thread
_VECTOR = 8  # rows in the widest vector register
_FEW_ROWS, _MAX_ROWS = 32, 2048  # of a block: enough to hide the cost of a loop, and of Python
_Z_BASIS = 2


@dataclass(frozen=True)
class _Prepare:
    """A new wire. Its state for each setting is a mixture of two ``kets`` with ``weights``."""

    leg: int | None
    kets: np.ndarray
    weights: np.ndarray


@dataclass(frozen=True)
class _Evolve:
    kraus: np.ndarray
    least_chance: float
    offsets: np.ndarray


@dataclass(frozen=True)
class _Measure:
    """A wire's end. Its effect for outcome 0 has the eigenvectors ``kets``, with ``weights``."""

    leg: int | None
    kets: np.ndarray
    weights: np.ndarray
    offset: int


_Step = _Prepare | _Evolve | _Measure


class Trajectories:
    """A part as a list of steps. A shot costs 2^a for each gate, with a wires alive.

    Raises:
        Declined: If a shot would update more than ``budget`` amplitudes.

    Attributes:
        work: The amplitudes that a shot updates.
    """

    method = "trajectories"

    def __init__(self, part: Part, ends: Ends, budget: float):
        widest = max(len(operation.wires) for operation in part.operations)
        if widest > _MAX_GATE:
            raise Declined(f"a gate acts on {widest} qubits, above {_MAX_GATE}")
        gates, order = _cheapest_gates(part, budget)
        if order.peak > _MAX_ALIVE or order.work > budget:
            raise Declined(
                f"{len(gates):,} gates on up to {order.peak} qubits at once are too many"
            )
        self.legs, self.work = part.legs, order.work
        self._steps = _steps([gates[place] for place in order.gates], part, ends)
        self.nbytes = sum(step.kraus.nbytes for step in self._steps if isinstance(step, _Evolve))
        self._peak_size = 2**order.peak
        in_cache = max(_BLOCK_AMPLITUDES * len(gates) // order.work, _FEW_ROWS)
        most = min(_BLOCK_WORK // order.work, _MAX_BLOCK_AMPLITUDES // self._peak_size, _MAX_ROWS)
        self._rows = max(min(in_cache, most) // _VECTOR, 1) * _VECTOR

    def jobs(self, branches: np.ndarray, seed: np.uint64) -> Jobs:
        for first in range(0, branches.shape[1], self._rows):
            yield functools.partial(self._sweep, branches, seed, first)

    def _sweep(self, branches: np.ndarray, seed: np.uint64, first: int) -> int:
        block = branches[:, first : first + self._rows]
        rows = block.shape[1]
        buffers = np.empty((2, 2 * self._peak_size * rows))
        state = np.array([1.0, 0.0]).repeat(rows).reshape(2, 1, rows)
        for number, step in enumerate(self._steps):
            size = state.shape[1]
            stream = seed, number * branches.shape[1] + first
            spare = buffers[number % 2]
            if isinstance(step, _Evolve):
                out = spare[: 2 * size * rows].reshape(2, -1, rows)
                kernels.evolve(state, out, step.kraus, step.least_chance, step.offsets, *stream)
            elif isinstance(step, _Prepare):
                out = spare[: 4 * size * rows].reshape(2, -1, rows)
                codes = _branches_of(step.leg, block, ZERO)
                kernels.prepare(state, out, step.kets, step.weights, codes, *stream)
            else:
                out = spare[: size * rows].reshape(2, -1, rows)
                bases = _branches_of(step.leg, block, _Z_BASIS)
                kernels.measure(state, out, step.kets, step.weights, step.offset, bases, *stream)
            state = out
        return rows


def _branches_of(leg: int | None, block: np.ndarray, setting: int) -> np.ndarray:
    """A leg's row of the block. A wire's end that is no leg has this fixed setting."""
    return np.full(block.shape[1], 2 * setting, np.uint8) if leg is None else block[leg]


def _cheapest_gates(part: Part, budget: float) -> tuple[list[Block], Order]:
    """The gates and their order, from the operations as written or as a staircase."""
    written = _gates(part.operations)
    if _LEAST_GATE_WORK * len(written) > budget:
        raise Declined(f"{len(written):,} gates are too many")
    choices = [written]
    links = (operation for operation in part.operations if len(operation.wires) > 1)
    if not part.is_noisy and any(map(is_diagonal, links)):  # An error pins its gate in place.
        choices.append(_gates(staircase(part.operations, chain_order(part))))
    ordered = [(gates, best_order([sorted(gate.wires) for gate in gates])) for gates in choices]
    return min(ordered, key=lambda choice: choice[1].work)


def _gates(operations: list[Operation]) -> list[Block]:
    """The operations in blocks of two wires or more, as the kernel takes them."""
    gates = blocks(operations, 2)
    partner = {
        wire: other for gate in gates for wire, other in itertools.permutations(gate.wires, 2)
    }
    for gate in gates:
        if len(gate.wires) == 1:  # It stands next to a wide gate, which takes in no neighbours.
            (wire,) = gate.wires
            gate.wires.add(partner[wire])
            gate.operations.append(Operation(np.eye(4), (wire, partner[wire])))
    return gates


def _steps(gates: list[Block], part: Part, ends: Ends) -> list[_Step]:
    row_of = {leg: row for row, leg in enumerate(part.legs)}
    last_gate = {wire: gate for gate in gates for wire in gate.wires}
    steps: list[_Step] = []
    alive: list[int] = []  # from the lowest bit of the statevector up
    for gate in gates:
        operation = _product(gate)
        for wire in operation.wires:
            if wire not in alive:
                steps.append(_Prepare(row_of.get(~wire), *_eigensystems(ends.vectors(~wire) / 2)))
                alive.append(wire)
        steps.append(_evolution(operation, [alive.index(wire) for wire in operation.wires]))
        for wire in operation.wires:
            if last_gate[wire] is gate:
                effects, offset = ends.vectors(wire), 1 << alive.index(wire)
                steps.append(_Measure(row_of.get(wire), *_eigensystems(effects), offset))
                alive.remove(wire)
    return steps


def _product(gate: Block) -> Operation:
    if any(operation.noisy for operation in gate.operations):
        gate = Block(gate.wires, [operation.as_noisy() for operation in gate.operations])
    return gate.product().expanded()


def _evolution(operation: Operation, bits: list[int]) -> _Evolve:
    kraus = kraus_operators(operation.matrix) if operation.noisy else operation.matrix[None]
    least_chance = np.linalg.eigvalsh(kraus[0].conj().T @ kraus[0])[0] if len(kraus) > 1 else 1.0
    offsets = np.zeros(1, np.int64)
    for bit in reversed(bits):
        offsets = np.concatenate([offsets, offsets + (1 << bit)])
    return _Evolve(np.ascontiguousarray(kraus, complex), float(least_chance), offsets)


def _eigensystems(coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (setting, j, amplitude) eigenvectors and the eigenvalues of each sum of Paulis."""
    values, vectors = np.linalg.eigh(np.einsum("sp,pab->sab", coefficients, PAULIS))
    return np.ascontiguousarray(vectors.transpose(0, 2, 1)), values
