"""Users' circuits: reading them, checking them, and the two circuits derived from them."""

import hashlib
import io
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from qiskit import qasm2, qasm3, qpy
from qiskit.circuit import ClassicalRegister, Clbit, QuantumCircuit
from qiskit.circuit.classical import expr

from ..common.atomic import PathLike
from ..common.checks import check_qubits
from .compiling import inline_custom
from .template import Body

# Only comments may precede the version statement, which OpenQASM 3 alone may omit.
_OPENQASM_2 = re.compile(r"(?:\s|//.*\n)*+OPENQASM\s+2\b")


def load_circuit(path: PathLike) -> QuantumCircuit:
    """Read one circuit from an OpenQASM 2, OpenQASM 3 or QPY file, whatever the file's name.

    >>> path = getfixture("tmp_path") / "bell.qasm"
    >>> _ = path.write_text('OPENQASM 2.0; include "qelib1.inc"; qreg q[2]; h q[0]; cx q[0], q[1];')
    >>> load_circuit(path).count_ops()["cx"]
    1
    """
    content = Path(path).read_bytes()
    if not re.sub(rb"//.*", b"", content).strip():
        raise ValueError(f"{path} is empty, but should hold OpenQASM or QPY.")
    form = "QPY" if content.startswith(b"QISKIT") else "UTF-8 text or QPY"
    try:
        if form == "QPY":
            circuits = qpy.load(io.BytesIO(content))
        elif _OPENQASM_2.match(text := content.decode("utf-8-sig")):
            form = "OpenQASM 2"
            circuits = [_parse_qasm2(text, Path(path).parent)]
        else:
            form = "OpenQASM 3"
            circuits = [qasm3.loads(text)]
    except Exception as error:  # The three parsers share no narrower class.
        raise ValueError(f"{path} is not valid {form}: {_reason(error)}") from error
    if len(circuits) != 1:
        raise ValueError(f"{path} holds {len(circuits)} circuits. Save exactly one in the file.")
    if not circuits[0].num_qubits:
        raise ValueError(f"{path} declares no qubits. Is it truncated?")
    return circuits[0]


def _parse_qasm2(text: str, folder: Path) -> QuantumCircuit:
    # Qiskit writes gates such as sx and swap without defining them. A file's own definition wins.
    defined = re.findall(r"\bgate\s+(\w+)", re.sub("//.*", "", text))
    extra = [gate for gate in qasm2.LEGACY_CUSTOM_INSTRUCTIONS if gate.name not in defined]
    return qasm2.loads(
        text,
        include_path=[folder],
        custom_instructions=extra,
        custom_classical=qasm2.LEGACY_CUSTOM_CLASSICAL,
    )


def _reason(error: BaseException) -> str:
    """One line on why parsing failed. OpenQASM 3's syntax errors have only a token, in a cause."""
    for detail in getattr(error.__cause__, "args", ()):
        if token := getattr(detail, "offendingToken", None):
            return f"unexpected {token.text[:40]!r} on line {token.line}."
    return " ".join(str(getattr(error, "message", error)).split())[:300] or type(error).__name__


def make_body(
    circuit: Any, measured: Any, mixed: Any, inputs: Any = None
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
    if both := set(inputs) & set(mixed):
        raise ValueError(f"Qubit {min(both)} is in both inputs and mixed. It can be only one.")
    body = Body(
        _without_final_measurements(inline_custom(circuit)),
        tuple(end[qubit] for qubit in measured),
        tuple(start[qubit] for qubit in inputs),
        tuple(start[qubit] for qubit in mixed),
        placed=layout is not None,
    )
    return body, inputs + measured


def _without_final_measurements(circuit: QuantumCircuit) -> QuantumCircuit:
    """A copy without the measurements whose qubit and outcome are never used again.

    Qiskit's ``remove_final_measurements`` also removes those that a later condition reads.
    """
    if "measure" not in circuit.count_ops():
        return circuit.copy()
    kept = []
    used: set[Any] = set()
    for step in reversed(circuit.data):
        if step.name == "measure" and used.isdisjoint(step.qubits + step.clbits):
            continue
        kept.append(step)
        if step.name == "measure":
            used.update(step.qubits)
        elif step.name != "barrier":
            used.update(step.qubits, step.clbits, _tested_bits(step.operation))
    if circuit.layout is not None and len(kept) < len(circuit.data):
        raise ValueError(
            "The circuit was transpiled with its final measurements, so the transpiler may have "
            "dropped gates that only other bases reveal. Pass the circuit from before transpiling, "
            "or transpile it without final measurements."
        )
    stripped = circuit.copy_empty_like()
    for step in reversed(kept):
        stripped.append(step, copy=False)
    return stripped


def _tested_bits(operation: Any) -> Iterator[Clbit]:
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


def digest(circuit: QuantumCircuit) -> str:
    """A hash of what the circuit does, free of the names and ids that Qiskit makes up."""
    return hashlib.sha256(repr((circuit.num_qubits, list(_describe(circuit)))).encode()).hexdigest()


def _describe(circuit: QuantumCircuit) -> Iterator[Any]:
    place = {bit: i for bits in (circuit.qubits, circuit.clbits) for i, bit in enumerate(bits)}
    for step in circuit.data:
        operation = step.operation
        yield [place[bit] for bit in step.qubits + step.clbits]
        if step.is_control_flow():
            # Bits print their register and index, and variables a random id.
            test = [getattr(operation, key, None) for key in ("condition", "target")]
            if step.name == "for_loop":
                test = list(operation.params[0])
            elif step.name == "switch_case":
                test += [values for values, _ in operation.cases_specifier()]
            yield step.name, re.sub(r"UUID\(.*?\)|uid=\d+", "", repr(test))
            yield [list(_describe(block)) for block in operation.blocks]
        elif any(isinstance(value, np.ndarray) for value in step.params):
            yield step.name, [np.asarray(value).tobytes() for value in step.params]
        elif not step.is_standard_gate() and getattr(operation, "definition", None) is not None:
            yield float(operation.definition.global_phase), list(_describe(operation.definition))
        else:
            yield step.name, step.label, [str(value) for value in step.params]
            if not hasattr(operation, "definition"):  # A Clifford, or an annotated operation.
                yield repr(operation)
