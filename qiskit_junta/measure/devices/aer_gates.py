"""Keeping a circuit as written under a noise model, so that errors attach where Aer puts them.

Aer runs the gates that it knows, whatever the model's basis, and looks up each one's error by its
label or else its name. Rewriting such a gate in others would change its noise.
"""

import functools
from collections.abc import Collection

import numpy as np
from qiskit.circuit import ControlledGate, Gate, Instruction, QuantumCircuit
from qiskit.circuit.library import UnitaryGate, XGate
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel

from ...simulate.aer_adapter import ErrorTables, is_inlined
from ...simulate.circuits import STANDARD
from ...simulate.noise import error_label
from ..compiling import translate

_CHANNELS = {"kraus", "quantum_channel", "qerror_loc", "superop", "unitary", "store"}
SETTERS = {"set_statevector", "set_density_matrix"}
_NOISELESS = "junta_noiseless"  # a label that no model has an error for


@functools.cache
def known_names(method: str) -> frozenset[str]:
    """The instructions that a simulation method runs."""
    return frozenset(AerSimulator(method=method).configuration().basis_gates) | {
        "measure",
        "barrier",
    }


def basis(method: str) -> set[str]:
    """Those of them into which other instructions may be translated."""
    return set(known_names(method) & (STANDARD | _CHANNELS | SETTERS | {"mcx"}))


def as_written(circuit: QuantumCircuit, model: NoiseModel, method: str) -> QuantumCircuit:
    """The circuit in instructions that a method runs, with the noise that the written one has.

    An instruction that Aer does not know and the model does not name is translated into the
    model's basis, as ``transpile`` would.
    """
    runs = known_names(method) - {"multiplexer"}  # Aer can crash on one under noise.
    names = circuit.count_ops().keys()
    if names <= runs - {"initialize"} and not circuit.has_control_flow_op():
        return circuit
    written = circuit.copy_empty_like()
    for step in circuit.data:
        operation, bits = step.operation, (step.qubits, step.clbits)
        if step.is_control_flow():
            blocks = [as_written(block, model, method) for block in operation.blocks]
            written.append(operation.replace_blocks(blocks), *bits)
        elif step.name in runs and not is_inlined(operation):
            written.append(step, copy=False)
        else:
            written.compose(_rewritten(operation, model, method), *bits, inplace=True)
    return written


def _rewritten(operation: Instruction, model: NoiseModel, method: str) -> QuantumCircuit:
    if is_inlined(operation):
        return as_written(operation.definition.decompose(), model, method)
    known = known_names("automatic")
    if isinstance(operation, ControlledGate) and operation.name.rpartition("_o")[0] in known:
        return as_written(_with_closed_controls(operation, model), model, method)
    label = error_label(operation)
    is_noisy = label in model.noise_instructions
    if isinstance(operation, Gate) and (is_noisy or operation.name in known):
        circuit = _translated(operation, basis(method), _NOISELESS)
        if is_noisy:
            identity = UnitaryGate(np.eye(2**operation.num_qubits), label=label)
            circuit.append(identity, circuit.qubits)
        return circuit
    return _translated(
        operation, basis(method) & {*model.basis_gates, *_CHANNELS - {"unitary"}}, None
    )


def _with_closed_controls(gate: ControlledGate, model: NoiseModel) -> QuantumCircuit:
    """As Aer runs an open control: between two X gates that share the gate's label."""
    closed = gate.to_mutable()
    closed.ctrl_state = None
    label = gate.label
    error = ErrorTables(model).quantum_error(label, ()) if label else None
    if error is not None and error.num_qubits > 1:  # It fits no X gate.
        label = _NOISELESS
    flips = QuantumCircuit(gate.num_qubits)
    for control in range(gate.num_ctrl_qubits):
        if not gate.ctrl_state >> control & 1:
            flips.append(XGate(label=label), [control])
    return flips.compose(closed).compose(flips)


def _translated(
    operation: Instruction, gates: Collection[str], label: str | None
) -> QuantumCircuit:
    """An operation in these gates, each with this label."""
    alone = QuantumCircuit(operation.num_qubits, operation.num_clbits)
    alone.append(operation, alone.qubits, alone.clbits)
    labelled = alone.copy_empty_like()
    for step in translate(alone, gates).data:
        piece = step.operation
        if isinstance(piece, Gate) and piece.label != label:
            piece = piece.to_mutable()
            piece.label = label
        labelled.append(piece, step.qubits, step.clbits)
    return labelled
