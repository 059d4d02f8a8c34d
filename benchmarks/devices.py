"""Few settings of many shots, on a device with lopsided readout."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import random_statevector

import qiskit_junta as qj
from benchmarks.common import report
from tests.devices import ghz_circuit, on_device
from tests.experiments import ghz

FEW, MANY = (200, 500), (100_000, 1)


def bell_pair(seeds=20):
    circuit, found = ghz_circuit([7, 90], 156), {}
    for size, count in ((FEW, seeds), (MANY, 3)):
        records = (on_device(circuit, *size, seed) for seed in range(count))
        found[size] = [qj.learn_clusters(record, max_weight=2) for record in records]
    shown = sum(each.entangled == {(7, 90): True} for each in found[FEW])
    report(f"Bell pair among 156, 200 by 500: shown entangled, of {seeds}", shown, at_least=19)
    few, many = (np.median([each.marginal_bounds[7, 90] for each in found[size]]) for size in found)
    report(f"  its bound, {few:.3f}, over that from single shots", few / many, at_most=2)


def weakest_link(seeds=10):
    """The least ZZ angle on a grid that is found in 9 of 10 records, between two qubits in +."""

    def shows(angle, size):
        circuit = QuantumCircuit(156)
        circuit.h(range(156))
        circuit.rzz(angle, 7, 90)
        records = (on_device(circuit, *size, seed) for seed in range(seeds))
        misses = 0
        for record in records:
            misses += (7, 90) not in qj.learn_clusters(record, max_weight=2).clusters
            if misses > seeds // 10:
                return False
        return True

    angles = 0.05 * 1.15 ** np.arange(12)
    few, many = (next(a for a in angles if shows(a, size)) for size in (FEW, MANY))
    report(
        f"Weakest link that shows, {few:.3f} rad, over that from single shots",
        few / many,
        at_most=2,
    )


def brydges(record):
    """Brydges et al.: 2^k times the mean of (-2)^-(Hamming distance) over pairs within a setting.

    The readout is undone in the weight of each qubit's pair of signs, 1/2 + (3/2) s s' / f^2.
    """
    repeats, k = record.design.repeats, record.num_qubits
    cells = (record.bits @ 2 ** np.arange(k)).reshape(-1, repeats)
    counts = np.array([np.bincount(row, minlength=2**k) for row in cells], float)
    weighted, gains = counts.reshape(-1, *[2] * k), 1.5 / record.calibration.factors**2
    for qubit, gain in enumerate(gains):
        matrix = 0.5 + gain * np.array([[1, -1], [-1, 1]])
        weighted = np.moveaxis(np.tensordot(weighted, matrix, (k - qubit, 0)), -1, k - qubit)
    pairs = (weighted.reshape(counts.shape) * counts).sum(axis=1) - repeats * np.prod(0.5 + gains)
    return pairs.mean() / (repeats * (repeats - 1))


def purities(seeds=20):
    for k in (4, 6, 8, 10):
        for name, state in (("Haar", random_statevector(2**k, seed=k)), ("GHZ", ghz(k))):
            errors = []
            for seed in range(seeds):
                record = on_device(state, 500, 150, seed, calibrate=300_000)
                across = record.with_design(shared=["unknown"])
                errors.append([qj.purity(record).value, qj.purity(across).value, brydges(record)])
            ours, across, within = np.sqrt(np.mean(np.square(np.subtract(errors, 1)), axis=0))
            figures = f"{ours:.3f}, across settings {across:.3f}, Brydges {within:.3f}"
            report(f"Purity, {name} of {k}: rms {figures}", ours / min(across, within), at_most=1.1)


def main():
    bell_pair()
    weakest_link()
    purities()
