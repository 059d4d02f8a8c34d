import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.circuit.library import UnitaryGate
from qiskit.quantum_info import (
    Choi,
    DensityMatrix,
    Operator,
    partial_trace,
    random_density_matrix,
    random_unitary,
)

import qiskit_junta as qj
from tests.channels import EXACT, choi_terms, crosstalk, near_junta, squared_distance


def learn(circuit, inputs, outputs, snapshots, k=None, **options):
    record = qj.measure_channel(circuit, snapshots, inputs=inputs, outputs=outputs, seed=1)
    return qj.learn_channel(record, k, **{"delta": 1e-5, "max_work": 1e11, **options})


def through(circuit, state, outputs):
    """The exact output for a state on the low qubits, with the others in 0."""
    spare = circuit.num_qubits - state.num_qubits
    whole = (DensityMatrix.from_label("0" * spare) ^ state if spare else state).evolve(circuit)
    return partial_trace(whole, [q for q in range(circuit.num_qubits) if q not in outputs])


@pytest.mark.parametrize("name", EXACT)
def test_every_channel_with_exact_values(name):
    circuit, inputs, output, terms = EXACT[name]
    channel = learn(circuit, inputs, [output], 200_000, len(inputs))
    assert channel.inputs == tuple(inputs)
    assert channel.choi.is_cptp()
    error = squared_distance(channel, terms)
    assert error < min(0.05, channel.marginal_bound**2)
    assert error < channel.error_bound**2 if len(inputs) < 6 else channel.error_bound is None
    learned = choi_terms(channel.choi)
    assert all(learned[label] * value > 0 for label, value in terms.items())
    state = random_density_matrix(2 ** len(inputs), rank=1, seed=3)
    exact = through(circuit, state, [output])
    assert np.allclose(state.evolve(channel.choi).data, exact.data, atol=0.05)
    assert channel.evolve(state) == state.evolve(channel.choi)


def test_three_inputs_among_100_beside_a_wide_toffoli():
    channel = learn(*near_junta(), 100_000, 3)
    assert channel.inputs == (3, 41, 77)
    terms = {"IIZZ": 0.5, "ZIZZ": 0.5, "IZZZ": 0.5, "ZZZZ": -0.5}  # AND of two, XOR the third.
    assert squared_distance(channel, terms) < 0.05
    assert channel.truth_table.tolist() == [0, 0, 0, 1, 1, 1, 1, 0]
    for qubit, exact in ((3, 0.5), (41, 0.5), (77, 1)):
        influence = channel.influences[qubit]
        assert abs(influence.value - exact) < 5 * influence.std_error < 0.25
    everyone = "".join("1" if q in (3, 41) else "0" for q in reversed(range(100)))
    assert channel.evolve(everyone) == channel.evolve("011")
    assert channel.evolve("011").probabilities()[1] > 0.95


def test_the_wide_toffoli_is_kept():
    """With 19 controls prepared in 1 it fires on the twentieth, which so joins the junta."""
    channel = learn(*near_junta(armed=True), 100_000, 4)
    assert channel.inputs == (3, 41, 50, 77)
    assert channel.influences[50].value == pytest.approx(1, abs=0.15)


def test_a_spectators_crosstalk_is_named():
    assert learn(*crosstalk(), 100_000, 2).inputs == (0, 31)
    channel = learn(*crosstalk(), 100_000, 1)
    assert (channel.inputs, channel.left_out, channel.error_bound) == ((0,), (31,), None)
    assert {term[:2] for term in channel.unexplained} == {
        ("XZY", ("in0", "in31", "out0")),
        ("YZX", ("in0", "in31", "out0")),
    }
    assert "D^2" in str(channel)


@pytest.mark.parametrize("method", ["refit", "paper", "threshold"])
def test_two_outputs_listed_out_of_order(method):
    circuit = QuantumCircuit(4)
    circuit.s(0)
    circuit.cx(0, 1)
    wanted = QuantumCircuit(2)
    wanted.s(0)
    wanted.cx(0, 1)
    channel = learn(circuit, [3, 1, 0, 2], [1, 0], 200_000, 2, method=method)
    assert (channel.inputs, channel.outputs) == ((0, 1), (0, 1))
    assert channel.choi.is_cptp()
    error = np.linalg.norm(channel.choi.data - Choi(Operator(wanted)).data)  # D, at this size.
    assert error < min(0.5, channel.error_bound)


def test_a_constant_output_has_no_inputs():
    circuit = QuantumCircuit(3)
    circuit.sx(2)
    channel = learn(circuit, [0, 1], [2], 5000)
    assert (channel.inputs, channel.influences) == ((), {})
    assert np.allclose(channel.evolve("10").data, DensityMatrix.from_label("l").data, atol=0.06)


@settings(max_examples=15)
@given(seed=st.integers(0, 999), shots=st.sampled_from([1, 50, 5000]))
def test_the_result_is_cptp_within_its_bound(seed, shots):
    circuit = QuantumCircuit(2)
    circuit.append(UnitaryGate(random_unitary(4, seed=seed)), [0, 1])
    channel = learn(circuit, [0], [1], shots, 1)
    assert channel.choi.is_cptp()
    state = random_density_matrix(2, seed=seed)
    # An output's Bloch vector moves by at most D times the norm of (1, the input's Bloch vector).
    gap = np.linalg.norm(channel.evolve(state).data - through(circuit, state, [1]).data)
    assert gap <= channel.error_bound


def test_the_baseline_keeps_the_noise_of_every_term():
    circuit = QuantumCircuit(13)
    circuit.ccx(0, 1, 12)
    record = qj.measure_channel(circuit, 30_000, inputs=range(12), outputs=[12], seed=2)
    terms = qj.learn_low_degree(record, 2)
    expected = (3 * 3 + 3 * 36 * 9 + 3 * 594 * 27) / 30_000  # Each term adds 3^weight / T.
    assert np.sum(terms[4:].values ** 2) == pytest.approx(expected, rel=0.17)  # Five sigma.
    exact = terms[:4].to_sparse_pauli_op()
    assert {label[-3:] for label in exact.paulis.to_labels()} == {"IIZ", "IZZ", "ZIZ", "ZZZ"}


def test_records_of_the_other_kind_are_refused():
    record = qj.measure_channel(QuantumCircuit(2), 10, inputs=[0], outputs=[1])
    with pytest.raises(ValueError, match="learn_channel"):
        qj.learn_junta_state(record, 1)
    with pytest.raises(ValueError, match="learn_junta_state"):
        qj.learn_channel(qj.Shadow([[0]], [[0]]))


def test_an_influence_that_the_data_cannot_resolve_has_a_wide_bar():
    """For AND of 4 it is 1/8, mostly in terms that a few dozen of these snapshots match."""
    circuit, inputs, output = qj.qac0.and_circuit(4)
    for influence in learn(circuit, inputs, [output], 20_000, 4).influences.values():
        assert abs(influence.value - 1 / 8) < min(0.125, 2 * influence.std_error)
