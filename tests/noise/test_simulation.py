"""The direct simulation of a repeated layer."""

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit_aer.noise import pauli_error

import qiskit_junta as qj
from qiskit_junta.data.noise_record import Rung, Twirl
from qiskit_junta.stats.tails import z_threshold
from tests.noise import cases
from tests.noise.exact import worst_disagreement


@pytest.mark.parametrize("twirl", Twirl)
@pytest.mark.parametrize("gate", ["cz", "ecr", "swap"])
def test_it_agrees_with_aers_density_matrix(gate, twirl):
    assert worst_disagreement(gate, twirl, twirls=40, shots=40_000) < z_threshold(200, 0.01)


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
    angles = {("ZZ", (0, qubit)): 0.02 * qubit for qubit in range(1, 6)}
    inject = cases.errors(6, angles)
    record = qj.measure_noise(QuantumCircuit(6), 50_000, depths=[0, 8], inject=inject, seed=1)
    shots, _ = record.shots_of(Rung(8, Twirl.OWN_AXES))
    flips = (shots.signs ^ shots.bits)[
        (shots.prepared == shots.measured)[:, 0] & (shots.measured[:, 0] < 2), 0
    ]
    exact = np.prod(np.cos(8 * np.array(list(angles.values()))))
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
