"""Between Qiskit's states and channels, and our matrices and values."""

from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.exceptions import QiskitError
from qiskit.quantum_info import Choi, DensityMatrix, StabilizerState, partial_trace

from ..simulate.circuits import read_circuit
from .transforms import num_digits, to_matrix


def as_density_matrix(state: Any, max_qubits: int) -> np.ndarray:
    """The matrix of a ``DensityMatrix``, ``Statevector``, ``StabilizerState``, circuit or array."""
    if isinstance(state, StabilizerState):
        state = state.clifford.to_circuit()
    ancillas = range(0)
    if isinstance(state, QuantumCircuit):
        user = read_circuit(state).compact()
        state, ancillas = user.circuit, range(user.num_qubits, user.circuit.num_qubits)
    width = getattr(state, "num_qubits", None) or (max(np.shape(state), default=1) - 1).bit_length()
    if width > max_qubits:
        raise ValueError(f"The state has {width} qubits, above the limit of {max_qubits}.")
    try:
        state = partial_trace(DensityMatrix(state), ancillas) if ancillas else DensityMatrix(state)
    except (QiskitError, TypeError) as error:
        raise ValueError(f"Cannot read this {type(state).__name__} as a state: {error}") from error
    if not state.num_qubits:
        raise ValueError(f"Expected a state of qubits, not one of dimensions {state.dims()}.")
    if not np.isfinite(state.data).all() or not state.is_valid():
        raise ValueError(
            "A state must be Hermitian and positive with trace 1, and this one (of trace "
            f"{state.trace().real:.6g}) is not."
        )
    return state.data


def to_choi(values: np.ndarray, num_outputs: int) -> Choi:
    """The channel whose Choi state has these values, with the outputs as the lowest digits."""
    num_inputs = num_digits(values) - num_outputs
    input_dims, output_dims = (2,) * num_inputs or (1,), (2,) * num_outputs
    return Choi(to_matrix(values) * 2**num_inputs, input_dims, output_dims)
