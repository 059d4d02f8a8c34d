"""Clusters among qubits that are not mixed: what is found, how well, and how often falsely."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit_ibm_runtime.fake_provider import FakeFez

import qiskit_junta as qj
from benchmarks.common import report
from qiskit_junta.paulis.transforms import nearest_state, to_matrix
from qiskit_junta.tally.marginal import Marginal
from tests.reference import trace_distance
from tests.registers import BELL, W, assorted_vectors, five_clusters, rare_flips, register_arrays

NAMES = ("Bell pair", "W state", "Haar state of 4", "ring of 5", "(I + 0.5 XYZ)/8")


def recovery():
    exact, ours, told = [], [], []
    for seed in range(100):
        rng = np.random.default_rng(seed)
        parts = five_clusters(156, rng)
        shadow = qj.Shadow(*register_arrays(parts, assorted_vectors(156, rng), 50_000, rng))
        found = qj.learn_clusters(shadow)
        exact.append(found.clusters == tuple(sorted(parts)))
        ours.append([trace_distance(found.state(q), state) for q, state in parts.items()])
        told.append([trace_distance(inversion(shadow, q), state) for q, state in parts.items()])
    report(
        "five clusters among 156 qubits: seeds of 100 with exactly those", sum(exact), at_least=95
    )
    print("  in each 20:", np.reshape(exact, (5, 20)).sum(axis=1))
    savings = (np.median(told, axis=0) / np.median(ours, axis=0)) ** 2
    for name, saving in zip(NAMES, savings, strict=True):
        report(f"  copies saved on the {name}, against projected inversion", saving)
    report(
        "  geometric mean, each capped at 10",
        np.exp(np.log(savings.clip(max=10)).mean()),
        at_least=2,
    )


def inversion(shadow, qubits):
    return to_matrix(nearest_state(Marginal(shadow, shadow.columns(qubits)).values))


def on_a_device():
    """A Bell pair, a GHZ state of 3 and a line graph state of 5, on couplers of a noisy device."""
    circuit = QuantumCircuit(156)
    circuit.h([1, 21, *range(41, 46)])
    circuit.cx([1, 21, 22], [2, 22, 23])
    circuit.cz(range(41, 45), range(42, 46))
    found = qj.learn_clusters(qj.measure_state(circuit, 50_000, backend=FakeFez(), seed=1))
    print(f"on fake_fez: {found.clusters}; dead qubits {found.dead_qubits}")
    expected = ((1, 2), (21, 22, 23), tuple(range(41, 46)))
    report("  the partition is the circuit's", found.clusters == expected)


def false_links():
    for case in ("rare flips", "grouped", "calibrated", "beside clusters"):
        false = sum(has_false_link(case, np.random.default_rng(seed)) for seed in range(1000))
        report(f"false links at delta = 0.05, % of 1,000 records: {case}", false / 10, at_most=5)


def has_false_link(case, rng):
    rates, groups, calibration = np.geomspace(0.001, 0.05, 16), None, None
    if case == "rare flips":
        found = qj.learn_clusters(rare_flips(20_000, 16, rates, rng), delta=0.05, max_weight=4)
        return bool(found.links)
    parts = {(0, 1): BELL, (2, 3, 4): W} if case == "beside clusters" else {}
    vectors, shots = assorted_vectors(16, rng), 5 if case == "grouped" else 1
    bases, bits = register_arrays(parts, vectors, 3000, rng, shots)
    if case == "grouped":  # Some qubits are mixed by a frozen flip, and shots come sorted.
        groups = np.arange(len(bits)) // shots
        bits[:, 1::3] = rng.integers(2, size=(3000, 5))[groups]
        bits = bits[np.lexsort([*bits.T, groups])]
    if case == "calibrated":
        bits ^= rare_flips(*bits.shape, rates, rng)
        calibration = qj.Calibration(tuple(rng.binomial(5000, rates).tolist()), 5000)
    shadow = qj.Shadow(bases, bits, groups=groups, calibration=calibration)
    found = qj.learn_clusters(shadow, delta=0.05, max_weight=3)
    return any(all(set(cluster) - set(part) for part in parts) for cluster in found.clusters)


def joint_flips():
    exact = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        bits, pair = rare_flips(100_000, 156, 0.01, rng), np.sort(rng.choice(156, 2, replace=False))
        bits[:, pair] |= rare_flips(100_000, 1, 4e-4, rng)
        exact += qj.learn_clusters(bits).clusters == (tuple(pair),)
    report("joint flips of 4 in 10,000 among 156 bits: seeds of 20 found alone", exact, at_least=19)


def main():
    recovery()
    joint_flips()
    false_links()
    on_a_device()
