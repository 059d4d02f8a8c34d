"""Noise acts where Aer puts it: the reference is Aer's own density matrix of the template."""

import functools

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit.library import XGate
from qiskit.quantum_info import (
    DensityMatrix,
    Kraus,
    random_quantum_channel,
    random_statevector,
    random_unitary,
)
from qiskit_aer import AerSimulator
from qiskit_aer.noise import (
    NoiseModel,
    QuantumError,
    ReadoutError,
    RelaxationNoisePass,
)

from qiskit_junta.measure.template import Body, Settings, build_template, parameter_values
from qiskit_junta.simulate import Declined
from tests.simulate.exact import assert_drawn_from, assert_same_distribution, direct_sampler

CONFUSION = [np.array([[1 - up, up], [down, 1 - down]]) for up, down in [(0.02, 0.2), (0.1, 0.3)]]


def error(width, seed):
    """Mostly the identity, and otherwise a channel with no symmetry."""
    channel = Kraus(random_quantum_channel(2**width, rank=2, seed=seed))
    return QuantumError(Kraus([0.9 * np.eye(2**width), *(0.19**0.5 * k for k in channel.data)]))


def readout_model():
    model = NoiseModel()
    model.add_all_qubit_readout_error(ReadoutError(CONFUSION[0]))
    model.add_readout_error(ReadoutError(CONFUSION[1]), [2], warnings=False)
    return model


def full_model():
    model = readout_model()
    for seed, name in enumerate(["sx", "rz", "id", "x", "reset", "special", "unitary"]):
        model.add_all_qubit_quantum_error(error(1, seed), name)
    model.add_all_qubit_quantum_error(error(2, 10), ["cx", "swap"])
    model.add_quantum_error(error(2, 11), "cx", [2, 0], warnings=False)
    model.add_quantum_error(error(1, 12), "sx", [1], warnings=False)
    return model


def body():
    circuit = QuantumCircuit(5)
    circuit.sx(0)
    circuit.rz(0.8, 0)
    circuit.cx(0, 2)
    circuit.id(2)
    circuit.cx(1, 2)
    circuit.reset(1)
    circuit.append(XGate(label="special"), [0])
    circuit.append(XGate(label="plain"), [2])
    circuit.unitary(random_unitary(2, seed=1), [1])
    circuit.swap(0, 1)
    circuit.cx(2, 0)
    circuit.x(3)
    return circuit


def random_setting(rng, prepared, measured):
    sizes = (6, len(prepared)), (3, len(measured)), (2, len(measured))
    return Settings(*(rng.integers(n, size=(1, width), dtype=np.uint8) for n, width in sizes))


def bound_template(circuit, prepared, measured, setting):
    template = build_template(Body(circuit, tuple(measured), tuple(prepared)))
    return template.assign_parameters(parameter_values(template, setting)[0])


def aer_odds(circuit, prepared, measured, setting, model):
    template = bound_template(circuit, prepared, measured, setting)
    template.remove_final_measurements()
    template.save_probabilities(measured)
    simulator = AerSimulator(method="density_matrix", noise_model=model)
    odds = simulator.run(template).result().data()["probabilities"]
    odds = odds @ functools.reduce(np.kron, [CONFUSION[q == 2] for q in reversed(measured)])
    return odds[np.arange(len(odds)) ^ setting.flips[0] @ (1 << np.arange(len(measured)))]


@pytest.mark.parametrize("make_model", [full_model, readout_model])
@pytest.mark.parametrize("seed", range(6))
def test_gate_and_readout_errors(make_model, seed):
    rng, prepared, measured = np.random.default_rng(seed), [3, 1, 2], [2, 0, 3, 1, 4]
    sampler = direct_sampler(body(), prepared, measured, noise_model=make_model())
    setting = random_setting(rng, prepared, measured)
    bits = sampler.sample(setting.states, setting.bases, 100_000, rng, setting.flips)
    assert_drawn_from(bits, aer_odds(body(), prepared, measured, setting, make_model()))
    assert ("density_matrix" in sampler.method) == (make_model is full_model)


def test_mixed_qubits_keep_the_noise_of_their_preparation():
    rng, model, measured = np.random.default_rng(0), full_model(), [0, 1, 2, 3]
    setting = random_setting(rng, [], measured)
    bases, flips = setting.bases, setting.flips
    sampler = direct_sampler(body(), [2, 3], measured, mixed=[2, 3], noise_model=model)
    codes = np.array([[4, 4], [4, 5], [5, 4], [5, 5]], np.uint8)
    odds = [
        aer_odds(body(), [2, 3], measured, Settings(c[None], bases, flips), model) for c in codes
    ]
    states = codes[rng.integers(4, size=200_000)]
    bases, flips = (table.repeat(len(states), axis=0) for table in (bases, flips))
    assert_drawn_from(sampler.sample(states, bases, 1, rng, flips), np.mean(odds, axis=0))


def test_errors_on_measurements_come_before_them():
    circuit = QuantumCircuit(2, 1)
    circuit.sx(0)
    circuit.measure(0, 0)
    circuit.cx(0, 1)
    model = NoiseModel()
    model.add_all_qubit_quantum_error(error(1, 3), "measure")
    rng = np.random.default_rng(0)
    setting = random_setting(rng, [], [0, 1])
    simulator = AerSimulator(method="density_matrix", noise_model=model, seed_simulator=1)
    job = simulator.run(bound_template(circuit, [], [0, 1], setting), shots=10_000, memory=True)
    expected = np.array([[int(word[1]), int(word[0])] for word in job.result().get_memory()])
    sampler = direct_sampler(circuit, [], [0, 1], noise_model=model)
    bits = sampler.sample(setting.states, setting.bases, 50_000, rng, setting.flips)
    assert_same_distribution(bits, expected ^ setting.flips)


def test_wide_noiseless_gates_among_noisy_ones():
    rng, circuit, model = np.random.default_rng(0), QuantumCircuit(7), full_model()
    circuit.prepare_state(random_statevector(64, seed=1), range(6))
    circuit.mcx([0, 1, 2, 3, 4, 5], 6)
    circuit.cx(6, 2)
    setting = random_setting(rng, [], [2, 6])
    sampler = direct_sampler(circuit, [], [2, 6], noise_model=model)
    bits = sampler.sample(setting.states, setting.bases, 100_000, rng, setting.flips)
    same = QuantumCircuit(7)
    same.set_density_matrix(
        DensityMatrix(QuantumCircuit.from_instructions(circuit.data[:2], qubits=circuit.qubits))
    )
    same.cx(6, 2)
    assert_drawn_from(bits, aer_odds(same, [], [2, 6], setting, model))


def test_the_shots_of_a_setting_share_its_twirl():
    model = NoiseModel()
    model.add_all_qubit_readout_error(ReadoutError([[1, 0], [1, 0]]))  # always reads 0
    sampler = direct_sampler(QuantumCircuit(1), [], [0], noise_model=model)
    states, bases = np.zeros((2000, 0), np.uint8), np.full((2000, 1), 2, np.uint8)
    bits = sampler.sample(states, bases, 5, np.random.default_rng(0)).reshape(2000, 5)
    assert (bits == bits[:, :1]).all()
    assert_drawn_from(bits[:, :1], np.array([0.5, 0.5]))


def test_declines_noise_that_it_cannot_follow():
    correlated = NoiseModel()
    correlated.add_readout_error(ReadoutError(np.kron(*CONFUSION)), [0, 1])
    with pytest.raises(Declined, match="correlated"):
        direct_sampler(QuantumCircuit(2), [], [0, 1], noise_model=correlated)

    waiting = QuantumCircuit(1)
    waiting.delay(100, 0)
    relaxing = readout_model()
    relaxing._custom_noise_passes.append(RelaxationNoisePass([1e-4], [1e-4], dt=1e-9))
    with pytest.raises(Declined, match="passes of its own"):
        direct_sampler(waiting, [], [0], noise_model=relaxing)
