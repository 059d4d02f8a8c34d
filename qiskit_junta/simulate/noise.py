"""An Aer noise model, attached to the same instructions as Aer attaches it."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from qiskit.circuit import QuantumCircuit
from qiskit.circuit.library import RZGate, SXGate
from qiskit.quantum_info import PTM

from .aer_adapter import ErrorTables
from .eigenstates import MEASURE_ANGLES, PREPARE_ANGLES
from .operations import BLOCH, ONE, ZERO, Declined, check_noisy_width, transfer_matrix
from .wiring import Wiring


class _Step(NamedTuple):
    """An instruction at one end of a wire, with its transfer matrix: one, or one a setting."""

    name: str
    matrices: np.ndarray


class Noise:
    """The errors of a ``NoiseModel``, as Pauli transfer matrices."""

    def __init__(self, errors: ErrorTables):
        self._errors = errors
        self._matrices: dict[int, np.ndarray] = {}
        if errors.has_correlated_readout():
            raise Declined("its readout errors are correlated between qubits")
        if not errors.passes_touch_only_delays():
            raise Declined("its noise model has transpiler passes of its own")

    def extend(self, wiring: Wiring, circuit: QuantumCircuit) -> None:
        """Append a circuit with its errors: before a measurement, and after anything else."""
        index = {qubit: i for i, qubit in enumerate(circuit.qubits)}
        for instruction in circuit.data:
            name, qubits = instruction.name, [index[qubit] for qubit in instruction.qubits]
            is_gate = instruction.is_standard_gate() or name in ("unitary", "mcx")
            error = self._error((is_gate and instruction.label) or name, qubits)
            if name == "delay" and self._errors.has_passes():
                raise Declined("its delays are noisy")
            if error is not None and not (is_gate or name in ("measure", "reset")):
                raise Declined(f"its instruction {name!r} is noisy")
            if error is not None and name == "measure":
                wiring.add(error, qubits, noisy=True)
            wiring.append(instruction, qubits)
            if error is not None and name != "measure":
                wiring.add(error, qubits, noisy=True)

    def prepared(self, qubit: int) -> np.ndarray | None:
        """The values of I, X, Y and Z in the state that each code prepares, unless ideal."""
        layer = self._layer(_preparation(), qubit)
        return None if layer is None else layer @ BLOCH[ZERO]

    def effects(self, qubit: int) -> np.ndarray | None:
        """The Pauli coefficients of each setting's effect for outcome 0, unless ideal."""
        layer = self._layer(_measurement(), qubit)
        read_as_zero = BLOCH[[ZERO, ONE]].repeat(3, axis=0)  # The twirl is undone in the outcome.
        return None if layer is None else np.einsum("sp,spq->sq", read_as_zero, layer) / 2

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

    def _error(self, label: str, qubits: Sequence[int]) -> np.ndarray | None:
        error = self._errors.quantum_error(label, qubits)
        if error is None:
            return None
        if error.num_qubits != len(qubits):
            raise Declined(f"the error on {label!r} is not as wide as the instruction")
        check_noisy_width(len(qubits))
        if id(error) not in self._matrices:
            self._matrices[id(error)] = PTM(error.to_quantumchannel()).data.real
        return self._matrices[id(error)]


@functools.cache
def _preparation() -> list[_Step]:
    first, second = PREPARE_ANGLES.T
    return [_sx(), _rz(first), _sx(), _rz(second)]


@functools.cache
def _measurement() -> list[_Step]:
    codes = [2 * basis + sign for sign in range(2) for basis in range(3)]  # by setting
    first, second = MEASURE_ANGLES[codes].T
    return [_rz(first), _sx(), _rz(second), _sx(), _Step("measure", np.eye(4))]


def _sx() -> _Step:
    return _Step("sx", transfer_matrix([SXGate().to_matrix()]))


def _rz(angles: np.ndarray) -> _Step:
    return _Step("rz", np.array([transfer_matrix([RZGate(a).to_matrix()]) for a in angles]))
