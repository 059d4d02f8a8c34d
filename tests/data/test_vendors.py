"""Files as other vendors and tools write them, and files that are easily misread."""

import importlib
import io
import json
from pathlib import Path

import numpy as np
import pytest
import stim
from qiskit import QuantumCircuit, qpy
from qiskit_ibm_runtime.decoders.executor.converters import quantum_program_result_from_2_0
from qiskit_ibm_runtime.decoders.executor_sampler.post_processor_v0_1 import (
    sampler_v2_post_processor_v0_1,
)

import qiskit_junta as qj
from qiskit_junta.io.circuits import load_circuit

CASES = Path(__file__).parent / "cases"


def test_braket_probabilities_have_their_own_order_and_shots():
    for options in ({}, {"shots": 400}, {"bit_order": "left"}):
        samples = qj.load_samples(CASES / "braket_probabilities.json", **options)
        assert (len(samples), samples.bits.sum(axis=0).tolist()) == (400, [400, 200, 200])


def test_braket_labels_its_qubits():
    samples = qj.load_samples(CASES / "braket_measured_qubits.json")
    assert (samples.qubits, samples.bits.sum(axis=0).tolist()) == ((7, 12), [80, 40])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"measuredQubits": [0, 1]}, "2 qubit labels for 3 columns"),
        ({"taskMetadata": {"shots": 0}}, "holds no shots"),
        ({"taskMetadata": {}}, "shots="),
        ({"braketSchemaHeader": {"name": "braket.task_result.annealing"}}, "gate-model task"),
    ],
)
def test_other_braket_files_are_refused(file, change, cause):
    document = json.loads((CASES / "braket_probabilities.json").read_text()) | change
    with pytest.raises(ValueError, match=cause):
        qj.load_samples(file(json.dumps(document)))


def test_tuples_start_with_bit_0(file):
    counts = {(1, 0, 0): 60, (1, 1, 0): 40}
    from_numpy = {tuple(np.uint8(key)): count for key, count in counts.items()}
    for samples in (
        qj.load_samples(CASES / "tuple_keys.json"),
        qj.load_samples(file('outcome,count\n"(1, 0, 0)",60\n"(1, 1, 0)",40\n')),
        qj.as_samples(counts),
        qj.as_samples(from_numpy),
    ):
        assert (len(samples), samples.bits.sum(axis=0).tolist()) == (100, [100, 40, 0])
        assert samples.provenance["bit_order"] == "left"


def test_tuples_do_not_decide_the_order_of_settings():
    counts = {"XZ": {(1, 0): 1}}
    with pytest.raises(ValueError, match='bit_order="left"'):
        qj.Shadow.from_counts(counts)
    assert qj.Shadow.from_counts(counts, bit_order="left") == qj.Shadow([[0, 2]], [[1, 0]])


def test_frequencies_for_each_setting(file):
    rows = "X,0,{}\nX,1,{}\nY,0,{}\nY,1,{}\nZ,0,{}\nZ,1,{}\n".format
    for path in (
        CASES / "setting_frequencies.json",
        file("basis,outcome,probability\n" + rows(0.9, 0.1, 0.5, 0.5, 0.7, 0.3), "a.csv"),
        file("basis,outcome,percent\n" + rows(90, 10, 50, 50, 70, 30), "b.csv"),
    ):
        with pytest.raises(ValueError, match="shots="):
            qj.load_shadow(path)
        shadow = qj.load_shadow(path, shots=100)
        means = [1 - 2 * shadow.bits[shadow.bases == basis].mean() for basis in range(3)]
        assert (len(shadow), means) == (300, pytest.approx([0.8, 0, 0.4]))


def test_single_shots_are_not_frequencies(file):
    path = file('{"XZ": {"01": 1}, "ZZ": {"00": 1}}')
    assert len(qj.load_shadow(path, shots=2)) == 2
    with pytest.raises(ValueError, match=r"add up to 2, not to the 3 shots stated\.$"):
        qj.load_shadow(path, shots=3)


def executor_body(version, items, twirling):
    """The result as IBM's own schema writes it."""
    models = importlib.import_module(f"ibm_quantum_schemas.executor.version_{version}.models")
    tensor = getattr(models, "CompressedTensorModel" if version == "2_0" else "TensorModel")
    processor = {"twirling": twirling, "meas_type": "classified", "shots": 5, "options": {}}
    data = [
        {"results": {name: tensor.from_numpy(bits) for name, bits in item.items()}, "metadata": {}}
        for item in items
    ]
    return models.QuantumProgramResultModel(
        data=data, metadata={"chunk_timing": []}, passthrough_data={"post_processor": processor}
    )


@pytest.mark.parametrize("version", ["0_2", "1_0", "1_1", "2_0"])
def test_an_executor_result(file, version):
    bits = np.random.default_rng(1).random((5, 11)) < 0.5
    items = [{"c": ~bits}, {"z": bits[:, :9], "a": bits[:, 9:]}]
    path = file(executor_body(version, items, twirling=False).model_dump_json())
    assert qj.load_samples(path, pub=1) == qj.Samples(bits)
    assert qj.load_samples(path, pub=1, register="a") == qj.Samples(bits[:, 9:])
    with pytest.raises(ValueError, match="2 PUBs"):
        qj.load_samples(path)


def test_an_executor_result_is_untwirled_as_by_ibms_sampler(file):
    rng = np.random.default_rng(2)
    item = {
        "c": rng.random((4, 3, 5, 11)) < 0.5,
        "measurement_flips.c": rng.random((4, 3, 1, 11)) < 0.5,
    }
    body = executor_body("2_0", [item], twirling=True)
    [decoded] = sampler_v2_post_processor_v0_1(quantum_program_result_from_2_0(body))
    samples = qj.load_samples(file(body.model_dump_json()), index=2)
    assert samples == qj.Samples(decoded.data.c[2].to_bool_array("little"))


@pytest.mark.parametrize("twirling", [False, True])
def test_an_executors_object_is_read_as_its_file_is_and_left_unchanged(file, twirling):
    rng = np.random.default_rng(2)
    bits, flips = rng.random((4, 5, 11)) < 0.5, rng.random((4, 1, 11)) < 0.5
    body = executor_body("2_0", [{"c": bits, "measurement_flips.c": flips}], twirling)
    result = quantum_program_result_from_2_0(body)
    options = {} if twirling else {"index": 3}
    expected = qj.Samples((bits ^ flips).reshape(-1, 11) if twirling else (bits ^ flips)[3])
    assert qj.as_samples(result, **options) == expected
    assert qj.load_samples(file(body.model_dump_json()), **options) == expected
    assert qj.as_samples(result[0], index=1) == qj.Samples((bits ^ flips)[1])
    assert (result[0]["c"] == bits).all()


def test_a_job_description_points_to_the_result(file):
    info = {"id": "abc", "backend": "ibm_fez", "program": {"id": "sampler"}, "params": [[1, 0]]}
    with pytest.raises(ValueError, match=r"job-abc-result\.json"):
        qj.load_samples(file(json.dumps(info), "job-abc-info.json"))


def test_rates_are_not_counts():
    samples = qj.load_samples(CASES / "counts_beside_rates.json")
    assert (len(samples), samples.bits.sum(axis=0).tolist()) == (100, [100, 40])


@pytest.mark.parametrize(
    "document",
    [
        {"coupling_map": [[0, 1], [1, 0]]},
        {"qubit_layout": {"0": 5, "1": 7}},
        {"layout": {"0": 5, "1": 7}, "p": {"00": 0.5, "11": 0.5}},
    ],
)
def test_what_is_not_clearly_data_needs_a_key(file, document):
    with pytest.raises(ValueError, match="key="):
        qj.load_samples(file(json.dumps(document)))


def test_percentages_are_not_counts(file):
    for path in (CASES / "whole_percents.csv", file('{"probabilities": {"00": 50, "11": 50}}')):
        with pytest.raises(ValueError, match="shots="):
            qj.load_samples(path)
        assert qj.load_samples(path, shots=400).bits.sum(axis=0).tolist() == [200, 200]


def test_an_extra_column_is_not_a_qubit():
    with pytest.raises(ValueError, match="'run1' may or may not hold data"):
        qj.load_samples(CASES / "extra_column.csv")
    samples = qj.load_samples(CASES / "extra_column.csv", columns=["q0", "q1", "ignore"])
    assert samples.bits.tolist() == [[1, 0], [0, 1]]


def test_stim_b8():
    text = qj.load_samples(CASES / "detections.01")
    assert qj.load_samples(CASES / "detections.b8", num_bits=24) == text
    with pytest.raises(ValueError, match="num_bits="):
        qj.load_samples(CASES / "detections.b8")
    with pytest.raises(ValueError, match=r"detections\.b8"):
        qj.load_samples(CASES / "detections.b8", num_bits=56)


@pytest.mark.parametrize("form", ["01", "b8", "r8", "ptb64", "hits", "dets"])
def test_stims_formats(tmp_path, form):
    bits, path = np.random.default_rng(3).random((128, 13)) < 0.2, tmp_path / f"shots.{form}"
    stim.write_shot_data_file(data=bits, path=path, format=form, num_measurements=13)
    assert qj.load_samples(path, num_bits=13) == qj.Samples(bits)


@pytest.mark.parametrize("width", [1, 7, 8, 9, 16])
def test_b8_of_any_width(file, width):
    bits = np.random.default_rng(4).random((20, width)) < 0.5
    path = file(np.packbits(bits, axis=1, bitorder="little").tobytes(), "SHOTS.B8")
    assert qj.load_samples(path, num_bits=width) == qj.Samples(bits)


@pytest.mark.parametrize(
    ("content", "name", "width", "cause"),
    [
        (b"\x01\x00\xff\x04", "shots.b8", 10, "bits set beyond the first 10"),
        (b"\x01\x00\xff", "shots.b8", 11, "ends in the middle"),
        (b"01100101\n" * 2, "shots.b8", 8, r"01 text.*end in \.01"),
        (b"\x01\x00", "shots.b8", 10**12, "above the limit"),
        (b"\x01\x00", "shots", 11, r"suffix, such as \.b8"),
    ],
)
def test_what_is_not_b8_of_that_width(file, content, name, width, cause):
    with pytest.raises(ValueError, match=cause):
        qj.load_samples(file(content, name), num_bits=width)


@pytest.mark.parametrize("version", [qpy.QPY_COMPATIBILITY_VERSION, qpy.QPY_VERSION])
def test_qpy_is_one_whole_dump(file, version):
    circuit, buffer = QuantumCircuit(2, name="QISKIT"), io.BytesIO()
    circuit.cx(1, 0)
    qpy.dump(circuit, buffer, version=version)
    assert load_circuit(file(buffer.getvalue())) == circuit
    with pytest.raises(ValueError, match="several QPY dumps"):
        load_circuit(file(2 * buffer.getvalue()))
    with pytest.raises(ValueError, match="cut short") as refusal:
        load_circuit(file(buffer.getvalue()[:100]))
    assert str(refusal.value).isprintable()


def test_openqasm_2_needs_no_version_line():
    assert load_circuit(CASES / "no_version.qasm").count_ops() == {"h": 1}


def test_a_comment_ends_at_any_line_ending(file):
    text = 'OPENQASM 2.0;\rinclude "qelib1.inc";\rqreg q[1]; // one qubit\rh q[0];\r'
    assert load_circuit(file(text)).count_ops() == {"h": 1}


@pytest.mark.parametrize(
    ("load", "name", "advice"),
    [
        (load_circuit, "quantinuum.qasm", "Quantinuum's dialect.*tk_to_qiskit"),
        (load_circuit, "braket_program.qasm", "Braket's dialect.*to_qiskit"),
        (qj.load_samples, "table.h5", "HDF5.*h5py"),
        (qj.load_shadow, "no_version.qasm", "a circuit.*measure_state"),
    ],
)
def test_other_formats_are_named(load, name, advice):
    with pytest.raises(ValueError, match=advice):
        load(CASES / name)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("bitstring,count\n9,2\n", {"num_bits": 3}),
        ("bitstring,count\n01,0.3\n10,0.7\n", {"shots": 5}),
        ("bitstring,count\n01,3\n10,7\n", {"shots": 5}),
        ("01,11\n", {"columns": ["bitstring", "bitstring"]}),
        ("title\n1,x\n1,0\n", {"skip_lines": 1}),
        ('{"runs": [{"01": 1}, {"10": 1}]}', {"key": "runs"}),
        ("01\n".encode("utf-32"), {"encoding": "utf-16"}),
    ],
)
def test_no_message_asks_for_an_argument_that_was_given(file, text, options):
    with pytest.raises(ValueError) as refusal:
        qj.load_samples(file(text), **options)
    assert f"{next(iter(options))}=" not in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ('{"01": 2}', qj.Samples),
        ('{"XZ": {"01": 2}}', qj.Shadow),
        ("1 0\n0 0\n", qj.Samples),
        ("4 0\n3 5\n", qj.Shadow),
        ("2\nX 1 Z -1\n", qj.Shadow),
    ],
)
def test_load_record_takes_whichever_the_file_holds(file, text, kind):
    assert type(qj.load_record(file(text))) is kind


@pytest.mark.parametrize("load", [qj.load_samples, qj.load_shadow, qj.load_record, qj.as_samples])
def test_a_wrong_keyword_gets_pythons_message(load):
    with pytest.raises(TypeError, match=rf"{load.__name__}\(\) got an unexpected keyword"):
        load("counts.json", nbits=3)
