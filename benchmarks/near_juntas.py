"""Random QAC0 circuits: the error against the first release's and the baseline's, and the claims."""

import numpy as np

import qiskit_junta as qj
from benchmarks import cones
from benchmarks.common import in_release, report

CIRCUITS = 100


def trial(number):
    """D^2 of the learner and of the best baseline; the bound; and the influences' z-scores."""
    record, truth = cones.record_of(number), cones.Truth(number)
    channel = qj.learn_channel(record, max_work=cones.MAX_WORK)
    error = truth.squared_distance(channel.spectrum.to_sparse_pauli_op())
    baselines = (qj.learn_low_degree(record, degree).to_sparse_pauli_op() for degree in (1, 2))
    bound = sum(pauli.error_bound**2 for pauli in channel.output_paulis.values())
    if channel.error_bound is not None:
        bound = min(bound, channel.error_bound**2)
    false_finds = set(channel.inputs) - set(truth.cone)
    misses = [
        abs(estimate.value - truth.influence(qubit)) > 1.96 * estimate.std_error
        for qubit, estimate in channel.influences.items()
        if qubit in truth.cone
    ]
    return error, min(map(truth.squared_distance, baselines)), bound, len(false_finds), misses


def main():
    *numbers, misses = zip(*map(trial, range(CIRCUITS)), strict=True)
    errors, baselines, bounds, false_finds = map(np.array, numbers)
    report(f"{CIRCUITS} circuits, {cones.SNAPSHOTS:,} snapshots: median D^2", np.median(errors))
    report("  bounds without a promise that failed", np.sum(errors > bounds), at_most=3)
    report("  median bound on D^2", np.median(bounds))
    report("  runs with an input outside the cone", np.count_nonzero(false_finds), at_most=3)
    coverage = 1 - np.mean(np.concatenate(misses))
    report("  influences inside their 95% intervals", coverage, at_least=0.93)
    ratio = np.median(errors) / np.median(baselines)
    report("  median D^2 over the baseline's, at its best degree", ratio, at_most=1)
    released, _ = in_release(cones.released_errors, CIRCUITS)
    report("  median D^2 over the first release's", np.median(errors) / np.median(released), at_most=1)
    report("  circuits on which it is lower than the release's", np.sum(errors < released))


if __name__ == "__main__":
    main()
