"""Whether every claim keeps its stated rate of failure, and how wide it is.

Within a group, the shots share their bases and one eigenvector of the state. A large ``delta``
makes a wrong rate show in few trials.
"""

import itertools
from collections import defaultdict

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import DensityMatrix, Pauli, partial_trace, random_statevector
from qiskit_aer.noise import depolarizing_error

import qiskit_junta as qj
from benchmarks import (
    coverage_devices,
    coverage_estimates,
    coverage_layers,
    coverage_learners,
    coverage_runs,
)
from benchmarks.common import report
from benchmarks.coverage_cell import Cell
from benchmarks.families import TUNED, sample_arrays
from tests.experiments import Experiment, bell_pairs, near_junta
from tests.reference import embed, trace_distance

DELTA, TRIALS, MAX_WORK = 0.1, 30, 1e9
GROUPS, SHOTS = (30, 300, 10_000), 4
FLIPS = (0.0001, 0.02, 0.5)
READOUT_ERROR, CALIBRATION_SHOTS = 0.03, 20_000
WIDTH, RELEVANT = 4, (0, 1)
READOUT_NOISE = depolarizing_error(2 * READOUT_ERROR, 1).to_quantumchannel()
# The Choi state of a wire from the first input to the output, which is qubit 0.
WIRE = DensityMatrix(np.array([1, 0, 0, 1]) / np.sqrt(2))


class Trials:
    """The outcomes of several claims under one condition."""

    def __init__(self, condition):
        self._condition, self._rows = condition, defaultdict(list)

    def add(self, claim, failed, width=np.nan, error=np.nan):
        self._rows[claim].append((failed, width, error))

    def add_bound(self, claim, bound, error):
        if bound is not None:
            self.add(claim, error > bound + 1e-9, bound, error)

    def add_model(self, name, model, relevant, error, marginal_error):
        self.add(f"{name}: false finds", bool({*model.support, *model.left_out} - set(relevant)))
        if model.k is not None:  # The promise is true, so only a false find can void the bound.
            self.add(f"{name}: a promise earns no bound", model.error_bound is None)
        self.add_bound(f"{name}: error_bound", model.error_bound, error)
        if model.support:
            self.add_bound(f"{name}: marginal_bound", model.marginal_bound, marginal_error)

    def add_certificate(self, certificate, exact):
        """A wrong verdict implies an interval that misses, so this counts those too."""
        lower, upper = certificate.lower, certificate.upper
        missed = lower > exact.distance + 1e-9 or upper < exact.lower - 1e-9
        self.add(f"tester, {certificate.method}", missed, upper - lower)

    def cells(self):
        for claim, rows in self._rows.items():
            failures, widths, errors = np.array(rows, float).T
            sizes = [None if np.isnan(x).any() else np.median(x) for x in (widths, errors)]
            yield Cell(claim, self._condition, len(rows), int(failures.sum()), DELTA, *sizes)


def flipped(state, chance):
    """After qubit 0 was flipped with this chance."""
    return (1 - chance) * state + chance * state.evolve(Pauli("X"), [0])


def marginal(state, qubits):
    others = [qubit for qubit in range(state.num_qubits) if qubit not in qubits]
    return partial_trace(state, others) if others else state


def grouped_records(state, groups, order, calibrated, rng):
    experiment = Experiment(state)
    noise = {"error": READOUT_ERROR, "calibration_shots": CALIBRATION_SHOTS} if calibrated else {}
    for _ in range(TRIALS):
        shadow = experiment.shadow(groups, rng, shots=SHOTS, **noise)
        outcomes = shadow.bits @ 2 ** np.arange(WIDTH)
        ranks = outcomes if order == "sorted" else rng.random(len(shadow))
        yield shadow[np.lexsort([ranks, shadow.groups])]


def grouped_conditions(core, rng):
    """Each condition's name, the state of the whole register, and records of it."""
    settings = itertools.product(GROUPS, ("sorted", "shuffled"), FLIPS, (False, True))
    for groups, order, flips, calibrated in settings:
        state = DensityMatrix(embed(flipped(core, flips), RELEVANT, range(WIDTH)))
        condition = f"{groups:,} groups, {order}, flips {flips:.2%}{', calibrated' * calibrated}"
        yield condition, state, list(grouped_records(state, groups, order, calibrated, rng))


def judge_state(trials, model, state):
    whole = embed(model.density_matrix, model.qubits, range(state.num_qubits))
    on_support = trace_distance(model.density_matrix, marginal(state, model.qubits))
    trials.add_model("state", model, RELEVANT, trace_distance(whole, state), on_support)


def states(rng):
    core = DensityMatrix(random_statevector(4, seed=1))
    for condition, state, records in grouped_conditions(core, rng):
        for k in (2, None):
            trials = Trials(f"{condition}, k = {k}")
            for shadow in records:
                model = qj.learn_junta_state(shadow, k, delta=DELTA, max_work=MAX_WORK)
                judge_state(trials, model, state)
            yield from trials.cells()
        trials, exact = Trials(condition), qj.junta_distance(state, 1, tolerance=1e-4)
        for shadow in records[: TRIALS // 3]:
            trials.add_certificate(qj.certify_junta(shadow, 1, 0.2, delta=DELTA), exact)
        for shadow in records:
            clusters = qj.learn_clusters(shadow, delta=DELTA, max_work=MAX_WORK).clusters
            trials.add("clusters: false links", not set(clusters) <= {RELEVANT})
        yield from trials.cells()


def channels(rng):
    for condition, state, records in grouped_conditions(WIRE, rng):
        if records[0].calibration is not None:  # Flips of the input are then part of the channel.
            state = state.evolve(READOUT_NOISE, [1])
        for k in (1, None):
            trials = Trials(f"{condition}, k = {k}")
            for shadow in records[: TRIALS // 3]:
                model = qj.learn_channel(as_channel(shadow), k, delta=DELTA, max_work=MAX_WORK)
                qubits = (0, *model.support)
                choi = DensityMatrix(model.choi.data / model.choi.data.trace())
                error = channel_distance(embed(choi, qubits, range(WIDTH)), state.data)
                on_support = channel_distance(choi.data, marginal(state, qubits).data)
                trials.add_model("channel", model, RELEVANT, error, on_support)
            yield from trials.cells()


def as_channel(shadow):
    """With qubit 0 as the output. Only it has a calibration, as inputs are not read."""
    order = [*range(1, WIDTH), 0]
    calibration = shadow.calibration
    if calibration is not None:
        calibration = qj.Calibration(calibration.flips[:1], calibration.shots)
    return qj.ChannelShadow(
        shadow.bases[:, order],
        shadow.bits[:, order],
        inputs=order[:-1],
        outputs=[0],
        groups=shadow.groups,
        calibration=calibration,
    )


def channel_distance(first, second):
    return np.linalg.norm(first - second) * np.sqrt(len(first))


def distributions(rng):
    """Bits 0 and 1 are equal but for the flips, and bit 0 is biased."""
    for shots, flips, k in itertools.product(GROUPS, FLIPS, (2, 3, None)):
        trials = Trials(f"{shots:,} shots, flips {flips:.2%}, k = {k}")
        core = np.array([0.7 * (1 - flips), 0.3 * flips, 0.7 * flips, 0.3 * (1 - flips)])
        truth = DensityMatrix(np.diag(np.tile(core, 4) / 4))
        for _ in range(TRIALS):
            bits = rng.choice(16, shots, p=truth.probabilities())[:, None] >> np.arange(WIDTH) & 1
            model = qj.learn_junta_distribution(bits, k, delta=DELTA, max_work=MAX_WORK)
            fitted = DensityMatrix(np.diag(model.probabilities))
            error = trace_distance(embed(fitted, model.support, range(WIDTH)), truth)
            on_support = trace_distance(fitted, marginal(truth, model.support))
            trials.add_model("distribution", model, RELEVANT, error, on_support)
        yield from trials.cells()


def nearly_pure(rng):
    """Independent shots, enough for the bound along the top eigenvector to be the one in use."""
    for family, k in itertools.product(("Haar pure", "GHZ", "Haar, 10% noise"), (3, 4)):
        trials = Trials(f"{family} on {k} qubits, 30,000 shots")
        for _ in range(TRIALS):
            state = TUNED[family](k, rng)
            shadow = qj.Shadow(*sample_arrays(state, k + 2, 30_000, rng))
            model = qj.learn_junta_state(shadow, k, delta=DELTA, max_work=MAX_WORK)
            error = trace_distance(model.density_matrix, state)
            trials.add_model("state", model, range(k), error, error)
        yield from trials.cells()


def long_groups(rng):
    """A Bell pair from a circuit, whose mixed qubits are frozen for 100 shots at a time."""
    circuit, state = QuantumCircuit(WIDTH), DensityMatrix(embed(WIRE, RELEVANT, range(WIDTH)))
    circuit.h(0)
    circuit.cx(0, 1)
    for groups in (30, 300):
        trials = Trials(f"{groups} groups of 100 shots, from a circuit")
        for _ in range(TRIALS):
            shadow = qj.measure_state(
                circuit, 100 * groups, mixed="idle", shots_per_setting=100, seed=rng
            )
            model = qj.learn_junta_state(shadow, 2, delta=DELTA, max_work=MAX_WORK)
            judge_state(trials, model, state)
        yield from trials.cells()


def testers(rng):
    """Each of the tester's measurements, on states from exact juntas to generic ones."""
    for distance in (0, 0.03, 0.3, 1):
        trials = Trials(f"a junta with {distance:.0%} of another state")
        for seed in range(TRIALS // 2):
            width = int(rng.integers(2, 5))
            k = int(rng.integers(1, width))
            state = near_junta(width, k, distance, seed)
            exact = qj.junta_distance(state, k, tolerance=1e-4)
            records = Experiment(state).shadow(50_000, rng), bell_pairs(state, 50_000, rng)
            certificates = [qj.certify_junta(record, k, 0.2, delta=DELTA) for record in records]
            certificates.append(qj.certify_collective(state, k, 0.2, 20_000, delta=DELTA, seed=rng))
            for certificate in certificates:
                trials.add_certificate(certificate, exact)
        yield from trials.cells()


def describe(cell):
    width = "" if cell.width is None else f", width {cell.width:.3g}"
    error = "" if cell.error is None else f", error {cell.error:.3g}"
    verdict = "" if cell.holds else "  TOO MANY"
    return f"  {cell.condition}: {cell.failures} of {cell.trials} failed{width}{error}{verdict}"


def main():
    parts = (states, channels, distributions, nearly_pure, long_groups, testers)
    cells = [cell for seed, part in enumerate(parts) for cell in part(np.random.default_rng(seed))]
    summarise(
        [
            *cells,
            *coverage_estimates.cells(),
            *coverage_runs.cells(),
            *coverage_devices.cells(),
            *coverage_layers.cells(),
            *coverage_learners.cells(),
        ]
    )


def summarise(all_cells):
    by_claim = defaultdict(list)
    for cell in all_cells:
        by_claim[cell.claim].append(cell)
    for claim, cells in by_claim.items():
        print(f"\n{claim}", *map(describe, cells), sep="\n")
    print()
    for claim, cells in by_claim.items():
        trials = sum(cell.trials for cell in cells)
        rate = sum(cell.failures for cell in cells) / trials
        allowed = max(cell.allowed for cell in cells)
        report(f"{claim}: failed, of {trials:,} in {len(cells)} cells", rate, at_most=allowed)
        report("  cells beyond sampling error", sum(not cell.holds for cell in cells), at_most=0)
        if ordinary := [cell.width / 1.96 / cell.error for cell in cells if cell.ordinary]:
            name = f"  bar over rms error, worst of {len(ordinary)} cells with no rare event"
            report(name, max(ordinary), at_most=1.5)
        ratios = [cell.width / cell.error for cell in cells if cell.width and cell.error]
        if ratios:
            report("  width over error, median of the cells", np.median(ratios))
        widths = [cell.width for cell in cells if cell.width is not None]
        if widths:
            report("  width, median of the cells", np.median(widths))


if __name__ == "__main__":
    main()
