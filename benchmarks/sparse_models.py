"""Supports past a dense table: what is found, and how well."""

import numpy as np

import qiskit_junta as qj
from benchmarks.common import report
from tests import sparse_cases as cases


def address():
    channel, places = cases.scattered_address(50, seed=1)
    inputs = np.random.default_rng(0).integers(2, size=(2**11, 50))
    inputs[:, places] = cases.all_inputs(11)
    for name, snapshots, plan in [
        ("random", 10**6, None),
        ("classical", 10**4, qj.classical_plan()),
    ]:
        learned = qj.learn_channel(
            qj.measure_channel(**channel, snapshots=snapshots, plan=plan, seed=1)
        )
        wrong = np.sum((learned.predict(inputs) > 0.5) != cases.address_table(3))
        report(f"address function, {snapshots:,} {name} inputs: wrong outputs", wrong, at_most=0)
        report("  wrong inputs", len(set(learned.inputs) ^ set(places)), at_most=0)
        report("  D^2", cases.boolean_error(learned, cases.address_table(3), places))
        report("  bound on the error of the output's Z", learned.output_paulis["Z"].error_bound)


def tribes(num_tribes, size, most_error, tolerance):
    circuit, inputs, output = qj.qac0.tribes_circuit(num_tribes, size)
    table, errors, gaps, std_errors = cases.tribes_table(num_tribes, size), [], [], []
    for seed in range(3):
        record = qj.measure_channel(circuit, 10**6, inputs=inputs, outputs=[output], seed=seed)
        learned = qj.learn_channel(record)
        errors.append(cases.boolean_error(learned, table, inputs))
        for qubit, exact in zip(inputs, cases.influences_of(table), strict=True):
            gaps.append(abs(learned.influences[qubit].value - exact))
            std_errors.append(learned.influences[qubit].std_error)
    report(f"{num_tribes} tribes of {size}, worst of 3 runs: D^2", max(errors), at_most=most_error)
    report("  error of an influence", max(gaps), at_most=tolerance)
    report("  influences inside their 95% intervals", np.mean(gaps <= 1.96 * np.array(std_errors)))


def wide_supports():
    samples, pairs = cases.correlated_pairs(15, 60, 100_000, seed=1)
    found = qj.learn_junta_distribution(samples).support
    report("15 pairs among 60 bits: wrong bits", len(set(found) ^ set(pairs.flat)), at_most=0)
    shadow, line = cases.line_graph(30, 100, 100_000, seed=1)
    found = qj.learn_junta_state(shadow).qubits
    report("a line of 30 among 100 qubits: wrong qubits", len(set(found) ^ set(line)), at_most=0)


def main():
    address()
    tribes(4, 3, 0.183 / 2, 0.03)  # Half the D^2 of a plain scan to weight 5.
    tribes(6, 2, 0.238 / 2, 0.03)
    tribes(2, 3, None, 0.02)
    wide_supports()


if __name__ == "__main__":
    main()
