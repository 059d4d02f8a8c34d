import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit.quantum_info import Statevector, partial_trace, random_statevector

import qiskit_junta as qj
from tests.channels import near_junta
from tests.reference import embed, planted, trace_distance


def test_the_closed_forms():
    parities, paulis = 20 + 190 + 1140, 60 + 1710 + 30780
    theorem_1 = 2 * 7 * math.log(2 * parities / 0.05) / 0.1**2
    assert qj.required_snapshots("distribution", 20, 3, 0.1, delta=0.05) == math.ceil(theorem_1)

    def theorem_10(tau):
        return math.ceil((2 * 27 + 2 / 3 * 28 * tau) * math.log(2 * paulis / 0.05) / tau**2)

    assert qj.required_snapshots("paulis", 20, 3, 0.1, delta=0.05) == theorem_10(0.1)
    budget = qj.budget("state", 20, 3, 0.1, delta=0.05)
    assert budget.paper_snapshots == theorem_10(0.2 / (4 * 2**3))
    assert budget.snapshots == pytest.approx(2 * 999 * math.log(2 * paulis / 0.05) / 0.01, rel=0.01)


def test_a_channel_budget_counts_terms_on_the_output():
    leading = 4 * 2 * 9 * 10**2 * math.log(2 * 3 * (1 + 150 + 11025) / 0.01) / 0.05**2
    assert qj.required_snapshots("channel", 50, 2, 0.05) == pytest.approx(leading, rel=0.01)


def test_bad_plans_are_named():
    with pytest.raises(ValueError, match="kind must be one of"):
        qj.required_snapshots("unitary", 5, 1, 0.1)
    with pytest.raises(ValueError, match="at most 5"):
        qj.required_snapshots("state", 5, 6, 0.1)


@given(k=st.integers(1, 3), rank=st.integers(1, 8), seed=st.integers(0, 999))
def test_a_random_juntas_circuit_prepares_its_state(k, rank, seed):
    junta = qj.random_junta(4, k, rank=min(rank, 2**k), seed=seed)
    others = [q for q in range(junta.circuit.num_qubits) if q not in junta.qubits]
    assert (
        trace_distance(partial_trace(Statevector(junta.circuit), others), junta.density_matrix)
        < 1e-6
    )
    assert np.linalg.matrix_rank(junta.density_matrix.data, 1e-10) == min(rank, 2**k)


def test_the_hard_family_is_half_epsilon_apart():
    members = [qj.hard_junta(3, qubit, 0.2) for qubit in (0, 2)]
    states = [embed(member.density_matrix, member.qubits, range(3)) for member in members]
    assert trace_distance(*states) == pytest.approx(0.1)


@pytest.mark.parametrize("qubits", [(), (1,), (0, 2)])
def test_the_distance_from_a_planted_junta_counts_the_whole_register(qubits):
    parts = {qubits: random_statevector(2 ** len(qubits), seed=1)} if qubits else {}
    learned = qj.learn_junta_state(planted(parts, 4, 3000), 2, delta=1e-5)
    junta = qj.plant_junta(random_statevector(4, seed=2), (1, 2), 4)
    matrices = [embed(state.density_matrix, state.qubits, range(4)) for state in (learned, junta)]
    assert junta.distance(learned) == pytest.approx(trace_distance(*matrices))


def test_a_circuits_budget_is_the_papers_for_its_truncated_cone(tmp_path):
    circuit, inputs, (output,) = near_junta()
    budget = qj.circuit_budget(qj.qac0.analyze(circuit, inputs, output), epsilon=0.1)
    assert (budget.k, 0 < budget.truncation_error <= 0.05) == (3, True)
    exact = qj.required_snapshots("channel", 100, 3, 0.1, method="paper")
    assert exact <= budget.snapshots < 1.1 * exact
    budget.save(tmp_path / "budget.json")
    assert qj.load_result(tmp_path / "budget.json") == budget


def test_a_budget_from_size_and_depth_takes_any_k():
    budget = qj.circuit_budget(num_inputs=10**6, size=100, depth=3, epsilon=0.1)
    assert budget.k == qj.qac0.junta_size_bound(100, 3, 0, 0.05) > 10_000
    assert budget.log10_snapshots == pytest.approx(budget.k * math.log10(12), rel=0.001)
    assert str(budget).startswith(f"10^{math.ceil(budget.log10_snapshots)} copies")
    with pytest.raises(ValueError, match="either an analysis"):
        qj.circuit_budget(size=3, epsilon=0.1)
