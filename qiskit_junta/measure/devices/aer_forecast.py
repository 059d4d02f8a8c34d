"""Which of Aer's methods suits a template, and roughly how long one setting takes with it.

Times follow from counts of operations, so that the same call is cut into the same chunks on every
machine. The prices are those of one core of a recent server, and are rough.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from qiskit.circuit import CircuitInstruction, QuantumCircuit, Qubit
from qiskit_aer.noise import NoiseModel, QuantumError

from ...paulis.table import Z
from ...simulate.aer_adapter import ErrorTables
from ...simulate.eigenstates import PREPARE_ANGLES
from ...simulate.entanglement import factorising_work
from .aer_gates import SETTERS

MPS = "matrix_product_state"
_CLIFFORD = {"id", "x", "y", "z", "h", "s", "sdg", "sx", "sxdg", "cx", "cy", "cz", "swap", "ecr"}
_CLIFFORD |= {"pauli", "reset", "measure", "barrier", "delay"}
_ROUNDING = 1e-12  # of an angle that is a multiple of a quarter turn
_WIDE = 26  # qubits, above which a statevector is the last resort
_MAX_STATEVECTOR = 28  # qubits, unless the user names the method: 4 GB

# Seconds for:
_SETTING = 3e-4
_INSTRUCTION = 4e-6  # binding and running one, apart from its work on the state
_ERROR_LOOKUP = 1e-7  # for each error of the model, in finding that of one instruction
_ERROR_TERM = 1e-4  # handing one term of the noise model to Aer, which every job does anew
_AMPLITUDE = 5e-9  # in one gate
_BOND_CUBED = 6e-8  # in splitting two sites of a matrix product state
_TABLEAU_ENTRY = 3e-10  # in one measurement
_INSTRUCTION_BYTES = 600  # Aer holds a bound copy of the circuit for every setting of a job.


@dataclass(frozen=True)
class Forecast:
    """What running a template will take.

    Attributes:
        method: Aer's simulation method.
        qubits: How many Aer simulates.
        job_seconds: The time to start a job.
        state_seconds: The time to compute the state once.
        random: Whether each shot needs a state of its own, as under noise.
        setting_bytes: The memory that each setting of a job holds.
    """

    method: str
    qubits: int
    job_seconds: float
    state_seconds: float
    random: bool
    setting_bytes: int

    def setting_seconds(self, shots: int) -> float:
        """With very many shots, Aer computes a density matrix instead of a state for each."""
        return self.state_seconds * (min(shots, 2**self.qubits) if self.random else 1)

    def seconds(self, settings: int, shots: int) -> float:
        """The time of one job."""
        return self.job_seconds + settings * self.setting_seconds(shots)


def forecast(
    template: QuantumCircuit, noise: NoiseModel | None, asked: str, classical: ArrayLike = ()
) -> Forecast:
    """The forecast for the method that the user asked for or, if "automatic", for the quickest.

    ``classical`` flags the prepared wires that start in 0 or 1. As controls they entangle nothing.
    """
    method = suited_method(template, noise, asked)
    simulated = _light_cone(_with_bits(template, np.flatnonzero(classical)))
    qubits = simulated.num_qubits
    seconds = _state_seconds(simulated, method, qubits)
    if asked == "automatic" and method == MPS and _WIDE < qubits <= _MAX_STATEVECTOR:
        dense = _state_seconds(simulated, "statevector", qubits)
        if dense < seconds:
            method, seconds = "statevector", dense
    errors = [] if noise is None else list(ErrorTables(noise).quantum_errors())
    each = _INSTRUCTION + _ERROR_LOOKUP * len(errors)
    dynamic = template.has_control_flow_op() or "reset" in template.count_ops()
    return Forecast(
        method,
        qubits,
        job_seconds=_ERROR_TERM * sum(error.size for error in errors),
        state_seconds=_SETTING + each * len(template.data) + seconds,
        random=bool(errors) or dynamic,
        setting_bytes=_INSTRUCTION_BYTES * len(template.data),
    )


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
    crossings = np.zeros(circuit.num_qubits, int)
    for step in circuit.data:
        if len(step.qubits) > 1 and not step.is_directive():
            wires = [circuit.find_bit(qubit).index for qubit in step.qubits]
            standard = step.is_standard_gate() or step.is_controlled_gate()
            crossings[min(wires) : max(wires)] += 1 if standard else len(wires)
    return _num_used(circuit) > min(_WIDE, 10 + 3 * crossings.max())


def _with_bits(template: QuantumCircuit, places: np.ndarray) -> QuantumCircuit:
    """The template with these of its prepared wires set to a typical string of bits."""
    if not len(places):
        return template
    codes = 2 * Z + np.random.default_rng(0).integers(2, size=len(places))
    angles = dict(zip(places.tolist(), PREPARE_ANGLES[codes], strict=True))
    chosen = [angle for angle in template.parameters if angle.index // 2 in angles]
    return template.assign_parameters({a: angles[a.index // 2][a.index % 2] for a in chosen})


def _light_cone(template: QuantumCircuit) -> QuantumCircuit:
    """What Aer simulates: it drops the gates and qubits that can affect no measurement."""
    needed, steps = set[Qubit](), []
    for step in reversed(template.data):
        is_read = step.clbits or step.is_control_flow()
        if not step.is_directive() and (is_read or not needed.isdisjoint(step.qubits)):
            needed.update(step.qubits)
            steps.append(step)
    qubits = [qubit for qubit in template.qubits if qubit in needed]
    return QuantumCircuit.from_instructions(reversed(steps), qubits=qubits, clbits=template.clbits)


def _num_used(circuit: QuantumCircuit) -> int:
    return len({qubit for step in circuit.data if not step.is_directive() for qubit in step.qubits})


def _state_seconds(template: QuantumCircuit, method: str, qubits: int) -> float:
    if method == "stabilizer":
        return _TABLEAU_ENTRY * qubits**2 * template.count_ops().get("measure", 0)
    if method == MPS:
        return _BOND_CUBED * factorising_work(template)
    passes = qubits + template.num_nonlocal_gates()  # Aer fuses one-qubit gates into the others.
    doublings = {"automatic": qubits, "statevector": qubits, "density_matrix": 2 * qubits}
    return _AMPLITUDE * passes * 2.0 ** min(doublings.get(method, 0), 100)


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
