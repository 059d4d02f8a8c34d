"""Circuits, and noisy versions of them whose fidelity is known exactly."""

import math

import numpy as np
from qiskit import QuantumCircuit
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, ReadoutError, depolarizing_error


def noisy_device(gate_error, readout_error=0):
    """Depolarising noise after each CX and CZ, and bits that are misread at this rate."""
    model = NoiseModel()
    if gate_error:
        model.add_all_qubit_quantum_error(depolarizing_error(gate_error, 2), ["cx", "cz"])
    if readout_error:
        row = [1 - readout_error, readout_error]
        model.add_all_qubit_readout_error(ReadoutError([row, row[::-1]]))
    return AerSimulator(noise_model=model)


def ghz_circuit(width):
    circuit = QuantumCircuit(width)
    circuit.h(0)
    for qubit in range(1, width):
        circuit.cx(qubit - 1, qubit)
    return circuit


def w_circuit(width):
    """Each step leaves one share of the excitation behind, with two CX gates."""
    circuit = QuantumCircuit(width)
    circuit.x(0)
    for qubit in range(1, width):
        angle = math.acos(math.sqrt(1 / (width - qubit + 1)))
        circuit.ry(math.pi / 2 - angle, qubit)
        circuit.cx(qubit - 1, qubit)
        circuit.ry(angle - math.pi / 2, qubit)
        circuit.cx(qubit, qubit - 1)
    return circuit


def ghz_fidelity(width, strength):
    """With depolarising noise after each CX: the chance that the errors make a stabilizer.

    Each CX's error must have an X part that is the same on both qubits and as on those before, so
    only the first may have one. The Z parts must be even in all.
    """
    other = strength / 16
    first = np.array([1 - strength + 4 * other, 4 * other])  # By the parity of the Z part.
    later = np.array([1 - strength + 2 * other, 2 * other])
    total = first.sum() * later.sum() ** (width - 2)
    return (total + (first[0] - first[1]) * (later[0] - later[1]) ** (width - 2)) / 2
