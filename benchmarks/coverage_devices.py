"""The coverage benchmark's cells for a device that starts imperfectly, or drifts."""

import numpy as np
from qiskit.quantum_info import DensityMatrix, state_fidelity

import qiskit_junta as qj
from benchmarks.coverage_cell import Cell
from benchmarks.coverage_estimates import INTERVAL_MISSES
from tests.devices import calibrated_with, ghz_circuit, on_device, starting_badly
from tests.reference import trace_distance

DELTA = 0.1


def bad_start(trials=100):
    """Qubits start in 1 with chance 1%, in the calibration too."""
    circuit = ghz_circuit([0, 1, 2], 3)
    noisy = starting_badly(circuit, 0.01)
    state, missed = DensityMatrix(noisy), np.zeros(3, int)
    truths = state_fidelity(state, DensityMatrix(circuit)), state.purity().real
    for seed in range(trials):
        record = calibrated_with(qj.measure_state(noisy, 50_000, seed=seed), 0.01, seed, 20_000)
        for place, found in enumerate([qj.fidelity(record, circuit), qj.purity(record)]):
            low, high = found.interval()
            missed[place] += not low <= truths[place] <= high
        learned = qj.learn_junta_state(record, 3, delta=DELTA)
        missed[2] += trace_distance(learned.density_matrix, state) > learned.error_bound
    claims = "95% interval of a fidelity", "95% interval of a purity", "state: error_bound"
    for claim, count, allowed in zip(claims, missed, [INTERVAL_MISSES] * 2 + [DELTA], strict=True):
        yield Cell(claim, "1% of qubits start in 1", trials, int(count), allowed)


def drift(trials=300):
    rng = np.random.default_rng(25)
    steps = np.repeat([0.02, 0.06], 5000)[:, None]
    stepped = (rng.random((10_000, 12)) < steps for _ in range(trials))
    found = [qj.learn_clusters(bits, delta=DELTA, max_weight=2) for bits in stepped]
    condition = "flips step from 2% to 6%"
    yield Cell(
        "clusters: false links", condition, trials, sum(bool(f.clusters) for f in found), DELTA
    )
    yield Cell("A step is named", condition, trials, sum(bool(f.consistency) for f in found), 0.01)
    circuit = ghz_circuit([0, 1], 6)
    for size in ((5000, 1), (100, 100)):
        records = (on_device(circuit, *size, seed) for seed in range(trials))
        alarms = sum(not qj.check_consistency(record, delta=DELTA) for record in records)
        yield Cell(
            "No false alarm of drift", f"{size[0]} settings of {size[1]}", trials, alarms, DELTA
        )


def cells():
    return [*bad_start(), *drift()]
