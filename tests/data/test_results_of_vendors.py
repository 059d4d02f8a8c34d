"""Results of Qiskit's backends, pytket, Braket's program sets and neutral-atom arrays.

The files ``pytket_*``, ``braket_program_set`` and ``braket_atoms`` were written by those packages.
"""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.providers.basic_provider import BasicSimulator

import qiskit_junta as qj
from qiskit_junta.io.formats import read_object
from qiskit_junta.io.readers.options import Options

CASES = Path(__file__).parent / "cases"


def case(name):
    return json.loads((CASES / f"{name}.json").read_text())


def stand_in(name, **fields):
    """An object with the name and the attributes of a class in Braket's SDK."""
    return type(name, (SimpleNamespace,), {})(**fields)


def clusters(samples):
    return list(qj.learn_clusters(samples).clusters)


def test_a_backends_result_as_a_dictionary():
    for options in ({}, {"pub": 0}):
        samples = qj.load_samples(CASES / "result_dict.json", **options)
        assert (len(samples), samples.bits.sum(axis=0).tolist()) == (100, [40, 0, 40])
    assert clusters(samples) == [(0, 2)]


def test_a_backends_memory_keeps_its_order(file):
    first, second = QuantumCircuit(3), QuantumCircuit(3)
    second.h(0)
    second.x(1)
    circuits = [circuit.measure_all(inplace=False) for circuit in (first, second)]
    result = BasicSimulator().run(circuits, shots=30, memory=True, seed_simulator=1).result()
    path, expected = file(json.dumps(result.to_dict())), qj.as_samples(result.get_memory(1))
    assert qj.load_samples(path, pub=1) == qj.as_samples(result.to_dict(), pub=1) == expected
    assert qj.as_samples(result, pub=1) == qj.as_samples(result.get_counts(1))
    for data in (result, result.to_dict()):
        with pytest.raises(ValueError, match=r"2 circuits.*pub="):
            qj.as_samples(data)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"success": False, "status": "ERROR"}, "failed.*ERROR"),
        ({"data": {}}, "no counts"),
        ({"shots": 200}, "add up to 100"),
        ({"data": {"memory": ["0x1"]}}, "memory holds 1 shots"),
    ],
)
def test_a_backends_result_without_its_shots(change, cause):
    result = case("result_dict")
    result["results"][0] |= change
    with pytest.raises(ValueError, match=cause):
        qj.as_samples(result)


def test_labels_are_not_shots(file):
    document = {"labels": [["q", 0], ["q", 1]], "counts": {"01": 2}}
    assert qj.load_samples(file(json.dumps(document))).bits.tolist() == [[1, 0]] * 2


def test_pytket_is_read_by_its_width():
    stored = ["11100000011", "11111111101", "10011011100", "10100000000"]
    # The columns are z[0], z[1], a[10], a[2], a[0], a[1] and a[3] to a[7], and a comes first.
    order = [4, 5, 3, 6, 7, 8, 9, 10, 2, 0, 1]
    bits = np.array([list(row) for row in stored], int)
    assert qj.load_samples(CASES / "pytket_shots.json") == qj.Samples(bits[:, order])
    assert qj.as_samples(case("pytket_shots")) == qj.Samples(bits[:, order])
    counted = qj.load_samples(CASES / "pytket_counts.json")
    assert sorted(counted.bits.tolist()) == sorted(bits[:, order].tolist())
    for key in ("shots", "shots/array"):
        assert qj.load_samples(CASES / "pytket_shots.json", key=key) == qj.Samples(bits)


@pytest.mark.parametrize("array", [[[1]], [[1, 256]], [[1, 0.5]], [], [[1, 0], [1]]])
def test_damaged_pytket(array):
    with pytest.raises(ValueError, match="damaged"):
        qj.as_samples({"shots": {"width": 11, "array": array}})


def test_counts_beside_their_bases_get_advice_that_keeps_them(file):
    path = CASES / "counts_with_basis_codes.json"
    with pytest.raises(ValueError, match=r"18 sets.*basis,outcome,count.*If not.*key="):
        qj.load_record(path)
    with pytest.raises(ValueError, match=r"basis,outcome,count[^=]*$"):
        qj.load_shadow(path)
    rows = [
        f"{'XYZ'[second]}{'XYZ'[first]},{outcome},{count}\n"
        for counts, (first, second) in case("counts_with_basis_codes")["runs"]
        for outcome, count in counts.items()
    ]
    shadow = qj.load_shadow(file("basis,outcome,count\n" + "".join(rows)))
    assert len(shadow) == 1800
    assert qj.expectation(shadow, ["XX", "YY", "ZZ"]).value == pytest.approx([1, -1, 1])


def test_a_program_set():
    path = CASES / "braket_program_set.json"
    assert qj.load_samples(path, pub=0) == qj.Samples([[1, 0, 0]] * 3)
    assert qj.load_samples(path, pub=1, index=1) == qj.Samples([[1, 0]] * 3, qubits=[3, 5])
    with pytest.raises(ValueError, match=r"2 programs.*pub="):
        qj.load_samples(path)
    with pytest.raises(ValueError, match=r"2 executables.*index="):
        qj.load_samples(path, pub=1)


def test_a_program_sets_probabilities_share_its_shots():
    result = case("braket_program_set")
    [executable] = result["programResults"][0]["executableResults"]
    executable |= {"measurements": None, "measurementProbabilities": {"100": 2 / 3, "110": 1 / 3}}
    assert qj.as_samples(result, pub=0).bits.tolist() == [[1, 0, 0], [1, 0, 0], [1, 1, 0]]


def test_a_program_set_without_shots_of_its_own():
    result = case("braket_program_set")
    result["programResults"][0] = "programs/0/results.json"
    result["programResults"][1]["executableResults"][0] = {
        "braketSchemaHeader": {"name": "braket.task_result.program_set_executable_failure"},
        "failureMetadata": {"failureReason": "Too deep"},
    }
    with pytest.raises(ValueError, match=r"Open 'programs/0/results\.json'"):
        qj.as_samples(result, pub=0)
    with pytest.raises(ValueError, match="failed: Too deep"):
        qj.as_samples(result, pub=1, index=0)


def test_brakets_objects():
    fields = {"measurements": np.array([[1, 0]]), "measured_qubits": [3, 5]}
    task = stand_in("GateModelQuantumTaskResult", measurements_copied_from_device=False, **fields)
    entry = stand_in("MeasuredEntry", measurements_from_device=True, **fields)
    program = stand_in("CompositeEntry", entries=[entry])
    for result in (task, entry, stand_in("ProgramSetQuantumTaskResult", entries=[program])):
        assert qj.as_samples(result) == qj.Samples([[1, 0]], qubits=[3, 5])
        assert read_object(result, Options()).in_time_order == (result is not task)


def test_only_fully_loaded_atoms_are_kept():
    shots = case("atom_shots")["measurements"]
    with pytest.warns(UserWarning, match="179 fully loaded shots of 200"):
        samples = qj.load_samples(CASES / "atom_shots.json")
    assert samples.bits.tolist() == [s["post_sequence"] for s in shots if all(s["pre_sequence"])]
    assert samples.provenance["shots_left_out"] == 21
    assert clusters(samples) == [(0, 1)]
    with pytest.raises(ValueError, match="an atom at every site"):
        qj.as_samples([shot for shot in shots if not all(shot["pre_sequence"])])


def test_brakets_atoms():
    assert qj.load_samples(CASES / "braket_atoms.json").bits.tolist() == [[0, 0]] * 3
    result = case("braket_atoms")
    result["measurements"][0]["shotMetadata"]["shotStatus"] = "Failure"
    with pytest.warns(UserWarning, match="2 fully loaded shots of 3"):
        assert len(qj.as_samples(result)) == 2
    result["measurements"][0]["shotMetadata"]["shotStatus"] = "Done"
    with pytest.raises(ValueError, match=r"status must be one of.*'Done'"):
        qj.as_samples(result)


@pytest.mark.parametrize(
    ("data", "options", "in_time_order"),
    [
        ({"01": 1, "10": 1}, {}, False),
        ([3, 1], {"form": "histogram"}, False),
        (case("result_dict"), {}, False),
        (case("pytket_counts"), {}, False),
        (case("braket_probabilities"), {}, False),
        (["01", "10"], {}, True),
        ([[0, 1], [1, 0]], {}, True),
        (case("pytket_shots"), {}, True),
        (case("braket_measured_qubits"), {}, True),
        (np.array([[6]], np.uint8), {"num_bits": 3}, True),
    ],
)
def test_only_listed_shots_are_in_order_of_time(data, options, in_time_order):
    assert read_object(data, Options(**options)).in_time_order == in_time_order
