"""Outcomes that are decimal integers, and histograms."""

import json
from pathlib import Path

import numpy as np
import pytest

import qiskit_junta as qj

CASES = Path(__file__).parent / "cases"
HISTOGRAM = [9500, 0, 300, 0, 0, 194, 0, 6]


def outcomes(samples):
    return (samples.bits @ 2 ** np.arange(samples.num_qubits)).tolist()


def histogram(samples):
    return np.bincount(outcomes(samples), minlength=2**samples.num_qubits).tolist()


def test_keys_that_are_binary_or_decimal(file):
    counts = json.loads((CASES / "decimal_keys.json").read_text())
    table = file("".join(f"{key},{count}\n" for key, count in counts.items()))
    named = file("outcome,count\n" + table.read_text(), "named.csv")
    for read in (
        lambda **options: qj.load_samples(CASES / "decimal_keys.json", num_bits=4, **options),
        lambda **options: qj.load_samples(named, num_bits=4, **options),
        lambda **options: qj.load_samples(table, num_bits=4, **options),
        lambda **options: qj.as_samples(counts, num_bits=4, **options),
    ):
        with pytest.raises(ValueError, match='form="binary" or form="decimal"'):
            read()
        assert set(outcomes(read(form="binary"))) == {0, 1, 2, 3}
        assert set(outcomes(read(form="decimal"))) == {0, 1, 10, 11}
        assert 1 - 2 * read(form="decimal").bits[:, 3].mean() == pytest.approx(0.9)


@pytest.mark.parametrize(
    ("keys", "width", "expected"),
    [
        (["0", "1"], 4, [0, 1]),
        (["1", "11"], 3, [1, 3]),  # Eleven does not fit.
        (["10", "12"], 4, [10, 12]),
        (["0010", "0011"], 4, [2, 3]),
    ],
)
def test_keys_with_one_reading(keys, width, expected):
    assert outcomes(qj.as_samples(dict.fromkeys(keys, 1), num_bits=width)) == expected


def test_a_row_with_a_count_for_each_outcome():
    path = CASES / "dense_histogram.csv"
    samples = qj.load_record(path, num_bits=3)
    assert histogram(samples) == HISTOGRAM
    assert list(qj.learn_clusters(samples).clusters) == [(0, 2)]
    assert (qj.load_record(path, num_bits=3, bit_order="left").bits == samples.bits[:, ::-1]).all()
    with pytest.raises(ValueError, match='form="histogram"'):
        qj.load_record(path)
    with pytest.raises(ValueError, match="num_bits is 4, but the data have 3"):
        qj.load_record(path, num_bits=4)


def test_other_histograms_need_their_form(file, tmp_path):
    np.save(tmp_path / "counts.npy", HISTOGRAM)
    column = file("count\n" + "\n".join(map(str, HISTOGRAM)))
    for path in (column, file(json.dumps(HISTOGRAM), "a.json"), tmp_path / "counts.npy"):
        with pytest.raises(ValueError, match='form="histogram"'):
            qj.load_samples(path, num_bits=3)
        assert histogram(qj.load_samples(path, form="histogram")) == HISTOGRAM
    shares = np.array(HISTOGRAM) / 10_000
    assert histogram(qj.as_samples(shares, form="histogram", shots=10_000)) == HISTOGRAM
    with pytest.raises(ValueError, match="this has 7"):
        qj.as_samples(HISTOGRAM[1:], form="histogram")


def test_small_numbers_are_counts_or_shots(file):
    row = file("3,0,1,2\n")
    with pytest.raises(ValueError, match=r'form="histogram".*form="decimal"'):
        qj.load_samples(row, num_bits=2)
    assert histogram(qj.load_samples(row, form="histogram")) == [3, 0, 1, 2]
    assert outcomes(qj.load_samples(row, num_bits=2, form="decimal")) == [3, 0, 1, 2]
    assert outcomes(qj.as_samples(np.array([3, 0, 1]), num_bits=2, form="decimal")) == [3, 0, 1]
    assert outcomes(qj.load_samples(file("3\n0\n1\n2\n"), num_bits=2)) == [3, 0, 1, 2]


@pytest.mark.parametrize("row", ["1 0 0 1", "-1,1,1,-1", "1.0e+00 0.0 0.0 1.0e+00"])
def test_one_shot_is_no_histogram(file, row):
    assert qj.load_samples(file(row)).bits.tolist() == [[1, 0, 0, 1]]
