"""The layers that the benchmarks and tests of ``compare`` and ``learn_layer`` share."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import Clifford, random_clifford, random_unitary
from qiskit_aer import AerSimulator
from qiskit_aer.noise import (
    NoiseModel,
    ReadoutError,
    amplitude_damping_error,
    depolarizing_error,
    pauli_error,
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


def damped_cz(damping, steps=4):
    """A CZ in steps, with both qubits decaying all the while."""
    circuit, decay = QuantumCircuit(2), amplitude_damping_error(1 - (1 - damping) ** (1 / steps))
    for _ in range(steps):
        circuit.cp(np.pi / steps / 2, 0, 1)
        for qubit in range(2):
            circuit.append(decay.to_quantumchannel().to_instruction(), [qubit])
        circuit.cp(np.pi / steps / 2, 0, 1)
    return circuit


def after_flips(gate, chance):
    """A circuit whose qubits are each flipped first, with this chance."""
    circuit, flip = gate.copy_empty_like(), pauli_error([("X", chance), ("I", 1 - chance)])
    for qubit in range(gate.num_qubits):
        circuit.append(flip.to_quantumchannel().to_instruction(), [qubit])
    return circuit.compose(gate)


def badly_started(circuit, chance, snapshots, seed, **options):
    """Each qubit starts in 1 with this chance, in the calibration too. Readout is perfect.

    Starting in 1 prepares the opposite eigenstate, so it amounts to a wrong bit in the record.
    """
    rng, width = np.random.default_rng(seed), circuit.num_qubits
    record = measure(circuit, snapshots, rng, **options)
    wrong = (rng.random(record.bits.shape) < chance) & (np.arange(2 * width) < width)
    calibration = qj.Calibration(tuple(rng.binomial(snapshots, chance, width)), snapshots)
    ends = {"inputs": record.inputs, "outputs": record.outputs}
    return qj.ChannelShadow(record.bases, record.bits ^ wrong, calibration=calibration, **ends)


def weak_neighbours(width, snapshots, seed, *, classical):
    """Each output copies its input's bit, and flips with chance 3% if the next input is 1."""
    rng = np.random.default_rng(seed)
    bases = rng.integers(2 * classical, 3, (snapshots, 2 * width), np.uint8)
    prepared, collapsed, coins = rng.integers(2, size=(3, snapshots, width), dtype=np.uint8)
    bits = np.where(bases[:, :width] == 2, prepared, collapsed)
    bits ^= np.roll(bits, -1, axis=1) & (rng.random(bits.shape) < 0.03)
    bits = np.hstack([prepared, np.where(bases[:, width:] == 2, bits, coins)])
    return qj.ChannelShadow(bases, bits, inputs=range(width), outputs=range(width))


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
