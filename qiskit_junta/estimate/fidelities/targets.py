"""Reading the states, circuits and unitaries that users name as targets."""

import contextlib
import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import stim
from qiskit import QuantumCircuit
from qiskit.circuit import Operation
from qiskit.exceptions import QiskitError
from qiskit.quantum_info import Clifford, Operator, StabilizerState, Statevector

from ...common.checks import check_qubits
from ...common.errors import Option, OptionError
from ...paulis.states import as_density_matrix
from ...paulis.table import QUBITS
from ...simulate.circuits import UserCircuit, read_circuit
from ...simulate.clifford import stim_text
from ...simulate.dense import fuse
from ...simulate.mps import matrix_product_state
from ...simulate.operations import Declined
from ...simulate.ordering import chain_order
from ...simulate.parts import Part, split
from ...simulate.wiring import Wiring
from .base import Target
from .chains import ChainTarget
from .stabilizers import StabilizerTarget

PLAN_NAME = "fidelity"
_MAX_STABILIZER = 4096  # Qubits: a shot can then take a tenth of a second.
_MAX_CHAIN = 500  # Qubits: the chance of a setting, times that of its bits, must not underflow.
_MAX_VECTOR = 24  # Qubits of a statevector: 256 MB.
_MAX_ENTRIES = 2**24  # Of a chain's matrices: 128 MB.
_SAME_STATE = 1e-6  # A distance between statevectors, of which Stim's has single precision.
_SIMULATION_BUDGET = 2**16  # The sum of the squared bonds, at any moment of the circuit.
_ROUNDING = 1e-12  # A smaller singular value, in a state of norm 1, is zero.


@dataclass(frozen=True)
class Placed:
    """A target on a record's qubits. Its own are the inputs, then the outputs."""

    target: Target
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]

    @property
    def plan_description(self) -> str:
        """What the provenance says of a record that this target's plan measured."""
        labels = repr((self.inputs, self.outputs)).encode()
        return f"{PLAN_NAME} {hashlib.sha256(labels + self.target.signature).hexdigest()[:16]}"


def place(
    target: Any, qubits: Iterable[int] | None, inputs: Sequence[int], outputs: Sequence[int]
) -> Placed:
    """Read a target for a record with these inputs and outputs. A state has no inputs."""
    labels = tuple(sorted(outputs)) if qubits is None else check_qubits("qubits", qubits)
    if not labels:
        raise ValueError("A fidelity takes at least one qubit.")
    if not inputs:
        return Placed(_state(target, len(labels)), (), labels)
    if qubits is None and not set(inputs) <= set(outputs):
        if len(inputs) != len(outputs):
            raise OptionError(
                f"No unitary takes {len(inputs)} inputs to {len(outputs)} other qubits. Pass ",
                Option("qubits"),
                " to say which outputs the target acts on.",
            )
        wire_of = {qubit: wire for wire, qubit in enumerate(sorted(inputs))}
    else:
        wire_of = {qubit: wire for wire, qubit in enumerate(labels) if qubit in inputs}
    if not wire_of:
        raise ValueError("None of the target's qubits is one of the channel's inputs.")
    circuit = _choi_circuit(target, list(wire_of.values()), len(labels))
    choi = _from_circuit(circuit, len(wire_of) + len(labels), "unitary")
    return Placed(choi, tuple(wire_of), labels)


def _check_width(width: int, wanted: int) -> None:
    if width != wanted:
        raise OptionError(
            f"The target has {width} qubits, but is compared with {wanted}. Pass ",
            Option("qubits"),
            " to say which.",
        )


def _state(target: Any, width: int) -> Target:
    if isinstance(target, StabilizerState):
        target = target.clifford
    if isinstance(target, Clifford):
        _check_width(target.num_qubits, width)
        _check_limit("stabilizer state", width, _MAX_STABILIZER)
        return StabilizerTarget.from_generators(target.stab_x, target.stab_z, target.stab_phase)
    if isinstance(target, QuantumCircuit):
        return _from_circuit(_gates_only(target, width).circuit, width, "pure")
    amplitudes = _amplitudes(target, "pure")
    _check_width(len(amplitudes).bit_length() - 1, width)
    return _from_amplitudes(amplitudes)


def _gates_only(circuit: QuantumCircuit, width: int) -> UserCircuit:
    user = read_circuit(circuit).compact()
    _check_width(user.num_qubits, width)
    if user.circuit.has_control_flow_op():
        raise ValueError("The target has control flow, so it is not one pure state or unitary.")
    return user


def _choi_circuit(target: Any, input_wires: list[int], width: int) -> QuantumCircuit:
    """The circuit of a unitary's Choi state: a partner for each input, then its own qubits."""
    if isinstance(target, QuantumCircuit):
        user = _gates_only(target, width)
        user.check_channel(range(width))
        gate, input_wires = user.circuit, [user.start[wire] for wire in input_wires]
    else:
        gate = _as_gate(target)
        _check_width(gate.num_qubits, width)
    partners = len(input_wires)
    circuit = QuantumCircuit(partners + gate.num_qubits, gate.num_clbits)
    circuit.h(range(partners))
    circuit.cx(range(partners), [partners + wire for wire in input_wires])
    return circuit.compose(gate, range(partners, circuit.num_qubits))


def _as_gate(target: Any) -> Operation:
    if isinstance(target, Operation):
        return target
    try:
        operator = Operator(target)
        if operator.num_qubits and operator.is_unitary():
            return operator.to_instruction()
    except (QiskitError, TypeError, ValueError) as error:
        cause = f"Cannot read this {type(target).__name__} as a unitary: {error}"
        raise ValueError(cause) from error
    raise ValueError("The target of a channel must be a unitary on qubits, and this is not.")


def _from_circuit(circuit: QuantumCircuit, width: int, quality: str) -> Target:
    """The state of a circuit's first qubits. Any others are ancillas, which must end in 0.

    ``quality`` is what a mixed one should have been.
    """
    wiring = Wiring(circuit.num_qubits, ())
    try:
        wiring.extend(circuit, range(circuit.num_qubits))
        parts = split(wiring.operations, (), set(wiring.wire_of))
        if any(part.is_noisy or len(part.wires) > len(part.outputs) for part in parts):
            raise Declined(f"it has noise, a reset or a measurement, so it may not be {quality}")
        wire_of = wiring.wire_of
        return _as_stabilizers(parts, wire_of, width) or _as_chain(parts, wire_of, width)
    except Declined as reason:
        if circuit.num_qubits > QUBITS.max_dense:
            raise ValueError(f"Cannot simulate the target: {reason}.") from None
    amplitudes = _amplitudes(circuit, quality)
    _check_ancillas(np.linalg.norm(amplitudes[2**width :]))
    return _from_amplitudes(amplitudes[: 2**width])


def _check_ancillas(amplitude_of_one: float | np.floating) -> None:
    if amplitude_of_one > _SAME_STATE:
        raise ValueError(
            "The transpiled target does not leave the device's other qubits in 0. "
            "Pass the circuit from before transpiling."
        )


def _as_stabilizers(parts: list[Part], wire_of: list[int], width: int) -> StabilizerTarget | None:
    """The state of a circuit whose gates are Clifford, at least once neighbours are joined."""
    qubit_of = {wire: qubit for qubit, wire in enumerate(wire_of)}
    lines = [f"I {len(wire_of) - 1}"]
    for part in parts:
        operations = part.operations
        if not all(map(stim_text, operations)):
            operations = fuse(operations, 2)
        lines += [stim_text(step).format(*map(qubit_of.get, step.wires)) for step in operations]
    if not all(lines):
        return None
    _check_limit("stabilizer state", len(wire_of), _MAX_STABILIZER)
    tableau = stim.Tableau.from_circuit(stim.Circuit("\n".join(lines)))
    if len(tableau) > width:  # In canonical form, the last stabilizers are the ancillas' own Z.
        stabilizers = tableau.to_stabilizers(canonicalize=True)
        _check_ancillas(stabilizers[width:] != stim.Tableau(len(tableau)).to_stabilizers()[width:])
        tableau = stim.Tableau.from_stabilizers([s[:width] * s.sign for s in stabilizers[:width]])
    return _from_tableau(tableau)


def _from_tableau(tableau: stim.Tableau) -> StabilizerTarget:
    _, _, x, z, _, negative = tableau.to_numpy()
    return StabilizerTarget.from_generators(x, z, negative)


def _as_chain(parts: list[Part], wire_of: list[int], width: int) -> ChainTarget:
    _check_limit("matrix product state", len(wire_of), _MAX_CHAIN)
    sites: list[np.ndarray] = []
    order: list[int] = []
    for part in parts:
        wires = chain_order(part) if len(part.wires) > 1 else part.wires
        sites += [site[:, :, 0] for site in matrix_product_state(part, wires, _SIMULATION_BUDGET)]
        order += map(wire_of.index, wires)
    for ancilla in range(width, len(wire_of)):  # Its site is a matrix, which joins a neighbour.
        index = order.index(ancilla)
        order.remove(ancilla)
        zero, one = sites.pop(index).transpose(1, 0, 2)
        _check_ancillas(np.linalg.norm(one))
        if index:
            sites[index - 1] = sites[index - 1] @ zero
        else:
            sites[0] = np.tensordot(zero, sites[0], 1)
    return _from_sites(sites, order)


def _amplitudes(state: Any, quality: str) -> np.ndarray:
    """The checked statevector of a state in any dense form."""
    if isinstance(state, Statevector | np.ndarray | list | tuple) and np.ndim(state) == 1:
        width = len(state).bit_length() - 1
        _check_limit("statevector", width, _MAX_VECTOR)
        if width > QUBITS.max_dense:  # Too wide for a matrix.
            vector = Statevector(np.asarray(state, complex))
            if not vector.num_qubits or not vector.is_valid():
                raise ValueError("A statevector must have 2^n amplitudes and a norm of 1.")
            return vector.data
    matrix = as_density_matrix(state, QUBITS.max_dense)
    purity = np.square(abs(matrix)).sum()
    if purity < 1 - 1e-6:
        raise ValueError(
            f"The target must be {quality}, but its purity is {purity:.6g}. For a mixed state, "
            "give reduced_state to qiskit.quantum_info.state_fidelity."
        )
    column = matrix[:, matrix.diagonal().real.argmax()]
    return column / np.linalg.norm(column)


def _from_amplitudes(amplitudes: np.ndarray) -> Target:
    """A stabilizer state if it is one. Otherwise a chain, with qubit 0 at its right end."""
    with contextlib.suppress(ValueError):
        tableau = stim.Tableau.from_state_vector(amplitudes, endian="little")
        rounded = tableau.to_state_vector(endian="little")  # Stim takes near misses too.
        if np.linalg.norm(amplitudes - np.vdot(rounded, amplitudes) * rounded) < _SAME_STATE:
            return _from_tableau(tableau)
    sites: list[np.ndarray] = []
    rest = amplitudes.reshape(-1, 1)
    while len(rest) > 1:
        left, values, right = np.linalg.svd(rest.reshape(len(rest) // 2, -1), full_matrices=False)
        rank = np.count_nonzero(values > _ROUNDING)
        sites.insert(0, right[:rank].reshape(rank, 2, -1))
        _check_entries(sites)
        rest = left[:, :rank] * values[:rank]
    return _from_sites(sites, range(len(sites))[::-1])


def _from_sites(sites: list[np.ndarray], order: Sequence[int]) -> ChainTarget:
    _check_entries(sites)
    return ChainTarget.from_sites(sites, order)


def _check_entries(sites: list[np.ndarray]) -> None:
    if sum(site.size**2 for site in sites) > _MAX_ENTRIES:
        raise ValueError(
            "Cannot simulate the target: it is no stabilizer circuit, and too entangled for a "
            f"matrix product state, with bonds of {max(map(len, sites))} or more."
        )


def _check_limit(form: str, width: int, limit: int) -> None:
    if width > limit:
        raise ValueError(f"The target is a {form} of {width} qubits, above the limit of {limit}.")
