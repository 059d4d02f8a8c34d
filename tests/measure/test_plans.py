import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.quantum_info import DensityMatrix, SparsePauliOp, pauli_basis

import qiskit_junta as qj
from qiskit_junta.measure.plan import draw_bases
from qiskit_junta.measure.plan_reference import DEPOLARIZATION, as_reference, covariances
from qiskit_junta.measure.plans import channel_plan, classical_plan
from qiskit_junta.paulis.observables import as_observables
from tests.experiments import exact_variance, heisenberg, pure_shadow
from tests.hamiltonians import ground_state, hydrogen_chain


def shares(bases):
    return np.array([(bases == basis).mean(axis=0) for basis in range(3)]).T


def test_no_plan_is_uniform_and_seeded():
    bases = draw_bases(None, 40_000, [4, 2], np.random.default_rng(1))
    assert bases.dtype == np.uint8
    np.testing.assert_allclose(shares(bases), 1 / 3, atol=5 * 0.5 / 200)
    np.testing.assert_array_equal(bases, qj.uniform_plan().bases(40_000, [4, 2], seed=1))


def test_biased_odds_follow_labels():
    bases = qj.biased_plan({7: (0.1, 0, 0.9)}).bases(40_000, [3, 7], seed=1)
    np.testing.assert_allclose(shares(bases), [[1 / 3] * 3, [0.1, 0, 0.9]], atol=5 * 0.5 / 200)
    assert not (bases[:, 1] == 1).any()


def test_best_odds_are_no_worse_than_uniform_whichever_term_is_certain():
    """In an eigenstate of Z only X has variance, so X must keep a third of the shots."""
    plan = qj.biased_plan(observables=SparsePauliOp(["XI", "ZI", "II"], [1, -3, 100]))
    x, y, z = shares(plan.bases(40_000, 2, seed=1))[1]
    assert y == 0 and 1 / 3 < x < z


def test_best_odds_follow_the_reference_but_do_not_stake_all_on_it():
    observable = SparsePauliOp(["IX", "IY", "IZ", "XI", "YI", "ZI"], [1, 1, 3, 3, 1, 1])
    plan = qj.biased_plan(observables=observable, reference="r1")
    costs = np.array([[1, 1, 9], [9, 1, 1]])
    for variances in np.ones((2, 3)), np.array([[1, 1, 0], [1, 0, 1]]):
        assert (costs * variances / plan.triples).sum() < (3 * costs * variances).sum()
    assert plan.triples[1, 1] < plan.triples[1, 2]


def test_best_odds_for_a_very_heavy_term():
    plan = qj.biased_plan(observables=["X" * 900, "Z" * 900])
    np.testing.assert_allclose(plan.triples, [[0.5, 0, 0.5]] * 900, atol=1e-3)


@given(st.text("01+-rl", min_size=3, max_size=3))
def test_covariances_in_a_reference_equal_those_of_the_state(label):
    paulis = pauli_basis(3)[1:]
    terms = as_observables(paulis, [7, 2, 5])
    found = covariances(terms, as_reference(label, terms, (7, 2, 5)))
    state = DensityMatrix(np.ones((1, 1)))
    for letter in label:
        pure = DensityMatrix.from_label(letter).data
        state = state.tensor((1 - DEPOLARIZATION) * pure + DEPOLARIZATION * np.eye(2) / 2)
    matrices = paulis.to_matrix(array=True)
    means = np.einsum("pab,ba->p", matrices, state.data).real
    exact = np.einsum("pab,qba->pq", matrices, matrices @ state.data).real - np.outer(means, means)
    codes = 2 * paulis.x + paulis.z
    a, b = codes[:, None], codes[None]
    fit = ((a == b) | (a == 0) | (b == 0)).all(axis=2)
    np.testing.assert_allclose(found[fit], exact[fit], atol=1e-12)


def test_a_reference_lowers_the_variance_of_a_molecule():
    hamiltonian = hydrogen_chain(4)
    ground = ground_state(hamiltonian)
    pilot = pure_shadow(ground, qj.uniform_plan().bases(2000, 8, seed=1), 1)
    plans = [qj.derandomized_plan(hamiltonian, reference=r) for r in (None, "00001111", pilot)]
    blind, *guided = (exact_variance(hamiltonian, ground, p.bases(500, 8, seed=1)) for p in plans)
    assert max(guided) < 0.9 * blind


def test_a_pilot_shows_which_terms_of_an_entangled_state_are_certain():
    bell = QuantumCircuit(4)
    bell.h(3)
    bell.cx(3, 1)
    pilot = qj.measure_state(bell, 3000, qubits=[3, 1], seed=1)
    plan = qj.derandomized_plan(["YY", "XZ"], qubits=[1, 3], reference=pilot)
    # The best shares are as the standard deviations: 1 for XZ, and about 0.2 for YY once hedged.
    assert 0.1 < shares(plan.bases(300, [1, 3]))[0, 1] < 0.25


@given(
    st.lists(st.text("IXYZ", min_size=4, max_size=4), min_size=1, max_size=12),
    st.text("01+-rl", min_size=4, max_size=4),
)
def test_no_reference_leaves_a_term_unmeasured(labels, reference):
    observable = SparsePauliOp(labels, 10.0 ** -np.arange(len(labels)))
    bases = qj.derandomized_plan(observable, reference=reference).bases(len(labels), 4, seed=0)
    shadow = qj.Shadow(bases, np.zeros_like(bases))
    np.testing.assert_array_equal(qj.expectation(shadow, labels, method="matched").value, 1)
    assert np.isfinite(qj.biased_plan(observables=observable, reference=reference).triples).all()


def test_derandomizing_halves_the_snapshots_for_the_heisenberg_chain():
    hamiltonian, ground = heisenberg(10)
    uniform, planned = (
        exact_variance(hamiltonian, ground, plan.bases(900, 10, seed=1))
        for plan in (qj.uniform_plan(), qj.derandomized_plan(hamiltonian))
    )
    assert uniform >= 2 * planned


@given(st.lists(st.text("IXYZ", min_size=12, max_size=12), min_size=1, max_size=20))
def test_derandomized_plan_matches_every_term_within_as_many_settings(labels):
    bases = qj.derandomized_plan(labels).bases(len(labels), 12, seed=0)
    shadow = qj.Shadow(bases, np.zeros_like(bases))
    np.testing.assert_array_equal(qj.expectation(shadow, labels).value, 1)


def test_derandomized_plan_favours_large_terms_and_repeats_past_its_period():
    """The sum of |c| / sqrt(N) is least when N goes as |c|^(2/3)."""
    plan = qj.derandomized_plan(SparsePauliOp(["XX", "ZZ"], [1, 3**1.5]), qubits=[9, 5])
    found = shares(plan.bases(10_000, [5, 6, 9], seed=1))
    np.testing.assert_allclose(found[[0, 2]], [[0.25, 0, 0.75]] * 2, atol=0.002)
    np.testing.assert_allclose(found[1], 1 / 3, atol=0.025)


def test_tomography_plan_is_balanced():
    bases = qj.tomography_plan([8, 2]).bases(27, [2, 5, 8], seed=1)
    assert np.unique(bases[:, [0, 2]], axis=0, return_counts=True)[1].tolist() == [3] * 9


def test_fixed_labels_read_from_the_right_and_tables_from_the_left():
    for settings in (["ZYX"], [[0, 1, 2]], [["X", "Y", "Z"]], np.array([[0, 1, 2]])):
        assert qj.fixed_plan(settings).bases(2, 3).tolist() == [[0, 1, 2]] * 2
    assert qj.fixed_plan(["ZX"], qubits=[5, 3]).bases(1, [3, 5]).tolist() == [[2, 0]]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: qj.biased_plan(), "either"),
        (lambda: qj.biased_plan((0.5, 0.6, 0)), "sum to 1"),
        (lambda: qj.biased_plan((np.nan, 0.5, 0.5)), "sum to 1"),
        (lambda: qj.biased_plan((0.5, 0.5)), "shape"),
        (lambda: qj.biased_plan(["XX"]), "observables="),
        (lambda: qj.biased_plan([[1, 0, 0]] * 3), "3 qubits"),
        (lambda: qj.tomography_plan([0, 1]), "9 settings"),
        (lambda: qj.tomography_plan([5]), "qubit 5"),
        (lambda: qj.fixed_plan(["XI"]), "bases"),
        (lambda: qj.fixed_plan([]), "no snapshots"),
        (lambda: qj.derandomized_plan(["XX", "XY", "XZ", "YX", "ZZ"]), "unmeasured, such as"),
        (lambda: qj.derandomized_plan("XII"), "qubit 2"),
        (lambda: qj.derandomized_plan("XX", reference="0"), "reference has 1 qubits"),
        (lambda: qj.derandomized_plan("XX", reference="000"), "reference has 3 qubits"),
        (lambda: qj.derandomized_plan("XX", reference="0Z"), "label of 0, 1"),
        (lambda: qj.derandomized_plan("XX", reference=QuantumCircuit(2)), "measure_state"),
        (lambda: qj.derandomized_plan("XX", reference=qj.Shadow([[0]], [[0]])), "qubit 1"),
        (lambda: qj.biased_plan((0, 0, 1), reference="00"), "only with observables"),
        (lambda: "uniform", "plan must"),
        (lambda: channel_plan(inputs="Z"), "plan must"),
        (classical_plan, "a state has none"),
    ],
)
def test_bad_plans_name_the_cause(make, message):
    with pytest.raises(ValueError, match=message):
        draw_bases(make(), 4, [0, 1], np.random.default_rng(0))


def test_a_plan_for_a_state_leaves_the_inputs_of_a_channel_uniform():
    bases = qj.fixed_plan("Y", qubits=[3]).bases(40_000, [3], inputs=[3], seed=1)
    np.testing.assert_allclose(shares(bases), [[1 / 3] * 3, [0, 1, 0]], atol=5 * 0.5 / 200)


def test_a_qubit_has_a_basis_of_its_own_at_each_end():
    plan = channel_plan(inputs=qj.fixed_plan("XY", qubits=[5, 3]), outputs=qj.fixed_plan("Z"))
    assert plan.bases(1, [3], inputs=[3, 5]).tolist() == [[0, 1, 2]]


def test_classical_inputs_give_the_truth_table():
    circuit = QuantumCircuit(3)
    circuit.ccx(0, 1, 2)
    plan = classical_plan(outputs=qj.fixed_plan("Z"))
    record = qj.measure_channel(circuit, 200, inputs=[0, 1], outputs=[2], plan=plan, seed=1)
    first, second, result = record.bits.T
    assert (record.bases == 2).all() and len(np.unique(record.bits, axis=0)) == 4
    np.testing.assert_array_equal(result, first & second)


@pytest.mark.parametrize(
    "plan",
    [
        qj.uniform_plan(),
        qj.biased_plan((0.2, 0.3, 0.5)),
        qj.derandomized_plan(["XX", "ZY"]),
        qj.derandomized_plan(["XX", "ZY"], reference="0+"),
        qj.tomography_plan([1]),
        qj.fixed_plan(["XZ"]),
        classical_plan(),
    ],
    ids=repr,
)
def test_plans_can_be_pickled(plan):
    copy = pickle.loads(pickle.dumps(plan))
    drawn, again = (each.bases(20, 2, inputs=[0], seed=1) for each in (plan, copy))
    np.testing.assert_array_equal(drawn, again)
