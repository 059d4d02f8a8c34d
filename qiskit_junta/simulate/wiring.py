"""From a Qiskit circuit to operations on wires."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import AnnotatedOperation, CircuitInstruction, ControlledGate, ControlModifier
from qiskit.circuit.library import CXGate, UnitaryGate
from qiskit.quantum_info import Clifford, Operator

from .operations import Declined, Operation, transfer_matrix

_IGNORED = {"barrier", "delay", "global_phase", "id"}
_MAX_OPAQUE = 10  # qubits of a gate that has a matrix and no definition


class Wiring:
    """A circuit as a list of operations, in which resets and measurements are unitary.

    Qubit q starts on wire q. A reset abandons its wire for a new one, and a measurement copies its
    qubit to a new wire. Abandoned wires are traced out, so no random trajectory is ever chosen.

    Attributes:
        operations: In the order of time.
        wire_of: The wire that holds each qubit now.
    """

    def __init__(self, num_qubits: int, prepared: Iterable[int]):
        self.operations: list[Operation] = []
        self.wire_of = list(range(num_qubits))
        self._num_wires = num_qubits
        self._touched = set(prepared)

    def extend(self, circuit: QuantumCircuit, qubits: Sequence[int]) -> None:
        """Append a circuit, whose qubit i is ``qubits[i]``."""
        index = dict(zip(circuit.qubits, qubits, strict=True))
        for instruction in circuit.data:
            self.append(instruction, [index[qubit] for qubit in instruction.qubits])

    def append(self, instruction: Any, qubits: Sequence[int]) -> None:
        """Append one ``CircuitInstruction``."""
        name = instruction.name
        if name in _IGNORED:
            return
        if name == "swap" and instruction.is_standard_gate():
            a, b = qubits
            self.wire_of[a], self.wire_of[b] = self.wire_of[b], self.wire_of[a]
        elif instruction.is_standard_gate() and len(qubits) <= 2:
            self.add(instruction.matrix, qubits)
        elif name == "reset":
            self.wire_of[qubits[0]] = self._new_wire()
        elif name == "measure":
            self._record(Operation(CXGate().to_matrix(), (self._new_wire(), *self._wires(qubits))))
        elif instruction.is_control_flow():
            raise Declined
        else:
            self._append_compound(instruction.operation, qubits)

    def add(self, matrix: np.ndarray, qubits: Sequence[int], noisy: bool = False) -> None:
        """Append a matrix that is in Qiskit's order."""
        self._record(Operation(matrix, self._wires(qubits), noisy=noisy))

    def _append_compound(self, gate: Any, qubits: Sequence[int]) -> None:
        if controlled := _as_controlled(gate):
            matrix, count, state = controlled
            controls, targets = self._wires(qubits[:count]), self._wires(qubits[count:])
            values = tuple(state >> i & 1 for i in reversed(range(count)))
            self._record(Operation(matrix, targets, controls, values))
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
            raise Declined

    def _record(self, operation: Operation) -> None:
        self._touched.update(operation.wires)
        self.operations.append(operation)

    def _wires(self, qubits: Sequence[int]) -> tuple[int, ...]:
        return tuple(self.wire_of[qubit] for qubit in reversed(qubits))

    def _new_wire(self) -> int:
        self._num_wires += 1
        return self._num_wires - 1


def _as_controlled(gate: Any) -> tuple[np.ndarray, int, int] | None:
    """The base matrix, number of controls and control state of a small gate with any controls."""
    if isinstance(gate, ControlledGate):
        base, control = gate.base_gate, gate
    elif isinstance(gate, AnnotatedOperation) and list(map(type, gate.modifiers)) == [
        ControlModifier
    ]:
        base, control = gate.base_op, gate.modifiers[0]
    else:
        return None
    # The base gate is not the whole story with ancillas, several targets, or CUGate's extra phase.
    if (
        base.num_qubits + control.num_ctrl_qubits != gate.num_qubits
        or not (CircuitInstruction(base).is_standard_gate() or isinstance(base, UnitaryGate))
        or (base.name == "u" and len(gate.params) != 3)
    ):
        return None
    return base.to_matrix(), control.num_ctrl_qubits, control.ctrl_state


def _holds_amplitudes(gate: Any) -> bool:
    return gate.name == "state_preparation" and len(gate.params) == 2**gate.num_qubits
