"""Reading a user's circuit, to measure it or as a target: its layout, boxes and own gates."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from qiskit.circuit import (
    CircuitInstruction,
    ClassicalRegister,
    Clbit,
    Gate,
    Instruction,
    Operation,
    QuantumCircuit,
    Qubit,
)
from qiskit.circuit.classical import expr
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.quantum_info import Operator

STANDARD = frozenset(get_standard_gate_name_mapping())


@dataclass(frozen=True)
class UserCircuit:
    """A circuit, and where the user's qubits are on its wires. Any other wire is an ancilla.

    Attributes:
        circuit: Without boxes, users' own gates or final measurements.
        start: The wire on which each qubit starts. Qubits are numbered as before transpiling.
        end: The wire on which each ends.
        transpiled: Whether the wires are a device's qubits.
        measured_last: The qubits whose final measurements were left out.
        box_requests: What its boxes asked for besides their gates, such as "Twirl".
    """

    circuit: QuantumCircuit
    start: tuple[int, ...]
    end: tuple[int, ...]
    transpiled: bool
    measured_last: frozenset[int]
    box_requests: tuple[str, ...]

    @property
    def num_qubits(self) -> int:
        return len(self.end)

    def check_channel(self, outputs: Iterable[int]) -> None:
        """Refuse final measurements of only some outputs: they may be readout, or may dephase."""
        outputs = set(outputs)
        measured = self.measured_last & outputs
        if measured and measured != outputs:
            qubit = min(measured)
            raise ValueError(
                f"The circuit ends by measuring output {qubit} but not output "
                f"{min(outputs - measured)}. To keep that measurement as part of the channel, "
                f"follow it with circuit.id({qubit}). To leave it out, call "
                "circuit.remove_final_measurements()."
            )

    def compact(self) -> "UserCircuit":
        """Renumbered so that qubit i ends on wire i. The ancillas that are in use come last."""
        if not self.transpiled:
            return self
        used = active_wires(self.circuit, delays=False).union(self.start)
        wires = [*self.end, *sorted(used.difference(self.end))]
        renumbered = {self.circuit.qubits[wire]: index for index, wire in enumerate(wires)}
        circuit = QuantumCircuit([Qubit() for _ in wires], self.circuit.clbits, *self.circuit.cregs)
        for step in self.circuit.data:
            if not step.is_directive() and step.name != "delay":
                qubits = [renumbered[qubit] for qubit in step.qubits]
                circuit.append(step.operation, qubits, step.clbits, copy=False)
        start, end = tuple(map(wires.index, self.start)), tuple(range(self.num_qubits))
        return replace(self, circuit=circuit, start=start, end=end, transpiled=False)


def read_circuit(circuit: QuantumCircuit, *, allow_parameters: bool = False) -> UserCircuit:
    """Check a user's circuit, and follow its qubits through any layout and routing."""
    if not isinstance(circuit, QuantumCircuit):
        raise ValueError(
            f"circuit must be a QuantumCircuit, not a {type(circuit).__name__}. "
            "For a file, use load_circuit."
        )
    if circuit.num_parameters and not allow_parameters:
        names = ", ".join(parameter.name for parameter in circuit.parameters[:5])
        raise ValueError(
            f"The circuit has {circuit.num_parameters} unbound parameters ({names}). "
            "Bind them with circuit.assign_parameters."
        )
    layout = circuit.layout
    start = end = list(range(circuit.num_qubits))
    # OpenQASM 3's $0 and $1 give a layout with no virtual qubits, on which these two calls fail.
    if layout is not None and layout._input_qubit_count is not None:
        start, end = layout.initial_index_layout(filter_ancillas=True), layout.final_index_layout()
    plain = inline_custom(circuit)
    final = _final_measurements(plain)
    if layout is not None and final:
        raise ValueError(
            "The circuit was transpiled with its final measurements, so the transpiler may have "
            "dropped gates that only other bases reveal. Pass the circuit from before transpiling, "
            "or transpile it without final measurements."
        )
    return UserCircuit(
        _without(plain, final),
        tuple(start),
        tuple(end),
        transpiled=layout is not None,
        measured_last=frozenset(plain.find_bit(plain.data[i].qubits[0]).index for i in final),
        box_requests=tuple(sorted(set(_box_requests(circuit)))),
    )


def active_wires(circuit: QuantumCircuit, *, delays: bool = True) -> set[int]:
    """The wires on which anything but a barrier acts."""
    steps = (s for s in circuit.data if not s.is_directive() and (delays or s.name != "delay"))
    qubits = {qubit for step in steps for qubit in step.qubits}
    return {circuit.find_bit(qubit).index for qubit in qubits}


def _without(circuit: QuantumCircuit, positions: set[int]) -> QuantumCircuit:
    """A copy without these instructions."""
    if not positions:
        return circuit.copy()
    rest = circuit.copy_empty_like()
    for position, step in enumerate(circuit.data):
        if position not in positions:
            rest.append(step, copy=False)
    return rest


def _box_requests(circuit: QuantumCircuit) -> Iterator[str]:
    for step in circuit.data:
        if step.name == "box":
            yield from (type(annotation).__name__ for annotation in step.operation.annotations)
            if step.operation.duration is not None:
                yield "a duration"
        if step.is_control_flow():
            for block in step.operation.blocks:
                yield from _box_requests(block)
        elif _is_custom(step):
            yield from _box_requests(step.operation.definition)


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
        else:
            content = _namesake(operation) or inline_custom(operation.definition)
            plain.compose(content, *bits, inplace=True)
    return plain


def _is_custom(step: CircuitInstruction) -> bool:
    if step.is_standard_gate():
        return False
    kind = getattr(step.operation, "base_class", type(step.operation))
    custom = kind in (Gate, Instruction) or kind.__module__.startswith("qiskit.qasm2")
    return (custom or step.name in STANDARD) and step.operation.definition is not None


def _namesake(gate: Operation) -> Gate | None:
    """The standard gate of the same name, if it is equal: files define native gates such as ecr."""
    model = get_standard_gate_name_mapping().get(gate.name)
    if not isinstance(gate, Gate) or not isinstance(model, Gate):
        return None
    if len(gate.params) != len(model.params) or gate.is_parameterized():
        return None
    standard = model.base_class(*gate.params, label=gate.label)
    return standard if Operator(inline_custom(gate.definition)).equiv(standard) else None


def _final_measurements(circuit: QuantumCircuit) -> set[int]:
    """The positions of the measurements whose qubit and outcome are never used again.

    Delays after them count too. Qiskit's ``remove_final_measurements`` also removes the
    measurements that a later condition reads.
    """
    if "measure" not in circuit.count_ops():
        return set()
    final: set[int] = set()
    used: set[Qubit | Clbit] = set()
    last_delays: dict[Qubit, list[int]] = {qubit: [] for qubit in circuit.qubits}
    for position, step in reversed(list(enumerate(circuit.data))):
        if step.name == "measure" and used.isdisjoint(step.qubits + step.clbits):
            [qubit] = step.qubits
            final.update([position], last_delays[qubit])
        elif step.name == "measure":
            used.update(step.qubits)
        elif step.name == "delay":
            [qubit] = step.qubits
            last_delays[qubit].append(position)
        elif step.name != "barrier":
            used.update(step.qubits, step.clbits, _tested_bits(step.operation))
    return final


def _tested_bits(operation: Operation) -> Iterator[Clbit]:
    """The bits that a condition, a switch or a store reads, which its ``clbits`` need not list."""
    for key in ("condition", "target", "rvalue"):
        test = getattr(operation, key, None)
        test = test[0] if isinstance(test, tuple) else test
        sources = [v.var for v in expr.iter_vars(test)] if isinstance(test, expr.Expr) else [test]
        for source in sources:
            if isinstance(source, ClassicalRegister):
                yield from source
            elif isinstance(source, Clbit):
                yield source
