"""The command reads a label in the order of the qubits, whatever the order of a file's columns."""

import json

from qiskit.quantum_info import Pauli, Statevector

import qiskit_junta as qj
from qiskit_junta.cli import main


def test_the_rightmost_letter_is_the_lowest_qubit(tmp_path, capsys):
    path, labels = tmp_path / "samples.npz", ["IIZ", "IZI", "ZII"]
    qj.Samples([[0, 1, 0]] * 100, qubits=[40, 7, 12]).save(path)
    state = Statevector.from_label("001")  # Of qubits 40, 12 and 7.
    assert main(["estimate", str(path), *labels, "--json"]) == 0
    values = [row["value"] for row in json.loads(capsys.readouterr().out)["estimates"]]
    assert values == [state.expectation_value(Pauli(label)) for label in labels]
