"""Every output of a layer at once."""

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.quantum_info import PTM, Operator, random_unitary

import qiskit_junta as qj
from qiskit_junta.plot import layers as pictures
from tests.layers import (
    brickwork,
    brickwork_cones,
    clifford_cones,
    cz_layer,
    measure,
    noisy_device,
    weak_neighbours,
)


def exact_influences(circuit):
    """From Qiskit's transfer matrix, whose index has qubit q as its base-4 digit q."""
    squares, width = PTM(Operator(circuit)).data.real ** 2, circuit.num_qubits
    touches = np.arange(4**width) // 4 ** np.arange(width)[:, None] % 4 > 0
    return np.array([touches @ squares[4**q * np.arange(1, 4)].sum(axis=0) for q in range(width)])


@pytest.mark.parametrize("seed", range(3))
def test_every_cone_of_a_clifford_brickwork_on_shuffled_wires(seed):
    wires = np.random.default_rng(seed).permutation(24).tolist()
    circuit = QuantumCircuit(24).compose(brickwork(24, seed, clifford=True), wires)
    layer = qj.learn_layer(measure(circuit, 30_000, seed))
    assert [layer.inputs_of(qubit) for qubit in range(24)] == clifford_cones(circuit)


def test_the_cones_of_generic_gates():
    layer = qj.learn_layer(measure(brickwork(8, 1, clifford=False), 100_000, 1))
    assert [layer.inputs_of(qubit) for qubit in range(8)] == brickwork_cones(8)


@pytest.mark.parametrize("shots_per_setting", [1, 5])
def test_influences_and_limits_against_exact_values(shots_per_setting):
    circuit = cz_layer(1, 5)
    circuit.unitary(random_unitary(4, seed=1), [4, 2])
    circuit.rzz(0.4, 1, 3)
    circuit.rzz(0.02, 0, 2)  # Too weak to see, so the limits must allow for it.
    ends = {"inputs": [3, 0, 4, 1, 2], "outputs": [2, 4, 1, 0, 3]}
    record = qj.measure_channel(
        circuit, 100_000, seed=1, shots_per_setting=shots_per_setting, **ends
    )
    layer, exact = qj.learn_layer(record), exact_influences(circuit)
    assert np.array_equal(layer.seen, exact > 0.01)
    assert (abs(layer.influences.value - exact) < 4 * layer.influences.std_error).all()
    assert (exact <= layer.upper_limits + 1e-9).all() and layer.upper_limits[
        ~layer.seen
    ].max() < 0.6


def test_an_influence_allows_for_terms_that_it_shares_with_unseen_inputs():
    """Output 0 has its Z from input 0 alone. Its X and Y need all six, too many for these shots."""
    circuit = QuantumCircuit(6)
    circuit.cz(0, range(1, 6))
    layer = qj.learn_layer(measure(circuit, 2000, 1))
    assert layer.inputs_of(0) == (0,)
    low, high = layer.influences[0, 0].interval(0.99)
    assert low < exact_influences(circuit)[0, 0] < high


def test_calibration_restores_a_perfect_wire():
    ideal = QuantumCircuit(6)
    layer = qj.learn_layer(measure(ideal, 30_000, 1, backend=noisy_device(ideal, 1)))
    assert np.array_equal(layer.seen, np.eye(6, dtype=bool))
    assert (abs(layer.influences.value - 3) < 4 * layer.influences.std_error)[layer.seen].all()


@pytest.mark.parametrize("case", ["groups", "biased", "tailored"])
def test_false_inputs_stay_within_delta(case):
    circuit, runs, size = cz_layer(2, 6), 25, 4000
    options = {
        "groups": {"shots_per_setting": 20},
        "biased": {"plan": qj.channel_plan(inputs=qj.biased_plan([0.1, 0.2, 0.7]))},
        "tailored": {"plan": qj.layer_plan(circuit)},
    }[case]
    record, real = measure(circuit, runs * size, 1, **options), exact_influences(cz_layer(1, 2)) > 0
    allowed = np.kron(np.eye(3), real) > 0
    allowed[4, 5] = allowed[5, 4] = False
    layers = [qj.learn_layer(record[run * size :][:size], delta=0.1) for run in range(runs)]
    assert sum((layer.seen & ~allowed).any() for layer in layers) <= 6  # More has a chance of 1%.


def test_channels_saving_and_the_picture(tmp_path):
    circuit = QuantumCircuit(8)
    circuit.ccx(1, 4, 6)
    record = qj.measure_channel(circuit, 10_000, inputs=range(6), outputs=[7, 6], seed=1)
    layer = qj.learn_layer(record)
    assert (layer.inputs_of(6), layer.inputs_of(7), layer.channel(7).inputs) == ((1, 4), (), ())
    layer.save(tmp_path / "layer.json")
    loaded = qj.load_result(tmp_path / "layer.json")
    assert repr(loaded) == repr(layer) and loaded.influences == layer.influences
    for channel in (layer.channel(6), loaded.channel(6, record)):
        assert channel.truth_table.tolist() == [0, 0, 0, 1]
    assert pictures.influence_map(loaded).axes[0].images[1].get_array().count() == 2
    with pytest.raises(ValueError, match="holds no shots"):
        loaded.channel(6)
    with pytest.raises(ValueError, match="not among the outputs"):
        layer.inputs_of(3)


def test_too_few_shots_claim_nothing():
    layer = qj.learn_layer(measure(QuantumCircuit(4), 20, 1))
    assert repr(layer).startswith("Too few shots") and (layer.upper_limits == 3).all()


def test_classical_outputs_are_explained_by_their_one_axis():
    layer = qj.learn_layer(weak_neighbours(30, 100_000, 1, classical=True), max_work=1)
    assert layer.complete
    assert [set(layer.inputs_of(q)) for q in range(30)] == [{q, (q + 1) % 30} for q in range(30)]


def test_weak_crosstalk_shows_beside_every_kind_of_term():
    circuit = cz_layer(10, 40)
    circuit.rxx(0.3, 0, 30)
    circuit.ryy(0.3, 5, 36)
    circuit.rzz(0.3, 11, 24)
    layer = qj.learn_layer(measure(circuit, 100_000, 1))
    for a, b in [(0, 30), (5, 36), (11, 24)]:
        assert b in layer.inputs_of(a)
