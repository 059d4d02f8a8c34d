"""Random QAC0 circuits: the error beside the baseline's; the claims."""

import numpy as np

import qiskit_junta as qj
from benchmarks import cones
from benchmarks.common import report

CIRCUITS = 100
INFLUENCE_CIRCUITS = 22  # Each depth with each cone. True influences are slow to compute.


def trial(number):
    """D^2 of the learner and of the best baseline, the bound, false finds, and influences."""
    record, truth = cones.record_of(number), cones.Truth(number)
    channel = qj.learn_channel(record, max_work=cones.MAX_WORK)
    error = truth.squared_distance(channel.spectrum.to_sparse_pauli_op())
    baselines = (qj.learn_low_degree(record, degree).to_sparse_pauli_op() for degree in (1, 2))
    bound = sum(pauli.error_bound**2 for pauli in channel.output_paulis.values())
    if channel.error_bound is not None:
        bound = min(bound, channel.error_bound**2)
    false_finds = set(channel.inputs) - set(truth.cone)
    influences = [
        (estimate.value - truth.influence(qubit), estimate.std_error)
        for qubit, estimate in channel.influences.items()
        if qubit in truth.cone and number < INFLUENCE_CIRCUITS
    ]
    return error, min(map(truth.squared_distance, baselines)), bound, len(false_finds), influences


def main():
    *numbers, influences = zip(*map(trial, range(CIRCUITS)), strict=True)
    errors, baselines, bounds, false_finds = map(np.array, numbers)
    report(f"{CIRCUITS} circuits, {cones.SNAPSHOTS:,} snapshots: median D^2", np.median(errors))
    report("  bounds without a promise that failed", np.sum(errors > bounds), at_most=3)
    report("  median bound on D^2", np.median(bounds))
    report("  runs with an input outside the cone", np.count_nonzero(false_finds), at_most=3)
    gaps, std_errors = np.array([pair for pairs in influences for pair in pairs]).T
    coverage = np.mean(abs(gaps) <= 1.96 * std_errors)
    report("  influences inside their 95% intervals", coverage, at_least=0.93)
    report("  their median error", np.median(abs(gaps)))
    report("  their median standard error", np.median(std_errors))
    ratio = np.median(errors) / np.median(baselines)
    report("  median D^2 over the baseline's, at its best degree", ratio, at_most=1)


if __name__ == "__main__":
    main()
