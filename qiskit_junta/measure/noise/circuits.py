"""Reading a user's layer, and the errors to inject after it."""

import numpy as np
from qiskit.circuit import CircuitInstruction, Instruction, QuantumCircuit
from qiskit.exceptions import QiskitError
from qiskit.quantum_info import Kraus, Operator, Pauli
from qiskit_aer.noise import PauliLindbladError

from ...data.clifford_layer import Block, CliffordLayer
from ...simulate.aer_adapter import error_of
from ...simulate.circuits import inline_custom
from ...simulate.error_matrices import error_matrix
from ...simulate.gates import INERT
from ...simulate.operations import MAX_NOISY_GATE, kraus_operators, transfer_matrix
from ..template import Body
from .frames import END_OF_COPY

_ROUNDING = 1e-8  # of an entry of a transfer matrix
_OTHERWISE = "For any other circuit, use measure_channel and compare."


def clifford_layer(body: Body) -> CliffordLayer:
    """The body's blocks, if it is Clifford gates on disjoint pairs of its measured wires."""
    circuit, qubit_of = body.circuit, {wire: qubit for qubit, wire in enumerate(body.measured)}
    steps = [
        (step, [qubit_of.get(circuit.find_bit(bit).index, -1) for bit in step.qubits])
        for step in circuit.data
        if step.name not in INERT
    ]
    if body.inputs != body.measured or any(-1 in qubits for _, qubits in steps):
        raise ValueError(
            "The layer had to be routed, so it cannot be repeated. Put its gates on the device's "
            "couplers, with initial_layout if need be."
        )
    joined = {qubit: {qubit} for qubit in qubit_of.values()}
    for _, qubits in steps:
        group = set().union(*(joined[qubit] for qubit in qubits))
        if len(group) > 2:
            raise ValueError(
                f"The layer's gates join qubits {', '.join(map(str, sorted(group)))}, but a layer "
                f"has gates on disjoint pairs. Measure each layer by itself. {_OTHERWISE}"
            )
        joined |= dict.fromkeys(group, group)
    contents: dict[tuple[int, ...], list] = {tuple(sorted(group)): [] for group in joined.values()}
    for step, qubits in steps:
        contents[tuple(sorted(joined[qubits[0]]))].append((step, qubits))
    return CliffordLayer(tuple(_block(*item) for item in contents.items()))


def _block(qubits: tuple[int, ...], steps: list[tuple[CircuitInstruction, list[int]]]) -> Block:
    where = f"qubit{'s' * (len(qubits) > 1)} {', '.join(map(str, qubits))}"
    unitary = Operator(np.eye(2 ** len(qubits)))
    for step, its_qubits in steps:
        try:
            gate = Operator(step.operation)
        except QiskitError as error:
            raise ValueError(
                f"The layer has {step.name} on {where}, which is no Clifford gate. Errors to "
                f"simulate go in inject. {_OTHERWISE}"
            ) from error
        unitary = unitary.compose(gate, [qubits.index(qubit) for qubit in its_qubits])
    transfer = transfer_matrix([unitary.data])
    if abs(transfer - transfer.round()).max() > _ROUNDING:
        raise ValueError(
            f"The layer is not Clifford on {where}. Errors to simulate go in inject. {_OTHERWISE}"
        )
    images = np.arange(len(transfer)) @ transfer.round().astype(int)
    name = "+".join(dict.fromkeys(step.name for step, its in steps if len(its) > 1)) or "qubit"
    return Block(name, qubits, tuple(images.tolist()))


def as_channels(inject: QuantumCircuit, width: int) -> QuantumCircuit:
    """The errors to inject as ``kraus`` instructions, to which no noise model adds its own."""
    if not isinstance(inject, QuantumCircuit) or inject.num_qubits > width or inject.parameters:
        raise ValueError(
            f"inject must be a QuantumCircuit on at most the layer's {width} qubits, with its "
            "parameters bound."
        )
    channels = QuantumCircuit(width)
    _add_channels(channels, inject, list(range(inject.num_qubits)))
    return channels


def _add_channels(channels: QuantumCircuit, circuit: QuantumCircuit, wires: list[int]) -> None:
    def add(operators: list[np.ndarray], qubits: list[int]) -> None:
        channels.append(Instruction("kraus", len(qubits), 0, operators), qubits, copy=False)

    for step in circuit.data:
        qubits = [wires[circuit.find_bit(bit).index] for bit in step.qubits]
        operation, error = step.operation, error_of(step.operation)
        if step.name in INERT:
            continue
        if isinstance(error, PauliLindbladError) and error.is_cptp():
            for pauli, rate in zip(error.generators, error.rates, strict=True):
                if len(places := np.flatnonzero(pauli.x | pauli.z)):
                    _check_narrow(step.name, len(places))
                    add(_pauli_error(pauli[places.tolist()], rate), [qubits[i] for i in places])
        elif error is not None:
            _check_narrow(step.name, len(qubits))
            add(list(kraus_operators(error_matrix(error))), qubits)
        elif step.clbits or step.is_control_flow():
            raise ValueError(f"inject holds {step.name}, but takes only gates and Aer's errors.")
        elif len(qubits) > 2 and getattr(operation, "definition", None) is not None:
            _add_channels(channels, inline_custom(operation.definition), qubits)
        else:
            _check_narrow(step.name, len(qubits))
            add([step.matrix] if step.is_standard_gate() else Kraus(operation).data, qubits)


def _check_narrow(name: str, width: int) -> None:
    if width > MAX_NOISY_GATE:
        raise ValueError(
            f"inject has {name} on {width} qubits, above the {MAX_NOISY_GATE} allowed."
        )


def _pauli_error(pauli: Pauli, rate: float) -> list[np.ndarray]:
    """The Kraus operators of one Pauli-Lindblad generator."""
    chance, matrix = -np.expm1(-2 * rate) / 2, pauli.to_matrix()
    return [np.sqrt(1 - chance) * np.eye(len(matrix), dtype=complex), np.sqrt(chance) * matrix]


def with_injected(template: QuantumCircuit, errors: QuantumCircuit) -> QuantumCircuit:
    """A compiled template, with the errors at the end of each copy."""
    changed = template.copy_empty_like()
    for step in template.data:
        if step.name == "barrier" and step.label == END_OF_COPY:
            changed.compose(errors, range(errors.num_qubits), inplace=True, copy=False)
        changed.append(step, copy=False)
    return changed
