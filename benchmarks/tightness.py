"""How far the bounds are above the true error; ``typical_error``; and entropies."""

import warnings

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import entropy, random_statevector

import qiskit_junta as qj
from benchmarks.common import report
from benchmarks.families import FURTHER, TUNED, UNTUNED, heisenberg_gibbs, sample_arrays
from tests.reference import trace_distance

FAMILIES = TUNED | FURTHER | UNTUNED
LOW_RANK = ("Haar pure", "rank 2", "rank 3", "GHZ", "W", "pure product", "stabilizer")
SPARE_QUBITS, MAX_WORK = 3, 1e10  # The limit only trims the search's optional checks.
# Family, its qubits, the k that is given, snapshots, trials.
HAAR = [("Haar pure", k, k, 10**5, 41) for k in (1, 2, 3, 4)] + [
    ("Haar pure", 5, 5, 10**5, 21),
    ("Haar pure", 7, 7, 10**6, 5),
]
OTHERS = [
    (family, size, k, snapshots, 5)
    for family in ("Haar pure", "Haar, 10% noise", "rank 2", "full rank", "GHZ", "pure product")
    for size, k in ((1, 1), (2, 2), (3, 3), (5, 5), (2, 3))
    for snapshots in (3000, 30_000, 300_000)
]
VARIED = [(family, k, k, 20_000, 7) for family in FAMILIES for k in (3, 4)]


def trials(family, size, k, snapshots, count):
    """The bound, the typical error and the true error, where the support was found."""
    rng, rows = np.random.default_rng([size, snapshots]), []
    for _ in range(count):
        state = FAMILIES[family](size, rng)
        shadow = qj.Shadow(*sample_arrays(state, k + SPARE_QUBITS, snapshots, rng))
        model = qj.learn_junta_state(shadow, k, max_work=MAX_WORK)
        if model.qubits == tuple(range(size)):
            error = trace_distance(model.density_matrix, state)
            rows.append((model.error_bound or 1, model.typical_error, error))
    return np.reshape(rows or [np.nan] * 3, (-1, 3))


def copies_to_precision(k, seed):
    circuit = QuantumCircuit(k + SPARE_QUBITS)
    circuit.prepare_state(random_statevector(2**k, seed), range(k))
    with warnings.catch_warnings(action="error", category=UserWarning):
        model = qj.learn_to_precision(
            circuit, k, 0.05, max_snapshots=10**7, mixed="idle", max_work=MAX_WORK, seed=seed
        )
    return model.num_snapshots


def entropy_bars(family, k, snapshots=20_000, count=20):
    """Whether each interval covers, and the median bar over the rms error."""
    rng, rows = np.random.default_rng([k, snapshots]), []
    for _ in range(count):
        state = FAMILIES[family](k, rng)
        found = qj.renyi_entropy(qj.Shadow(*sample_arrays(state, k, snapshots, rng)), alpha=1)
        rows.append((found.value - entropy(state), found.std_error))
    errors, bars = np.transpose(rows)
    return np.mean(abs(errors) <= 1.96 * bars), np.median(bars) / np.sqrt(np.mean(errors**2))


def entropies():
    """A fit can get the entropy of a low rank exactly, so only full ranks have a target width."""
    cases = [(family, k) for family in FAMILIES for k in (2, 3, 4)]
    covered, ratios = np.transpose([entropy_bars(*case) for case in cases])
    report(f"Von Neumann entropy, {len(cases)} cases: coverage", covered.mean(), at_least=0.93)
    full = ratios[[family not in LOW_RANK for family, _ in cases]]
    report("  bar over rms error at full rank: median", np.median(full), at_most=1.5)
    report("  largest", full.max())


def within_two(table):
    _, typical, error = table.T
    return (typical <= 2 * error) & (error <= 2 * typical)


def main():
    tables = {case: trials(*case) for case in HAAR + OTHERS}
    for case in HAAR:
        _, k, _, snapshots, _ = case
        bound, _, error = np.median(tables[case], axis=0)
        print(
            f"\nHaar pure, k = {k}, {snapshots:,} snapshots: bound {bound:.4f}, error {error:.4f}"
        )
        report("  bound over error", bound / error, at_most=8)
        report("  typical_error within a factor of 2", within_two(tables[case]).mean())
    print()
    pooled = np.concatenate([within_two(tables[case]) for case in HAAR])
    report("Haar pure, all k: typical_error within a factor of 2", pooled.mean(), at_least=0.9)
    varied = np.concatenate([within_two(trials(*case)) for case in VARIED])
    report(f"{len(FAMILIES)} families, k = 3 and 4: the same", varied.mean())
    bounds, _, errors = np.concatenate(list(tables.values())).T
    failed = np.mean(errors > bounds)
    report(f"share of bounds below the true error, in {len(tables)} cases", failed, at_most=0.01)
    for k, limit in ((3, 150_000), (5, 800_000)):
        copies = np.median([copies_to_precision(k, seed) for seed in range(3)])
        report(f"learn_to_precision, k = {k}: copies to reach 0.05", copies, at_most=limit)

    entropies()
    state, rng = heisenberg_gibbs(6), np.random.default_rng(0)
    shadows = (qj.Shadow(*sample_arrays(state, 9, 10**5, rng)) for _ in range(10))
    fits = [qj.learn_junta_state(shadow, 6, max_work=MAX_WORK).density_matrix for shadow in shadows]
    worst = max(abs(entropy(fit) - entropy(state)) for fit in fits)
    report("Gibbs state of 6 qubits: worst error of the entropy in bits", worst, at_most=0.3)
    report("  median trace distance", np.median([trace_distance(fit, state) for fit in fits]))


if __name__ == "__main__":
    main()
