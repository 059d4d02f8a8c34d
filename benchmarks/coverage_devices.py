"""The coverage benchmark's cells for a device that starts imperfectly, decays, or drifts."""

from collections import defaultdict

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import DensityMatrix, entropy, state_fidelity
from qiskit_aer.noise import amplitude_damping_error

import qiskit_junta as qj
from benchmarks.coverage_cell import Cell, estimates_cell
from benchmarks.coverage_runs import SUM, lopsided
from qiskit_junta.stats.shares import FALSE_ALARM
from tests.devices import (
    calibrated_with,
    ghz_circuit,
    on_device,
    parity_error,
    parity_with_a_bad_start,
    starting_badly,
    stepping,
)
from tests.layers import measure
from tests.reference import trace_distance

DELTA, SHOTS = 0.1, 50_000


def damped(circuit, damping):
    noisy, decay = circuit.copy(), amplitude_damping_error(damping).to_quantumchannel()
    for qubit in range(circuit.num_qubits):
        noisy.append(decay.to_instruction(), [qubit])
    return noisy


def conditions():
    """Each one's name, ideal circuit, true state, and record for a generator."""
    ghz, generic = ghz_circuit([0, 1, 2], 3), lopsided(3)

    def started(ideal, name, stated=False):
        noisy = starting_badly(ideal, 0.01)

        def run(rng):
            record = calibrated_with(qj.measure_state(noisy, SHOTS, seed=rng), 0.01, rng, 20_000)
            return record.with_preparation_error(0.01) if stated else record

        return f"{name}, 1% start in 1{', as stated' * stated}", ideal, DensityMatrix(noisy), run

    yield started(ghz, "GHZ")
    yield started(generic, "generic gates")
    yield started(generic, "generic gates", stated=True)

    decayed = damped(generic, 0.1)
    name = "generic gates, damping of 10%, 1,000 twirled settings of 50"
    yield name, generic, DensityMatrix(decayed), lambda rng: on_device(decayed, 1000, 50, rng)

    def halves(rng):
        early, late = (qj.measure_state(each, SHOTS // 2, seed=rng) for each in (generic, decayed))
        return early + late

    average = (DensityMatrix(generic) + DensityMatrix(decayed)) / 2
    yield "generic gates, damping that steps from 0 to 10%", generic, average, halves


def states(trials=100):
    rng = np.random.default_rng(26)
    for condition, ideal, state, run in conditions():
        truths = {
            "a sum": state.expectation_value(SUM).real,
            "a fidelity": state_fidelity(state, DensityMatrix(ideal)),
            "a purity": state.purity().real,
            "an entropy": entropy(state),
        }
        rows, missed = [], 0
        for _ in range(trials):
            record = run(rng)
            found = [qj.expectation(record, SUM), qj.fidelity(record, ideal), qj.purity(record)]
            rows.append([*found, qj.renyi_entropy(record, alpha=1)])
            learned = qj.learn_junta_state(record, 3, delta=DELTA)
            missed += trace_distance(learned.density_matrix, state) > learned.error_bound
        for (name, truth), column in zip(truths.items(), zip(*rows, strict=True), strict=True):
            yield estimates_cell(f"95% interval of {name}", condition, column, truth)
        yield Cell("state: error_bound", condition, trials, int(missed), DELTA)


def channels(trials=40, chance=0.02):
    """The claims must hold whether or not the start counts as part of the channel."""
    for width, form in (2, "dense"), (7, "sparse"):
        records = (parity_with_a_bad_start(width, chance, 20_000, seed) for seed in range(trials))
        models = [qj.learn_channel(record, delta=DELTA) for record in records]
        for size, part in (1, "without"), (1 - 2 * chance, "with"):
            condition = f"a {form} parity, 2% start in 1, the channel {part} that"
            found = [model.influences[0] for model in models]
            yield estimates_cell("95% interval of an influence", condition, found, size**2)
            missed = sum(parity_error(m, size) > m.output_paulis["Z"].error_bound for m in models)
            yield Cell("channel: an output's bound", condition, trials, int(missed), DELTA)
        missed = sum(model.prediction_bound < chance for model in models)
        yield Cell("channel: prediction_bound", condition, trials, missed, DELTA)


def drift(trials=300):
    rng = np.random.default_rng(25)
    steps = np.repeat([0.02, 0.06], 5000)[:, None]
    failures = defaultdict(int)
    for _ in range(trials):
        bits = rng.random((10_000, 12)) < steps
        found = qj.learn_clusters(bits, delta=DELTA, max_weight=2)
        mechanisms = qj.learn_mechanisms(bits, delta=DELTA).mechanisms
        failures["clusters: false links", DELTA] += bool(found.clusters)
        failures["mechanisms: false sets", DELTA] += any(len(each.bits) > 1 for each in mechanisms)
        failures["A step is named", 0.01] += bool(found.consistency)
    for (claim, allowed), count in failures.items():
        yield Cell(claim, "flips step from 2% to 6%", trials, count, allowed)

    circuit = ghz_circuit([0, 1], 6)
    for size in ((5000, 1), (100, 100)):
        records = (on_device(circuit, *size, seed) for seed in range(trials))
        alarms = sum(not qj.check_consistency(record, delta=DELTA) for record in records)
        yield Cell(
            "No false alarm of drift", f"{size[0]} settings of {size[1]}", trials, alarms, DELTA
        )


def drift_in_gates(trials=100):
    """A step that no single output shows. ``delta`` is large, so that false alarms would show."""
    early, late, delta = QuantumCircuit(2), QuantumCircuit(2), 0.5
    early.rzz(0.3, 0, 1)
    late.rzz(0.9, 0, 1)
    learners = {
        "compare": lambda record: qj.compare(record, QuantumCircuit(2), delta=delta),
        "learn_circuit": lambda record: qj.learn_circuit(record, delta=delta),
        "learn_hamiltonian": lambda record: qj.learn_hamiltonian({1: record}, delta=delta),
    }

    def count_alarms(learn, records):
        titles = ({title for title, _ in learn(record).summary()[1]} for record in records)
        return sum(not own.isdisjoint(["Changed", "Settings"]) for own in titles)

    for name, learn in learners.items():
        alarms = count_alarms(learn, (measure(early, 20_000, seed) for seed in range(trials)))
        yield Cell("No false alarm in a summary", name, trials, alarms, delta * FALSE_ALARM)
        few = trials // 5
        alarms = count_alarms(learn, (stepping(early, late, 20_000, seed) for seed in range(few)))
        yield Cell("A step is named", f"{name}, ZZ from 0.3 to 0.9", few, few - alarms, 0.01)


def cells():
    return [*states(), *channels(), *drift(), *drift_in_gates()]
