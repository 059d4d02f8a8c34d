"""Each ``to_circuit`` against ``qiskit.quantum_info``."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.quantum_info import (
    Choi,
    DensityMatrix,
    Operator,
    Statevector,
    random_density_matrix,
    random_quantum_channel,
    random_unitary,
)
from qiskit_aer import AerSimulator
from qiskit_aer.noise import pauli_error

import qiskit_junta as qj
from qiskit_junta.learn.synthesis.boolean import boolean_circuit, xor_of_products
from qiskit_junta.learn.synthesis.channels import dilation_circuit
from qiskit_junta.learn.synthesis.states import state_circuit
from qiskit_junta.paulis.transforms import to_values
from tests import sparse_cases as cases
from tests.circuits import choi_of, state_of, truth_table_on_aer
from tests.reference import planted, planted_bits

QUICK = settings(max_examples=20, deadline=None, derandomize=True)
SEEDS = st.integers(0, 2**32 - 1)


@QUICK
@given(st.integers(1, 3), st.integers(1, 8), SEEDS)
def test_any_state_takes_the_fewest_ancillas(width, rank, seed):
    rank = min(rank, 2**width)
    state = random_density_matrix(2**width, rank, seed=seed)
    circuit = state_circuit(to_values(state.data))
    assert circuit.num_qubits == width + np.ceil(np.log2(rank))
    assert state_of(circuit, width) == state


@QUICK
@given(st.integers(1, 2), st.integers(1, 2), st.integers(2, 8), SEEDS)
def test_any_channel_is_dilated(num_inputs, num_outputs, rank, seed):
    channel = Choi(random_quantum_channel(2**num_inputs, 2**num_outputs, rank, seed))
    circuit = dilation_circuit(to_values(channel.data / 2**num_inputs), num_outputs)
    assert np.allclose(choi_of(circuit, num_inputs, num_outputs), channel.data)


@QUICK
@given(st.integers(0, 4), st.integers(1, 2), SEEDS)
def test_any_truth_table_becomes_gates(num_inputs, num_outputs, seed):
    table = np.random.default_rng(seed).integers(2**num_outputs, size=2**num_inputs)
    inputs = np.arange(len(table))
    images = abs(Operator(boolean_circuit(table, num_outputs)).data).argmax(axis=0)
    assert np.array_equal(images[inputs], inputs + len(table) * table)


def test_familiar_functions_take_few_gates():
    inputs = cases.all_inputs(9)
    tables = inputs.all(axis=1), inputs.any(axis=1), inputs.sum(axis=1) % 2, cases.address_table(3)
    assert [len(xor_of_products(table)) for table in tables] == [1, 2, 9, 8]


def test_a_junta_state():
    shadow = planted({(4, 1): random_density_matrix(4, 2, seed=1)}, 6, 5000).select([5, 4, 2, 1])
    learned = qj.learn_junta_state(shadow)
    assert learned.qubits == (1, 4)
    assert state_of(learned.to_circuit(), 2) == learned.density_matrix
    assert qj.learn_junta_state(planted({}, 3, 100)).to_circuit().num_qubits == 0


def test_a_junta_distribution():
    samples = planted_bits([0.5, 0.1, 0, 0.05, 0.05, 0, 0.2, 0.1], [5, 0, 3], 7, 5000, 0)
    learned = qj.learn_junta_distribution(qj.Samples(samples).select(range(6, -1, -1)))
    assert learned.support == (0, 3, 5)
    assert np.allclose(Statevector(learned.to_circuit()).probabilities(), learned.probabilities)


def test_a_sparse_distribution_runs_on_aer():
    samples, pairs = cases.correlated_pairs(13, 30, 5000, seed=1)
    learned = qj.learn_junta_distribution(samples, max_work=1e9)
    assert learned.is_sparse
    circuit = learned.to_circuit()
    for pair in np.searchsorted(learned.support, pairs).tolist():
        circuit.save_probabilities(pair, label=str(pair))
    found = AerSimulator(method="matrix_product_state").run(circuit).result().data()
    for pair in pairs:
        own = found[str(np.searchsorted(learned.support, pair).tolist())]
        assert own == pytest.approx(learned.marginal(pair), abs=1e-3)


def test_a_quantum_channel():
    circuit = QuantumCircuit(4)
    circuit.unitary(random_unitary(4, seed=1), [3, 1])
    record = qj.measure_channel(circuit, 10_000, inputs=[3, 2, 1], outputs=[3, 1], seed=1)
    learned = qj.learn_channel(record)
    assert (learned.inputs, learned.outputs) == ((1, 3), (1, 3))
    assert np.allclose(choi_of(learned.to_circuit(), 2, 2), learned.choi.data)


@pytest.mark.parametrize("angle", [0, 0.6])
def test_only_a_boolean_function_is_rounded_to_one(angle):
    circuit = QuantumCircuit(4)
    circuit.ccx(0, 2, 3, ctrl_state=1)
    circuit.rx(angle, 3)
    record = qj.measure_channel(circuit, 10_000, inputs=range(3), outputs=[3], seed=1)
    learned = qj.learn_channel(record)
    rounded, exact = learned.to_circuit(boolean=True), learned.to_circuit(boolean=False)
    assert learned.to_circuit() == (exact if angle else rounded)
    assert np.allclose(choi_of(exact, 2, 1), learned.choi.data)
    assert np.allclose(choi_of(rounded, 2, 1), 4 * qj.qac0.boolean_choi_state([0, 1, 0, 0]).data)


def test_the_address_function_runs_on_aer():
    channel, places = cases.scattered_address(20, seed=2)
    record = qj.measure_channel(**channel, snapshots=10_000, plan=qj.classical_plan(), seed=1)
    circuit = qj.learn_channel(record, max_work=1e9).to_circuit()
    assert circuit.count_ops()["mcx"] == 8
    assert qj.qac0.analyze(circuit, inputs=range(11), output=11).junta == tuple(range(11))
    order = cases.all_inputs(11) @ 2 ** np.argsort(np.argsort(places))
    assert np.array_equal(truth_table_on_aer(circuit, 11)[order], cases.address_table(3))


def test_a_noisy_sparse_function_keeps_its_noise():
    circuit, inputs, output = qj.qac0.address_circuit(2)
    circuit.append(pauli_error([("X", 0.1), ("I", 0.9)]), [output])
    ends = {"inputs": inputs, "outputs": [output], "plan": qj.classical_plan()}
    learned = qj.learn_channel(qj.measure_channel(circuit, 5000, seed=1, **ends))
    assert learned.is_sparse
    expected = np.diag(learned.transition_matrix.ravel())
    assert np.allclose(choi_of(learned.to_circuit(), 6, 1), expected)


def test_clusters_of_qubits():
    parts = {(3, 0): random_density_matrix(4, 1, seed=2), (1,): DensityMatrix.from_label("r")}
    found = qj.learn_clusters(planted(parts, 4, 5000).select([2, 3, 1, 0]))
    assert found.clusters == ((0, 3),)
    assert state_of(found.to_circuit(), 4) == found.state(range(4))


def test_clusters_of_bits():
    samples = planted_bits([0.6, 0.1, 0.05, 0.25], [3, 1], 4, 2000, 0)
    found = qj.learn_clusters(qj.Samples(samples).select([2, 3, 1, 0]))
    assert found.clusters == ((1, 3),)
    chances = Statevector(found.to_circuit()).probabilities()
    assert np.allclose(chances, found.probabilities(range(4)))


def test_a_cluster_of_bits_that_is_too_big_for_a_table():
    flips = np.random.default_rng(0).random((2000, 17)) < 0.1
    found = qj.learn_clusters(qj.Samples(flips.cumsum(axis=1) % 2), max_weight=2)
    assert found.clusters == (tuple(range(17)),)
    chances = Statevector(found.to_circuit()).probabilities()
    assert np.allclose(chances, np.exp(found.log_probability(cases.all_inputs(17))))


def test_what_was_not_measured_gets_no_circuit():
    bits = np.random.default_rng(0).integers(2, size=(100, 2))
    with pytest.raises(ValueError, match="X0 is unknown"):
        qj.learn_clusters(qj.Shadow(np.full((100, 2), 2), bits)).to_circuit()
