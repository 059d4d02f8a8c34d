"""Users' circuits: checking them, and the two circuits derived from them."""

from collections.abc import Iterable, Iterator

from qiskit.circuit import ClassicalRegister, Clbit, Operation, QuantumCircuit, Qubit
from qiskit.circuit.classical import expr

from ..common.checks import check_qubits
from .compiling import inline_custom
from .options import Qubits
from .template import Body


def make_body(
    circuit: QuantumCircuit,
    measured: Qubits | None,
    mixed: Qubits | str,
    inputs: Qubits | None = None,
) -> tuple[Body, tuple[int, ...]]:
    """Check a user's circuit and qubits, and give the record's labels. ``None`` measures all."""
    if not isinstance(circuit, QuantumCircuit):
        raise ValueError(
            f"circuit must be a QuantumCircuit, not a {type(circuit).__name__}. "
            "For a file, use load_circuit."
        )
    if circuit.num_parameters:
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
    name = "qubits" if inputs is None else "outputs"
    measured = check_qubits(name, range(len(end)) if measured is None else measured, width=len(end))
    if not measured:
        raise ValueError(f"There is nothing to measure: {name} must hold at least one qubit.")
    inputs = check_qubits("inputs", inputs or (), width=len(start))
    if isinstance(mixed, str) and mixed == "idle":
        gates = [step for step in circuit.data if step.name not in ("barrier", "measure", "delay")]
        used = {circuit.find_bit(qubit).index for step in gates for qubit in step.qubits}
        mixed = [q for q, wire in enumerate(start) if wire not in used and q not in inputs]
    mixed = check_qubits("mixed", () if mixed is None else mixed, width=len(start))
    both = set(inputs) & set(mixed)
    if both:
        raise ValueError(f"Qubit {min(both)} is in both inputs and mixed. It can be only one.")
    body = Body(
        _without_final_measurements(inline_custom(circuit)),
        tuple(end[qubit] for qubit in measured),
        tuple(start[qubit] for qubit in inputs),
        tuple(start[qubit] for qubit in mixed),
        placed=layout is not None,
        mixed_labels=tuple(sorted(mixed)),
    )
    return body, inputs + measured


def _without_final_measurements(circuit: QuantumCircuit) -> QuantumCircuit:
    """A copy without the measurements whose qubit and outcome are never used again.

    Delays after them go too. Qiskit's ``remove_final_measurements`` also removes the
    measurements that a later condition reads.
    """
    if "measure" not in circuit.count_ops():
        return circuit.copy()
    final: set[int] = set()  # positions in the circuit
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
    if circuit.layout is not None and final:
        raise ValueError(
            "The circuit was transpiled with its final measurements, so the transpiler may have "
            "dropped gates that only other bases reveal. Pass the circuit from before transpiling, "
            "or transpile it without final measurements."
        )
    stripped = circuit.copy_empty_like()
    for position, step in enumerate(circuit.data):
        if position not in final:
            stripped.append(step, copy=False)
    return stripped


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


def doubled(body: Body) -> Body:
    """Two independent copies a and b side by side, then ``CX(a_i, b_i)`` and ``H(a_i)``."""
    width, clbits = body.circuit.num_qubits, body.circuit.num_clbits
    circuit = QuantumCircuit(2 * width, 2 * clbits)
    for copy in range(2):
        circuit.compose(
            body.circuit,
            range(copy * width, (copy + 1) * width),
            range(copy * clbits, (copy + 1) * clbits),
            var_remap={var: f"{var.name}_{copy}" for var in body.circuit.iter_vars()},
            inplace=True,
        )
    for wire in body.measured:
        circuit.cx(wire, wire + width)
        circuit.h(wire)

    def twice(wires: tuple[int, ...]) -> tuple[int, ...]:
        return wires + tuple(wire + width for wire in wires)

    return Body(circuit, twice(body.measured), mixed=twice(body.mixed), bell=True)


def epr_circuit(circuit: QuantumCircuit, inputs: Iterable[int]) -> QuantumCircuit:
    """The paper's circuit for the Choi state: each input is half of an EPR pair.

    The partner of ``inputs[i]`` is the new qubit ``circuit.num_qubits + i``. The partners and the
    outputs hold the state that ``measure_channel`` samples without them.

    >>> epr_circuit(QuantumCircuit(3), inputs=[0, 1]).num_qubits
    5
    """
    body, _ = make_body(circuit, None, (), check_qubits("inputs", inputs))
    if body.placed:
        raise ValueError("epr_circuit adds qubits, so it needs the circuit before transpiling.")
    width = circuit.num_qubits
    choi = QuantumCircuit(width + len(body.inputs), body.circuit.num_clbits)
    for partner, wire in enumerate(body.inputs, width):
        choi.h(partner)
        choi.cx(partner, wire)
    return choi.compose(body.circuit, range(width))
