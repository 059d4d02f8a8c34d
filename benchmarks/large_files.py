"""The memory that Huang's text takes to write and to read, beside the first release."""

import tempfile
import time
from pathlib import Path

import numpy as np

import qiskit_junta as qj
from benchmarks.common import in_new_process, in_release, peak_megabytes, report

SNAPSHOTS, QUBITS = 300_000, 140


def cost(call):
    """Seconds of CPU, and the megabytes by which the process's peak rises."""
    before, start = peak_megabytes(), time.process_time()
    call()
    return time.process_time() - start, peak_megabytes() - before


def write(stored, text):
    shadow = qj.load_shadow(stored)
    return cost(lambda: shadow.save_huang(text))


def read(stored, text):
    load = qj.load_shadow
    return cost(lambda: load(text))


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
            (old_seconds, old_rise), old_peak = in_release(step, stored, text)
            (seconds, rise), peak = in_new_process(step, stored, text)
            name = step.__name__
            report(f"{name}: seconds in the first release", old_seconds)
            report(f"{name}: seconds", seconds)
            report(f"{name}: the process's peak megabytes in the first release", old_peak)
            report(f"{name}: the process's peak megabytes", peak)
            report(
                f"{name}: rise of the peak over that in the release", rise / old_rise, at_most=0.5
            )
        report("The text's megabytes", text.stat().st_size / 2**20)


if __name__ == "__main__":
    main()
