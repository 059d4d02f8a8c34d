from functools import partial

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, ReadoutError

import qiskit_junta as qj
from qiskit_junta.adaptive import _Rounds
from tests.reference import pauli_state

JUNTA = qj.random_junta(12, 2, rank=2, seed=1)


def run(epsilon, **options):
    options = {"max_snapshots": 10**6, "seed": 1, "delta": 1e-3, **JUNTA.layout, **options}
    return qj.learn_to_precision(JUNTA.circuit, 2, epsilon, **options)


def test_it_stops_soon_after_the_bound_is_met():
    state = run(0.08)
    assert JUNTA.distance(state) < 0.06 < state.error_bound <= 0.08
    assert state.num_snapshots < qj.required_snapshots("state", 12, 2, 0.08) / 5
    assert state.delta == 1e-3


def test_the_rounds_share_delta():
    with pytest.warns(UserWarning, match="not met"):
        capped = run(0.001, max_snapshots=50_000)
    once = qj.learn_junta_state(
        qj.measure_state(JUNTA.circuit, 50_000, seed=2, **JUNTA.layout), 2, delta=1e-3
    )
    assert capped.num_snapshots == 50_000
    assert capped.error_bound > once.error_bound


def test_it_stops_at_once_on_a_state_that_is_no_junta():
    with pytest.warns(UserWarning, match="2-junta"):
        state = run(0.1, mixed=[])
    assert (state.num_snapshots, state.error_bound) == (2000, None)


def test_a_run_folder_resumes_every_round(tmp_path):
    first = run(0.15, run_dir=tmp_path, seed=None)
    assert len(list(tmp_path.iterdir())) > 1
    assert run(0.15, run_dir=tmp_path, seed=None).to_json() == first.to_json()


def test_calibrations_are_pooled_over_the_rounds():
    noise = NoiseModel()
    noise.add_all_qubit_readout_error(ReadoutError([[0.99, 0.01], [0.08, 0.92]]))
    state = run(0.15, backend=AerSimulator(noise_model=noise))
    assert JUNTA.distance(state) < state.error_bound <= 0.15
    assert JUNTA.distance(state) < 0.06  # Uncorrected, it would be about 0.1.


def test_bad_arguments_cost_no_shots(tmp_path):
    with pytest.raises(ValueError, match="only 2 qubits"):
        qj.learn_to_precision(
            QuantumCircuit(2), 3, 0.1, max_snapshots=100, run_dir=tmp_path / "run"
        )
    assert not list(tmp_path.iterdir())


def test_min_effect_does_not_stop_on_an_empty_support():
    junta = qj.plant_junta(pauli_state("XYZ", 0.4), (1, 2, 3), 6)
    mixed = np.array(junta.layout["mixed"])
    state = qj.learn_to_precision(
        junta.circuit,
        3,
        0.2,
        max_snapshots=10**6,
        min_effect=0.01,
        seed=1,
        qubits=range(6),
        mixed=mixed,
    )
    assert state.qubits == (1, 2, 3)
    assert junta.distance(state) < state.error_bound <= 0.2


def test_no_round_replays_another_rounds_settings(tmp_path):
    """Of 20,000 settings on 50 qubits, two have the same bases with a chance below 10^-15."""
    options = {"max_snapshots": 20_000, "mixed": "idle", "seed": 1, "delta": 1e-5}
    with pytest.warns(UserWarning, match="not met"):
        qj.learn_to_precision(QuantumCircuit(50), 1, 0.001, run_dir=tmp_path, **options)
    rounds = [qj.Run.open(folder).result().bases for folder in tmp_path.iterdir()]
    assert len(rounds) > 1
    assert len(np.unique(np.vstack(rounds), axis=0)) == 20_000


def test_a_channel_is_learned_to_precision():
    circuit = QuantumCircuit(7)
    circuit.ccx(1, 4, 6)
    channel = qj.learn_to_precision(
        circuit, 2, 0.3, max_snapshots=10**6, inputs=iter(range(6)), outputs=[6], seed=1
    )
    truth = np.zeros(64)  # AND, with the output as digit 0 and Z as 3.
    truth[[0, 3, 3 + 12, 3 + 48, 3 + 12 + 48]] = 1, 0.5, 0.5, 0.5, -0.5
    assert channel.support == (1, 4)
    assert np.linalg.norm(channel.values - truth) < channel.error_bound <= 0.3
    assert channel.num_snapshots < 10**5


@pytest.mark.parametrize("given", [{"inputs": [0]}, {"inputs": [0], "outputs": [1], "qubits": [1]}])
def test_half_a_channel_is_refused(given):
    with pytest.raises(ValueError, match="A channel takes both"):
        qj.learn_to_precision(QuantumCircuit(2), 1, 0.1, max_snapshots=100, **given)


def test_a_wrong_keyword_gets_pythons_message():
    with pytest.raises(TypeError, match="unexpected keyword argument 'shots'"):
        run(0.1, shots=3)


def test_the_calibrations_size_does_not_depend_on_the_path():
    def size(*totals):
        experiment = partial(qj.state_experiment, QuantumCircuit(3), seed=np.random.default_rng(1))
        rounds = _Rounds(experiment, True, None)
        return [rounds.extend_to(total) for total in totals][-1].calibration.shots

    assert size(2000, 9001) == size(2000, 2300, 4111, 9001) > size(2000)


def test_a_plan_skips_no_size(tmp_path):
    """A plan starts over in each round, so a skipped size would change the bases."""
    with pytest.warns(UserWarning, match="not met"):
        run(0.001, max_snapshots=4500, plan=qj.tomography_plan(JUNTA.qubits), run_dir=tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        f"up-to-{size}" for size in (2000, 3000, 4500)
    ]
