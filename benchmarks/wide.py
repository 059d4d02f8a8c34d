"""Wide and long records: 1,000 qubits, a million snapshots, and a Dask cluster."""

import os
import signal
import tempfile
import threading

import numpy as np
from qiskit.quantum_info import random_density_matrix

import qiskit_junta as qj
from benchmarks.common import best_time, in_new_process, report
from benchmarks.families import ghz
from tests.reference import planted, trace_distance


def learn_among_1000(state):
    qubits = (3, 150, 422, 423, 777, 999)[: state.num_qubits]
    junta = qj.plant_junta(state, qubits, 1000)
    shadow = qj.measure_state(junta.circuit, 200_000, seed=1, **junta.layout)
    scanning = best_time(lambda: qj.scan(shadow, 2))[0]
    learning, result = best_time(lambda: qj.learn_junta_state(shadow, len(qubits)))
    assert result.qubits == qubits
    return learning, scanning, trace_distance(result.density_matrix, state), result.error_bound


def whole_job(snapshots):
    junta = qj.random_junta(156, 3, seed=2)

    def run():
        with tempfile.TemporaryDirectory() as folder:
            qj.measure_state(junta.circuit, snapshots, seed=3, **junta.layout).save(
                f"{folder}/s.npz"
            )
            return qj.learn_junta_state(qj.load_shadow(f"{folder}/s.npz"), 3)

    seconds, result = best_time(run)
    assert result.qubits == junta.qubits
    return seconds


def cluster():
    from distributed import Client, LocalCluster

    shadow = planted({(5, 60, 70, 99): ghz(4)}, 215, 100_000)
    threads, expected = best_time(lambda: qj.scan(shadow, 4), 1)
    report("weight 4, 215 qubits, on threads: seconds", threads, at_least=30)
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, **options) as local, Client(local) as client:
        seconds, spectrum = best_time(lambda: qj.scan(shadow, 4, executor=client), 1)
        report("  two Dask processes over threads", seconds / threads, at_most=1.3)
        report("  same result", list(spectrum) == list(expected), at_least=1)
        victim = next(iter(local.workers.values())).process.process
        threading.Timer(5, os.kill, (victim.pid, signal.SIGKILL)).start()
        spectrum = qj.scan(shadow, 4, executor=client)
        report(
            "  same result after a worker was killed", list(spectrum) == list(expected), at_least=1
        )
        assert not victim.is_alive()


def main():
    haar = random_density_matrix(32, rank=1, seed=np.random.default_rng(5))
    for name, state in (("6-qubit GHZ", ghz(6)), ("5-qubit Haar", haar)):
        (learning, scanning, error, bound), megabytes = in_new_process(learn_among_1000, state)
        report(f"{name} among 1,000 qubits, 200,000 snapshots: seconds to learn", learning)
        report("  over one weight-2 scan", learning / scanning, at_most=10)
        report("  trace distance", error, at_most=0.05)
        report("  its bound", bound)
        report("  peak megabytes, measuring included", megabytes, at_most=2000)
    short = in_new_process(whole_job, 100_000)[0]
    long, megabytes = in_new_process(whole_job, 1_000_000)
    report("a million snapshots of 156 qubits measured, saved, loaded and learned: seconds", long)
    report("  over 100,000 snapshots", long / short, at_most=12)
    report("  peak megabytes", megabytes, at_most=2000)
    cluster()


if __name__ == "__main__":
    main()
