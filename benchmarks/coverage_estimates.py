"""The coverage benchmark's cells for the intervals and margins of the estimators."""

import itertools

import numpy as np
from qiskit.quantum_info import SparsePauliOp

import qiskit_junta as qj
from benchmarks.coverage_cell import INTERVAL_MISSES, Cell, interval_cell

DELTA = 0.05
SUM = SparsePauliOp(["IZ", "ZI", "ZZ"], [1, 1, 0.5])


def flipped_pair(rng, groups, shots, *, flips, frozen=0.0, order="sorted", calibrated=False):
    """Two bits in 0 that read wrongly at the rate ``flips``, and both start in 1 in some groups.

    Returns the record, and the true mean of one sign and of their product.
    """
    labels = np.arange(groups).repeat(shots)
    bits = (rng.random(groups) < frozen)[labels, None] ^ (rng.random((len(labels), 2)) < flips)
    rows = np.lexsort([*bits.T, labels]) if order == "sorted" else rng.permutation(len(labels))
    calibration = None
    if calibrated:
        calibration = qj.Calibration(tuple(rng.binomial(2000, flips, 2)), 2000)
    labels = labels[rows] if shots > 1 else None
    record = qj.Shadow(np.full(bits.shape, 2), bits[rows], groups=labels, calibration=calibration)
    shrink = 1 if calibrated else 1 - 2 * flips
    return record, (1 - 2 * frozen) * shrink, shrink**2


def claims(record, single, product):
    """Each claim's error and half-width."""
    one, total = qj.expectation(record, [SparsePauliOp("IZ"), SUM])
    yield "95% interval of one Pauli", one.value - single, 1.96 * one.std_error
    error = total.value - 2 * single - product / 2
    yield "95% interval of a sum", error, 1.96 * total.std_error
    for connected, truth in ((True, product - single**2), (False, product)):
        found = qj.correlations(record, connected=connected, delta=DELTA)
        kind = "connected" if connected else "plain"
        yield f"Margin of a {kind} correlation", found.values[0] - truth, found.margins[0]
        if connected:
            error, bar = found.values[0] - truth, found.std_errors[0]
            yield "95% interval of a connected correlation", error, 1.96 * bar


def conditions():
    for flips in (0.0001, 0.001, 0.0015, 0.01, 0.5):
        yield {"groups": 2000, "shots": 1, "flips": flips}
    yield {"groups": 10_000, "shots": 1, "flips": 0.001, "calibrated": True}
    sizes = ((30, 100), (300, 10), (10_000, 2))
    orders = itertools.cycle(
        ("sorted", "shuffled", "shuffled", "sorted", "shuffled", "sorted", "sorted")
    )
    for groups, shots in sizes:
        for flips, frozen, calibrated in (
            (0.0001, 0, False),
            (0.01, 1 / 32, True),
            (0.01, 3 / groups, False),
            (0.1, 0.5, True),
            (0.5, 0, False),
        ):
            options = {"flips": flips, "frozen": frozen, "calibrated": calibrated}
            yield {"groups": groups, "shots": shots, "order": next(orders), **options}


def describe(groups, shots, flips, frozen=0, order=None, calibrated=False):
    words = [f"{groups:,} groups of {shots}, {order}" if order else f"{groups:,} shots"]
    words += [f"flips {100 * flips:g}%"] + [f"frozen {100 * frozen:.3g}%"] * bool(frozen)
    return ", ".join(words + ["calibrated"] * calibrated)


def has_no_rare_event(groups, shots, flips, frozen=0, **_):
    """Whether there are 100 groups, and each way for both bits to flip is due ten times."""
    return groups >= 100 and groups * shots * flips**2 >= 10 and not 0 < groups * frozen < 10


def false_finds(rng, trials):
    """Independent qubits, each with its own rare flips or frozen choices."""
    for groups, shots, flips, frozen in (
        (5000, 1, 0.001, 0),
        (5000, 1, 0.5, 0),
        (30, 100, 0.01, 0.5),
        (1000, 5, 0.0001, 0.05),
    ):
        labels, failures = np.arange(groups).repeat(shots), 0
        for _ in range(trials):
            bits = (rng.random((groups, 8)) < frozen)[labels] ^ (
                rng.random((len(labels), 8)) < flips
            )
            record = qj.Shadow(np.full(bits.shape, 2), bits, groups=labels if shots > 1 else None)
            failures += len(qj.correlations(record, delta=DELTA).significant) > 0
        condition = describe(groups, shots, flips, frozen, "shuffled" if shots > 1 else None)
        yield Cell("No false correlation", condition, trials, failures, DELTA)


def cells(trials=300):
    rng = np.random.default_rng(14)
    for condition in conditions():
        outcomes = {}
        for _ in range(trials):
            for claim, error, width in claims(*flipped_pair(rng, **condition)):
                outcomes.setdefault(claim, []).append((abs(error), width))
        for claim, pairs in outcomes.items():
            errors, widths = np.transpose(pairs)
            allowed = INTERVAL_MISSES if claim.startswith("95%") else DELTA
            ordinary = claim.startswith("95%") and has_no_rare_event(**condition)
            yield interval_cell(claim, describe(**condition), errors, widths, allowed, ordinary)
    yield from false_finds(rng, trials)
