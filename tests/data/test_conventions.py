"""Vendors' files keep each bit with its own qubit, and say in which order they were read."""

import json

import numpy as np
import pytest
import stim
from qiskit import QuantumCircuit
from qiskit.quantum_info import Pauli, Statevector

import qiskit_junta as qj


@pytest.mark.parametrize(
    "shots", [{"measurements": [[1, 0, 0]] * 10}, {"measurementProbabilities": {"100": 1.0}}]
)
def test_brakets_measured_qubits_need_not_ascend(tmp_path, shots):
    circuit = QuantumCircuit(6)
    circuit.x(5)
    result = {
        "braketSchemaHeader": {"name": "braket.task_result.gate_model_task_result"},
        "taskMetadata": {"shots": 10},
        "measuredQubits": [5, 0, 3],
    }
    (tmp_path / "results.json").write_text(json.dumps(result | shots))
    samples = qj.load_samples(tmp_path / "results.json")
    for qubit in result["measuredQubits"]:
        exact = Statevector(circuit).expectation_value(Pauli("Z"), [qubit])
        assert qj.expectation(samples, "Z", qubits=[qubit]).value == exact


def test_stims_shots_are_noted_as_starting_with_bit_0(tmp_path):
    path, bits = tmp_path / "shots.b8", np.array([[True, False, False]])
    stim.write_shot_data_file(data=bits, path=path, format="b8", num_measurements=3)
    assert qj.load_samples(path, num_bits=3).provenance["bit_order"] == "left"
