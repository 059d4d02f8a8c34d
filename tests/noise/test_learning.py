"""``learn_noise`` against planted errors."""

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit.library import RXGate
from qiskit.quantum_info import SuperOp, process_fidelity, random_clifford
from qiskit_aer import AerSimulator
from qiskit_aer.noise import (
    NoiseModel,
    ReadoutError,
    coherent_unitary_error,
    depolarizing_error,
    thermal_relaxation_error,
)

import qiskit_junta as qj
from tests.noise.cases import cz_layer, errors, named, split_equally, z_scores

ANGLES = {
    ("Z", (0,)): 0.015,
    ("Y", (4,)): -0.012,
    ("ZZ", (0, 1)): -0.006,
    ("ZZ", (1, 2)): 0.004,
    ("XY", (0, 3)): 0.02,
}
RATES = {("X", (4,)): 1e-3, ("ZZ", (2, 3)): 2e-3, ("YZ", (1, 4)): 1e-3, ("ZX", (0, 1)): 2e-3}


def device(gate_error=0.004, readout=(0.01, 0.03), pulse=0.03):
    model = NoiseModel()
    model.add_all_qubit_quantum_error(depolarizing_error(gate_error, 2), "cz")
    model.add_all_qubit_quantum_error(coherent_unitary_error(RXGate(pulse).to_matrix()), "sx")
    up, down = readout
    model.add_all_qubit_readout_error(ReadoutError([[1 - up, up], [down, 1 - down]]))
    return AerSimulator(noise_model=model)


def learn(layer, shots, seed=1, **options):
    return qj.learn_noise(qj.measure_noise(layer, shots, seed=seed, **options))


@pytest.mark.parametrize("gate", ["cz", "cx", "ecr", "iswap", "random"])
def test_it_names_the_planted_terms_and_no_others(gate):
    layer = QuantumCircuit(5)
    for pair in ([1, 0], [2, 3]):
        if gate == "random":
            layer.compose(random_clifford(2, seed=pair[0]).to_circuit(), pair, inplace=True)
        else:
            getattr(layer, gate)(*pair)
    found = learn(layer, 200_000, inject=errors(5, ANGLES, RATES))
    rates = split_equally(RATES, found)
    assert named(found.rotations) <= ANGLES.keys()
    assert named(found.rates) <= rates.keys()
    if gate in ("cz", "cx"):
        assert (named(found.rotations), named(found.rates)) == (ANGLES.keys(), rates.keys())
    if gate == "ecr":  # YZ on its control and qubit 4 looks like XZ.
        assert (named(found.rotations), found.unnamed_links) == (ANGLES.keys(), ((1, 4),))
    assert abs(z_scores(found.angle, ANGLES)).max() < 4
    assert abs(z_scores(found.rate, rates)).max() < 4
    assert not found.misfits


@pytest.mark.parametrize("shots_per_setting", [1, 10])
def test_error_bars_are_as_wide_as_the_errors(shots_per_setting):
    rng, width = np.random.default_rng(0), 24
    angles = {("ZZ", (q, q + 1)): rng.uniform(0.002, 0.01) for q in range(width - 1)}
    angles |= {("Z", (q,)): rng.uniform(-0.02, 0.02) for q in range(width)}
    options = {"inject": errors(width, angles), "shots_per_setting": shots_per_setting}
    found = learn(cz_layer(width), 100_000, backend=device(), **options)
    assert named(found.rotations) <= angles.keys()
    assert all(len(rate.qubits) == 1 or rate.qubits[0] % 2 == 0 for rate in found.rates)
    assert not found.misfits
    absent = {(a + b, (q, q + 3)): 0 for a in "XYZ" for b in "XYZ" for q in range(width - 3)}
    on_gates = {
        (p, (q, q + 1)): -np.log(1 - 0.004) / 16 for p in ("XX", "XY") for q in range(0, width, 2)
    }
    for scores in (
        z_scores(found.angle, angles),
        z_scores(found.angle, absent),
        z_scores(found.rate, on_gates),
    ):
        assert np.sqrt(np.mean(scores**2)) == pytest.approx(1, abs=3.5 / np.sqrt(2 * len(scores)))
    assert (abs(found.spam.value - 0.02) < 0.001 + 4 * found.spam.std_error).all()


def test_a_named_rate_loses_nothing_to_the_terms_that_are_absent():
    rates = {("ZZ", (qubit, qubit + 12)): 5e-4 for qubit in range(0, 12, 2)}
    options = {"kind": "stochastic", "inject": errors(24, rates=rates), "backend": device()}
    scores = z_scores(learn(cz_layer(24), 50_000, **options).rate, rates)
    assert abs(scores.mean()) < 2.5 / np.sqrt(len(scores))


def test_whole_blocks_name_a_link_that_single_qubits_would_miss():
    """Under depolarising noise their score is near twice as large: about 8, for a limit near 5."""
    rates = {("ZZ", (qubit, qubit + 12)): 7e-4 for qubit in range(0, 12, 2)}
    options = {"kind": "stochastic", "inject": errors(24, rates=rates), "depths": [0, 16]}
    found = learn(cz_layer(24), 16_000, backend=device(0.015, readout=(0, 0)), **options)
    assert named(found.far_terms) <= rates.keys()
    assert len(found.far_terms) >= 5


def test_a_link_on_a_quiet_device_is_not_biased_by_rungs_with_few_flips():
    rates = {("YZ", (1, 4)): 1e-3}
    options = {"kind": "stochastic", "inject": errors(5, rates=RATES)}
    scores = [z_scores(learn(cz_layer(5), 50_000, s, **options).rate, rates) for s in range(6)]
    assert np.sqrt(np.mean(np.square(scores))) < 2


def test_nothing_is_found_on_a_perfect_device_and_the_summary_says_what_would_show():
    found = learn(cz_layer(4), 5000)
    assert (found.rotations, found.rates, found.misfits) == ((), (), ())
    assert "0 rotations and 0 rates" in repr(found)
    assert "Would show" in found._repr_html_()


@pytest.mark.parametrize("angle", [0.1, -0.4, 1.0])
def test_a_large_angle_is_unwrapped(angle):
    angles = {("Z", (0,)): angle, ("ZZ", (1, 2)): angle / 4}
    found = learn(
        cz_layer(3), 30_000, kind="coherent", depths=[0, 2, 8, 32, 128], inject=errors(3, angles)
    )
    assert named(found.rotations) == angles.keys()
    assert abs(z_scores(found.angle, angles)).max() < 4


@pytest.mark.parametrize("error", [0.004, 0.2, 1.0])
def test_a_broken_gate_gets_its_infidelity_and_spoils_no_other(error):
    inject, channel = errors(6, {("ZZ", (3, 4)): 0.005}), depolarizing_error(error, 2)
    inject.append(channel, [0, 1])
    inject.append(depolarizing_error(0.004, 2), [2, 3])
    inject.append(depolarizing_error(0.004, 2), [4, 5])
    found = learn(cz_layer(6), 100_000, inject=inject)
    assert max(found.depths) > 100
    exact = {(0, 1): 1 - process_fidelity(SuperOp(channel)), (2, 3): 0.00375, (4, 5): 0.00375}
    for gate in found.gates:
        assert gate.infidelity == pytest.approx(exact[gate.qubits], abs=4 * gate.std_error)
        # Without signal, the bar is the root of the shot noise at depth 2.
        assert gate.std_error < (0.25 if exact[gate.qubits] > 0.9 else 0.2) * exact[gate.qubits]
    assert found.saturated == ((0, 1) if error == 1 else ())
    assert named(found.rotations) == {("ZZ", (3, 4))}


def test_a_delay_gives_t1_and_t2_and_angles_that_decay_does_not_bias():
    layer, angles = QuantumCircuit(2), {("ZZ", (0, 1)): 0.02, ("Z", (0,)): 0.01}
    layer.delay(1, unit="us")
    inject = errors(2, angles)
    inject.append(thermal_relaxation_error(50, 80, 1), [0])
    inject.append(thermal_relaxation_error(50, 80, 1), [1])
    found = learn(layer, 200_000, inject=inject)
    rates = {("X", (1,)): 1 / 200, ("Y", (1,)): 1 / 200, ("Z", (1,)): 1 / 160 - 1 / 200}
    assert abs(z_scores(found.rate, rates)).max() < 4
    assert abs(z_scores(found.angle, angles)).max() < 4


def test_a_decay_that_is_not_exponential_is_said_in_the_headline():
    layer, options = QuantumCircuit(2), {"kind": "stochastic", "depths": [0, 4, 16, 64]}
    days = [errors(2, rates={("Z", (1,)): rate}) for rate in (0.001, 0.05)]
    record = sum(
        qj.measure_noise(layer, 20_000, inject=d, seed=i, **options) for i, d in enumerate(days)
    )
    found = qj.learn_noise(record)
    assert found.misfits == (1,)
    assert "does not fit" in found.summary()[0]


def test_depth_0_is_not_needed():
    options = {"depths": [4, 16, 64], "inject": errors(2, {("ZZ", (0, 1)): 0.01})}
    found = learn(cz_layer(2), 50_000, backend=device(pulse=0), **options)
    assert named(found.rotations) == {("ZZ", (0, 1))}
    assert (abs(found.spam.value - 0.02) < 4 * found.spam.std_error).all()


@pytest.mark.parametrize(("shots", "each"), [(17, 1), (200, 1), (17_000, 1000)])
def test_too_few_settings_give_no_false_term(shots, each):
    found = learn(cz_layer(3), shots, backend=device(), shots_per_setting=each)
    assert not found.rotations
    assert "rotations" in found.to_json()


def test_few_shots_do_not_pass_for_a_lost_signal():
    options = {"backend": device(readout=(0.03, 0.03)), "kind": "stochastic"}
    assert learn(cz_layer(24), 300, **options).saturated == ()


def test_what_cannot_be_learned_from_says_what_to_use():
    layer = cz_layer(2)
    with pytest.raises(ValueError, match=r"measure_noise.*compare"):
        qj.learn_noise(qj.measure_channel(layer, 10, inputs=[0, 1], outputs=[0, 1]))
    record = qj.measure_noise(layer, 1000, kind="stochastic", seed=1)
    with pytest.raises(ValueError, match=r"one depth.*compare"):
        qj.learn_noise(record[record.ladder[:, 0] == 2])
    with pytest.raises(ValueError, match="kind='coherent'"):
        qj.learn_noise(record).angle("Z", [0])
    with pytest.raises(ValueError, match="one letter for each"):
        qj.learn_noise(record).rate("ZZ", [0])
    for other in (qj.learn_clusters, qj.learn_layer, qj.learn_junta_state, qj.correlations):
        with pytest.raises(ValueError, match="NoiseRecord"):
            other(record)


def test_a_far_minimum_of_the_fit_is_no_rotation():
    """A fake device has no coherent error. In this run, a stray pair's fit lands at 1.49 rad."""
    layer = QuantumCircuit(4)
    layer.cz([0, 2], [1, 3])
    record = qj.measure_noise(layer, 20_000, backend="fake_fez", seed=2150139585031578)
    assert qj.learn_noise(record).rotations == ()


def test_nor_is_one_of_a_qubits_own_angle():
    """Here Z on qubit 1 lands at 1.18 rad."""
    assert learn(cz_layer(8), 500, seed=1007, backend="fake_fez").rotations == ()
