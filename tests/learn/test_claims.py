"""A learned junta claims what the data have earned, and its advice works."""

import numpy as np
import pytest
from qiskit import QuantumCircuit

import qiskit_junta as qj
from tests import sparse_cases as cases
from tests.channels import EXACT, squared_distance
from tests.reference import planted


def words(model):
    return " ".join(str(model).split())


def test_one_biased_bit_earns_no_claim_on_the_others():
    rng = np.random.default_rng(0)
    bits = rng.integers(2, size=(20_000, 156))
    bits[:, 0] = rng.random(20_000) < 0.3
    bits[:, 14] = bits[:, 10:14].sum(axis=1) % 2
    learned = qj.learn_junta_distribution(bits, max_work=1e10)
    assert (learned.support, learned.error_bound) == ((0,), None)
    assert abs(learned.probabilities[1] - 0.3) < learned.marginal_bound < 0.03
    assert "none on the whole register" in words(learned)
    assert "give k. To search further, raise max_work" in words(learned)


def test_giving_k_earns_the_bound_as_advised():
    junta = qj.random_junta(8, 2, seed=1)
    shadow = planted({junta.qubits: junta.density_matrix}, 8, 20_000)
    assert qj.learn_junta_state(shadow).error_bound is None
    learned = qj.learn_junta_state(shadow, 2)
    assert junta.distance(learned) < learned.error_bound < 0.2
    assert 0 < learned.typical_error < learned.error_bound


def test_a_deep_circuit_gets_no_bound_below_its_error():
    """The weight of its true terms is at least 1, since the output is the only clean qubit."""
    circuit, inputs, output = qj.qac0.random_circuit(30, 18, 3, (2, 3), seed=2)
    record = qj.measure_channel(circuit, 200_000, inputs=inputs, outputs=[output], seed=1)
    learned = qj.learn_channel(record, max_work=1e10)
    held, bounds = np.transpose(list(learned.output_paulis.values()))
    least_error = 1 - np.sqrt(held.sum())  # By the triangle inequality.
    assert np.linalg.norm(bounds) > max(least_error, 0.6)
    assert learned.error_bound is None
    assert "assuming" not in words(learned)


@pytest.mark.parametrize("name", ["Toffoli", "S"])
def test_a_channel_that_holds_its_weight_needs_no_k(name):
    circuit, inputs, output, terms = EXACT[name]
    record = qj.measure_channel(circuit, 200_000, inputs=inputs, outputs=[output], seed=1)
    learned = qj.learn_channel(record)
    assert squared_distance(learned, terms) ** 0.5 < learned.error_bound < 3**0.5
    assert "whatever the channel" in words(learned)
    for letter, (held, _) in learned.output_paulis.items():
        exact = sum(value**2 for label, value in terms.items() if label[-1] == letter)
        assert held == pytest.approx(exact, abs=0.1)


def test_too_small_a_k_is_told_at_least_and_omitting_it_works():
    shadow, line = cases.line_graph(14, 20, 10_000, seed=2)
    learned = qj.learn_junta_state(shadow, 3, max_work=1e10)
    assert "at least k = " in str(learned).splitlines()[0]
    assert "Omit k" in words(learned)
    whole = qj.learn_junta_state(shadow, max_work=1e10)
    assert (whole.qubits, whole.left_out) == (tuple(sorted(line)), ())


def test_wide_counts_name_no_k_that_was_not_chosen():
    bits = np.random.default_rng(1).random((2000, 40)) < 0.05
    learned = qj.learn_junta_distribution(bits, max_work=1e9)
    assert (len(learned.support), learned.left_out) == (40, ())
    assert "-junta" not in str(learned)
    assert "learn_clusters" in str(learned)


def test_a_bound_that_says_nothing_is_not_printed():
    circuit = QuantumCircuit(4)
    circuit.cx(range(3), 3)
    record = qj.measure_channel(circuit, 60, inputs=range(3), outputs=[3], seed=1)
    state = planted({(0, 1, 2): qj.random_junta(3, 3, seed=1).density_matrix}, 3, 60)
    for learned in qj.learn_channel(record, 3), qj.learn_junta_state(state, 3):
        assert "no useful bound" in words(learned)
        assert "D at most" not in words(learned)
        assert "distance at most" not in words(learned)
