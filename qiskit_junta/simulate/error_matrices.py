"""Aer's errors as Pauli transfer matrices. Its own conversion takes seconds for a whole device."""

import functools

import numpy as np
from qiskit.circuit import CircuitInstruction
from qiskit.quantum_info import PTM, Kraus, Pauli
from qiskit_aer.noise import QuantumError

from .dense import Block
from .operations import Operation, check_noisy_width, transfer_matrix

_RESET = np.array([[[1, 0], [0, 0]], [[0, 1], [0, 0]]])  # Kraus operators


def error_matrix(error: QuantumError) -> np.ndarray:
    """An error's transfer matrix. Its terms repeat a few instructions, each converted once."""
    width = error.num_qubits
    check_noisy_width(width)
    if width > 2 or not isinstance(error, QuantumError):  # Not one of a device's errors.
        return PTM(error.to_quantumchannel()).data.real
    total = np.zeros((4**width, 4**width))
    for circuit, probability in zip(error.circuits, error.probabilities, strict=True):
        term = np.eye(4**width)
        for step in circuit.data:
            qubits = tuple(circuit.find_bit(qubit).index for qubit in step.qubits)
            if qubits:
                term = _embedded(_kraus_entries(step), qubits, width) @ term
        total += probability * term
    return total


def _kraus_entries(step: CircuitInstruction) -> bytes:
    if step.name == "kraus":
        operators = step.params
    elif step.name == "reset":
        operators = _RESET
    elif step.name == "pauli":
        operators = _pauli_matrix(*step.params)
    else:
        operators = step.matrix if step.is_standard_gate() else Kraus(step.operation).data
    return np.asarray(operators, complex).tobytes()


@functools.lru_cache(maxsize=1024)
def _pauli_matrix(label: str) -> np.ndarray:
    return Pauli(label).to_matrix()


@functools.lru_cache(maxsize=1024)
def _embedded(kraus_entries: bytes, qubits: tuple[int, ...], width: int) -> np.ndarray:
    """The transfer matrix of a channel on some of ``width`` qubits."""
    kraus = np.frombuffer(kraus_entries, complex).reshape(-1, 2 ** len(qubits), 2 ** len(qubits))
    identity = Operation(np.eye(4**width), tuple(range(width)), noisy=True)
    wires = tuple(width - 1 - qubit for qubit in reversed(qubits))  # Qubit 0 is the last digit.
    channel = Operation(transfer_matrix(kraus), wires, noisy=True)
    return Block(set(identity.wires), [identity, channel]).product().matrix
