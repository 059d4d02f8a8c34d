"""Default calls on inputs that invite much work for nothing. CPU seconds."""

import time

import numpy as np

import qiskit_junta as qj
from benchmarks.common import in_new_process, report


def independent_bits(width):
    return np.random.default_rng(0).integers(2, size=(10_000, width), dtype=np.uint8)


def linked_bits(width):
    """Copies of one coin, each with 10% of flips."""
    rng = np.random.default_rng(0)
    return (rng.random((2000, 1)) < 0.5) ^ (rng.random((2000, width)) < 0.1)


def time_clusters(make_bits):
    qj.learn_clusters(qj.Samples(make_bits(20)))  # Loads the kernels.
    samples = qj.Samples(make_bits(5000))
    start = time.process_time()
    repr(qj.learn_clusters(samples))
    return time.process_time() - start


def time_refusal(estimate, *arguments):
    start = time.process_time()
    try:
        estimate(*arguments)
    except ValueError:
        return time.process_time() - start
    raise AssertionError(f"{estimate.__name__} gave an answer.")


def main():
    for name, make_bits, limit in [
        ("5,000 independent bits, 10,000 shots", independent_bits, 28),
        ("5,000 bits that are all linked, 2,000 shots", linked_bits, 8),
    ]:
        seconds, megabytes = in_new_process(time_clusters, make_bits)
        report(f"learn_clusters, {name}: CPU seconds", seconds, at_most=limit)
        report("  peak megabytes", megabytes, at_most=1000)

    rng, shape = np.random.default_rng(0), (100_000, 14)
    first, second = (
        qj.Shadow(rng.integers(3, size=shape), rng.integers(2, size=shape)) for _ in "12"
    )
    for estimate, *arguments in [
        (qj.purity, first),
        (qj.overlap, first, second),
        (qj.mutual_information, first, range(7), range(7, 14)),
    ]:
        name = f"{estimate.__name__} of 14 qubits, 100,000 snapshots: CPU seconds to refuse"
        report(name, time_refusal(estimate, *arguments), at_most=1)


if __name__ == "__main__":
    main()
