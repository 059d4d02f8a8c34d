"""Hamiltonians and states of the kind that users measure."""

import itertools
from functools import cache

import numpy as np
from qiskit.quantum_info import SparsePauliOp, Statevector
from scipy.linalg import eigh
from scipy.sparse.linalg import expm_multiply
from scipy.special import hyp1f1

# The STO-3G orbital of hydrogen.
_EXPONENTS = np.array([3.42525091, 0.62391373, 0.16885540])
_WEIGHTS = np.array([0.15432897, 0.53532814, 0.44463454])


def ground_state(hamiltonian):
    return Statevector(np.linalg.eigh(hamiltonian.to_matrix())[1][:, 0].copy())


def ising(n, field):
    """The open transverse-field Ising chain."""
    terms = [("ZZ", [q, q + 1], -1) for q in range(n - 1)] + [("X", [q], -field) for q in range(n)]
    return SparsePauliOp.from_sparse_list(terms, n)


def quench(n, time):
    """The Neel state after this time under the XY chain with couplings 1 / distance^1.24."""
    pairs = itertools.combinations(range(n), 2)
    terms = [(2 * p, [i, j], 0.5 / (j - i) ** 1.24) for i, j in pairs for p in "XY"]
    matrix = SparsePauliOp.from_sparse_list(terms, n).to_matrix(sparse=True)
    return Statevector(
        expm_multiply(-1j * time * matrix, Statevector.from_label("01" * (n // 2)).data)
    )


@cache
def hydrogen_chain(atoms=4, spacing=1.89):
    """The electrons in Hartree-Fock orbitals, by Jordan and Wigner. Spins alternate."""
    overlap, core, repulsion = _integrals(spacing * np.arange(atoms))
    fock = core
    for _ in range(50):
        orbitals = eigh(fock, overlap)[1]
        density = orbitals[:, : atoms // 2] @ orbitals[:, : atoms // 2].T
        fock = core + np.einsum("rs,pqrs->pq", density, 2 * repulsion - repulsion.swapaxes(1, 3))
    core = orbitals.T @ core @ orbitals
    repulsion = np.einsum("pqrs,pi,qj,rk,sl->ijkl", repulsion, *[orbitals] * 4, optimize=True)

    def lowering(mode):
        terms = [("Z" * mode + p, range(mode + 1), c) for p, c in (("X", 0.5), ("Y", 0.5j))]
        return SparsePauliOp.from_sparse_list(terms, 2 * atoms)

    pairs = list(itertools.product(range(atoms), repeat=2))
    hops = {
        (p, q): sum(lowering(2 * p + spin).adjoint() @ lowering(2 * q + spin) for spin in (0, 1))
        for p, q in pairs
    }
    core = core - np.einsum("prrq->pq", repulsion) / 2
    parts = [core[pair] * hops[pair] for pair in pairs]
    parts += [repulsion[a + b] / 2 * hops[a] @ hops[b] for a in pairs for b in pairs]
    return SparsePauliOp.sum(parts).simplify(atol=1e-8)


def _integrals(positions):
    """Overlap, one-electron and two-electron integrals of s orbitals on a line."""
    a, x = np.tile(_EXPONENTS, len(positions)), positions.repeat(3)
    contraction = np.kron(np.eye(len(positions)), _WEIGHTS) * (2 * a / np.pi) ** 0.75
    total, gap = np.add.outer(a, a), np.subtract.outer(x, x) ** 2
    reduced, centre = np.outer(a, a) / total, np.add.outer(a * x, a * x) / total
    overlap = (np.pi / total) ** 1.5 * np.exp(-reduced * gap)

    def coulomb(exponent, distance):
        return 2 * np.sqrt(exponent / np.pi) * hyp1f1(0.5, 1.5, -exponent * distance**2)

    attraction = sum(coulomb(total, centre - nucleus) for nucleus in positions)
    core = overlap * (reduced * (3 - 2 * reduced * gap) - attraction)
    exponents = np.multiply.outer(total, total) / np.add.outer(total, total)
    repulsion = np.multiply.outer(overlap, overlap) * coulomb(
        exponents, np.subtract.outer(centre, centre)
    )
    repulsion = np.einsum("pqrs,ip,jq,kr,ls->ijkl", repulsion, *[contraction] * 4, optimize=True)
    return contraction @ overlap @ contraction.T, contraction @ core @ contraction.T, repulsion
