"""Random QAC0 circuits, and the distance D from a list of terms to their true channels."""

import itertools
from collections import defaultdict

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import Pauli, Statevector

import qiskit_junta as qj
from qiskit_junta.paulis.transforms import to_fourier

NUM_INPUTS, SNAPSHOTS = 20, 100_000
MAX_WORK = 1e11  # A thirtieth of the default, for both learners, to keep the benchmark short.
_LEAST_AMPLITUDES = 2**13  # The relative error of D^2 is then about 1%.


def instance(number):
    """Circuits of depth 2 and 3 by turns, whose cones go round from 6 to 16 inputs."""
    depth, cone = 2 + number % 2, 6 + number % 11
    widths = (2, 3) if depth == 3 else (3, 4) if cone < 13 else (4, 5)
    for seed in itertools.count(1000 * number):
        drawn = qj.qac0.random_circuit(
            NUM_INPUTS, (5 if depth == 3 else 4) * depth, depth, widths, seed=seed
        )
        if len(qj.qac0.analyze(*drawn).junta) == cone:
            return drawn


def record_of(number):
    circuit, inputs, output = instance(number)
    return qj.measure_channel(circuit, SNAPSHOTS, inputs=inputs, outputs=[output], seed=number)


class Truth:
    """Each output Pauli carried back to the inputs, as it acts on a few random vectors.

    The mean of |A v|^2 over such vectors is the sum of the squares of A's Pauli coefficients.
    """

    def __init__(self, number):
        analysis = qj.qac0.analyze(*instance(number))
        self.cone, width = analysis.junta, len(analysis.junta)
        place = {qubit: i for i, qubit in enumerate([*self.cone, analysis.output])}
        self.circuit = QuantumCircuit(width + 1)
        for gate in analysis.gates:
            if gate.in_cone:
                self.circuit.append(gate.operation, [place[qubit] for qubit in gate.qubits])
        self.total = max(width, _LEAST_AMPLITUDES.bit_length() - 1)
        phases = np.random.default_rng(number).random(2**self.total)
        self.vectors = np.exp(2j * np.pi * phases).reshape(-1, 2**width)
        self.images = {letter: self._image(letter, self.vectors) for letter in "XYZ"}

    def squared_distance(self, op):
        """D^2 to a ``SparsePauliOp`` with the output as qubit 0, and input i as qubit i + 1."""
        x, z, values = op.paulis.x, op.paulis.z, op.coeffs.real
        inside = [1 + qubit for qubit in self.cone]
        stray = np.delete(x | z, [0, *inside], axis=1).any(axis=1)
        letters = np.array(list("IXZY"))[x[:, 0] + 2 * z[:, 0]]
        total = np.sum(values[stray] ** 2)
        for letter, image in self.images.items():
            rows = (letters == letter) & ~stray
            model = self._apply(x[rows][:, inside], z[rows][:, inside], values[rows])
            total += np.mean(abs(image - model) ** 2)
        return float(total)

    def influence(self, qubit):
        """An operator's part that touches a qubit is a quarter of its commutators there."""
        index, bit = np.arange(self.vectors.shape[1]), 1 << self.cone.index(qubit)
        signs = np.where(index & bit, -1, 1)
        turns = [lambda v: v[:, index ^ bit], lambda v: v * signs]
        turns.append(lambda v: v[:, index ^ bit] * signs)
        gaps = (
            self._image(letter, turn(self.vectors)) - turn(image)
            for letter, image in self.images.items()
            for turn in turns
        )
        return float(sum(np.mean(abs(gap) ** 2) for gap in gaps) / 8)

    def _image(self, letter, vectors):
        width = len(self.cone)
        qubits = [*range(width), self.total]
        state = Statevector(np.pad(vectors.ravel(), (0, vectors.size))).evolve(self.circuit, qubits)
        state = state.evolve(Pauli(letter), [self.total]).evolve(self.circuit.inverse(), qubits)
        return state.data[: vectors.size].reshape(vectors.shape)

    def _apply(self, x, z, values):
        """The sum of the terms on the vectors. A Choi state holds the inputs' transposes."""
        size, powers = self.vectors.shape[1], 1 << np.arange(len(self.cone))
        by_flips = defaultdict(list)
        for row, flips in enumerate(x @ powers):
            by_flips[flips].append(row)
        phases, coefficients = z @ powers, values * (-1j) ** (x & z).sum(axis=1)
        result, index = np.zeros_like(self.vectors), np.arange(size)
        for flips, rows in by_flips.items():
            diagonal = np.zeros(size, complex)
            diagonal[phases[rows]] = coefficients[rows]
            result += (self.vectors * to_fourier(diagonal))[:, index ^ flips]
        return result
