"""From a Qiskit circuit to operations on wires."""

from collections.abc import Iterable, Sequence

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import AnnotatedOperation, CircuitInstruction, Gate, Instruction
from qiskit.circuit.library import CXGate, UnitaryGate
from qiskit.quantum_info import Clifford, Operator

from .gates import INERT, split_controls
from .operations import Declined, Operation, transfer_matrix

_MAX_OPAQUE = 10  # qubits of a gate that has a matrix and no definition


class Wiring:
    """A circuit as a list of operations, in which resets and measurements are unitary.

    Qubit q starts on wire q. A reset abandons its wire for a new one, and a measurement copies its
    qubit to a new wire. Abandoned wires are traced out, so no random trajectory is ever chosen.

    Args:
        num_qubits: The width of the circuit.
        prepared: The qubits that need not start in 0.
        widest: A gate on more qubits than this is replaced by its definition, if it has one.

    Attributes:
        operations: In the order of time.
        wire_of: The wire that holds each qubit now.
        num_wires: How many there are, with the abandoned ones.
    """

    def __init__(self, num_qubits: int, prepared: Iterable[int], widest: float = np.inf):
        self.operations: list[Operation] = []
        self.wire_of = list(range(num_qubits))
        self.num_wires = num_qubits
        self._touched = set(prepared)
        self._widest = widest

    def extend(self, circuit: QuantumCircuit, qubits: Sequence[int]) -> None:
        """Append a circuit, whose qubit i is ``qubits[i]``."""
        index = dict(zip(circuit.qubits, qubits, strict=True))
        for instruction in circuit.data:
            self.append(instruction, [index[qubit] for qubit in instruction.qubits])

    def append(self, instruction: CircuitInstruction, qubits: Sequence[int]) -> None:
        """Append one ``CircuitInstruction``."""
        name = instruction.name
        if name in INERT or name == "id" or not qubits:
            return
        if name == "swap" and instruction.is_standard_gate():
            a, b = qubits
            self.wire_of[a], self.wire_of[b] = self.wire_of[b], self.wire_of[a]
        elif instruction.is_standard_gate() and len(qubits) <= 2:
            self.add(instruction.matrix, qubits)
        elif name == "reset":
            self.wire_of[qubits[0]] = self._new_wire()
        elif name == "measure":
            copy = self._new_wire()
            self._record(Operation(CXGate().to_matrix(), (copy, *self._wires(qubits))))
        elif instruction.is_control_flow():
            raise Declined(f"it has control flow ({name})")
        else:
            self._append_compound(instruction.operation, qubits)

    def add(self, matrix: np.ndarray, qubits: Sequence[int], noisy: bool = False) -> None:
        """Append a matrix that is in Qiskit's order."""
        self._record(Operation(matrix, self._wires(qubits), noisy=noisy))

    def _append_compound(self, gate: Instruction, qubits: Sequence[int]) -> None:
        controlled = split_controls(gate)
        if len(qubits) > self._widest and getattr(gate, "definition", None) is not None:
            self.extend(gate.definition, qubits)
        elif controlled is not None and _has_quick_matrix(controlled.base):
            count = len(controlled.values)
            controls, targets = self._wires(qubits[:count]), self._wires(qubits[count:])
            matrix = controlled.base.to_matrix()
            self._record(Operation(matrix, targets, controls, controlled.values[::-1]))
        elif isinstance(gate, UnitaryGate):
            self.add(gate.to_matrix(), qubits)
        elif isinstance(gate, Clifford):
            self.extend(gate.to_circuit(), qubits)
        elif gate.name == "kraus":
            self.add(transfer_matrix(gate.params), qubits, noisy=True)
        elif _holds_amplitudes(gate) and self._touched.isdisjoint(self._wires(qubits)):
            amplitudes = np.array(gate.params, dtype=complex)[:, None]
            self.add(amplitudes / np.linalg.norm(amplitudes), qubits)
        elif getattr(gate, "definition", None) is not None:
            self.extend(gate.definition, qubits)
        elif len(qubits) <= _MAX_OPAQUE and (
            hasattr(gate, "__array__") or isinstance(gate, AnnotatedOperation)
        ):
            self.add(Operator(gate).data, qubits)
        else:
            raise Declined(f"its instruction {gate.name!r} has no matrix and no definition")

    def _record(self, operation: Operation) -> None:
        self._touched.update(operation.wires)
        self.operations.append(operation)

    def _wires(self, qubits: Sequence[int]) -> tuple[int, ...]:
        return tuple(self.wire_of[qubit] for qubit in reversed(qubits))

    def _new_wire(self) -> int:
        self.num_wires += 1
        return self.num_wires - 1


def _has_quick_matrix(gate: object) -> bool:
    if isinstance(gate, UnitaryGate):
        return True
    return isinstance(gate, Gate) and CircuitInstruction(gate).is_standard_gate()


def _holds_amplitudes(gate: Instruction) -> bool:
    return gate.name == "state_preparation" and len(gate.params) == 2**gate.num_qubits
