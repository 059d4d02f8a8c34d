import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.quantum_info import (
    DensityMatrix,
    SparsePauliOp,
    StabilizerState,
    Statevector,
    entropy,
    partial_trace,
    random_density_matrix,
    random_statevector,
)

import qiskit_junta as qj
from tests.experiments import Experiment, ghz, pure_shadow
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
    assert (found.value, found.std_error) == pytest.approx((direct.value, direct.std_error))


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
    with pytest.raises(ValueError, match="method='paper'"):
        qj.purity(shadow)
    estimate = qj.purity(shadow, method="paper")
    assert abs(estimate.value - 1) < 4 * estimate.std_error < 4


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: qj.reduced_state(SHADOW, [0]), "Qubit 0 is not in this record"),
        (lambda: qj.purity(SHADOW, [5, 5]), "twice"),
        (lambda: qj.purity(planted({}, 11, 10)), "limit of 10"),
        (lambda: qj.purity(qj.Shadow([[0], [1], [2]], [[0]] * 3)), "Only one .* X0"),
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
