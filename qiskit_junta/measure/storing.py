"""Circuits as a run's folder holds them. QPY alters some gates, so what it holds is checked."""

import hashlib
import io
import re
import warnings
from collections.abc import Iterator

import numpy as np
from qiskit import qpy
from qiskit.circuit import AnnotatedOperation, CircuitInstruction, Delay, Operation, QuantumCircuit
from qiskit.circuit.library import Initialize, MCXGate, StatePreparation, UnitaryGate
from qiskit.exceptions import QiskitError
from qiskit.quantum_info import Operator

from .compiling import with_delays

QPY_VERSION = 17  # The newest that Qiskit 2.3, the oldest supported, can read.
_MAX_PARAMETERS = 2**16 - 1  # of one gate, in QPY
_MAX_MATRIX_QUBITS = 8  # A matrix of 1 MB.
_MADE_UP_IDS = re.compile(r"UUID\(.*?\)|uid=\d+")


def to_qpy(circuits: list[QuantumCircuit]) -> bytes:
    """The circuits as QPY, once it is seen to read back as the same circuits."""
    content = _dump([_with_delays_noted(circuit) for circuit in circuits])
    if list(map(digest, from_qpy(content))) != list(map(digest, circuits)):
        raise ValueError(
            "QPY cannot hold this circuit faithfully, so nothing was run. Transpile it first."
        )
    return content


def from_qpy(content: bytes) -> list[QuantumCircuit]:
    """The circuits that ``to_qpy`` wrote."""
    return [_with_delays_restored(circuit) for circuit in qpy.load(io.BytesIO(content))]


def _with_delays_noted(circuit: QuantumCircuit) -> QuantumCircuit:
    """QPY drops a delay's unit and label, so delays are listed in the circuit's metadata."""
    delays = []

    def note(delay: Delay) -> Delay:
        if delay.unit == "expr":  # A stretch, which QPY does hold.
            return delay
        delays.append([delay.duration, delay.unit, delay.label])
        return Delay(0)  # Qiskit would refuse to read back a fraction of dt.

    noted = with_delays(circuit, note).copy()
    noted.metadata = {"delays": delays}
    return noted


def _with_delays_restored(circuit: QuantumCircuit) -> QuantumCircuit:
    notes = iter(circuit.metadata.pop("delays"))

    def restore(delay: Delay) -> Delay:
        if delay.unit == "expr":
            return delay
        duration, unit, label = next(notes)
        restored = Delay(duration, unit)
        restored.label = label
        return restored

    return with_delays(circuit, restore)


def storable(circuit: QuantumCircuit) -> QuantumCircuit:
    """An equivalent circuit that QPY holds faithfully: the same object, if it is one already."""
    replacements = [_replacement(step) for step in circuit.data]
    if all(replacement is None for replacement in replacements):
        return circuit
    rewritten = circuit.copy_empty_like()
    for step, replacement in zip(circuit.data, replacements, strict=True):
        if replacement is None:
            rewritten.append(step, copy=False)
        else:
            rewritten.compose(replacement, step.qubits, step.clbits, inplace=True)
    return rewritten


def _replacement(step: CircuitInstruction) -> QuantumCircuit | Operation | None:
    if step.is_standard_gate() or step.name in ("measure", "reset", "barrier", "delay", "store"):
        return None
    operation = step.operation
    if step.is_control_flow():
        return operation.replace_blocks(map(storable, operation.blocks))
    if len(step.params) > _MAX_PARAMETERS:
        raise ValueError(
            f"A run's folder cannot hold {step.name} on {operation.num_qubits} qubits, since QPY "
            f"takes at most {_MAX_PARAMETERS:,} parameters a gate. Simulate without run_dir."
        )
    if _survives(operation):
        return None
    matrix = _matrix(operation)
    if matrix is not None:  # Aer attaches noise to the label, or else to the name.
        return UnitaryGate(matrix, label=step.label or step.name)
    if getattr(operation, "definition", None) is None:
        raise ValueError(f"A run's folder cannot hold {step.name}. Transpile the circuit first.")
    return storable(operation.definition)


def _matrix(operation: Operation) -> Operator | None:
    if operation.num_qubits > _MAX_MATRIX_QUBITS:
        return None
    try:
        return Operator(operation)
    except QiskitError:  # It is not unitary.
        return None


def _survives(operation: Operation) -> bool:
    """Whether QPY gives back the same instruction."""
    alone = QuantumCircuit(operation.num_qubits, operation.num_clbits)
    alone.append(operation, alone.qubits, alone.clbits, copy=False)
    try:
        with warnings.catch_warnings(action="ignore"):
            [loaded] = qpy.load(io.BytesIO(_dump([alone])))
        # Aer knows its own instructions by name, unless they have a definition.
        if type(loaded.data[0].operation) is not type(operation) and operation.definition:
            return False
        return digest(loaded) == digest(alone)
    except Exception:  # Each gate's constructor fails in its own way.
        return False


def _dump(circuits: list[QuantumCircuit]) -> bytes:
    file = io.BytesIO()
    qpy.dump(circuits, file, version=QPY_VERSION)
    return file.getvalue()


def digest(circuit: QuantumCircuit) -> str:
    """A hash of what the circuit does, free of the names and ids that Qiskit makes up."""
    return hashlib.sha256(repr(list(_describe(circuit))).encode()).hexdigest()


def _describe(circuit: QuantumCircuit) -> Iterator[object]:
    yield circuit.num_qubits
    index = {bit: i for bits in (circuit.qubits, circuit.clbits) for i, bit in enumerate(bits)}
    for step in circuit.data:
        yield [index[bit] for bit in step.qubits + step.clbits]
        if step.is_standard_gate():
            yield step.name, step.label, list(map(_describe_value, step.params))
        elif step.is_control_flow():
            yield step.name, describe_condition(step)
            yield [list(_describe(block)) for block in step.operation.blocks]
        else:
            yield list(_describe_operation(step.operation))


def describe_condition(step: CircuitInstruction) -> str:
    """What decides which blocks of a control-flow instruction run."""
    operation = step.operation
    test = [getattr(operation, key, None) for key in ("condition", "target")]
    if step.name == "for_loop":
        indices, *_ = operation.params
        test = list(indices)
    elif step.name == "switch_case":
        test += [values for values, _ in operation.cases_specifier()]
    return _MADE_UP_IDS.sub("", repr(test))


def _describe_operation(operation: Operation) -> Iterator[object]:
    if isinstance(operation, AnnotatedOperation):
        yield repr(operation.modifiers), list(_describe_operation(operation.base_op))
        return
    if not hasattr(operation, "definition"):  # A Clifford.
        yield repr(operation)
        return
    yield operation.label, getattr(operation, "unit", None), getattr(operation, "ctrl_state", None)
    if _is_told_by_parameters(operation) or operation.definition is None:
        yield operation.name, list(map(_describe_value, operation.params))
        return
    yield _describe_value(operation.definition.global_phase), list(_describe(operation.definition))
    if getattr(operation, "base_gate", None) is not None:  # Simulators use it, not the definition.
        yield list(_describe_operation(operation.base_gate))


def _is_told_by_parameters(operation: Operation) -> bool:
    """Whether name and parameters say it all, so that a costly definition need not be built."""
    if isinstance(operation, StatePreparation | Initialize):
        return len(operation.params) == 2**operation.num_qubits
    return isinstance(operation, UnitaryGate | MCXGate)


def _describe_value(value: object) -> object:
    if isinstance(value, int | float | complex | np.number):
        return complex(value) + 0  # Adding 0 makes -0.0 plain.
    if hasattr(value, "__array__"):
        return hashlib.sha256(np.asarray(value, complex).tobytes()).hexdigest()
    return _MADE_UP_IDS.sub("", str(value))
