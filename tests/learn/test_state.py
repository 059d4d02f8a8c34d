import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.quantum_info import DensityMatrix, Pauli, SparsePauliOp, random_density_matrix

import qiskit_junta as qj
from qiskit_junta.paulis.transforms import nearest_state, to_matrix
from qiskit_junta.tally.marginal import Marginal
from tests.reference import born_bits, embed, pauli_state, planted, planted_arrays, trace_distance

HAAR = random_density_matrix(8, rank=1, seed=11)
BELL = DensityMatrix(np.array([1, 0, 0, 1]) / np.sqrt(2))
ZERO = DensityMatrix.from_label("0")


def learn(shadow, k=None, **options):
    """With a delta that makes a false find negligible, and no long optional scans."""
    return qj.learn_junta_state(shadow, k, **{"delta": 1e-5, "max_work": 1e11, **options})


def asymmetric_circuit():
    circuit = QuantumCircuit(3)
    circuit.u(0.9, 0.7, 0.1, 0)
    circuit.u(2.0, -1.1, 0.3, 1)
    circuit.cx(0, 2)
    circuit.cry(1.3, 1, 2)
    circuit.t(2)
    circuit.cp(0.8, 0, 1)
    return circuit


def test_a_state_hidden_among_100_qubits_on_aer():
    circuit = QuantumCircuit(100).compose(asymmetric_circuit(), [7, 40, 93])
    others = [q for q in range(100) if q not in (7, 40, 93)]
    state = learn(qj.measure_state(circuit, 20_000, mixed=others, seed=1), 3)
    truth = DensityMatrix(asymmetric_circuit())
    assert (
        min(trace_distance(truth, other) for other in (truth.conjugate(), truth.reverse_qargs()))
        > 0.5
    )
    assert state.qubits == (7, 40, 93)
    assert trace_distance(state.density_matrix, truth) < min(0.1, state.error_bound)
    assert state.density_matrix.is_valid()
    assert len(state.unexplained) == 0
    assert "assuming a 3-junta" in str(state)


def test_a_parity_that_no_lower_weight_gives_away_on_aer():
    junta = qj.plant_junta(pauli_state("XYZ", 0.8), (7, 40, 93), 100)
    state = learn(qj.measure_state(junta.circuit, 20_000, seed=2, **junta.layout), 3)
    assert state.qubits == (7, 40, 93)
    assert trace_distance(state.density_matrix, pauli_state("XYZ", 0.8)) < 0.1


@pytest.mark.parametrize("k", [None, 3])
def test_noise_gives_an_empty_support(k):
    state = learn(planted({}, 30, 5000), k)
    assert (state.qubits, state.error_bound is None) == ((), k is None)
    assert state.density_matrix.data.tolist() == [[1]]
    assert state.expectation(["I" * 30, "Z" * 30]).tolist() == [1, 0]


def test_structure_beside_the_support_is_reported():
    state = learn(planted({(7, 20, 33): HAAR, (3, 9): BELL}, 40, 20_000), 3)
    assert (state.qubits, state.left_out, state.error_bound) == ((7, 20, 33), (3, 9), None)
    assert state.unexplained.to_sparse_list()[0][1] == (3, 9)
    assert ("YY", (3, 9), -1.0) in state.unexplained.to_sparse_list()
    assert "Not a 3-junta" in str(state).splitlines()[0]
    assert "k = 5" in str(state).splitlines()[0]
    assert trace_distance(state.density_matrix, HAAR) < state.marginal_bound < 0.5


def test_structure_at_the_checked_weight_is_reported():
    state = learn(planted({(0,): ZERO, (2, 4, 6): pauli_state("XYZ")}, 10, 5000), 1)
    assert state.checked_weight >= 3
    assert ("ZYX", (2, 4, 6), 1.0) in state.unexplained.to_sparse_list()


@pytest.mark.parametrize("k", [None, 3])
def test_idle_qubits_are_named_and_lose_ties(k):
    idle = {(q,): ZERO for q in range(30) if q not in (7, 20, 23)}
    state = learn(planted({(7, 20, 23): HAAR, **idle}, 30, 20_000), k)
    assert state.qubits == ((7, 20, 23) if k else tuple(range(30)))
    assert state.error_bound is None
    assert "Near 0" in str(state)
    assert "0-6, 8-19, 21, 22, 24-29" in str(state)


def test_k_is_chosen_from_the_data_and_labels_are_honoured():
    shadow = planted({(0, 1, 2): HAAR}, 6, 20_000, qubits=[50, 40, 30, 0, 1, 2])
    state = learn(shadow)
    assert state.qubits == (30, 40, 50)
    assert trace_distance(state.density_matrix, HAAR.reverse_qargs()) < 0.1


def test_conditioning_finds_a_term_beyond_the_plain_scan():
    state = (
        pauli_state("IIZ", 0.3).data + pauli_state("IXI", 0.3).data + pauli_state("YXZ", 0.3).data
    )
    shadow = planted({(5, 50, 150): DensityMatrix(state - np.eye(8) / 4)}, 200, 30_000)
    result = learn(shadow, 3, max_work=1e9)
    assert result.checked_weight == 2
    assert result.qubits == (5, 50, 150)


def test_pooling_finds_a_bit_that_no_single_term_shows():
    """Bit 8 joins each of 256 parities with z about 2: the pooled score is some 200 nats."""
    rng = np.random.default_rng(0)
    bits = rng.integers(2, size=(100_000, 12))
    bits[:, :8] = rng.random((100_000, 8)) < 0.47
    lean = rng.choice([-0.05, 0.05], 256)
    bits[:, 8] = rng.random(100_000) < 0.5 + lean[bits[:, :8] @ 2 ** np.arange(8)]
    assert all(8 not in term.qubits for term in qj.scan(qj.Samples(bits), 9, delta=1e-9))
    assert qj.learn_junta_distribution(bits, 9, delta=1e-9).support == tuple(range(9))


def test_a_search_cut_short_claims_no_bound():
    state = learn(planted({(1, 2, 3): pauli_state("XYZ")}, 100, 5000), 3, max_work=1e8)
    assert (state.qubits, state.checked_weight, state.complete) == ((), 2, False)
    assert state.error_bound is None
    assert "complete to weight 2" in " ".join(str(state).split())


def test_min_effect_sets_small_terms_aside():
    shadow = planted({(1, 2): BELL, (5,): pauli_state("Z", 0.05)}, 8, 200_000)
    assert learn(shadow, 2).left_out == (5,)
    state = learn(shadow, 2, min_effect=0.15)
    assert (state.qubits, len(state.unexplained)) == ((1, 2), 0)
    assert state.small_terms[0][:2] == ("Z", (5,))
    assert trace_distance(state.density_matrix, BELL) < state.error_bound < 0.1
    assert "marginal" in str(state)


def test_expectations_need_nothing_of_size_2_to_the_n():
    state = learn(planted({(7, 40, 193): HAAR}, 200, 20_000), 3)
    triples = [("YX", [193, 7], 2.0), ("Z", [40], -1.0), ("ZZ", [40, 41], 5.0), ("", [], 0.5)]
    small = SparsePauliOp.from_sparse_list([("YX", [2, 0], 2), ("Z", [1], -1), ("", [], 0.5)], 3)
    value = state.expectation(SparsePauliOp.from_sparse_list(triples, 200))
    assert value == pytest.approx(state.density_matrix.expectation_value(small).real)
    with pytest.raises(ValueError, match="Pass qubits="):
        state.expectation("ZZZ")
    whole = SparsePauliOp.from_operator(state.density_matrix.data * 8, atol=1e-13, rtol=0)
    assert state.to_sparse_pauli_op().equiv(whole.apply_layout([7, 40, 193], 200))
    for label, qubits, value, error in state.terms:
        exact = HAAR.expectation_value(Pauli(label[::-1]), [(7, 40, 193).index(q) for q in qubits])
        assert abs(value - exact.real) < 5 * error


@given(rank=st.integers(1, 4), shots=st.sampled_from([1, 2, 30, 3000]), seed=st.integers(0, 999))
def test_the_result_is_a_state_within_its_bound(rank, shots, seed):
    truth = random_density_matrix(4, rank=rank, seed=seed)
    state = learn(planted({(0, 2): truth}, 4, shots, seed), 2)
    assert state.density_matrix.is_valid()
    assert set(state.qubits) <= {0, 2}
    assert (
        trace_distance(embed(state.density_matrix, state.qubits, (0, 2)), truth)
        <= state.error_bound
    )


@pytest.mark.parametrize("width", [4, 400], ids=["enumerated", "from thresholds"])
def test_the_bound_covers_qubits_that_went_unseen(width):
    weak = pauli_state("XY", 0.012)
    state = learn(planted({(0,): ZERO, (1, 2): weak}, width, 200_000), 3)
    assert state.qubits == (0,)
    assert (
        trace_distance(embed(state.density_matrix, (0,), (0, 1, 2)), weak ^ ZERO)
        < state.error_bound
        < 0.8
    )
    assert state.error_bound > 3 * state.marginal_bound


def test_unmeasured_terms_widen_the_bound():
    bits = np.zeros((5000, 2), int)
    state = learn(qj.Shadow(bits + 2, bits), 2)
    assert state.qubits == (0, 1)
    assert state.error_bound > 0.7
    assert {term.label for term in state.terms if term.std_error < 1} == {"Z", "ZZ"}


def test_false_finds_and_failed_bounds_keep_to_delta():
    """At a true rate of 0.2, more than 45 of 150 has probability 0.002."""
    failures = 0
    for seed in range(150):
        truth = random_density_matrix(2, seed=seed)
        state = learn(planted({(3,): truth}, 6, 1000, seed), 1, delta=0.2, max_work=1e8)
        failures += (
            state.error_bound is None
            or not set(state.qubits) <= {3}
            or trace_distance(embed(state.density_matrix, state.qubits, (3,)), truth)
            > state.error_bound
        )
    assert failures <= 45


def test_repeated_shots_invent_no_qubit():
    circuit = QuantumCircuit(20)
    circuit.h(3)
    circuit.cx(3, 8)
    mixed = [q for q in range(20) if q not in (3, 8)]
    shadow = qj.measure_state(circuit, 200_000, mixed=mixed, shots_per_setting=100, seed=3)
    state = learn(shadow, 3)
    assert (state.qubits, state.left_out) == ((3, 8), ())
    assert trace_distance(state.density_matrix, BELL) < 0.03  # All shots count in the refit.


@pytest.mark.parametrize(
    ("state", "saving"),
    [(HAAR, 2.5), (pauli_state("XYZ", 0.8), 10), (random_density_matrix(8, seed=2), 0.8)],
    ids=["pure", "sparse", "generic"],
)
def test_the_refit_saves_copies(state, saving):
    """A mean of 12 squared errors, each with 14 or more degrees of freedom, varies by about 10%."""
    errors = []
    for seed in range(12):
        shadow = planted({(0, 1, 2): state}, 3, 20_000, seed)
        inverted = to_matrix(nearest_state(Marginal(shadow, range(3)).values))
        errors.append(
            [trace_distance(m, state) for m in (inverted, learn(shadow, 3).density_matrix)]
        )
    theirs, ours = np.square(errors).mean(axis=0)
    assert theirs / ours > saving


def noisy_readout(parts, flip_rates, shots):
    bases, bits = planted_arrays(parts, len(flip_rates), shots, seed=4)
    rng = np.random.default_rng(5)
    calibration = qj.Calibration(rng.binomial(50_000, flip_rates), 50_000)
    return qj.Shadow(bases, bits ^ (rng.random(bits.shape) < flip_rates), calibration=calibration)


@pytest.mark.parametrize("method", ["refit", "threshold"])
def test_calibration_is_applied_and_dead_qubits_are_reported(method):
    shadow = noisy_readout({(0, 2): BELL}, np.array([0.1, 0.02, 0.05, 0.5]), 100_000)
    state, raw = learn(shadow, 2, method=method), learn(shadow.raw, 2, method=method)
    assert (state.qubits, state.dead_qubits) == ((0, 2), (3,))
    assert trace_distance(state.density_matrix, BELL) < min(0.05, state.error_bound)
    assert trace_distance(raw.density_matrix, BELL) == pytest.approx(
        0.75 * (1 - 0.8 * 0.9), abs=0.03
    )


def test_the_papers_method_thresholds_its_own_estimator():
    bases, bits = planted_arrays({(1, 3): pauli_state("XY", 0.8)}, 6, 20_000, seed=6)
    state = learn(qj.Shadow(bases, bits), 2, method="paper")
    match = (bases[:, 1] == 1) & (bases[:, 3] == 0)
    expected = np.eye(1, 16)[0]
    expected[4 * 1 + 2] = 9 * np.sum(1 - 2.0 * (bits[match, 1] ^ bits[match, 3])) / 20_000
    assert state.qubits == (1, 3)
    assert state.thresholded == pytest.approx(expected)
    assert trace_distance(state.density_matrix, pauli_state("XY", 0.8)) < state.error_bound


@pytest.mark.parametrize("method", ["paper", "threshold"])
def test_the_rigorous_budget_reaches_epsilon(method):
    truth = random_density_matrix(2, seed=1)
    copies = qj.required_snapshots("state", 5, 1, 0.1, method=method)
    state = qj.learn_junta_state(planted({(2,): truth}, 5, copies), 1, method=method)
    assert trace_distance(state.density_matrix, truth) < state.error_bound <= 0.1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 13}, "only 12 qubits"),
        ({"k": -1}, "k must be an integer"),
        ({"k": 2.5}, "k must be an integer"),
        ({"delta": 0}, "delta must lie"),
        ({"min_effect": -1}, "min_effect=? must lie"),
        ({"method": "mle"}, "method must be one of"),
        ({"method": "paper"}, "needs k"),
        ({"executor": 4}, "Client"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        qj.learn_junta_state(planted({}, 12, 10), **options)


def test_other_records_are_refused():
    with pytest.raises(ValueError, match="learn_junta_distribution"):
        qj.learn_junta_state(qj.Samples([[0]]))
    with pytest.raises(ValueError, match="uniformly random bases"):
        qj.learn_junta_state(qj.Shadow([[2]] * 100, [[0]] * 100), 1, method="paper")


def test_users_text_stays_text_in_html():
    state = learn(planted({}, 2, 10, provenance={"file": "<script>a&b</script>"}))
    assert "&lt;script&gt;a&amp;b" in state._repr_html_()
    assert "<script>" not in state._repr_html_()


def test_few_settings_of_many_shots_still_show_a_weak_term():
    """In each of some 100 groups Z is 0.3 +- 0.03, for z near 10. One shot each gives 3."""
    junta = qj.hard_junta(20, 7, 0.3)
    shadow = qj.measure_state(
        junta.circuit, 300_000, shots_per_setting=1000, seed=1, **junta.layout
    )
    state = learn(shadow, 1)
    assert (state.qubits, state.left_out, state.num_groups) == ((7,), (), 300)
    assert [term[:2] for term in qj.scan(shadow, 2, delta=1e-5)] == [("Z", (7,))]
    assert "only 300 settings" in str(state)


def all_in_one_basis(parts, width, shots):
    bases, rng = (
        np.repeat([[0], [1], [2]], shots, axis=0).repeat(width, axis=1),
        np.random.default_rng(0),
    )
    bits = rng.integers(2, size=bases.shape)
    for qubits, state in parts.items():
        bits[:, qubits] = born_bits(state, bases[:, qubits], rng)
    return qj.Shadow(bases, bits)


def test_plans_whose_bases_go_together():
    shadow = all_in_one_basis({tuple(range(6)): pauli_state("XXXXXX")}, 8, 1000)
    assert learn(shadow, 6).qubits == tuple(range(6))
    with pytest.raises(ValueError, match="uniformly random bases"):
        learn(all_in_one_basis({(0, 1): pauli_state("XY")}, 4, 10_000), 2, method="threshold")


@pytest.mark.parametrize("method", ["refit", "paper", "threshold"])
def test_k_of_zero_asks_whether_anything_is_there(method):
    assert learn(planted({}, 3, 100), 0, method=method).qubits == ()
