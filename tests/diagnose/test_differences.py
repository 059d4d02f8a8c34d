"""States, samples and channels against records and circuits."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.quantum_info import (
    Operator,
    SparsePauliOp,
    Statevector,
    process_fidelity,
    random_unitary,
)

import qiskit_junta as qj
from qiskit_junta.diagnose.support import cover
from qiskit_junta.diagnose.two_sample import Observed, margins
from qiskit_junta.plot import layers as pictures
from tests.layers import cz_layer, ghz_among_idle, measure


def test_one_bad_qubit_does_not_implicate_its_partners():
    ideal = ghz_among_idle(30, 6)
    faulty = ideal.copy()
    faulty.rx(0.6, 3)
    record = qj.measure_state(faulty, 10_000, seed=1)
    shuffled = qj.measure_state(ideal, 15_000, qubits=range(29, -1, -1), seed=2)
    for reference in (ideal, shuffled):
        found = qj.compare(record, reference, max_work=1e10)
        assert (found.support, found.alternatives) == ((3,), ())
        assert min(len(term.qubits) for term in found.terms) == 2


def test_terms_are_record_minus_reference():
    ideal, faulty = QuantumCircuit(3), QuantumCircuit(3)
    ideal.unitary(random_unitary(4, seed=1), [0, 2])
    faulty.unitary(random_unitary(4, seed=2), [0, 2])
    found = qj.compare(qj.measure_state(faulty, 20_000, seed=1), ideal)
    assert found.support == (0, 2) and len(found.terms) > 8
    for term in found.terms:
        pauli = SparsePauliOp.from_sparse_list([(term.label, term.qubits, 1)], 3)
        ours, theirs = (Statevector(c).expectation_value(pauli).real for c in (faulty, ideal))
        assert abs(term.value - (ours - theirs)) < 4.5 * term.std_error


def test_a_fault_in_a_bell_pair_could_be_on_either_qubit():
    ideal = ghz_among_idle(4, 2)
    faulty = ideal.copy()
    faulty.z(1)
    found = qj.compare(qj.measure_state(faulty, 2000, seed=1), ideal)
    assert (found.support, found.alternatives) == ((0,), ((0, 1),))


def test_covers_touch_everything_and_have_nothing_to_spare():
    rng = np.random.default_rng(0)
    for _ in range(200):
        sets = [frozenset(rng.integers(9, size=rng.integers(1, 4)).tolist()) for _ in range(8)]
        chosen = set(cover(zip(sets, rng.random(8) + 0.1, strict=True)).qubits)
        assert all(qubits & chosen for qubits in sets)
        assert all(any(qubits & chosen == {qubit} for qubits in sets) for qubit in chosen)


def test_samples_follow_the_circuits_classical_bits():
    circuit = QuantumCircuit(3, 3)
    circuit.h(0)
    circuit.cx(0, 1)
    circuit.measure([0, 1, 2], [2, 1, 0])
    rng = np.random.default_rng(0)
    coin = rng.integers(2, size=5000)
    clean = np.column_stack([0 * coin, coin, coin])
    assert qj.compare(qj.Samples(clean), circuit).support == ()
    flipped = qj.Samples(clean ^ (rng.random((5000, 3)) < [0.02, 0, 0]))
    assert (
        qj.compare(flipped, circuit).support
        == qj.compare(flipped, qj.Samples(clean)).support
        == (0,)
    )
    small = qj.compare(flipped, circuit, min_effect=0.1)
    assert not small.support and len(small.small_terms)


def test_calibrated_values_beyond_1_are_no_difference():
    """The true value is 0.98. With a readout factor of 0.9, 60 signs all agree 3% of the time."""
    lucky = qj.Shadow([[2]] * 60, [[0]] * 60, calibration=qj.Calibration((100,), 2000))
    exact = qj.Shadow([[2]] * 1000, [[0]] * 990 + [[1]] * 10)
    assert qj.compare(lucky, exact).support == qj.compare(exact, lucky).support == ()


def test_the_evidence_is_the_least_exponent_over_all_true_values():
    rng, size = np.random.default_rng(0), 300

    def side():
        means, shrinks = rng.uniform(-1, 1, size), rng.uniform(0.3, 1, size)
        counts, slack = rng.uniform(10, 1000, size), rng.uniform(0, 0.9, size)
        bounds = shrinks * (1 - slack), shrinks * (1 + slack)
        return Observed(means / shrinks, 1 / counts**0.5, means, counts, *bounds)

    first, second = side(), side()
    signs = np.where(first.values > second.values, 1, -1)
    grid = np.linspace(-1, 1, 401)[:, None] * np.ones(size)
    least = np.min(
        [first.chernoff_exponent(v, signs) + second.chernoff_exponent(v, -signs) for v in grid],
        axis=0,
    )
    found = margins(first, second, np.ones(size))
    assert (found <= np.maximum(1, least / (1 + np.log(3)) * 1.001)).all()


def test_the_summary_does_not_pad_terms_with_idle_qubits():
    ideal = ghz_among_idle(8, 3)
    faulty = ideal.copy()
    faulty.rx(0.6, 1)
    found = qj.compare(qj.measure_state(faulty, 20_000, seed=1), ideal)
    assert any(max(term.qubits) > 2 for term in found.terms)
    *lines, rest = dict(found.summary()[1])["Terms"].splitlines()
    assert {line.split(" = ")[0] for line in lines[:2]} == {"Z0 Y1", "Y1 Z2"}
    assert all(int(factor[1:]) < 3 for line in lines for factor in line.split(" = ")[0].split())
    assert rest == f"... and {len(found.terms) - len(lines)} more"


def test_a_lossy_gate_is_not_called_no_difference():
    ideal = QuantumCircuit(2)
    ideal.cz(0, 1)
    record = qj.measure_channel(ideal, 2000, inputs=[0, 1], outputs=[0, 1], seed=1)
    found = qj.compare(record, ideal)
    assert found.summary()[0] == "No difference found."
    lossy = replace(found, gates=(replace(found.gates[0], infidelity=0.01, std_error=0.002),))
    assert lossy.summary()[0].endswith("Worst: cz 0, 1: infidelity 0.0100 +- 0.0020.")


def test_a_difference_that_only_a_triple_shows():
    bits = np.random.default_rng(0).integers(2, size=(2, 3000, 20))
    bits[0, :, 7] = bits[0, :, 2] ^ bits[0, :, 11]
    found = qj.compare(*map(qj.Samples, bits))
    assert [term.qubits for term in found.terms] == [(2, 7, 11)] and len(found.support) == 1


def noisy_shadow(rng, settings, shots, flip, odds):
    """Qubits 0 and 1 are in 0, and the others share a coin that each setting freezes."""
    bases = rng.choice(3, (settings, 5), p=odds).repeat(shots, axis=0)
    coins = (rng.random((settings, 1)) < 0.1).repeat(shots, axis=0) & (np.arange(5) > 1)
    bits = np.where(bases == 2, coins, rng.integers(2, size=bases.shape))
    calibration = qj.Calibration(tuple(rng.binomial(2000, flip, 5)), 2000) if flip else None
    groups = np.arange(settings).repeat(shots) if shots > 1 else None
    bits ^= rng.random(bases.shape) < flip
    return qj.Shadow(bases, bits, groups=groups, calibration=calibration)


@pytest.mark.parametrize(("settings", "shots"), [(20_000, 1), (30, 1), (40, 100), (1500, 10)])
def test_false_differences_stay_within_delta(settings, shots):
    """The two records have different sizes, plans and readout errors."""
    rng, alarms = np.random.default_rng(0), 0
    for _ in range(25):
        first = noisy_shadow(rng, settings, shots, 0.08, [0.1, 0.1, 0.8])
        second = noisy_shadow(rng, 2 * settings, shots, 0, [1 / 3] * 3)
        alarms += bool(qj.compare(first, second, delta=0.1).support)
    assert alarms <= 6  # At a rate of 0.1, more has a chance of 1%.


def test_two_channel_records():
    ideal = cz_layer(4, 10)
    faulty = ideal.copy()
    faulty.rz(0.4, 2)  # Shows only in terms on an output and two inputs.
    before, after, again = (measure(c, 30_000, s) for s, c in enumerate([ideal, faulty, ideal]))
    assert qj.compare(after, before, max_work=1e10).support == (2,)
    assert qj.compare(again, before, max_work=1e10).support == ()


def test_a_hidden_unitary_is_found_and_learned():
    unitary, circuit = random_unitary(4, seed=3), QuantumCircuit(20)
    circuit.unitary(unitary, [4, 17])
    record = measure(circuit, 60_000, 1)
    support = qj.compare(record, QuantumCircuit(20)).support
    assert support == (4, 17)
    channel = qj.learn_channel(record.select(inputs=support, outputs=support))
    assert process_fidelity(channel.choi, Operator(unitary)) > 0.97


def test_comparisons_save_and_plot(tmp_path):
    faulty = cz_layer(2, 5)
    faulty.rzz(0.3, 0, 4)
    state = qj.measure_state(ghz_among_idle(5, 3), 1000, seed=1)
    results = [qj.compare(measure(faulty, 10_000, 1), cz_layer(2, 5)), qj.compare(state, faulty)]
    for found in results:
        found.save(tmp_path / "found.json")
        loaded = qj.load_result(tmp_path / "found.json")
        assert (repr(loaded), loaded.faults, loaded.gates) == (
            repr(found),
            found.faults,
            found.gates,
        )
    for found, edges in itertools.product(results, [None, list(itertools.pairwise(range(5)))]):
        figure = pictures.comparison_overview(found, edges)
        assert {"0"} <= {text.get_text() for text in figure.axes[0].texts}


def test_mismatched_references_are_refused():
    shadow = qj.measure_state(QuantumCircuit(3), 10, seed=1)
    unread = QuantumCircuit(2, 2)
    unread.measure(0, 0)
    for call, message in [
        (lambda: qj.compare(shadow, shadow.select([0, 1])), "different qubits"),
        (lambda: qj.compare(shadow, qj.Samples([[0, 0, 0]])), "another Shadow"),
        (lambda: qj.compare(QuantumCircuit(3), shadow), "not a QuantumCircuit"),
        (lambda: qj.compare(shadow, shadow, mixed=[0]), "mixed"),
        (lambda: qj.compare(shadow, shadow, delta=2), "delta"),
        (lambda: qj.compare(qj.Samples([[0, 0]]), unread), "no final measurement"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
