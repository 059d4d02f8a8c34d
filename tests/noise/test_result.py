"""What a ``LayerNoise`` hands back: exports, rows, files, pictures and the command."""

import numpy as np
import pytest
from qiskit import QuantumCircuit, qasm3
from qiskit.quantum_info import PTM, Clifford, Operator, SuperOp, pauli_basis
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, depolarizing_error

import qiskit_junta as qj
from qiskit_junta.cli import main
from tests.noise.cases import cz_layer, errors, named

LAYER = cz_layer(3)
ANGLES = {("ZZ", (1, 2)): 0.03, ("XY", (0, 2)): -0.02, ("Y", (2,)): 0.02}
RATES = {("ZZ", (0, 1)): 2e-3, ("ZX", (0, 2)): 1e-3, ("Y", (2,)): 1e-3}


@pytest.fixture(scope="module")
def found():
    record = qj.measure_noise(LAYER, 400_000, inject=errors(3, ANGLES, RATES), seed=1)
    return qj.learn_noise(record)


def transfer(circuit):
    return PTM(SuperOp(circuit)).data.real


def test_the_twin_is_the_planted_channel_and_aer_runs_it(found):
    twin = found.to_circuit()
    assert abs(transfer(twin) - transfer(errors(3, ANGLES, RATES))).max() < 0.002
    twin.measure_all()
    assert AerSimulator().run(twin, shots=10).result().success


@pytest.mark.parametrize("gate", ["cz", "ecr"])
def test_the_twin_leaves_out_the_errors_of_the_twirls_pulses(gate):
    model, layer = NoiseModel(), QuantumCircuit(2)
    getattr(layer, gate)(0, 1)
    model.add_all_qubit_quantum_error(depolarizing_error(0.004, 2), gate)
    model.add_all_qubit_quantum_error(depolarizing_error(0.001, 1), "sx")
    record = qj.measure_noise(layer, 200_000, backend=AerSimulator(noise_model=model), seed=1)
    found = qj.learn_noise(record)
    # Of the 15 Paulis, 12 act on each qubit, and the twirl has two pulses there.
    for twirled, exact in ((False, 0.004), (True, 0.004 + 0.001 * 2 * 2 * 12 / 15)):
        decays = 1 - transfer(found.to_circuit(twirled=twirled)).diagonal()[1:]
        assert decays.mean() == pytest.approx(exact, abs=4e-4)


@pytest.mark.parametrize("corrected", [False, True])
def test_the_map_has_the_learnable_fidelities_of_the_twirled_layer(found, corrected):
    exact = transfer(errors(3, {} if corrected else ANGLES, RATES)).diagonal()
    noise, paulis = found.to_pauli_lindblad_map(corrected=corrected), pauli_basis(3)
    generators = noise.generators().to_pauli_list()
    learned = np.exp([-2 * generators.anticommutes(pauli) @ noise.rates for pauli in paulis])
    labels = [pauli.lstrip("-") for pauli in paulis.evolve(Clifford(LAYER)).to_labels()]
    images = [paulis.to_labels().index(label) for label in labels]
    assert learned * learned[images] == pytest.approx(exact * exact[images], abs=6e-4)


def test_a_map_for_a_box_is_on_its_qubits_in_their_order(found):
    terms = found.to_pauli_lindblad_map([2, 0], corrected=True).to_sparse_list()
    rates = {(label, tuple(qubits)): rate for label, qubits, rate in terms}
    assert rates["XZ", (0, 1)] == found.rate("ZX", [0, 2]).value
    assert rates["Z", (1,)] == pytest.approx(RATES["ZZ", (0, 1)], rel=0.1)


def test_the_correction_leaves_no_angle(found):
    left = Operator(errors(3, ANGLES).compose(found.correction())).data
    assert abs(left - np.eye(8)).max() < 0.002
    inject = errors(3, ANGLES, RATES).compose(found.correction())
    assert not qj.learn_noise(qj.measure_noise(LAYER, 100_000, inject=inject, seed=2)).rotations


def test_rows_and_lookups_agree(found):
    rows = {(row["label"], row["qubits"]): row for row in found.to_rows()}
    assert {term for term, row in rows.items() if row["angle_significant"]} == ANGLES.keys()
    assert rows["XY", (0, 2)]["angle"] == found.angle("YX", [2, 0]).value
    assert len(found.to_rows(far=True)) == 3 * 3 + 3 * 9
    assert found.inseparable("X", [0]) == [("XZ", (0, 1))]
    assert found.inseparable("ZZ", [0, 2]) == []


def test_it_is_saved_whole(found, tmp_path):
    found.save(tmp_path / "noise.json")
    loaded = qj.load_result(tmp_path / "noise.json")
    assert (repr(loaded), loaded.to_rows(far=True)) == (repr(found), found.to_rows(far=True))
    assert loaded.to_pauli_lindblad_map() == found.to_pauli_lindblad_map()
    assert transfer(loaded.to_circuit()) == pytest.approx(transfer(found.to_circuit()))


@pytest.mark.parametrize("coupling_map", [None, [[0, 1], [1, 2]]])
def test_the_picture_names_the_far_terms(found, coupling_map):
    figure = qj.plot.overview(found, coupling_map=coupling_map)
    texts = " ".join(text.get_text() for ax in figure.axes for text in ax.texts)
    assert "XY 0, 2: -0.0" in texts
    assert "ZX 0, 2: rate" in texts


def test_the_commands_measure_and_learn(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    inject = cz_layer(3, gates=0)
    inject.rzz(0.02, 0, 2)
    for name, circuit in {"layer.qasm": LAYER, "error.qasm": inject}.items():
        (tmp_path / name).write_text(qasm3.dumps(circuit))
    measure = "measure layer.qasm --noise --inject error.qasm --depths 0,8,32 --seed 1 -o run.npz"
    assert not main(measure.split())
    capsys.readouterr()
    assert not main(["noise", "run.npz", "--json", "--plot", "noise.png"])
    (tmp_path / "noise.json").write_text(capsys.readouterr().out)
    assert named(qj.load_result("noise.json").rotations) == {("ZZ", (0, 2))}
    assert main(["noise", "layer.qasm"])
    assert "--noise" in capsys.readouterr().err
    assert main(["measure", "layer.qasm", "--depths", "0,2", "-o", "other.npz"])
    assert "--depths does not apply" in capsys.readouterr().err
