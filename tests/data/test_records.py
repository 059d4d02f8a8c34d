import copy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import qiskit_junta as qj
from qiskit_junta.tally.groups import one_shot_a_group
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
        (qj.Shadow(BASES, BITS, qubits=[0, 2, 3]), "different qubits"),
        (qj.Shadow(BASES, BITS, calibration=qj.Calibration((1, 1, 1), 9)), "without calibration"),
        (qj.Samples(BITS), "Cannot add a Samples to a Shadow"),
    ],
)
def test_adding_refuses(other, cause):
    assert other != SHADOW
    with pytest.raises(ValueError, match=cause):
        SHADOW + other


def placed(physical, **more):
    return SHADOW.with_provenance({"physical_qubits": physical, **more})


def test_adding_checks_the_physical_qubits_of_every_part():
    total = SHADOW + placed([4, 5, 6], seed=1) + placed([4, 5, 6], seed=2)
    with pytest.raises(ValueError, match=r"different physical qubits.*\[4, 5, 6\].*\[4, 6, 5\]"):
        total + placed([4, 6, 5])
    with pytest.raises(ValueError, match="backend ibm_a, and the other ibm_b"):
        placed([4, 5, 6], backend="ibm_a") + placed([4, 5, 6], backend="ibm_b")
    assert len(total.with_provenance({}) + placed([4, 6, 5])) == 4 * len(SHADOW)


def test_a_sum_keeps_what_its_parts_have_in_common():
    total = placed([4, 5, 6], seed=1) + placed([4, 5, 6], seed=2)
    chosen = total.select([2, 0]).provenance
    assert chosen["physical_qubits"] == [6, 4] and "seed" not in chosen
    assert chosen["parts"] == [{"physical_qubits": [6, 4], "seed": seed} for seed in (1, 2)]


@given(
    shots=st.lists(st.integers(0, 4999), min_size=1, max_size=80),
    width=st.sampled_from([1, 3, 8, 150]),
    layout=st.sampled_from("CF"),
)
def test_picking_shots_follows_numpy(shots, width, layout):
    tables = np.random.default_rng(width).integers([[[3]], [[2]]], size=(2, 5000, width))
    bases, bits = (np.asarray(table, np.uint8, layout) for table in tables)
    picked = qj.Shadow(bases, bits)[shots]
    assert np.array_equal(picked.bases, bases[shots])
    assert np.array_equal(picked.bits, bits[shots])
    assert np.array_equal(picked.planes, qj.Shadow(bases[shots], bits[shots]).planes)  # Padding.


@given(st.permutations(range(3)), st.integers(1, 3))
def test_select_follows_numpy(order, count):
    columns, labels, flips = order[:count], np.array([5, 2, 9]), np.array([1, 2, 3])

    def record(kept):
        return qj.Shadow(
            BASES[:, kept],
            BITS[:, kept],
            qubits=labels[kept],
            groups=np.arange(700) // 7,
            calibration=qj.Calibration(flips[kept], 99, drift=flips[kept] / 100),
        )

    assert record([0, 1, 2]).select(labels[columns]) == record(columns)


def test_select_on_a_channel_tells_the_two_ends_of_a_qubit_apart():
    bases, bits = planted_arrays({}, 4, 70, seed=0)
    record = qj.ChannelShadow(
        bases,
        bits,
        inputs=[3, 8],
        outputs=[3, 8],
        calibration=qj.Calibration((1, 2), 99),
        provenance={"physical_qubits": [10, 11, 12, 13]},
    )
    chosen = record.select(inputs=[3], outputs=[8])
    assert chosen == qj.ChannelShadow(
        bases[:, ::3], bits[:, ::3], inputs=[3], outputs=[8], calibration=qj.Calibration((2,), 99)
    )
    assert chosen.provenance["physical_qubits"] == [10, 13]
    assert record.select() == record
    with pytest.raises(ValueError, match="Qubit 4 is not in this record, which holds outputs 3, 8"):
        record.select(outputs=[4])
    with pytest.raises(ValueError, match="at least one input"):
        record.select(inputs=[])


def test_select_on_bell_pairs_keeps_the_physical_qubits_of_both_copies():
    pairs = qj.BellPairs(BITS, 1 - BITS, provenance={"physical_qubits": [0, 1, 2, 7, 8, 9]})
    assert pairs.select([1]) == qj.BellPairs(BITS[:, [1]], 1 - BITS[:, [1]], qubits=[1])
    assert pairs.select([1]).provenance["physical_qubits"] == [1, 8]
    with pytest.raises(ValueError, match="at least one qubit"):
        pairs.select([])


def test_no_export_loses_groups(tmp_path):
    """Shots of a group are copies here, which would be false finds as independent ones."""
    shots, path = np.arange(700).repeat(20), tmp_path / "measurement.txt"
    grouped = qj.Shadow(BASES[shots], BITS[shots], groups=shots)
    for export in (grouped.to_pennylane, lambda: grouped.save_huang(path)):
        with pytest.raises(ValueError, match=r"groups.*one_shot_a_group\(shadow\)"):
            export()
    assert not path.exists()
    one_shot_a_group(grouped).save_huang(path)
    assert qj.load_shadow(path) == SHADOW
    np.testing.assert_array_equal(one_shot_a_group(grouped).to_pennylane(), [BITS, BASES])


def test_a_sum_with_a_mock_device_says_so():
    assert "mock device" in repr(SHADOW + SHADOW.with_provenance({"mock": True}))
    assert "mock" not in repr(SHADOW)
