"""Coverage of fitted circuits and Hamiltonians, and how often a wrong one is called so."""

import time

import numpy as np
from qiskit_aer.noise import depolarizing_error

import qiskit_junta as qj
from benchmarks.common import report
from tests.fits import (
    angles_for,
    ansatz,
    channel_record,
    evolved,
    heisenberg,
    noisy_gates,
    state_ansatz,
)

SEEDS = range(20)
# Each condition's shots, and its options for measuring.
CONDITIONS = {
    "no noise": (50_000, {}),
    "1% gate noise": (50_000, {"backend": noisy_gates()}),
    "100 shots a setting": (500_000, {"shots_per_setting": 100}),
    "both": (500_000, {"shots_per_setting": 100, "backend": noisy_gates()}),
}


def state_record(circuit, shots, seed, **options):
    return qj.measure_state(circuit, shots, seed=seed, **options)


def report_coverage(name, scores, passed):
    """Over 400 intervals, three standard errors of the share are 0.033."""
    report(
        f"{name}: share of {len(scores)} intervals that cover",
        np.mean(np.abs(scores) < 1.96),
        at_least=0.92,
        at_most=0.985,
    )
    report("  fits that pass their check, of 20", sum(passed), at_least=19)


def circuits():
    kinds = {"channel": (ansatz(8), channel_record), "state": (state_ansatz(16), state_record)}
    for kind, (circuit, measure) in kinds.items():
        for condition, (shots, options) in CONDITIONS.items():
            scores, passed = [], []
            for seed in SEEDS:
                truth = angles_for(circuit, seed)
                record = measure(circuit.assign_parameters(truth), shots, seed, **options)
                fit = qj.fit_circuit(record, circuit, initial=truth + 0.05)
                errors = fit.estimates.std_error
                scores.extend(((fit.estimates.value - truth) / errors)[np.isfinite(errors)])
                passed.append(fit.passed)
            report_coverage(f"fit_circuit, {kind}, {condition}", scores, passed)


def hamiltonians():
    for condition, (shots, options) in CONDITIONS.items():
        error = depolarizing_error(0.01, 1) if "backend" in options else None
        scores, passed, exact = [], [], 0
        for seed in SEEDS:
            truth = heisenberg(5, seed, far=[(0, 3)])
            found = qj.learn_hamiltonian(
                {0.3: evolved(truth, 5, 0.3, shots, seed, error, **options)}
            )
            scores += [(t.value - truth.get(t[:2], 0)) / t.std_error for t in found.terms]
            passed.append(found.passed)
            exact += {term[:2] for term in found.terms} == set(truth)
        report_coverage(f"learn_hamiltonian, {condition}", scores, passed)
        report("  with exactly the right terms, of 20", exact)


def too_deep():
    for kind, measure in ("channel", channel_record), ("state", state_record):
        for depth in 3, 8:
            deep, flagged = ansatz(8, depth), 0
            for seed in SEEDS:
                record = measure(deep.assign_parameters(angles_for(deep, seed)), 20_000, seed)
                flagged += not qj.fit_circuit(record, ansatz(8)).passed
            report(
                f"a {kind} of depth {depth}, fitted at depth 2: flagged, of 20",
                flagged,
                at_least=19,
            )


def too_long():
    """On few qubits, a long evolution can still be followed. A right answer is no failure."""
    for duration in 1, 3:
        flagged = right = 0
        for seed in SEEDS:
            truth = heisenberg(8, seed)
            found = qj.learn_hamiltonian({duration: evolved(truth, 8, duration, 20_000, seed)})
            is_near = [abs(t.value - truth.get(t[:2], 0)) < 5 * t.std_error for t in found.terms]
            flagged += not found.passed
            right += found.passed and all(is_near) and len(is_near) == len(truth)
        report(f"8 qubits at time {duration}: flagged, of 20", flagged)
        report("  flagged or right", flagged + right, at_least=19)


def wide():
    circuit = ansatz(100)
    record = channel_record(circuit.assign_parameters(angles_for(circuit, 0)), 100_000, 0)
    start = time.process_time()
    fit = qj.fit_circuit(record, circuit)
    report(
        "398 angles on 100 qubits, with no start given: CPU seconds", time.process_time() - start
    )
    report("  passes its check", fit.passed, at_least=1)
    report("  median standard error", np.median(fit.estimates.std_error))


def main():
    for part in circuits, hamiltonians, too_deep, too_long, wide:
        part()
