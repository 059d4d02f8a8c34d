"""How each reader's time and memory grow with the rows, and its speed beside NumPy's parser."""

import json
import tempfile
import time
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np

import qiskit_junta as qj
from benchmarks.common import best_time, report
from tests.data.forms import SAMPLE_FORMS, SHADOW_FORMS

ROWS, QUBITS = 20_000, 50

# What a user would call to get the same file's cells, unchecked and still unpacked.
PLAIN_PARSERS = {
    "JSON counts": lambda path: json.loads(path.read_text()),
    "JSON settings": lambda path: json.loads(path.read_text()),
    "bit columns": partial(np.loadtxt, dtype=np.int8),
    "sign columns": partial(np.loadtxt, dtype=np.int8),
    "CSV shots": partial(np.loadtxt, dtype=f"i8,S{QUBITS}", delimiter=",", skiprows=1),
    "Huang": partial(np.loadtxt, dtype="S2", skiprows=1),
    "codes": partial(np.loadtxt, dtype=np.int8),
}


def peak_memory(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def measure(name, write, load, tables, path):
    seconds, peaks, plain = [], [], []
    for rows in (ROWS, 10 * ROWS):
        write(path, *(table[:rows] for table in tables))
        seconds.append(best_time(lambda: load(path), 5)[0])
        peaks.append(peak_memory(lambda: load(path)))
        if name in PLAIN_PARSERS:
            plain.append(best_time(lambda: PLAIN_PARSERS[name](path))[0])
    report(f"{name}: million cells a second", 10 * ROWS * QUBITS / seconds[1] / 1e6)
    report(f"{name}: time for 10 times the rows", seconds[1] / seconds[0], at_most=15)
    report(f"{name}: memory for 10 times the rows", peaks[1] / peaks[0], at_most=12)
    if plain:
        report(f"{name}: the plain parser's time for 10 times the rows", plain[1] / plain[0])
        report(f"{name}: time over the plain parser's", seconds[1] / plain[1])


def seconds_to_refuse(path):
    path.write_text(json.dumps({"01": 10**15}))
    start = time.perf_counter()
    try:
        qj.load_samples(path)
    except ValueError:
        return time.perf_counter() - start
    return np.inf


def main():
    rng = np.random.default_rng(0)
    bases = rng.integers(3, size=(10 * ROWS, QUBITS), dtype=np.uint8)
    bits = rng.integers(2, size=bases.shape, dtype=np.uint8)
    print(f"{ROWS:,} and {10 * ROWS:,} rows of {QUBITS} qubits, all distinct")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data")
        for name, write in SAMPLE_FORMS.items():
            measure(name, write, qj.load_samples, [bits], path)
        shadow_forms = {**SHADOW_FORMS, "native": lambda to, *tables: qj.Shadow(*tables).save(to)}
        for name, write in shadow_forms.items():
            measure(name, write, qj.load_shadow, [bases, bits], path)
        report("Seconds to refuse counts of 10^15 shots", seconds_to_refuse(path), at_most=0.1)


if __name__ == "__main__":
    main()
