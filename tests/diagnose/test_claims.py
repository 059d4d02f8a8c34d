"""What ``compare`` claims under noise, bad pulses, large errors and repeated shots."""

import itertools
import json
from dataclasses import replace

import numpy as np
import pytest
from qiskit import QuantumCircuit, qasm2
from qiskit.quantum_info import (
    Operator,
    SparsePauliOp,
    SuperOp,
    process_fidelity,
    random_unitary,
)
from qiskit.transpiler import CouplingMap
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, ReadoutError, coherent_unitary_error, depolarizing_error
from scipy.linalg import expm

import qiskit_junta as qj
from qiskit_junta.cli import main
from qiskit_junta.kernels.products import add_sign_product
from qiskit_junta.plot import layers as pictures
from tests.layers import after_flips, badly_started, cz_layer, damped_cz, measure, named


def rzz_layer(width=2):
    circuit = QuantumCircuit(width)
    circuit.rzz(1, 0, 1)
    return circuit


def followed_by(circuit, terms):
    """With exp(-i sum of angle * P / 2) after it, for ``(label, qubits, angle)`` terms."""
    qubits = sorted({qubit for _, where, _ in terms for qubit in where})
    local = [(label, list(map(qubits.index, where)), angle) for label, where, angle in terms]
    faulty = circuit.copy()
    matrix = SparsePauliOp.from_sparse_list(local, len(qubits)).to_matrix()
    faulty.unitary(expm(-0.5j * matrix), qubits)
    return faulty


def assert_angles(rotations, terms, *, within):
    exact = {(label, tuple(qubits)): angle for label, qubits, angle in terms}
    assert named(rotations) == set(exact)
    for rotation in rotations:
        error = abs(rotation.angle - exact[rotation.label, rotation.qubits])
        assert error < 4 * rotation.std_error < within


@pytest.mark.parametrize("gate", ["cz", "rzz", "haar"])
def test_repeated_shots_show_an_over_rotation_of_any_gate(gate):
    ideal = {"cz": cz_layer(1, 4), "rzz": rzz_layer(4), "haar": QuantumCircuit(4)}[gate]
    if gate == "haar":
        ideal.unitary(random_unitary(4, seed=1), [0, 1])
    terms = [("ZZ", (0, 1), 0.1), ("XY", (1, 3), -0.2)]
    faulty = followed_by(followed_by(ideal, terms[:1]), terms[1:])
    found = qj.compare(measure(faulty, 100_000, 1, shots_per_setting=100, twirl=True), ideal)
    assert_angles(found.rotations, terms, within=0.11)
    assert qj.rotation_angle(
        measure(ideal, 100_000, 2, shots_per_setting=100), ideal, "ZZ", [0, 1]
    ).std_error == pytest.approx(0.008, abs=0.003)  # 100,000 settings of one shot give 0.008.


def test_too_few_settings_promise_no_angle():
    """A sine from n settings stands at most sqrt(n) standard errors from 0, whatever its size."""
    ideal = cz_layer(10, 20)
    found = qj.compare(measure(ideal, 50_000, 1, shots_per_setting=500), ideal)
    assert found.angle_resolution == np.pi


def twirled_device():
    model = NoiseModel()
    model.add_all_qubit_readout_error(ReadoutError([[0.995, 0.005], [0.035, 0.965]]))
    return AerSimulator(noise_model=model)


def test_groups_that_share_only_a_twirl_count_all_their_shots():
    ideal = QuantumCircuit(4)
    ideal.h(range(4))
    faulty = ideal.copy()
    faulty.rzz(0.12, 1, 3)
    options = {"backend": twirled_device(), "shots_per_setting": 500}
    record = qj.measure_state(faulty, 100_000, seed=1, **options)
    assert record.design.shared == ("twirl",)
    found = qj.compare(record, ideal, max_work=1e9)
    assert {("YZ", (1, 3)), ("ZY", (1, 3))} <= {(t.label, t.qubits) for t in found.terms}
    assert not qj.compare(record.with_design(shared=["unknown"]), ideal, max_work=1e9).support


@pytest.mark.parametrize("settings", [6, 60])
def test_a_lopsided_readout_under_a_twirl_is_no_difference(settings):
    circuit, size = QuantumCircuit(3), 2000 * settings
    circuit.ry(1.0, 1)
    circuit.cx(1, 2)
    options = {"backend": twirled_device(), "shots_per_setting": 2000, "seed": 1}
    record = qj.measure_state(circuit, 21 * size, **options)
    runs = [record[run * size : (run + 1) * size] for run in range(21)]
    alarms = sum(bool(qj.compare(a, b, delta=0.05).support) for a, b in itertools.pairwise(runs))
    assert alarms <= 4  # At a rate of 0.05, more has a chance of 0.3%.


@pytest.mark.parametrize("case", ["flips before rzz", "damping in cz", "flips before haar"])
def test_noise_is_no_rotation(case):
    ideal = rzz_layer() if case == "flips before rzz" else cz_layer(1, 2)
    if case == "flips before haar":
        ideal.unitary(random_unitary(4, seed=3), [0, 1])
    noisy = damped_cz(0.1) if case == "damping in cz" else after_flips(ideal, 0.05)
    record = measure(noisy, 1_000_000, 1)
    found = qj.compare(record, ideal)
    assert not found.rotations and not found.unresolved
    for label, qubits in [("ZZ", [0, 1]), ("Z", [0]), ("XZ", [0, 1])]:
        rotation = qj.rotation_angle(record, ideal, label, qubits)
        assert abs(rotation.angle) < 4 * rotation.std_error < 0.014
    (gate,) = found.gates
    exact = 1 - process_fidelity(SuperOp(noisy), Operator(ideal))
    assert abs(gate.infidelity - exact) < 4 * gate.std_error


def bad_pulses():
    """Every sx on qubit 2 is followed by rz(0.05)."""
    model = NoiseModel(basis_gates=["cz", "rz", "sx", "rzz"])
    model.add_quantum_error(coherent_unitary_error(np.diag([1, np.exp(0.05j)])), "sx", [2])
    model.add_all_qubit_quantum_error(depolarizing_error(0.002, 2), "cz")
    return AerSimulator(noise_model=model)


def test_bad_pulses_are_not_blamed_on_a_gate():
    ideal = cz_layer(3, 6)
    found = qj.compare(measure(ideal, 400_000, 1, backend=bad_pulses()), ideal)
    assert found.pulse_errors == found.rotations != () and not found.faults
    headline, rows = found.summary()
    assert "coherent fault" not in headline and "cz 2, 3" not in headline + str(rows)
    assert found.gates[-1].qubits == (2, 3) and "qubit 2" in dict(rows)["Pulses"]


@pytest.mark.parametrize("gate", ["cz", "rzz", "haar"])
def test_a_turn_before_any_gate_is_put_down_to_pulses_and_a_coupling_is_not(gate):
    ideal = rzz_layer() if gate == "rzz" else cz_layer(1, 2)
    if gate == "haar":
        ideal.unitary(random_unitary(4, seed=3), [0, 1])
    turned = followed_by(QuantumCircuit(2), [("X", (0,), 0.12)]).compose(ideal)
    found = qj.compare(measure(turned, 300_000, 1), ideal)
    assert found.pulse_errors and not found.faults
    coupled = followed_by(turned, [("ZZ", (0, 1), 0.15)])
    found = qj.compare(measure(coupled, 300_000, 2), ideal)
    assert [fault.qubits for fault in found.faults] == [(0, 1)]


@pytest.mark.parametrize(
    "terms",
    [
        [("X", (0,), 0.8), ("ZZ", (0, 1), 0.15)],
        [("X", (0,), 0.8), ("Y", (2,), -1.2), ("ZZ", (0, 2), 0.15)],
        [("XY", (0, 1), 1.0), ("ZZ", (1, 2), 0.15)],
    ],
)
def test_large_and_small_angles_share_one_exponent(terms):
    ideal = cz_layer(1, 3)
    record = measure(followed_by(ideal, terms), 400_000, 1)
    assert_angles(qj.compare(record, ideal).rotations, terms, within=0.04)
    single = [qj.rotation_angle(record, ideal, label, qubits) for label, qubits, _ in terms]
    assert_angles(single, terms, within=0.04)


def coupled_line(angles):
    circuit = QuantumCircuit(len(angles) + 1)
    for qubit, angle in enumerate(angles):
        circuit.rzz(angle, qubit, qubit + 1)
    return circuit, [("ZZ", (qubit, qubit + 1), angle) for qubit, angle in enumerate(angles)]


def test_large_couplings_along_a_line_all_get_their_angles():
    faulty, terms = coupled_line([0.3, 1.5, 1.2, 0.6, 1.56, 1.4, 0.9])
    found = qj.compare(measure(faulty, 100_000, 1), QuantumCircuit(8))
    assert_angles(found.rotations, terms, within=0.07)
    assert not found.unresolved


@pytest.mark.parametrize("case", ["hidden by their neighbours", "not commuting", "three qubits"])
def test_angles_that_cannot_be_told_are_said_to_be(case):
    ideal = QuantumCircuit(4)
    if case == "hidden by their neighbours":
        faulty, _ = coupled_line([1.56] * 3)
        faulty.rzz(1.56, 3, 0)
    elif case == "not commuting":
        faulty = followed_by(ideal, [("XX", (0, 1), 1.2), ("ZZ", (1, 2), 1.2)])
    else:
        faulty = followed_by(ideal, [("XYZ", (0, 1, 2), 0.9)])
    found = qj.compare(measure(faulty, 60_000, 1), ideal)
    assert not found.rotations and {0, 1, 2} <= set(found.unresolved)
    assert "too large or too wide" in found.summary()[0]


@pytest.mark.parametrize("strength", [0.3, 1.0])
def test_depolarising_is_incoherent(strength):
    ideal, error = cz_layer(3, 6), depolarizing_error(strength, 2).to_quantumchannel()
    noisy = ideal.copy()
    noisy.append(error.to_instruction(), [2, 3])
    found = qj.compare(measure(noisy, 30_000, 1), ideal)
    worst = found.gates[0]
    assert abs(worst.incoherent - 15 / 16 * strength) < 4 * worst.std_error
    assert not found.unresolved and "Scrambled" not in repr(found)
    assert "Noisiest: cz 2, 3, incoherent" in found.summary()[0]


def test_only_a_significant_loss_is_among_the_worst():
    ideal = cz_layer(1, 2)
    found = qj.compare(measure(ideal, 2000, 1), ideal)
    negative = replace(found.gates[0], infidelity=-0.008, std_error=0.01, coherent=0.002)
    assert "Worst" not in repr(replace(found, gates=(negative,)))


def test_a_broken_gate_is_labelled_and_flattens_no_other():
    ideal = cz_layer(3, 6)
    noisy = followed_by(ideal, [("ZZ", (0, 1), 0.3)])
    noisy.append(depolarizing_error(1, 2).to_quantumchannel().to_instruction(), [2, 3])
    found = qj.compare(measure(noisy, 30_000, 1), ideal)
    (bars,) = pictures.infidelities(found).axes
    assert bars.get_xlim()[1] < 0.05 and "off the scale: 0.9" in bars.texts[0].get_text()
    texts = [text.get_text() for text in pictures.faults(found).axes[0].texts]
    assert any(text.startswith("cz 2, 3: loss 0.9") for text in texts)


def test_a_calibrated_infidelity_says_that_it_leaves_out_flips_in_preparation():
    ideal = cz_layer(1, 2)
    record = badly_started(ideal, 0.01, 200_000, 1)
    calibrated, raw = qj.compare(record, ideal), qj.compare(record.raw, ideal)
    assert abs(calibrated.gates[0].infidelity) < 4 * calibrated.gates[0].std_error < 0.01
    assert "not flips in preparation" in dict(calibrated.summary()[1])["Includes"]
    exact = 1 - ((1 + 3 * 0.98) / 4) ** 2
    assert abs(raw.gates[0].infidelity - exact) < 4 * raw.gates[0].std_error
    assert dict(raw.summary()[1])["Includes"].startswith("preparation and readout error")


def graph_state(edges):
    circuit = QuantumCircuit(1 + max(map(max, edges)))
    circuit.h(circuit.qubits)
    for edge in edges:
        circuit.cz(*edge)
    return circuit


def test_a_flipped_stabilizer_blames_its_own_qubit_in_a_heavy_hex_graph_state():
    graph = CouplingMap.from_heavy_hex(7, bidirectional=False)
    ideal = graph_state(graph.get_edges())
    degrees = np.bincount(np.ravel(graph.get_edges()))
    qubit = int(np.flatnonzero(degrees == 3)[10])
    faulty = ideal.copy()
    faulty.z(qubit)
    found = qj.compare(qj.measure_state(faulty, 50_000, seed=1), ideal, max_work=1e9)
    assert (found.support, found.alternatives) == ((qubit,), ())
    assert found.terms[0].value == pytest.approx(-2, abs=0.05)


def test_heavy_terms_are_tested_between_records_and_unmatched_ones_are_counted():
    ideal = graph_state([(0, leaf) for leaf in range(1, 6)])
    ideal.s(0)  # So that the stabilizer has a Y.
    faulty = ideal.copy()
    faulty.z(0)
    today, yesterday = (qj.measure_state(c, 30_000, seed=s) for s, c in enumerate([faulty, ideal]))
    assert not qj.compare(today, yesterday, max_work=1).support
    assert len(qj.compare(today, yesterday, circuit=ideal, max_work=1).support) == 1
    wide = graph_state([(0, leaf) for leaf in range(1, 14)])
    found = qj.compare(qj.measure_state(wide, 3000, seed=1), wide, max_work=1)
    assert found.num_untested == 1 and "too few shots" in found.summary()[0]


@pytest.mark.parametrize("shots_per_setting", [1, 20])
def test_changes_between_two_runs_come_in_radians(shots_per_setting, tmp_path):
    ideal = cz_layer(2, 6)
    steady = followed_by(ideal, [("ZZ", (0, 1), 0.1), ("X", (4,), 0.9)])
    steady.append(depolarizing_error(0.04, 2).to_quantumchannel().to_instruction(), [2, 3])
    changes = [("ZZ", (0, 1), 0.08), ("YY", (3, 5), -0.12)]
    changed = followed_by(steady, changes)
    today, yesterday, again = (
        measure(circuit, 200_000, seed, shots_per_setting=shots_per_setting)
        for seed, circuit in enumerate([changed, steady, steady])
    )
    found = qj.compare(today, yesterday, circuit=ideal)
    assert_angles(found.rotations, changes, within=0.07)
    assert found.summary()[0].startswith("2 coherent changes")
    gate = next(gate for gate in found.gates if gate.qubits == (0, 1))
    assert abs(gate.infidelity - (np.sin(0.09) ** 2 - np.sin(0.05) ** 2)) < 4 * gate.std_error
    assert all(abs(gate.incoherent) < 4.5 * gate.std_error for gate in found.gates)
    assert qj.compare(again, yesterday, circuit=ideal).summary()[0] == "No difference found."
    found.save(tmp_path / "found.json")
    assert repr(qj.load_result(tmp_path / "found.json")) == repr(found)


def test_a_large_change_is_net_of_the_earlier_error():
    ideal = QuantumCircuit(3)
    today, yesterday = (
        measure(followed_by(ideal, [("XZ", (0, 2), angle)]), 60_000, seed)
        for seed, angle in enumerate([1.5, 0.3])
    )
    found = qj.compare(today, yesterday, circuit=ideal)
    assert_angles(found.rotations, [("XZ", (0, 2), 1.2)], within=0.08)
    with pytest.raises(ValueError, match="for two records"):
        qj.compare(today, ideal, circuit=ideal)
    with pytest.raises(ValueError, match="must be a QuantumCircuit"):
        qj.compare(today, yesterday, circuit=today)


def test_the_record_remembers_mixed_qubits_and_dropped_inputs():
    ideal = cz_layer(2, 5)
    state = qj.measure_state(ideal, 5000, mixed=[1, 4], seed=1)
    assert qj.compare(state, ideal, max_work=1e9).support == ()
    assert qj.compare(state, ideal, mixed=[2], max_work=1e9).support == (2,)
    ends = {"inputs": [0, 2, 3], "outputs": range(5)}
    mixed = qj.measure_channel(ideal, 20_000, mixed=[1], seed=1, **ends)
    for record in (mixed, measure(ideal, 20_000, 2).select(inputs=[0, 2, 3])):
        found = qj.compare(record, ideal, max_work=1e10)
        assert (found.support, found.open_outputs) == ((), (0, 1, 4))


@pytest.mark.parametrize("seed", range(3))
def test_the_product_of_signs_is_the_matrix_product(seed):
    rng = np.random.default_rng(seed)
    rows, columns, depth = rng.integers(1, 600, 3)
    signs = rng.integers(-1, 2, (rows, depth)) * (rng.random((rows, depth)) < rng.random())
    right, out = rng.integers(-2, 3, (columns, depth)), np.ones((rows, columns), np.float32)
    add_sign_product(signs.astype(np.float32), right.astype(np.float32), out)
    assert np.array_equal(out, 1 + signs @ right.T)


def test_the_command_gives_changes_between_two_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    ideal = cz_layer(1, 2)
    qasm2.dump(ideal, "ideal.qasm")
    for seed, (name, angle) in enumerate([("yesterday", 0.2), ("today", 0.26)]):
        measure(followed_by(ideal, [("ZZ", (0, 1), angle)]), 400_000, seed).save(f"{name}.npz")
    assert main(["compare", "today.npz", "yesterday.npz", "--circuit", "ideal.qasm", "--json"]) == 0
    (change,) = json.loads(capsys.readouterr().out)["rotations"]
    assert change["label"] == "ZZ" and abs(change["angle"] - 0.06) < 4 * change["std_error"] < 0.03


def test_influences_hold_if_the_calibrated_error_is_in_the_start():
    """A CZ gives each output 3 from its own input, and 2 from the other."""
    found = qj.learn_layer(badly_started(cz_layer(1, 2), 0.03, 400_000, 1))
    low, high = found.influences.interval(0.9999)
    exact = np.array([[3, 2], [2, 3]])
    assert (found.influences.value[0, 1] < 1.9) and (low <= exact).all() and (exact <= high).all()
    assert (found.upper_limits >= exact).all()


@pytest.mark.parametrize("first_angle", [0, 0.06])
def test_a_step_in_an_angle_is_named_with_its_place(first_angle):
    ideal = cz_layer(2, 5)
    early, late = ideal.copy(), ideal.copy()
    early.rzz(first_angle, 1, 4)
    late.rzz(0.06, 1, 4)
    found = qj.compare(measure(early, 300_000, 1) + measure(late, 300_000, 2), ideal)
    assert [(each.label, each.qubits) for each in found.rotations] == [("ZZ", (1, 4))]
    assert bool(found.consistency) == bool(first_angle)
    if not first_angle:
        assert "qubits 1, 4 changed near shot 300,000" in str(found)
