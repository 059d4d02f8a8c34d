"""Copies that the default learner saves, although it has to find the support."""

import itertools

import numpy as np
from qiskit_experiments.library.tomography import basis, fitters
from scipy.stats import gmean

import qiskit_junta as qj
from benchmarks.common import report
from benchmarks.families import FURTHER, TUNED, UNTUNED, projected_inversion
from tests.reference import BRAS, embed, planted_arrays, trace_distance

QUBITS, SNAPSHOTS = 30, 20_000
MAX_WORK = 1e10  # It only trims the search's optional checks.
TRIALS = {2: 21, 3: 41, 4: 11}


def count_table(bases, bits):
    """Counts by setting (qubit 0 the lowest digit) and outcome."""
    k = bases.shape[1]
    cell = (bases @ 3 ** np.arange(k)) * 2**k + bits @ 2 ** np.arange(k)
    return np.bincount(cell, minlength=6**k).reshape(3**k, 2**k)


def settings(k):
    return np.array(list(itertools.product(range(3), repeat=k)))[:, ::-1]


def maximum_likelihood(bases, bits):
    """Hradil's R rho R iteration."""
    k, counts = bases.shape[1], count_table(bases, bits).ravel()
    rows = [np.ones((1, 1))]
    for _ in range(k):
        rows = [np.kron(bra, low) for bra in BRAS for low in rows]
    bras, state = np.concatenate(rows), np.eye(2**k) / 2**k
    for _ in range(600):
        odds = ((bras @ state) * bras.conj()).sum(axis=1).real.clip(1e-12)
        step = (bras.conj().T * (counts / odds)) @ bras
        state = step @ state @ step
        state /= state.trace()
    return state


def experiments_fitter(bases, bits):
    """StateTomography's default: linear inversion, then the eigenvalues rescaled."""
    counts = count_table(bases, bits)
    index = np.array([1, 2, 0])[settings(bases.shape[1])]  # Its order is Z, X, Y.
    fit, metadata = fitters.linear_inversion(
        counts[None],
        counts.sum(axis=1),
        index,
        np.zeros((len(index), 0), int),
        measurement_basis=basis.PauliMeasurementBasis(),
    )
    return fitters.postprocess_fitter(fit, metadata, make_positive=True, trace=1)[0][0].data


def errors(make, k, rng):
    """Trace distances of the default learner, then of each rival, on one random instance."""
    state, qubits = make(k, rng), tuple(sorted(rng.choice(QUBITS, k, replace=False).tolist()))
    bases, bits = planted_arrays({qubits: state}, QUBITS, SNAPSHOTS, rng)
    shadow = qj.Shadow(bases, bits)
    ours, paper = (
        qj.learn_junta_state(shadow, k, method=m, max_work=MAX_WORK) for m in ("refit", "paper")
    )
    union = sorted({*qubits, *ours.qubits, *paper.qubits})
    ours, paper = (
        trace_distance(embed(r.density_matrix, r.qubits, union), embed(state, qubits, union))
        for r in (ours, paper)
    )
    told = (projected_inversion, maximum_likelihood, experiments_fitter)
    return [
        ours,
        *(trace_distance(f(bases[:, qubits], bits[:, qubits]), state) for f in told),
        paper,
    ]


def main():
    rivals = ("projected inversion", "maximum likelihood", "qiskit-experiments", "the paper")
    rng = np.random.default_rng(2027)
    for k, title, families in [(k, "tuned", TUNED) for k in (3, 2, 4)] + [
        (3, "further", FURTHER),
        (3, "untuned", UNTUNED),
    ]:
        print(
            f"\nk = {k}, {title} families: median trace distance, and copies saved against {rivals}"
        )
        savings = []
        for name, make in families.items():
            ours, *others = np.median([errors(make, k, rng) for _ in range(TRIALS[k])], axis=0)
            savings.append((np.array(others) / ours) ** 2)
            print(f"  {name:<18}{ours:8.4f}", *(f"{x:8.1f}" for x in savings[-1]), flush=True)
        target = k == 3 and title == "tuned"
        for place, rival in enumerate(rivals):
            mean = gmean(np.minimum(savings, 10)[:, place])
            goal = 5 if target and not place else None
            report(f"geometric mean, capped at 10, against {rival}", mean, at_least=goal)
        worst = np.min(savings, axis=0)[0]
        report("worst family against projected inversion", worst, at_least=0.9 if target else None)


if __name__ == "__main__":
    main()
