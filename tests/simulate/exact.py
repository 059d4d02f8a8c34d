"""Exact outcome probabilities from ``qiskit.quantum_info``, and a test of samples against them."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import DensityMatrix, Kraus, Statevector
from scipy.stats import chi2, chi2_contingency
from scipy.stats.contingency import crosstab

from qiskit_junta.simulate import DirectSampler, Task
from qiskit_junta.simulate.noise import Noise

LABELS = "+-rl01"
DEPHASE = Kraus([np.diag([1, 0]), np.diag([0, 1])])
FALSE_ALARM = 1e-7


def direct_sampler(circuit, prepared, measured, mixed=(), noise_model=None):
    noise = None if noise_model is None else Noise(noise_model)
    return DirectSampler(Task(circuit, prepared, measured, mixed), noise)


def probabilities(circuit, prepared, measured, codes, bases):
    """The distribution of sum(bit[i] << i) for one setting."""
    start = ["0"] * circuit.num_qubits
    for qubit, code in zip(prepared, codes, strict=True):
        start[qubit] = LABELS[code]
    rotation = QuantumCircuit(circuit.num_qubits)
    for qubit, basis in zip(measured, bases, strict=True):
        if basis == 1:
            rotation.sdg(qubit)
        if basis != 2:
            rotation.h(qubit)
    label = "".join(reversed(start))
    if not {"reset", "measure", "kraus", "quantum_channel", "initialize"} & set(
        circuit.count_ops()
    ):
        return (
            Statevector.from_label(label).evolve(circuit).evolve(rotation).probabilities(measured)
        )
    state = DensityMatrix.from_label(label)
    for step in circuit.data:
        qubits = [circuit.find_bit(qubit).index for qubit in step.qubits]
        if step.name == "reset":
            state = state.reset(qubits)
        elif step.name == "initialize":
            state = state.reset(qubits).evolve(step.operation.definition.data[-1].operation, qubits)
        else:
            state = state.evolve(DEPHASE if step.name == "measure" else step.operation, qubits)
    return state.evolve(rotation).probabilities(measured)


def histogram(bits):
    return np.bincount(bits @ (1 << np.arange(bits.shape[1])), minlength=2 ** bits.shape[1])


def assert_drawn_from(bits, odds):
    """Pearson's test, with rare outcomes pooled; an impossible outcome fails at once."""
    counts, expected = histogram(bits), odds * len(bits)
    assert not counts[odds < 1e-14].any()
    rare = expected < 20
    counts = np.append(counts[~rare], counts[rare].sum())
    expected = np.append(expected[~rare], expected[rare].sum())
    statistic = ((counts - expected) ** 2 / np.maximum(expected, 20)).sum()
    assert chi2.sf(statistic, len(counts)) > FALSE_ALARM


def assert_exact(sampler, circuit, prepared, measured, seed=0, settings=4, shots=4000):
    """Check the shots of a few random settings, which are sampled together."""
    rng = np.random.default_rng(seed)
    states = rng.integers(6, size=(settings, len(prepared)), dtype=np.uint8)
    bases = rng.integers(3, size=(settings, len(measured)), dtype=np.uint8)
    bits = sampler.sample(states, bases, shots, rng).reshape(settings, shots, -1)
    for outcomes, codes, row in zip(bits, states, bases, strict=True):
        assert_drawn_from(outcomes, probabilities(circuit, prepared, measured, codes, row))


def assert_same_distribution(first, second):
    """Pearson's two-sample test on the rows of two tables, with rare rows pooled."""
    _, cell = np.unique(np.vstack([first, second]), axis=0, return_inverse=True)
    cell = np.where(np.bincount(cell)[cell] < 40, -1, cell)
    table = crosstab(np.arange(len(cell)) < len(first), cell).count
    assert table.shape[1] > 1
    assert chi2_contingency(table).pvalue > FALSE_ALARM
