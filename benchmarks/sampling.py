"""Whole ``measure_*`` calls on Aer, beside one circuit a setting and PennyLane's default.qubit.

The slow peers are timed on a subset of the snapshots, and rates are compared.
"""

import tempfile

import numpy as np
from qiskit import QuantumCircuit
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, ReadoutError, amplitude_damping_error, depolarizing_error

import qiskit_junta as qj
from benchmarks.common import best_time, in_new_process, report
from qiskit_junta.simulate import Declined, DirectSampler, Task

SNAPSHOTS = 100_000


def brickwork(width, depth, register=None):
    rng, circuit = np.random.default_rng(width), QuantumCircuit(register or width)
    for layer in range(depth):
        for qubit in range(width):
            circuit.u(*rng.uniform(0, 2 * np.pi, 3), qubit)
        for qubit in range(layer % 2, width - 1, 2):
            circuit.cx(qubit, qubit + 1)
    return circuit


def ghz(order):
    circuit = QuantumCircuit(len(order))
    circuit.h(order[0])
    circuit.cx(order[:-1], order[1:])
    return circuit


def wide_toffoli(half):
    """The output is (x7 and x40) xor x93, xor a Toffoli on 20 controls, in depth 3.

    The controls are inputs or, with ``half``, prepared so that the Toffoli fires half the time.
    """
    circuit = QuantumCircuit(121 if half else 101)
    controls = list(range(101, 121) if half else range(50, 90, 2))
    if half:
        circuit.ry(2 * np.arcsin(0.5 ** (1 / 40)), controls)
    circuit.ccx(7, 40, 100)
    circuit.mcx(controls, 100)
    circuit.cx(93, 100)
    return circuit


def noisy_backend():
    model = NoiseModel()
    model.add_all_qubit_quantum_error(amplitude_damping_error(0.002), ["sx", "u"])
    model.add_all_qubit_quantum_error(depolarizing_error(0.01, 2), "cx")
    model.add_all_qubit_readout_error(ReadoutError([[0.99, 0.01], [0.04, 0.96]]))
    return AerSimulator(noise_model=model)


def state(circuit, **fixed):
    return lambda count, **options: qj.measure_state(circuit, count, seed=1, **fixed, **options)


def channel(circuit, inputs, outputs, **fixed):
    fixed |= {"inputs": inputs, "outputs": outputs, "seed": 1}
    return lambda count, **options: qj.measure_channel(circuit, count, **fixed, **options)


def planted(width):
    junta = qj.random_junta(width, 3, seed=0)
    return state(junta.circuit, **junta.layout)


def pennylane_rate(circuit, count):
    import pennylane as qml

    @qml.set_shots(count)
    @qml.qnode(qml.device("default.qubit", wires=circuit.num_qubits, seed=1))
    def shadow():
        for step in circuit.data:
            gate = {"u": qml.U3, "cx": qml.CNOT}[step.name]
            gate(*step.params, wires=[circuit.find_bit(qubit).index for qubit in step.qubits])
        return qml.classical_shadow(wires=range(circuit.num_qubits), seed=1)

    return count / best_time(shadow, 2)[0]


def compare(name, measure, count=SNAPSHOTS, subset=None, at_least=None):
    """Report the rate of the default path, and its ratio to one circuit a setting on a subset."""
    seconds, record = best_time(lambda: measure(count), 2)
    report(f"{name}: snapshots a second, of {count:,}", count / seconds)
    print(f"  {record.provenance['method']}")
    if subset:
        slow = subset / best_time(lambda: measure(subset, direct=False), 1)[0]
        label = f"  times one circuit a setting (timed on {subset:,})"
        report(label, count / seconds / slow, at_least=at_least)
    return count / seconds


def decline(circuit):
    try:
        DirectSampler(Task(circuit, [], range(circuit.num_qubits)))
    except Declined as reason:
        return reason
    raise AssertionError("The circuit was sampled directly.")


def first_call():
    """The seconds of a first call that takes every kernel, after the imports."""
    circuit = brickwork(30, 2, 33)
    circuit.cx(30, 31)
    measure = state(circuit, mixed=[5])
    return best_time(lambda: measure(100), 1)[0]


def main():
    state(ghz([0, 1]))(10, direct=False)  # Neither path pays for imports.
    rate = compare("14 qubits, depth 14", state(brickwork(14, 14)), subset=500)
    ratio = rate / pennylane_rate(brickwork(14, 14), 2000)
    report("  times PennyLane's default.qubit (timed on 2,000)", ratio, at_least=200)
    compare("3 of 100 qubits, the demo", planted(100), subset=2000, at_least=100)
    for name, half in ("rarely", False), ("half the time", True):
        measure = channel(wide_toffoli(half), range(100), [100])
        compare(f"100 inputs, Toffoli that fires {name}", measure, subset=1000, at_least=100)
    compare("100-qubit GHZ chain", state(ghz(range(100))), subset=2000, at_least=20)

    compare("3 of 1,000 qubits", planted(1000))
    compare("20 qubits, depth 20", state(brickwork(20, 20)), subset=4)
    compare("100 qubits, depth 6", state(brickwork(100, 6)), subset=200)
    compare("60 qubits, depth 12", state(brickwork(60, 12)), 10_000, subset=10)
    shuffled = np.random.default_rng(0).permutation(500).tolist()
    compare("500-qubit GHZ chain, shuffled", state(ghz(shuffled)))
    compare("50 inputs and outputs, depth 4", channel(brickwork(50, 4), range(50), range(50)))
    compare("8 noisy qubits", state(brickwork(8, 8), backend=noisy_backend()), subset=300)
    noisy = channel(brickwork(8, 8), range(8), [3], backend=noisy_backend())
    compare("8 noisy inputs", noisy, subset=300)
    scrambled, others = brickwork(12, 24, 50), range(12, 50)
    pairs = lambda count: qj.measure_pairs(scrambled, count, mixed=others, seed=1)  # noqa: E731
    compare("Bell pairs, 12 scrambled of 50 qubits", pairs, 2000)
    compare("3 qubits", state(ghz(range(3))), 300, subset=300)

    seconds, _ = best_time(lambda: decline(brickwork(100, 40)), 1)
    report("seconds to decline 100 qubits, depth 40", seconds)
    with tempfile.TemporaryDirectory() as cache:
        for name in "cold", "warm":
            seconds, _ = in_new_process(first_call, NUMBA_CACHE_DIR=cache)
            report(f"seconds of a first call that needs every kernel, {name} cache", seconds)


if __name__ == "__main__":
    main()
