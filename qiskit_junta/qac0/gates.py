"""The gate set of QAC0: one-qubit gates, and Toffolis of any width."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from qiskit import circuit as qc
from qiskit.circuit.library import XGate, ZGate
from qiskit.exceptions import QiskitError
from qiskit.quantum_info import Operator

from ..simulate.gates import INERT, split_controls
from ..simulate.operations import Operation


@dataclass(frozen=True)
class Gate:
    """One gate of an analysed circuit.

    Attributes:
        index: The position in ``circuit.data`` of the gate, or of the composite gate that holds it.
        operation: Qiskit's object for it.
        qubits: The controls, then the target.
        layer: For a Toffoli, the earliest layer it fits in, counting from 1. A one-qubit gate
            comes after this layer of Toffolis and before the next.
        in_cone: Whether it is kept and lies in the output's light cone.
        dropped: Whether truncation removed it.
    """

    index: int
    operation: qc.Operation = field(repr=False)
    qubits: tuple[int, ...]
    layer: int
    in_cone: bool = False
    dropped: bool = False

    @property
    def name(self) -> str:
        """Qiskit's name for the gate."""
        return self.operation.name

    @property
    def width(self) -> int:
        """The number of controls, plus one."""
        return len(self.qubits)


def read_gates(circuit: qc.QuantumCircuit) -> tuple[Gate, ...]:
    """The circuit's gates in order, without barriers and final measurements, if all are QAC0."""
    gates = []
    layers = [0] * circuit.num_qubits
    measured: set[int] = set()
    for index, operation, qubits in _flatten(circuit, range(circuit.num_qubits)):
        if operation.name == "measure":
            measured.update(qubits)
            continue
        if not _is_allowed(operation):
            raise ValueError(
                f"Instruction {index} applies {operation.name!r} to qubits {list(qubits)}, but "
                "QAC0 has only one-qubit gates and Toffolis (X or Z with any controls). "
                "Rewrite it in those gates."
            )
        if not measured.isdisjoint(qubits):
            raise ValueError(
                f"Instruction {index} applies {operation.name!r} to qubit "
                f"{min(measured.intersection(qubits))} after a 'measure', but QAC0 has no "
                "mid-circuit measurement."
            )
        layer = max(layers[qubit] for qubit in qubits) + (len(qubits) > 1)
        for qubit in qubits:
            layers[qubit] = layer
        gates.append(Gate(index, operation, qubits, layer))
    return tuple(gates)


def as_operation(gate: Gate) -> Operation:
    """The gate as the simulator applies it: a 2x2 matrix on its target, under its controls."""
    base, values = split_controls(gate.operation) or (gate.operation, ())
    matrix = _matrix(base)
    if matrix is None:
        raise ValueError(
            f"Instruction {gate.index}, {gate.name!r}, has no matrix. "
            "Bind the circuit's parameters, and define any opaque gate."
        )
    return Operation(matrix, gate.qubits[-1:], gate.qubits[:-1], values)


def _flatten(
    circuit: qc.QuantumCircuit, wires: Sequence[int], outer: int | None = None
) -> Iterator[tuple[int, qc.Operation, tuple[int, ...]]]:
    """Each operation with its position and qubits, looking inside users' composite gates."""
    wire = dict(zip(circuit.qubits, wires, strict=True))
    for position, instruction in enumerate(circuit.data):
        operation, qubits = instruction.operation, tuple(wire[q] for q in instruction.qubits)
        index = position if outer is None else outer
        if type(operation) in (qc.Gate, qc.Instruction) and operation.definition is not None:
            yield from _flatten(operation.definition, qubits, index)
        elif operation.name not in INERT:
            yield index, operation, qubits


def _is_allowed(operation: qc.Operation) -> bool:
    if operation.num_qubits == 1:
        return isinstance(operation, qc.Gate | qc.AnnotatedOperation)
    controlled = split_controls(operation)
    if controlled is None or controlled.base.num_qubits != 1:
        return False
    if isinstance(controlled.base, XGate | ZGate):
        return True
    # Any target with eigenvalues 1 and -1, such as Y or H, is X between one-qubit gates.
    matrix = _matrix(controlled.base)
    return matrix is not None and np.allclose([matrix.trace(), np.linalg.det(matrix)], [0, -1], 0)


def _matrix(operation: qc.Operation) -> np.ndarray | None:
    try:
        return Operator(operation).data
    except (QiskitError, TypeError):
        return None
