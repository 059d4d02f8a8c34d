"""Reference experiments with plans, frozen randomness, readout error and Bell pairs."""

import itertools

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import (
    DensityMatrix,
    SparsePauliOp,
    Statevector,
    random_density_matrix,
)

from qiskit_junta import BellPairs, Calibration, Shadow, uniform_plan
from tests.reference import BRAS

_BRAS = np.array(BRAS)


class Experiment:
    """Many quick records of one small state, from a table of Born probabilities.

    The shots of one setting share one eigenvector of the state, as if a random preparation were
    frozen in that setting.
    """

    def __init__(self, state):
        self.state = DensityMatrix(state)
        self.n = self.state.num_qubits
        weights, vectors = np.linalg.eigh(self.state.data)
        self.weights, vectors = weights[weights > 1e-12], vectors[:, weights > 1e-12]
        tables = []
        for setting in itertools.product(range(3), repeat=self.n):  # The last is qubit 0.
            rotation = np.ones((1, 1))
            for basis in setting:
                rotation = np.kron(rotation, _BRAS[basis])
            tables.append(abs(rotation @ vectors).T ** 2)
        odds = np.array(tables)
        self.edges = odds.cumsum() / odds.sum() * odds[..., 0].size

    def shadow(self, settings, seed, *, plan=None, shots=1, error=0.0, calibration_shots=2000):
        rng = np.random.default_rng(seed)
        bases = (plan or uniform_plan()).bases(settings, self.n, seed=rng)
        vectors = rng.choice(len(self.weights), settings, p=self.weights / self.weights.sum())
        rows = (bases.astype(int) @ 3 ** np.arange(self.n) * len(self.weights) + vectors).repeat(
            shots
        )
        outcomes = np.searchsorted(self.edges, rows + rng.random(len(rows)))
        bits, calibration = outcomes[:, None] >> np.arange(self.n) & 1, None
        if error:
            bits ^= rng.random(bits.shape) < error
            flips = rng.binomial(calibration_shots, error, self.n)
            calibration = Calibration(tuple(flips), calibration_shots, preparation_error=0)
        groups = np.arange(settings).repeat(shots) if shots > 1 else None
        return Shadow(bases.repeat(shots, axis=0), bits, groups=groups, calibration=calibration)


def bell_pairs(state, pairs, seed, *, mixed=0):
    """Bell measurements on two copies of a small state, followed by some mixed qubits."""
    rng, state = np.random.default_rng(seed), DensityMatrix(state)
    n = state.num_qubits
    rotation = QuantumCircuit(2 * n)
    rotation.cx(range(n), range(n, 2 * n))
    rotation.h(range(n))
    odds = state.tensor(state).evolve(rotation).probabilities()
    bits = rng.choice(4**n, pairs, p=odds / odds.sum())[:, None] >> np.arange(2 * n) & 1
    return _with_mixed(bits[:, :n], bits[:, n:], mixed, rng)


def pure_bell_pairs(state, pairs, seed, *, mixed=0):
    """The same for a wider pure state: b XOR a is the difference of two Z outcomes."""
    rng, psi = np.random.default_rng(seed), Statevector(state).data
    index, n = np.arange(len(psi)), len(psi).bit_length() - 1
    second = np.bitwise_xor(*rng.choice(len(psi), (2, pairs), p=abs(psi) ** 2))
    amplitudes = psi * psi[index ^ second[:, None]]
    for qubit in range(n):
        low, high = amplitudes.reshape(-1, 2, 2**qubit).swapaxes(0, 1)
        low[:], high[:] = low + high, low - high
    edges = (abs(amplitudes) ** 2).cumsum(axis=1)
    first = (edges < rng.random((pairs, 1)) * edges[:, -1:]).sum(axis=1)
    return _with_mixed(*(x[:, None] >> np.arange(n) & 1 for x in (first, second)), mixed, rng)


def _with_mixed(first, second, mixed, rng):
    noise = rng.integers(2, size=(2, len(first), mixed))
    return BellPairs(np.hstack([first, noise[0]]), np.hstack([second, noise[1]]))


def ghz(n):
    return Statevector(np.eye(2**n)[[0, -1]].sum(axis=0) / np.sqrt(2))


def heisenberg(n):
    """The open chain's Hamiltonian and its ground state."""
    bonds = [(2 * p, [q, q + 1], 1) for q in range(n - 1) for p in "XYZ"]
    hamiltonian = SparsePauliOp.from_sparse_list(bonds, n)
    return hamiltonian, Statevector(np.linalg.eigh(hamiltonian.to_matrix().real)[1][:, 0])


def exact_variance(observable, state, bases):
    """The variance of the matched estimate of an observable, given the bases."""
    paulis, state = observable.paulis, Statevector(state)
    letters = np.where(paulis.x, paulis.z.astype(int), 2)
    matches = ((bases[:, None] == letters) | ~(paulis.x | paulis.z)).all(axis=2)
    images = np.array([pauli.to_matrix(sparse=True) @ state.data for pauli in paulis])
    means = (images @ state.data.conj()).real
    covariance = (images.conj() @ images.T).real - np.outer(means, means)
    shares = matches * observable.coeffs.real / matches.sum(axis=0)
    return (shares.T @ shares * covariance).sum()


def pure_shadow(state, bases, seed):
    """A shadow of a pure state in the given bases, collapsing it one qubit at a time."""
    rng, bits = np.random.default_rng(seed), np.empty(bases.shape, np.uint8)
    states, branch = Statevector(state).data[None], np.zeros(len(bases), int)
    for qubit, column in enumerate(bases.T):
        turned = np.einsum("pbi,sri->spbr", _BRAS, states.reshape(len(states), -1, 2))
        odds = (abs(turned) ** 2).sum(axis=3)[branch, column]
        bits[:, qubit] = rng.random(len(bases)) * odds.sum(axis=1) > odds[:, 0]
        kept, branch = np.unique(6 * branch + 2 * column + bits[:, qubit], return_inverse=True)
        states = turned.reshape(-1, turned.shape[-1])[kept]
    return Shadow(bases, bits)


def near_junta(n, k, weight, seed):
    """A random junta on k random qubits, mixed with this weight of a random pure state."""
    rng = np.random.default_rng(seed)
    core = random_density_matrix(2**k, rank=int(rng.integers(1, 2**k + 1)), seed=rng).data
    junta = np.kron(np.eye(2 ** (n - k)) / 2 ** (n - k), core).reshape([2] * 2 * n)
    order = rng.permutation(n)
    junta = junta.transpose([*order, *(order + n)]).reshape(2**n, 2**n)
    other = random_density_matrix(2**n, rank=1, seed=rng).data
    return DensityMatrix((1 - weight) * junta + weight * other)


def spike(n, weight):
    """(1 - weight) I / d + weight |0><0|: near in trace distance, yet far in Frobenius norm."""
    return np.eye(2**n)[0] * weight + (1 - weight) / 2**n


def diagonal_shadow(probabilities, snapshots, seed):
    """A uniform shadow of a diagonal state: Z reads the bit, while X and Y toss a coin."""
    rng, n = np.random.default_rng(seed), len(probabilities).bit_length() - 1
    bits = rng.choice(2**n, snapshots, p=probabilities)[:, None] >> np.arange(n) & 1
    bases = rng.integers(3, size=bits.shape)
    return Shadow(bases, np.where(bases == 2, bits, rng.integers(2, size=bits.shape)))


def counter_examples():
    """Two diagonal states of 10 qubits with their distances from 1-juntas, as (least, most).

    A test that goes by the Frobenius norm alone puts them in the wrong order.
    """
    parity = (1 + 0.15 * (-1.0) ** np.bitwise_count(np.arange(1024))) / 1024
    return [(spike(10, 0.01), (0.0099, 0.01)), (parity, (0.075, 0.075))]
