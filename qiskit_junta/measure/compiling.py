"""Turning the template into a circuit that a device or a simulator can run."""

from collections.abc import Iterable
from typing import Any

from qiskit.circuit import CONTROL_FLOW_OP_NAMES, Gate, Instruction, QuantumCircuit, QuantumRegister
from qiskit.circuit.equivalence_library import SessionEquivalenceLibrary
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.exceptions import QiskitError
from qiskit.quantum_info import Operator
from qiskit.transpiler import PassManager, Target, generate_preset_pass_manager, passes

from .template import Body

STANDARD = frozenset(get_standard_gate_name_mapping())


def translate(circuit: QuantumCircuit, gates: Iterable[str]) -> QuantumCircuit:
    """Rewrite in these gates, moving no qubit and assuming nothing of the initial state.

    ``transpile`` would look for plugins, and so spend seconds importing ``qiskit_ibm_runtime``.
    """
    basis = sorted({*gates, *CONTROL_FLOW_OP_NAMES, "barrier", "measure", "reset", "delay"})
    if not circuit.has_control_flow_op() and set(circuit.count_ops()) <= set(basis):
        return circuit
    library = SessionEquivalenceLibrary
    steps = [
        passes.HighLevelSynthesis(
            basis_gates=basis, equivalence_library=library, qubits_initially_zero=False
        ),
        passes.BasisTranslator(library, basis),
    ]
    return run_passes(PassManager(steps), circuit)


def inline_custom(circuit: QuantumCircuit) -> QuantumCircuit:
    """Replace users' own gates and boxes by their content, and drop Aer's ``save_*``.

    Qiskit and Aer go by name alone, so a gate that a user has called "sx" would run as theirs.
    """
    if not any(s.is_control_flow() or s.is_directive() or _is_custom(s) for s in circuit.data):
        return circuit
    plain = circuit.copy_empty_like()
    for step in circuit.data:
        operation, bits = step.operation, (step.qubits, step.clbits)
        if step.is_directive() and step.name.startswith("save_"):
            continue
        if step.name == "box":
            body = inline_custom(operation.body)
            plain.compose(body, *bits, inline_captures=True, inplace=True)
        elif step.is_control_flow():
            plain.append(operation.replace_blocks(map(inline_custom, operation.blocks)), *bits)
        elif not _is_custom(step):
            plain.append(step, copy=False)
        elif (namesake := _namesake(operation)) is not None:
            plain.append(namesake, *bits)
        else:
            plain.compose(inline_custom(operation.definition), *bits, inplace=True)
    return plain


def _is_custom(step: Any) -> bool:
    if step.is_standard_gate():
        return False
    kind = getattr(step.operation, "base_class", type(step.operation))
    custom = kind in (Gate, Instruction) or kind.__module__.startswith("qiskit.qasm2")
    return (custom or step.name in STANDARD) and step.operation.definition is not None


def _namesake(gate: Any) -> Gate | None:
    """The standard gate of the same name, if it is equal: files define native gates such as ecr."""
    model = get_standard_gate_name_mapping().get(gate.name)
    if not isinstance(gate, Gate) or not isinstance(model, Gate):
        return None
    if len(gate.params) != len(model.params) or gate.is_parameterized():
        return None
    standard = model.base_class(*gate.params)
    return standard if Operator(inline_custom(gate.definition)).equiv(standard) else None


def place(circuit: QuantumCircuit, body: Body, target: Target, layout: Any) -> QuantumCircuit:
    """A body's circuit, or its template, on a device's qubits and gates."""
    width = circuit.num_qubits
    if width > target.num_qubits:
        raise ValueError(
            f"The experiment needs {width} qubits, but the backend has {target.num_qubits}."
        )
    fits = _fits(body.circuit, target)
    if body.placed and not fits:
        raise ValueError(
            "The circuit is already transpiled, but not for this backend. "
            "Pass the circuit from before transpiling."
        )
    # A file keeps no layout, so a circuit that fills the device and fits it counts as transpiled.
    keep = body.placed or (fits and width == target.num_qubits and layout is None)
    if keep and _fits(circuit, target):
        return circuit
    manager = generate_preset_pass_manager(
        0 if keep else 2,
        target=target,
        initial_layout=list(range(width)) if keep else layout,
        qubits_initially_zero=not body.prepared,
        seed_transpiler=0,  # Runs of one circuit then use the same qubits, whatever their seeds.
    )
    return run_passes(manager, circuit)


def run_passes(manager: Any, circuit: QuantumCircuit) -> QuantumCircuit:
    """Run a pass manager. If it fails, the circuit or the layout was bad input."""
    try:
        return manager.run(circuit)
    except QiskitError as error:
        raise ValueError(f"Cannot transpile the circuit: {error.message}") from error


def _fits(circuit: QuantumCircuit, target: Target) -> bool:
    check = passes.GatesInBasis(target=target)
    check(circuit)
    return check.property_set["all_gates_in_basis"]


def narrow_controls(circuit: QuantumCircuit) -> QuantumCircuit:
    """Replace each gate with three or more controls by a ladder of Toffolis on added clean qubits.

    Aer's matrix product states have no wide gate. The ladder is linear in the controls and adds one
    bit of entanglement, where a decomposition without extra qubits is far longer.
    """
    most = max((_controls(step.operation) for step in circuit.data), default=0)
    if most < 3:
        return circuit
    narrow = circuit.copy_empty_like()
    narrow.add_register(spare := QuantumRegister(most - 1, "junta_ladder"))
    for step in circuit.data:
        if (count := _controls(gate := step.operation)) < 3:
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


def _controls(operation: Any) -> int:
    """How many controls a gate has, if it is no more than its base gate under those controls."""
    count = getattr(operation, "num_ctrl_qubits", 0)
    if count < 3 or operation.base_gate is None:
        return 0
    plain = operation.num_qubits == count + operation.base_gate.num_qubits
    return count if plain and operation.params == operation.base_gate.params else 0
