import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.quantum_info import (
    DensityMatrix,
    SparsePauliOp,
    StabilizerState,
    Statevector,
    entropy,
    negativity,
    partial_trace,
    random_density_matrix,
    random_statevector,
    random_unitary,
)
from scipy.stats import binom

import qiskit_junta as qj
from tests.experiments import Experiment, bell_pairs, ghz, pure_shadow
from tests.hamiltonians import quench
from tests.reference import planted, trace_distance

STATE = random_density_matrix(4, rank=2, seed=1)
SHADOW = planted({(2, 0): STATE}, 3, 90_000, qubits=[8, 1, 5])  # Subsystems 0, 1 are qubits 5, 8.


def test_reduced_state_follows_labels_and_their_order():
    tolerance = 2 * np.sqrt(10**2 / len(SHADOW))  # Four times the typical D / 2.
    assert trace_distance(qj.reduced_state(SHADOW, [5, 8]), STATE) < tolerance
    assert trace_distance(qj.reduced_state(SHADOW, [8, 5]), STATE.reverse_qargs()) < tolerance
    assert trace_distance(qj.reduced_state(SHADOW, [8]), partial_trace(STATE, [0])) < tolerance
    assert qj.reduced_state(SHADOW) == qj.reduced_state(SHADOW, [1, 5, 8])
    assert qj.reduced_state(SHADOW, []).data.tolist() == [[1]]


def test_reduced_state_is_physical_unless_asked():
    shadow = Experiment(ghz(3)).shadow(500, 1)
    assert qj.reduced_state(shadow).is_valid()
    assert not qj.reduced_state(shadow, project=False).is_valid()


@pytest.mark.parametrize("method", ["matched", "paper"])
@pytest.mark.parametrize(
    "options", [{}, {"shots": 10}, {"error": 0.05, "calibration_shots": 5000}], ids=str
)
def test_purity_and_fidelity_are_unbiased_with_honest_bars(options, method):
    target, experiment = random_statevector(4, seed=2), Experiment(STATE)
    shadows = [experiment.shadow(200, seed, **options) for seed in range(250)]
    for estimates, truth in (
        ([qj.purity(s, method=method) for s in shadows], STATE.purity()),
        (
            [qj.fidelity(s, target, method=method) for s in shadows],
            target.expectation_value(STATE.to_operator()),
        ),
    ):
        values, errors = np.array([(e.value, e.std_error) for e in estimates]).T
        assert abs(values.mean() - truth.real) < 4 * values.std() / np.sqrt(250)
        assert np.sqrt(np.mean(errors**2)) == pytest.approx(values.std(), rel=0.25)


@pytest.mark.parametrize("method", ["matched", "paper"])
@pytest.mark.parametrize("shots", [1, 2])
def test_fidelity_through_the_table_is_the_projectors_expectation(shots, method):
    target, qubits = random_statevector(32, seed=4), [3, 0, 4, 1, 2]
    shadow = Experiment(target).shadow(10_000, 1, shots=shots, error=0.02)
    projector = SparsePauliOp.from_operator(target.to_operator(), atol=0, rtol=0)
    direct = qj.expectation(shadow, projector, qubits=qubits, method=method)
    found = qj.fidelity(shadow, target, qubits, method=method)
    assert found.value == pytest.approx(direct.value)
    assert found.std_error == pytest.approx(direct.std_error, rel=0.01)  # It knows its range.


def test_a_pure_states_fidelity_is_1_within_its_bar():
    target = random_statevector(16, seed=3)
    estimate = qj.fidelity(Experiment(target).shadow(3000, 1), target)
    assert abs(estimate.value - 1) < 4 * estimate.std_error < 0.15


def test_fidelity_takes_any_form_of_target_and_needs_only_its_paulis():
    circuit = QuantumCircuit(2)
    circuit.h(0)
    circuit.s(0)
    state = Statevector(circuit)
    shadow = pure_shadow(state, qj.fixed_plan(["ZY"]).bases(50, 2), 1)
    for target in (circuit, state, state.data, DensityMatrix(state), StabilizerState(circuit)):
        assert qj.fidelity(shadow, target).value == pytest.approx(1)
    assert qj.fidelity(shadow, state.conjugate()).value == pytest.approx(0)
    assert qj.fidelity(shadow, state.reverse_qargs(), [1, 0]).value == pytest.approx(1)


@pytest.mark.parametrize("alpha", [0.5, 1, 2, 3])
def test_entropy_is_near_the_truth(alpha):
    spectrum = np.linalg.eigvalsh(STATE.data).clip(0)
    truth = entropy(STATE) if alpha == 1 else np.log2((spectrum**alpha).sum()) / (1 - alpha)
    estimate = qj.renyi_entropy(SHADOW, [5, 8], alpha=alpha)
    assert abs(estimate.value - truth) < 4 * estimate.std_error
    assert estimate.std_error < (0.05 if alpha > 1 else 0.3)
    nats = qj.renyi_entropy(SHADOW, [5, 8], alpha=alpha, base=np.e)
    assert nats.value == pytest.approx(estimate.value * np.log(2))


@pytest.mark.parametrize("alpha", [1, 2, 1000])
@pytest.mark.parametrize("state", [random_statevector(4, seed=1), np.eye(4) / 4])
def test_entropy_of_a_noisy_marginal_is_physical(state, alpha):
    experiment = Experiment(state)
    for seed in range(20):
        estimate = qj.renyi_entropy(experiment.shadow(120, seed), alpha=alpha)
        assert 0 <= estimate.value <= 2
        assert estimate.std_error > 0


def test_the_papers_purity_needs_no_match_for_each_term():
    shadow = pure_shadow(ghz(6), qj.uniform_plan().bases(2000, 6, seed=1), 2)
    with pytest.raises(ValueError, match="lack two independent"):
        qj.purity(shadow, method="matched")
    estimate = qj.purity(shadow, method="paper")
    assert abs(estimate.value - 1) < 4 * estimate.std_error < 4


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: qj.reduced_state(SHADOW, [0]), "Qubit 0 is not in this record"),
        (lambda: qj.purity(SHADOW, [5, 5]), "twice"),
        (lambda: qj.purity(planted({}, 21, 10)), "limit of 20"),
        (lambda: qj.purity(qj.Shadow([[0], [1], [2]], [[0]] * 3)), "qubits 0 lack two"),
        (lambda: qj.reduced_state(planted({}, 11, 10)), "limit of 10"),
        (lambda: qj.pt_moment(SHADOW, [1, 5], [5], 3), "both hold qubit 5"),
        (lambda: qj.pt_moment(SHADOW, [1], [5], 7), "at most 6"),
        (lambda: qj.reduced_state(qj.Shadow([[2]], [[0]], qubits=[4])), "matches the term X4"),
        (lambda: qj.fidelity(SHADOW, STATE, [5, 8]), "must be pure"),
        (lambda: qj.fidelity(SHADOW, [1, 0]), "Pass qubits="),
        (lambda: qj.fidelity(SHADOW, [1, 1], [5]), "trace 2"),
        (lambda: qj.fidelity(SHADOW, [1, 0, 0], [5]), "of qubits"),
        (lambda: qj.fidelity(SHADOW, "01", [5]), "Cannot read"),
        (lambda: qj.fidelity(SHADOW, QuantumCircuit(40)), "40 qubits"),
        (lambda: qj.renyi_entropy(SHADOW, alpha=-1), "alpha"),
    ],
)
def test_bad_input_names_the_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_the_default_purity_takes_repeated_settings_of_twelve_qubits():
    state = quench(12, 3)
    shadow = pure_shadow(state, qj.uniform_plan().bases(500, 12, seed=1).repeat(150, axis=0), 1)
    estimate = qj.purity(shadow, range(8))
    truth = partial_trace(state, range(8, 12)).purity().real
    assert abs(estimate.value - truth) < 4 * estimate.std_error < 0.16
    whole = qj.purity(shadow)
    assert abs(whole.value - 1) < 4 * whole.std_error < 1.5


def test_bell_pairs_give_purities_and_mutual_information():
    pairs = bell_pairs(STATE, 20_000, 1, mixed=100)
    for estimate, truth in (
        (qj.purity(pairs, [0, 1]), STATE.purity().real),
        (qj.renyi_entropy(pairs, [0, 1, 50]), 1 - np.log2(STATE.purity().real)),
        (qj.mutual_information(pairs, [0], [1]), second_information(STATE, [0], [1])),
    ):
        assert abs(estimate.value - truth) < 4 * estimate.std_error < 0.2


def second_information(state, a, b):
    """Renyi's mutual information of order 2, between two parts that make up the state."""
    parts = partial_trace(state, a).purity() * partial_trace(state, b).purity()
    return np.log2((state.purity() / parts).real)


@pytest.mark.parametrize(
    "options",
    [{}, {"shots": 10}, {"error": 0.05, "calibration_shots": 1000}],
    ids=["lone", "grouped", "calibrated"],
)
def test_overlap_information_and_moments_match_exact_values_and_cover(options):
    state, other = (random_density_matrix(8, rank=2, seed=seed) for seed in (5, 6))
    transposed = state.partial_transpose([2]).data
    truths = [
        np.trace(state.data @ other.data).real,
        second_information(state, [2], [0, 1]),
        *(np.trace(np.linalg.matrix_power(transposed, order)).real for order in (3, 4)),
    ]
    first, second, rows = Experiment(state), Experiment(other), []
    for seed in range(60):
        shadow = first.shadow(3000, seed, **options)
        estimates = [
            qj.overlap(shadow, second.shadow(3000, 1000 + seed, **options)),
            qj.mutual_information(shadow, [2], [0, 1]),
            *(qj.pt_moment(shadow, [2], [0, 1], order) for order in (3, 4)),
        ]
        rows.append([(estimate.value, estimate.std_error) for estimate in estimates])
    values, errors = np.moveaxis(rows, 2, 0)
    assert (abs(values.mean(axis=0) - truths) < 4 * values.std(axis=0) / np.sqrt(60)).all()
    assert ((abs(values - truths) < 1.96 * errors).mean(axis=0) > 0.85).all()
    assert (errors.mean(axis=0) < 2 * values.std(axis=0)).all()


@pytest.mark.parametrize(("settings", "shots"), [(50, 60), (100, 3)])
@pytest.mark.parametrize("twirl", [False, True])
def test_bars_allow_for_large_paulis_that_few_settings_miss(settings, shots, twirl):
    """Half of this state's purity is in 33 of the 729 Paulis of full weight."""
    circuit, runs = QuantumCircuit(6), 60
    circuit.h(0)
    circuit.cx(0, range(1, 6))
    options = {"shots_per_setting": shots, "twirl": twirl, "calibrate": False}
    shadows = [
        qj.measure_state(circuit, settings * shots, seed=seed, **options) for seed in range(runs)
    ]
    for estimates in map(qj.purity, shadows), map(qj.overlap, shadows, shadows[::-1]):
        misses = sum(abs(estimate.value - 1) > 1.96 * estimate.std_error for estimate in estimates)
        assert misses <= binom.isf(0.01, runs, 0.05)


def test_shots_that_share_a_frozen_choice_are_never_paired():
    """Within a group this state is pure. Groups here hold several settings each."""
    rng, groups = np.random.default_rng(1), np.arange(600).repeat(20)
    bases = rng.integers(3, size=(len(groups), 1))
    bits = np.where(
        bases == 2, rng.integers(2, size=(600, 1))[groups], rng.integers(2, size=bases.shape)
    )
    estimate = qj.purity(qj.Shadow(bases, bits, groups=groups))
    assert abs(estimate.value - 0.5) < 4 * estimate.std_error < 0.05


def test_a_product_state_shows_no_entropy_and_no_negativity():
    state = Statevector.from_label("0+r1-l").evolve(random_unitary(2, seed=1), [0])
    shadow = pure_shadow(state, qj.uniform_plan().bases(50_000, 6, seed=1), 1)
    estimate = qj.renyi_entropy(shadow, alpha=1)
    assert estimate.value < 0.1
    assert estimate.value < 2 * estimate.std_error < 1
    assert negativity(qj.reduced_state(shadow), [0, 1, 2]) < 0.26 / 4


def test_a_moment_from_repeated_settings_is_unbiased():
    experiment, values = Experiment(ghz(4)), []
    for seed in range(80):
        shadow = experiment.shadow(200, seed, shots=10)
        values.append(qj.pt_moment(qj.Shadow(shadow.bases, shadow.bits), [0], [1, 2, 3], 3).value)
    assert abs(np.mean(values) - 0.25) < 4 * np.std(values) / np.sqrt(80)
