"""Test states for the benchmarks, and the standard estimate of them."""

import numpy as np
from qiskit.quantum_info import (
    DensityMatrix,
    Kraus,
    SparsePauliOp,
    random_clifford,
    random_density_matrix,
)
from scipy.linalg import expm

from qiskit_junta import Shadow
from qiskit_junta.paulis.transforms import nearest_state, to_matrix
from qiskit_junta.tally.marginal import Marginal
from tests.reference import BRAS, pauli_state


def _random(k, rank, rng):
    return random_density_matrix(2**k, rank=rank, seed=rng)


def _pure(amplitudes):
    return DensityMatrix(np.array(amplitudes) / np.linalg.norm(amplitudes))


def ghz(k):
    return _pure([1] + [0] * (2**k - 2) + [1])


def _noisy(state, share):
    return DensityMatrix((1 - share) * state.data + share * np.eye(state.dim) / state.dim)


def _thermal(k, rng):
    """A Heisenberg chain in random fields, at inverse temperature 0.5."""
    terms = [(2 * p, [i, i + 1], 1) for p in "XYZ" for i in range(k - 1)]
    terms += [(p, [i], rng.normal()) for p in "XZ" for i in range(k)]
    weights = expm(-0.5 * SparsePauliOp.from_sparse_list(terms, k).to_matrix())
    return DensityMatrix(weights / weights.trace())


def _damped(state):
    """After every qubit has decayed with chance 0.1."""
    decay = Kraus([np.diag([1, 0.9**0.5]), np.array([[0, 0.1**0.5], [0, 0]])])
    for qubit in range(state.num_qubits):
        state = state.evolve(decay, [qubit])
    return state


def _product(k, rank, rng):
    return _random(1, rank, rng) if k == 1 else _random(1, rank, rng) ^ _product(k - 1, rank, rng)


TUNED = {
    "Haar pure": lambda k, rng: _random(k, 1, rng),
    "rank 2": lambda k, rng: _random(k, 2, rng),
    "full rank": lambda k, rng: _random(k, 2**k, rng),
    "GHZ": lambda k, rng: ghz(k),
    "GHZ, 20% noise": lambda k, rng: _noisy(ghz(k), 0.2),
    "Haar, 10% noise": lambda k, rng: _noisy(_random(k, 1, rng), 0.1),
    "one Pauli": lambda k, rng: pauli_state("".join(rng.choice(list("XYZ"), k)), 0.8),
}
# The refit's constants were chosen with the families above and these in view.
FURTHER = {
    "W": lambda k, rng: _pure([i.bit_count() == 1 for i in range(2**k)] * np.ones(1)),
    "thermal": _thermal,
    "pure product": lambda k, rng: _product(k, 1, rng),
    "mixed product": lambda k, rng: _product(k, 2, rng),
    "rank 3": lambda k, rng: _random(k, 3, rng),
    "Haar, 80% noise": lambda k, rng: _noisy(_random(k, 1, rng), 0.8),
}
UNTUNED = {
    "stabilizer": lambda k, rng: DensityMatrix(random_clifford(k, rng).to_circuit()),
    "damped GHZ": lambda k, rng: _damped(ghz(k)),
    "damped Haar": lambda k, rng: _damped(_random(k, 1, rng)),
    "Bures": lambda k, rng: random_density_matrix(2**k, method="Bures", seed=rng),
    "classical": lambda k, rng: DensityMatrix(np.diag(rng.dirichlet(np.ones(2**k)))),
}


def projected_inversion(bases, bits):
    """Standard tomography: each Pauli's mean sign, then the nearest state."""
    marginal = Marginal(Shadow(bases, bits), range(bases.shape[1]))
    return to_matrix(nearest_state(marginal.values))


def heisenberg_gibbs(k, field=0.5, beta=0.5):
    """The thermal state of an open Heisenberg chain in a uniform field along Z."""
    terms = [(2 * p, [i, i + 1], 1) for p in "XYZ" for i in range(k - 1)]
    terms += [("Z", [i], field) for i in range(k)]
    weights = expm(-beta * SparsePauliOp.from_sparse_list(terms, k).to_matrix())
    return DensityMatrix(weights / weights.trace())


def born_table(state):
    """The chance of each cell in uniform bases. Qubit i's 2 * basis + bit is digit i in base 6."""
    bras, k = np.concatenate(BRAS), state.num_qubits
    effects = np.einsum("ci,cj->cij", bras, bras.conj()) / 3
    table = state.data.reshape(1, 2**k, 2**k)
    for _ in range(k):
        size = table.shape[1] // 2
        table = np.einsum("cij,aixjy->acxy", effects, table.reshape(-1, 2, size, 2, size))
        table = table.reshape(-1, size, size)
    return table.real.ravel().clip(0)


def sample_arrays(state, num_qubits, snapshots, rng):
    """Bases and bits of a state on the first qubits, with the others maximally mixed."""
    table = born_table(state)
    counts = rng.multinomial(snapshots, table / table.sum())
    cells = rng.permutation(np.repeat(np.arange(len(table)), counts))
    codes = rng.integers(6, size=(num_qubits, snapshots), dtype=np.uint8)
    for qubit in range(state.num_qubits):
        cells, codes[qubit] = np.divmod(cells, 6)
    return codes.T >> 1, codes.T & 1
