"""No answer depends on which part of the code happens to give it."""

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.quantum_info import Choi, Pauli, SparsePauliOp, Statevector

import qiskit_junta as qj
from tests.channels import choi_terms, squared_distance


def test_an_estimate_does_not_depend_on_what_is_asked_beside_it():
    circuit = QuantumCircuit(8)
    circuit.ry(0.5, range(8))
    record, label = qj.measure_state(circuit, 3000, seed=1), "IIZZZZZZ"
    others = ["".join(row) for row in np.random.default_rng(1).choice(list("IXYZ"), (400, 8))]
    alone = qj.expectation(record, label)
    assert abs(alone.value - np.cos(0.5) ** 6) < 4 * alone.std_error < 0.4  # Four snapshots match.
    total = SparsePauliOp([label, "XXXIIIZZ", "YYYYYYII"])
    for observable in (label, total):
        first = qj.expectation(record, observable)
        for count in (199, 200, 400):
            among = qj.expectation(record, [observable, *others[:count]])[0]
            assert (among.value, among.std_error) == pytest.approx((first.value, first.std_error))


def test_one_snapshot_more_changes_neither_the_model_nor_the_bound():
    circuit, inputs, output = qj.qac0.and_circuit(4)
    record = qj.measure_channel(circuit, 400_000, inputs=inputs, outputs=[output], seed=1)
    exact = qj.qac0.analyze(circuit, inputs, output).choi
    fewer, more = (qj.learn_channel(part, 4) for part in (record[:-1], record))
    assert fewer.error_bound == pytest.approx(more.error_bound, rel=0.01)
    for channel in (fewer, more):
        # A table of all terms would be off by D = 0.03; a list has only its common factor to fit.
        assert squared_distance(channel, choi_terms(exact)) < 0.01**2
        assert channel.error_bound < 1


def test_one_mixed_qubit_has_no_rare_outcome():
    observable = SparsePauliOp.from_sparse_list([("Z", [0], 1000), ("Z", [7], -300)], 8)
    options = {"mixed": [7], "shots_per_setting": 100}
    found = [
        qj.expectation(
            qj.measure_state(QuantumCircuit(8), 10_000, seed=seed, **options), observable
        )
        for seed in range(100)
    ]
    exact_error = 300 / np.sqrt(100 / 3)  # A third of the settings read qubit 7's coin.
    assert 0.9 < np.median([each.std_error for each in found]) / exact_error < 1.15
    assert np.mean([abs(each.value - 1000) < 1.96 * each.std_error for each in found]) > 0.87


@pytest.mark.parametrize("learn", [qj.learn_clusters, qj.learn_junta_state])
def test_a_saved_model_answers_as_it_did_before(learn, tmp_path):
    circuit = QuantumCircuit(12)
    circuit.ry(1.0, 0)
    circuit.cx(0, range(1, 12))
    model = learn(qj.measure_state(circuit, 5000, seed=1), max_work=1e9)
    model.save(tmp_path / "model.json")
    saved = qj.load_result(tmp_path / "model.json")
    assert saved.marginal([7, 2]) == model.marginal([7, 2])
    exact = Statevector(circuit).probabilities([7, 2])
    assert saved.marginal([7, 2]).probabilities() == pytest.approx(exact, abs=4 / np.sqrt(5000 / 3))
    assert saved.expectation("Z3 Z9") == model.expectation("Z3 Z9") == pytest.approx(1, abs=0.02)


def test_a_channels_terms_are_taken_as_summaries_print_them():
    circuit = QuantumCircuit(11)
    circuit.cx(2, 10)
    circuit.s(10)
    record = qj.measure_channel(circuit, 3000, inputs=[5, 2], outputs=[10], seed=1)
    (term,) = qj.scan(record, 2, delta=1e-6)
    assert term.name == "Z(in2) Z(out10)"
    assert qj.expectation(record, term.name).value == 1
    assert qj.expectation(record, ["-2 Z(out10) Z(in2)", term.name]).value.tolist() == [-2, 1]
    with pytest.raises(ValueError, match="no qubit named 'in3'"):
        qj.expectation(record, "Z(in3) Z(out10)")


def test_a_name_means_the_same_on_a_circuit_and_on_what_was_learned_from_it():
    circuit = QuantumCircuit(3)
    circuit.ccx(0, 1, 2, ctrl_state="01")
    circuit.rx(0.4, 2)
    analysis = qj.qac0.analyze(circuit, [0, 1], 2)
    channel = qj.learn_channel(
        qj.measure_channel(circuit, 50_000, inputs=[0, 1], outputs=[2], seed=1)
    )
    close = {"abs": 5 * np.sqrt(27 / 50_000)}
    assert channel.truth_table.tolist() == analysis.truth_table.tolist() == [0, 1, 0, 0]
    assert channel.transition_matrix == pytest.approx(analysis.transition_matrix, **close)
    assert channel.choi.data == pytest.approx(analysis.choi.data, **close)
    assert channel.marginal([1]).data == pytest.approx(analysis.marginal([1]).data, **close)
    for label, value in qj.qac0.choi_terms(analysis.choi).items():
        assert analysis.choi_state().expectation_value(Pauli(label)) == pytest.approx(value)


def test_every_model_has_a_marginal():
    circuit = QuantumCircuit(3)
    circuit.s(1)
    record = qj.measure_channel(circuit, 20_000, inputs=range(3), outputs=range(3), seed=1)
    exact = Choi(QuantumCircuit(2).compose(circuit.data[0].operation, [0]))
    found = qj.learn_layer(record).marginal([1, 2], [1, 2])
    assert found.data == pytest.approx(exact.data, abs=5 * np.sqrt(81 / 20_000))
    clusters = qj.learn_clusters({"001": 300, "111": 100})
    assert clusters.marginal([0, 2]) == pytest.approx([0, 0.75, 0, 0.25], abs=0.01)


def test_records_add_up_in_any_order_of_their_qubits():
    first = qj.Shadow([[0, 2]], [[0, 1]], qubits=[7, 40])
    second = qj.Shadow([[1, 0]], [[1, 0]], qubits=[40, 7])
    total = sum([first, second])
    assert total == first + second
    assert (total.bases.tolist(), total.bits.tolist()) == ([[0, 2], [0, 1]], [[0, 1], [0, 1]])
    assert total.design.runs == (1, 1)


def test_one_qubit_is_not_plural():
    record = qj.measure_state(QuantumCircuit(1), 500, seed=1)
    texts = [repr(record[:1]), repr(qj.learn_clusters(record)), repr(qj.learn_junta_state(record))]
    assert not any(plural in text for plural in (" 1 qubits", " 1 shots") for text in texts)
