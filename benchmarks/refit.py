"""The largest dense fits: time, memory, and how soon Ctrl-C acts."""

import itertools
import signal
import time

import numpy as np
from qiskit import QuantumCircuit

import qiskit_junta as qj
from benchmarks.common import in_new_process, report

SHOTS, MAX_WORK = 10**6, 1e10  # The limit only trims the search's optional checks.


def learn_state(k):
    """A pure state from three layers of random gates, beside two mixed qubits."""
    rng, circuit = np.random.default_rng(0), QuantumCircuit(k + 2)
    for layer in range(3):
        for qubit in range(k):
            circuit.u(*rng.uniform(0, 3, 3), qubit)
        for qubit in range(layer % 2, k - 1, 2):
            circuit.cz(qubit, qubit + 1)
    shadow = qj.measure_state(circuit, SHOTS, mixed=[k, k + 1], seed=1)
    return lambda: qj.learn_junta_state(shadow, k, max_work=MAX_WORK)


def learn_table(k):
    """Biased bits beside two fair ones."""
    draws = np.random.default_rng(0).integers(10, size=(SHOTS, k + 2), dtype=np.uint8)
    samples = qj.Samples(draws < np.array([2] * k + [5, 5]))
    return lambda: qj.learn_junta_distribution(samples, k, max_work=MAX_WORK)


def timed(prepare, k):
    """The seconds of the whole learner, and the longest that a signal such as Ctrl-C waited."""
    prepare(3)()  # Imports and compiles.
    learn, handled = prepare(k), []
    signal.signal(signal.SIGALRM, lambda number, frame: handled.append(time.perf_counter()))
    signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
    start = time.perf_counter()
    model = learn()
    end = time.perf_counter()
    signal.setitimer(signal.ITIMER_REAL, 0)
    assert len(model.support) == k
    moments = [start, *handled, end]
    return end - start, max(later - earlier for earlier, later in itertools.pairwise(moments))


def main():
    cases = ("10 qubits", learn_state, 10, 900), ("24 bits", learn_table, 24, 1500)
    for name, prepare, k, most_megabytes in cases:
        (seconds, longest_wait), megabytes = in_new_process(timed, prepare, k)
        report(f"{name}: seconds", seconds)
        report(f"{name}: megabytes", megabytes, at_most=most_megabytes)
        report(f"{name}: longest wait for Ctrl-C, in seconds", longest_wait, at_most=2)


if __name__ == "__main__":
    main()
