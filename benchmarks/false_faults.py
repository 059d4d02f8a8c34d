"""With no fault and no noise, compare reports nothing, and its angles' intervals cover."""

import numpy as np

import qiskit_junta as qj
from benchmarks.common import report
from tests.layers import cz_layer, measure

RUNS, SNAPSHOTS, DELTA = 300, 10_000, 0.01
# On a gate, between two gates, between a gate and an idle qubit, and on one qubit.
PROBES = [("ZZ", (0, 1)), ("ZZ", (1, 2)), ("XY", (3, 4)), ("X", (0,))]


def runs_of(circuit, **options):
    """Independent records, measured twenty at a time."""
    for seed in range(RUNS // 20):
        record = measure(circuit, 20 * SNAPSHOTS, seed, **options)
        for start in range(0, len(record), SNAPSHOTS):
            yield record[start : start + SNAPSHOTS]


def coverage(angle, **options):
    ideal, covered = cz_layer(2, 5), []
    faulty = ideal.copy()
    faulty.rzz(angle, 1, 2)
    for record in runs_of(faulty, **options):
        for probe in PROBES:
            estimate = qj.rotation_angle(record, ideal, *probe)
            truth = angle if probe == ("ZZ", (1, 2)) else 0
            covered.append(abs(estimate.angle - truth) <= 1.96 * estimate.std_error)
    return np.mean(covered)


def main():
    ideal = cz_layer()
    found = (qj.compare(record, ideal, delta=DELTA) for record in runs_of(ideal))
    alarms = sum(bool(result.rotations or result.support) for result in found)
    report(
        f"runs of {RUNS} that report anything, 60 CZ in 156 qubits", alarms, at_most=DELTA * RUNS
    )
    least = 0.95 - 2 * np.sqrt(0.95 * 0.05 / (RUNS * len(PROBES)))  # Two standard errors below.
    for name, share in [
        ("no fault", coverage(0)),
        ("a fault of 0.2 rad", coverage(0.2)),
        ("the same, 20 shots a setting", coverage(0.2, shots_per_setting=20)),
    ]:
        report(f"angles within their 95% intervals, {name}", share, at_least=round(least, 3))
