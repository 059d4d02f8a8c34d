"""What differs in run folders of format version 1."""

import hashlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from qiskit.circuit import QuantumCircuit

from ..simulate import Task
from ..simulate.circuits import inline_custom
from .devices.base import Program
from .storing import describe_condition

if TYPE_CHECKING:
    from .request import Request


def program(circuit: QuantumCircuit) -> Program:
    """The program behind a stored circuit, whose metadata holds a direct simulation's wires."""
    # QPY brings Aer's noise instructions back as custom gates, defined by their Kraus form.
    plain = inline_custom(circuit)
    return Task(plain, **circuit.metadata["direct"]) if "direct" in circuit.metadata else plain


def fingerprint(request: "Request") -> str:
    """The hash by which version 1 recognises a repeated call."""
    body, outline = request.body, request.outline
    text = repr((body.circuit.num_qubits, list(_describe(body.circuit))))
    fields = ("kind", "qubits", "num_inputs", "num_mixed", "twirl", "frozen")
    schedule = ", ".join(f"{name}={getattr(outline, name)!r}" for name in fields)
    asked = [
        repr(hashlib.sha256(text.encode()).hexdigest()),
        *(body.measured, body.inputs, body.mixed),
        f"Schedule({schedule}, seed=0, chunks=(), provenance={{}})",
        *(request.settings, request.shots),
        _calibration(request),
        request.device.header(),
    ]
    if request.steered:
        asked.append(request.layout.measured)
    described = f"[{', '.join(map(str, asked))}]".encode()
    return hashlib.sha256(described + request.planned_bases()).hexdigest()


def _calibration(request: "Request") -> str:
    if not request.calibration_shots:
        return "[]"
    chunk = request.calibration_round(request.calibration_shots)
    return f"[Chunk(settings={chunk.settings}, shots={chunk.shots}, calibration=True)]"


def _describe(circuit: QuantumCircuit) -> Iterator[object]:
    index = {bit: i for bits in (circuit.qubits, circuit.clbits) for i, bit in enumerate(bits)}
    for step in circuit.data:
        operation = step.operation
        yield [index[bit] for bit in step.qubits + step.clbits]
        if step.is_control_flow():
            yield step.name, describe_condition(step)
            yield [list(_describe(block)) for block in operation.blocks]
        elif any(isinstance(value, np.ndarray) for value in step.params):
            yield step.name, [np.asarray(value).tobytes() for value in step.params]
        elif not step.is_standard_gate() and getattr(operation, "definition", None) is not None:
            yield float(operation.definition.global_phase), list(_describe(operation.definition))
        else:
            yield step.name, step.label, [str(value) for value in step.params]
            if not hasattr(operation, "definition"):
                yield repr(operation)
