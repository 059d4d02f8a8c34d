"""The memory that Huang's text takes to write and to read, beside the size of that text."""

import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np

import qiskit_junta as qj
from benchmarks.common import in_new_process, report

SNAPSHOTS, QUBITS = 300_000, 140


def cost(call):
    """Seconds of CPU, and the most megabytes that a second call allocates."""
    start = time.process_time()
    call()
    seconds = time.process_time() - start
    tracemalloc.start()
    call()
    _, peak = tracemalloc.get_traced_memory()
    return seconds, peak / 2**20


def write(stored, text):
    shadow = qj.load_shadow(stored)
    return cost(lambda: shadow.with_calibration(None).save_huang(text))  # A copy caches nothing.


def read(stored, text):
    return cost(lambda: qj.load_shadow(text))


def save(stored):
    rng = np.random.default_rng(0)
    bases, bits = (rng.integers(top, size=(SNAPSHOTS, QUBITS), dtype=np.uint8) for top in (3, 2))
    qj.Shadow(bases, bits).save(stored)


def main():
    with tempfile.TemporaryDirectory() as folder:
        stored, text = Path(folder, "shadow.npz"), Path(folder, "measurement.txt")
        save(stored)
        print(f"{SNAPSHOTS:,} snapshots of {QUBITS} qubits")
        report("The record's megabytes", stored.stat().st_size / 2**20)
        for step, limit in ((write, 0.25), (read, 0.5)):
            (seconds, megabytes), _ = in_new_process(step, stored, text)
            name, size = step.__name__, text.stat().st_size / 2**20
            report(f"{name}: seconds", seconds)
            report(f"{name}: megabytes", megabytes)
            report(f"{name}: memory over the text's size", megabytes / size, at_most=limit)
        report("The text's megabytes", size)


if __name__ == "__main__":
    main()
