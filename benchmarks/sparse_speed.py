"""The time and memory of the sparse learners, with default arguments."""

import contextlib
import io
import json
import tempfile
import time
from pathlib import Path

import qiskit_junta as qj
from benchmarks import cones
from benchmarks.common import in_new_process, report
from qiskit_junta.cli import main as command
from tests import sparse_cases as cases


def tribes(num_tribes, size):
    circuit, inputs, output = qj.qac0.tribes_circuit(num_tribes, size)
    return qj.measure_channel(circuit, 10**6, inputs=inputs, outputs=[output], seed=1)


def records():
    address, _ = cases.scattered_address(50, seed=1)
    yield "address function", qj.measure_channel(**address, snapshots=10**6, seed=1)
    classical = qj.measure_channel(**address, snapshots=10**4, plan=qj.classical_plan(), seed=1)
    yield "address function, classical inputs", classical
    for shape in (4, 3), (6, 2), (2, 3), (3, 3):
        yield "{} tribes of {}".format(*shape), tribes(*shape)
    yield "random circuit with a cone of 16", cones.record_of(21)
    yield "15 pairs among 60 bits", cases.correlated_pairs(15, 60, 100_000, seed=1)[0]
    yield "a line of 30 among 100 qubits", cases.line_graph(30, 100, 100_000, seed=1)[0]


def seconds_to_learn(learner, loader, path):
    record = loader(path)
    start = time.perf_counter()
    repr(learner(record))
    return time.perf_counter() - start


def ghz_command(folder, width):
    """The CPU seconds of the command on two strings, with compiled kernels."""
    path = Path(folder, "ghz.json")
    path.write_text(json.dumps({"0" * width: 500, "1" * width: 500}))
    start = time.process_time()
    with contextlib.redirect_stdout(io.StringIO()):
        command(["distribution", str(path)])
    return time.process_time() - start


def main():
    qj.learn_channel(cases.boolean_record(cases.tribes_table(2, 2), [0, 1, 2, 3], 5, 20_000, 0))
    routes = {
        qj.ChannelShadow: (qj.learn_channel, qj.load_shadow),
        qj.Shadow: (qj.learn_junta_state, qj.load_shadow),
        qj.Samples: (qj.learn_junta_distribution, qj.load_samples),
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, record in records():
            path = f"{folder}/record.npz"
            record.save(path)
            seconds, megabytes = in_new_process(seconds_to_learn, *routes[type(record)], path)
            report(f"{name}: seconds", seconds, at_most=10)
            report("  peak megabytes", megabytes, at_most=1000)
        ghz_command(folder, 26)
        report("distribution of a 30-bit GHZ: CPU seconds", ghz_command(folder, 30), at_most=10)


if __name__ == "__main__":
    main()
