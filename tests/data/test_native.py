import errno
import json
import os
import struct
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import qiskit_junta as qj
from tests.reference import planted_arrays

BASES = [[0, 2], [1, 2], [2, 0]]
BITS = [[1, 0], [1, 1], [0, 0]]
PAULI_PLANES = [[0b001, 0b010, 0b011], [0b100, 0b000, 0b010]]
HEADER = {
    "version": 1,
    "shots": 3,
    "qubits": [7, 4],
    "num_inputs": 0,
    "calibration": None,
    "provenance": {"seed": 1},
    "grouped": False,
}

# Never edit these: they are version 1 of the format, which every later release must open.
VERSION_1 = {
    "Shadow": (
        {"calibration": {"flips": [5, 0], "shots": 100}, "grouped": True},
        PAULI_PLANES,
        qj.Shadow(
            BASES, BITS, qubits=[7, 4], groups=[8, 8, 9], calibration=qj.Calibration((5, 0), 100)
        ),
    ),
    "ChannelShadow": (
        {"qubits": [4, 4], "num_inputs": 1},
        PAULI_PLANES,
        qj.ChannelShadow(BASES, BITS, inputs=[4], outputs=[4]),
    ),
    "BellPairs": (
        {},
        [[0b011, 0b100], [0b010, 0b111]],
        qj.BellPairs(BITS, [[0, 1], [0, 1], [1, 1]], qubits=[7, 4]),
    ),
    "Samples": ({}, [[0b011], [0b010]], qj.Samples(BITS, qubits=[7, 4])),
}


# Nor these, which are version 2.
VERSION_2 = {
    "version": 2,
    "calibrations": [
        {"flips": [5, 0], "shots": 100, "drift": [0.02, 0.0]},
        {"flips": [1, 2], "shots": 50, "drift": [0.0, 0.0]},
    ],
}


def write_by_hand(path, kind, planes, part_of=None, **changes):
    """Write the file byte for byte, with neither NumPy nor the package."""

    def npy(dtype, shape, data):
        header = f"{{'descr': '{dtype}', 'fortran_order': False, 'shape': {shape}}}\n".encode()
        return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header + data

    header = {**HEADER, "kind": kind, **changes}
    if header["version"] == 2:
        del header["calibration"]
    text = json.dumps(header).encode()
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("qiskit_junta.npy", npy("|u1", (len(text),), text))
        data = b"".join(map(bytes, planes))
        archive.writestr("planes.npy", npy("|u1", (len(planes), len(planes[0]), 1), data))
        if header["grouped"]:
            archive.writestr("groups.npy", npy("<i8", (3,), struct.pack("<3q", 8, 8, 9)))
        if part_of:
            archive.writestr("part_of.npy", npy("<i4", (3,), struct.pack("<3i", *part_of)))
    return path


@pytest.mark.parametrize("kind", VERSION_1)
def test_version_1_opens(tmp_path, kind):
    changes, planes, expected = VERSION_1[kind]
    record = qj.load_record(write_by_hand(tmp_path / "old.npz", kind, planes, **changes))
    assert type(record) is type(expected) and record == expected
    assert record.provenance == {"seed": 1}


def test_version_2_opens_and_is_what_save_writes(tmp_path):
    path = write_by_hand(tmp_path / "a.npz", "Shadow", PAULI_PLANES, [0, 0, 1], **VERSION_2)
    shadow = qj.Shadow(BASES, BITS, qubits=[7, 4])
    first = shadow[:2].with_calibration(qj.Calibration((5, 0), 100, drift=(0.02, 0)))
    expected = first + shadow[2:].with_calibration(qj.Calibration((1, 2), 50))
    assert qj.load_record(path) == expected
    expected.save(path)
    assert qj.load_record(path) == expected


@given(st.integers(1, 1100), st.integers(2, 5))
def test_round_trips(scratch, shots, width):
    bases, bits = planted_arrays({}, width, shots, seed=shots)
    common = {"groups": np.arange(shots) // 3, "provenance": {"backend": "fé"}}
    calibration = qj.Calibration((3,), 50)
    for load, record in (
        (qj.load_shadow, qj.Shadow(bases, bits, qubits=range(width, 0, -1), **common)),
        (qj.load_shadow, qj.BellPairs(bases % 2, bits, **common)),
        (qj.load_samples, qj.Samples(bits)),
        (
            qj.load_shadow,
            qj.ChannelShadow(
                bases, bits, inputs=range(width - 1), outputs=[0], calibration=calibration
            ),
        ),
    ):
        record.save(scratch)
        loaded = load(scratch)
        assert loaded == record and loaded.provenance == record.provenance


def test_the_wrong_kind_is_named(tmp_path):
    qj.Samples(BITS).save(tmp_path / "a.npz")
    qj.Shadow(BASES, BITS).save(tmp_path / "b.npz")
    with pytest.raises(ValueError, match=r"a\.npz: Expected a Shadow record, not Samples"):
        qj.load_shadow(tmp_path / "a.npz")
    with pytest.raises(ValueError, match=r"b\.npz: Expected a Samples record, not Shadow"):
        qj.load_samples(tmp_path / "b.npz")


def test_truncation_or_a_flipped_bit_never_changes_the_data(file):
    record, path = VERSION_1["Shadow"][2], file("")
    record.save(path)
    content = path.read_bytes()
    for end in range(0, len(content), 13):
        with pytest.raises(ValueError, match=r"data\.txt"):
            qj.load_record(file(content[:end]))
    for place in range(len(content)):
        damaged = bytearray(content)
        damaged[place] ^= 1 << place % 8
        try:
            assert qj.load_record(file(bytes(damaged))) == record
        except ValueError as error:
            assert "data.txt" in str(error)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"version": 4, "shots": "anything"}, "format version 4.*Upgrade"),
        ({"kind": "Other"}, "damaged"),
        ({"shots": 2}, "more than the 2 shots"),
        ({"shots": 9}, r"not uint8 \(2, 3, 2\)"),
        ({"shots": 10**15}, "above the limit"),
        ({"qubits": [7, 7]}, "qubit 7 twice"),
        ({"num_inputs": 1}, "a Shadow of 2 columns has 1 inputs"),
        ({"calibration": {"flips": [1]}}, "damaged"),
        (VERSION_2, "does not agree with the arrays"),
        ({**VERSION_2, "part_of": [0, 2, 1]}, "one of 2 calibrations"),
        ({"planes": [[1, 1, 0], [0, 0, 0]]}, "X and Y at once"),
    ],
)
def test_inconsistent_files(tmp_path, changes, cause):
    fields = {"kind": "Shadow", "planes": PAULI_PLANES, **changes}
    with pytest.raises(ValueError, match=rf"bad\.npz: .*{cause}"):
        qj.load_record(write_by_hand(tmp_path / "bad.npz", **fields))


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
@pytest.mark.parametrize("method", ["save", "save_huang"])
def test_a_failed_write_leaves_things_as_they_were(file, monkeypatch, failure, method):
    def fail(descriptor):
        raise failure

    path = file("precious")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(failure)):
        getattr(qj.Shadow(BASES, BITS), method)(path)
    assert list(path.parent.iterdir()) == [path] and path.read_text() == "precious"


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"nowhere.a\.npz"):
        qj.Samples(BITS).save(tmp_path / "nowhere" / "a.npz")
