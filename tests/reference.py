"""Slow, plain references built on ``qiskit.quantum_info`` alone, for tests and benchmarks."""

import itertools

import numpy as np
from qiskit.quantum_info import DensityMatrix, Operator, Pauli

from qiskit_junta import Shadow

# Row b of entry p is the bra of Pauli p's eigenvector with eigenvalue (-1)^b.
BRAS = [np.linalg.eigh(Pauli(p).to_matrix())[1][:, ::-1].conj().T for p in "XYZ"]


def born_bits(state, bases, rng):
    """Outcomes of measuring ``state`` in each row of ``bases``, by Born's rule."""
    state = DensityMatrix(state)
    k = state.num_qubits
    settings = bases.astype(int) @ 3 ** np.arange(k)
    outcomes = np.zeros(len(bases), int)
    for setting in np.unique(settings):
        rows = np.flatnonzero(settings == setting)
        rotation = np.ones((1, 1))
        for basis in bases[rows[0]]:
            rotation = np.kron(BRAS[basis], rotation)
        odds = ((rotation @ state.data) * rotation.conj()).sum(axis=1).real.clip(0)
        outcomes[rows] = rng.choice(2**k, len(rows), p=odds / odds.sum())
    return outcomes[:, None] >> np.arange(k) & 1


def planted_arrays(parts, num_qubits, snapshots, seed):
    """Bases and bits for ``{qubits: state}``, with every other qubit maximally mixed."""
    rng = np.random.default_rng(seed)
    bases = rng.integers(3, size=(snapshots, num_qubits), dtype=np.uint8)
    bits = rng.integers(2, size=(snapshots, num_qubits), dtype=np.uint8)
    for qubits, state in parts.items():
        bits[:, list(qubits)] = born_bits(state, bases[:, list(qubits)], rng)
    return bases, bits


def planted(parts, num_qubits, snapshots, seed=0, **fields):
    """A shadow of ``{qubits: state}``, with every other qubit maximally mixed."""
    return Shadow(*planted_arrays(parts, num_qubits, snapshots, seed), **fields)


def pauli_state(label, strength=1.0):
    """(I + strength P) / 2^k, for a Qiskit label."""
    return DensityMatrix(
        (np.eye(2 ** len(label)) + strength * Pauli(label).to_matrix()) / 2 ** len(label)
    )


def trace_distance(a, b):
    return np.abs(np.linalg.eigvalsh(Operator(a).data - Operator(b).data)).sum() / 2


def all_sums(bases, bits, weight):
    """``{(label, columns): (signed sum, matches)}`` for every Pauli of exactly this weight."""
    sums = {}
    for columns in itertools.combinations(range(bases.shape[1]), weight):
        signs = 1 - 2 * (bits[:, columns].sum(axis=1).astype(int) % 2)
        for letters in itertools.product(range(3), repeat=weight):
            match = (bases[:, columns] == letters).all(axis=1)
            label = "".join("XYZ"[letter] for letter in letters)
            sums[label, columns] = (int(signs[match].sum()), int(match.sum()))
    return sums


def embed(state, qubits, register):
    """The matrix of ``state`` on ``qubits``, with the rest of ``register`` maximally mixed."""
    wide = Operator(np.eye(2 ** len(register)) / 2 ** (len(register) - len(qubits)))
    places = [list(register).index(qubit) for qubit in qubits]
    return wide.compose(Operator(DensityMatrix(state).data), places).data if places else wide.data


def planted_bits(table, support, num_bits, shots, seed):
    """Uniform bits, apart from ``support``, whose first bit is the lowest of the table's index."""
    rng = np.random.default_rng(seed)
    noise = rng.integers(256, size=(shots, -(-num_bits // 8)), dtype=np.uint8)
    bits = np.unpackbits(noise, axis=1, count=num_bits)
    bits[:, list(support)] = (
        rng.choice(len(table), shots, p=table)[:, None] >> np.arange(len(support)) & 1
    )
    return bits
