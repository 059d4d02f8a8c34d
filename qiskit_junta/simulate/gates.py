"""Reading Qiskit's gates."""

from typing import NamedTuple

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import AnnotatedOperation, ControlledGate, ControlModifier, Operation
from qiskit.circuit.library import UGate, UnitaryGate
from qiskit.quantum_info import Operator

INERT = frozenset({"barrier", "delay", "global_phase"})  # These change no state.


class Controlled(NamedTuple):
    """A gate that applies ``base`` to its last qubits if its first ones hold ``values``."""

    base: Operation | QuantumCircuit
    values: tuple[int, ...]


def split_controls(gate: Operation) -> Controlled | None:
    """The controls of a gate and what they control, if that is all there is to it."""
    if isinstance(gate, ControlledGate):
        control, base = gate, gate.base_gate
        if isinstance(base, UGate) and len(gate.params) == 4:  # CU's last angle is a phase.
            base = QuantumCircuit(1, global_phase=gate.params[3])
            base.u(*gate.params[:3], 0)
    elif isinstance(gate, AnnotatedOperation) and _only_adds_controls(gate):
        (control,), base = gate.modifiers, gate.base_op
    else:
        return None
    if control.num_ctrl_qubits + base.num_qubits != gate.num_qubits:  # Ancillas, or many targets.
        return None
    values = tuple(control.ctrl_state >> i & 1 for i in range(control.num_ctrl_qubits))
    if base.num_qubits == 0:
        return _controlled_phase(Operator(base).data.item(), values)
    return Controlled(base, values)


def _controlled_phase(phase: complex, values: tuple[int, ...]) -> Controlled:
    """A phase under controls is a diagonal gate on the last of them, under the others."""
    diagonal = [1, phase] if values[-1] else [phase, 1]
    return Controlled(UnitaryGate(np.diag(diagonal)), values[:-1])


def _only_adds_controls(gate: AnnotatedOperation) -> bool:
    return [type(modifier) for modifier in gate.modifiers] == [ControlModifier]
