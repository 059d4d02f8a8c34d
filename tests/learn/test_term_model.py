"""The model of a circuit's terms and the fit to them, against ``qiskit.quantum_info``."""

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterVector
from qiskit.circuit.library import PauliEvolutionGate, XXPlusYYGate
from qiskit.quantum_info import (
    Clifford,
    DensityMatrix,
    Operator,
    Pauli,
    Statevector,
    random_unitary,
)
from scipy import sparse
from scipy.linalg import expm

import qiskit_junta as qj
from qiskit_junta.learn.circuits.ansatz import Ansatz
from qiskit_junta.learn.circuits.candidates import FirstOrder, suggested_by
from qiskit_junta.learn.circuits.evolution import Accuracy, Evolution
from qiskit_junta.learn.circuits.observations import Observations, split
from qiskit_junta.learn.circuits.term_fit import fit_terms
from qiskit_junta.paulis.algebra import rows_among
from qiskit_junta.paulis.propagation import Propagator, Step, TooDeep
from qiskit_junta.paulis.table import LETTERS, PauliTable
from tests.fits import heisenberg, operator_of


def every_pauli(width):
    return PauliTable.from_indices(np.arange(1, 4**width), range(width))


def exact_values(state, terms, places):
    """Column c of the terms is qubit ``places[c]`` of the state."""
    labels = [
        ("".join(LETTERS[b] for _, b in row)[::-1], [places[c] for c, _ in row]) for row in terms
    ]
    return np.array([state.expectation_value(Pauli(text), on).real for text, on in labels])


def choi_values(circuit, terms, inputs, outputs):
    state = DensityMatrix(qj.epr_circuit(circuit, inputs))
    return exact_values(state, terms, [*range(circuit.num_qubits, state.num_qubits), *outputs])


def random_ansatz(seed):
    """Every kind of gate, with shared parameters and expressions, on random qubits of three."""
    rng, (a, b, c) = np.random.default_rng(seed), ParameterVector("x", 3)
    gates = QuantumCircuit(2)
    gates.u(a, 0.3, b * c, 0)
    gates.rzx(2 * b - 1, 0, 1)
    gates.unitary(random_unitary(4, seed=seed), [0, 1])
    gates.cry(c.sin(), 0, 1)
    gates.swap(0, 1)
    gates.cu(a, b, c, a, 0, 1)
    gates.append(XXPlusYYGate(a, c), [0, 1])
    gates.append(PauliEvolutionGate(Pauli("XY"), b), [0, 1])
    gates.r(b, c, 0)
    gates.ryy(c, 0, 1)
    gates.s(1)
    circuit = QuantumCircuit(3)
    for step in gates.data:
        circuit.append(step.operation, rng.permutation(3)[: len(step.qubits)].tolist())
    return circuit, rng.uniform(-2, 2, 3)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("inputs", "outputs"), [([], [2, 0, 1]), ([2], [1, 0]), ([1, 2, 0], [2, 1])]
)
def test_values_and_slopes_are_qiskits(seed, inputs, outputs):
    circuit, point = random_ansatz(seed)
    blank = np.zeros((1, len(inputs + outputs)), int)
    ends = {"inputs": inputs, "outputs": outputs} if inputs else {"qubits": outputs}
    record = (qj.ChannelShadow if inputs else qj.Shadow)(blank, blank, **ends)
    terms = every_pauli(record.num_qubits)[:: 1 if record.num_qubits < 4 else 7]
    values, jacobian = Ansatz.of(circuit, record).predictor(terms)(point)

    def exact(at):
        return choi_values(circuit.assign_parameters(at), terms, inputs, outputs)

    step = np.random.default_rng(seed).normal(0, 1e-5, 3)
    assert values == pytest.approx(exact(point), abs=1e-4)
    assert 1e5 * jacobian @ step == pytest.approx(
        1e5 * (exact(point + step) - exact(point)), abs=2e-3
    )


def test_a_reset_and_a_mixed_qubit():
    angle, circuit = Parameter("angle"), QuantumCircuit(3)
    circuit.ry(angle, 0)
    circuit.cx(0, 1)
    circuit.reset(0)
    circuit.crx(angle, 2, 0)
    record = qj.measure_state(circuit.assign_parameters([0.8]), 10, mixed=[2], seed=1)
    start = DensityMatrix(np.eye(2) / 2).tensor(DensityMatrix.from_label("00"))
    exact = exact_values(start.evolve(circuit.assign_parameters([0.8])), every_pauli(3), range(3))
    values, _ = Ansatz.of(circuit, record).predictor(every_pauli(3))(np.array([0.8]))
    assert values == pytest.approx(exact, abs=1e-6)


def test_a_long_clifford_circuit_needs_little_room():
    rng, circuit = np.random.default_rng(0), QuantumCircuit(40)
    for _ in range(600):
        first, second = rng.permutation(40)[:2].tolist()
        circuit.sx(first)
        circuit.cx(first, second)
    steps = [Step.unitary(g.matrix, [circuit.find_bit(q).index for q in g.qubits]) for g in circuit]
    paulis, image = Propagator(steps, 40, max_terms=64).expand(PauliTable.singles([0]), np.zeros(0))
    exact = Pauli("I" * 39 + "X").evolve(Clifford(circuit), frame="h")
    ((factors),) = paulis
    letters = dict.fromkeys(range(40), "I") | {wire: LETTERS[basis] for wire, basis in factors}
    assert Pauli("".join(letters.values())[::-1]) * round(image.values[0]) == exact


def test_a_pauli_that_spreads_too_far_is_refused():
    steps = [Step.unitary(random_unitary(4, seed=q).data, [q + 1, q]) for q in reversed(range(5))]
    with pytest.raises(TooDeep, match="more than 256"):
        Propagator(steps, 6, max_terms=256).expand(PauliTable.singles([0]), np.zeros(0))


def evolution_of(terms, width, accuracy):
    rows = [list(zip(qubits, map(LETTERS.index, label), strict=True)) for label, qubits in terms]
    return Evolution(PauliTable.from_rows(rows), width, 1.0, accuracy)


def test_an_evolution_is_the_matrix_exponential():
    terms = heisenberg(3, 0, far=[(0, 2)]) | {("XYZ", (0, 1, 2)): 0.4, ("Y", (1,)): -0.5}
    evolution = evolution_of(terms, 3, Accuracy(3, 1e-7))
    angles = 2 * 0.3 * np.array(list(terms.values()))
    circuit = QuantumCircuit(3)
    circuit.unitary(Operator(expm(-0.3j * operator_of(terms, 3).to_matrix())), range(3))
    paulis = evolution.terms(angles, 0.02)
    exact = exact_values(Statevector(qj.epr_circuit(circuit, range(3))), paulis, [3, 4, 5, 0, 1, 2])
    assert evolution.values(paulis, angles) == pytest.approx(exact, abs=1e-4)


def test_first_order_terms_are_the_derivatives_at_zero():
    paulis = every_pauli(3)
    first_order = FirstOrder.of(paulis, 3)
    evolution = Evolution(paulis, 3, 1.0, Accuracy())
    _, jacobian = evolution.predictor(first_order.terms)(np.zeros(len(paulis)))
    assert first_order.slopes.toarray() == pytest.approx(jacobian.toarray())
    suggested = suggested_by(first_order.terms, 3)
    assert rows_among(suggested, paulis).tolist() == first_order.slopes.tocoo().col.tolist()


def test_error_bars_allow_for_terms_that_share_their_shots():
    """Z0 and Z1 are one coin, so their mean is no better than either."""
    bits = np.random.default_rng(0).random((40_000, 1)) < 0.3
    record = qj.Shadow(np.full((40_000, 2), 2), np.hstack([bits, bits]))
    observations = Observations.of(record, PauliTable.from_rows([[(0, 2)], [(1, 2)]]))
    fit = fit_terms(
        observations, lambda x: (x[[0, 0]], sparse.csr_array([[1.0, 0], [1, 0]])), np.zeros(2)
    )
    error = np.sqrt((1 - 0.4**2) / 40_000)
    assert fit.parameters[0] == pytest.approx(0.4, abs=4 * error)
    assert fit.std_errors[0] == pytest.approx(error, rel=4 / np.sqrt(2 * 127))
    assert fit.unfixed.tolist() == [False, True]
    assert fit.check.passed


def test_no_group_is_both_fitted_and_held_out():
    zeros = np.zeros((3000, 1), int)
    training, held_out = split(qj.Shadow(zeros, zeros, groups=np.arange(3000) % 256))
    assert (training.num_groups, held_out.num_groups) == (192, 64)
    assert not set(training.groups) & set(held_out.groups)
