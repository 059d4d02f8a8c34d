"""Fidelities at any width, against ``qiskit.quantum_info`` and closed forms."""

import itertools
import pickle
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.circuit.library import CZGate, TdgGate, TGate, XGate
from qiskit.circuit.random import random_circuit
from qiskit.quantum_info import (
    Clifford,
    DensityMatrix,
    Operator,
    Pauli,
    StabilizerState,
    Statevector,
    process_fidelity,
    random_clifford,
    random_density_matrix,
    random_statevector,
    state_fidelity,
)

import qiskit_junta as qj
from qiskit_junta.estimate.fidelities.controls import controls
from qiskit_junta.estimate.fidelities.targets import place
from tests.targets import ghz_circuit, ghz_fidelity, noisy_device, w_circuit

GHZ, W = ghz_circuit(50), w_circuit(12)
TO_Z = [Operator.from_label("H"), Operator.from_label("S").adjoint() & Operator.from_label("H")]


def assert_near(estimate, exact, bar):
    assert estimate.std_error <= bar
    assert abs(estimate.value - exact) <= 4 * estimate.std_error


def planned(circuit, snapshots=10_000, target=None, seed=1, **arguments):
    plan = qj.fidelity_plan(circuit if target is None else target)
    return qj.measure_state(circuit, snapshots, plan=plan, seed=seed, **arguments)


def target_of(state):
    return place(state, None, (), range(state.num_qubits)).target


def all_paulis(width):
    return [Pauli("".join(letters)) for letters in itertools.product("IXYZ", repeat=width)]


def every_shot(target, rho, factors):
    """Each setting that the plan draws and each outcome, with its exact chance."""
    width, state = rho.num_qubits, Statevector(target)
    chances = Counter()
    for pauli in all_paulis(width):
        setting = tuple("XYZ".index(a) for a in pauli.to_label().replace("I", "Z")[::-1])
        chances[setting] += state.expectation_value(pauli).real ** 2 / 2**width
    outcomes = np.arange(2**width)[:, None] >> np.arange(width) & 1
    misread = np.prod((1 + factors * (-1.0) ** (outcomes[:, None] ^ outcomes)) / 2, axis=2)
    bases, odds = [], []
    for setting, chance in chances.items():
        turned = rho
        for qubit in np.flatnonzero(np.array(setting) < 2):
            turned = turned.evolve(TO_Z[setting[qubit]], [qubit])
        if chance > 1e-9:
            bases += [setting] * 2**width
            odds += [(chance, each) for each in misread @ turned.probabilities()]
    bits = np.tile(outcomes, (len(bases) // 2**width, 1))
    return np.array(bases, np.int8), bits.astype(np.int8), *np.transpose(odds)


@settings(max_examples=15)
@given(st.integers(1, 4), st.integers(0, 2**32))
def test_stabilizer_scores_are_exactly_unbiased(width, seed):
    circuit = random_clifford(width, seed=seed).to_circuit()
    rho, factors = random_density_matrix(2**width, rank=2, seed=seed), np.ones(width)
    bases, bits, by_setting, by_outcome = every_shot(circuit, rho, factors)
    values = target_of(circuit).scores(bases, bits, None).values
    exact = state_fidelity(Statevector(circuit), rho)
    assert values @ (by_setting * by_outcome) == pytest.approx(exact)


@pytest.mark.parametrize("seed", range(3))
def test_calibrated_stabilizer_scores_average_to_the_fidelity(seed):
    circuit, factors = random_clifford(3, seed=seed).to_circuit(), np.array([0.9, 0.6, 0.8])
    rho = 0.5 * DensityMatrix(circuit) + 0.5 * random_density_matrix(8, seed=seed)
    bases, bits, by_setting, by_outcome = every_shot(circuit, rho, factors)
    values, _ = target_of(circuit).scores(bases.repeat(400, 0), bits.repeat(400, 0), factors)
    mean = values @ (by_setting * by_outcome).repeat(400) / 400
    noise = 1 / factors.prod() / np.sqrt(400 * 16)
    assert mean == pytest.approx(state_fidelity(Statevector(circuit), rho), abs=2 * noise)


@pytest.mark.parametrize("seed", range(4))
def test_chain_scores_are_exactly_unbiased_under_readout_error(seed):
    circuit = random_circuit(4, 4, seed=seed)
    circuit.rx(0.3, range(4))
    rho, factors = random_density_matrix(16, rank=2, seed=seed), np.array([0.9, 0.7, 1, 0.8])
    target = target_of(circuit)
    bases, bits, by_setting, by_outcome = every_shot(circuit, rho, factors)
    chances = 0.8 * by_setting + 0.2 * (bases == 2).all(axis=1)
    np.testing.assert_allclose(target.chances(bases), chances, rtol=1e-6)
    values, slopes = target.scores(bases, bits, factors)
    exact = state_fidelity(Statevector(circuit), rho)
    assert values @ (chances * by_outcome) == pytest.approx(exact, abs=1e-4)
    without_second = target.scores(bases, bits, factors * [1, np.inf, 1, 1]).values
    assert slopes[1] == pytest.approx((values - without_second).sum(), abs=1e-6 * abs(values).sum())


@pytest.mark.parametrize("clifford", [True, False])
def test_settings_and_terms_are_those_of_the_state(clifford):
    circuit = random_clifford(3, seed=5).to_circuit()
    if not clifford:
        circuit.rx(0.7, 0)
        circuit.swap(0, 2)
    target, state = target_of(circuit), Statevector(circuit)
    paulis, values = target.terms()
    assert values @ values == pytest.approx(8)
    for factors, value in zip(paulis, values, strict=True):
        label = "".join("XYZI"[dict(factors).get(qubit, 3)] for qubit in (2, 1, 0))
        assert state.expectation_value(Pauli(label)) == pytest.approx(value)
    bases, _, chances, _ = every_shot(circuit, DensityMatrix(state), np.ones(3))
    if not clifford:
        chances = target.chances(bases)
    drawn = Counter(map(tuple, target.draw(40_000, np.random.default_rng(1))))
    seen = [drawn[tuple(setting)] / 40_000 for setting in bases]
    np.testing.assert_allclose(seen, chances, atol=5 * 0.5 / 200)


def test_controls_have_mean_zero_for_another_state():
    circuit, rng = w_circuit(3), np.random.default_rng(1)
    target, mixed = target_of(circuit), random_density_matrix(8, seed=1)
    rho = 0.7 * DensityMatrix(circuit) + 0.3 * mixed
    bases, bits, _, by_outcome = every_shot(circuit, rho, np.ones(3))
    odds, values = target.chances(bases) * by_outcome, target.scores(bases, bits, None).values
    means = []
    for shots in rng.choice(len(odds), (400, 60), p=odds):
        found = controls(target, bases[shots], bits[shots], values[shots], np.arange(60))
        means.append(found.mean())
    assert 0 < abs(np.mean(means)) < 4 * np.std(means) / 20


def test_a_noisy_ghz_state_of_50_qubits():
    record = planned(GHZ, backend=noisy_device(0.005))
    assert_near(qj.fidelity(record, GHZ), ghz_fidelity(50, 0.005), 0.02)


def test_a_w_state_of_12_qubits_in_any_form():
    turned = W.copy()
    turned.rz(1.2, 3)
    turned.rx(0.2, 7)
    record, state = planned(turned, target=W), Statevector(W)
    estimate = qj.fidelity(record, W)
    assert_near(estimate, state_fidelity(state, Statevector(turned)), 0.02)
    assert qj.fidelity(record, state).value == pytest.approx(estimate.value)
    assert_near(qj.fidelity(record, W, method="matched"), estimate.value, 0.04)


def test_every_form_of_a_stabilizer_state_has_the_same_plan():
    circuit, reset = random_clifford(11, seed=2).to_circuit(), QuantumCircuit(11)
    reset.reset(range(11))
    record = planned(circuit, 100)
    for form in (
        Statevector(circuit),
        StabilizerState(circuit),
        reset.compose(circuit),
        circuit.measure_all(inplace=False),
        circuit.compose(TGate(), [3]).compose(TdgGate(), [3]),
    ):
        assert qj.fidelity(record, form).value == 1


def test_a_small_rotation_is_not_rounded_away():
    circuit = QuantumCircuit(1)
    circuit.ry(5e-4, 0)
    plus = qj.Shadow([[0], [2], [2]], [[0], [0], [1]])
    for form in (circuit, Statevector(circuit)):
        assert qj.fidelity(plus, form).value == pytest.approx((1 + np.sin(5e-4)) / 2, abs=1e-9)


def test_wide_signs_are_exact():
    clifford = random_clifford(70, seed=1)
    circuit = clifford.to_circuit()
    record = planned(circuit, 100)
    assert qj.fidelity(record, StabilizerState(clifford)).value == 1
    flipped = StabilizerState(clifford.dot(XGate(), [69]))
    assert_near(qj.fidelity(record, flipped), 0, 0.15)


@pytest.mark.parametrize("circuit", [ghz_circuit(24), W], ids=["GHZ", "W"])
def test_a_sum_of_grouped_runs_with_very_different_readouts(circuit):
    first, second = (
        planned(circuit, 20_000, seed=seed, backend=noisy_device(0, rate), shots_per_setting=5)
        for seed, rate in ((1, 0.002), (2, 0.025))
    )
    assert_near(qj.fidelity(first + second, circuit), 1, 0.03)
    assert_near(qj.fidelity((first + second)[:20_010], circuit), 1, 0.2)
    assert qj.fidelity((first + second).raw, circuit).value < 0.85


def test_two_noisy_runs_add_up_to_their_own_fidelity():
    bell = ghz_circuit(2)
    first, second = (
        qj.measure_state(bell, 50_000, backend=noisy_device(0.02, rate), seed=seed)
        for seed, rate in ((1, 0.01), (2, 0.08))
    )
    assert_near(qj.fidelity(first + second, bell), 1 - 0.02 * 3 / 4, 0.015)


def test_repeated_settings_count_once_even_without_groups():
    """Half of the settings are wrong here, so the settings alone make the scatter."""
    wrong = GHZ.copy()
    wrong.z(0)
    estimate = qj.fidelity(planned(wrong, 10_000, GHZ, shots_per_setting=100), GHZ)
    assert 0.09 < estimate.std_error < 0.11


def test_a_target_with_one_setting_on_some_qubits():
    ones, circuit = QuantumCircuit(30), QuantumCircuit(40)
    ones.x(29)
    circuit.ry(2.5, 5)
    qubits = range(34, 4, -1)
    plan = qj.fidelity_plan(ones, qubits)
    record = qj.measure_state(circuit, 2000, plan=plan, seed=1, shots_per_setting=100)
    assert_near(qj.fidelity(record, ones, qubits), np.sin(1.25) ** 2, 0.01)


def test_a_random_state_gets_uniform_bases():
    state = random_statevector(16, seed=1)
    np.testing.assert_array_equal(
        qj.fidelity_plan(state).bases(50, 4, seed=1), qj.uniform_plan().bases(50, 4, seed=1)
    )


def test_a_perfect_cz_has_process_fidelity_1():
    circuit = QuantumCircuit(2)
    circuit.cz(0, 1)
    record = qj.measure_channel(circuit, 20_000, inputs=[0, 1], outputs=[0, 1], seed=1)
    for target in (circuit, CZGate(), Operator(circuit), Clifford(circuit), np.diag([1, 1, 1, -1])):
        estimate = qj.fidelity(record, target)
        assert estimate.value == pytest.approx(1, abs=1e-12) and estimate.std_error < 0.003


@pytest.mark.parametrize("with_plan", [False, True])
def test_process_fidelity_of_a_gate_that_is_not_symmetric_or_real(with_plan):
    ideal = QuantumCircuit(2)
    ideal.s(0)
    ideal.cx(0, 1)
    ideal.rx(0.4, 1)
    actual = ideal.copy()
    actual.ry(0.6, 0)
    plan = qj.fidelity_plan(ideal) if with_plan else None
    record = qj.measure_channel(actual, 20_000, inputs=[1, 0], outputs=[0, 1], plan=plan, seed=1)
    assert_near(
        qj.fidelity(record, ideal), process_fidelity(Operator(actual), Operator(ideal)), 0.01
    )


def test_process_fidelity_of_a_whole_layer_and_of_one_of_its_gates():
    layer, qubits = QuantumCircuit(100), range(100)
    layer.cz(range(0, 100, 2), range(1, 100, 2))
    record = qj.measure_channel(
        layer,
        5000,
        inputs=qubits,
        outputs=qubits,
        backend=noisy_device(0.01),
        plan=qj.fidelity_plan(layer),
        seed=1,
    )
    one_gate = 1 - 0.01 * 15 / 16
    assert_near(qj.fidelity(record, layer), one_gate**50, 0.02)
    assert_near(qj.fidelity(record, CZGate(), [6, 7]), one_gate, 0.01)


def test_outputs_that_are_not_inputs():
    copy, move = QuantumCircuit(2), QuantumCircuit(2)
    copy.cx(1, 0)
    move.swap(0, 1)
    record = qj.measure_channel(copy, 2000, inputs=[1], outputs=[0, 1], seed=1)
    assert qj.fidelity(record, copy).value == pytest.approx(1)
    record = qj.measure_channel(move, 2000, inputs=[1], outputs=[0], seed=1)
    assert qj.fidelity(record, np.eye(2)).value == pytest.approx(1)


@pytest.mark.parametrize(
    "make",
    [
        lambda: qj.measure_state(GHZ, 500, seed=1),
        lambda: qj.measure_state(GHZ, 500, plan=qj.fixed_plan(["X" * 50, "Z" * 50]), seed=1),
        lambda: planned(GHZ, 500, target=QuantumCircuit(50)),
        lambda: planned(GHZ, 500) + qj.measure_state(GHZ, 5, seed=2),
        lambda: planned(GHZ, 500)[planned(GHZ, 500).bases[:, 0] != 2],
    ],
    ids=["uniform", "fixed", "another target", "mixed plans", "masked"],
)
def test_a_wide_record_of_any_other_plan_is_refused(make):
    record = make()
    with pytest.raises(ValueError, match="must come from fidelity_plan"):
        qj.fidelity(record, GHZ)
    with pytest.raises(ValueError, match="not from this target's fidelity_plan"):
        qj.fidelity(record, GHZ, method="planned")


@pytest.mark.parametrize(
    "plan",
    [qj.fixed_plan(["X" * 12, "Z" * 12]), qj.biased_plan((0.5, 0, 0.5)), qj.fidelity_plan(W)],
    ids=repr,
)
def test_a_narrow_record_that_could_never_match_a_term_is_refused(plan):
    record = qj.measure_state(ghz_circuit(12), 3000, plan=plan, seed=1)
    for unknown in (record, record.with_provenance({})):
        with pytest.raises(ValueError, match="term"):
            qj.fidelity(unknown, ghz_circuit(12))


def test_uniform_bases_serve_a_w_state_of_12_though_terms_go_unmatched():
    record = qj.measure_state(W, 10_000, seed=1)
    assert_near(qj.fidelity(record, W), 1, 0.4)
    assert qj.fidelity(record.with_provenance({}), W) == qj.fidelity(record, W)
    with pytest.raises(ValueError, match="No snapshot matches"):
        qj.fidelity(record, W, method="matched")


def test_a_named_plan_that_only_looks_random_is_refused():
    """Any eleven of the twelve bases are uniform, but two thirds of all settings never come up."""
    bases = qj.uniform_plan().bases(3000, 12, seed=1)
    bases[:, -1] = bases[:, :-1].sum(axis=1) % 3
    record = qj.measure_state(ghz_circuit(12), 3000, plan=qj.fixed_plan(bases), seed=1)
    with pytest.raises(ValueError, match=r"fidelity_plan.*3,000 fixed settings"):
        qj.fidelity(record, ghz_circuit(12))


def test_bases_taken_to_another_device_and_a_pickled_plan():
    bases = pickle.loads(pickle.dumps(qj.fidelity_plan(GHZ))).bases(300, 50, seed=1)
    bits = qj.measure_state(GHZ, 300, plan=qj.fixed_plan(bases), seed=1).bits
    assert qj.fidelity(qj.Shadow(bases, bits), GHZ, method="planned").value == 1


def circuit_with(width, build):
    circuit = QuantumCircuit(width, 1)
    build(circuit)
    return circuit


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        (circuit_with(60, lambda c: c.ry(0.7, range(60))), "far from any stabilizer state"),
        (w_circuit(40), "at least .* independent settings, not 100"),
        (circuit_with(12, lambda c: (c.h(0), c.cx(0, 1), c.reset(0))), "may not be pure"),
        (circuit_with(2, lambda c: (c.h(0), c.cx(0, 1), c.reset(0))), "must be pure"),
        (circuit_with(1, lambda c: c.rx(Parameter("a"), 0)), "unbound"),
        (random_statevector(2**14, seed=1), "too entangled"),
        (Statevector(np.ones(2**11)), "norm of 1"),
    ],
)
def test_targets_that_cannot_work_are_refused_before_the_run(target, cause):
    with pytest.raises(ValueError, match=cause):
        qj.fidelity_plan(target).bases(100, target.num_qubits)


def test_a_channel_needs_a_unitary():
    record = qj.ChannelShadow([[2, 2]], [[0, 0]], inputs=[0], outputs=[0])
    for target in ([1, 0], np.ones((2, 2)), "gate", circuit_with(1, lambda c: c.reset(0))):
        with pytest.raises(ValueError, match="unitary"):
            qj.fidelity(record, target)
