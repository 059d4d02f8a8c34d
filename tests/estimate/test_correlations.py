import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.quantum_info import Pauli, random_density_matrix

import qiskit_junta as qj
from tests.data.test_calibration import misread_zeros
from tests.experiments import Experiment
from tests.reference import pauli_state, planted


def idle(n, settings, seed, *, shots=1, frozen=False):
    """Qubits in 0 that flip in 2% of shots; or, if frozen, in a random Z state a setting."""
    rng = np.random.default_rng(seed)
    bases = rng.integers(3, size=(settings, n)).repeat(shots, axis=0)
    starts = rng.integers(1 + frozen, size=(settings, n)).repeat(shots, axis=0)
    bits = np.where(
        bases == 2, starts ^ (rng.random(bases.shape) < 0.02), rng.random(bases.shape) < 0.5
    )
    return bases, bits, np.arange(settings).repeat(shots) if shots > 1 else None


@given(st.integers(2, 20), st.integers(30, 200), st.integers(0, 99))
def test_values_are_covariances_on_the_matching_shots(n, snapshots, seed):
    shadow = planted({}, n, snapshots, seed)
    result = qj.correlations(shadow)
    assert len(result) + len(result.unmeasured) == 9 * n * (n - 1) // 2
    for label, qubits, value in result[:: 1 + len(result) // 10].to_sparse_list():
        matching = (shadow.bases[:, qubits] == ["XYZ".index(p) for p in label]).all(axis=1)
        signs = 1 - 2 * shadow.bits[matching][:, qubits]
        assert value == pytest.approx(np.cov(signs.T)[0, 1], abs=1e-12)


@pytest.mark.parametrize("shots", [1, 3, 100])
def test_plain_correlations_are_expectation_values(shots):
    state = random_density_matrix(8, seed=1)
    shadow = Experiment(state).shadow(500, 1, shots=shots, error=0.05)
    for term in qj.correlations(shadow, connected=False):
        estimate = qj.expectation(shadow, term.label[::-1], qubits=term.qubits, method="matched")
        assert term.value == pytest.approx(estimate.value)
        assert term.std_error == pytest.approx(estimate.std_error, rel=0.05)


def test_groups_of_one_shot_change_no_value():
    bases, bits, _ = idle(4, 700, 1)
    lone, grouped = (qj.Shadow(bases, bits, groups=g) for g in (None, np.arange(700)[::-1]))
    for letters in ("ZZ", "XY"):
        np.testing.assert_allclose(
            *(qj.correlations(s).matrix(letters) for s in (lone, grouped)), atol=1e-12
        )


@pytest.mark.parametrize("shots", [1, 70])
def test_connected_values_and_bars_hold_with_groups_and_calibration(shots):
    state = random_density_matrix(4, rank=2, seed=2)
    joint, first, second = (state.expectation_value(Pauli(p)).real for p in ("ZY", "IY", "ZI"))
    experiment, found = Experiment(state), []
    for seed in range(200):
        shadow = experiment.shadow(400 if shots > 1 else 4000, seed, shots=shots, error=0.1)
        found += [term for term in qj.correlations(shadow) if term.name == "Y0 Z1"]
    values, errors = np.array([term[2:] for term in found]).T
    assert abs(values.mean() - joint + first * second) < 4 * values.std() / np.sqrt(200)
    # Among 44 matching groups, the allowance for one of a kind that never showed is large.
    assert 0.8 < errors.mean() / values.std() < (1.2 if shots == 1 else 2.5)


@pytest.mark.parametrize("options", [{}, {"shots": 20}, {"shots": 20, "frozen": True}], ids=str)
def test_a_product_background_shows_nothing(options):
    for seed in range(10):
        bases, bits, groups = idle(20, 300, seed, **options)
        assert not len(qj.correlations(qj.Shadow(bases, bits, groups=groups)).significant)


def test_crosstalk_stands_out_of_an_idle_register():
    bases, bits, _ = idle(30, 40_000, 1)
    bits[:, [4, 21]] ^= np.random.default_rng(2).random((40_000, 1)) < 0.03
    shadow = qj.Shadow(bases, bits, qubits=range(129, 99, -1))
    result = qj.correlations(shadow)
    assert [term.name for term in result.significant] == ["Z108 Z125"]
    assert result.significant.margins.shape == (1,)
    assert str(result).startswith("1 of 3,915 connected")
    assert len(qj.correlations(shadow, connected=False).significant) == 435


def test_matrix_keeps_the_order_of_its_letters():
    result = qj.correlations(planted({(0, 2): pauli_state("ZY")}, 3, 3000), connected=False)
    assert result.matrix("YZ")[0, 2] == result.matrix("ZY")[2, 0] == 1
    assert np.isnan(result.matrix().diagonal()).all()


def test_dead_and_unmeasured_are_named():
    bits = np.random.default_rng(1).integers(2, size=(100, 3))
    calibration = qj.Calibration((0, 500, 0), 1000)
    shadow = qj.Shadow(np.full((100, 3), 2), bits, qubits=[4, 5, 6], calibration=calibration)
    result = qj.correlations(shadow)
    assert [term.name for term in result] == ["Z4 Z6"]
    assert "8 more, such as X4 X6" in str(result)
    assert result.dead_qubits == (5,)
    with pytest.raises(ValueError, match="Qubit 5 is dead"):
        qj.correlations(shadow, qubits=[4, 5])
    with pytest.raises(ValueError, match="2 to 3,000 qubits, not 1"):
        qj.correlations(shadow, qubits=[4])
    with pytest.raises(ValueError, match="Too few snapshots"):
        qj.correlations(shadow[:1])


def test_margins_hold_when_few_groups_share_a_frozen_choice():
    """One mixed qubit and a CX: the three or so settings that match ZZ often all agree."""
    misses = 0
    for seed in range(200):
        rng, groups = np.random.default_rng(seed), np.arange(30).repeat(100)
        bases = rng.integers(3, size=(30, 2))[groups]
        coins = rng.integers(2, size=bases.shape)
        bits = np.where(bases == 2, rng.integers(2, size=(30, 1))[groups], coins)
        result = qj.correlations(qj.Shadow(bases, bits, groups=groups))
        truths = [term.label == "ZZ" for term in result]
        misses += (abs(result.values - truths) > result.margins).any()
    assert misses <= 2


def test_rare_joint_flips_are_found_in_samples_and_ranked_first():
    rng = np.random.default_rng(1)
    bits = rng.random((100_000, 40)) < 0.01
    bits[:, [3, 30]] ^= rng.random((100_000, 1)) < 5e-4
    result = qj.correlations(qj.Samples(bits))
    assert [term.name for term in result.significant] == [result[0].name] == ["Z3 Z30"]
    assert len(result) == 40 * 39 // 2
    assert result.matrix()[3, 30] == pytest.approx(4 * np.cov(bits[:, 3], bits[:, 30])[0, 1])


def test_rare_frozen_choices_that_never_coincide_are_no_link():
    groups = np.arange(1000).repeat(100)
    bits = np.array([groups < 40, groups >= 960]).T
    assert not len(
        qj.correlations(qj.Shadow(np.full(bits.shape, 2), bits, groups=groups)).significant
    )


def test_a_channel_pairs_its_outputs_with_inputs_and_outputs():
    circuit = QuantumCircuit(3)
    circuit.s(2)
    record = qj.measure_channel(circuit, 3000, inputs=[0, 2], outputs=[2], seed=1)
    result = qj.correlations(record, connected=False)
    assert len(result) == 18
    found = {term.name: term.value for term in result.significant}
    assert found == {"X(in2) Y(out2)": 1, "Y(in2) X(out2)": 1, "Z(in2) Z(out2)": 1}


def test_runs_with_different_readout_make_no_link():
    assert not len(
        qj.correlations(misread_zeros(30_000, 0.01, 1) + misread_zeros(30_000, 0.15, 2)).significant
    )


@pytest.mark.parametrize("shots", [1, 10])
def test_noisy_calibrations_of_added_runs_make_no_link_and_hide_none(shots):
    rng, runs, size = np.random.default_rng(0), [], 300_000
    for _ in range(2):
        bits = rng.random((size, 20)) < 0.02
        bits[:, [3, 9]] |= rng.random((size, 1)) < 0.002
        calibration = qj.Calibration(tuple(rng.binomial(100, [0.02] * 20).tolist()), 100)
        groups = np.arange(size) // shots if shots > 1 else None
        runs.append(qj.Shadow(np.full(bits.shape, 2), bits, groups=groups, calibration=calibration))
    result = qj.correlations(runs[0] + runs[1], delta=1e-4)
    assert [term.name for term in result.significant] == ["Z3 Z9"]
    assert abs(result.values[0] - 4 * 0.002 * 0.998) < result.margins[0]
    assert abs(result.values[1:] / result.std_errors[1:]).max() < 4.5  # 189 terms: 0.1%.
