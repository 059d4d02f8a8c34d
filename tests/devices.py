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


def parity_with_a_bad_start(width, chance, shots, seed):
    """Qubit 0 starts in 1 with this chance, and then takes the parity of all. It alone is read."""
    circuit = starting_badly(QuantumCircuit(1), chance)
    circuit = QuantumCircuit(width).compose(circuit, [0])
    for control in range(1, width):
        circuit.cx(control, 0)
    ends = {"inputs": range(width), "outputs": [0], "plan": qj.classical_plan()}
    return calibrated_with(qj.measure_channel(circuit, shots, seed=seed, **ends), chance, seed)


def parity_error(channel, size):
    """The l2 error of a model's terms of Z, if the truth has only the parity's, of this size."""
    terms = [(t.value, len(t.label)) for t in channel.spectrum if set(t.label) == {"Z"}]
    own = sum(value for value, weight in terms if weight > channel.num_inputs)
    return np.sqrt(sum(value**2 for value, _ in terms) - own**2 + (own - size) ** 2)


def stepping(early, late, shots, seed):
    """One run's record of a channel that turns from one circuit into another halfway."""
    rng, qubits = np.random.default_rng(seed), range(early.num_qubits)
    ends = {"inputs": qubits, "outputs": qubits}
    both = [qj.measure_channel(each, shots // 2, seed=rng, **ends) for each in (early, late)]
    tables = (np.vstack([getattr(half, name) for half in both]) for name in ("bases", "bits"))
    return qj.ChannelShadow(*tables, **ends)
