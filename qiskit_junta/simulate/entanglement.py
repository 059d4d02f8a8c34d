"""How entangled a circuit gets, found by running its start as a matrix product state."""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from qiskit import QuantumCircuit

from .dense import Block, blocks
from .mps import ChainState
from .operations import Declined, Operation
from .sampler import one_blas_thread

_CUTOFF = 1e-8  # Aer drops a singular value whose square is below 10^-16.
_PROBE_WORK = 2**25  # bonds cubed: under a second
_LEAST_WORK = 2**14  # what a bond costs the probe however small it is, in calls to NumPy
_LEAST_COST = 2**7  # the same for a compiled simulator
# Stands for a measurement or a reset: it disentangles a qubit, and annihilates no usual state.
_COLLAPSE = np.array([[1, np.exp(1j)], [0, 0]])


class _Step(NamedTuple):
    """A gate, and the sites of its wires before and after they are brought together."""

    gate: Block
    before: dict[int, int]
    after: dict[int, int]

    @property
    def cuts(self) -> slice:
        return slice(min(self.before.values()) + 1, max(self.before.values()) + 1)

    def run(self, state: ChainState) -> None:
        distances = {wire: abs(self.after[wire] - site) for wire, site in self.before.items()}
        for wire in sorted(distances, key=distances.__getitem__):
            state.move(self.before[wire], self.after[wire])
        state.apply(self.gate.product(), self.after)


def factorising_work(circuit: QuantumCircuit) -> float:
    """About the sum of bond^3 over the cuts that each gate crosses, as Aer would run it.

    Past what can be run in a moment, bonds are taken to keep growing as they have lately.
    """
    width = circuit.num_qubits
    steps = list(_steps(blocks(_operations(circuit), 2), width))
    state = ChainState([np.eye(2, 1, dtype=complex)[None, :, :, None]] * width, _CUTOFF)
    largest, work, spent = [1.0], 0.0, 0.0
    with one_blas_thread(), contextlib.suppress(Declined):
        for step in steps:
            if spent + ((2 * state.bonds[step.cuts]) ** 3).sum() > _PROBE_WORK:
                break
            step.run(state)
            cubes = state.bonds[step.cuts] ** 3
            work += (cubes + _LEAST_COST).sum()
            spent += (cubes + _LEAST_WORK).sum()
            largest.append(max(largest[-1], state.bonds.max()))
    done = len(largest) - 1
    growth = np.log2(largest[-1] / largest[done // 2]) / max(done - done // 2, 1)  # bits a gate
    most_bits = np.minimum(np.arange(width), width - np.arange(width)).clip(max=100)
    for count, step in enumerate(steps[done:], 1):
        bits = np.minimum(np.log2(largest[-1]) + growth * count, most_bits[step.cuts])
        work += (8.0**bits + _LEAST_COST).sum()
    return float(work)


def _steps(gates: list[Block], width: int) -> Iterator[_Step]:
    """Aer moves a gate's qubits up to the middle one, and leaves them there."""
    order = list(range(width))
    for gate in gates:
        before = {wire: order.index(wire) for wire in gate.wires}
        wires = sorted(before, key=before.__getitem__)
        middle = (len(wires) - 1) // 2
        first = before[wires[middle]] - middle
        for wire in wires:
            order.remove(wire)
        order[first:first] = wires
        yield _Step(gate, before, {wire: site for site, wire in enumerate(wires, first)})


def _operations(circuit: QuantumCircuit) -> list[Operation]:
    """The gates of one typical shot, without those under control flow and without noise."""
    bound = circuit.assign_parameters(np.ones(circuit.num_parameters))
    operations = []
    for step in bound.data:
        qubits = [bound.find_bit(qubit).index for qubit in step.qubits]
        if step.name in ("measure", "reset", "initialize"):
            operations += [Operation(_COLLAPSE, (qubit,)) for qubit in qubits]
        elif step.is_standard_gate() and qubits:
            operations.append(Operation(step.matrix, tuple(reversed(qubits))))
        elif step.name == "unitary":
            operations.append(Operation(step.operation.to_matrix(), tuple(reversed(qubits))))
    return operations
