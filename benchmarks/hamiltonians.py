"""A Heisenberg chain of 40 qubits with fields and three far couplings, from 200,000 snapshots."""

import time

import numpy as np

import qiskit_junta as qj
from benchmarks.common import report
from benchmarks.wide_evolution import error_on_few_qubits, evolve, record_of
from tests.fits import heisenberg

WIDTH, TIME, FAR = 40, 0.3, [(1, 11), (14, 25), (27, 38)]


def main():
    error = error_on_few_qubits(heisenberg(10, 0, far=[(1, 8)]), 10, TIME)
    report("the simulation on 10 qubits: distance from the exact Choi state", error, at_most=0.002)
    truth = heisenberg(WIDTH, 0, FAR)
    chain = evolve(truth, WIDTH, TIME)
    report("the simulation on 40 qubits: weight discarded", chain.discarded, at_most=1e-4)
    record = record_of(chain, 200_000, seed=1)

    start = time.process_time()
    found = qj.learn_hamiltonian({TIME: record})
    report("learn_hamiltonian: CPU seconds", time.process_time() - start)
    wrong = {term[:2] for term in found.terms} ^ set(truth)
    report(f"  terms that are false or missing, of {len(truth)}", len(wrong), at_most=0)
    errors = np.array([term.value - truth.get(term[:2], 0) for term in found.terms])
    report("  rms error of a coefficient", np.sqrt(np.mean(errors**2)), at_most=0.01)
    bars = np.array([term.std_error for term in found.terms])
    report("  share of intervals that cover", np.mean(abs(errors) < 1.96 * bars), at_least=0.9)
    report("  passes its check", found.passed, at_least=1)
