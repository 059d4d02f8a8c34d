"""``learn_circuit`` and its command, against ``qiskit.quantum_info``."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.quantum_info import (
    Clifford,
    Operator,
    PauliList,
    StabilizerState,
    Statevector,
    SuperOp,
    pauli_basis,
    process_fidelity,
    random_clifford,
    state_fidelity,
)
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, ReadoutError, depolarizing_error

import qiskit_junta as qj
from qiskit_junta.cli import main
from qiskit_junta.learn.reconstruction.layout import Layout, find_layout
from qiskit_junta.learn.reconstruction.peeling import Images, peel
from qiskit_junta.learn.reconstruction.stabilizers import stabilizer_circuit
from qiskit_junta.paulis.transforms import to_values
from tests import circuits as cases
from tests.devices import calibrated_with, starting_badly
from tests.layers import ghz_among_idle, measure

QUICK = settings(max_examples=15, deadline=None, derandomize=True)
SEEDS = st.integers(0, 2**32 - 1)


def brickwork(width, depth, seed, **options):
    return cases.random_gates(width, cases.brickwork_pairs(width, depth, seed), seed, **options)


def in_order(layers):
    return tuple(tuple(sorted(tuple(sorted(pair)) for pair in layer)) for layer in layers)


def dependences(layout, width):
    return {(source, output): 1.0 for output in range(width) for source in layout.cone(output)}


def assert_near(learned, circuit):
    """The infidelity is a sum of dozens of squares, so twice its mean is far out."""
    assert learned.passed
    assert 1 - cases.process_fidelity(circuit, learned.circuit) < 2 * learned.typical_error < 0.02


@pytest.fixture(scope="module")
def haar():
    circuit = brickwork(6, 2, seed=1)
    record = measure(circuit, 40_000, 1)
    return circuit, record, qj.learn_circuit(record)


def test_the_reference_for_wide_fidelities():
    first, second = brickwork(5, 2, seed=1), brickwork(5, 3, seed=2)
    exact = process_fidelity(Operator(first), Operator(second))
    assert cases.process_fidelity(first, second) == pytest.approx(exact)


@QUICK
@given(st.integers(2, 14), SEEDS)
def test_a_layout_explains_its_dependences_with_no_more_gates(width, seed):
    rng = np.random.default_rng(seed)
    orders = (rng.permutation(width)[: width // 2 * 2].reshape(-1, 2).tolist() for _ in range(2))
    hidden = Layout(in_order([pair for pair in pairs if rng.random() < 0.8] for pairs in orders))
    found = find_layout(dependences(hidden, width), 2)
    assert dependences(found, width) == dependences(hidden, width)
    assert sum(map(len, found.layers)) <= sum(map(len, hidden.layers))


@QUICK
@given(st.integers(4, 5), st.integers(1, 3), SEEDS)
def test_exact_images_peel_into_the_exact_gates(width, depth, seed):
    layout = Layout(in_order(cases.brickwork_pairs(width, depth, seed)))
    unitary = Operator(cases.random_gates(width, layout.layers, seed)).data

    def images_on(output, cone):
        paulis = [pauli.apply_layout([output], width).to_matrix() for pauli in pauli_basis(1)[1:]]
        values = [to_values(unitary.conj().T @ p @ unitary).reshape([4] * width).T for p in paulis]
        values = np.array(values) / 2**width
        return Images(tuple(range(width)), values, np.full(values.shape, 1e-12)).within(cone)

    circuit = QuantumCircuit(width)
    for layer in peel(images_on, layout, dependences(layout, width), width):
        for gate in layer:
            circuit.unitary(gate.matrix, gate.targets[::-1])
    assert Operator(circuit).equiv(unitary)


@QUICK
@given(st.integers(1, 7), SEEDS)
def test_any_stabilizer_state_is_prepared(width, seed):
    clifford = random_clifford(width, seed)
    circuit = stabilizer_circuit(PauliList(clifford.to_labels(mode="S")))
    assert Statevector(circuit).equiv(Statevector(clifford.to_circuit()))


def test_two_layers_of_haar_gates(haar):
    circuit, _, learned = haar
    assert_near(learned, circuit)
    exact = process_fidelity(Operator(learned.circuit), Operator(circuit))
    assert 1 - exact > learned.typical_error / 2
    assert abs(learned.fidelity.value - exact) < 4 * learned.fidelity.std_error < 0.4
    assert learned.layers == in_order(cases.brickwork_pairs(6, 2, 1))


def test_labels_and_the_order_of_columns(haar):
    circuit, record, _ = haar
    labels = [3, 10, 11, 20, 21, 40]
    named = qj.ChannelShadow(record.bases, record.bits, inputs=labels, outputs=labels)
    learned = qj.learn_circuit(named.select(inputs=labels[::-1], outputs=np.roll(labels, 2)))
    assert_near(learned, circuit)
    assert learned.qubits == tuple(labels)
    assert learned.layers == in_order(np.take(labels, x) for x in cases.brickwork_pairs(6, 2, 1))


@pytest.mark.parametrize("second", [[(0, 3), (1, 2)], [(0, 1), (2, 3)]])
def test_a_ring_in_which_every_input_reaches_every_output(second):
    circuit = cases.random_gates(4, [[(0, 2), (1, 3)], second], seed=1)
    assert_near(qj.learn_circuit(measure(circuit, 30_000, 1)), circuit)


def test_gates_that_are_far_from_generic():
    circuit = QuantumCircuit(6)
    circuit.t(range(6))
    circuit.cx(0, 1)
    circuit.iswap(2, 3)
    circuit.ry(0.7, range(6))
    circuit.swap(1, 2)
    circuit.rzz(0.5, 3, 5)
    assert_near(qj.learn_circuit(measure(circuit, 30_000, 1)), circuit)


def test_a_weak_gate_is_not_taken_for_noise():
    circuit = cases.random_gates(4, [[(0, 1), (2, 3)]], seed=1)
    circuit.rzz(0.3, 1, 2)
    learned = qj.learn_circuit(measure(circuit, 60_000, 1))
    assert_near(learned, circuit)
    assert learned.layers == (((0, 1), (2, 3)), ((1, 2),))


def test_noise_does_not_bend_the_gates():
    circuit, noise = brickwork(4, 2, seed=2), NoiseModel()
    noise.add_all_qubit_quantum_error(depolarizing_error(0.05, 2), "unitary")
    noise.add_all_qubit_readout_error(ReadoutError([[0.98, 0.02], [0.03, 0.97]]))
    learned = qj.learn_circuit(measure(circuit, 50_000, 1, backend=AerSimulator(noise_model=noise)))
    assert_near(learned, circuit)
    assert "fidelity of only" in learned.summary()[0]


@pytest.mark.parametrize("seed", range(3))
def test_a_clifford_brickwork_comes_back_exactly_and_as_shallow(seed):
    circuit = brickwork(12, 2, seed, clifford=True)
    learned = qj.learn_circuit(measure(circuit, 40_000, seed))
    assert (learned.passed, learned.form, len(learned.layers)) == (True, "clifford", 2)
    assert Clifford(learned.circuit) == Clifford(circuit)


def test_a_deeper_clifford_circuit_comes_back_unless_the_depth_forbids_it():
    circuit = brickwork(4, 5, seed=1, clifford=True)
    record = measure(circuit, 40_000, 1)
    learned = qj.learn_circuit(record)
    assert learned.passed
    assert Clifford(learned.circuit) == Clifford(circuit)
    assert not qj.learn_circuit(record, depth=1).passed


def test_a_graph_state_comes_back_with_its_sign_and_its_graph():
    width, edges = cases.heavy_hex(3)
    circuit = cases.graph_state(width, edges, flipped=4)
    learned = qj.learn_circuit(qj.measure_state(circuit, 20_000, seed=1))
    assert (learned.passed, learned.form) == (True, "stabilizer")
    assert StabilizerState(learned.circuit).equiv(StabilizerState(circuit))
    assert sorted(pair for layer in learned.layers for pair in layer) == edges


def test_clusters_beside_stabilizer_states():
    circuit = cases.random_gates(15, [[(0, 14)], [(14, 3)]], seed=1)
    ring = [(qubit, (qubit + 1) % 9) for qubit in range(9)]
    circuit.compose(cases.graph_state(9, ring, flipped=2), range(4, 13), inplace=True)
    circuit.sx(1)
    circuit.cx(1, 2)
    learned = qj.learn_circuit(qj.measure_state(circuit, 20_000, seed=1))
    assert (learned.passed, learned.form) == (True, "clusters")
    # Each of the cluster's 14 parameters costs about 3^3 / (8 * 15,000) at most.
    assert state_fidelity(Statevector(learned.circuit), Statevector(circuit)) > 0.995


def one_gate_too_many():
    circuit = brickwork(6, 2, seed=1)
    circuit.rzz(0.5, *cases.brickwork_pairs(6, 1, 1)[0][1])
    return circuit


@pytest.mark.parametrize(
    "circuit",
    [brickwork(6, 3, seed=1), one_gate_too_many(), brickwork(12, 12, seed=1, clifford=True)],
    ids=["three layers", "one gate more", "scrambled"],
)
def test_a_circuit_that_is_too_deep_is_called_so(circuit):
    learned = qj.learn_circuit(measure(circuit, 60_000, 1), max_work=1e9)
    assert not learned.passed
    assert "too deep" in learned.summary()[0]


def test_states_that_no_light_generators_fix_are_not_passed():
    ghz, idle = ghz_among_idle(60, 60), QuantumCircuit(3)
    for circuit, mixed in (ghz, []), (idle, [1]), (brickwork(10, 3, seed=1), []):
        record = qj.measure_state(circuit, 10_000, mixed=mixed, seed=1)
        assert "No circuit" in qj.learn_circuit(record, max_work=1e9).summary()[0]


def test_repeated_settings_and_readout_error():
    noise = NoiseModel()
    noise.add_all_qubit_readout_error(ReadoutError([[0.98, 0.02], [0.03, 0.97]]))
    options = {"backend": AerSimulator(noise_model=noise), "shots_per_setting": 10}
    circuit = brickwork(4, 2, seed=3)
    assert_near(qj.learn_circuit(measure(circuit, 100_000, 1, **options)), circuit)
    circuit = cases.graph_state(10, [(qubit, qubit + 1) for qubit in range(9)], flipped=2)
    learned = qj.learn_circuit(qj.measure_state(circuit, 50_000, seed=1, **options))
    assert learned.passed
    assert StabilizerState(learned.circuit).equiv(StabilizerState(circuit))


def test_too_few_shots_confirm_nothing(haar):
    assert not qj.learn_circuit(haar[1][:40]).passed


def test_bad_input(haar):
    record, shadow = haar[1], qj.measure_state(QuantumCircuit(2), 100, seed=1)
    for call, message in [
        (lambda: qj.learn_circuit(record.select(outputs=[0, 1])), "qubits 2-5 are only one"),
        (lambda: qj.learn_circuit(record, depth=4), "limit of 3"),
        (lambda: qj.learn_circuit(record, depth=0), "at least 1"),
        (lambda: qj.learn_circuit(record[:5]), "at least 20"),
        (lambda: qj.learn_circuit(shadow, depth=2), "for a channel"),
        (lambda: qj.learn_circuit(qj.Samples([[0, 1]])), "Shadow"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.filterwarnings("error")
def test_the_result_is_saved_listed_and_drawn(haar, tmp_path):
    state = qj.learn_circuit(qj.measure_state(brickwork(2, 1, seed=1), 2000, seed=1))
    for learned in haar[2], state:
        learned.save(tmp_path / "circuit.json")
        loaded = qj.load_result(tmp_path / "circuit.json")
        assert (loaded.circuit, loaded.to_rows()) == (learned.circuit, learned.to_rows())
        arcs, check = qj.plot.overview(loaded).axes
        assert len(arcs.lines) == 1 + sum(map(len, learned.layers))
        assert list(check.containers[0][0].get_ydata()) == [p.fidelity for p in learned.parts]


@pytest.mark.parametrize("name", ["out.qasm", "out.qasm3", "out.qpy"])
def test_the_command_writes_the_circuit(tmp_path, monkeypatch, capsys, name):
    monkeypatch.chdir(tmp_path)
    record = measure(brickwork(3, 2, seed=1), 10_000, 1)
    record.save("run.npz")
    assert main(["circuit", "run.npz", "-o", name, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["passed"]
    assert Operator(qj.load_circuit(name)).equiv(qj.learn_circuit(record).circuit, atol=1e-6)


def test_the_command_writes_no_circuit_that_failed(haar, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    haar[1].save("run.npz")
    assert main(["circuit", "run.npz", "-o", "out.txt"]) == 1
    assert ".qasm" in capsys.readouterr().err
    assert main(["circuit", "run.npz", "-o", "out.qasm", "--depth", "1"]) == 1
    assert "too deep" in capsys.readouterr().out
    assert [path.name for path in tmp_path.iterdir()] == ["run.npz"]


@pytest.mark.parametrize("noisy", ["gates", "ends"])
def test_the_fidelity_holds_whether_errors_reach_one_output_or_several(noisy):
    ideal, actual = brickwork(4, 2, 1, clifford=True), QuantumCircuit(4)
    for step in ideal.data:
        actual.append(step)
        if noisy == "gates" and len(step.qubits) == 2:
            actual.append(depolarizing_error(0.02, 2), step.qubits)
    for qubit in range(4 * (noisy == "ends")):
        actual.append(depolarizing_error(0.04, 1), [qubit])
    learned = qj.learn_circuit(measure(actual, 400_000, 1))
    exact = process_fidelity(SuperOp(actual), Operator(learned.circuit))
    low, high = learned.fidelity.interval(0.999)
    assert learned.passed and low < exact < high < 1
    assert "give it a fidelity of only" in learned.summary()[0]


def test_the_fidelity_of_a_state_holds_if_the_calibrated_error_is_in_the_start():
    circuit = ghz_among_idle(2, 2)
    noisy = starting_badly(circuit, 0.03)
    learned = qj.learn_circuit(calibrated_with(qj.measure_state(noisy, 100_000, seed=1), 0.03, 1))
    low, high = learned.fidelity.interval(0.999)
    assert low < 0.97**2 < high
