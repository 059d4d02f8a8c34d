"""The coverage benchmark's cells for ``compare``: angles, infidelities and false faults."""

from collections import defaultdict

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import Operator, SuperOp, process_fidelity, random_unitary

import qiskit_junta as qj
from benchmarks.coverage_cell import INTERVAL_MISSES, Cell, interval_cell
from tests.layers import after_flips, badly_started, cz_layer, damped_cz, measure

DELTA, SNAPSHOTS = 0.05, 50_000
PROBES = [("ZZ", (0, 1)), ("Z", (0,)), ("XY", (0, 1))]


def conditions():
    """For each: the ideal gate, the one that runs, its ZZ angle, and how it is measured."""
    cz, rzz, haar = cz_layer(1, 2), QuantumCircuit(2), QuantumCircuit(2)
    rzz.rzz(1, 0, 1)
    haar.unitary(random_unitary(4, seed=1), [0, 1])

    def turned(circuit):
        faulty = circuit.copy()
        faulty.rzz(0.1, 0, 1)
        return faulty

    def repeated(circuit, snapshots, seed):
        return measure(circuit, snapshots, seed, shots_per_setting=50, twirl=True)

    def started(circuit, snapshots, seed):
        return badly_started(circuit, 0.01, snapshots, seed)

    flipped_rzz, flipped_haar = after_flips(rzz, 0.02), after_flips(haar, 0.02)
    return {
        "damping of 2% during a CZ": (cz, damped_cz(0.02), 0, measure),
        "damping of 10% during a CZ": (cz, damped_cz(0.1), 0, measure),
        "damping of 2% during a CZ, 1,000 settings of 50": (cz, damped_cz(0.02), 0, repeated),
        "flips of 2% before rzz(1)": (rzz, flipped_rzz, 0, measure),
        "those flips and a fault, 1,000 settings of 50": (rzz, turned(flipped_rzz), 0.1, repeated),
        "a Haar gate with flips and a fault": (haar, turned(flipped_haar), 0.1, measure),
        "the same, 1,000 settings of 50": (haar, turned(flipped_haar), 0.1, repeated),
        "a start in 1 with chance 1%, a faulty CZ": (cz, turned(cz), 0.1, started),
        "a start in 1 with chance 1%, a Haar gate": (haar, haar, 0, started),
    }


def claims(record, earlier, ideal, angle, infidelity):
    """Each interval's error and standard error; and whether a false rotation was reported."""
    intervals = {}
    for probe in PROBES:
        found = qj.rotation_angle(record, ideal, *probe)
        truth = angle * (probe == PROBES[0])
        intervals[f"a {probe[0]} angle"] = found.angle - truth, found.std_error
    found = qj.compare(record, ideal, delta=DELTA)
    change = qj.compare(record, earlier, circuit=ideal, delta=DELTA)
    (gate,), (gate_change,) = found.gates, change.gates
    intervals["an infidelity"] = gate.infidelity - infidelity, gate.std_error
    intervals["a change of infidelity"] = gate_change.infidelity, gate_change.std_error
    false = [r for r in found.rotations if not (angle and (r.label, r.qubits) == PROBES[0])]
    alarms = {
        "no false rotation": bool(false or found.unresolved),
        "no false change": bool(change.rotations or change.support),
    }
    return intervals, alarms


def cells(trials=200):
    rng = np.random.default_rng(25)
    for condition, (ideal, actual, angle, run) in conditions().items():
        infidelity = 1 - process_fidelity(SuperOp(actual), Operator(ideal))
        outcomes, failures = defaultdict(list), defaultdict(int)
        for _ in range(trials):
            records = run(actual, SNAPSHOTS, rng), run(actual, SNAPSHOTS, rng)
            intervals, alarms = claims(*records, ideal, angle, infidelity)
            for name, (error, std_error) in intervals.items():
                outcomes[name].append((error, 1.96 * std_error))
            for name, alarm in alarms.items():
                failures[name] += alarm
        for name, pairs in outcomes.items():
            claim = f"95% interval of {name}"
            yield interval_cell(claim, condition, *np.transpose(pairs), INTERVAL_MISSES, True)
        for claim, count in failures.items():
            yield Cell(claim, condition, trials, count, DELTA)
