"""Shots that share only a readout twirl are as good as independent ones."""

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.quantum_info import DensityMatrix, random_statevector
from scipy.stats import binom

import qiskit_junta as qj
from qiskit_junta.tally.groups import independent_shots
from tests.devices import ghz_circuit, lopsided_readout, on_device
from tests.reference import trace_distance


@pytest.mark.parametrize("seed", range(3))
def test_a_bell_pair_is_found_and_shown_entangled_from_few_settings(seed):
    record = on_device(ghz_circuit([7, 40], 60), 120, 256, seed)
    found = qj.learn_clusters(record, max_weight=2, delta=1e-3)
    assert found.entangled == {(7, 40): True}
    assert found.num_groups == len(record)


def test_a_weak_coupling_is_found_from_few_settings():
    circuit = QuantumCircuit(60)
    circuit.h(range(60))
    circuit.rzz(0.12, 3, 50)
    found = qj.learn_clusters(on_device(circuit, 200, 500, 1), max_weight=2, delta=1e-4)
    assert found.clusters == ((3, 50),)


def test_the_bound_is_within_twice_that_of_single_shots():
    circuit = ghz_circuit([0, 1], 2)
    few, many = (
        qj.learn_junta_state(on_device(circuit, *size, 1), 2) for size in [(200, 500), (100_000, 1)]
    )
    assert trace_distance(few.density_matrix, DensityMatrix(circuit)) < few.error_bound
    assert few.error_bound < 2 * many.error_bound


@pytest.mark.parametrize("settings", [12, 100])
def test_a_very_lopsided_readout_makes_no_false_term(settings):
    """Each qubit is half of a Bell pair. Untreated, a sign would vary 18 times too much."""
    circuit, runs, z_scores = QuantumCircuit(8), 40, []
    circuit.h(range(4))
    circuit.cx(range(4), range(4, 8))
    for seed in range(runs):
        record = on_device(
            circuit, settings, 500, seed, lopsided_readout(0.01, 0.2), qubits=range(4)
        )
        z_scores += [
            (each.value / each.std_error)
            for each in qj.expectation(independent_shots(record), ["Z0", "Y3", "X2"], method="auto")
        ]
    assert np.sum(np.abs(z_scores) > 1.96) <= binom.isf(1e-3, len(z_scores), 0.05)
    assert np.std(z_scores) > 0.75


def test_undoing_the_asymmetry_keeps_signs_and_sizes(tmp_path):
    circuit = QuantumCircuit(2)
    circuit.rx(-1.0, 0)
    circuit.ry(2.5, 1)
    record = on_device(circuit, 300, 400, 1, lopsided_readout(0.01, 0.15), calibrate=10**6)
    record.save(tmp_path / "run.npz")
    found = qj.expectation(qj.load_record(tmp_path / "run.npz"), ["IY", "ZI", "XY"])
    exact = [np.sin(1.0), np.cos(2.5), np.sin(1.0) * np.sin(2.5)]
    assert found == qj.expectation(record, ["IY", "ZI", "XY"])
    assert (abs(found.value - exact) < 4 * found.std_error).all()
    assert found.std_error.max() < 1.5 * np.sqrt(9 / len(record)) / 0.73**2


def test_a_hidden_choice_keeps_its_groups():
    record = on_device(QuantumCircuit(2), 50, 100, 1, mixed=[1])
    assert len(independent_shots(record)) == 50


def test_a_purity_pairs_the_shots_of_one_setting():
    """Across settings alone, the rms error on 8 qubits is 0.08; within them it is 0.03."""
    state, errors = random_statevector(2**8, seed=1), []
    for seed in range(8):
        errors.append(qj.purity(on_device(state, 500, 150, seed, calibrate=10**6)).value - 1)
    assert np.sqrt(np.mean(np.square(errors))) < 0.06


def test_a_purity_loses_no_signal_to_a_lopsided_readout():
    """The offsets would add a fifth to it. Cancelling them by random noise doubles its error."""
    state, backend, errors = random_statevector(2**6, seed=1), lopsided_readout(0.01, 0.2), []
    for seed in range(12):
        record = on_device(state, 500, 150, seed, backend, calibrate=10**6)
        found, with_noise = qj.purity(record), qj.purity(independent_shots(record))
        assert found.std_error < 0.7 * with_noise.std_error
        errors.append((found.value - 1) / found.std_error)
    assert abs(np.mean(errors)) < 4 / np.sqrt(len(errors))
    assert np.sum(np.abs(errors) > 1.96) <= binom.isf(1e-3, len(errors), 0.05)


def test_the_bar_of_an_entropy_is_near_its_error():
    """The fit of a pure state is nearly pure, but its bar must reach mixed states that fit too.

    A few runs hold most of the squared error, so its mean takes many.
    """
    circuit = ghz_circuit(list(range(4)), 4)
    found = [qj.renyi_entropy(on_device(circuit, 400, 100, seed), alpha=1) for seed in range(80)]
    rms = np.sqrt(np.mean([each.value**2 for each in found]))
    assert rms / 2 < np.median([each.std_error for each in found]) < 3 * rms


def test_the_papers_method_takes_one_shot_of_each_setting():
    circuit = ghz_circuit([0, 1], 2)
    record = on_device(circuit, 3000, 20, 1)
    assert qj.learn_junta_state(record, 2, method="paper").qubits == (0, 1)
    fidelity = qj.fidelity(record, circuit, method="paper")
    assert abs(fidelity.value - 1) < 4 * fidelity.std_error < 0.15
