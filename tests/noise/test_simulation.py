"""The direct simulation of a repeated layer."""

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit_aer.noise import pauli_error

import qiskit_junta as qj
from qiskit_junta.data.noise_record import Rung, Twirl
from qiskit_junta.stats.tails import z_threshold
from tests.noise import cases
from tests.noise.exact import as_if_wide, worst_disagreement


@pytest.mark.parametrize("twirl", Twirl)
@pytest.mark.parametrize("gate", ["cz", "ecr", "swap"])
def test_it_agrees_with_aers_density_matrix(gate, twirl):
    assert worst_disagreement(gate, twirl, twirls=40, shots=40_000) < z_threshold(200, 0.01)


@pytest.mark.parametrize("twirl", Twirl)
@pytest.mark.parametrize("gate", ["cz", "ecr", "swap"])
def test_so_does_the_method_for_wide_layers_at_a_devices_angles(gate, twirl):
    with as_if_wide():
        worst = worst_disagreement(gate, twirl, twirls=40, shots=40_000, scale=0.25)
    assert worst < z_threshold(200, 0.01)


def test_large_rotations_interfere_in_a_narrow_part_of_a_wide_layer():
    """X and ZX cancel on qubit 4 if qubit 2 is 1, and add if it is 0."""
    inject = cases.errors(6, {("X", (4,)): 0.2, ("ZX", (2, 4)): 0.2})
    record = qj.measure_noise(cases.cz_layer(6, 2), 20_000, depths=[0, 2], inject=inject, seed=1)
    assert "declined" not in record.provenance
    shots, _ = record.shots_of(Rung(2, Twirl.OWN_AXES))
    for sign, exact in enumerate([np.cos(0.4) ** 2, 1]):
        chosen = (shots.measured[:, [2, 4]] == 2).all(axis=1) & (shots.signs[:, 2] == sign)
        flips = (shots.signs ^ shots.bits)[chosen, 4]
        error = np.sqrt((1 - exact**2) / len(flips))
        assert 1 - 2 * flips.mean() == pytest.approx(exact, abs=4 * error)


def test_large_errors_that_join_more_qubits_are_left_to_aer():
    inject = cases.errors(5, {("ZZ", (1, 2)): 0.08, ("ZZ", (2, 4)): 0.02})
    record = qj.measure_noise(cases.cz_layer(5), 20, depths=[0, 2], inject=inject, seed=1)
    assert "overlaps" in record.provenance["declined"]


@pytest.mark.parametrize("width", [2, 5])
@pytest.mark.parametrize("flips_first", [True, False])
def test_a_flip_reverses_only_the_rotations_after_it(width, flips_first):
    parts = cases.errors(width, {("ZZ", (0, 1)): 0.3}), cases.errors(width, (), {("X", (1,)): 0.1})
    inject = parts[0].compose(parts[1], front=flips_first)
    options = {"kind": "coherent", "depths": [0, 1], "inject": inject, "seed": 1}
    record = qj.measure_noise(QuantumCircuit(width), 600_000, **options)
    shots, _ = record.shots_of(Rung(1, Twirl.OWN_AXES))
    chosen = (shots.prepared[:, :2] == [0, 2]).all(axis=1) & (shots.measured[:, 0] == 1)
    odd = (shots.signs[:, 0] ^ shots.bits[:, 0] ^ shots.signs[:, 1])[chosen]
    exact = np.sin(0.3) * np.exp(-0.2 * flips_first)
    assert 1 - 2 * odd.mean() == pytest.approx(exact, abs=4 / np.sqrt(len(odd)))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("direct", [True, False])
def test_without_errors_every_twirl_is_undone(direct, seed):
    layer = QuantumCircuit(5)
    getattr(layer, ["cx", "iswap", "ecr"][seed])(3, 0)
    layer.cz(1, 4)
    layer.sx(2)
    record = qj.measure_noise(layer, 60, depths=[0, 4], direct=direct, seed=seed)
    for rung in record.rungs:
        shots, _ = record.shots_of(rung)
        assert (shots.signs == shots.bits)[shots.prepared == shots.measured].all()


def test_a_star_of_couplings_shrinks_its_centre_by_the_product_of_cosines():
    angles = {("ZZ", (0, qubit)): 0.004 * qubit for qubit in range(1, 6)}
    inject = cases.errors(6, angles)
    record = qj.measure_noise(QuantumCircuit(6), 50_000, depths=[0, 40], inject=inject, seed=1)
    shots, _ = record.shots_of(Rung(40, Twirl.OWN_AXES))
    flips = (shots.signs ^ shots.bits)[
        (shots.prepared == shots.measured)[:, 0] & (shots.measured[:, 0] < 2), 0
    ]
    exact = np.prod(np.cos(40 * np.array(list(angles.values()))))
    assert 1 - 2 * flips.mean() == pytest.approx(exact, abs=4 / np.sqrt(len(flips)))


def test_what_it_cannot_sample_runs_one_circuit_a_setting_with_its_errors():
    inject = QuantumCircuit(3)
    inject.append(pauli_error([("ZZZ", 0.5), ("III", 0.5)]), range(3))
    record = qj.measure_noise(
        QuantumCircuit(3), 200, kind="stochastic", depths=[0, 1], inject=inject, seed=1
    )
    assert "more than two qubits" in record.provenance["declined"]
    shots, _ = record.shots_of(Rung(1, Twirl.FULL))
    flips = (shots.signs ^ shots.bits)[(shots.axes < 2).all(axis=1)]
    assert set(map(tuple, flips.tolist())) == {(0, 0, 0), (1, 1, 1)}
    with pytest.raises(ValueError, match=r"inject needs an AerSimulator.*more than two"):
        qj.measure_noise(
            QuantumCircuit(3), 200, depths=[0, 1], inject=inject, backend="fake_manila"
        )
