"""How fast a wide noisy Clifford circuit is sampled, and Trotter circuits as channels."""

import gc
import time
import timeit

from qiskit import QuantumCircuit
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, depolarizing_error

import qiskit_junta as qj
from benchmarks.cliffs import clifford
from benchmarks.common import in_new_process, report


def cpu_seconds(call):
    """Of the quicker of two calls, over all threads."""
    return min(timeit.repeat(call, gc.enable, time.process_time, repeat=2, number=1))


def trotter(width, steps, gates):
    """Steps of 0.1 on a chain: these gates on the even links, then on the odd, then a field."""
    circuit = QuantumCircuit(width)
    for _ in range(steps):
        for qubit in [*range(0, width - 1, 2), *range(1, width - 1, 2)]:
            for gate in gates:
                getattr(circuit, gate)(0.2, qubit, qubit + 1)
        circuit.rx(0.2, range(width))
    return circuit


def time_clifford(width, depth, count):
    noise = NoiseModel()
    noise.add_all_qubit_quantum_error(depolarizing_error(0.001, 1), ["h", "s", "sx"])
    noise.add_all_qubit_quantum_error(depolarizing_error(0.01, 2), "cx")
    circuit, backend = clifford(width, depth), AerSimulator(noise_model=noise)
    return cpu_seconds(lambda: qj.measure_state(circuit, count, backend=backend, seed=1))


def time_trotter(steps, gates, count):
    circuit, ends = trotter(20, steps, gates), {"inputs": range(20), "outputs": range(20)}
    return cpu_seconds(lambda: qj.measure_channel(circuit, count, seed=1, **ends))


def main():
    for name, limit, function, *arguments in [
        ("noisy Clifford, 500 qubits by 50 layers", 2.5, time_clifford, 500, 50, 10_000),
        ("20 inputs and outputs, 6 Ising steps", 0.7, time_trotter, 6, ["rzz"], 3000),
        ("the same, 2 Heisenberg steps", 0.5, time_trotter, 2, ["rxx", "ryy", "rzz"], 10_000),
    ]:
        seconds, count = in_new_process(function, *arguments)[0], arguments[-1]
        report(f"{name}: CPU seconds for {count:,}", seconds, at_most=limit)
        report("  snapshots a CPU second", count / seconds)


if __name__ == "__main__":
    main()
