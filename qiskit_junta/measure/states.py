"""States that are given as a vector or a matrix, in place of a circuit."""

import numpy as np
from qiskit.circuit import QuantumCircuit
from qiskit.circuit.library import StatePreparation
from qiskit.quantum_info import DensityMatrix, Statevector

from ..common.checks import check_qubits
from .circuits import make_body
from .options import Qubits, State
from .template import Body

# Qiskit keeps each amplitude of a gate as a Python object: about 1 GB at this many qubits.
MAX_QUBITS = 22
# Smaller eigenvalues are rounding errors, and no feasible number of shots would show them.
_NEGLIGIBLE = 1e-13


def state_body(
    state: State, qubits: Qubits | None, mixed: Qubits | str
) -> tuple[Body, tuple[int, ...]]:
    """``make_body`` for a circuit, a ``Statevector`` or a ``DensityMatrix``."""
    if not isinstance(state, Statevector | DensityMatrix):
        return make_body(state, qubits, mixed)
    kind = type(state).__name__
    if mixed is not None and tuple(mixed):
        raise ValueError(f"mixed is for circuits. A {kind} already gives the state of every qubit.")
    if not state.num_qubits:
        raise ValueError(f"The {kind} has dimensions {state.dims()}, but must be of qubits.")
    most = MAX_QUBITS if isinstance(state, Statevector) else MAX_QUBITS // 2
    if state.num_qubits > most:
        raise ValueError(
            f"The {kind} has {state.num_qubits} qubits, above the limit of {most}. "
            "Pass the circuit that prepares it."
        )
    if not (np.isfinite(state.data).all() and state.is_valid()):
        raise ValueError(f"The {kind} is not a state: it must be positive, with a trace of 1.")
    qubits = range(state.num_qubits) if qubits is None else qubits
    qubits = check_qubits("qubits", qubits, width=state.num_qubits)
    amplitudes = state.data if isinstance(state, Statevector) else _purified(state)
    gate = StatePreparation(amplitudes / np.linalg.norm(amplitudes))
    circuit = QuantumCircuit(gate.num_qubits)
    circuit.append(gate, circuit.qubits, copy=False)
    return make_body(circuit, qubits, ())


def _purified(state: DensityMatrix) -> np.ndarray:
    """A pure state whose lowest qubits are in this state, with the fewest further qubits."""
    weights, vectors = np.linalg.eigh(state.data)
    rank = int((weights > _NEGLIGIBLE).sum())
    kept = 1 << (rank - 1).bit_length()
    return (vectors[:, -kept:] * np.sqrt(weights[-kept:].clip(0))).T.ravel()
