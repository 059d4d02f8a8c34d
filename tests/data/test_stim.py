"""Stim's text formats and packed arrays, against what Stim itself samples."""

import numpy as np
import pytest
import stim
from hypothesis import given, settings
from hypothesis import strategies as st

import qiskit_junta as qj

CIRCUIT = stim.Circuit.generated(
    "repetition_code:memory", distance=4, rounds=3, before_measure_flip_probability=0.2
)


def sample(**options):
    return CIRCUIT.compile_detector_sampler(seed=1).sample(300, **options)


def test_a_samplers_packed_array(tmp_path):
    packed, expected = sample(bit_packed=True), qj.Samples(sample())
    np.save(tmp_path / "packed.npy", packed)
    assert qj.as_samples(packed, num_bits=12) == expected
    assert qj.load_record(tmp_path / "packed.npy", num_bits=12) == expected
    with pytest.raises(ValueError, match=r"packed.*num_bits="):
        qj.as_samples(packed)
    with pytest.raises(ValueError, match="beyond the first 9"):
        qj.as_samples(packed, num_bits=9)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(1, 70), st.integers(1, 1100))
def test_packed_bits_come_back(width, shots):
    bits = np.random.default_rng(0).random((shots, width)) < 0.5
    packed = np.packbits(bits, axis=1, bitorder="little")
    assert qj.as_samples(packed, num_bits=width, form="packed") == qj.Samples(bits)


def test_packed_bits_across_blocks():
    packed = np.random.default_rng(0).integers(256, size=(1300, 1100), dtype=np.uint8)
    bits = np.unpackbits(packed, axis=1, bitorder="little")
    assert qj.as_samples(packed, num_bits=8800) == qj.Samples(bits)


def test_a_table_of_bits_is_not_taken_for_bytes():
    table = np.array([[1, 0], [0, 1]], np.uint8)
    assert qj.as_samples(table, num_bits=2) == qj.Samples(table)
    with pytest.raises(ValueError, match=r'2 columns of 0 and 1, not 10.*form="packed"'):
        qj.as_samples(table, num_bits=10)


@pytest.mark.parametrize("name", ["events.dets", "events.txt"])
def test_dets_without_their_observables(tmp_path, name):
    path, table = tmp_path / name, sample(append_observables=True)
    stim.write_shot_data_file(
        data=table, path=path, format="dets", num_detectors=12, num_observables=1
    )
    samples = qj.load_samples(path, num_bits=12)
    assert samples == qj.Samples(table[:, :12])
    assert samples.provenance["ignored_columns"] == ["L0"]


def test_dets_of_observables_alone(file):
    samples = qj.load_samples(file("shot\nshot L1\n", "flips.dets"), num_bits=2)
    assert samples.bits.tolist() == [[0, 0], [0, 1]]


@pytest.mark.parametrize("options", [{}, {"bit_order": "left"}, {"num_bits": 3}])
def test_01_starts_with_bit_0(file, options):
    samples = qj.load_samples(file("\ufeff100\r\n110", "shots.01"), **options)
    assert samples.bits.tolist() == [[1, 0, 0], [1, 1, 0]]
    assert samples.provenance["bit_order"] == "left"


@pytest.mark.parametrize(
    ("text", "name", "width", "cause"),
    [
        ("1\n1\n", "flips.01", 40, "num_bits is 40, but the data have 1"),
        ("100\n\n110\n11", "shots.01", 3, "line 4: '11' has 2 characters"),
        ("100,5\n110,2\n", "counts.01", 3, "line 1: '100,5' is not a bitstring"),
        ("shot D1\n", "shots.dets", None, "num_bits="),
        ("shot D1\nshot D7\n", "shots.dets", 4, "not Stim's dets format of that width.*D7"),
        ("shot M0 D1\n", "shots.dets", 4, "both measurements"),
        ("shot D1 L99999999999\n", "shots.dets", 4, "above the limit"),
        ("\n" * 1000, "shots.hits", 10**8, "above the limit"),
        ("", "shots.b8", 4, "no shots"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refused(file, text, name, width, cause):
    with pytest.raises(ValueError, match=f"{name}: .*{cause}"):
        qj.load_samples(file(text, name), num_bits=width)
