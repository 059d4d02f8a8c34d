"""``learn_circuit`` and ``to_circuit`` against exact values."""

import time

import numpy as np
from qiskit.quantum_info import Clifford, StabilizerState

import qiskit_junta as qj
from benchmarks.common import report
from tests import circuits as cases
from tests import sparse_cases
from tests.layers import measure

SNAPSHOTS = 100_000


def timed(record, **options):
    start = time.process_time()
    return qj.learn_circuit(record, **options), time.process_time() - start


def haar_gates(name, width, layers_for):
    fidelities, times, covered = [], [], 0
    for seed in range(10):
        circuit = cases.random_gates(width, layers_for(seed), seed)
        learned, seconds = timed(measure(circuit, SNAPSHOTS, seed))
        exact = cases.process_fidelity(circuit, learned.circuit)
        low, high = learned.fidelity.interval()
        fidelities.append(exact * learned.passed)
        times.append(seconds)
        covered += low <= exact <= high
        report(f"  seed {seed}, {'passed' if learned.passed else 'flagged'}: fidelity", exact)
    good = np.sum(np.greater_equal(fidelities, 0.97))
    report(f"{name}: of 10 seeds, passed with a fidelity of at least 0.97", good, at_least=9)
    report("  median process fidelity", np.median(fidelities))
    report("  held-out intervals that hold it", covered)
    report("  most CPU seconds", max(times), at_most=60)


def two_layers():
    haar_gates("brickwork, 100 qubits", 100, lambda seed: cases.brickwork_pairs(100, 2, seed))
    width, edges = cases.heavy_hex(7)
    haar_gates(f"heavy-hex, {width} qubits", width, lambda seed: cases.matchings(edges, 2, seed))


def three_layers():
    for width in 8, 30:
        circuit = cases.random_gates(width, cases.brickwork_pairs(width, 3, 0), 0)
        learned, seconds = timed(measure(circuit, SNAPSHOTS, 0), depth=3)
        name = f"depth 3, {width} qubits, passed={learned.passed}: fidelity"
        report(name, cases.process_fidelity(circuit, learned.circuit))
        report("  CPU seconds", seconds)


def exact_cases(seeds=3):
    width, edges = cases.heavy_hex(7)
    cliffords, graphs, times = 0, 0, []
    for seed in range(seeds):
        circuit = cases.random_gates(100, cases.brickwork_pairs(100, 2, seed), seed, clifford=True)
        learned, first = timed(measure(circuit, SNAPSHOTS, seed))
        cliffords += learned.passed and Clifford(learned.circuit) == Clifford(circuit)
        circuit = cases.graph_state(width, edges, flipped=40 + seed)
        learned, second = timed(qj.measure_state(circuit, SNAPSHOTS, seed=seed))
        graphs += learned.passed and StabilizerState(learned.circuit).equiv(
            StabilizerState(circuit)
        )
        times.append((first, second))
    report(f"Clifford brickwork, 100 qubits: exact, of {seeds}", cliffords, at_least=seeds)
    report("  most CPU seconds", np.max(times, axis=0)[0])
    report(
        f"graph state, {width} qubits, a sign flipped: exact, of {seeds}", graphs, at_least=seeds
    )
    report("  most CPU seconds", np.max(times, axis=0)[1])


def too_deep(width=8):
    def gates(depth, seed, **options):
        return cases.random_gates(width, cases.brickwork_pairs(width, depth, seed), seed, **options)

    def one_more(seed):
        circuit = gates(2, seed)
        circuit.rzz(0.5, *cases.brickwork_pairs(width, 1, seed)[0][2])
        return circuit

    records = {
        f"three Haar layers on {width} qubits": lambda seed: measure(
            gates(3, seed), SNAPSHOTS, seed
        ),
        "two of them and one RZZ(0.5)": lambda seed: measure(one_more(seed), SNAPSHOTS, seed),
        "the state after three Haar layers on 12 qubits": lambda seed: qj.measure_state(
            cases.random_gates(12, cases.brickwork_pairs(12, 3, seed), seed), 20_000, seed=seed
        ),
    }
    for name, record in records.items():
        flagged = sum(not qj.learn_circuit(record(seed)).passed for seed in range(20))
        report(f"{name}: flagged, of 20", flagged, at_least=19)


def address():
    channel, places = sparse_cases.scattered_address(50, seed=1)
    record = qj.measure_channel(**channel, snapshots=10_000, plan=qj.classical_plan(), seed=1)
    circuit = qj.learn_channel(record).to_circuit()
    order = sparse_cases.all_inputs(11) @ 2 ** np.argsort(np.argsort(places))
    wrong = np.sum(cases.truth_table_on_aer(circuit, 11)[order] != sparse_cases.address_table(3))
    report("address function on Aer: wrong outputs, of 2,048", wrong, at_most=0)
    report("  multi-controlled X gates", circuit.count_ops()["mcx"])


def main():
    exact_cases()
    two_layers()
    too_deep()
    address()
    three_layers()
