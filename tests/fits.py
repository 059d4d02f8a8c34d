"""Circuits and Hamiltonians with known parameters, and their exact records."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.quantum_info import SparsePauliOp
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, depolarizing_error
from scipy.linalg import expm

import qiskit_junta as qj


def heisenberg(width, seed, far=()):
    """A chain with Z fields and far couplings, as {(label, qubits): size of 0.3 to 1}."""
    pairs = [*((q, q + 1) for q in range(width - 1)), *far]
    names = [("Z", (q,)) for q in range(width)] + [(2 * p, pair) for pair in pairs for p in "XYZ"]
    rng = np.random.default_rng(seed)
    sizes = rng.uniform(0.3, 1, len(names)) * rng.choice([-1, 1], len(names))
    return dict(zip(names, sizes, strict=True))


def operator_of(terms, width):
    return SparsePauliOp.from_sparse_list([(*name, size) for name, size in terms.items()], width)


def evolved(terms, width, time, shots, seed, error=None, **options):
    """The record of exp(-i H time), with this error on each qubit halfway through."""
    half = expm(-0.5j * time * operator_of(terms, width).to_matrix())
    circuit = QuantumCircuit(width)
    circuit.unitary(half, range(width))
    for qubit in range(width if error else 0):
        circuit.append(error.to_quantumchannel().to_instruction(), [qubit])
    circuit.unitary(half, range(width))
    return channel_record(circuit, shots, seed, **options)


def channel_record(circuit, shots, seed, **options):
    qubits = range(circuit.num_qubits)
    return qj.measure_channel(circuit, shots, inputs=qubits, outputs=qubits, seed=seed, **options)


def ansatz(width, depth=2):
    """Layers of RY, then RZZ and RXX on a brickwork. A channel's record fixes every angle."""
    angles = iter(ParameterVector("t", 2 * width * depth))
    circuit = QuantumCircuit(width)
    for layer in range(depth):
        for qubit in range(width):
            circuit.ry(next(angles), qubit)
        for qubit in range(layer % 2, width - 1, 2):
            circuit.rzz(next(angles), qubit, qubit + 1)
            circuit.rxx(next(angles), qubit, qubit + 1)
    return circuit


def state_ansatz(width):
    """RY, a layer of CX, RZ, and RXX between the pairs. A state's record fixes every angle."""
    angles = iter(ParameterVector("t", 2 * width))
    circuit = QuantumCircuit(width)
    for qubit in range(0, width - 1, 2):
        circuit.ry(next(angles), qubit)
        circuit.cx(qubit, qubit + 1)
        circuit.rz(next(angles), qubit + 1)
    for qubit in range(1, width - 1, 2):
        circuit.rxx(next(angles), qubit, qubit + 1)
    return circuit


def angles_for(circuit, seed):
    return np.random.default_rng(seed).uniform(0.3, 1.2, circuit.num_parameters)


def noisy_gates(rate=0.01):
    """A simulator on which every gate depolarises, also those that prepare and measure."""
    model = NoiseModel()
    model.add_all_qubit_quantum_error(depolarizing_error(rate, 1), ["ry", "rx", "sx"])
    model.add_all_qubit_quantum_error(depolarizing_error(rate, 2), ["rzz", "rxx", "cx"])
    return AerSimulator(noise_model=model)
