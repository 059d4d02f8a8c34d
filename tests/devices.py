"""Records as real devices give them: few settings, lopsided readout, and an imperfect start."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, ReadoutError, pauli_error

import qiskit_junta as qj


def lopsided_readout(zero_as_one=0.01, one_as_zero=0.03):
    noise = NoiseModel()
    matrix = [[1 - zero_as_one, zero_as_one], [one_as_zero, 1 - one_as_zero]]
    noise.add_all_qubit_readout_error(ReadoutError(matrix))
    return AerSimulator(noise_model=noise)


def on_device(circuit, settings, shots, seed, backend=None, **options):
    backend = backend or lopsided_readout()
    return qj.measure_state(
        circuit, settings * shots, shots_per_setting=shots, backend=backend, seed=seed, **options
    )


def ghz_circuit(qubits, width):
    circuit = QuantumCircuit(width)
    circuit.h(qubits[0])
    circuit.cx(qubits[0], qubits[1:])
    return circuit


def starting_badly(circuit, chance):
    """Each qubit starts in 1 with this chance."""
    noisy = QuantumCircuit(circuit.num_qubits)
    for qubit in range(circuit.num_qubits):
        noisy.append(pauli_error([("X", chance), ("I", 1 - chance)]), [qubit])
    return noisy.compose(circuit)


def calibrated_with(record, chance, seed, shots=10**6):
    """With the calibration that a perfect readout gets when qubits start in 1 with this chance."""
    measured = record.num_qubits - record.num_inputs
    flips = np.random.default_rng(seed).binomial(shots, chance, measured)
    return record.with_calibration(qj.Calibration(tuple(flips), shots))
