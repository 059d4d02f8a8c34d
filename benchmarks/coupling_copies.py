"""The snapshots that show three couplings of 0.08 rad: compare, against each output alone."""

import bisect

import numpy as np
from qiskit import QuantumCircuit

import qiskit_junta as qj
from benchmarks.common import report
from tests.layers import WIDTH, coupled_idle_layer, measure, named

SEEDS, ANGLE, DELTA = 7, 0.08, 0.01
STEPS = 2 ** (np.arange(15) / 7)  # Sizes 10% apart, over a factor of 4.


def least_size(record, succeeds):
    """By bisection over the record's first shots. It is the whole record if none is enough."""
    sizes = (len(record) * STEPS / STEPS[-1]).astype(int).tolist()
    index = bisect.bisect(sizes, False, key=lambda size: succeeds(record[:size]))
    return sizes[min(index, len(sizes) - 1)]


def pooled(seed, plan):
    circuit, couplings = coupled_idle_layer(ANGLE, seed)

    def succeeds(record):
        return named(qj.compare(record, QuantumCircuit(WIDTH), delta=DELTA).rotations) == couplings

    return least_size(measure(circuit, 40_000 if plan else 72_000, seed, plan=plan), succeeds)


def alone(seed):
    """A coupling counts as found if either of its outputs shows the other qubit as an input."""
    circuit, couplings = coupled_idle_layer(ANGLE, seed)
    pairs = sorted(pair for _, pair in couplings)

    def sees(record, output, other):
        part = record.select(outputs=[output])
        return other in qj.learn_channel(part, 2, delta=DELTA / WIDTH, max_work=2e10).inputs

    def succeeds(record):
        return all(sees(record, a, b) or sees(record, b, a) for a, b in pairs)

    ends = {"inputs": range(WIDTH), "outputs": sum(pairs, ())}
    return least_size(qj.measure_channel(circuit, 400_000, seed=seed, **ends), succeeds)


def main():
    baseline = np.median([alone(seed) for seed in range(SEEDS)])
    report("median snapshots, learn_channel on each output alone", baseline)
    for name, plan in [("uniform", None), ("layer_plan", qj.layer_plan(QuantumCircuit(WIDTH)))]:
        copies = np.median([pooled(seed, plan) for seed in range(SEEDS)])
        report(f"median snapshots, compare, {name}", copies)
        report("  times fewer", baseline / copies, at_least=4)
