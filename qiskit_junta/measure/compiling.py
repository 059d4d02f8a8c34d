"""Turning the template into a circuit that a device or a simulator can run."""

from collections.abc import Callable, Iterable, Mapping

from qiskit.circuit import (
    CONTROL_FLOW_OP_NAMES,
    Delay,
    Operation,
    QuantumCircuit,
    QuantumRegister,
)
from qiskit.circuit.equivalence_library import SessionEquivalenceLibrary
from qiskit.exceptions import QiskitError
from qiskit.transpiler import PassManager, passes

_ALWAYS_KEPT = {*CONTROL_FLOW_OP_NAMES, "barrier", "measure", "reset", "delay"}


def translate(circuit: QuantumCircuit, gates: Iterable[str]) -> QuantumCircuit:
    """Rewrite in these gates, moving no qubit and assuming nothing of the initial state.

    ``transpile`` would look for plugins, and so spend seconds importing ``qiskit_ibm_runtime``.
    """
    basis = {*gates, *_ALWAYS_KEPT}
    if not circuit.has_control_flow_op() and set(circuit.count_ops()) <= basis:
        return circuit
    return run_passes(translation(basis), circuit)


def translation(gates: Iterable[str]) -> PassManager:
    """The passes behind ``translate``."""
    basis, library = sorted({*gates, *_ALWAYS_KEPT}), SessionEquivalenceLibrary
    synthesis = passes.HighLevelSynthesis(
        basis_gates=basis, equivalence_library=library, qubits_initially_zero=False
    )
    return PassManager([synthesis, passes.BasisTranslator(library, basis)])


def run_passes(manager: PassManager, circuit: QuantumCircuit) -> QuantumCircuit:
    """Run a pass manager. If it fails, the circuit or the layout was bad input."""
    try:
        return manager.run(circuit)
    except QiskitError as error:
        raise ValueError(f"Cannot transpile the circuit: {error.message}") from error


def with_delays(circuit: QuantumCircuit, change: Callable[[Delay], Delay]) -> QuantumCircuit:
    """The circuit with each delay changed, also inside control flow."""
    return with_changed(circuit, {"delay": change})


def with_changed(
    circuit: QuantumCircuit, changes: Mapping[str, Callable[[Operation], Operation]]
) -> QuantumCircuit:
    """The circuit with the instructions of these names changed, also inside control flow."""
    if changes.keys().isdisjoint(circuit.count_ops()) and not circuit.has_control_flow_op():
        return circuit
    changed = circuit.copy_empty_like()
    for step in circuit.data:
        operation = step.operation
        if step.name in changes:
            operation = changes[step.name](operation)
        elif step.is_control_flow():
            blocks = [with_changed(block, changes) for block in operation.blocks]
            operation = operation.replace_blocks(blocks)
        changed.append(operation, step.qubits, step.clbits, copy=False)
    return changed


def narrow_controls(circuit: QuantumCircuit) -> QuantumCircuit:
    """Replace each gate with three or more controls by a ladder of Toffolis on added clean qubits.

    Aer's matrix product states have no wide gate. The ladder is linear in the controls and adds one
    bit of entanglement, where a decomposition without extra qubits is far longer.
    """
    most = max((_controls(step.operation) for step in circuit.data), default=0)
    if most < 3:
        return circuit
    narrow = circuit.copy_empty_like()
    spare = QuantumRegister(most - 1, "junta_ladder")
    narrow.add_register(spare)
    for step in circuit.data:
        gate = step.operation
        count = _controls(gate)
        if count < 3:
            narrow.append(step, copy=False)
            continue
        controls, targets = step.qubits[:count], step.qubits[count:]
        ladder = QuantumCircuit(narrow.qubits)
        for index, control in enumerate(controls):
            if not gate.ctrl_state >> index & 1:
                ladder.x(control)
        for rung in zip([controls[0], *spare], controls[1:], spare, strict=False):
            ladder.ccx(*rung)
        narrow.compose(ladder, inplace=True)
        narrow.append(gate.base_gate.control(annotated=False), [spare[count - 2], *targets])
        narrow.compose(ladder.inverse(), inplace=True)
    return narrow


def _controls(operation: Operation) -> int:
    """How many controls a gate has, if it is no more than its base gate under those controls."""
    count = getattr(operation, "num_ctrl_qubits", 0)
    if count < 3 or operation.base_gate is None:
        return 0
    plain = operation.num_qubits == count + operation.base_gate.num_qubits
    return count if plain and operation.params == operation.base_gate.params else 0
