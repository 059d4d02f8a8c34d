"""Users' circuits: checking them, and the two circuits derived from them."""

from collections.abc import Iterable

from qiskit.circuit import QuantumCircuit

from ..common.checks import check_qubits
from ..simulate.circuits import read_circuit
from .options import Qubits
from .template import Body


def make_body(
    circuit: QuantumCircuit,
    measured: Qubits | None,
    mixed: Qubits | str,
    inputs: Qubits | None = None,
) -> tuple[Body, tuple[int, ...]]:
    """Check a user's circuit and qubits, and give the record's labels. ``None`` measures all."""
    user = read_circuit(circuit)
    start, end = user.start, user.end
    name = "qubits" if inputs is None else "outputs"
    measured = check_qubits(name, range(len(end)) if measured is None else measured, width=len(end))
    if not measured:
        raise ValueError(f"There is nothing to measure: {name} must hold at least one qubit.")
    inputs = check_qubits("inputs", inputs or (), width=len(start))
    if inputs:
        user.check_channel(measured)
    if isinstance(mixed, str) and mixed == "idle":
        gates = [step for step in circuit.data if step.name not in ("barrier", "measure", "delay")]
        used = {circuit.find_bit(qubit).index for step in gates for qubit in step.qubits}
        mixed = [q for q, wire in enumerate(start) if wire not in used and q not in inputs]
    mixed = check_qubits("mixed", () if mixed is None else mixed, width=len(start))
    both = set(inputs) & set(mixed)
    if both:
        raise ValueError(f"Qubit {min(both)} is in both inputs and mixed. It can be only one.")
    body = Body(
        user.circuit,
        tuple(end[qubit] for qubit in measured),
        tuple(start[qubit] for qubit in inputs),
        tuple(start[qubit] for qubit in mixed),
        mixed_labels=tuple(sorted(mixed)),
        placed=user.transpiled,
        box_requests=user.box_requests,
    )
    return body, inputs + measured


def doubled(body: Body) -> Body:
    """Two independent copies a and b side by side, then ``CX(a_i, b_i)`` and ``H(a_i)``."""
    width, clbits = body.circuit.num_qubits, body.circuit.num_clbits
    circuit = QuantumCircuit(2 * width, 2 * clbits)
    declared = [*body.circuit.iter_vars(), *body.circuit.iter_stretches()]
    for copy in range(2):
        circuit.compose(
            body.circuit,
            range(copy * width, (copy + 1) * width),
            range(copy * clbits, (copy + 1) * clbits),
            var_remap={var: f"{var.name}_{copy}" for var in declared},
            inplace=True,
        )
    for wire in body.measured:
        circuit.cx(wire, wire + width)
        circuit.h(wire)

    def twice(wires: tuple[int, ...]) -> tuple[int, ...]:
        return wires + tuple(wire + width for wire in wires)

    measured, mixed = twice(body.measured), twice(body.mixed)
    return Body(circuit, measured, mixed=mixed, bell=True, box_requests=body.box_requests)


def epr_circuit(circuit: QuantumCircuit, inputs: Iterable[int]) -> QuantumCircuit:
    """The paper's circuit for the Choi state: each input is half of an EPR pair.

    The partner of ``inputs[i]`` is the new qubit ``circuit.num_qubits + i``. The partners and the
    outputs hold the state that ``measure_channel`` samples without them.

    >>> epr_circuit(QuantumCircuit(3), inputs=[0, 1]).num_qubits
    5
    """
    user = read_circuit(circuit)
    if user.transpiled:
        raise ValueError("epr_circuit adds qubits, so it needs the circuit before transpiling.")
    if user.box_requests:
        raise ValueError(f"epr_circuit cannot keep a box with {user.box_requests[0]}.")
    width = circuit.num_qubits
    inputs = check_qubits("inputs", inputs, width=width)
    choi = QuantumCircuit(width + len(inputs), user.circuit.num_clbits)
    for partner, wire in enumerate(inputs, width):
        choi.h(partner)
        choi.cx(partner, wire)
    return choi.compose(user.circuit, range(width))
