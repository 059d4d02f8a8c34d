"""States, channels and pairs on Aer, by both paths, against exact values."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.random import default_rng
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister, transpile
from qiskit.circuit import Parameter
from qiskit.circuit.classical import expr
from qiskit.circuit.library import HGate, UnitaryGate
from qiskit.quantum_info import DensityMatrix, Kraus, Statevector, partial_trace, random_unitary
from qiskit.transpiler import CouplingMap
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, amplitude_damping_error, depolarizing_error
from qiskit_aer.primitives import SamplerV2
from scipy.stats import chisquare

import qiskit_junta as qj
from qiskit_junta.measure.schedule import calibration_chunk, calibration_settings
from tests.measure.exact import assert_state, bell, biased_readout, lopsided
from tests.reference import trace_distance

both_paths = pytest.mark.parametrize("direct", [True, False])


@both_paths
def test_state_with_mixed_and_reordered_qubits(direct):
    shadow = qj.measure_state(lopsided(), 2000, qubits=[2, 0, 1], mixed=[1], seed=1, direct=direct)
    start = DensityMatrix(np.diag([0.5, 0, 0.5, 0, 0, 0, 0, 0]))
    assert_state(shadow, start.evolve(lopsided()), shadow.columns([0, 1, 2]))
    assert shadow.qubits == (2, 0, 1)
    assert shadow.groups is shadow.calibration is None
    assert shadow.provenance["method"].startswith("direct") == direct
    assert shadow.provenance["seed"] == 1


@both_paths
def test_custom_gates_registers_resets_feedback_and_final_measurements(direct):
    a, b, c = QuantumRegister(1, "a"), QuantumRegister(2, "b"), ClassicalRegister(1, "c")
    circuit = QuantumCircuit(a, b, c)
    circuit.append(lopsided().to_gate(), range(3))
    circuit.append(UnitaryGate(random_unitary(4, seed=3)), [2, 0])
    state = DensityMatrix(circuit).reset([1])
    circuit.measure(b[0], c)
    with circuit.if_test((c, 1)):
        circuit.x(b[0])
    circuit.ry(0.4, 1)
    circuit.reset(1)
    circuit.measure_all()
    before = circuit.copy()
    assert_state(qj.measure_state(circuit, 1000, seed=2, direct=direct), state)
    assert circuit == before


def test_boxes_and_aers_own_instructions():
    circuit = QuantumCircuit(2, 1)
    circuit.set_density_matrix(np.diag([0.3, 0.7, 0, 0]))
    circuit.save_statevector()
    with circuit.box():
        circuit.x(0)
    circuit.measure(0, 0)
    with circuit.if_test((0, 1)):
        circuit.x(1)
    circuit.measure_all()
    assert_state(qj.measure_state(circuit, 500, seed=2), np.diag([0.7, 0, 0, 0.3]))
    circuit.add_var("flag", True)
    with pytest.raises(ValueError, match="classical variables"):
        qj.measure_state(circuit, 10)


@pytest.mark.parametrize("form", ["bit", "register", "expression", "switch"])
def test_a_last_measurement_is_kept_if_a_condition_reads_it(form):
    circuit, flip = QuantumCircuit(2, 1), QuantumCircuit(1)
    circuit.h(0)
    circuit.measure(0, 0)
    flip.x(0)
    bit, register = circuit.clbits[0], circuit.cregs[0]
    tests = {"bit": (bit, 1), "register": (register, 1), "expression": expr.equal(register, 1)}
    if form == "switch":
        circuit.switch(register, [(1, flip)], [1], [])
    else:
        circuit.if_test(tests[form], flip, [1], [])
    assert_state(qj.measure_state(circuit, 300, seed=1), np.diag([0.5, 0, 0, 0.5]))


def test_the_seed_alone_decides_whatever_the_threads():
    first, second = (
        qj.measure_state(lopsided(), 100, backend=backend, seed=default_rng(1), direct=False)
        for backend in (AerSimulator(), AerSimulator(max_parallel_threads=1))
    )
    assert (
        first
        == second
        == qj.measure_state(lopsided(), 100, seed=first.provenance["seed"], direct=False)
    )


def test_bases_and_inputs_are_uniform_and_independent():
    record = qj.measure_channel(QuantumCircuit(2), 36_000, inputs=[0, 1], outputs=[1], seed=3)
    cells = np.column_stack([record.bases, record.bits[:, :2]]) @ [1, 3, 9, 27, 54]
    assert chisquare(np.bincount(cells, minlength=108)).pvalue > 1e-6


@pytest.mark.parametrize(
    ("turn", "method"), [(np.pi / 2, "stabilizer"), (1.0, "matrix_product_state")]
)
def test_a_hundred_qubits_one_circuit_a_setting(turn, method):
    circuit, small = bell(100, (7, 93)), bell()
    circuit.rz(turn, 93)
    small.rz(turn, 1)
    shadow = qj.measure_state(circuit, 150, seed=3, direct=False)
    assert shadow.provenance["method"].endswith(method)
    assert_state(shadow, small, [7, 93])


@both_paths
def test_channel_agrees_with_the_epr_circuit(direct):
    circuit = lopsided()
    circuit.append(amplitude_damping_error(0.3), [0])
    exact = lopsided()
    exact.append(Kraus(amplitude_damping_error(0.3)), [0])
    # Tracing leaves the output, then the partners of inputs 2 and 0.
    choi = partial_trace(DensityMatrix(qj.epr_circuit(exact, [2, 0])), [1, 2])
    prepared = qj.measure_channel(circuit, 2000, inputs=[2, 0], outputs=[0], seed=4, direct=direct)
    assert (prepared.inputs, prepared.outputs) == ((2, 0), (0,))
    assert_state(prepared, choi, [2, 0, 1])
    assert_state(qj.measure_state(qj.epr_circuit(circuit, [2, 0]), 2000, qubits=[0, 3, 4]), choi)


def test_identity_channel_has_yy_minus_one():
    shadow = qj.measure_channel(QuantumCircuit(1), 300, inputs=[0], outputs=[0], direct=False)
    same = shadow.bases[:, 0] == shadow.bases[:, 1]
    assert np.array_equal(shadow.bits[same].sum(axis=1) % 2, shadow.bases[same, 0] == 1)


@both_paths
def test_a_toffoli_with_twenty_controls_is_kept(direct):
    circuit = QuantumCircuit(100)
    circuit.x(range(41, 60))  # Only control 60 is left to decide, and control 61 is open.
    circuit.mcx(list(range(41, 62)), 99, ctrl_state="0" + "1" * 20)
    inputs = [*range(41), 60, *range(62, 99)]
    shadow = qj.measure_channel(circuit, 400, inputs=inputs, outputs=[99], seed=5, direct=direct)
    assert_state(shadow, np.diag([0.5, 0, 0, 0.5]), [41, len(inputs)])


def test_any_gate_with_many_controls_on_a_wide_register():
    small = QuantumCircuit(4)
    small.ry(2.4, [0, 1])
    small.rx(0.6, 2)
    small.append(HGate().control(3, ctrl_state="011", annotated=False), range(4))
    wide = QuantumCircuit(40).compose(small, range(4))
    wide.h(range(4, 40))
    shadow = qj.measure_state(wide, 600, qubits=[2, 3], seed=6, direct=False)
    assert_state(shadow, partial_trace(Statevector(small), [0, 1]))


@both_paths
def test_pairs_give_purities(direct):
    pairs = qj.measure_pairs(bell(4), 1000, mixed=[2], seed=7, direct=direct)
    singlets = pairs.first & pairs.second
    for columns, purity in [([0, 1], 1), ([0], 0.5), ([2], 0.5), ([3], 1), ([0, 2], 0.25)]:
        mean = 1 - 2 * (singlets[:, columns].sum(axis=1) % 2).mean()
        assert abs(mean - purity) <= 5 * np.sqrt((1 - purity**2) / 1000)
    assert not pairs.second[:, 3].any()  # Z Z of 00.


def test_each_copy_of_a_pair_has_its_own_classical_bits():
    circuit = QuantumCircuit(2, 2)
    circuit.h(0)
    circuit.measure(0, 1)
    with circuit.if_test((circuit.cregs[0], 2)):
        circuit.x(0)
    assert not qj.measure_pairs(circuit, 50).second.any()  # Both copies are back in 0.


@both_paths
def test_a_gate_that_aer_does_not_know_gets_the_noise_of_its_translation(direct):
    noise = NoiseModel()
    noise.add_all_qubit_quantum_error(depolarizing_error(0.5, 2), "cx")
    circuit = QuantumCircuit(2)
    circuit.h(0)
    circuit.ch(0, 1)  # One CX.
    circuit.cz(0, 1)  # Aer runs it as it is, so without noise.
    simulator = AerSimulator(noise_model=noise)
    shadow = qj.measure_state(circuit, 1500, backend=simulator, seed=8, direct=direct)
    assert_state(shadow, DensityMatrix(circuit).data / 2 + np.eye(4) / 8)
    assert simulator.options.method == "automatic"


@both_paths
def test_twirling_removes_readout_bias_and_calibration_measures_the_rest(direct):
    keywords = {"mixed": [1], "backend": biased_readout(0, 0.4), "seed": 9, "direct": direct}
    shadow = qj.measure_state(QuantumCircuit(2), 1500, **keywords)
    assert_state(shadow, np.kron(np.eye(2) / 2, np.diag([0.8, 0.2])))
    assert (abs(shadow.calibration.factors - 0.6) < 5 * shadow.calibration.std_errors).all()
    raw = qj.measure_state(QuantumCircuit(2), 500, twirl=False, **keywords)
    assert raw.calibration is None
    assert abs(raw.bits[:, 1].mean() - 0.3) < 5 * np.sqrt(0.21 / 500)
    assert qj.measure_pairs(QuantumCircuit(2), 10, **keywords).calibration is None


def test_calibration_gives_the_true_support_and_a_better_bell_pair():
    circuit, mixed = bell(9, (3, 8)), [q for q in range(9) if q not in (3, 8)]
    shadow = qj.measure_state(circuit, 100_000, mixed=mixed, backend=biased_readout(), seed=10)
    learned = [qj.learn_junta_state(record) for record in (shadow, shadow.raw)]
    assert learned[0].qubits == learned[1].qubits == (3, 8)
    errors = [trace_distance(state.density_matrix, DensityMatrix(bell())) for state in learned]
    assert 3 * errors[0] < errors[1]


@given(st.integers(1, 40), st.integers(1, 10**6))
def test_calibration_flips_are_balanced_in_pairs(qubits, shots):
    chunk = calibration_chunk(shots, qubits, 1000)
    signs = 1 - 2 * calibration_settings(range(chunk.settings), qubits).flips.astype(int)
    assert chunk.settings * chunk.shots >= shots
    assert not signs.sum(axis=0).any()
    assert np.array_equal(signs.T @ signs, chunk.settings * np.eye(qubits))


@both_paths
def test_groups_only_where_a_setting_freezes_something(direct):
    keywords = {"shots_per_setting": 4, "direct": direct}
    assert qj.measure_state(bell(), 40, **keywords).groups is None
    expected = np.repeat(np.arange(10), 4)
    for record in (
        qj.measure_state(bell(), 40, mixed=[1], **keywords),
        qj.measure_state(bell(), 40, backend=biased_readout(), **keywords),
        qj.measure_channel(bell(), 40, inputs=[0], outputs=[1], **keywords),
    ):
        assert np.array_equal(record.groups, expected)
        assert np.array_equal(record.bases, record.bases[::4].repeat(4, axis=0))


@given(st.integers(1, 150), st.integers(1, 5), st.integers(1, 70))
def test_chunks_join_in_order(settings, shots, most):
    bases = default_rng(settings).integers(3, size=(settings, 2))
    circuit = QuantumCircuit(2)
    circuit.x(1)
    limits = qj.Limits(executions=most * shots)
    shadow = qj.measure_state(
        circuit, settings * shots, shots_per_setting=shots, plan=qj.fixed_plan(bases), limits=limits
    )
    assert np.array_equal(shadow.bases, bases.repeat(shots, axis=0))
    assert (shadow.bits == [0, 1])[shadow.bases == 2].all()


@both_paths
def test_a_transpiled_circuit_speaks_of_its_own_qubits(direct):
    line = {"coupling_map": CouplingMap.from_line(5), "initial_layout": [4, 0, 2]}
    routed = transpile(lopsided(), **line, basis_gates=["u", "cx"], seed_transpiler=1)
    assert routed.layout.final_index_layout() != [4, 0, 2]
    assert_state(qj.measure_state(routed, 1000, seed=11, direct=direct), lopsided())
    with pytest.raises(ValueError, match="transpiled with its final measurements"):
        qj.measure_state(transpile(lopsided().measure_all(inplace=False), **line), 10)


def test_running_it_yourself():
    experiment = qj.state_experiment(lopsided(), 1000, seed=12)
    [(template, values, _), *_] = pubs = list(experiment.pubs())
    assert np.array_equal(values, experiment.parameter_values())
    assert template.num_parameters == experiment.template.num_parameters == 6
    results = SamplerV2(seed=12).run(pubs).result()
    assert_state(experiment.record(results), lopsided())
    with pytest.raises(ValueError, match="1 results for the 3 PUBs"):
        experiment.record([results[0]])
    with pytest.raises(ValueError, match=r"shape \(64,\) and 2 bits"):
        experiment.record([results[1], results[1], results[2]])


def test_the_default_path_does_not_import_runtime():
    script = """
import sys, qiskit, qiskit_junta
circuit = qiskit.QuantumCircuit(3)
circuit.append(qiskit.circuit.library.QFTGate(3), range(3))
for direct in (True, False):
    qiskit_junta.measure_state(circuit, 10, direct=direct)
assert "qiskit_ibm_runtime" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def unbound():
    circuit = QuantumCircuit(2)
    circuit.rx(Parameter("theta"), 0)
    return circuit


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"circuit": "bell.qasm"}, "must be a QuantumCircuit"),
        ({"circuit": unbound()}, r"1 unbound parameters \(theta\)"),
        ({"snapshots": 0}, "snapshots must be an integer"),
        ({"snapshots": 2**40}, "above the limit"),
        ({"shots_per_setting": 3}, "10 is not a multiple of 3"),
        ({"qubits": [2]}, "qubit 2, which is out of range"),
        ({"qubits": []}, "nothing to measure"),
        ({"mixed": [1, 1]}, "qubit 1 twice"),
        ({"seed": -1}, "seed must be"),
        ({"backend": 3}, "backend must be"),
        ({"plan": "XYZ"}, "plan must"),
        ({"options": {}}, "options are for an IBM"),
        ({"initial_layout": [1, 0]}, "initial_layout needs a device"),
        ({"twirl": False, "calibrate": True}, "twirl=False"),
        ({"shots_per_setting": 10, "limits": qj.Limits(executions=5)}, "limit of 5 executions"),
    ],
)
def test_bad_input_is_named_and_leaves_no_file(arguments, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        qj.measure_state(**{"circuit": bell(), "snapshots": 10, **arguments}, run_dir=tmp_path)
    assert {path.name for path in tmp_path.iterdir()} <= {"run.lock"}


def test_bad_channels():
    with pytest.raises(ValueError, match="Qubit 0 is in both inputs and mixed"):
        qj.measure_channel(bell(), 10, inputs=[0], outputs=[1], mixed=[0])
    with pytest.raises(ValueError, match="at least one input"):
        qj.measure_channel(bell(), 10, inputs=[], outputs=[1])


def test_no_chunk_replays_another_chunks_settings():
    """Of 120 settings on 40 qubits, two have the same bases with a chance below 10^-15."""
    limits = qj.Limits(executions=40)
    run = qj.submit_state(QuantumCircuit(40), 120, direct=False, limits=limits, seed=1)
    assert len(run.status().chunks) == 3
    assert len(np.unique(run.result().bases, axis=0)) == 120
