"""The junta tester: three showcase verdicts and the collective rate."""

import numpy as np
from qiskit.quantum_info import DensityMatrix, random_statevector

import qiskit_junta as qj
from benchmarks.common import best_time, report
from qiskit_junta.certify.collective import swap_average, young_diagram
from tests.experiments import (
    Experiment,
    ghz,
    near_junta,
    pure_bell_pairs,
)
from tests.reference import planted


def showcases():
    uppers = [
        qj.certify_junta(Experiment(near_junta(4, 2, 0, s)).shadow(200_000, s), 2, 0.2).upper
        for s in range(20)
    ]
    report("2-juntas of 4 qubits, 200,000 snapshots: worst upper end", max(uppers), at_most=0.2)
    shadow = planted({(3, 11, 20, 37, 48): ghz(5)}, 50, 20_000)
    lower = qj.certify_junta(shadow, 3, 0.2).lower
    report("GHZ on 5 of 50 qubits, k = 3, 20,000 snapshots: lower end", lower, at_least=0.2)
    for mixed in (0, 38):
        pairs = pure_bell_pairs(random_statevector(2**12, seed=1), 2000, 1, mixed=mixed)
        lower = qj.certify_junta(pairs, 3, 0.2).lower
        name = f"Scrambled state on 12 of {12 + mixed} qubits, 2,000 Bell pairs: lower end"
        report(name, lower, at_least=0.2)
    for n in (8, 50, 1000):
        shadow = planted({}, n, 100_000)
        seconds, _ = best_time(lambda shadow=shadow: qj.certify_junta(shadow, 3, 0.2), 1)
        report(f"No witness to find, {n:,} qubits, 100,000 snapshots, s", seconds)


def copies_to_close(state, k, epsilon):
    """The copies at which the median upper end of five runs falls to epsilon, by interpolation."""
    copies, history = 100 * len(state.data), []
    while not history or history[-1][0] > epsilon:
        runs = [qj.certify_collective(state, k, epsilon, copies, seed=seed) for seed in range(5)]
        history.append((np.median([run.upper for run in runs]), copies))
        copies *= 2
    return np.exp(np.interp(np.log(epsilon), *np.log(history[:-3:-1]).T))


def copies_to_resolve(n, runs=100):
    """The copies at which the estimate of D^2 = 2^n Tr rho^2 - 1 scatters by 0.01, near I / 2^n."""
    size, rng = 2**n, np.random.default_rng(n)
    copies = 100 * size
    diagrams = (young_diagram(np.full(size, 1 / size), copies, rng) for _ in range(runs))
    return copies * size * np.std([swap_average(diagram) for diagram in diagrams]) / 0.01


def collective_rate():
    widths = np.arange(2, 11)
    resolve = [copies_to_resolve(n) for n in widths]
    certify = [copies_to_close(DensityMatrix(np.eye(2**n) / 2**n), 0, 0.2) for n in widths]
    for n, statistic, verdict in zip(widths, resolve, certify, strict=True):
        report(f"Collective copies on {n} qubits: to resolve D^2 to 0.01", statistic)
        report(f"Collective copies on {n} qubits: to certify I / 2^n, epsilon = 0.2", verdict)

    def slope(copies, first):
        return np.polyfit(widths[first - 2 :], np.log2(copies[first - 2 :]), 1)[0]

    near_one = {"at_least": 0.85, "at_most": 1.15}
    report("Growth 2^(c n), c: to resolve D^2, 2 to 10 qubits", slope(resolve, 2), **near_one)
    # A certificate also pays log(1 / delta) / epsilon^2 at any width, which hides the rate.
    report("Growth 2^(c n), c: to certify, 2 to 10 qubits", slope(certify, 2))
    report("Growth 2^(c n), c: to certify, 6 to 10 qubits", slope(certify, 6), **near_one)


def main():
    showcases()
    collective_rate()


if __name__ == "__main__":
    main()
