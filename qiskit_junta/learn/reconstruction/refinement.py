"""Fitting the gates of a layout, from starting gates that are near them."""

import itertools
from collections.abc import Sequence

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import Pauli

from ...data.record import Record
from ...paulis.propagation import Step
from ...paulis.table import PauliTable
from ...simulate.operations import Operation
from ..circuits.gauss_newton import minimise
from ..circuits.loss import LOSS_WIDTH, EndLoss
from ..circuits.observations import Observations, split
from ..circuits.term_fit import fit_terms, squares_of
from ..circuits.term_model import TermModel, distinct
from .candidate import Candidate, Fidelities, Projector

_FIRST_STEPS = 12  # Right starting gates need about four. Wrong ones may wander for long.
_USELESS = 0.5  # A term whose signal is fewer standard errors than this is left out of the fit.
_NEGLIGIBLE = 1e-4  # A term so small holds 1e-8 of a projector.


class Adjustable:
    """Gates with a rotation about each Pauli on their qubits, and a loss after each pair.

    The first layer's rotations follow its gates, and all others come before theirs. With two layers
    they thus meet in the middle, where each Pauli is needed only once.

    Attributes:
        steps: The whole circuit, for the fit.
        is_angle: For each parameter, whether it is an angle and not a loss.
    """

    def __init__(self, layers: Sequence[Sequence[Operation]], width: int) -> None:
        self.steps: list[Step] = []
        self.is_angle: list[bool] = []
        self._width = width
        self._gates: list[tuple[Operation, bool, dict[str, int]]] = []
        for index, layer in enumerate(layers):
            for gate in layer:
                self._add(gate, is_first=index == 0 and len(layers) > 1)

    @property
    def model(self) -> TermModel:
        """The circuit between a record's inputs and outputs."""
        return TermModel(self.steps, range(self._width), range(self._width))

    def circuit(self, parameters: np.ndarray) -> QuantumCircuit:
        """With each gate and its rotations as one unitary."""
        circuit = QuantumCircuit(self._width)
        for gate, is_first, angles in self._gates:
            turn = identity = np.eye(len(gate.matrix))
            for label, index in angles.items():
                half = parameters[index] / 2
                turn = (
                    np.cos(half) * identity - 1j * np.sin(half) * Pauli(label).to_matrix()
                ) @ turn
            circuit.unitary(
                turn @ gate.matrix if is_first else gate.matrix @ turn, gate.targets[::-1]
            )
        return circuit

    def projectors(self, parameters: np.ndarray) -> list[Projector]:
        """Each output's terms in the Choi state, without the losses."""
        model, angles = self.model, parameters[: len(self.is_angle)] * self.is_angle
        terms = model.terms(angles, paulis=PauliTable.singles(range(self._width, 2 * self._width)))
        values, outputs = model.values(terms, angles), terms.columns.max(axis=1) - self._width
        owned = ((outputs == output) & (abs(values) > _NEGLIGIBLE) for output in range(self._width))
        return [Projector((q,), terms[own], values[own]) for q, own in enumerate(owned)]

    def _add(self, gate: Operation, *, is_first: bool) -> None:
        letters = itertools.product("XYZ" if is_first else "IXYZ", repeat=len(gate.targets))
        angles = {"".join(word): self._new(is_angle=True) for word in letters if set(word) != {"I"}}
        turns = [Step.rotation(label, gate.targets, index) for label, index in angles.items()]
        self.steps += [Step.fixed(gate), *turns] if is_first else [*turns, Step.fixed(gate)]
        if len(gate.targets) > 1:
            self.steps.append(Step.loss(gate.targets, self._new(is_angle=False)))
        self._gates.append((gate, is_first, angles))

    def _new(self, *, is_angle: bool) -> int:
        self.is_angle.append(is_angle)
        return len(self.is_angle) - 1


def refine(
    record: Record, layers: Sequence[Sequence[Operation]], found: PauliTable, delta: float
) -> Candidate:
    """The best circuit near these gates.

    Args:
        record: All shots.
        layers: The starting gates, from the training shots.
        found: The terms that stand out in those. The check must see them, in the layout or not.
        delta: The chance that the check fails a right circuit.
    """
    gates = Adjustable(layers, record.num_inputs)
    model, start = gates.model, np.zeros(len(gates.is_angle))
    terms = distinct([model.terms(start, _USELESS / np.sqrt(len(record))), found])
    observations = Observations.of(record, terms)
    loss = EndLoss.of(observations)
    predict = loss.after(model.predictor(terms))
    start, widths = loss.extend(start, np.where(gates.is_angle, np.pi, LOSS_WIDTH))

    squares = squares_of(observations.training, predict, start, widths)
    trained = minimise(squares, start, _FIRST_STEPS).parameters
    fidelities = Fidelities.of(split(record)[1], gates.projectors(trained))
    if not fidelities.confirmed.all():
        return Candidate("gates", gates.circuit(trained), fidelities, frozenset())

    fit = fit_terms(observations, predict, trained, widths, delta)
    # A small rotation by a costs a^2 / 4. With more layers some rotations undo each other.
    errors = fit.std_errors[np.flatnonzero(gates.is_angle)]
    typical_error = float(errors @ errors / 4) if len(layers) <= 2 else None
    circuit, missed = gates.circuit(fit.parameters), frozenset(fit.check.qubits)
    return Candidate("gates", circuit, fidelities, missed, typical_error=typical_error)
