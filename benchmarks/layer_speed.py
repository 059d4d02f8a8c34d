"""Time and memory of each analysis of a noisy layer on 156 qubits, and of Haar gates on 100."""

import tempfile
from pathlib import Path

import qiskit_junta as qj
from benchmarks.common import best_time, in_new_process, report
from tests.layers import WIDTH, brickwork, cz_layer, ghz_among_idle, measure, noisy_device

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
            time, megabytes = in_new_process(seconds, name, folder)
            report(f"{name}: seconds", time, at_most=10)
            report("  peak megabytes", megabytes, at_most=1000)
