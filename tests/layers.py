"""The layers that the benchmarks and tests of ``compare`` and ``learn_layer`` share."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import Clifford, random_clifford, random_unitary
from qiskit_aer import AerSimulator
from qiskit_aer.noise import (
    NoiseModel,
    ReadoutError,
    depolarizing_error,
    thermal_relaxation_error,
)

import qiskit_junta as qj

WIDTH = 156


def measure(circuit, snapshots, seed, **options):
    """Every qubit as an input and as an output."""
    qubits = range(circuit.num_qubits)
    return qj.measure_channel(
        circuit, snapshots, inputs=qubits, outputs=qubits, seed=seed, **options
    )


def named(rotations):
    return {(rotation.label, rotation.qubits) for rotation in rotations}


def coupled_idle_layer(angle, seed, width=WIDTH):
    """Three ZZ couplings between random pairs, and their names."""
    pairs = np.sort(np.random.default_rng(seed).permutation(width)[:6].reshape(3, 2)).tolist()
    circuit = QuantumCircuit(width)
    for pair in pairs:
        circuit.rzz(angle, *pair)
    return circuit, {("ZZ", tuple(pair)) for pair in pairs}


def cz_layer(gates=60, width=WIDTH):
    circuit = QuantumCircuit(width)
    for gate in range(gates):
        circuit.cz(2 * gate, 2 * gate + 1)
    return circuit


def noisy_device(layer, seed):
    """A simulator whose gates and readouts each have their own error, spread as on a real chip.

    The medians are 0.7% of depolarising a CZ, with relaxation besides, and 1% and 2% for readout.
    """
    rng, model = np.random.default_rng(seed), NoiseModel()
    relaxation = thermal_relaxation_error(150, 100, 0.3)
    for step in layer.data:
        error = depolarizing_error(0.007 * rng.lognormal(0, 0.6), 2)
        pair = [layer.find_bit(qubit).index for qubit in step.qubits]
        model.add_quantum_error(error.compose(relaxation.tensor(relaxation)), step.name, pair)
    for qubit in range(layer.num_qubits):
        up, down = np.array([0.01, 0.02]) * rng.lognormal(0, 0.6)
        model.add_readout_error(ReadoutError([[1 - up, up], [down, 1 - down]]), [qubit])
    return AerSimulator(noise_model=model)


def brickwork(width, seed, *, clifford, depth=2):
    rng, circuit = np.random.default_rng(seed), QuantumCircuit(width)
    for layer in range(depth):
        for qubit in range(layer % 2, width - 1, 2):
            if clifford:
                circuit.compose(
                    random_clifford(2, rng).to_circuit(), [qubit, qubit + 1], inplace=True
                )
            else:
                circuit.unitary(random_unitary(4, rng), [qubit, qubit + 1])
    return circuit


def clifford_cones(circuit):
    """Each output's true inputs, from the tableau of the inverse."""
    inverse, width = Clifford(circuit).adjoint(), circuit.num_qubits
    acts = (inverse.x | inverse.z).reshape(2, width, width).any(axis=0)
    return [tuple(np.flatnonzero(row).tolist()) for row in acts]


def brickwork_cones(width):
    """Each output's inputs in two layers of generic gates, on an even number of qubits."""
    starts = [2 * ((qubit - 1) // 2) for qubit in range(width)]
    return [tuple(range(max(start, 0), min(start + 4, width))) for start in starts]


def ghz_among_idle(width, size):
    circuit = QuantumCircuit(width)
    circuit.h(0)
    circuit.cx(0, range(1, size))
    return circuit
