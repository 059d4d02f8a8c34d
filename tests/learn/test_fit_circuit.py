"""``fit_circuit``, against the parameters that made the record."""

import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Gate, Parameter, ParameterVector
from qiskit.circuit.library import efficient_su2
from qiskit.quantum_info import Operator, Statevector, process_fidelity, state_fidelity
from qiskit.transpiler import CouplingMap
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, amplitude_damping_error, pauli_error, phase_damping_error

import qiskit_junta as qj
from tests.fits import angles_for, ansatz, channel_record, noisy_gates, state_ansatz


def scores(fit, truth):
    assert fit.passed
    assert not fit.unfixed
    return (fit.estimates.value - truth) / fit.estimates.std_error


@pytest.fixture(scope="module")
def record():
    return channel_record(ansatz(5).assign_parameters(angles_for(ansatz(5), 0)), 40_000, 1)


@pytest.fixture(scope="module")
def gauge_fit():
    """Only the sum of the two RZ shows, and the first RZ on qubit 1 does nothing."""
    circuit, names = QuantumCircuit(2), [Parameter(name) for name in ("$a_", "b", "c", "d")]
    circuit.ry(names[0], 0)
    circuit.rz(names[1], 0)
    circuit.rz(names[2], 0)
    circuit.rz(names[3], 1)
    circuit.cx(0, 1)
    shadow = qj.measure_state(circuit.assign_parameters([1, 0.3, 0.4, 2]), 20_000, seed=1)
    return qj.fit_circuit(shadow, circuit, initial=[0.8, 0, 0, 0])


def test_a_channel_comes_back_with_no_start_given(record):
    circuit = ansatz(5)
    fit = qj.fit_circuit(record, circuit)
    truth = Operator(circuit.assign_parameters(angles_for(circuit, 0)))
    assert fit.passed
    assert process_fidelity(Operator(fit.circuit), truth) > 0.995
    assert list(fit.parameters) == list(circuit.parameters)


@pytest.mark.parametrize("seed", range(3))
def test_restarts_find_a_state_of_large_angles(seed):
    circuit = efficient_su2(4, entanglement="pairwise", reps=1)
    truth = circuit.assign_parameters(np.random.default_rng(seed).uniform(-3, 3, 16))
    fit = qj.fit_circuit(qj.measure_state(truth, 30_000, seed=seed), circuit)
    assert fit.passed
    assert state_fidelity(Statevector(fit.circuit), Statevector(truth)) > 0.99


@pytest.mark.parametrize("repeats", [1, 100])
def test_intervals_are_neither_narrow_nor_wide_under_noise(repeats):
    circuit, found = ansatz(4, depth=1), []
    for seed in range(8):
        truth, options = angles_for(circuit, seed), {"shots_per_setting": repeats}
        bound, shots = circuit.assign_parameters(truth), 20_000 if repeats == 1 else 100_000
        record = channel_record(bound, shots, seed, backend=noisy_gates(), **options)
        fit = qj.fit_circuit(record, circuit, initial=truth)
        is_fixed = np.isfinite(fit.estimates.std_error)
        found += list(((fit.estimates.value - truth) / fit.estimates.std_error)[is_fixed])
    assert len(found) > 50
    assert np.sqrt(np.mean(np.square(found))) == pytest.approx(1, abs=4 / np.sqrt(2 * len(found)))


def test_strong_noise_does_not_bend_a_states_angles():
    circuit = state_ansatz(6)
    truth = angles_for(circuit, 2)
    bound = circuit.assign_parameters(truth)
    fit = qj.fit_circuit(
        qj.measure_state(bound, 200_000, backend=noisy_gates(0.05), seed=1), circuit
    )
    assert abs(scores(fit, truth)).max() < 4
    assert max(fit.verdict.kept) < 0.95


@pytest.mark.parametrize("error", [phase_damping_error(0.1), amplitude_damping_error(0.04)])
def test_a_states_error_bars_allow_for_dephasing_and_decay(error):
    circuit, found = state_ansatz(8), []
    for seed in range(4):
        truth = angles_for(circuit, seed)
        noisy = circuit.assign_parameters(truth)
        for qubit in range(8):
            noisy.append(error.to_quantumchannel().to_instruction(), [qubit])
        fit = qj.fit_circuit(qj.measure_state(noisy, 100_000, seed=seed), circuit, initial=truth)
        found += list(scores(fit, truth))
    assert np.sqrt(np.mean(np.square(found))) == pytest.approx(1, abs=4 / np.sqrt(2 * len(found)))


def test_a_states_error_bars_allow_for_decay_between_its_gates():
    noise, decay = NoiseModel(), amplitude_damping_error(0.015)
    noise.add_all_qubit_quantum_error(decay, "ry")
    noise.add_all_qubit_quantum_error(decay.tensor(decay), ["cx", "rxx"])
    circuit, backend, found = state_ansatz(8), AerSimulator(noise_model=noise), []
    for seed in range(6):
        truth = angles_for(circuit, seed)
        shadow = qj.measure_state(
            circuit.assign_parameters(truth), 200_000, backend=backend, seed=seed
        )
        found += list(scores(qj.fit_circuit(shadow, circuit, initial=truth), truth))
    assert np.sqrt(np.mean(np.square(found))) == pytest.approx(1, abs=4 / np.sqrt(2 * len(found)))


def test_an_angle_that_a_loss_mimics_is_unfixed():
    """One qubit of the pair shows only cos(angle), which depolarising noise lowers too."""
    circuit = QuantumCircuit(2)
    circuit.ry(Parameter("angle"), 0)
    circuit.cx(0, 1)
    bound = circuit.assign_parameters([0.3])
    shadow = qj.measure_state(bound, 100_000, backend=noisy_gates(0.05), seed=1).select([1])
    assert len(qj.fit_circuit(shadow, circuit, initial=[0.3]).unfixed) == 1


def test_dephasing_does_not_bend_a_channels_angle():
    circuit, noise = QuantumCircuit(2), NoiseModel()
    circuit.rzx(Parameter("angle"), 0, 1)
    dephasing = pauli_error([("I", 0.9), ("Z", 0.1)])
    noise.add_all_qubit_quantum_error(dephasing.tensor(dephasing), "rzx")
    backend = AerSimulator(noise_model=noise)
    record = channel_record(circuit.assign_parameters([0.9]), 300_000, 1, backend=backend)
    assert abs(scores(qj.fit_circuit(record, circuit), 0.9)) < 4


def test_the_phase_of_a_ghz_state_shows_only_in_heavy_terms():
    circuit = QuantumCircuit(5)
    circuit.h(0)
    circuit.p(Parameter("phase"), 0)
    circuit.cx(range(4), range(1, 5))
    fit = qj.fit_circuit(qj.measure_state(circuit.assign_parameters([-2]), 20_000, seed=1), circuit)
    assert abs(scores(fit, -2)) < 4


def test_units_expressions_layouts_and_selected_qubits():
    duration, square, circuit = Parameter("duration"), Parameter("square"), QuantumCircuit(4)
    circuit.rx(1e7 * duration, [0, 3])
    circuit.rzz(square**0.5, 0, 3)
    circuit.h(1)
    truth = [6e-8, 0.49]
    record = channel_record(circuit.assign_parameters(truth), 20_000, 1)
    part = record.select(inputs=[3, 0], outputs=[0, 3])
    options = {"basis_gates": ["rz", "sx", "cx"], "seed_transpiler": 1}
    routed = transpile(
        circuit, coupling_map=CouplingMap.from_line(6), initial_layout=[4, 2, 3, 1], **options
    )
    for form in circuit, routed:
        fit = qj.fit_circuit(part, form, initial={"duration": 4e-8, square: 2.0})
        assert abs(scores(fit, truth)).max() < 4
        assert (fit.estimates.std_error < 0.05 * np.array(truth)).all()


def test_parameters_that_the_data_cannot_fix_are_named(gauge_fit):
    assert [parameter.name for parameter in gauge_fit.unfixed] == ["b", "c", "d"]
    angle, first, second, _ = gauge_fit.estimates
    assert angle.value == pytest.approx(1, abs=4 * angle.std_error)
    assert first.value + second.value == pytest.approx(0.7, abs=0.08)
    assert "fix 1 of its 4 parameters" in repr(gauge_fit)


def test_a_missing_gate_is_in_the_headline():
    circuit = ansatz(8, depth=1)
    truth = angles_for(circuit, 0)
    measured = circuit.assign_parameters(truth)
    measured.rzz(0.4, 1, 6)
    fit = qj.fit_circuit(channel_record(measured, 40_000, 1), circuit, initial=truth)
    assert not fit.passed
    assert repr(fit).startswith("Not a fit")
    assert {1, 6} <= set(fit.verdict.check.qubits)


def test_a_scrambled_register_is_not_taken_for_noise():
    deep = ansatz(8, depth=30)
    record = qj.measure_state(deep.assign_parameters(angles_for(deep, 0)), 3000, seed=1)
    fit = qj.fit_circuit(record, state_ansatz(8))
    assert "less than half of its signal" in repr(fit).splitlines()[0]


def test_a_local_minimum_is_in_the_headline():
    """A shared angle that turns one qubit four times as fast has several minima."""
    angle, circuit = Parameter("angle"), QuantumCircuit(2)
    circuit.rx(angle, 0)
    circuit.rx(4 * angle, 1)
    shadow = qj.measure_state(circuit.assign_parameters([0.2]), 10_000, seed=1)
    assert not qj.fit_circuit(shadow, circuit, initial=[0.2 + np.pi / 2]).passed


def test_the_result_is_saved_drawn_and_tabulated(gauge_fit, tmp_path):
    gauge_fit.save(tmp_path / "fit.json")
    loaded = qj.load_result(tmp_path / "fit.json")
    assert loaded.parameters == gauge_fit.parameters
    assert (loaded.circuit, repr(loaded)) == (gauge_fit.circuit, repr(gauge_fit))
    assert [row["parameter"] for row in loaded.to_rows()] == ["$a_", "b", "c", "d"]
    assert "Not fixed" in loaded._repr_html_()
    figure = qj.plot.overview(loaded)
    figure.savefig(tmp_path / "fit.png")
    assert len(figure.axes[0].patches) == 3


def opaque():
    circuit = QuantumCircuit(5)
    circuit.append(Gate("mine", 1, [Parameter("a")]), [0])
    return circuit


def too_wide():
    circuit = QuantumCircuit(5)
    for angle in ParameterVector("a", 5001):
        circuit.rx(angle, 0)
    return circuit


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda record: qj.fit_circuit(record, "circuit.qasm"), "must be a QuantumCircuit"),
        (lambda record: qj.fit_circuit(record, QuantumCircuit(5)), "use compare"),
        (lambda record: qj.fit_circuit(record, too_wide()), "1 to 5,000"),
        (lambda record: qj.fit_circuit(record, ansatz(4)), "has qubit 4"),
        (lambda record: qj.fit_circuit(record, opaque()), "'mine' has parameters"),
        (lambda record: qj.fit_circuit(record, ansatz(12, 16)), "too deep"),
        (lambda record: qj.fit_circuit(record[:10], ansatz(5)), "at least 20"),
        (lambda record: qj.fit_circuit(record, ansatz(5), initial=[0]), "each of 18"),
        (lambda record: qj.fit_circuit(record, ansatz(5), initial={"s": 0}), "only one of"),
        (lambda record: qj.fit_circuit(record, ansatz(5), initial=[np.nan] * 18), "finite"),
        (lambda record: qj.fit_circuit(qj.Samples([[0]]), ansatz(5)), "Expected a Shadow"),
    ],
)
def test_bad_input_is_refused(record, call, message):
    with pytest.raises(ValueError, match=message):
        call(record)
