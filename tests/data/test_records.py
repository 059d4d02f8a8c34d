import copy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import qiskit_junta as qj
from tests.reference import planted_arrays

BASES, BITS = planted_arrays({}, 3, 700, seed=0)
SHADOW = qj.Shadow(BASES, BITS)


@pytest.mark.parametrize("dtype", [np.uint8, np.int64, float, bool, object, list])
def test_any_array_type_gives_signed_tables(dtype):
    bits = BITS.tolist() if dtype is list else BITS.astype(dtype)
    shadow = qj.Shadow(BASES.tolist(), bits)
    assert np.array_equal(shadow.bases, BASES)
    assert np.array_equal(1 - 2 * shadow.bits, 1 - 2 * BITS.astype(int))


def test_letters():
    assert qj.Shadow(np.array(list("XyZ"))[BASES], BITS) == SHADOW


@pytest.mark.parametrize(
    ("bases", "bits", "fields", "cause"),
    [
        ([[0, 1]], [[1, -1]], {}, r"holds -1 \(row 0, column 1\).*\(1 - signs\) // 2"),
        ([[1, 3]], [[0, 1]], {}, r"holds 3 \(row 0, column 1\).*bases - 1"),
        ([[0, 1]], [[2, 0]], {}, "swapped"),
        ([[0, 1]], [["X", "Z"]], {}, "swapped"),
        ([["X", "I"]], [[0, 1]], {}, "holds 'I'"),
        ([[0, 1]], [[0, np.nan]], {}, "holds nan"),
        ([[0, 1]], [[0, 256]], {}, "holds 256"),
        ([[0, 1]], [[0, 1j]], {}, "real numbers"),
        ([], [], {}, "no snapshots"),
        ([0, 1], [0, 1], {}, r"shape \(snapshots, qubits\)"),
        ([[0, 1], [0]], [[0, 1], [0]], {}, "equal length"),
        ([[0, 1]], [[0]], {}, r"shape \(1, 2\), but bits has shape \(1, 1\)"),
        ([[0, 1]], [[0, 1]], {"qubits": [4]}, "1 qubit labels for 2 columns"),
        ([[0, 1]], [[0, 1]], {"qubits": [4, 4]}, "qubit 4 twice"),
        ([[0, 1]], [[0, 1]], {"qubits": [4, -1]}, "not -1"),
        ([[0, 1]], [[0, 1]], {"groups": [0, 0]}, "one integer for each of the 1"),
        ([[0, 1]], [[0, 1]], {"calibration": qj.Calibration((1,), 9)}, "covers 1 qubits"),
        ([[0, 1]], [[0, 1]], {"provenance": {"seed": object()}}, "JSON"),
    ],
)
def test_bad_input_is_named(bases, bits, fields, cause):
    with pytest.raises(ValueError, match=cause):
        qj.Shadow(bases, bits, **fields)


def test_other_kinds_check_their_input():
    with pytest.raises(ValueError, match="at least one input"):
        qj.ChannelShadow([[0]], [[0]], inputs=[], outputs=[0])
    with pytest.raises(ValueError, match="first has shape"):
        qj.BellPairs([[0]], [[0, 1]])
    with pytest.raises(ValueError, match="above the limit"):
        qj.Samples(np.broadcast_to(np.uint8(0), (2**20, 2**14)))


def test_immutable():
    bits, groups = BITS.copy(), np.arange(len(BITS))
    shadow = qj.Shadow(BASES, bits, groups=groups, provenance={"seed": [1]})
    bits ^= 1
    groups[:] = 0
    shadow.provenance["seed"].append(2)
    assert shadow == SHADOW and shadow.provenance == {"seed": [1]}
    for array in (shadow.bits, shadow.bases, shadow.groups, shadow.planes):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0
    with pytest.raises(AttributeError, match="immutable"):
        shadow.qubits = (1, 2, 3)
    with pytest.raises(AttributeError, match="immutable"):
        del shadow.qubits
    assert copy.deepcopy(shadow) == shadow


@given(st.slices(700) | st.lists(st.integers(-700, 699), min_size=1))
def test_slicing_follows_numpy(index):
    groups = np.arange(700) // 7
    shadow = qj.Shadow(BASES, BITS, qubits=[5, 2, 9], groups=groups)
    if len(BITS[index]):
        expected = qj.Shadow(BASES[index], BITS[index], qubits=[5, 2, 9], groups=groups[index])
        assert shadow[index] == expected
    else:
        with pytest.raises(ValueError, match="no snapshots"):
            shadow[index]


def test_masks_and_single_shots():
    mask = BASES[:, 0] == 2
    assert SHADOW[mask] == qj.Shadow(BASES[mask], BITS[mask])
    assert SHADOW[-1] == SHADOW[699:]
    with pytest.raises(IndexError):
        SHADOW[700]


@given(st.integers(1, 699))
def test_adding_undoes_slicing(cut):
    assert SHADOW[:cut] + SHADOW[cut:] == SHADOW


def test_adding_keeps_groups_apart():
    grouped = qj.Shadow(BASES[:3], BITS[:3], groups=[7, 7, 0])
    assert (grouped + grouped + SHADOW[:2]).groups.tolist() == [1, 1, 0, 3, 3, 2, 4, 5]


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (qj.Shadow(BASES, BITS, qubits=[0, 2, 1]), "different qubits"),
        (qj.Shadow(BASES, BITS, calibration=qj.Calibration((1, 1, 1), 9)), "calibrations"),
        (qj.Samples(BITS), "Cannot add a Samples to a Shadow"),
    ],
)
def test_adding_refuses(other, cause):
    assert other != SHADOW
    with pytest.raises(ValueError, match=cause):
        SHADOW + other
