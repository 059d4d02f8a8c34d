"""How the copies and the error scale on the paper's hard family of states."""

import numpy as np
from qiskit.quantum_info import DensityMatrix

import qiskit_junta as qj
from benchmarks.common import report
from tests.reference import planted, trace_distance


def staircase(succeeds, start):
    """The copies at which ``succeeds(copies)`` holds half of the time."""
    path = [np.log(start)]
    for step in range(250):
        stride = 0.3 if step < 15 else 0.05
        path.append(path[-1] + (-stride if succeeds(int(np.exp(path[-1]))) else stride))
    return np.exp(np.mean(path[30:]))


def report_logarithmic(name, sizes, copies):
    """Copies should lie on a line in log n, and grow as a negligible power of n."""
    for size, count in zip(sizes, copies, strict=True):
        report(f"{name} half of the time, n = {size:,}", count)
    report("  correlation with log n", np.corrcoef(np.log(sizes), copies)[0, 1], at_least=0.9)
    report("  fitted power of n", np.polyfit(np.log(sizes), np.log(copies), 1)[0], at_most=0.3)


def hard_family(rng):
    state = DensityMatrix(np.diag([0.6, 0.4]))

    def learn(n, copies):  # The limit on work only trims the optional check of higher weights.
        return qj.learn_junta_state(planted({(3,): state}, n, copies, rng), 1, max_work=1e9)

    sizes = [10, 100, 1000, 10_000]
    copies = [staircase(lambda t, n=n: learn(n, t).qubits == (3,), 1000) for n in sizes]
    report_logarithmic("copies to find the support", sizes, copies)
    counts = [8000, 32_000, 128_000, 512_000]
    errors = []
    for count in counts:
        results = [learn(10, count) for _ in range(100)]
        errors.append(
            np.median([trace_distance(r.density_matrix, state) for r in results if r.qubits])
        )
    slope = np.polyfit(np.log(counts), np.log(errors), 1)[0]
    report("power of copies in the error", slope, at_least=-0.6, at_most=-0.4)


def main():
    hard_family(np.random.default_rng(1))


if __name__ == "__main__":
    main()
