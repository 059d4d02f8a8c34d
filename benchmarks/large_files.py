"""The memory that Huang's text takes to write and to read, beside the first release."""

import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np

import qiskit_junta as qj
from benchmarks.common import in_new_process, in_release, report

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
        in_release(save, stored)  # In a format that both versions open.
        print(f"{SNAPSHOTS:,} snapshots of {QUBITS} qubits")
        report("The record's megabytes", stored.stat().st_size / 2**20)
        for step in (write, read):
            (old_seconds, old_megabytes), _ = in_release(step, stored, text)
            (seconds, megabytes), _ = in_new_process(step, stored, text)
            name = step.__name__
            report(f"{name}: seconds in the first release", old_seconds)
            report(f"{name}: seconds", seconds)
            report(f"{name}: megabytes in the first release", old_megabytes)
            report(f"{name}: megabytes", megabytes)
            report(f"{name}: memory over the release's", megabytes / old_megabytes, at_most=0.5)
        report("The text's megabytes", text.stat().st_size / 2**20)


if __name__ == "__main__":
    main()
