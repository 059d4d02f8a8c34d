"""Supports past a dense table."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.quantum_info import DensityMatrix, Pauli, Statevector, partial_trace, random_statevector

import qiskit_junta as qj
from qiskit_junta.learn.junta.sparse_fit import grow_support
from qiskit_junta.paulis.algebra import fingerprints, multiply
from qiskit_junta.paulis.table import PauliTable, Z
from qiskit_junta.search.backgrounds.mixed import Mixed
from qiskit_junta.search.driver import Search
from qiskit_junta.search.steps import WorkBudget
from qiskit_junta.search.sweep import Hits
from tests import sparse_cases as cases
from tests.reference import planted, trace_distance

QUICK = {"delta": 1e-4, "max_work": 2e10}


def reloaded(model, folder):
    model.save(folder / "model.json")
    copy = qj.load_result(folder / "model.json")
    assert repr(copy) == repr(model)
    assert copy.spectrum.to_sparse_list() == model.spectrum.to_sparse_list()
    return copy


@given(st.lists(st.text("IXYZ", min_size=4, max_size=4), min_size=2, max_size=2))
def test_products_agree_with_qiskit(labels):
    def table(label):
        pairs = [(i, "XYZ".index(p)) for i, p in enumerate(label) if p != "I"]
        return PauliTable.from_rows([pairs])

    left, right = map(table, labels)
    expected = table(Pauli(labels[0]).dot(Pauli(labels[1])).to_label()[-4:])
    assert list(multiply(left, right)) == list(expected.canonical())
    assert fingerprints(left, 4) ^ fingerprints(right, 4) == fingerprints(expected, 4)


def test_the_address_function_from_classical_inputs(tmp_path):
    channel, places = cases.scattered_address(50, seed=2)
    channel["inputs"] = range(49, -1, -1)
    record = qj.measure_channel(**channel, snapshots=10_000, plan=qj.classical_plan(), seed=1)
    learned = reloaded(qj.learn_channel(record, **QUICK), tmp_path)
    assert (learned.inputs, learned.is_sparse) == (tuple(sorted(places)), True)
    inputs = np.random.default_rng(0).integers(2, size=(2**11, 50))
    inputs[:, places] = cases.all_inputs(11)
    assert np.array_equal(learned.predict(inputs).round(), cases.address_table(3))
    in_order = inputs[:, learned.inputs] @ 2 ** np.arange(11)
    assert np.array_equal(learned.truth_table[in_order], cases.address_table(3))
    error = cases.boolean_error(learned, cases.address_table(3), places) ** 0.5
    assert error < learned.output_paulis["Z"].error_bound < 0.8
    assert learned.prediction_bound < 0.12
    assert "not projected" in " ".join(str(learned).split())
    with pytest.raises(ValueError, match="Ask for the marginal on fewer inputs"):
        _ = learned.choi


@pytest.mark.parametrize(("shape", "tolerance"), [((2, 3), 0.02), ((6, 2), 0.03)])
def test_the_influences_of_tribes(shape, tolerance):
    table, places = cases.tribes_table(*shape), list(range(shape[0] * shape[1]))
    record = cases.boolean_record(table, places, len(places), 10**6, seed=3)
    learned = qj.learn_channel(record, **QUICK)
    assert cases.boolean_error(learned, table, places) < 0.238 / 2
    for estimate, exact in zip(
        learned.influences.values(), cases.influences_of(table), strict=True
    ):
        assert abs(estimate.value - exact) < min(tolerance, 4 * estimate.std_error)


def test_a_random_output_is_not_rounded_to_a_function():
    """It copies one of 7 inputs at random. Majority has the same terms of weight 1, and others."""
    rng = np.random.default_rng(1)
    bases, bits = rng.integers(3, size=(100_000, 8)), rng.integers(2, size=(100_000, 8))
    shots, chosen = np.arange(100_000), rng.integers(7, size=100_000)
    copied = (bases[shots, chosen] == 2) & (bases[:, 7] == 2)
    bits[copied, 7] = bits[shots, chosen][copied]
    learned = qj.learn_channel(qj.ChannelShadow(bases, bits, inputs=range(7), outputs=[7]), **QUICK)
    assert learned.output_paulis["Z"].held == pytest.approx(1 / 7, abs=0.035)  # Five sigma.


def test_a_wire_among_several_outputs_has_influence_3():
    record = qj.measure_channel(
        QuantumCircuit(3), 50_000, inputs=range(3), outputs=range(3), seed=1
    )
    learned = qj.learn_channel(record, **QUICK)
    for qubit, estimate in learned.influences.items():
        assert 3 - 4 * estimate.std_error < estimate.value <= 3
        assert learned.influences_on((qubit + 1) % 3)[qubit].value < 0.15
    with pytest.raises(ValueError, match="needs one output"):
        learned.predict("000")


def test_product_inputs_and_marginals_of_a_quantum_channel():
    circuit = QuantumCircuit(5)
    circuit.s(0)
    for qubit in range(1, 5):
        circuit.crx(0.9, qubit, 0)
    circuit.ry(0.7, 0)
    record = qj.measure_channel(circuit, 300_000, inputs=range(5), outputs=[0], seed=1)
    learned = qj.learn_channel(record, **QUICK)
    assert learned.is_sparse
    assert learned.choi.is_cptp()
    factors = [Statevector.from_label("r"), *(random_statevector(2, seed=s) for s in range(4))]
    whole = factors[4] ^ factors[3] ^ factors[2] ^ factors[1] ^ factors[0]
    for given_state, state in [
        (factors, whole),
        (whole, whole),
        ("01+0r", Statevector.from_label("01+0r")),
    ]:
        exact = partial_trace(state.evolve(circuit), range(1, 5))
        assert trace_distance(learned.evolve(given_state), exact) < 0.2
    mixed = DensityMatrix(np.eye(8) / 8) ^ DensityMatrix.from_label("1r")
    exact = partial_trace(mixed.evolve(circuit), range(1, 5))
    output = DensityMatrix.from_label("r1").evolve(learned.marginal([1, 0]))
    assert trace_distance(output, exact) < 0.06


@pytest.mark.parametrize("seed", range(4))
def test_the_bound_without_a_promise_covers_what_the_model_lacks(seed):
    """On one input in 8 the output is flipped by a parity, which is too heavy to be seen."""
    inputs = cases.all_inputs(14)
    table = inputs[:, 0] & inputs[:, 1] ^ inputs[:, :3].all(axis=1) & inputs[:, 3:].sum(axis=1) % 2
    table ^= inputs[:, 3] & inputs[:, 4]
    record = cases.boolean_record(table, list(range(14)), 14, 100_000, seed)
    learned = qj.learn_channel(record, **QUICK)
    error = cases.boolean_error(learned, table, range(14)) ** 0.5
    assert 8**-0.5 < error < learned.output_paulis["Z"].error_bound < 1.2


def test_correlated_pairs(tmp_path):
    samples, pairs = cases.correlated_pairs(15, 60, 20_000, seed=1)
    learned = reloaded(qj.learn_junta_distribution(samples, **QUICK), tmp_path)
    assert (set(learned.support), learned.error_bound) == (set(pairs.flat), None)
    expected = np.kron([0.5, 0.5], [0.45, 0.05, 0.05, 0.45])
    assert learned.marginal([*pairs[0], pairs[1, 0]]) == pytest.approx(expected, abs=0.015)
    drawn = learned.sample(20_000, seed=1).bits
    assert np.mean(drawn[:, pairs[:, 0]] != drawn[:, pairs[:, 1]], axis=0) == pytest.approx(
        0.1, abs=0.02
    )
    entropy = 45 * np.log(2) - 15 * (0.1 * np.log(0.1) + 0.9 * np.log(0.9))
    fresh = cases.correlated_pairs(15, 60, 5000, seed=1)[0]
    assert -learned.log_probability(fresh).mean() == pytest.approx(entropy, abs=0.4)
    assert learned.to_state().expectation("ZZ", qubits=pairs[0]) == pytest.approx(0.8, abs=0.025)


@pytest.mark.parametrize("k", [None, 30])
def test_a_line_graph_state(k):
    shadow, line = cases.line_graph(30, 100, 20_000, seed=1)
    learned = qj.learn_junta_state(shadow, k, **QUICK)
    assert learned.qubits == tuple(sorted(line))
    assert learned.expectation(["ZYXYZ", "ZYYYZ", "IIIII"], qubits=line[5:10]) == pytest.approx(
        [-1, 0, 1], abs=0.1
    )
    circuit = QuantumCircuit(4)
    circuit.h(range(4))
    circuit.cz(range(3), range(1, 4))
    exact = partial_trace(Statevector(circuit), [3])
    assert learned.marginal(line[:3]).is_valid()
    assert trace_distance(learned.marginal(line[:3]), exact) < 0.05


def test_a_large_k_that_is_too_small_keeps_whole_pairs():
    samples, pairs = cases.correlated_pairs(15, 40, 5000, seed=2)
    learned = qj.learn_junta_distribution(samples, 26, **QUICK)
    assert (len(learned.support), len(learned.left_out)) == (26, 4)
    assert np.isin(pairs, learned.support).all(axis=1).sum() == 13


def test_thresholding_keeps_a_list_of_terms():
    parts = {(qubit,): DensityMatrix.from_label("r") for qubit in range(11)}
    shadow = planted(parts, 11, 3000)
    learned = qj.learn_junta_state(shadow, 11, method="threshold")
    assert (learned.is_sparse, learned.qubits) == (True, tuple(range(11)))
    papers_estimate = 3 * np.mean(shadow.bases[:, 4] == 1)
    assert {term.qubits: term.value for term in learned.spectrum}[4,] == pytest.approx(
        papers_estimate
    )
    assert learned.marginal([4]).is_valid()


def test_a_heavy_term_brings_in_a_bit_and_noise_does_not():
    """Where bit 40 is 1, the parity of bits 0 to 4 is free; where it is 0, that parity is even."""
    rng = np.random.default_rng(4)
    bits = rng.integers(2, size=(20_000, 60))
    bits[:, 0] = np.where(bits[:, 40], bits[:, 0], bits[:, 1:5].sum(axis=1) % 2)
    record = qj.Samples(bits)
    search = Search.of(record, 1e-4, WorkBudget(1e8, 0))
    background = Mixed(search, 60, 0, open_ended=True)
    search.run(background)
    findings = background.findings()
    heavy = PauliTable.from_rows([[(column, Z) for column in range(5)]])
    known = Hits(heavy, np.array([10_000]), np.array([20_000]))
    wider, _ = grow_support(replace(findings, found=tuple(range(5)), hits=known, scanned={}))
    assert set(wider.found) == {*range(5), 40}


def test_a_sparse_model_plots():
    samples, _ = cases.correlated_pairs(13, 30, 2000, seed=5)
    figure = qj.plot.overview(qj.learn_junta_distribution(samples, max_work=1e8))
    assert any("Sparse model" in ax.get_title() for ax in figure.axes)


def test_terms_that_no_list_could_hold_are_answered_from_the_shots(tmp_path):
    circuit = QuantumCircuit(100)
    circuit.x(41)
    shadow = qj.measure_state(circuit, 10_000, seed=1)
    learned = reloaded(qj.learn_junta_state(shadow, max_work=1e9), tmp_path)
    assert learned.expectation(["ZZZZ", "ZZIZ"], qubits=range(40, 44)) == pytest.approx(
        [-1, 1], abs=0.02
    )
    assert learned.marginal([41, 7, 90, 3]).probabilities()[1] > 0.9


def test_samples_of_a_wide_ghz_distribution():
    bits = np.random.default_rng(0).integers(2, size=(2000, 1)).repeat(30, axis=1)
    learned = qj.learn_junta_distribution(bits, max_work=1e8)
    ones = learned.sample(2000, seed=1).bits.sum(axis=1)
    assert np.isin(ones, [0, 30]).mean() > 0.99  # 2,000 shots cannot rule out a rarer string.
    assert np.mean(ones == 30) == pytest.approx(0.5, abs=4 * np.sqrt(0.5 / 2000))
    assert learned.log_probability("1" * 30) == pytest.approx(np.log(0.5), abs=0.12)
    assert learned.to_state().expectation(["ZZZZ", "XXXX"], qubits=range(4)) == pytest.approx(
        [1, 0], abs=0.01
    )


def test_two_parities_keep_their_joint_term():
    circuit = QuantumCircuit(10)
    circuit.cx(range(2, 6), 0)
    circuit.cx(range(6, 10), 1)
    record = qj.measure_channel(circuit, 50_000, inputs=range(2, 10), outputs=[1, 0], seed=1)
    assert qj.learn_channel(record, **QUICK).evolve("00010000").probabilities()[2] > 0.95
