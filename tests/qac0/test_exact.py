import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit.circuit import Parameter
from qiskit.quantum_info import Choi, DensityMatrix, partial_trace, random_density_matrix

from qiskit_junta import qac0
from tests.channels import EXACT, build, choi_terms
from tests.reference import trace_distance


@pytest.mark.parametrize("name", EXACT)
def test_exact_values(name):
    *instance, expected = EXACT[name]
    analysis = qac0.analyze(*instance)
    assert choi_terms(analysis.choi_state()) == pytest.approx(expected)
    assert choi_terms(analysis.choi) == pytest.approx(expected)
    assert analysis.choi.is_cptp() and analysis.choi_state().is_valid()


def test_address_of_two_bits():
    found = qac0.choi_terms(qac0.analyze(*qac0.address_circuit(2)).choi_state())
    assert [abs(value) for value in found.values()] == pytest.approx([0.25] * 16)
    assert max(6 - label.count("I") for label in found) == 3


def test_one_qubit_channel_is_qiskits():
    circuit = build(1, ("u", 0.3, 1.1, 2.0, 0))
    assert qac0.analyze(circuit, [0], 0).choi == Choi(circuit)


@given(st.integers(0, 10**6), st.permutations(range(5)), st.integers(0, 4))
def test_choi_evolves_states_as_the_circuit_does(seed, order, output):
    circuit = qac0.random_circuit(4, 4, 3, (2, 3, 4), seed=seed).circuit
    kept, mixed = order[:2], order[2]
    state = random_density_matrix(4, seed=seed)
    # Qubit order[i] is subsystem i. Subsystems 0 and 1 hold the state, and 2 is mixed.
    whole = DensityMatrix.from_label("00").tensor(np.eye(2) / 2).tensor(state)
    whole = whole.evolve(circuit, [order.index(qubit) for qubit in range(5)])
    expected = partial_trace(whole, [i for i in range(5) if order[i] != output])
    channel = qac0.analyze(circuit, [mixed, *kept], output).marginal(kept)
    assert np.allclose(state.evolve(channel).data, expected.data)


def test_a_cone_without_inputs():
    analysis = qac0.analyze(build(2, ("x", 1)), [0], 1)
    assert analysis.junta == ()
    assert choi_terms(analysis.choi) == {"Z": -1}
    assert analysis.truth_table.tolist() == [1]


@pytest.mark.parametrize(
    ("instance", "function", "shape"),
    [
        (qac0.and_circuit(1), all, (1, 1, 0)),
        (qac0.and_circuit(5), all, (1, 1, 0)),
        (qac0.or_circuit(1), any, (1, 1, 0)),
        (qac0.or_circuit(5), any, (1, 1, 0)),
        (qac0.parity_circuit(1), lambda x: x[0], (1, 1, 0)),
        (qac0.parity_circuit(6), lambda x: sum(x) % 2, (6, 4, 0)),
        (qac0.tribes_circuit(2, 3), lambda x: all(x[:3]) or all(x[3:]), (3, 2, 2)),
        (qac0.address_circuit(2), lambda x: x[2 + x[0] + 2 * x[1]], (4, 4, 0)),
    ],
)
def test_families_compute_their_functions(instance, function, shape):
    n = len(instance.inputs)
    table = [function([x >> i & 1 for i in range(n)]) for x in range(2**n)]
    analysis = qac0.analyze(*instance)
    assert (analysis.size, analysis.depth, len(analysis.auxiliary)) == shape
    assert analysis.truth_table.tolist() == table
    assert analysis.choi_state() == qac0.boolean_choi_state(table)


@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=8, max_size=8))
def test_distances_between_functions(pairs):
    f, g = np.array(pairs).T
    first, second = qac0.boolean_choi_state(f), qac0.boolean_choi_state(g)
    assert first.is_valid()
    assert trace_distance(first, second) == pytest.approx(np.mean(f != g))
    assert 16 * np.linalg.norm(first.data - second.data) ** 2 == pytest.approx(4 * np.mean(f != g))


def test_limits_and_bad_input():
    with pytest.raises(ValueError, match="40 inputs is above the limit of 10"):
        qac0.analyze(*qac0.and_circuit(40)).choi_state()
    with pytest.raises(ValueError, match="81 to simulate, above the limit of 24"):
        qac0.analyze(*qac0.and_circuit(40)).marginal([0])
    with pytest.raises(ValueError, match="Qubit 2 is not among the inputs"):
        qac0.analyze(*qac0.and_circuit(2)).marginal([2])
    with pytest.raises(ValueError, match=r"'rx', has no matrix\. Bind"):
        qac0.analyze(build(1, ("rx", Parameter("t"), 0)), [0], 0).choi_state()
    with pytest.raises(ValueError, match=r"2\^n values"):
        qac0.boolean_choi_state([0, 1, 1])
    with pytest.raises(ValueError, match="holds -1 at index 1"):
        qac0.junta_distance([1, -1], 0)
