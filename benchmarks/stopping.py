"""How soon a simulation that cannot finish is refused, and a long one obeys Ctrl-C."""

import signal
import subprocess
import sys
import time

from qiskit.circuit.library import quantum_volume

import qiskit_junta as qj
from benchmarks.common import best_time, report


def refusal(circuit):
    try:
        qj.measure_state(circuit, 1000)
    except ValueError as error:
        return error
    raise AssertionError("The circuit was measured.")


def seconds_to_stop(call):
    """From Ctrl-C, a few seconds into a long call, until its process is gone."""
    script = f"from benchmarks.stopping import *; print(flush=True); {call}"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as child:
        child.stdout.readline()
        time.sleep(4)
        child.send_signal(signal.SIGINT)
        seconds, (_, errors) = best_time(child.communicate, 1)
    assert b"KeyboardInterrupt" in errors, errors
    return seconds


def main():
    seconds, _ = best_time(lambda: refusal(quantum_volume(30, seed=1)), 1)
    report("seconds to refuse 30 scrambled qubits", seconds, at_most=1.5)
    calls = {
        "27 scrambled qubits on Aer": "quantum_volume(27, seed=1), 1",
        "14 scrambled qubits on Aer": "quantum_volume(14, seed=1), 10**5, direct=False",
        "24 scrambled qubits, directly": "quantum_volume(24, seed=1), 10**5",
    }
    for name, arguments in calls.items():
        seconds = seconds_to_stop(f"qj.measure_state({arguments})")
        report(f"seconds for Ctrl-C to stop {name}", seconds, at_most=2)


if __name__ == "__main__":
    main()
