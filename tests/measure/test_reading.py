"""Layouts, boxes, final measurements and delays in files: read alike wherever a circuit goes."""

import numpy as np
import pytest
from qiskit import QuantumCircuit, qasm3, qpy, transpile
from qiskit.quantum_info import DensityMatrix
from qiskit.transpiler import CouplingMap
from samplomatic import Twirl

import qiskit_junta as qj
from qiskit_junta.paulis.states import as_density_matrix
from tests.measure.exact import assert_state, bell, biased_readout, lopsided

ALL = {"inputs": range(3), "outputs": range(3)}


def lopsided_clifford():
    circuit = bell(3, (2, 0))
    circuit.sdg(0)
    circuit.x(1)
    circuit.cy(0, 1)
    circuit.cz(1, 2)
    return circuit


def routed(circuit, layout, level=1):
    line = CouplingMap.from_line(max(layout) + 1)
    keywords = {"coupling_map": line, "initial_layout": layout, "optimization_level": level}
    return transpile(circuit, basis_gates=["rz", "sx", "x", "cx"], seed_transpiler=1, **keywords)


def assert_one(estimate):
    assert abs(estimate.value - 1) <= 4.5 * estimate.std_error + 1e-9
    assert estimate.std_error < 0.1


@pytest.mark.parametrize("layout", [[2, 0, 1], [4, 0, 2], [1, 30, 27]])
@pytest.mark.parametrize("make", [lopsided, lopsided_clifford])
def test_a_transpiled_target_is_the_circuit_that_it_came_from(make, layout):
    target = routed(make(), layout, level=2 * (make is lopsided))
    shadow = qj.measure_state(make(), 3000, seed=1)
    channel = qj.measure_channel(make(), 20_000, seed=1, **ALL)
    for record in shadow, channel:
        assert_one(qj.fidelity(record, target))
        assert qj.fidelity(record, target).value == pytest.approx(qj.fidelity(record, make()).value)


def test_a_transpiled_circuit_is_its_own_target_with_a_plan_too():
    circuit = routed(lopsided_clifford(), [4, 0, 2])
    for plan in None, qj.fidelity_plan(circuit):
        assert_one(qj.fidelity(qj.measure_state(circuit, 3000, plan=plan, seed=1), circuit))
    known = as_density_matrix(routed(lopsided(), [4, 0, 2]), 5)
    np.testing.assert_allclose(known, DensityMatrix(lopsided()), atol=1e-9)


@pytest.mark.parametrize("make", [lopsided, lopsided_clifford])
def test_a_target_that_entangles_an_ancilla_is_refused(make):
    target = routed(make(), [3, 0, 1])
    ends = target.layout.final_index_layout()
    [ancilla] = set(range(4)) - set(ends)
    target.cx(ends[0], ancilla)
    with pytest.raises(ValueError, match="other qubits in 0"):
        qj.fidelity(qj.measure_state(make(), 10), target)


def boxed(**keywords):
    circuit = QuantumCircuit(3)
    with circuit.box(**keywords):
        circuit.compose(lopsided(), inplace=True)
    return circuit


BOXES = {"Twirl": {"annotations": [Twirl()]}, "a duration": {"duration": 100, "unit": "us"}}


@pytest.mark.parametrize("keywords", [{}, *BOXES.values()])
def test_any_box_is_a_target_and_runs_without_noise(keywords):
    circuit = boxed(**keywords)
    shadow = qj.measure_state(circuit, 3000, seed=1)
    assert_state(shadow, lopsided())
    assert_one(qj.fidelity(shadow, circuit))
    assert not qj.compare(shadow, circuit).support
    assert_one(qj.fidelity(qj.measure_channel(circuit, 20_000, seed=1, **ALL), circuit))


@pytest.mark.parametrize("asked", BOXES)
@pytest.mark.parametrize("experiment", [qj.state_experiment, qj.pairs_experiment])
def test_what_a_box_asks_of_a_noisy_device_is_refused(experiment, asked):
    outer = QuantumCircuit(3)
    with outer.box():
        outer.compose(boxed(**BOXES[asked]), inplace=True)
    with pytest.raises(ValueError, match=f"a box with {asked}"):
        experiment(outer, 10, backend=biased_readout())
    assert experiment(boxed(), 10, backend=biased_readout()).cost().shots == 10


def test_a_channel_that_ends_by_measuring_some_outputs_says_how_to_keep_that():
    circuit, ends = QuantumCircuit(2, 2), {"inputs": [0, 1], "outputs": [0, 1]}
    circuit.measure(1, 1)
    with pytest.raises(ValueError, match=r"output 1 but not output 0.*circuit\.id\(1\)"):
        qj.measure_channel(circuit, 10, **ends)
    circuit.id(1)
    record = qj.measure_channel(circuit, 5000, seed=1, **ends)
    assert qj.compare(record, QuantumCircuit(2)).support == (1,)
    readout = QuantumCircuit(2)
    readout.measure_all()
    record = qj.measure_channel(readout, 5000, seed=1, **ends)
    assert not qj.compare(record, QuantumCircuit(2)).support


@pytest.mark.parametrize("zero", [True, False])
def test_the_summary_names_a_transpiler_that_took_an_input_for_an_ancilla(zero):
    ideal = QuantumCircuit(5)
    ideal.mcx([0, 1, 2], 3)
    circuit = transpile(ideal, basis_gates=["u", "cx"], qubits_initially_zero=zero)
    record = qj.measure_channel(circuit, 20_000, inputs=range(5), outputs=range(5), seed=1)
    result = qj.compare(record, ideal)
    assert (4 in result.support) == ("qubits_initially_zero=False" in str(result)) == zero


def saved(circuit, path, **keywords):
    with path.open("wb") as file:
        qpy.dump(circuit, file, **keywords)
    return path


@pytest.mark.parametrize("version", [qpy.QPY_COMPATIBILITY_VERSION, qpy.QPY_VERSION])
@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize(("length", "unit"), [(100, "us"), (0.5, "ms"), (100, "dt")])
def test_a_delay_whose_unit_qpy_has_lost_is_refused(length, unit, nested, version, tmp_path):
    circuit = QuantumCircuit(2)
    circuit.rx(0.3, 1)
    circuit.delay(length, 1, unit=unit)
    if nested:
        circuit = QuantumCircuit(2).compose(circuit, wrap=True)
    path = saved(circuit, tmp_path / "wait.qpy", version=version)
    if unit == "dt":
        assert qj.load_circuit(path).decompose(["circuit*"]) == circuit.decompose(["circuit*"])
    else:
        with pytest.raises(ValueError, match="QPY has not kept which"):
            qj.load_circuit(path)


def test_openqasm_3_keeps_the_unit_of_a_delay(tmp_path):
    circuit = QuantumCircuit(1)
    circuit.delay(100, unit="us")
    (path := tmp_path / "wait.qasm").write_text(qasm3.dumps(circuit))
    [step] = qj.load_circuit(path).data
    assert (step.operation.duration, step.operation.unit) == (100, "us")
