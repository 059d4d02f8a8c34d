"""``learn_hamiltonian`` and its command, against matrix exponentials."""

import json

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit_aer.noise import depolarizing_error, phase_damping_error

import qiskit_junta as qj
from qiskit_junta.cli import main
from qiskit_junta.learn.circuits import evolution
from tests.fits import channel_record, evolved, heisenberg, operator_of

LOPSIDED = {("XY", (0, 3)): 0.7, ("Y", (1,)): -0.5, ("ZX", (1, 2)): 0.9, ("YZX", (0, 2, 3)): -0.6}


def scores(found, truth):
    assert found.passed
    assert {term[:2] for term in found.terms} == set(truth)
    return np.array([(term.value - truth[term[:2]]) / term.std_error for term in found.terms])


@pytest.fixture(scope="module")
def record():
    return evolved(LOPSIDED, 4, 0.3, 40_000, seed=1)


@pytest.fixture(scope="module")
def found(record):
    return qj.learn_hamiltonian({0.3: record})


def test_terms_of_any_letters_on_up_to_three_qubits(found):
    assert abs(scores(found, LOPSIDED)).max() < 4
    assert abs((found.operator - operator_of(LOPSIDED, 4)).simplify().coeffs).max() < 0.06


@pytest.mark.parametrize("error", [depolarizing_error(0.03, 1), phase_damping_error(0.05)])
def test_a_chain_is_fitted_beyond_first_order_under_noise(error):
    truth = heisenberg(4, 1, far=[(0, 3)])
    z = scores(qj.learn_hamiltonian({0.4: evolved(truth, 4, 0.4, 60_000, 1, error)}), truth)
    assert np.sqrt(np.mean(z**2)) == pytest.approx(1, abs=3.5 / np.sqrt(2 * len(z)))


def test_a_longer_time_sharpens_what_a_short_one_found(record, found):
    both = qj.learn_hamiltonian({1.2: evolved(LOPSIDED, 4, 1.2, 40_000, 2), 0.3: record})
    assert abs(scores(both, LOPSIDED)).max() < 4
    assert both.times == (0.3, 1.2)
    assert max(t.std_error for t in both.terms) < max(t.std_error for t in found.terms) / 2


def test_the_users_labels_in_any_order_with_repeated_settings():
    circuit = QuantumCircuit(30)
    circuit.rzx(2 * 4e5 * 1e-6, 27, 3)
    ends = {"inputs": [27, 9, 3], "outputs": [9, 3, 27]}
    record = qj.measure_channel(circuit, 50_000, shots_per_setting=100, seed=1, **ends)
    found = qj.learn_hamiltonian({1e-6: record})
    assert abs(scores(found, {("XZ", (3, 27)): 4e5})).max() < 4
    assert found.operator.num_qubits == 28


def test_idle_qubits_have_no_terms(tmp_path):
    found = qj.learn_hamiltonian({1: channel_record(QuantumCircuit(12), 5000, 1)})
    assert (found.terms, found.passed) == ((), True)
    assert not found.operator.simplify().coeffs.any()
    assert 0.02 < found.resolution < 0.2
    qj.plot.overview(found).savefig(tmp_path / "empty.png")


def test_an_evolution_that_is_too_long_is_in_the_headline():
    found = qj.learn_hamiltonian({6: evolved(heisenberg(6, 0), 6, 6, 3000, 1)})
    assert not found.passed
    assert repr(found).startswith("Not a fit")


def test_a_time_that_is_not_explained_is_left_out(record, found):
    other = evolved(heisenberg(4, 0), 4, 1, 2000, 1)
    both = qj.learn_hamiltonian({0.3: record, 0.6: other})
    assert (both.terms, both.too_long, both.passed) == (found.terms, (0.6,), False)
    assert "explains time 0.3, but not 0.6" in repr(both).splitlines()[0]


def test_an_evolution_past_the_limit_is_in_the_headline(monkeypatch):
    monkeypatch.setattr(evolution, "_MAX_TERMS", 64)
    found = qj.learn_hamiltonian({0.3: evolved(heisenberg(5, 0), 5, 0.3, 20_000, 1)})
    assert (found.terms, found.passed) == ((), False)
    assert "too long to follow" in repr(found).splitlines()[0]


def test_the_result_is_saved_drawn_and_tabulated(found, tmp_path):
    found.save(tmp_path / "found.json")
    loaded = qj.load_result(tmp_path / "found.json")
    assert (loaded.terms, repr(loaded)) == (found.terms, repr(found))
    assert list(loaded.to_rows()[0]) == ["label", "qubits", "value", "std_error"]
    assert "4 terms" in loaded._repr_html_()
    assert len(qj.plot.overview(loaded).axes[0].containers) == 4


def test_the_command_writes_terms_that_estimate_reads(record, found, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    record.save("a=b.npz")
    assert main(["hamiltonian", "0.3=a=b.npz", "-o", "h.txt", "--json", "--plot", "h.svg"]) == 0
    assert json.loads(capsys.readouterr().out)["terms"][0]["value"] == found.terms[0].value
    state = QuantumCircuit(4)
    state.rx(-np.pi / 2, 1)  # Y1 is 1, and every other term is 0.
    shadow = qj.measure_state(state, 2000, seed=1)
    shadow.save("state.npz")
    assert main(["estimate", "state.npz", "--hamiltonian", "h.txt"]) == 0
    assert f"{qj.expectation(shadow, found.operator).value:+.2f}"[:4] in capsys.readouterr().out


def test_the_command_writes_no_terms_that_fail(record, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    evolved(heisenberg(6, 0), 6, 6, 3000, 1).save("long.npz")
    for arguments, message in [
        (["6=long.npz", "-o", "h.txt"], "was not written"),
        (["long.npz"], "as in 0.3=run.npz"),
        (["1=long.npz", "1.0=long.npz"], "given twice"),
    ]:
        assert main(["hamiltonian", *arguments]) == 1
        assert message in capsys.readouterr().err
    assert not (tmp_path / "h.txt").exists()


@pytest.mark.parametrize(
    ("records", "message"),
    [
        (lambda record: record, "with its time"),
        (lambda record: {}, "with its time"),
        (lambda record: {0: record}, "positive number"),
        (lambda record: {np.nan: record}, "positive number"),
        (lambda record: {"1": record}, "positive number"),
        (lambda record: {1: qj.Shadow([[0]], [[0]])}, "Expected a ChannelShadow"),
        (lambda record: {1: record.select(outputs=[0])}, "same qubits"),
        (lambda record: {1: record[:5]}, "at least 20"),
        (lambda record: {1: channel_record(QuantumCircuit(201), 30, 1)}, "limit of 200"),
    ],
)
def test_bad_input_is_refused(record, records, message):
    with pytest.raises(ValueError, match=message):
        qj.learn_hamiltonian(records(record))
