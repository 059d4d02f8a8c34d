"""A user's circuit with parameters, as Pauli rotations between fixed gates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from qiskit.circuit import CircuitInstruction, Parameter, ParameterExpression, QuantumCircuit
from qiskit.quantum_info import Pauli
from scipy import sparse
from scipy.linalg import expm

from ...data.record import Record
from ...paulis.propagation import Step
from ...paulis.table import PauliTable
from ...simulate.circuits import read_circuit
from ...simulate.gates import INERT
from ...simulate.operations import Declined
from ...simulate.wiring import Wiring
from .gauss_newton import Predict
from .term_model import TermModel, Tolerance

# The rotations that make up a gate, in the order of time: each one's Pauli, and which angle it has.
# Qiskit defines every other gate with parameters through these.
_ROTATIONS = {
    **{f"r{label.lower()}": [(label, 0)] for label in ("X", "Y", "Z", "XX", "YY", "ZZ", "ZX")},
    "p": [("Z", 0)],
    "u": [("Z", 2), ("Y", 0), ("Z", 1)],
}
_TOLERANCE = Tolerance(values=1e-5, slopes=1e-5)  # 10^10 matches would not show less.


@dataclass(frozen=True, eq=False)
class Ansatz:
    """A circuit as the model of a record.

    Attributes:
        parameters: The user's, in Qiskit's order.
        angles: Each rotation's angle, as a function of them.
        model: Its parameters are the angles, and then those of any noise in it.
    """

    parameters: Sequence[Parameter]
    angles: Sequence[ParameterExpression]
    model: TermModel

    @classmethod
    def of(cls, circuit: QuantumCircuit, record: Record) -> "Ansatz":
        """Read the circuit as ``measure_state`` or ``measure_channel`` would, once bound."""
        user = read_circuit(circuit, allow_parameters=True)
        highest = max(*record.qubits, *record.design.mixed, 0)
        if highest >= user.num_qubits:
            raise ValueError(
                f"The record has qubit {highest}, but the ansatz has {user.num_qubits} qubits. "
                "Widen the ansatz, or select qubits of the record."
            )
        inputs = [user.start[qubit] for qubit in record.qubits[: record.num_inputs]]
        mixed = [user.start[qubit] for qubit in record.design.mixed]
        reader = _Reader(Wiring(user.circuit.num_qubits, prepared=range(user.circuit.num_qubits)))
        try:
            steps = list(reader.steps(user.circuit, range(user.circuit.num_qubits)))
        except Declined as reason:
            raise ValueError(f"The ansatz cannot be fitted: {reason}.") from None
        outputs = [reader.wiring.wire_of[user.end[q]] for q in record.qubits[record.num_inputs :]]
        model = TermModel(steps, inputs, outputs, mixed, _TOLERANCE)
        return cls(list(circuit.parameters), list(reader.angles), model)

    def angles_at(self, point: np.ndarray) -> tuple[np.ndarray, sparse.csr_array]:
        """The model's parameters and their Jacobian. Any losses follow the user's parameters."""
        own, losses = np.split(point, [len(self.parameters)])
        bound = dict(zip(self.parameters, own.tolist(), strict=True))
        rows, columns, formulas = self._derivatives
        slopes = [_number(formula, bound) for formula in formulas]
        by_own = sparse.csr_array((slopes, (rows, columns)), shape=(len(self.angles), len(own)))
        jacobian = sparse.block_diag([by_own, sparse.eye_array(len(losses))])
        angles = [_number(angle, bound) for angle in self.angles]
        return np.append(angles, losses), sparse.csr_array(jacobian)

    def predictor(self, terms: PauliTable) -> Predict:
        """The terms as a function of the user's parameters, and then of the model's losses."""
        by_angles = self.model.predictor(terms)

        def predict(point: np.ndarray) -> tuple[np.ndarray, sparse.csr_array]:
            angles, chain = self.angles_at(point)
            if not _are_finite(angles, chain):
                return np.full(len(terms), np.inf), sparse.csr_array((len(terms), len(point)))
            values, jacobian = by_angles(angles)
            return values, jacobian @ chain

        return predict

    def is_defined_at(self, point: np.ndarray) -> bool:
        """Whether no angle or derivative is outside its domain, as the root of a negative is."""
        return _are_finite(*self.angles_at(point))

    def half_turns(self, point: np.ndarray) -> np.ndarray:
        """For each parameter, the change that turns one of its gates by pi, near this point."""
        slopes = np.zeros(len(point))
        entries = self.angles_at(point)[1].tocoo()
        np.maximum.at(slopes, entries.col, abs(entries.data))
        return np.pi / np.where(slopes > 0, slopes, 1)

    def wrapped(self, point: np.ndarray) -> np.ndarray:
        """The same circuit, with each parameter within a half turn of 0 where that is possible."""
        half_turns, wrapped = self.half_turns(point), point.copy()
        is_periodic = np.ones(len(point), bool)
        for _, column, slope in zip(*self._derivatives, strict=True):
            is_constant = not getattr(slope, "parameters", ())
            turns = _number(slope, {}) * half_turns[column] / np.pi if is_constant else np.nan
            is_periodic[column] &= np.isclose(turns, np.round(turns))
        wrapped[is_periodic] = ((point + half_turns) % (2 * half_turns) - half_turns)[is_periodic]
        return wrapped

    @cached_property
    def _derivatives(self) -> tuple[list[int], list[int], list[ParameterExpression | complex]]:
        """The row, column and formula of each entry of the angles' Jacobian."""
        column = {parameter: place for place, parameter in enumerate(self.parameters)}
        pairs = [(row, p) for row, angle in enumerate(self.angles) for p in angle.parameters]
        formulas = [self.angles[row].gradient(parameter) for row, parameter in pairs]
        return [row for row, _ in pairs], [column[parameter] for _, parameter in pairs], formulas


def _are_finite(angles: np.ndarray, jacobian: sparse.csr_array) -> bool:
    return bool(np.isfinite(angles).all() and np.isfinite(jacobian.data).all())


def _number(formula: ParameterExpression | complex, bound: dict[Parameter, float]) -> float:
    """The formula's value, or NaN if that is not real."""
    if isinstance(formula, ParameterExpression):
        formula = formula.bind_all(
            {parameter: bound[parameter] for parameter in formula.parameters}
        )
    return np.nan if np.imag(formula) else float(np.real(formula))


class _Reader:
    """Turns instructions into steps, and numbers the distinct angles as it meets them."""

    def __init__(self, wiring: Wiring) -> None:
        self.wiring = wiring
        self.angles: dict[ParameterExpression, int] = {}

    def steps(self, circuit: QuantumCircuit, qubits: Sequence[int]) -> Iterator[Step]:
        index = dict(zip(circuit.qubits, qubits, strict=True))
        for instruction in circuit.data:
            if instruction.name not in INERT:
                yield from self._steps_of(instruction, [index[q] for q in instruction.qubits])

    def _steps_of(self, instruction: CircuitInstruction, qubits: list[int]) -> Iterator[Step]:
        if instruction.is_control_flow() or not instruction.is_parameterized():
            self.wiring.append(instruction, qubits)
            yield from map(Step.fixed, self.wiring.operations)
            self.wiring.operations.clear()
        elif instruction.is_standard_gate() and instruction.name in _ROTATIONS:
            wires = [self.wiring.wire_of[qubit] for qubit in qubits]
            for label, place in _ROTATIONS[instruction.name]:
                angle = instruction.params[place]
                if getattr(angle, "parameters", ()):
                    yield Step.rotation(
                        label, wires, self.angles.setdefault(angle, len(self.angles))
                    )
                else:  # One of U's angles.
                    yield Step.unitary(expm(-0.5j * float(angle) * Pauli(label).to_matrix()), wires)
        elif getattr(instruction.operation, "definition", None) is not None:
            yield from self.steps(instruction.operation.definition, qubits)
        else:
            raise Declined(f"its gate {instruction.name!r} has parameters, but no definition")
