"""Time and memory of each analysis of a noisy layer on 156 qubits, and of Haar gates on 100.

Then the CPU time of wide layers and of classical outputs.
"""

import tempfile
import time
from pathlib import Path

import numpy as np

import qiskit_junta as qj
from benchmarks.common import best_time, in_new_process, report
from tests.layers import (
    WIDTH,
    brickwork,
    cz_layer,
    ghz_among_idle,
    measure,
    noisy_device,
    weak_neighbours,
)

SNAPSHOTS = 400_000
HAAR = brickwork(100, 0, clifford=False)
ANALYSES = {
    "compare, channel and circuit": lambda read: qj.compare(read("after"), cz_layer()),
    "compare, two channel records": lambda read: qj.compare(read("after"), read("before")),
    "learn_layer": lambda read: qj.learn_layer(read("after")),
    "compare, state and circuit": lambda read: qj.compare(read("state"), ghz_among_idle(WIDTH, 20)),
    "compare, two layers of Haar gates": lambda read: qj.compare(read("haar"), HAAR),
}


def seconds(name, folder):
    def read(file):
        return qj.load_shadow(Path(folder, f"{file}.npz"))

    ANALYSES[name](lambda file: read(file)[:200])  # Loads the kernels.
    return best_time(lambda: ANALYSES[name](read), repeats=1)[0]


def wide_record(width):
    """CZ gates on all qubits, read with 1.5% of flips."""
    record = measure(cz_layer(width // 2, width), 100_000, 1)
    bits, rng = record.bits.copy(), np.random.default_rng(1)
    for column in range(width, 2 * width):
        bits[:, column] ^= rng.random(len(record)) < 0.015
    return qj.ChannelShadow(record.bases, bits, inputs=record.inputs, outputs=record.outputs)


def compare_wide(record):
    return qj.compare(record, cz_layer(record.num_inputs // 2, record.num_inputs))


# For each: the record of some width, the full width, the analysis, and its CPU seconds at most.
WIDE = {
    "learn_layer, 100 bits with 3% from a neighbour, classical plan": (
        lambda width: weak_neighbours(width, 100_000, 1, classical=True),
        100,
        qj.learn_layer,
        5,
    ),
    "learn_layer, the same in uniform bases": (
        lambda width: weak_neighbours(width, 100_000, 1, classical=False),
        100,
        qj.learn_layer,
        5,
    ),
    "learn_layer, 1,000 qubits": (wide_record, 1000, qj.learn_layer, 5.5),
    "compare, 1,000 qubits": (wide_record, 1000, compare_wide, 8.5),
}


def cpu_seconds(name):
    make, width, analyse, _ = WIDE[name]
    analyse(make(4))  # Loads the kernels.
    record = make(width)
    start = time.process_time()
    analyse(record)
    return time.process_time() - start


def main():
    before, after, state = cz_layer(), cz_layer(), ghz_among_idle(WIDTH, 20)
    after.rzz(0.2, 31, 100)
    state.rx(0.2, 3)
    backend = noisy_device(before, 0)
    with tempfile.TemporaryDirectory() as folder:
        measure(before, SNAPSHOTS, 1, backend=backend).save(Path(folder, "before.npz"))
        measure(after, SNAPSHOTS, 2, backend=backend).save(Path(folder, "after.npz"))
        qj.measure_state(state, SNAPSHOTS, seed=3).save(Path(folder, "state.npz"))
        measure(HAAR, SNAPSHOTS // 4, 4).save(Path(folder, "haar.npz"))
        for name in ANALYSES:
            taken, megabytes = in_new_process(seconds, name, folder)
            report(f"{name}: seconds", taken, at_most=10)
            report("  peak megabytes", megabytes, at_most=1000)
    for name, (*_, limit) in WIDE.items():
        report(f"{name}: CPU seconds", in_new_process(cpu_seconds, name)[0], at_most=limit)
