"""One circuit a setting: the reason, the timed setting, the size of a job and the child process."""

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit.library import quantum_volume
from qiskit.circuit.random import random_clifford_circuit
from qiskit_aer import AerError, AerSimulator
from qiskit_aer.primitives import SamplerV2

import qiskit_junta as qj
from qiskit_junta.measure.devices import aer
from qiskit_junta.measure.devices.apart import run_apart
from qiskit_junta.measure.schedule import Chunk
from qiskit_junta.measure.template import Body, Settings
from tests.measure.exact import biased_readout, lopsided


def template_on(device, circuit):
    return device.compile(Body(circuit, tuple(range(circuit.num_qubits))))


@pytest.fixture
def short_trial(monkeypatch):
    monkeypatch.setattr(aer, "_TRIAL_SECONDS", 0.2)


def announce(device, template, settings, reason=None):
    in_z = np.full((1, template.num_clbits), 2, np.uint8)
    device.announce(template, Settings(in_z[:, :0], in_z, 0 * in_z), Chunk(settings, 1), reason)


def test_what_cannot_finish_is_refused_with_its_reason_and_the_way_out(tmp_path, monkeypatch):
    monkeypatch.delattr(aer, "run_apart")  # A scrambled state needs no trial.
    message = r"30 connected qubits fit no direct route.*could take days.*AerSimulator\(method="
    with pytest.raises(ValueError, match=message):
        qj.measure_state(quantum_volume(30, seed=1), 10, run_dir=tmp_path)
    assert not (tmp_path / "run.json").exists()


def test_a_circuit_is_tried_before_it_is_refused_if_its_inputs_may_keep_it_simple(short_trial):
    with pytest.raises(ValueError, match=r"was stopped.*The limit is a day"):
        qj.measure_state(quantum_volume(30, seed=1), 10, mixed=[0])


def test_a_named_method_gets_a_notice_and_no_refusal(capsys, short_trial):
    device = aer.AerDevice(AerSimulator(method="matrix_product_state"))
    announce(device, template_on(device, quantum_volume(30, seed=1)), 10**6, "it is scrambled")
    notice = capsys.readouterr().err
    assert "since it is scrambled" in notice
    assert "could take days" in notice


def test_too_many_quick_settings_are_refused_by_the_time_of_the_first():
    device = aer.AerDevice()
    with pytest.raises(ValueError, match=r"take about .* The limit is a day"):
        announce(device, template_on(device, quantum_volume(10, seed=1)), 10**10)


def test_a_quick_run_is_silent_and_keeps_its_reason(capsys):
    circuit = QuantumCircuit(1, 1)
    with circuit.if_test((0, 0)):
        circuit.x(0)
    assert "control flow" in qj.measure_state(circuit, 10).provenance["declined"]
    assert not capsys.readouterr().err


def test_a_deep_but_weakly_entangled_chain_is_not_refused():
    circuit = QuantumCircuit(100)
    for layer in range(24):
        circuit.ry(0.001, range(100))
        circuit.cx(range(layer % 2, 99, 2), range(layer % 2 + 1, 100, 2))
        circuit.cx(range(layer % 2, 99, 2), range(layer % 2 + 1, 100, 2))
    circuit.x(99)
    shadow = qj.measure_state(circuit, 3, direct=False, plan=qj.fixed_plan([[2] * 100]), seed=1)
    assert shadow.provenance["method"].endswith("matrix_product_state")
    assert shadow.bits[:, 99].all()


@pytest.mark.parametrize("shape", [(6, 4), (20, 3)])
def test_far_gates_that_aer_brings_together_are_not_refused(shape, capsys):
    """As numbered, the qubits would need a bond of 2 to the number of tribes."""
    tribes, inputs, _ = qj.qac0.tribes_circuit(*shape)
    circuit, device = tribes.copy_empty_like(), aer.AerDevice()
    circuit.h(inputs)
    template = template_on(device, circuit.compose(tribes))
    announce(device, template, 20)
    assert not capsys.readouterr().err
    assert device.batch(template, 1) >= 8


def shuffled_layers(width, depth, angle):
    circuit, rng = QuantumCircuit(width, 1), np.random.default_rng(0)
    for _ in range(depth):
        circuit.h(range(width))
        circuit.rz(angle, range(width))
        circuit.cx(*rng.permutation(width).reshape(2, -1).tolist())
    return circuit


def test_only_the_light_cone_of_the_measured_qubits_counts(capsys):
    """Aer drops the rest, which is far too entangled to run."""
    circuit = shuffled_layers(60, 3, 0.7)
    with circuit.if_test((circuit.cregs[0], 0)):
        circuit.x(59)
    experiment = qj.channel_experiment(circuit, 100, inputs=range(60), outputs=[59], seed=1)
    assert experiment.cost().jobs == 1
    assert len(experiment.submit().result()) == 100 and not capsys.readouterr().err


def test_wires_that_start_in_0_or_1_entangle_nothing(capsys):
    """On any other inputs, these Toffolis would be far too entangled to run."""
    circuit, rng, wires = QuantumCircuit(45), np.random.default_rng(0), range(45)
    triples = np.concatenate([rng.permutation(45) for _ in range(5)]).reshape(-1, 3).tolist()
    for triple in triples:
        circuit.ccx(*triple)
    assert len(qj.measure_state(circuit, 10, mixed=wires, direct=False, seed=1)) == 10
    options = {"inputs": wires, "outputs": wires, "direct": False, "seed": 1}
    record = qj.measure_channel(circuit, 20, plan=qj.classical_plan(), **options)
    bits, outputs = np.hsplit(record.bits.copy(), 2)
    for first, second, target in triples:
        bits[:, target] ^= bits[:, first] & bits[:, second]
    in_z = record.bases[:, 45:] == 2
    assert (bits == outputs)[in_z].all() and not capsys.readouterr().err
    with pytest.raises(ValueError, match="The limit is a day"):
        qj.measure_channel(circuit, 20, **options)


@pytest.mark.parametrize("backend", [None, biased_readout()])
def test_clifford_gates_under_control_flow_run_as_a_stabilizer_state(backend):
    """Qubit 1 gets the state +i by teleportation, beside a register too entangled for a chain."""
    circuit = QuantumCircuit(43, 2).compose(shuffled_layers(40, 6, np.pi / 2), range(3, 43))
    circuit.h([0, 1])
    circuit.s(0)
    circuit.cx([1, 0], [2, 2])
    circuit.h(0)
    circuit.measure([0, 2], [0, 1])
    with circuit.if_test((1, 1)):
        circuit.x(1)
    with circuit.if_test((0, 1)):
        circuit.z(1)
    shadow = qj.measure_state(circuit, 150, backend=backend, seed=1)
    assert shadow.provenance["method"].endswith("stabilizer")
    found = qj.expectation(shadow, "Y", qubits=[1])
    assert abs(found.value - 1) < 4.5 * found.std_error < 1


def test_a_loop_over_angles_is_not_taken_for_clifford():
    circuit = QuantumCircuit(1)
    with circuit.for_loop(range(2)) as angle:
        circuit.rz(angle, 0)
    assert qj.measure_state(circuit, 10).provenance["method"].endswith("statevector")


def test_a_job_of_a_long_circuit_holds_few_settings():
    device = aer.AerDevice()
    template = template_on(device, random_clifford_circuit(100, 15_000, ["h", "s", "cx"], seed=1))
    assert 1 < device.batch(template, 1) <= 17  # Each takes 9 MB.


def test_a_child_process_gives_the_same_snapshots(monkeypatch):
    def measure():
        options = {"backend": biased_readout(), "calibrate": False, "direct": False, "seed": 1}
        return qj.measure_state(lopsided(), 50, **options)

    here, children = measure(), []
    monkeypatch.setattr(aer, "_SHORT_JOB", 0)
    monkeypatch.setattr(aer, "run_apart", lambda *job: children.append(job) or run_apart(*job))
    np.testing.assert_array_equal(measure().bits, here.bits)
    assert len(children) == 1


def test_a_failure_in_the_child_process_comes_back():
    circuit = QuantumCircuit(2)
    circuit.iswap(0, 1)
    circuit.measure_all()
    with pytest.raises(AerError, match="unknown instruction: iswap"):
        run_apart(SamplerV2(), (circuit, None, 1))
