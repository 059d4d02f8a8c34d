"""The speed of the search: for clusters, and for parities of high weight."""

import time

import numpy as np

import qiskit_junta as qj
from benchmarks.common import best_time, in_new_process, report
from tests.reference import pauli_state, planted, planted_bits
from tests.registers import assorted_vectors, five_clusters, register_arrays


def time_clusters(num_qubits, max_weight):
    rng = np.random.default_rng(0)
    parts, vectors = five_clusters(num_qubits, rng), assorted_vectors(num_qubits, rng)
    shadow = qj.Shadow(*register_arrays(parts, vectors, 100_000, rng))
    seconds, found = best_time(lambda: qj.learn_clusters(shadow, max_weight=max_weight))
    assert found.checked_weight == (max_weight or 3)
    return seconds


def parity(quantum, seed):
    """A record with one term of weight 5 and strength 0.8, and its support."""
    width = 70 if quantum else 156
    support = tuple(np.sort(np.random.default_rng(seed).choice(width, 5, replace=False)).tolist())
    if quantum:
        return planted({support: pauli_state("XYZZY", 0.8)}, width, 100_000, seed), support
    table = (0.9 - 0.8 * (np.bitwise_count(np.arange(32)) % 2)) / 16
    return qj.Samples(planted_bits(table, support, width, 100_000, seed)), support


def time_full_scan(quantum):
    record, _ = parity(quantum, 0)
    qj.scan(record[:1000], 3)  # Compile.
    return best_time(lambda: qj.scan(record, 5), repeats=1)[0]


def time_learner(quantum, seed):
    record, support = parity(quantum, seed)
    learn = qj.learn_junta_state if quantum else qj.learn_junta_distribution
    start = time.perf_counter()
    assert learn(record, 5).support == support
    return time.perf_counter() - start


def main():
    mixed = planted({}, 156, 100_000)
    plain, _ = best_time(lambda: qj.scan(mixed, 3))
    seconds, megabytes = in_new_process(time_clusters, 156, None)
    report("clusters of 156 qubits, 100,000 snapshots, to weight 3: seconds", seconds)
    report("  in plain scans", seconds / plain, at_most=5)
    report("  megabytes", megabytes, at_most=1000)
    seconds, megabytes = in_new_process(time_clusters, 1000, 2)
    report("clusters of 1,000 qubits, to weight 2: seconds", seconds)
    report("  megabytes", megabytes, at_most=1000)

    for quantum, name in ((True, "70 qubits"), (False, "156 bits")):
        full = time_full_scan(quantum)
        times = [time_learner(quantum, seed) for seed in range(5)]
        report(f"a parity of weight 5 among {name}: seconds, mean of 5 seeds", np.mean(times))
        report("  times as fast as a full scan", full / np.mean(times))
        report("  the same for the slowest seed", full / max(times))
