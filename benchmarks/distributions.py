"""Junta distributions: hidden bits, and accuracy against Aliakbarpour, Blais and Rubinfeld."""

import itertools

import numpy as np
from scipy.linalg import hadamard

import qiskit_junta as qj
from benchmarks.common import report
from tests.reference import planted_bits


def parity_table(k, correlation):
    return (1 + correlation * hadamard(2**k)[-1]) / 2**k


def uniform_table(k, rng):
    table = rng.random(2**k)
    return table / table.sum()


def sparse_table(k, rng):
    """Two parities of strength 0.4, one of them on all the bits."""
    return (1 + 0.4 * hadamard(2**k)[[-1, rng.integers(1, 2**k - 1)]].sum(axis=0)) / 2**k


def baseline(bits, k):
    """The marginal on the k bits with the largest sum of squared empirical coefficients."""
    sets = list(itertools.combinations(range(bits.shape[1]), k))
    tables = [np.bincount(bits[:, s] @ 2 ** np.arange(k), minlength=2**k) / len(bits) for s in sets]
    best = np.argmax(np.square(tables).sum(axis=1))  # By Parseval's identity.
    return sets[best], tables[best]


def total_variation(*juntas):
    union = sorted({bit for support, _ in juntas for bit in support})
    strings = np.arange(2 ** len(union))[:, None] >> np.arange(len(union)) & 1
    wide = [
        table[strings[:, [union.index(bit) for bit in support]] @ 2 ** np.arange(len(support))]
        / 2 ** (len(union) - len(support))
        for support, table in juntas
    ]
    return abs(wide[0] - wide[1]).sum() / 2


def main():
    rng = np.random.default_rng(4)
    for name, make, k, n, shots in [
        ("3-bit parity of correlation 0.2", lambda: parity_table(3, 0.2), 3, 1000, 10_000),
        ("10-bit junta", lambda: uniform_table(10, rng), 10, 10_000, 100_000),
    ]:
        found = 0
        for _ in range(20):
            support = tuple(sorted(rng.choice(n, k, replace=False).tolist()))
            bits = planted_bits(make(), support, n, shots, rng)
            found += qj.learn_junta_distribution(bits, k).support == support
        report(f"{name} among {n:,} bits, {shots:,} samples: found, of 20", found, at_least=19)

    for (k, shots), make in itertools.product(
        [(3, 1000), (3, 10_000), (5, 10_000)], (uniform_table, sparse_table)
    ):
        errors = []
        for _ in range(101):
            truth = (tuple(range(1, 2 * k, 2)), make(k, rng))
            bits = planted_bits(truth[1], truth[0], 12, shots, rng)
            ours = qj.learn_junta_distribution(bits, k)
            rivals = ((ours.support, ours.probabilities), baseline(bits, k))
            errors.append([total_variation(junta, truth) for junta in rivals])
        ours, theirs = np.median(errors, axis=0)
        case = f"k = {k}, {shots:,} samples"
        if make is uniform_table:
            report(
                f"dense, {case}: total variation over the baseline's", ours / theirs, at_most=1.05
            )
        else:
            report(
                f"sparse, {case}: samples saved against the baseline",
                (theirs / ours) ** 2,
                at_least=2,
            )


if __name__ == "__main__":
    main()
