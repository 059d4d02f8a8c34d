import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.circuit import Gate, Parameter, Reset
from qiskit.circuit import library as lib
from qiskit.quantum_info import Operator, Statevector, partial_trace, random_unitary

from qiskit_junta import qac0


def reference_choi_state(circuit, inputs, output):
    """Half of each EPR pair goes through the circuit. Its qubits lie below the other halves."""
    width = circuit.num_qubits
    doubled = QuantumCircuit(width + len(inputs))
    for partner, qubit in enumerate(inputs, width):
        doubled.h(partner)
        doubled.cx(partner, qubit)
    state = Statevector(doubled).evolve(Operator(circuit), list(range(width)))
    return partial_trace(state, [qubit for qubit in range(width) if qubit != output])


def distance(first, second):
    return np.sqrt(first.dim) * np.linalg.norm(first.data - second.data)


def composite():
    inner = QuantumCircuit(3, name="block")
    inner.h(2)
    inner.ccx(2, 0, 1)
    return inner.to_gate()


@pytest.mark.parametrize(
    "gate",
    [
        lib.CXGate(ctrl_state=0),
        lib.CZGate(),
        lib.CYGate(),
        lib.CHGate(),
        lib.CCZGate(ctrl_state=1),
        lib.C3XGate(ctrl_state=3),
        lib.MCXGate(3, ctrl_state=4),
        lib.ZGate().control(3, ctrl_state=1, annotated=False),
        lib.ZGate().control(3, ctrl_state=1, annotated=True),
        lib.CXGate(ctrl_state=0).control(2, ctrl_state=1, annotated=False),
        lib.MCPhaseGate(np.pi, 2),
        lib.MCMTGate(lib.ZGate(), 2, 1),
        lib.CUGate(np.pi, 0, 0, np.pi / 2),
        lib.CUGate(np.pi, 0, 0, np.pi / 2).control(1, annotated=False),
        composite(),
    ],
    ids=lambda gate: gate.name,
)
def test_every_spelling_of_a_toffoli(gate):
    circuit = QuantumCircuit(4)
    for qubit in range(4):
        circuit.unitary(random_unitary(2, seed=qubit), qubit)
    circuit.append(gate, [2, 0, 3, 1][: gate.num_qubits])
    analysis = qac0.analyze(circuit, [0, 2, 3], 0)
    assert (analysis.size, analysis.depth) == (1, 1)
    assert analysis.choi_state([0, 2, 3]) == reference_choi_state(circuit, [0, 2, 3], 0)


@pytest.mark.parametrize(
    "gate",
    [
        lib.SwapGate(),
        lib.CSwapGate(),
        lib.RZZGate(0.3),
        lib.CPhaseGate(3.1415),
        lib.CRXGate(np.pi),
        lib.CRXGate(Parameter("t")),
        lib.CUGate(np.pi, 0, np.pi, 0.3),
        lib.CUGate(np.pi, 0, np.pi, 0.3).control(1, annotated=False),
        lib.RCCXGate(),
        lib.MCMTGate(lib.XGate(), 1, 2),
        Gate("opaque", 2, []),
        Reset(),
    ],
    ids=lambda gate: gate.name,
)
def test_other_gates_are_named(gate):
    circuit = QuantumCircuit(4)
    circuit.h(0)
    circuit.append(gate, range(1, 1 + gate.num_qubits))
    with pytest.raises(ValueError, match=rf"Instruction 1 applies '{gate.name}' to qubits \[1"):
        qac0.analyze(circuit, [0], 0)


def test_only_final_measurements_are_ignored():
    circuit, inputs, output = qac0.and_circuit(2)
    circuit.measure_all()
    assert len(qac0.analyze(circuit, inputs, output).gates) == 1
    circuit.x(1)
    with pytest.raises(ValueError, match="qubit 1 after a 'measure'"):
        qac0.analyze(circuit, inputs, output)


@pytest.mark.parametrize(
    ("inputs", "output", "cause"),
    [
        ([0, 0], 2, "twice"),
        ([3], 2, "out of range"),
        ([0], 3, "out of range"),
        ([0], [2], "output"),
    ],
)
def test_bad_qubits(inputs, output, cause):
    with pytest.raises(ValueError, match=cause):
        qac0.analyze(QuantumCircuit(3), inputs, output)


def test_layers_cone_and_dropped_gates():
    circuit = QuantumCircuit(10)
    circuit.cx(5, 4)
    circuit.mcx([1, 2, 3, 4], 7)
    circuit.h(7)
    circuit.ccx(0, 7, 8)
    circuit.mcx([1, 2, 3, 4], 6)
    whole = qac0.analyze(circuit, range(7), 8)
    assert (whole.size, whole.depth, whole.auxiliary) == (4, 3, (7,))
    assert [gate.layer for gate in whole.gates] == [1, 2, 2, 3, 3]
    assert [gate.in_cone for gate in whole.gates] == [True, True, True, True, False]
    assert (whole.junta, whole.dropped, whole.error_bound) == ((0, 1, 2, 3, 4, 5), (), 0)

    near = whole.truncate(3)
    assert (near.cone, near.junta) == ((0, 7, 8), (0,))
    assert [gate.in_cone for gate in near.gates] == [False, False, True, True, False]
    assert [(gate.index, gate.qubits) for gate in near.dropped] == [(1, (1, 2, 3, 4, 7))]
    assert near.error_bound == pytest.approx(np.sqrt(24 * 2**2 / 2**5))
    assert near.to_circuit().size() == 4
    assert near.truncate(5).gates == whole.gates
    assert [whole.truncate(epsilon=epsilon).max_width for epsilon in (1, 2, 3)] == [5, 3, 1]
    for arguments in ({}, {"max_width": 3, "epsilon": 1}, {"max_width": 0}, {"epsilon": 0}):
        with pytest.raises(ValueError, match=r"max_width|epsilon"):
            whole.truncate(**arguments)


def test_the_bound_holds_on_random_circuits():
    informative = 0
    for seed in range(300):
        rng = np.random.default_rng(seed)
        depth = int(rng.integers(1, 4))
        circuit, inputs, output = qac0.random_circuit(
            6, depth + int(rng.integers(2)), depth, (2, 3, 6, 7), seed=rng
        )
        inputs = range(7 - seed % 3)  # From no clean qubits to two.
        whole = qac0.analyze(circuit, inputs, output)
        near = whole.truncate(int(rng.integers(2, 6)))
        exact = whole.choi_state(inputs)
        if seed % 30 == 0:
            assert exact == reference_choi_state(circuit, inputs, output)
            assert near.choi_state(inputs) == reference_choi_state(
                near.to_circuit(), inputs, output
            )
        assert distance(exact, near.choi_state(inputs)) <= near.error_bound + 1e-9
        assert len(near.cone) <= near.max_width**depth
        informative += 0 < near.error_bound < 1.5
    assert informative > 100


def test_the_bound_is_nearly_attained_without_clean_qubits():
    circuit = QuantumCircuit(8)
    circuit.mcx(list(range(1, 8)), 0)
    whole = qac0.analyze(circuit, range(8), 0)
    near = whole.truncate(2)
    # X commutes with the gate, so only two of the three output Paulis move.
    assert distance(whole.choi_state(), near.choi_state(range(8))) == pytest.approx(
        near.error_bound * np.sqrt(2 / 3)
    )


def test_clean_qubits_can_make_a_wide_gate_fire():
    circuit = QuantumCircuit(1201)
    circuit.x(range(1, 1200))
    circuit.mcx(list(range(1200)), 1200)
    whole = qac0.analyze(circuit, [0], 1200)
    assert whole.truncate(2).error_bound == pytest.approx(np.sqrt(8))
    assert whole.truncate(epsilon=1).dropped == ()


@given(st.integers(1, 5), st.integers(0, 6), st.integers(0, 3), st.integers(0, 10**6))
def test_random_circuits_have_the_shape_asked_for(depth, extra, num_auxiliary, seed):
    arguments = (14, depth + extra, depth, [2, 5])
    instance = qac0.random_circuit(*arguments, num_auxiliary=num_auxiliary, seed=seed)
    analysis = qac0.analyze(*instance)
    assert (analysis.size, analysis.depth) == (depth + extra, depth)
    assert instance.output == 14 + num_auxiliary
    assert {gate.width for gate in analysis.gates} <= {1, 2, 5}
    assert {gate.layer for gate in analysis.gates if gate.in_cone} >= set(range(1, depth + 1))
    rng = np.random.default_rng(seed)
    assert instance == qac0.random_circuit(*arguments, num_auxiliary=num_auxiliary, seed=rng)


def test_impossible_families_are_refused():
    with pytest.raises(ValueError, match="do not fit on 5 qubits"):
        qac0.random_circuit(4, 2, 1, 3)
    with pytest.raises(ValueError, match="size must be an integer of at least 3"):
        qac0.random_circuit(4, 2, 3)
    with pytest.raises(ValueError, match="above the limit"):
        qac0.address_circuit(40)
