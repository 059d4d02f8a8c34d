"""Every answer is about labelled qubits, whatever the order of a record's columns."""

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.quantum_info import random_statevector, random_unitary

import qiskit_junta as qj

TIED, ORDER = [2, 5, 11], [11, 0, 2, 8, 5]
TARGET = random_statevector(8, seed=1)


@pytest.fixture(scope="module")
def records():
    circuit = QuantumCircuit(12)
    circuit.unitary(random_unitary(8, seed=2), TIED)
    shadow = qj.measure_state(circuit, 20_000, qubits=sorted(ORDER), mixed=[0, 8], seed=1)
    calibration = qj.Calibration((10, 200, 30, 0, 400), 10_000)
    shadow = shadow.with_calibration(calibration)
    shuffled = shadow.select(ORDER)
    assert shuffled.qubits == tuple(ORDER)
    return shadow, shuffled


def by_name(terms):
    return [value for _, value in sorted((sorted(t.name.split()), t.value) for t in terms)]


ANSWERS = {
    "expectation": lambda s: qj.expectation(s, "Y2 Z11 - 0.5 X5", method="matched").value,
    "purity": lambda s: qj.purity(s, [11, 2]).value,
    "entropy": lambda s: qj.renyi_entropy(s, [5, 11], alpha=1).value,
    "information": lambda s: qj.mutual_information(s, [11], [5]).value,
    "moment": lambda s: qj.pt_moment(s, [11], [2, 5]).value,
    "fidelity": lambda s: qj.fidelity(s, TARGET, qubits=TIED).value,
    "reduced state": lambda s: qj.reduced_state(s, [5, 11, 2]).data,
    "whole state": lambda s: qj.reduced_state(s, project=False).data,
    "correlations": lambda s: by_name(qj.correlations(s)),
    "scan": lambda s: by_name(qj.scan(s, 2)),
    "junta": lambda s: qj.learn_junta_state(s).density_matrix.data,
    "junta's term": lambda s: qj.learn_junta_state(s, 3).expectation("Y2 Z11"),
    "clusters": lambda s: qj.learn_clusters(s).clusters,
    "cluster's state": lambda s: qj.learn_clusters(s).state([11, 2]).data,
    "cluster's term": lambda s: qj.learn_clusters(s).expectation("Y2 Z11"),
}


@pytest.mark.parametrize("name", ANSWERS)
def test_the_order_of_columns_changes_no_answer(name, records):
    np.testing.assert_allclose(*map(ANSWERS[name], records), atol=1e-6)
