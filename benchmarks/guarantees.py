"""Whether false finds and the error bound keep to delta, how tight the bound is, and scaling."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import DensityMatrix

import qiskit_junta as qj
from benchmarks.common import report
from benchmarks.families import TUNED, ghz, projected_inversion
from tests.reference import embed, planted, planted_arrays, trace_distance

TRIALS, DELTA = 1000, 0.05


def judge(result, state, qubits):
    """Whether an irrelevant qubit was reported, and whether the bound failed or was withheld."""
    union = sorted({*qubits, *result.qubits})
    truth = embed(state, qubits, union)
    error = trace_distance(embed(result.density_matrix, result.qubits, union), truth)
    false_find = bool({*result.qubits, *result.left_out} - set(qubits))
    return false_find, result.error_bound is None or error > result.error_bound


def report_rates(name, outcomes):
    false_finds, failures = np.mean(outcomes, axis=0)[:2]
    report(f"{name}: share with an irrelevant qubit", false_finds, at_most=DELTA)
    report(f"{name}: share in which the bound failed", failures, at_most=DELTA)


def validity(rng):
    outcomes, makers = [], list(TUNED.values())
    for trial in range(TRIALS):  # Down to so few snapshots that qubits go unseen.
        size, snapshots = trial % 3 + 1, int(rng.choice([300, 2000, 20_000]))
        state, qubits = (
            makers[trial % 7](size, rng) if size > 1 else makers[2](1, rng),
            (1, 4, 9)[:size],
        )
        shadow = planted({qubits: state}, 12, snapshots, rng)
        outcomes.append(judge(qj.learn_junta_state(shadow, 3, delta=DELTA), state, qubits))
    report_rates("independent shots", outcomes)

    circuit, outcomes = QuantumCircuit(12), []
    circuit.h(3)
    circuit.cx(3, 8)
    mixed = [q for q in range(12) if q not in (3, 8)]
    for _ in range(TRIALS):
        shadow = qj.measure_state(circuit, 200_000, mixed=mixed, shots_per_setting=100, seed=rng)
        result = qj.learn_junta_state(shadow, 2, delta=DELTA)
        outcomes.append((*judge(result, ghz(2), (3, 8)), result.qubits == (3, 8)))
    report_rates("2,000 settings of 100 shots", outcomes)
    report(
        "2,000 settings of 100 shots: Bell pair found", np.mean(outcomes, axis=0)[2], at_least=0.9
    )


def tightness(rng):
    for name, most in (("full rank", 4), ("Haar pure", 9)):
        rows = []
        for _ in range(51):
            state = TUNED[name](3, rng)
            bases, bits = planted_arrays({(0, 1, 2): state}, 12, 20_000, rng)
            bound = qj.learn_junta_state(qj.Shadow(bases, bits), 3, delta=DELTA).error_bound
            rows.append(
                (bound or 1, trace_distance(projected_inversion(bases[:, :3], bits[:, :3]), state))
            )
        bound, error = np.median(rows, axis=0)
        report(
            f"{name}: median bound over the error of projected inversion",
            bound / error,
            at_most=most,
        )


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
    for seed, part in enumerate((tightness, hard_family, validity)):
        part(np.random.default_rng(seed))


if __name__ == "__main__":
    main()
