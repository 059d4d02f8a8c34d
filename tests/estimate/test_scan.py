import numpy as np
import pytest
from distributed import Client, LocalCluster
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from qiskit.quantum_info import Pauli, SparsePauliOp, random_density_matrix

import qiskit_junta as qj
from qiskit_junta.kernels import popcount
from qiskit_junta.kernels.overlaps import overlaps
from qiskit_junta.kernels.popcount import distances, prepare
from qiskit_junta.paulis.table import BITS, QUBITS
from qiskit_junta.paulis.transforms import to_matrix, to_values
from qiskit_junta.search import sweep
from qiskit_junta.search.families import Family, Part
from qiskit_junta.search.sweep import Hits, Sweeper
from qiskit_junta.tally.marginal import Marginal
from tests.reference import all_sums, pauli_state, planted, planted_arrays


def swept(record, family):
    """Every Pauli with a non-zero sum, in the form of ``all_sums``; and the fewest matches."""
    blocks, fewest, _ = zip(*Sweeper(record).sweep(family, 0.0), strict=True)
    hits = Hits.join(blocks)
    assert sum(len(block.sums) for block in blocks) == len(hits.sums)
    keys = [
        ("".join("XYZ"[f % 3] for f in row), tuple(f // 3 for f in row))
        for row in np.sort(hits.paulis.factors).tolist()
    ]
    return dict(zip(keys, zip(hits.sums, hits.matches, strict=True), strict=True)), min(fewest)


@given(
    shots=st.sampled_from([1, 63, 64, 65, 511, 512, 513, 1700]),
    weight=st.integers(1, 5),
    odds=st.sampled_from([(1, 1, 1), (0, 0, 1), (1, 0, 0), (30, 1, 30)]),
    seed=st.integers(0, 1000),
)
def test_kernels_equal_the_plain_reference(shots, weight, odds, seed):
    rng = np.random.default_rng(seed)
    bases = rng.choice(3, (shots, 6), p=np.array(odds) / sum(odds))
    bits = rng.integers(2, size=(shots, 6))
    expected = all_sums(bases, bits, weight)
    found, fewest = swept(qj.Shadow(bases, bits), Family((Part(range(6), weight),), QUBITS))
    assert found == {key: value for key, value in expected.items() if value[0]}
    assert fewest == min(matches for _, matches in expected.values())
    if odds == (0, 0, 1):
        assert swept(qj.Samples(bits), Family((Part(range(6), weight),), BITS))[0] == found


@pytest.mark.parametrize("letters", [1, 3])
@pytest.mark.parametrize(
    "counts", [(1, 0, 1), (0, 2, 1), (1, 1, 2), (2, 0, 2), (0, 0, 2), (0, 0, 3)]
)
def test_families_in_many_small_blocks(monkeypatch, letters, counts):
    monkeypatch.setattr(sweep, "_THREAD_BLOCK", 3000)
    bases, bits = planted_arrays({}, 14, 301, seed=1)
    record = qj.Shadow(bases, bits) if letters == 3 else qj.Samples(bits)
    sets = ([13, 2], [7, 0, 5], [12, 1, 3, 4, 6, 8, 9, 10, 11])
    family = Family(tuple(map(Part, sets, counts)), QUBITS if letters == 3 else BITS)
    everything = all_sums(bases if letters == 3 else bases * 0 + 2, bits, sum(counts))
    expected = {
        (label, columns): value
        for (label, columns), value in everything.items()
        if value[0] and tuple(len(set(part) & set(columns)) for part in sets) == counts
    }
    assert swept(record, family)[0] == expected


@pytest.mark.parametrize("words", [8, 512, 520, 1096])
def test_overlaps_of_rows_that_are_taken_in_pieces(words):
    first, second = np.split(
        np.random.default_rng(0).integers(2**64, size=(11, words), dtype=np.uint64), [5]
    )
    expected = np.bitwise_count(first[:, None] & second).sum(axis=2)
    assert np.array_equal(overlaps(first, second), expected)


@pytest.mark.parametrize("odds", [(1, 1, 1), (1, 1, 8)])
@pytest.mark.parametrize("weight", [2, 3])
@pytest.mark.parametrize("shots", [401, 20_001])
def test_hits_are_the_same_when_matches_are_counted_only_where_needed(shots, weight, odds):
    rng = np.random.default_rng(weight)
    bases = rng.choice(3, (shots, 12), p=np.array(odds) / sum(odds))
    bases[: shots // 7] = 0  # The first shots are not typical of the rest.
    bits = rng.integers(2, size=bases.shape)
    family, exponent = Family((Part(range(12), weight),), QUBITS), 2.0
    blocks = Sweeper(qj.Shadow(bases, bits)).sweep(family, exponent, find_rarest=False)
    hits = Hits.join([block.hits for block in blocks])
    sums = all_sums(bases, bits, weight).values()
    expected = [(total, count) for total, count in sums if total**2 > 2 * exponent * count]
    assert len(expected) > 3
    assert sorted(zip(hits.sums, hits.matches, strict=True)) == sorted(expected)


@pytest.mark.parametrize("vector_popcount", [False, True])
def test_distances_on_either_kind_of_processor(monkeypatch, vector_popcount):
    monkeypatch.setattr(popcount, "_has_vector_popcount", lambda context: vector_popcount)
    left, right = (0, 1), (2, 3, 4, 5)

    @njit
    def count(table, left, right, words):
        for row in range(len(table)):
            prepare(table, row)
        return distances(table, left, right, words)

    table = np.random.default_rng(0).integers(2**64, size=(6, 1, 264), dtype=np.uint64)
    table[5] = ~table[0]  # Every counter carries at every step.
    for words in range(0, 265, 8):
        xors = (table[a, 0, :words] ^ table[b, 0, :words] for a in left for b in right)
        expected = tuple(np.bitwise_count(row).sum() for row in xors)
        assert count(table.copy(), left, right, words) == expected
    if not vector_popcount:  # The word that aligns the stack must survive the optimiser.
        assert "alloca i64, align 64" in count.inspect_llvm(count.signatures[0])


def test_more_hits_than_the_first_buffer_holds():
    bits = np.zeros((200, 300), np.uint8)
    assert len(qj.scan(qj.Samples(bits), 2)) == 300 + 300 * 299 // 2


def test_terms_have_the_right_sign_order_and_labels():
    state = random_density_matrix(8, rank=1, seed=5)
    shadow = planted({(0, 2, 4): state}, 5, 60_000, qubits=[30, 1, 20, 3, 10])
    spectrum = qj.scan(shadow, 3, delta=1e-6)
    assert len(spectrum) > 30
    for label, qubits, value, error in spectrum:
        assert list(qubits) == sorted(qubits)
        exact = state.expectation_value(Pauli(label[::-1]), [[30, 20, 10].index(q) for q in qubits])
        assert abs(value - exact.real) < 5 * error
    assert spectrum.to_sparse_pauli_op() == SparsePauliOp.from_sparse_list(
        spectrum.to_sparse_list(), 31
    )


def test_a_mock_device_is_marked():
    shadow = planted({}, 3, 100, provenance={"mock": True})
    assert "mock device" in repr(qj.scan(shadow, 2))


def test_noise_gives_an_empty_spectrum():
    spectrum = qj.scan(planted({}, 20, 5000), 3, delta=1e-6)
    assert spectrum.to_sparse_list() == []
    assert not spectrum.to_sparse_pauli_op().coeffs.any()


def test_signs_frozen_in_a_group_are_not_evidence():
    bases, bits = planted_arrays({(1, 3): pauli_state("YX")}, 6, 1000, seed=2)
    groups = np.repeat(np.arange(1000), 50)
    order = np.random.default_rng(0).permutation(len(groups))
    shadow = qj.Shadow(bases[groups], bits[groups], groups=groups)[order]
    assert qj.scan(shadow, 2, delta=1e-6).to_sparse_list() == [("XY", (1, 3), 1.0)]


def test_too_much_work_is_refused_at_once():
    with pytest.raises(ValueError, match=r"weight \d takes .* above the limit"):
        qj.scan(planted({}, 1000, 100), 500)


def test_dask_gives_what_threads_give(monkeypatch):
    monkeypatch.setattr(sweep, "_DASK_BLOCK", 1e5)
    shadow = planted({(2, 9, 17): random_density_matrix(8, rank=2, seed=1)}, 20, 5000)
    options = {
        "processes": False,
        "dashboard_address": None,
        "protocol": "tcp",
        "host": "127.0.0.1",
    }
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        assert list(qj.scan(shadow, 3, executor=client)) == list(qj.scan(shadow, 3))
        spread = qj.learn_junta_state(shadow, 4, executor=client, max_work=1e9)
    assert spread.to_json() == qj.learn_junta_state(shadow, 4, max_work=1e9).to_json()


@given(k=st.integers(1, 3), seed=st.integers(0, 1000))
def test_transforms_follow_qiskit(k, seed):
    state = random_density_matrix(2**k, seed=seed)
    labels = [
        np.base_repr(i, 4).zfill(k).translate(str.maketrans("0123", "IXYZ")) for i in range(4**k)
    ]
    exact = np.array([state.expectation_value(Pauli(label)).real for label in labels])
    assert np.allclose(to_values(state.data), exact)
    assert np.allclose(to_matrix(exact), state.data)


def test_marginal_equals_the_plain_reference():
    bases, bits = planted_arrays({}, 4, 500, seed=3)
    marginal = Marginal(qj.Shadow(bases, bits), [3, 1])
    index = 4 * (1 + 0) + (1 + 1)  # X on the second column given, Y on the first.
    assert (marginal.sums[index], marginal.matches[index]) == all_sums(bases, bits, 2)["XY", (1, 3)]
