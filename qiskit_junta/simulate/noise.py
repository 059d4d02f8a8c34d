"""An Aer noise model, attached to the same instructions as Aer attaches it."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from qiskit.circuit import Delay, Instruction, QuantumCircuit
from qiskit.circuit.library import RZGate, SXGate
from qiskit_aer.noise import NoiseModel

from .aer_adapter import ErrorTables
from .eigenstates import MEASURE_ANGLES, PREPARE_ANGLES, pauli_angles
from .error_matrices import error_matrix
from .operations import BLOCH, ONE, ZERO, Declined, transfer_matrix
from .wiring import Wiring

_NEVER_NOISY = {"barrier", "kraus", "quantum_channel", "superop"}
_LABEL_IGNORED = {"measure", "reset", "initialize", "diagonal", "multiplexer"}


class _Step(NamedTuple):
    """An instruction at one end of a wire, with its transfer matrix: one, or one a setting."""

    name: str
    matrices: np.ndarray


def error_label(operation: Instruction) -> str | None:
    """The key under which Aer looks up an instruction's error, unless it can have none."""
    if operation.name in _NEVER_NOISY:
        return None
    if operation.name == "pauli":
        return operation.params[0]
    if operation.name in _LABEL_IGNORED:
        return operation.name
    return getattr(operation, "label", None) or operation.name


class Noise:
    """The errors of a ``NoiseModel``, as Pauli transfer matrices."""

    def __init__(self, model: NoiseModel):
        self._errors = ErrorTables(model)
        if self._errors.has_correlated_readout():
            raise Declined("its readout errors are correlated between qubits")
        self._matrices: dict[int, np.ndarray] = {}  # by the id of an error in the model
        self._delays: dict[tuple[int, float, str], list[np.ndarray]] = {}

    @property
    def has_quantum_errors(self) -> bool:
        """Whether there is more than readout error."""
        return next(self._errors.quantum_errors(), None) is not None

    def extend(self, wiring: Wiring, circuit: QuantumCircuit) -> None:
        """Append a circuit with its errors: before a measurement, and after anything else."""
        index = {qubit: i for i, qubit in enumerate(circuit.qubits)}
        for instruction in circuit.data:
            operation, qubits = instruction.operation, [index[q] for q in instruction.qubits]
            error = self._error(error_label(operation), qubits)
            errors = [] if error is None else [error]
            if operation.name == "delay":
                errors += self._relaxation(operation, *qubits)
            if operation.name != "measure":
                wiring.append(instruction, qubits)
            for matrix in errors:
                width = len(matrix).bit_length() // 2  # A narrow error acts on the first qubits.
                wiring.add(matrix, qubits[:width], noisy=True)
            if operation.name == "measure":
                wiring.append(instruction, qubits)

    def prepared(self, qubit: int) -> np.ndarray | None:
        """The values of I, X, Y and Z in the state that each code prepares, unless ideal."""
        layer = self._layer(_preparation(), qubit)
        return None if layer is None else layer @ BLOCH[ZERO]

    def effects(self, qubit: int) -> np.ndarray | None:
        """The Pauli coefficients of each setting's effect for outcome 0, unless ideal."""
        layer = self._layer(_measurement(), qubit)
        read_as_zero = BLOCH[[ZERO, ONE]].repeat(3, axis=0)  # The twirl is undone in the outcome.
        return None if layer is None else np.einsum("sp,spq->sq", read_as_zero, layer) / 2

    def twirl_errors(self, qubit: int) -> np.ndarray:
        """The mean error after the pulses of ``pauli_angles``: for any Pauli, and for I or Z."""
        noisy = self._layer(_twirl(), qubit)
        ideal = functools.reduce(np.matmul, [step.matrices for step in reversed(_twirl())])
        errors = ((ideal if noisy is None else noisy) @ ideal.mT).reshape(4, 2, 4, 4).mean(axis=1)
        return np.array([errors.mean(axis=0), errors[[0, 3]].mean(axis=0)])

    def readout(self, qubit: int) -> np.ndarray:
        """P(reading 0) by 2 * twirl + outcome, with the twirl undone."""
        error = self._errors.readout_error(qubit)
        reads = np.eye(2) if error is None else error.probabilities
        return np.array([reads[0, 0], reads[1, 0], reads[1, 1], reads[0, 1]])

    def _layer(self, steps: list[_Step], qubit: int) -> np.ndarray | None:
        errors = [self._error(name, [qubit]) for name, _ in steps]
        if all(error is None for error in errors):
            return None
        layer = np.eye(4)
        for (_, matrices), error in zip(steps, errors, strict=True):
            layer = matrices @ layer if error is None else error @ matrices @ layer
        return layer

    def _error(self, label: str | None, qubits: Sequence[int]) -> np.ndarray | None:
        error = None if label is None else self._errors.quantum_error(label, qubits)
        if error is None:
            return None
        if error.num_qubits > len(qubits):
            raise Declined(f"the error on {label!r} is wider than its instruction")
        if id(error) not in self._matrices:
            self._matrices[id(error)] = error_matrix(error)
        return self._matrices[id(error)]

    def _relaxation(self, delay: Delay, qubit: int) -> list[np.ndarray]:
        key = qubit, delay.duration, delay.unit
        if key not in self._delays:
            self._delays[key] = list(map(error_matrix, self._errors.delay_errors(delay, qubit)))
        return self._delays[key]


@functools.cache
def _preparation() -> list[_Step]:
    first, second = PREPARE_ANGLES.T
    return [_sx(), _rz(first), _sx(), _rz(second)]


@functools.cache
def _measurement() -> list[_Step]:
    codes = [2 * basis + sign for sign in range(2) for basis in range(3)]  # by setting
    first, second = MEASURE_ANGLES[codes].T
    return [_rz(first), _sx(), _rz(second), _sx(), _Step("measure", np.eye(4))]


@functools.cache
def _twirl() -> list[_Step]:
    first, second, third = pauli_angles(*np.indices((4, 2)).reshape(2, -1)).T
    return [_rz(first), _sx(), _rz(second), _sx(), _rz(third)]


def _sx() -> _Step:
    return _Step("sx", transfer_matrix([SXGate().to_matrix()]))


def _rz(angles: np.ndarray) -> _Step:
    return _Step("rz", np.array([transfer_matrix([RZGate(a).to_matrix()]) for a in angles]))
