import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.primitives import BitArray, StatevectorSampler
from qiskit_aer import AerSimulator
from scipy.linalg import hadamard

import qiskit_junta as qj
from tests.reference import planted_bits

TABLE = np.array([0.55, 0.25, 0.05, 0.15])


def learn(samples, k=None, **options):
    return qj.learn_junta_distribution(samples, k, **{"delta": 1e-5, "max_work": 1e11, **options})


@pytest.mark.parametrize("method", ["refit", "paper"])
def test_the_table_and_its_order(method):
    junta = learn(planted_bits(TABLE, (3, 11), 20, 20_000, seed=0), 2, method=method)
    assert junta.support == (3, 11)
    assert abs(junta.probabilities - TABLE).sum() / 2 < junta.error_bound < 0.08
    coefficients = {term.qubits: term.value for term in junta.fourier_coefficients}
    assert coefficients == pytest.approx({(3,): 0.2, (11,): 0.6, (3, 11): 0.4}, abs=5 / 20_000**0.5)


def test_every_form_of_input_gives_the_same():
    circuit = QuantumCircuit(4)
    circuit.h([0, 2, 3])
    circuit.ry(1, 1)
    circuit.measure_all()
    result = StatevectorSampler(seed=np.random.default_rng(1)).run([circuit], shots=4000).result()
    array: BitArray = result[0].data.meas
    table = array.to_bool_array(order="little")
    for form in (
        result,
        result[0],
        array,
        array.get_counts(),
        table,
        table.tolist(),
        qj.Samples(table),
    ):
        junta = learn(form)
        assert junta.support == (1,)
        assert junta.estimates[1] == pytest.approx(1 - 2 * table[:, 1].mean())


def test_a_noisy_parity():
    table = (1 + 0.2 * hadamard(8)[-1]) / 8
    junta = learn(planted_bits(table, (5, 77, 199), 200, 10_000, seed=1), 3)
    assert junta.support == (5, 77, 199)
    assert (
        abs(junta.probabilities - table).sum() / 2 < 0.025
    )  # Five errors of its one term, halved.


def test_a_ten_bit_junta_past_the_underflow_of_2_to_the_minus_n():
    table = np.random.default_rng(2).random(1024)
    support = tuple(range(7, 1200, 120))
    junta = learn(planted_bits(table / table.sum(), support, 1200, 100_000, seed=2), 10)
    assert junta.support == support
    assert abs(junta.probabilities - table / table.sum()).sum() / 2 < junta.error_bound < 0.1
    string = "0" * 1192 + "10000000"
    expected = np.log(junta.probabilities[1]) - 1190 * np.log(2)
    assert junta.log_probability(string) == pytest.approx(expected)
    assert junta.log_probability([[int(bit) for bit in string[::-1]]]) == pytest.approx([expected])


def test_sampling_and_the_diagonal_state():
    junta = learn(planted_bits(TABLE, (0, 2), 4, 20_000, seed=3))
    bits = junta.sample(40_000, seed=1).bits
    assert np.bincount(bits[:, 0] + 2 * bits[:, 2]) / 40_000 == pytest.approx(
        junta.probabilities, abs=0.0125
    )
    state = junta.to_state()
    assert state.qubits == (0, 2)
    assert np.allclose(state.density_matrix.data, np.diag(junta.probabilities))


def test_the_strongest_evidence_comes_first_when_it_is_no_junta():
    ones = np.array([0.5, 0.3, 0.02, 0.4, 0.1, 0.5])
    junta = learn(np.random.default_rng(4).random((20_000, 6)) < ones, 2)
    assert (junta.support, junta.left_out, junta.error_bound) == ((2, 4), (1, 3), None)
    assert junta.unexplained[0].qubits == (1,)


@given(
    weights=st.lists(st.integers(0, 5), min_size=8, max_size=8).filter(any),
    shots=st.sampled_from([1, 20, 2000]),
    method=st.sampled_from(["refit", "paper"]),
)
def test_the_result_is_a_distribution_within_its_bound(weights, shots, method):
    table = np.array(weights) / sum(weights)
    junta = learn(planted_bits(table, (0, 1, 2), 4, shots, seed=shots), 3, method=method)
    model = np.exp(junta.log_probability(np.arange(16)[:, None] >> np.arange(4) & 1))
    assert model.sum() == pytest.approx(1)
    assert abs(model - np.tile(table, 2) / 2).sum() / 2 <= junta.error_bound


def test_limits():
    with pytest.raises(ValueError, match="25 bits is above the limit of 24"):
        learn(np.zeros((500, 25), int), max_work=1e7).marginal(range(25))
    with pytest.raises(ValueError, match="strings of 3 bits, not 2"):
        learn(np.zeros((5, 3), int)).log_probability("01")


def test_a_table_with_few_filled_cells_has_a_useful_bound():
    table = np.zeros(2**14)
    table[[0, -1]] = 0.7, 0.3
    junta = learn(planted_bits(table, range(14), 14, 10_000, seed=5), 14)
    assert abs(junta.probabilities - table).sum() / 2 < junta.error_bound < 0.15


def test_without_k_the_search_goes_on_while_it_has_found_nothing():
    bits = planted_bits((1 + hadamard(32)[-1]) / 32, range(5), 60, 5000, seed=6)
    assert learn(bits, max_work=3e9).support == (0, 1, 2, 3, 4)


def test_a_backends_result_a_generator_and_integer_outcomes():
    circuit = QuantumCircuit(2)
    circuit.h(0)
    circuit.measure_all()
    result = AerSimulator().run(circuit, shots=500, memory=True, seed_simulator=1).result()
    assert learn(result).support == learn(iter(result.get_memory())).support == (1,)
    assert learn(result.get_counts().int_outcomes(), num_bits=2).support == (1,)
