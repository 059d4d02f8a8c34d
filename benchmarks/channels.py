"""Channels: exact values, copies against inputs, and shots against ProcessTomography."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit_aer import AerSimulator
from qiskit_experiments.library import ProcessTomography

import qiskit_junta as qj
from benchmarks.common import best_time, report
from benchmarks.guarantees import report_logarithmic, staircase
from tests.channels import EXACT, near_junta, squared_distance

AND = EXACT["AND"][3]


def padded(circuit, inputs, output, total):
    """The same channel with unused inputs added, up to this many in all."""
    extra = range(circuit.num_qubits, circuit.num_qubits + total - len(inputs))
    wide = QuantumCircuit(extra.stop).compose(circuit, range(circuit.num_qubits))
    return {"circuit": wide, "inputs": [*inputs, *extra], "outputs": [output]}


def learned_error(channel, terms, k, snapshots, rng):
    """D^2 of the default learner, or infinity if it has the wrong inputs."""
    record = qj.measure_channel(**channel, snapshots=snapshots, seed=rng)
    result = qj.learn_channel(record, k, max_work=1e10)
    right = result.inputs == tuple(channel["inputs"][:k])
    return squared_distance(result, terms) if right else np.inf


def exact_values(rng):
    errors = [
        learned_error(padded(circuit, inputs, output, 10), terms, len(inputs), 200_000, rng)
        for circuit, inputs, output, terms in EXACT.values()
    ]
    report("11 exactly known channels, 200,000 snapshots: worst D^2", max(errors), at_most=0.05)
    circuit, inputs, outputs = near_junta()
    seconds, result = best_time(
        lambda: qj.learn_channel(
            qj.measure_channel(circuit, 100_000, inputs=inputs, outputs=outputs, seed=rng), 3
        )
    )
    assert result.inputs == (3, 41, 77)
    error = squared_distance(result, {"IIZZ": 0.5, "ZIZZ": 0.5, "IZZZ": 0.5, "ZZZZ": -0.5})
    report("100 inputs and a 20-control Toffoli, 100,000 snapshots: D^2", error, at_most=0.05)
    report("  seconds to measure and learn", seconds, at_most=600)


def against_inputs(rng):
    sizes, ours, theirs = [10, 20, 50, 100, 200], [], []
    for size in sizes:
        channel = padded(*qj.qac0.and_circuit(2), size)
        ours.append(staircase(lambda t, c=channel: learned_error(c, AND, 2, t, rng) < np.inf, 500))
        terms = qj.learn_low_degree(qj.measure_channel(**channel, snapshots=100_000, seed=rng), 2)
        true = np.sum((abs(terms.values[:4]) - 0.5) ** 2)  # AND's four terms are the strongest.
        theirs.append(100_000 * (true + np.sum(terms.values[4:] ** 2)) / 0.05)
    report_logarithmic("copies to find the two inputs of AND", sizes, ours)
    for size in sizes:
        channel = padded(*qj.qac0.and_circuit(2), size)
        copies = staircase(lambda t, c=channel: learned_error(c, AND, 2, t, rng) <= 0.05, 1000)
        report(f"copies for D^2 <= 0.05 half of the time, n = {size}", copies)
    for size, copies in zip(sizes, theirs, strict=True):
        report(f"the same for the degree-2 baseline, extrapolated by 1/T, n = {size}", copies)
    report("  its fitted power of n", np.polyfit(np.log(sizes), np.log(theirs), 1)[0], at_least=1.5)


def against_tomography(rng):
    for name in ("damping", "AND", "CNOT", "Toffoli", "address 1"):
        circuit, inputs, output, terms = EXACT[name]
        settings = 3 * 4 ** len(inputs)
        shots, ours, theirs = 19_200 // settings, [], []
        ends = {"preparation_indices": list(inputs), "measurement_indices": [output]}
        for _ in range(31):
            experiment = ProcessTomography(circuit, AerSimulator(), **ends)
            data = experiment.run(shots=shots, seed_simulator=int(rng.integers(2**31)))
            choi = data.block_for_results().analysis_results("state", dataframe=True).value.iloc[0]
            theirs.append(squared_distance(choi, terms))
            channel = padded(circuit, inputs, output, 20)
            ours.append(learned_error(channel, terms, len(inputs), shots * settings, rng))
        saving = np.median(theirs) / np.median(ours)
        report(
            f"{name}, among 20 inputs: shots saved against ProcessTomography", saving, at_least=2
        )


def main():
    for seed, part in enumerate((exact_values, against_tomography, against_inputs)):
        part(np.random.default_rng(seed))


if __name__ == "__main__":
    main()
