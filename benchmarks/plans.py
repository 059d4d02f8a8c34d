"""The error of an energy under each plan, on exact ground states.

``python -m benchmarks.plans FILE ...`` runs on these Hamiltonians, whose labels must name every
qubit, in place of those built here. The reference is the ground state's likeliest bitstring, which
for a molecule is the Hartree-Fock one.
"""

import re
import sys
from pathlib import Path

import numpy as np
from qiskit.quantum_info import SparsePauliOp, Statevector
from scipy.sparse.linalg import eigsh

import qiskit_junta as qj
from benchmarks.common import report
from qiskit_junta.io.observables import read_sums
from tests.experiments import exact_variance, heisenberg
from tests.hamiltonians import hydrogen_chain, ising

SHOTS, TRIALS = 1000, 300
# Gresch and Kliesch's errors for ShadowGrouping, in mHa, by how a file's name starts.
SHADOW_GROUPING = {"LiH": 33, "H2O": 123, "NH3": 182}


def read(path):
    width = max(map(len, re.findall("[IXYZ]+", Path(path).read_text("utf-8"))))
    terms = [term for _, line in read_sums(path, range(width)) for term in line]
    return SparsePauliOp.from_sparse_list(terms, width)


def squared_errors(hamiltonian, ground, plan):
    records = (qj.measure_state(ground, SHOTS, plan=plan, seed=seed) for seed in range(TRIALS))
    values = np.array([qj.expectation(record, hamiltonian).value for record in records])
    return (values - ground.expectation_value(hamiltonian).real) ** 2


def compare(name, hamiltonian):
    width, matrix = hamiltonian.num_qubits, hamiltonian.to_matrix(sparse=True)
    start = np.random.default_rng(0).normal(size=2**width)
    ground = Statevector(eigsh(matrix, 1, which="SA", v0=start)[1][:, 0])
    references = {
        "no reference": None,
        "a bitstring": f"{ground.probabilities().argmax():0{width}b}",
        f"a pilot of {SHOTS:,}": qj.measure_state(ground, SHOTS, seed=TRIALS),
    }
    uniform = squared_errors(hamiltonian, ground, qj.uniform_plan())
    report(f"{name}, uniform: 1,000 times the rms error", 1000 * np.sqrt(uniform.mean()))
    rival = next((error for key, error in SHADOW_GROUPING.items() if name.startswith(key)), None)
    for kind, reference in references.items():
        bases = qj.derandomized_plan(hamiltonian, reference=reference).bases(SHOTS, width, seed=0)
        error = 1000 * np.sqrt(exact_variance(hamiltonian, ground, bases))
        report(f"  derandomized, {kind} (exact)", error, at_most=rival)
    for kind, reference in references.items():
        plan = qj.biased_plan(observables=hamiltonian, reference=reference)
        squares = squared_errors(hamiltonian, ground, plan)
        report(f"  biased, {kind}", 1000 * np.sqrt(squares.mean()))
        excess = squares - uniform
        score = excess.mean() / excess.std() * np.sqrt(TRIALS) if excess.any() else 0
        report("    standard errors by which its mean square is above uniform's", score, at_most=2)


def main(paths=()):
    hamiltonians = {Path(path).stem: read(path) for path in paths} or {
        "H4": hydrogen_chain(4),
        "Heisenberg chain": heisenberg(10)[0],
        "Ising chain, field 1": ising(10, 1),
        "Ising chain, field 0.3": ising(10, 0.3),
    }
    for name, hamiltonian in hamiltonians.items():
        compare(name, hamiltonian)


if __name__ == "__main__":
    main(sys.argv[1:])
