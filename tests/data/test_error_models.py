import pytest
import stim

from qiskit_junta.io.error_models import read_error_model

CIRCUIT = stim.Circuit.generated(
    "surface_code:rotated_memory_z", distance=3, rounds=4, after_clifford_depolarization=0.01
)
MODEL = CIRCUIT.detector_error_model(decompose_errors=True)


def test_objects_and_files_give_the_same_model(file):
    assert read_error_model(MODEL) is MODEL
    assert read_error_model(CIRCUIT) == MODEL
    assert read_error_model(file(str(MODEL), "model.dem")) == MODEL
    assert read_error_model(str(file(str(CIRCUIT), "circuit.stim"))) == MODEL


@pytest.mark.parametrize("ending", ["\r\n", "\r", " \n\n"])
def test_a_file_as_an_editor_saves_it(file, ending):
    text = "\ufeff# Modèle\n" + str(MODEL)
    assert read_error_model(file(text.replace("\n", ending), "MODEL.DEM")) == MODEL


def test_a_circuits_errors_are_decomposed_for_matching():
    errors = [line for line in read_error_model(CIRCUIT).flattened() if line.type == "error"]
    parts = [part for error in errors for part in error.target_groups()]
    assert len(parts) > len(errors)
    assert max(sum(target.is_relative_detector_id() for target in part) for part in parts) == 2


def test_an_error_that_cannot_be_decomposed_stays_whole():
    circuit = stim.Circuit("X_ERROR(0.125) 0\nM 0\n" + "DETECTOR rec[-1]\n" * 3)
    assert read_error_model(circuit) == stim.DetectorErrorModel("error(0.125) D0 D1 D2")


def test_a_channel_of_exclusive_cases():
    circuit = stim.Circuit("PAULI_CHANNEL_1(0.125, 0.25, 0) 0\nM 0\nDETECTOR rec[-1]")
    assert read_error_model(circuit)[0].args_copy() == pytest.approx([0.375])


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        ("error(0.1) D0", "model.txt", r"must end in \.dem"),
        ("", "model.dem", "has no detectors"),
        ("X_ERROR(0.1) 0\nM 0", "circuit.stim", "has no detectors"),
        ("error(0.1) D0\nerror(1.5) D1", "model.dem", "line 2 .*probability"),
        ("repeat 2 {\n  error(0.1) D0\n}\nerror(0,1) D1", "model.dem", "line 4 "),
        ("repeat 2 {\n  error(0.1) D0", "model.dem", "not a valid.*Unterminated block"),
        ("error(0.1) D0\nerror[cut", "model.dem", "line 2 "),
        ("error(0.1) D0\n\0error(0.1) D1", "model.dem", "line 2 "),
        ("H 0\nM 0", "circuit.dem", "line 1 .*not a valid stim.DetectorErrorModel"),
        ("error(0.1) D0", "model.stim", "line 1 .*not a valid stim.Circuit"),
        ("H 0\nM 0\nDETECTOR rec[-1]", "circuit.stim", "non-deterministic detectors"),
        ("M 0\nDETECTOR rec[-2]", "circuit.stim", "no error model.*before the beginning"),
        ("error(0.1) D0".encode("utf-16"), "model.dem", "utf-8"),
    ],
)
def test_an_error_names_the_file_and_the_cause(file, content, name, cause):
    with pytest.raises(ValueError, match=f"{name}: .*{cause}"):
        read_error_model(file(content, name))


def test_other_objects_are_refused():
    with pytest.raises(ValueError, match=r"stim\.Circuit.*not dict"):
        read_error_model({})
