"""Which of Aer's methods suits a template, and how large a task one setting is for it."""

from typing import NamedTuple

import numpy as np
from qiskit.circuit import CircuitInstruction, QuantumCircuit
from qiskit_aer.noise import NoiseModel, QuantumError

from ...simulate.aer_adapter import ErrorTables
from ...simulate.circuits import active_wires
from .aer_gates import SETTERS

MPS = "matrix_product_state"
_CLIFFORD = {"id", "x", "y", "z", "h", "s", "sdg", "sx", "sxdg", "cx", "cy", "cz", "swap", "ecr"}
_CLIFFORD |= {"pauli", "reset", "measure", "barrier", "delay"}
_ROUNDING = 1e-12  # of an angle that is a multiple of a quarter turn
_MAX_STATEVECTOR = 28  # qubits, unless the user names the method: 4 GB
_LEAST_STATE = 2**10  # entries: on a smaller state, an instruction takes no less time


class Size(NamedTuple):
    """What one setting takes at worst.

    Attributes:
        method: Aer's simulation method.
        qubits: How many are in use.
        operations: Instructions times the entries of the state, to compute it once.
        random: Whether each shot needs a state of its own, as under noise.
    """

    method: str
    qubits: int
    operations: int
    random: bool

    def states(self, settings: int, shots: int) -> int:
        """How often the state is computed. 2^qubits times cost as much as a density matrix."""
        return settings * (min(shots, 2**self.qubits) if self.random else 1)

    def work(self, settings: int, shots: int) -> int:
        return self.operations * self.states(settings, shots)


def size_of(template: QuantumCircuit, noise: NoiseModel | None, asked: str) -> Size:
    """The size under the method that the user asked for or, if "automatic", the one that suits."""
    method, qubits = suited_method(template, noise, asked), len(active_wires(template))
    if method == MPS:
        entries = 8 ** min(_crossings(template), qubits // 2)  # The largest bond, cubed.
    else:
        entries = {"stabilizer": qubits, "density_matrix": 4**qubits}.get(method, 2**qubits)
    noisy_gates = noise is not None and any(ErrorTables(noise).quantum_errors())
    dynamic = template.has_control_flow_op() or "reset" in template.count_ops()
    operations = len(template.data) * max(entries, _LEAST_STATE)
    return Size(method, qubits, operations, random=noisy_gates or dynamic)


def suited_method(template: QuantumCircuit, noise: NoiseModel | None, asked: str) -> str:
    """Aer's own choice ignores matrix product states, without which wide circuits fail."""
    if asked != "automatic" or SETTERS & set(template.count_ops()):
        return asked
    if all(map(_is_clifford, template.data)) and _is_clifford_noise(noise, template):
        return "stabilizer"
    if is_wide(template):
        return MPS
    return "statevector" if noise is None else "automatic"


def is_wide(circuit: QuantumCircuit) -> bool:
    """Whether a matrix product state, at 8^b a gate for b bits across a cut, beats 2^qubits."""
    return len(active_wires(circuit)) > min(_MAX_STATEVECTOR, 10 + 3 * _crossings(circuit))


def _crossings(circuit: QuantumCircuit) -> int:
    """The most bits of entanglement that gates can carry across one cut of the register."""
    crossings = np.zeros(circuit.num_qubits, int)
    for step in circuit.data:
        if len(step.qubits) > 1 and not step.is_directive():
            wires = [circuit.find_bit(qubit).index for qubit in step.qubits]
            standard = step.is_standard_gate() or step.is_controlled_gate()
            crossings[min(wires) : max(wires)] += 1 if standard else len(wires)
    return int(crossings.max())


def _is_clifford(step: CircuitInstruction) -> bool:
    if step.is_control_flow():
        blocks = step.operation.blocks  # A loop's variable may be any angle.
        return all(not block.parameters and all(map(_is_clifford, block.data)) for block in blocks)
    if step.name == "rz":  # The only unbound angles are the template's, which are Clifford.
        return step.is_parameterized() or abs(np.sin(2 * float(step.params[0]))) < _ROUNDING
    return step.name in _CLIFFORD


def _is_clifford_noise(noise: NoiseModel | None, template: QuantumCircuit) -> bool:
    if noise is None:
        return True
    tables = ErrorTables(noise)
    may_wait = "delay" in template.count_ops() or template.has_control_flow_op()
    if tables.has_passes() and may_wait:
        return False
    errors = [error for error in tables.quantum_errors() if isinstance(error, QuantumError)]
    return all(term.count_ops().keys() <= _CLIFFORD for error in errors for term in error.circuits)
