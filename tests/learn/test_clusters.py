import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.quantum_info import DensityMatrix, Pauli, partial_trace, random_density_matrix
from scipy.stats import binom, hypergeom

import qiskit_junta as qj
from qiskit_junta.paulis.table import PauliTable
from qiskit_junta.search.backgrounds import product
from qiskit_junta.search.families import Space, Stage
from qiskit_junta.search.links import measure_links
from qiskit_junta.search.sweep import Sweeper
from tests.reference import pauli_state, planted, trace_distance
from tests.registers import BELL, assorted_vectors, five_clusters, rare_flips, register_arrays

QUICK = {"max_work": 3e10}


@pytest.fixture(scope="module")
def register():
    rng = np.random.default_rng(1)
    parts, vectors = five_clusters(36, rng), assorted_vectors(36, rng)
    shadow = qj.Shadow(*register_arrays(parts, vectors, 50_000, rng))
    return parts, vectors, qj.learn_clusters(shadow, delta=1e-3, **QUICK)


def test_clusters_are_found_whatever_the_other_qubits_do(register):
    parts, _, found = register
    assert found.clusters == tuple(sorted(parts))
    strengths = [link.strength for link in found.links]
    assert strengths == sorted(strengths, reverse=True)
    assert all(any(set(link.qubits) <= set(part) for part in parts) for link in found.links)


def test_each_cluster_is_within_its_bound_and_is_entangled_only_if_it_is(register):
    parts, _, found = register
    for qubits, state in parts.items():
        assert found.state(qubits).is_valid()
        assert trace_distance(found.state(qubits), state) <= found.marginal_bounds[qubits]
    assert [found.entangled[qubits] for qubits in parts] == [True, True, True, True, False]
    assert found.marginal_bounds[next(iter(parts))] < 0.2


def test_the_model_is_the_product_of_its_parts_in_the_order_asked(register):
    parts, vectors, found = register
    haar, state = list(parts.items())[2]
    lone = next(q for q in range(2, 36, 3) if all(q not in part for part in parts))
    single = sum(v * Pauli(p).to_matrix() for v, p in zip([1, *vectors[lone]], "IXYZ", strict=True))
    exact = DensityMatrix(single / 2).tensor(partial_trace(state, [1, 2]).reverse_qargs())
    qubits = [haar[3], haar[0], lone]
    assert trace_distance(found.state(qubits), exact) < 0.05  # Errors are near 0.01 a term.
    labels = ["".join(letters) for letters in itertools.product("IXYZ", repeat=3)]
    values = [found.state(qubits).expectation_value(Pauli(label)).real for label in labels]
    assert found.expectation(labels, qubits=qubits) == pytest.approx(values)
    assert found.bloch_vectors[lone] == pytest.approx(vectors[lone], abs=5 / np.sqrt(50_000 / 3))


def test_a_saved_result_gives_the_same_answers(register, tmp_path):
    parts, _, found = register
    found.save(tmp_path / "found.json")
    loaded = qj.load_result(tmp_path / "found.json")
    assert (repr(loaded), loaded.links) == (repr(found), found.links)
    assert all(loaded.state(qubits) == found.state(qubits) for qubits in parts)


def exact_evidence(bases, bits, columns, letters, side):
    match = (bases[:, columns] == letters).all(axis=1)
    signs = [bits[match][:, columns][:, part].sum(axis=1) % 2 for part in (side, ~side)]
    law, both = hypergeom(match.sum(), signs[0].sum(), signs[1].sum()), (signs[0] & signs[1]).sum()
    return max(-min(law.logcdf(both), law.logsf(int(both) - 1)) - np.log(2), 0)


@given(weight=st.integers(2, 4), samples=st.booleans(), seed=st.integers(0, 1000))
def test_the_kernels_equal_the_plain_exact_test(weight, samples, seed):
    rng, clusters = np.random.default_rng(seed), np.array([0, 0, 0, 3, 3, 5])
    bases = np.full((700, 6), 2) if samples else rng.choice(3, (700, 6), p=[0.3, 0.2, 0.5])
    bits = rare_flips(700, 6, 0.3, rng).astype(int)
    record = qj.Samples(bits) if samples else qj.Shadow(bases, bits)
    columns = np.sort(rng.choice(6, weight, replace=False))
    letters, owners = bases[0, columns], clusters[columns]
    if len(set(owners)) == 1:
        return
    sides = (np.isin(owners, s) for n in (1, 2) for s in itertools.combinations(set(owners), n))
    least = min(exact_evidence(bases, bits, columns, letters, s) for s in sides if not s.all())
    pauli = PauliTable.from_columns([columns], [letters])
    assert measure_links([record], pauli, clusters, 0).evidence[0] == pytest.approx(least, abs=1e-6)

    last = exact_evidence(bases, bits, columns, letters, owners == owners[-1]) + np.log(2)
    family = Space.of(record).family(Stage(0, 0, weight))

    def passes(exponent):
        blocks = Sweeper(record).sweep(family, exponent, clusters)
        return any(row in list(block.hits.paulis) for block in blocks for row in pauli)

    assert not passes(last + 0.01)
    assert last < 3 or passes(last - 0.01)


@pytest.mark.parametrize("grouped", [False, True])
def test_product_records_show_no_more_false_links_than_delta(grouped):
    false = 0
    for seed in range(100):
        rng = np.random.default_rng(seed)
        vectors = np.outer(1 - 2 * np.geomspace(0.001, 0.05, 8), [0, 0, 1])
        bases, bits = register_arrays({}, vectors, 1000, rng, shots=4)
        if grouped:  # Two qubits are mixed by a flip that is frozen in each setting.
            bits[:, :2] = rng.integers(2, size=(1000, 2)).repeat(4, axis=0)
        shadow = qj.Shadow(bases, bits, groups=np.arange(4000) // 4 if grouped else None)
        false += bool(qj.learn_clusters(shadow, delta=0.05, max_weight=3).links)
    assert false <= binom.isf(1e-4, 100, 0.05)


def test_rare_joint_flips_are_found():
    rng = np.random.default_rng(0)
    bits = rare_flips(100_000, 40, 0.01, rng)
    bits[:, [11, 30]] |= rare_flips(100_000, 1, 6e-4, rng)
    found = qj.learn_clusters(bits, delta=1e-3, **QUICK)
    assert found.clusters == ((11, 30),)
    assert found.biases[3] == pytest.approx(bits[:, 3].mean(), abs=1e-5)


def test_a_noisy_parity_is_found_among_biased_bits():
    rng = np.random.default_rng(0)
    bits = rare_flips(20_000, 30, np.where(np.arange(30) % 7, 0.02, 0.5), rng)
    bits[:, 21] = bits[:, 0] ^ bits[:, 7] ^ bits[:, 14] ^ rare_flips(20_000, 1, 0.2, rng)[:, 0]
    found = qj.learn_clusters(bits, delta=1e-3)
    assert [link.qubits for link in found.links] == [(0, 7, 14, 21)]
    assert found.links[0].strength == pytest.approx(0.278, abs=0.03)  # 1 - h(0.2), within 5 sigma.
    stopped = qj.learn_clusters(bits, delta=1e-3, max_weight=3)
    assert not stopped.clusters
    assert "max_weight=4 (--max-weight 4) scans" in repr(stopped)


def test_a_link_to_a_pair_is_found_where_the_three_bit_parity_is_zero():
    """<ab> = 0.5 and <c> = 0.5, so independence would give <abc> = 0.25."""
    rng = np.random.default_rng(0)
    cells = rng.choice(4, 20_000, p=[0.5, 0.25, 0.25, 0])
    first = rng.integers(2, size=20_000)
    bits = np.column_stack([first, first ^ cells & 1, cells >> 1])
    assert [link.qubits for link in qj.learn_clusters(bits).links] == [(0, 1), (0, 1, 2)]


@pytest.fixture(scope="module")
def chain():
    """30 bits, each a copy of the last: wrong 5% of the time, but 40% after every tenth."""
    rng = np.random.default_rng(0)
    rates = np.where(np.arange(30) % 10, 0.05, 0.4)
    return np.logical_xor.accumulate(rare_flips(20_000, 30, rates, rng), axis=1), rates


def test_a_big_cluster_is_described_by_its_tree_and_its_parts(chain):
    found = qj.learn_clusters(chain[0])
    assert found.clusters == (tuple(range(30)),)
    assert len(found.tree()) == 29
    assert found.tree()[-1].strength == pytest.approx(0.029, abs=0.01)  # 1 - h(0.4).
    thirds = tuple(tuple(range(start, start + 10)) for start in (0, 10, 20))
    assert (
        found.parts(0.1) == qj.learn_clusters(chain[0], min_effect=0.1, **QUICK).clusters == thirds
    )
    assert "links above 0.1 bits leave (0-9), (10-19), (20-29)" in repr(found)
    assert found.expectation("ZZ", qubits=[3, 5]) == pytest.approx(0.81, abs=0.025)
    assert found.probabilities([0, 1]) == pytest.approx([0.57, 0.02, 0.03, 0.38], abs=0.02)


@pytest.mark.parametrize("min_effect", [0, 0.1])
def test_bits_are_scored_and_drawn_as_the_true_distribution_does(chain, min_effect):
    bits, rates = chain
    found = qj.learn_clusters(bits, min_effect=min_effect, **QUICK)
    flips = np.diff(bits, axis=1, prepend=False)
    exact = np.log(np.where(flips, rates, 1 - rates)).sum(axis=1).mean()
    lost = 2 * 0.0201 if min_effect else 0  # The nats in the two weak links.
    assert found.log_probability(bits).mean() == pytest.approx(exact - lost, abs=0.04)
    drawn = found.sample(20_000, seed=1).bits
    expected = np.where((rates > 0.1) & bool(min_effect), 0.5, rates)[1:]
    assert (np.diff(drawn, axis=1) != 0).mean(axis=0) == pytest.approx(expected, abs=0.03)
    assert drawn[:, 0].mean() == pytest.approx(0.4, abs=0.025)


def test_a_tree_survives_the_limit_on_links(chain, monkeypatch):
    tree = qj.learn_clusters(chain[0]).tree()
    monkeypatch.setattr(product, "MAX_LINKS", 10)
    assert qj.learn_clusters(chain[0]).tree() == tree


def test_a_big_quantum_cluster_answers_from_its_record(tmp_path):
    circuit = QuantumCircuit(30)
    circuit.h(0)
    circuit.cx(0, range(1, 20))
    found = qj.learn_clusters(qj.measure_state(circuit, 10_000, seed=1), **QUICK)
    assert found.clusters == (tuple(range(20)),)
    assert found.expectation("ZZZ", qubits=[0, 19, 25]) == pytest.approx(1, abs=0.01)
    assert found.state([3, 4]).probabilities() == pytest.approx([0.5, 0, 0, 0.5], abs=0.04)
    found.save(tmp_path / "found.json")
    assert qj.load_result(tmp_path / "found.json").state([3, 4]) == found.state([3, 4])


def test_labels_calibration_and_dead_qubits_are_honoured():
    rng, rates = np.random.default_rng(0), np.array([0.1, 0.02, 0.05, 0.5])
    state = random_density_matrix(4, rank=1, seed=3)
    bases, bits = register_arrays({(0, 2): state}, np.eye(3)[[1, 1, 1, 1]], 100_000, rng)
    calibration = qj.Calibration(tuple(rng.binomial(10**6, rates).tolist()), 10**6)
    bits ^= rare_flips(100_000, 4, rates, rng)
    found = qj.learn_clusters(qj.Shadow(bases, bits, qubits=[9, 5, 2, 7], calibration=calibration))
    assert (found.clusters, found.dead_qubits) == (((2, 9),), (7,))
    assert trace_distance(found.state([9, 2]), state) < min(found.marginal_bounds[2, 9], 0.05)
    assert found.expectation("Y", qubits=[5]) == pytest.approx(1, abs=0.01)
    with pytest.raises(ValueError, match="Z7 is unknown"):
        found.expectation("Z", qubits=[7])


def test_runs_whose_readouts_differ_add_up_without_links():
    rng, runs = np.random.default_rng(0), []
    for rate in (0.01, 0.15):
        bases, bits = register_arrays({}, np.eye(3)[[2] * 5], 30_000, rng)
        calibration = qj.Calibration(tuple(rng.binomial(10**5, [rate] * 5).tolist()), 10**5)
        runs.append(
            qj.Shadow(bases, bits ^ rare_flips(30_000, 5, rate, rng), calibration=calibration)
        )
    assert not qj.learn_clusters(runs[0] + runs[1], delta=1e-4).links


def test_noisy_calibrations_of_added_runs_make_no_links_and_hide_none():
    rng, runs = np.random.default_rng(0), []
    for _ in range(2):
        bits = rare_flips(300_000, 20, 0.02, rng)
        bits[:, [3, 9]] |= rare_flips(300_000, 1, 0.002, rng)
        calibration = qj.Calibration(tuple(rng.binomial(100, [0.02] * 20).tolist()), 100)
        runs.append(qj.Shadow(np.full(bits.shape, 2), bits, calibration=calibration))
    assert qj.learn_clusters(runs[0] + runs[1], delta=1e-4, max_weight=2).clusters == ((3, 9),)


def test_calibrated_samples_are_refused_rather_than_bounded_wrongly():
    samples = qj.Samples([[0], [1]] * 50).with_calibration(qj.Calibration((100,), 1000))
    for learn in (qj.learn_clusters, qj.learn_junta_distribution):
        with pytest.raises(ValueError, match=r"samples\.raw"):
            learn(samples)


@pytest.mark.parametrize(("noise", "entangled"), [(2 / 3, False), (0.5, True)])
def test_entanglement_is_proved_only_past_the_separable_edge(noise, entangled):
    state = DensityMatrix((1 - noise) * BELL.data + noise * np.eye(4) / 4)
    for seed in range(10):
        found = qj.learn_clusters(planted({(0, 1): state}, 2, 30_000, seed), delta=1e-3)
        assert found.entangled == {(0, 1): entangled}


def test_a_qubit_is_not_called_mixed_on_one_basis():
    shadow = qj.Shadow([[2]] * 1000, [[0], [1]] * 500)
    assert dict(qj.learn_clusters(shadow).summary()[1])["Worth a look"].startswith("0: X ?, Y ?")


def test_the_summary_sorts_the_lone_qubits():
    parts = {(1, 3): pauli_state("XY", 0.8)}
    vectors = np.array([[0, 0, 0.96], [0, 0, 0], [0.48, 0, 0.87], [0, 0, 0], [0, 0, 0]])
    shadow = qj.Shadow(*register_arrays(parts, vectors, 20_000, np.random.default_rng(0)))
    headline, rows = qj.learn_clusters(shadow).summary()
    assert headline == "1 cluster among 5 qubits: (1, 3)"
    assert (dict(rows)["Near 0"], dict(rows)["Mixed"]) == ("1 qubit: 0", "1 qubit: 4")
    assert dict(rows)["Worth a look"].startswith("2: X +0.")
    assert "Y1 X3" in dict(rows)["Links"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: qj.learn_clusters([[0, 1]], min_effect=2), "between 0 and 1"),
        (lambda: qj.learn_clusters([[0, 1]], max_weight=1), "at least 2"),
        (lambda: qj.learn_clusters([[0, 1]]).state([0]), "Use probabilities"),
        (lambda: qj.learn_clusters([[0, 1]]).probabilities([4]), "Qubit 4"),
        (lambda: qj.learn_clusters([[0, 1]]).expectation("XZ"), "holds only Z"),
        (lambda: qj.learn_clusters(qj.Shadow([[2]] * 9, [[0]] * 9)).state([0]), "X0 is unknown"),
    ],
)
def test_bad_questions_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("edges", [None, [(q, q + 1) for q in range(35)]])
def test_the_pictures_hold_every_link_and_every_qubit(register, edges):
    parts, _, found = register
    top, _, bottom = qj.plot.overview(found, coupling_map=edges).axes
    arcs = next(item for item in top.collections if item.get_array() is not None)
    assert len(arcs.get_array()) == sum(len(link.qubits) - 1 for link in found.links)
    assert {int(text.get_text()) for text in bottom.get_xticklabels()} == set().union(*parts)
