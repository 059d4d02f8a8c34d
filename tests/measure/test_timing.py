"""A fake backend's clock: idle qubits, stretches and IBM's mid-circuit instructions."""

import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Duration, Instruction
from qiskit.circuit.classical import expr
from qiskit.quantum_info import DensityMatrix, Pauli
from qiskit.transpiler import InstructionProperties, PassManager, passes
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

import qiskit_junta as qj
from qiskit_junta.measure.timing import with_idle_time, with_plain_delays
from tests.measure.exact import assert_state

MANILA = FakeManilaV2()
CX = round(MANILA.target["cx"][0, 1].duration / MANILA.dt)
WAYS = {"direct": {}, "a circuit a setting": {"direct": False}, "local mode": {"options": {}}}


def on_aer(circuit):
    """The state that Aer gives the circuit, once Qiskit has scheduled it."""
    keywords = {"optimization_level": 0, "initial_layout": range(5), "scheduling_method": "alap"}
    scheduled = transpile(circuit, MANILA, **keywords)
    scheduled.save_density_matrix()
    simulator = AerSimulator.from_backend(MANILA, method="density_matrix")
    return DensityMatrix(simulator.run(scheduled).result().data()["density_matrix"])


def cx_gates(count, circuit=None):
    circuit = QuantumCircuit(5) if circuit is None else circuit
    for _ in range(count):
        circuit.cx(0, 1)
    return circuit


def plus_beside(body):
    """Qubit 2 is in + while the body runs."""
    circuit = body.copy_empty_like(vars_mode="drop")
    circuit.h(2)
    circuit.barrier()
    return circuit.compose(body)


def assert_x(circuit, exact, **keywords):
    keywords |= {"qubits": [2], "plan": qj.fixed_plan("X"), "shots_per_setting": 500, "seed": 1}
    shadow = qj.measure_state(circuit, 4000, backend=MANILA, twirl=False, **keywords)
    readout = 1 - 2 * MANILA.target["measure"][2,].error
    assert abs(1 - 2 * shadow.bits.mean() - exact * readout) < 4.5 / np.sqrt(4000)


@pytest.mark.parametrize("way", WAYS)
def test_an_idle_qubit_decays_as_on_aer_once_scheduled(way):
    circuit = plus_beside(cx_gates(20))
    exact = on_aer(circuit).expectation_value(Pauli("X"), [2]).real
    assert exact < 0.85
    assert_x(circuit, exact, **WAYS[way])


def test_the_idle_inputs_of_a_channel_lose_what_t1_and_t2_say():
    ends = {"inputs": range(5), "outputs": range(5)}
    record = qj.measure_channel(cx_gates(20), 200_000, backend=MANILA, seed=1, **ends)
    found = {gate.qubits: gate for gate in qj.compare(record, cx_gates(20)).gates}
    for qubit in 2, 3, 4:
        own, time = MANILA.target.qubit_properties[qubit], 20 * CX * MANILA.dt
        exact = (3 - np.exp(-time / own.t1) - 2 * np.exp(-time / own.t2)) / 4
        gate = found[qubit,]
        assert abs(gate.infidelity - exact) < 4.5 * gate.std_error < exact / 2


def timeline(circuit):
    """For each qubit, its instructions and the lengths of its delays."""
    lines = {qubit: [] for qubit in circuit.qubits}
    for step in circuit.data:
        for qubit in step.qubits:
            lines[qubit].append(step.operation.duration if step.name == "delay" else step.name)
    return list(lines.values())


@pytest.mark.parametrize("seed", range(5))
def test_the_delays_are_those_of_qiskits_scheduler(seed):
    rng, circuit = np.random.default_rng(seed), QuantumCircuit(5, 1)
    for kind, qubit in rng.integers([6, 4], size=(30, 2)).tolist():
        if kind < 3:
            getattr(circuit, ["cx", "cx", "barrier"][kind])(qubit, qubit + 1)
        elif kind < 5:
            getattr(circuit, ["sx", "reset"][kind - 3])(qubit)
        else:
            circuit.measure(qubit, 0)
    target = MANILA.target
    manager = PassManager(
        [passes.ALAPScheduleAnalysis(target=target), passes.PadDelay(target=target)]
    )
    assert timeline(with_idle_time(circuit, target, range(5))) == timeline(manager.run(circuit))


def test_a_qubit_idles_while_others_are_measured_and_corrected():
    body = QuantumCircuit(5, 1)
    body.measure(0, 0)
    with body.if_test((0, 0)):
        cx_gates(10, body)
    seconds = MANILA.target["measure"][0,].duration + 10 * CX * MANILA.dt
    assert_x(plus_beside(body), np.exp(-seconds / MANILA.target.qubit_properties[2].t2))


def stretched():
    """An echo on qubit 2, a quarter of the way through twenty CX gates."""
    circuit = cx_gates(20)
    stretch = circuit.add_stretch("s")
    circuit.delay(stretch, 2)
    circuit.x(2)
    circuit.delay(expr.mul(stretch, 3), 2)
    return circuit


def test_a_stretch_fills_the_time_that_other_qubits_take():
    [first, _, second] = timeline(with_plain_delays(stretched(), MANILA.target))[2]
    assert (first, second) == ((20 * CX - 160) // 4, 3 * first)


@pytest.mark.parametrize("way", WAYS)
def test_a_stretch_can_be_rehearsed(way, tmp_path):
    exact = np.exp(-20 * CX * MANILA.dt / MANILA.target.qubit_properties[2].t2)
    assert_x(plus_beside(stretched()), exact, run_dir=tmp_path, **WAYS[way])


def test_a_noise_model_takes_a_duration_and_refuses_a_stretch():
    backend, circuit = AerSimulator(noise_model=NoiseModel.from_backend(MANILA)), QuantumCircuit(1)
    circuit.x(0)
    circuit.delay(expr.lift(Duration.us(100)), 0)
    found = qj.expectation(qj.measure_state(circuit, 9000, backend=backend, seed=1), "Z")
    exact = 1 - 2 * np.exp(-100e-6 / MANILA.target.qubit_properties[0].t1)
    assert abs(found.value - exact) < 4.5 * found.std_error
    with pytest.raises(ValueError, match="length of a stretch"):
        qj.measure_state(stretched(), 10, backend=backend)


@pytest.mark.parametrize("way", WAYS)
def test_ibms_mid_circuit_measurement_can_be_rehearsed(way, tmp_path):
    fake, measure = FakeManilaV2(), Instruction("measure_2", 1, 1, [])
    quick = {(qubit,): InstructionProperties(1e-6, 0.01) for qubit in range(5)}
    fake.target.add_instruction(measure, quick)
    circuit = QuantumCircuit(1, 1)
    circuit.h(0)
    circuit.append(measure, [0], [0])
    circuit.h(0)
    keywords = {"backend": fake, "calibrate": False, "seed": 1, "run_dir": tmp_path}
    assert_state(qj.measure_state(circuit, 300, **keywords, **WAYS[way]), np.eye(2) / 2)


@pytest.mark.parametrize("measure", [qj.measure_state, qj.measure_pairs])
@pytest.mark.parametrize("inside", ["box", "branch"])
def test_a_stretch_may_be_inside_a_block(inside, measure):
    circuit = QuantumCircuit(2, 1)
    stretch = circuit.add_stretch("s")
    with circuit.box() if inside == "box" else circuit.if_test((0, 0)):
        circuit.x(0)
        circuit.delay(stretch, 1)
    assert len(measure(circuit, 10, backend=MANILA, calibrate=False)) == 10
