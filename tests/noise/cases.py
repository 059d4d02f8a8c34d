"""Layers and planted errors, for the tests and the benchmark. A term is (label, qubits)."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import Pauli, PauliList
from qiskit_aer.noise import PauliLindbladError
from scipy.linalg import expm

import qiskit_junta as qj
from qiskit_junta.data.noise_record import Rung, Twirl


def cz_layer(width, gates=None):
    layer = QuantumCircuit(width)
    for gate in range(width // 2 if gates is None else gates):
        layer.cz(2 * gate, 2 * gate + 1)
    return layer


def errors(width, angles=(), rates=()):
    circuit = QuantumCircuit(width)
    for (label, qubits), angle in dict(angles).items():
        circuit.unitary(expm(-0.5j * angle * Pauli(label[::-1]).to_matrix()), qubits)
    for (label, qubits), rate in dict(rates).items():
        circuit.append(PauliLindbladError(PauliList([label[::-1]]), [rate]), qubits)
    return circuit


def named(terms):
    return {(term.label, term.qubits) for term in terms}


def z_scores(estimate, truths):
    found = [estimate(*term) - truth for term, truth in truths.items()]
    return np.array([each.value / each.std_error for each in found])


def coverage(estimate, truths):
    return np.mean(abs(z_scores(estimate, truths)) < 1.96)


def split_equally(rates, found):
    """Planted rates, with those that the experiment cannot separate sharing their sum."""
    orbits = [[term, *found.inseparable(*term)] for term in rates]
    return {t: np.mean([rates.get(each, 0) for each in orbit]) for orbit in orbits for t in orbit}


def signals(records, depth):
    """From each record: every qubit's signals at this depth, over those at depth 0."""

    def mean(record, rung, choose):
        shots, _ = record.shots_of(rung)
        weights = choose(shots.prepared.astype(int), shots.measured.astype(int))
        values, counts = weights * (1.0 - 2 * (shots.signs ^ shots.bits)), abs(weights).sum(axis=0)
        means = values.sum(axis=0) / counts
        return qj.Estimate(means, np.sqrt((1 - means**2) / counts))

    def along_x(prepared, measured):
        return 1 * ((prepared == 0) & (measured == 0))

    def turned(prepared, measured):
        return (measured - prepared) * (prepared < 2)

    kinds = {
        "twirled <X>": (Twirl.FULL, along_x),
        "untwirled <X>": (Twirl.OWN_AXES, along_x),
        "the sine of the phase": (Twirl.OWN_AXES, turned),
    }
    return {
        name: [
            mean(r, Rung(depth, twirl), choose) / mean(r, Rung(0, twirl), along_x) for r in records
        ]
        for name, (twirl, choose) in kinds.items()
        if Rung(depth, twirl) in records[0].rungs
    }
