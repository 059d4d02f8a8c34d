import json

import numpy as np
import pytest
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister
from qiskit.primitives import StatevectorSampler
from qiskit.providers.basic_provider import BasicSimulator
from qiskit_ibm_runtime import RuntimeEncoder

import qiskit_junta as qj
from tests.data.forms import sampler_result

SHOT = [1, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 0]


@pytest.fixture(scope="module")
def circuit():
    registers = ClassicalRegister(10, "z"), ClassicalRegister(3, "a")
    circuit = QuantumCircuit(QuantumRegister(13), *registers)
    circuit.x(np.flatnonzero(SHOT).tolist())
    circuit.measure(range(13), range(13))
    return circuit


@pytest.fixture(params=["object", "file"])
def read(request, file):
    if request.param == "object":
        return qj.as_samples
    return lambda result, **options: qj.load_samples(
        file(json.dumps(result, cls=RuntimeEncoder, sort_keys=True)), **options
    )


def test_registers_join_with_the_first_lowest(circuit, read):
    result = StatevectorSampler().run([circuit], shots=2).result()
    for data in (result, result[0], result[0].join_data()):
        assert read(data).bits.tolist() == [SHOT] * 2
    assert read(result, register="a").bits[0].tolist() == SHOT[10:]
    assert read(result, register=["a", "z"]).bits[0].tolist() == SHOT[10:] + SHOT[:10]
    with pytest.raises(ValueError, match="register must be one of 'z', 'a', not 'meas'"):
        read(result, register="meas")


def test_counts_and_memory_agree_with_the_sampler(circuit, file):
    result = BasicSimulator().run(circuit, shots=2, memory=True).result()
    for data in (result.get_counts(), result.get_memory(), np.array(result.get_memory())):
        assert qj.as_samples(data).bits.tolist() == [SHOT] * 2
    path = file(json.dumps(result.to_dict(), default=str))
    assert qj.load_samples(path, key="results/0/data/counts").bits.tolist() == [SHOT] * 2


def test_several_pubs_need_a_choice(read):
    result = sampler_result({"c": [[0, 0]]}, {"c": [[1, 0]]})
    with pytest.raises(ValueError, match=r"2 PUBs.*pub="):
        read(result)
    with pytest.raises(ValueError, match=r"2 PUBs, numbered from 0\.$"):
        read(result, pub=2)
    assert read(result, pub=1).bits.tolist() == [[1, 0]]


def test_parameter_sets_are_not_pooled(read):
    result = sampler_result({"c": [[[0, 0]], [[1, 0]]]})
    with pytest.raises(ValueError, match=r"shape \(2,\).*index="):
        read(result)
    with pytest.raises(ValueError, match=r"shape \(2,\)[^=]*$"):
        read(result, index=2)
    assert read(result, index=1).bits.tolist() == [[1, 0]]
    assert read(sampler_result({"c": [[[1, 0]]]})).bits.tolist() == [[1, 0]]


@pytest.mark.parametrize(("old", "new"), [("eJ", "xx"), ('"num_bits": 2', '"num_bits": 9')])
def test_damaged_result(file, old, new):
    text = json.dumps(sampler_result({"c": [[1, 0]]}), cls=RuntimeEncoder)
    with pytest.raises(ValueError, match=r"job\.json: .*damaged"):
        qj.load_samples(file(text.replace(old, new), "job.json"))


def test_arrays_and_records():
    samples = qj.as_samples(np.array([[True, False]]))
    assert samples.bits.tolist() == [[1, 0]]
    assert qj.as_samples(samples) is samples
    assert qj.as_samples({1: np.int64(1)}, num_bits=2) == samples
    assert qj.as_samples({"10": 1}, bit_order="left") == samples


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ([[1, -1]], r"\(1 - signs\) // 2"),
        ([0, 1, 1], "shape"),
        ([], "no snapshots"),
        ({}, "no shots"),
        ({5: 1}, "num_bits="),
        ({(0, 1): 1, (10, 1): 1}, "not a bitstring"),
        ("counts.json", "load_samples"),
        (qj.Shadow([[0]], [[0]]), "learn_junta_state"),
    ],
)
def test_other_objects_are_refused(data, cause):
    with pytest.raises(ValueError, match=cause):
        qj.as_samples(data)
