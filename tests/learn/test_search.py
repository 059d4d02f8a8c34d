"""What a search reports, and what it says that it could have seen."""

import numpy as np
import pytest
from qiskit import QuantumCircuit
from scipy.stats import binom

import qiskit_junta as qj
from qiskit_junta.search import driver
from tests.reference import pauli_state, planted, planted_arrays, planted_bits
from tests.registers import BELL


def test_shots_sorted_within_their_groups_give_the_same_as_shuffled_ones():
    false = 0
    for seed in range(30):
        rng, groups = np.random.default_rng(seed), np.arange(2000) // 2
        bases, bits = planted_arrays({(0, 1): BELL}, 5, 1000, seed)
        bases, bits = bases[groups], bits[groups]
        bits[:, 2:] = rng.integers(2, size=(2000, 3))
        shadow = qj.Shadow(bases, bits, groups=groups)
        by_outcome = qj.learn_junta_state(shadow[np.lexsort([*bits.T, groups])], 2)
        assert by_outcome.relevance.tolist() == qj.learn_junta_state(shadow, 2).relevance.tolist()
        false += bool(by_outcome.left_out) or by_outcome.qubits != (0, 1)
    assert false <= binom.isf(1e-4, 30, 0.01)


def test_skewed_group_sums_are_no_evidence():
    """Z is -1 in one setting of 32, and 1/31 in the others, so that it is 0 on average."""
    false = 0
    for seed in range(100):
        rng = np.random.default_rng(seed)
        ones = np.where(rng.random(40) < 1 / 32, 1, 15 / 31).repeat(10_000)
        bits = (rng.random(len(ones)) < ones)[:, None]
        shadow = qj.Shadow(np.full(bits.shape, 2), bits, groups=np.arange(len(ones)) // 10_000)
        false += len(qj.scan(shadow, 1))
    assert false <= binom.isf(1e-4, 100, 0.01)


def test_a_term_that_could_not_have_shown_is_not_called_checked():
    state = qj.learn_junta_state(
        planted({(0, 1): BELL, (2, 3, 4, 5): pauli_state("ZZZZ")}, 8, 2000), 2
    )
    assert [cover.any_above is None for cover in state.coverage] == [False, False, False, True]
    assert "weight 4: too few shots match" in repr(state)


def test_a_term_that_was_never_measured_is_named():
    bases, bits = planted_arrays({(0, 1): BELL}, 4, 20_000, seed=0)
    bases[:, 3] = bases[:, 2]
    state = qj.learn_junta_state(qj.Shadow(bases, bits), 2)
    pairs = state.coverage[1]
    assert (pairs.any_above, pairs.never_measured) == (None, "X2 Y3")
    assert "never measured, such as X2 Y3" in " ".join(repr(state).split())


def test_a_term_of_the_stated_size_does_show():
    size = qj.learn_junta_state(planted({}, 6, 3000), 2).coverage[1].any_above
    hidden = {(1, 4): pauli_state("XY", size)}
    found = sum(
        qj.learn_junta_state(planted(hidden, 6, 3000, s), 2).qubits == (1, 4) for s in range(30)
    )
    assert found >= binom.ppf(1e-4, 30, 0.98)


def test_too_few_shots_are_no_finding():
    counts = {"01" * 28: 20}
    assert repr(qj.learn_junta_distribution(counts, max_work=1e9)).startswith("Too few shots")
    assert repr(qj.learn_clusters(counts, max_work=1e9)).startswith("Too few shots")


def test_entangled_qubits_that_mostly_read_zero_are_not_called_idle():
    circuit = QuantumCircuit(30)
    circuit.ry(0.5, 22)
    circuit.cx(22, 25)
    state = qj.learn_junta_state(qj.measure_state(circuit, 20_000, seed=1), 3, delta=1e-4)
    rows = dict(state.summary()[1])
    assert (rows["Correlated"], rows["Near 0"]) == ("qubits 22, 25", "qubits 0-21, 23, 24, 26-29")
    assert "learn_clusters" in rows["Next"]


@pytest.mark.parametrize("quantum", [False, True])
def test_a_screen_finds_a_strong_parity_where_the_full_scan_does_not_fit(monkeypatch, quantum):
    monkeypatch.setattr(driver, "_WORTH_SCREENING", 0)
    support = (3, 8, 11, 19)
    if quantum:
        record = planted({support: pauli_state("XYZY")}, 20, 100_000)
        learn, max_work = qj.learn_junta_state, 3e8
    else:
        table = (np.bitwise_count(np.arange(16)) % 2 * 0.8 + 0.1) / 8
        record = planted_bits(table, support, 40, 100_000, 0)
        learn, max_work = qj.learn_junta_distribution, 6e7
    model = learn(record, 4, max_work=max_work, delta=1e-4)
    assert (model.support, model.checked_weight, model.complete) == (support, 3, True)


def test_a_screen_that_finds_nothing_claims_only_strong_terms(monkeypatch):
    monkeypatch.setattr(driver, "_WORTH_SCREENING", 0)
    table = (np.bitwise_count(np.arange(16)) % 2 * 0.06 + 0.47) / 8
    bits = planted_bits(table, (3, 8, 11, 19), 40, 100_000, 0)
    cut_short = qj.learn_junta_distribution(bits, 4, max_work=3.5e7, delta=1e-4)
    assert (cut_short.support, cut_short.complete, cut_short.error_bound) == ((), False, None)
    assert cut_short.coverage[3].screened
    assert cut_short.coverage[3].any_above > 0.06
    assert qj.learn_junta_distribution(bits, 4, max_work=1e9).support == (3, 8, 11, 19)


def test_scan_takes_a_channel():
    circuit = QuantumCircuit(3)
    circuit.s(1)
    record = qj.measure_channel(circuit, 5000, inputs=range(3), outputs=[1], seed=1)
    terms = {term.name: term.value for term in qj.scan(record, 2, delta=1e-6)}
    assert terms == {"X(in1) Y(out1)": 1, "Y(in1) X(out1)": 1, "Z(in1) Z(out1)": 1}
