import itertools
from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.quantum_info import (
    Pauli,
    PauliList,
    SparseObservable,
    SparsePauliOp,
    Statevector,
    random_density_matrix,
    random_statevector,
)
from scipy.stats import binom

import qiskit_junta as qj
from benchmarks.coverage_estimates import flipped_pair
from tests.data.test_calibration import WIDTH, misread_zeros
from tests.experiments import Experiment, exact_variance, heisenberg, pure_shadow
from tests.hamiltonians import ground_state, hydrogen_chain
from tests.reference import pauli_state, planted, planted_arrays

STATE = random_density_matrix(8, rank=2, seed=1)
EXPERIMENT = Experiment(STATE)
SHADOW = EXPERIMENT.shadow(30_000, 1)
SUM = SparsePauliOp(["ZZI", "IZZ", "ZIZ", "XYI", "IYI", "III"], [1, 1, -0.5, 1, 2, 3])
labels = st.text("IXYZ", min_size=3, max_size=3)


def assert_near(estimate, truth):
    assert np.all(abs(estimate.value - np.real(truth)) <= 5 * estimate.std_error + 1e-12)


@given(st.lists(st.tuples(labels, st.floats(-3, 3, allow_subnormal=False)), min_size=1))
def test_sums_agree_with_qiskit_in_every_form(terms):
    operator = SparsePauliOp.from_list(terms)
    estimate = qj.expectation(SHADOW, operator)
    assert isinstance(estimate.value, float)
    assert_near(estimate, STATE.expectation_value(operator))
    sparse = qj.expectation(SHADOW, SparseObservable.from_list(terms))
    assert (sparse.value, sparse.std_error) == pytest.approx((estimate.value, estimate.std_error))


def test_lists_give_arrays_and_signs_count():
    one = qj.expectation(SHADOW, "XYZ")
    assert_near(one, STATE.expectation_value(Pauli("XYZ")))
    for signed in (["XYZ", "-XYZ", "III"], PauliList(["XYZ", "-XYZ", "III"])):
        many = qj.expectation(SHADOW, signed)
        assert many.value.tolist() == [one.value, -one.value, 1]
        assert many.std_error.tolist() == [one.std_error, one.std_error, 0]
    mixed = qj.expectation(SHADOW, [SUM, Pauli("XYZ"), SparseObservable.zero(3)])
    assert mixed.value == pytest.approx([qj.expectation(SHADOW, SUM).value, one.value, 0])
    assert qj.expectation(SHADOW, ["XYZ"]).value.shape == (1,)


def test_projectors():
    vector = Statevector.from_label("r-1")
    estimate = qj.expectation(SHADOW, SparseObservable("r-1"))
    assert_near(estimate, vector.expectation_value(STATE.to_operator()))


def test_odd_number_of_ys_on_relabelled_qubits():
    shadow = planted({(0, 1): pauli_state("YZ", 0.8)}, 3, 5000, qubits=[9, 2, 4])
    wide = SparsePauliOp.from_sparse_list([("ZY", [9, 2], 1)], 12)
    assert_near(qj.expectation(shadow, wide), 0.8)
    assert qj.expectation(shadow, "ZY", qubits=[2, 9]) == qj.expectation(shadow, wide)
    with pytest.raises(ValueError, match="Pass qubits="):
        qj.expectation(shadow, "IYZ")
    with pytest.raises(ValueError, match="Z0 acts on qubit 0"):
        qj.expectation(shadow, "I" * 11 + "Z")


@pytest.mark.parametrize("convert", [np.uint8, np.int8, float, np.ndarray.tolist])
def test_any_array_type(convert):
    bases, bits = planted_arrays({(0, 1): pauli_state("XZ", -1)}, 2, 3000, 1)
    table = convert(bases) if convert is not float else bases.astype(float)
    for outcomes in (bits, bits.astype(bool), bits.tolist()):
        assert qj.expectation(qj.Shadow(table, outcomes), "XZ").value == -1


@pytest.mark.parametrize(("method", "batches"), [("paper", 1), ("median_of_means", 7)])
def test_the_papers_estimator_follows_its_formula(method, batches):
    shadow, total = SHADOW[:1000], 0
    for pauli, coefficient in zip(SUM.paulis.to_labels(), SUM.coeffs.real, strict=True):
        shots = np.ones(1000)
        for qubit, letter in enumerate(pauli[::-1]):
            if letter != "I":
                matches = shadow.bases[:, qubit] == "XYZ".index(letter)
                shots *= 3 * matches * (1 - 2 * shadow.bits[:, qubit])
        size = -(-1000 // batches)
        total += coefficient * np.median([shots[i : i + size].mean() for i in range(0, 1000, size)])
    estimate = qj.expectation(shadow, SUM, method=method, batches=batches)
    assert estimate.value == pytest.approx(total, abs=1e-12)


@pytest.mark.parametrize(
    ("options", "method"),
    [
        ({"settings": 600}, "auto"),
        ({"settings": 600}, "paper"),
        ({"settings": 1000, "plan": qj.biased_plan((0.2, 0.2, 0.6))}, "auto"),
        ({"settings": 150, "shots": 100}, "matched"),
        ({"settings": 3000, "shots": 4}, "matched"),
        ({"settings": 3000, "error": 0.1, "calibration_shots": 300}, "auto"),
    ],
)
def test_intervals_cover(options, method):
    observables = [SUM, Pauli("IYZ")]
    truths = np.real([STATE.expectation_value(observable) for observable in observables])
    covered = np.zeros(2)
    for seed in range(400):
        shadow = EXPERIMENT.shadow(seed=seed, **options)
        low, high = qj.expectation(shadow, observables, method=method).interval()
        covered += (low <= truths) & (truths <= high)
    slack = 3.5 * np.sqrt(0.95 * 0.05 / 400)
    assert (covered / 400 > 0.95 - slack).all()
    # Under 100 groups match a term in 150 settings, so their bars must allow for a rare group.
    assert options["settings"] == 150 or (covered / 400 < 0.95 + slack).all()


def test_error_bars_count_covariance():
    hamiltonian, ground = heisenberg(6)
    bases = qj.derandomized_plan(hamiltonian).bases(30_000, 6)
    estimate = qj.expectation(pure_shadow(ground, bases, 1), hamiltonian)
    assert_near(estimate, ground.expectation_value(hamiltonian))
    exact = exact_variance(hamiltonian, ground, bases)
    assert estimate.std_error**2 == pytest.approx(exact, rel=0.06)


def test_a_long_sum_is_cut_into_blocks_without_changing_its_error():
    state = random_statevector(2**7, seed=1)
    bases = qj.uniform_plan().bases(100_000, 7, seed=1)
    rng = np.random.default_rng(1)
    letters = rng.choice(list("IXYZ"), (2000, 7), p=[0.4, 0.2, 0.2, 0.2])
    operator = SparsePauliOp(["".join(row) for row in letters], rng.normal(size=2000)).simplify()
    shadow = pure_shadow(state, bases, 2)
    forward, backward = (qj.expectation(shadow, op) for op in (operator, operator[::-1]))
    assert_near(forward, state.expectation_value(operator))
    assert forward.std_error == pytest.approx(backward.std_error)


def test_repeated_shots_of_a_frozen_choice_count_once():
    shadow = Experiment(np.eye(2) / 2).shadow(300, 1, shots=100)
    shuffled = shadow[np.random.default_rng(0).permutation(len(shadow))]
    for observable in ("Z", SparsePauliOp(["Z", "X"])):
        error = qj.expectation(shadow, observable).std_error
        assert error == pytest.approx(1 / np.sqrt(100), rel=0.25)
        assert qj.expectation(shuffled, observable).std_error == pytest.approx(error)


@pytest.mark.parametrize("groups", [None, [0, 0, 1, 1], [0, 0, 0, 0]])
@pytest.mark.parametrize("observable", ["ZZ", SparsePauliOp(["ZI", "IZ"])])
def test_a_few_agreeing_snapshots_leave_a_wide_bar(observable, groups):
    for bits in ([[0, 1]] * 4, [[0, 1], [0, 1], [1, 0], [1, 0]]):
        shadow = qj.Shadow([[2, 2]] * 4, bits, groups=groups)
        assert qj.expectation(shadow, observable).std_error > 0.3


@pytest.mark.parametrize("method", ["auto", "matched"])
def test_a_certain_outcome_is_exactly_one_however_many_snapshots_match(method):
    for matches in range(1, 99):
        shadow = qj.Shadow([[2]] * matches + [[0]] * (99 - matches), [[1]] * 99)
        assert qj.expectation(shadow, "Z", method=method).value == -1


def test_only_z_measured():
    shadow = qj.Shadow(np.full((500, 2), 2), np.ones((500, 2), int))
    assert qj.expectation(shadow, SparsePauliOp(["ZZ", "XX"], [1, 0])).value == 1
    with pytest.raises(ValueError, match="No snapshot matches the term Z0 X1"):
        qj.expectation(shadow, SparsePauliOp(["ZZ", "XZ"]))
    for label in ("ZZ", "XZ"):
        with pytest.raises(ValueError, match="uniformly random bases"):
            qj.expectation(shadow, label, method="paper")


def test_the_papers_estimate_of_an_unseen_term_says_nothing():
    assert qj.expectation(planted({}, 12, 100), "X" * 12, method="paper").std_error > 1


def test_calibration_is_applied_and_a_dead_qubit_is_named():
    bases, bits = np.full((100, 2), 2), np.arange(200).reshape(100, 2) < 20
    calibration = qj.Calibration((100, 490), 1000)
    shadow = qj.Shadow(bases, bits, qubits=[5, 3], calibration=calibration)
    assert qj.expectation(shadow, "Z", qubits=[5]).value == pytest.approx(1)
    assert qj.expectation(shadow.raw, "Z", qubits=[5]).value == pytest.approx(0.8)
    with pytest.raises(ValueError, match="Qubit 3 is dead"):
        qj.expectation(shadow, "Z", qubits=[3])


@pytest.mark.parametrize(
    ("observable", "message"),
    [
        ("XQZ", "not a Pauli label"),
        ("XZ", "2 qubits"),
        (["XYZ", "XZ"], "2 qubits"),
        ("iXYZ", "Hermitian"),
        (SparsePauliOp("XYZ", np.nan), "not finite"),
        (SparsePauliOp(["XYZ"], np.array([Parameter("a")])), "unbound"),
        (SparseObservable("0" * 40), "40 projectors"),
        ([], "empty"),
        (np.eye(8), "not ndarray"),
        (3, "not int"),
    ],
)
def test_bad_observables_name_the_cause(observable, message):
    with pytest.raises(ValueError, match=message):
        qj.expectation(SHADOW, observable)


@pytest.mark.parametrize(
    "estimator",
    [
        lambda record: qj.certify_junta(record, 1, 0.2),
        qj.reduced_state,
        qj.purity,
        qj.renyi_entropy,
    ],
)
def test_a_channel_is_refused(estimator):
    with pytest.raises(ValueError, match="learn_channel"):
        estimator(qj.ChannelShadow([[2, 2]], [[0, 0]], inputs=[0], outputs=[1]))


@pytest.mark.parametrize(
    "condition",
    [
        {"groups": 2000, "shots": 1, "flips": 0.001},
        {"groups": 30, "shots": 100, "flips": 0.01, "frozen": 1 / 32},
    ],
    ids=["rare flips", "a rare frozen choice"],
)
def test_intervals_cover_rare_events(condition):
    rng, covered = np.random.default_rng(1), np.zeros(2)
    for _ in range(300):
        record, truth, _ = flipped_pair(rng, **condition)
        low, high = qj.expectation(
            record, ["IZ", SparsePauliOp(["IZ", "ZI"], [0.5] * 2)]
        ).interval()
        covered += (low <= truth) & (truth <= high)
    assert (covered / 300 >= 0.93).all()


def test_the_energy_of_h4_is_never_refused_and_beats_the_plain_shadow():
    hamiltonian = hydrogen_chain()
    assert len(hamiltonian) == 185
    state = ground_state(hamiltonian)
    truth, errors = state.expectation_value(hamiltonian).real, []
    for seed in range(20):
        shadow = pure_shadow(state, qj.uniform_plan().bases(10_000, 8, seed=seed), seed)
        ours, paper = (qj.expectation(shadow, hamiltonian, method=m) for m in ("auto", "paper"))
        assert_near(ours, truth)
        errors.append([ours.value - truth, paper.value - truth])
    ours, paper = np.square(errors).mean(axis=0)
    assert ours < paper / 2


@pytest.mark.parametrize("shots", [1, 20])
@pytest.mark.parametrize("plan", [qj.uniform_plan(), qj.biased_plan((0.4, 0.2, 0.4))], ids=str)
def test_a_sum_whose_terms_often_have_no_match_is_unbiased(plan, shots):
    """Two stabilizers of a GHZ state of 5, in which no factor can be predicted."""
    state, sums, singles = Statevector(np.eye(32)[[0, -1]].sum(axis=0) / np.sqrt(2)), [], []
    experiment, both = Experiment(state), SparsePauliOp(["XXXXX", "YYXXX"], [0.5, -0.5])
    for seed in range(200):
        shadow = experiment.shadow(150, seed, plan=plan, shots=shots)
        total, single = qj.expectation(qj.Shadow(shadow.bases, shadow.bits), [both, "XXXXX"])
        sums.append(total.value)
        singles.append(single.value)
    assert 0 in sums
    assert abs(np.mean(sums) - 1) < 4 * np.std(sums) / np.sqrt(200)
    assert set(singles) == {0, 1}  # Alone, a term is its matched mean.


@pytest.mark.parametrize("shots", [1, 5])
def test_predicted_factors_cut_the_variance_without_bias(shots):
    circuit = QuantumCircuit(5)
    circuit.ry(0.4, range(5))
    circuit.h(0)
    circuit.cx(0, 4)
    circuit.s(4)
    circuit.rxx(0.3, 1, 2)
    experiment, pauli = Experiment(Statevector(circuit)), Pauli("YZZZX")
    truth = Statevector(circuit).expectation_value(pauli).real
    shadows = [experiment.shadow(2000, seed, shots=shots) for seed in range(150)]
    values, errors = np.array([astuple(qj.expectation(s, pauli)) for s in shadows]).T
    assert abs(values.mean() - truth) < 4 * values.std() / np.sqrt(150)
    assert np.mean(abs(values - truth) < 1.96 * errors) > 0.9
    assert values.var() < (1 - truth**2) * 3**5 / 2000 / shots / 2  # Half the matched variance.


def test_a_term_that_a_fixed_plan_never_measures_is_refused():
    bases = np.random.default_rng(1).integers(3, size=(3000, 12))
    bases[:, 1] = bases[:, 0]
    with pytest.raises(ValueError, match="No snapshot matches the term X0 Z1"):
        qj.expectation(qj.Shadow(bases, np.zeros_like(bases)), "Z" * 11 + "X")


def test_tied_bases_are_not_taken_for_biased_ones():
    """Each setting has XX or YY on one pair, and Z elsewhere."""
    rng = np.random.default_rng(1)
    bases = np.where(rng.random((3000, 12)).argsort() < 2, rng.integers(2, size=(3000, 1)), 2)
    with pytest.raises(ValueError, match="No snapshot matches"):
        qj.expectation(qj.Shadow(bases, np.zeros_like(bases)), "X" * 12)


def test_samples_and_counts():
    assert qj.expectation({"01": 300, "11": 100}, ["IZ", "ZI"]).value.tolist() == [-1, 0.5]
    with pytest.raises(ValueError, match="none matches the term X1"):
        qj.expectation(qj.Samples([[0, 1]]), "XI")


def test_a_channels_qubits_are_ordered_as_in_choi_or_named():
    circuit = QuantumCircuit(3)
    circuit.sx(2)
    record = qj.measure_channel(circuit, 3000, inputs=[2, 0], outputs=[2], seed=1)
    assert qj.expectation(record, "ZIY").value == -1
    assert qj.expectation(record, "YZ", qubits=["in2", "out2"]).value == -1
    with pytest.raises(ValueError, match="no qubit named 2"):
        qj.expectation(record, "Z", qubits=[2])


def test_added_runs_keep_their_own_calibrations():
    both = misread_zeros(30_000, 0.01, 1) + misread_zeros(30_000, 0.15, 2)
    operator = SparsePauliOp(["Z" * WIDTH, "I" * (WIDTH - 1) + "Z"])
    assert_near(qj.expectation(both, operator), 2)
    assert_near(qj.purity(both), 1)
    assert_near(qj.pt_moment(both, [0], [1], 3), 1)
    assert_near(qj.mutual_information(both, [0], [1]), 0)
    assert_near(qj.overlap(both, misread_zeros(30_000, 0.05, 3)), 1)


def test_arithmetic_takes_estimates_as_independent():
    a, b = qj.Estimate(2.0, 0.3), qj.Estimate(4.0, 0.4)
    for result, expected in (
        (a + b, (6, 0.5)),
        (sum([a, -b]), (-2, 0.5)),
        (1 - 2 * a, (-3, 0.6)),
        (a * b, (8, np.hypot(1.2, 0.8))),
        (a / b, (0.5, np.hypot(0.075, 0.05))),
        (8 / b, (2, 0.2)),
        (b**0.5, (2, 0.1)),
        (a - a, (0, 0)),
        ((np.array([1, -2]) * a)[1], (-4, 0.6)),
    ):
        assert astuple(result) == pytest.approx(expected)


def test_a_text_can_number_its_qubits_as_summaries_do():
    circuit = QuantumCircuit(100)
    circuit.sx(93)
    circuit.x(7)
    shadow = qj.measure_state(circuit, 2000, qubits=[93, 7, 40], seed=1)
    estimates = qj.expectation(shadow, ["Y93 Z40", "0.5 Z7 - 2 Z40"])
    assert (abs(estimates.value - [-1, -2.5]) <= 4 * estimates.std_error).all()
    assert qj.learn_clusters(shadow).expectation("Y93") == pytest.approx(-1, abs=0.05)
    with pytest.raises(ValueError, match="takes no qubits="):
        qj.expectation(shadow, "Z7", qubits=[7])
    with pytest.raises(ValueError, match="acts on qubit 8"):
        qj.expectation(shadow, "Z8")


@pytest.mark.parametrize("settings", [10, 100])
def test_terms_that_one_repeated_setting_matches_share_their_luck(settings):
    terms = [("ZZZZ", qubits, 1) for qubits in itertools.combinations(range(8), 4)]
    observable, misses, runs = SparsePauliOp.from_sparse_list(terms, 8), 0, 100
    for seed in range(runs):
        shadow = qj.measure_state(QuantumCircuit(8), 20 * settings, shots_per_setting=20, seed=seed)
        low, high = qj.expectation(shadow, observable).interval(0.95)
        misses += not low <= len(terms) <= high
    assert misses <= binom.isf(0.01, runs, 0.05)
