"""Gates with parameters that move them in every direction."""

import itertools
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import Pauli

from ...paulis.propagation import Step
from ...paulis.table import PauliTable
from ...simulate.operations import Operation
from ..circuits.term_model import TermModel
from .candidate import Projector

_NEGLIGIBLE = 1e-4  # A term so small holds 1e-8 of a projector.


class _Gate(NamedTuple):
    """A starting gate, with the number of the parameter of each rotation and of its loss."""

    start: Operation
    turns_after: bool
    rotations: dict[str, int]
    loss: int | None

    @property
    def steps(self) -> list[Step]:
        wires, fixed = self.start.targets, Step.fixed(self.start)
        turns = [Step.rotation(label, wires, index) for label, index in self.rotations.items()]
        losses = [] if self.loss is None else [Step.loss(wires, self.loss)]
        return [fixed, *turns, *losses] if self.turns_after else [*turns, fixed, *losses]

    def at(self, parameters: np.ndarray) -> Operation:
        turn = identity = np.eye(len(self.start.matrix))
        for label, index in self.rotations.items():
            half = parameters[index] / 2
            turn = (np.cos(half) * identity - 1j * np.sin(half) * Pauli(label).to_matrix()) @ turn
        matrix = turn @ self.start.matrix if self.turns_after else self.start.matrix @ turn
        return Operation(matrix, self.start.targets)


class Adjustable:
    """Layers of gates, each with a rotation about every Pauli on its qubits. A pair has a loss.

    The first layer's rotations follow its gates, and all others come before theirs. With two layers
    they thus meet in the middle, where each Pauli is needed only once.

    Attributes:
        is_angle: For each parameter, whether it is an angle and not a loss.
    """

    def __init__(self, layers: Sequence[Sequence[Operation]], width: int) -> None:
        self.is_angle: list[bool] = []
        self._width, self._gates = width, list[_Gate]()
        for index, layer in enumerate(layers):
            is_first = index == 0 and len(layers) > 1
            for gate in layer:
                words = itertools.product("XYZ" if is_first else "IXYZ", repeat=len(gate.targets))
                rotations = {"".join(w): self._new(is_angle=True) for w in words if set(w) != {"I"}}
                loss = self._new(is_angle=False) if len(gate.targets) > 1 else None
                self._gates.append(_Gate(gate, is_first, rotations, loss))

    @cached_property
    def model(self) -> TermModel:
        """The circuit between a record's inputs and outputs."""
        steps = [step for gate in self._gates for step in gate.steps]
        return TermModel(steps, range(self._width), range(self._width))

    def angles(self, parameters: np.ndarray) -> np.ndarray:
        """A fit's parameters for ``model``, with every loss at 0."""
        return parameters[: len(self.is_angle)] * self.is_angle

    def circuit(self, parameters: np.ndarray) -> QuantumCircuit:
        """With each gate and its rotations as one unitary."""
        circuit = QuantumCircuit(self._width)
        for gate in self._gates:
            circuit.unitary(gate.at(parameters).matrix, gate.start.targets[::-1])
        return circuit

    def bound(self, parameters: np.ndarray, before: np.ndarray, after: np.ndarray) -> list[Step]:
        """Steps without parameters, between each wire's losses ``before`` and ``after`` them."""
        steps = [_fixed_loss((wire,), loss) for wire, loss in enumerate(before)]
        for gate in self._gates:
            steps.append(Step.fixed(gate.at(parameters)))
            if gate.loss is not None:
                steps.append(_fixed_loss(gate.start.targets, parameters[gate.loss]))
        return steps + [_fixed_loss((wire,), loss) for wire, loss in enumerate(after)]

    def projectors(self, parameters: np.ndarray) -> list[Projector]:
        """Each output's terms in the Choi state, without the losses."""
        width, angles = self._width, self.angles(parameters)
        terms = self.model.terms(angles, paulis=PauliTable.singles(range(width, 2 * width)))
        values, outputs = self.model.values(terms, angles), terms.columns.max(axis=1) - width
        owned = ((outputs == output) & (abs(values) > _NEGLIGIBLE) for output in range(width))
        return [Projector((q,), terms[own], values[own]) for q, own in enumerate(owned)]

    def _new(self, *, is_angle: bool) -> int:
        self.is_angle.append(is_angle)
        return len(self.is_angle) - 1


def _fixed_loss(wires: tuple[int, ...], loss: float) -> Step:
    shrinks = np.append(1, np.full(4 ** len(wires) - 1, np.exp(-loss)))
    return Step.fixed(Operation(np.diag(shrinks), wires, noisy=True))
