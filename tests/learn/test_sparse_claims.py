"""What sparse models and learned channels say of themselves is true, and says something."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.quantum_info import DensityMatrix, Statevector

import qiskit_junta as qj
from benchmarks import cones
from qiskit_junta.learn.sparse import boolean
from qiskit_junta.search.backgrounds.evidence import Evidence
from qiskit_junta.stats.normal_mixture import shrink_by_class
from qiskit_junta.stats.ranking import leaders
from tests import sparse_cases as cases
from tests.learn.test_claims import words
from tests.learn.test_sparse import reloaded

QUICK = {"max_work": 1e9}


def learn_table(table, snapshots, seed, **noise):
    width = len(table).bit_length() - 1
    record = cases.boolean_record(table, list(range(width)), width, snapshots, seed, **noise)
    return qj.learn_channel(record, **QUICK)


def learn_classically(circuit, inputs, output, k=None):
    ends = {"inputs": inputs, "outputs": [output], "plan": qj.classical_plan()}
    return qj.learn_channel(qj.measure_channel(circuit, 20_000, seed=1, **ends), k, **QUICK)


def test_a_brickworks_largest_terms_are_not_the_luckiest():
    circuit, exact = cases.brickwork(30)
    state = qj.learn_junta_state(qj.measure_state(circuit, 100_000, seed=1), **QUICK)
    largest = state.spectrum[:100]
    excess = np.array([(term.value - exact(term)) * np.sign(term.value) for term in largest])
    assert abs(excess.mean()) < 0.05
    assert abs(excess[:10]).max() < 0.1
    terms = {str(term): term for term in state.terms[:500]}
    printed = [terms[line] for line in dict(state.summary()[1])["Estimates"].splitlines()]
    assert len(printed) == 6
    assert all(abs(term.value - exact(term)) < 4 * term.std_error < 0.1 for term in printed)


def test_the_leaders_of_equal_terms_are_unbiased():
    estimates = np.random.default_rng(0).normal(0.5, 0.01, (200, 64))
    picked = [row[leaders(row, np.full(64, 0.01), np.zeros(64), 4, 6)] for row in estimates]
    assert np.mean(picked) == pytest.approx(0.5, abs=4 * 0.01 / np.sqrt(200 * 6))


@given(st.integers(0, 999), st.floats(0.2, 0.6))
def test_shrinkage_does_not_take_noise_for_a_tail(seed, size):
    """All values are +-size. The largest estimates are about three standard errors above it."""
    rng = np.random.default_rng(seed)
    estimates = rng.normal(size * rng.choice([-1, 1], 2000), 0.15)
    means, _ = shrink_by_class(estimates, np.full(2000, 0.15**2), np.ones(2000), np.zeros(2000))
    assert np.sort(abs(means))[-20:].mean() < size + 2 * 0.15


@pytest.mark.parametrize("shape", [(2, 3), (3, 2), (3, 3)])
def test_a_turn_that_tribes_controls(shape):
    """Its controls are mostly too weak to be named, and yet they hold most of the error."""
    channel, exact = cases.turned_by_tribes(*shape, 0.7)
    *controls, wire = channel["inputs"]
    by_set = np.sum(exact**2, axis=(1, 2))
    influences = dict(enumerate(by_set @ cases.all_inputs(len(controls)))) | {wire: by_set.sum()}
    covered = []
    for seed in range(3):
        record = qj.measure_channel(**channel, snapshots=100_000, seed=seed)
        learned, squared = qj.learn_channel(record, **QUICK), by_set.sum()
        for label, (*inputs, _), value, _ in learned.spectrum:
            squared += value**2
            if inputs[-1:] == [f"in{wire}"] and set(label[:-2]) <= {"Z"}:
                index = sum(1 << int(name[2:]) for name in inputs[:-1])
                squared -= 2 * value * exact[index, "XYZ".index(label[-1]), "XYZ".index(label[-2])]
        assert 1 / 2 < squared**0.5 / learned.typical_error < 2
        for qubit, estimate in learned.influences.items():
            covered.append(abs(estimate.value - influences[qubit]) < 1.96 * estimate.std_error)
    assert covered.count(False) <= 1


@pytest.mark.parametrize("seed", range(3))
def test_the_typical_error_counts_inputs_that_are_found_before_their_terms(seed):
    """Each of AND's 63 small terms is within two standard errors of 0."""
    table = cases.all_inputs(6).all(axis=1) * 1
    learned = learn_table(table, 40_000, seed)
    assert 1 / 2 < cases.boolean_error(learned, table, range(6)) ** 0.5 / learned.typical_error < 2


def test_the_typical_error_counts_a_few_weak_inputs_among_many():
    """Three of the cone's eight inputs are found. Two more show only when their terms are added."""
    learned = qj.learn_channel(cones.record_of(2), **QUICK)
    error = cones.Truth(2).squared_distance(learned.spectrum.to_sparse_pauli_op()) ** 0.5
    assert 1 < error / learned.typical_error < 2.5


def test_noise_on_a_wire_is_not_taken_for_missing_inputs():
    circuit = QuantumCircuit(9)
    circuit.ry(0.5, 8)
    circuit.cx(8, 0)  # It flips the wire 6% of the time.
    record = qj.measure_channel(circuit, 50_000, inputs=range(8), outputs=[0], seed=1)
    assert qj.learn_channel(record, **QUICK).typical_error < 0.05


@pytest.mark.parametrize(("width", "flips"), [(7, 0), (9, 0), (7, 0.1)])
def test_the_typical_error_of_majority_follows_the_error(width, flips):
    table, typical = cases.majority_table(width), []
    for seed in range(5):
        learned = learn_table(table, 50_000, seed, flips=flips)
        length = 1 - 2 * flips
        held = np.sum(learned.spectrum.values**2)
        overlap = (1 + held - cases.boolean_error(learned, table, range(width))) / 2
        assert length**2 + held - 2 * length * overlap < (3 * learned.typical_error) ** 2
        typical.append(learned.typical_error)
    assert np.median(typical) < 0.05


@pytest.mark.parametrize("table", [cases.tribes_table(2, 3), cases.majority_table(7)])
def test_a_boolean_function_gets_a_bound_on_predictions_and_none_that_a_guess_meets(
    table, tmp_path
):
    learned = reloaded(learn_table(table, 200_000, seed=1), tmp_path)
    assert learned.error_bound is None
    assert "D at most" not in words(learned)
    wrong = np.mean(learned.truth_table != table)
    assert wrong <= learned.prediction_bound < min(table.mean(), 1 - table.mean()) / 2
    assert "Predictions wrong on at most" in words(learned)


@pytest.mark.parametrize("seed", range(4))
def test_the_bound_on_predictions_counts_noise_and_inputs_that_were_missed(seed):
    """Where inputs 0 to 2 are all 1, a parity that is too heavy to be seen flips the output."""
    inputs = cases.all_inputs(14)
    table = inputs[:, 0] ^ inputs[:, :3].all(axis=1) & inputs[:, 3:].sum(axis=1) % 2
    learned = learn_table(table, 100_000, seed, flips=0.05)
    differs = np.mean((learned.predict(inputs) > 0.5) != table)
    wrong = 0.05 + 0.9 * differs
    assert differs >= 1 / 16
    assert wrong < learned.prediction_bound < wrong + 0.1


def test_a_fair_coin_gets_no_bound_on_predictions():
    assert learn_table(cases.majority_table(3), 20_000, 1, flips=0.5).prediction_bound is None


def test_what_the_classical_plan_cannot_see_is_not_zero(tmp_path):
    wire = reloaded(learn_classically(QuantumCircuit(2), [1, 0], 0, k=1), tmp_path)
    assert wire.typical_error is None
    assert "Not measured X and Y on inputs 0, 1" in words(wire)
    assert "it would take more shots" not in words(wire)
    assert wire.prediction_bound < 0.03
    for state in "1", "01", DensityMatrix(np.diag([0, 1, 0, 0])):
        assert wire.evolve(state).probabilities()[1] > 0.99
    for state, qubit in ("+", 0), ("r0", 1), (Statevector.from_label("0+"), 0):
        with pytest.raises(ValueError, match=f"of input {qubit}, which this record's plan never"):
            wire.evolve(state)


def test_a_state_measured_in_z_alone_has_no_value_of_x():
    circuit = QuantumCircuit(2)
    circuit.h(1)
    shadow = qj.measure_state(circuit, 2000, plan=qj.fixed_plan("ZZ"), seed=1)
    state = qj.learn_junta_state(shadow)
    assert state.expectation("IZ") == pytest.approx(1, abs=0.01)
    with pytest.raises(ValueError, match="X of qubit 1"):
        state.expectation("XI")


@pytest.mark.parametrize("size", [0, 16])
def test_an_empty_classical_result_names_the_weight_at_which_it_stopped(size):
    circuit = QuantumCircuit(41)
    for qubit in range(size):
        circuit.cx(qubit, 40)
    learned = learn_classically(circuit, range(40), 40)
    assert learned.summary()[0] == (
        f"No relevant input found among 40. The scan stopped at weight {learned.checked_weight}."
    )
    assert "too few shots" not in words(learned).lower()
    # A third of the shots match, and the threshold is 5 to 7 standard errors.
    assert 5 < learned.coverage[-1].most_above * np.sqrt(20_000 / 3) < 7 + 2.33


@pytest.mark.parametrize("fair_bits", [0, 3])
def test_a_search_with_nothing_left_to_find_keeps_few_terms(monkeypatch, fair_bits):
    """Among 30 equal bits, 2^29 parities are significant."""
    rng, counts, add_terms = np.random.default_rng(0), [], Evidence.add_terms

    def counting(evidence, hits, margins):
        counts.append(len(hits))
        add_terms(evidence, hits, margins)

    monkeypatch.setattr(Evidence, "add_terms", counting)
    bits = rng.integers(2, size=(1000, 1 + fair_bits))[:, [0] * 30 + [*range(1, 1 + fair_bits)]]
    assert qj.learn_junta_distribution(bits, max_work=3e11).support == tuple(range(30))
    assert sum(counts) < (10**6 if fair_bits else 1000)


@pytest.mark.filterwarnings("error")
def test_a_bootstrap_replicate_may_show_no_term_at_all():
    terms, noise = np.array([0, 0.05]), np.full(2, 0.1**2)
    evidence = boolean._Evidence(np.arange(2), terms, noise, terms)
    assert np.isfinite(boolean._bootstrap(terms, evidence, np.array([False, True]), 1)).all()


def test_inputs_found_before_any_of_their_terms_have_influences_that_cover():
    circuit = QuantumCircuit(13)
    circuit.mcx(list(range(8)), 12)
    record = qj.measure_channel(circuit, 200_000, inputs=range(12), outputs=[12], seed=1)
    learned = qj.learn_channel(record, **QUICK)
    assert learned.support == tuple(range(8))
    for influence in learned.influences.values():
        assert abs(influence.value - 2**-7) < 1.96 * influence.std_error < 2**-5
