"""The routes for wide parts, on small circuits against exact values and on wide ones."""

import itertools

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import library as lib
from qiskit.circuit.random import random_circuit, random_clifford_circuit
from qiskit.quantum_info import Clifford, Operator, random_quantum_channel, random_statevector
from qiskit.transpiler import CouplingMap
from qiskit_aer.noise import NoiseModel, amplitude_damping_error, depolarizing_error, pauli_error

from qiskit_junta.simulate import sampler
from qiskit_junta.simulate.ends import Ends
from qiskit_junta.simulate.parts import Part
from qiskit_junta.simulate.routes import trajectories
from qiskit_junta.simulate.routes.lifetimes import best_order, staircase
from qiskit_junta.simulate.routes.stabilizer import Stabilizer, is_clifford
from qiskit_junta.simulate.routes.trajectories import Trajectories
from qiskit_junta.simulate.wiring import Wiring
from tests.simulate.exact import assert_drawn_from, assert_exact, direct_sampler
from tests.simulate.test_noise import aer_odds, body, full_model, random_setting, readout_model
from tests.simulate.test_routes import GATES, scrambled
from tests.simulate.test_sampler import sample


@pytest.fixture
def by_trajectories(monkeypatch):
    monkeypatch.setattr(
        sampler, "choose_route", lambda part, ends, _: Trajectories(part, ends, 1e9)
    )


@pytest.fixture
def by_stabilizer(monkeypatch):
    def route(part, ends, _):
        assert is_clifford(part, ends)
        return Stabilizer(part, ends)

    monkeypatch.setattr(sampler, "choose_route", route)


def some_ends(rng, width):
    prepared = rng.permutation(width)[: rng.integers(width + 1)].tolist()
    return prepared, rng.permutation(width)[: rng.integers(2, width + 1)].tolist()


@pytest.mark.parametrize("seed", range(8))
def test_trajectories_of_random_noisy_circuits(by_trajectories, seed):
    rng, circuit = np.random.default_rng(seed), QuantumCircuit(5, 1)
    circuit.prepare_state(random_statevector(4, seed=seed), [3, 1])
    for layer in range(3):
        circuit.compose(random_circuit(5, 1, max_operands=3, seed=10 * seed + layer), inplace=True)
        a, b, c, d = rng.permutation(5)[:4].tolist()
        circuit.append(random_quantum_channel(4, rank=3, seed=layer).to_instruction(), [a, b])
        circuit.append(amplitude_damping_error(0.4).to_instruction(), [c])
        circuit.reset(d) if layer else circuit.measure(d, 0)
    prepared, measured = some_ends(rng, 5)
    assert_exact(direct_sampler(circuit, prepared, measured), circuit, prepared, measured, seed)


@pytest.mark.parametrize("name", ["open mcx", "cswap", "unitary"])
def test_trajectories_through_wide_gates(by_trajectories, name):
    circuit = scrambled(5, (GATES[name], [3, 0, 4, 2, 1][: GATES[name].num_qubits]))
    assert_exact(direct_sampler(circuit, [3], range(5)), circuit, [3], list(range(5)))


def assert_as_on_aer(circuit, model, seed):
    rng, prepared, measured = np.random.default_rng(seed), [3, 1, 2], [2, 0, 3, 1, 4]
    setting = random_setting(rng, prepared, measured)
    drawn = direct_sampler(circuit, prepared, measured, noise_model=model)
    bits = drawn.sample(setting.states, setting.bases, 60_000, rng, setting.flips)
    assert_drawn_from(bits, aer_odds(circuit, prepared, measured, setting, model))


@pytest.mark.parametrize("seed", range(4))
def test_trajectories_with_noisy_ends_match_aer(by_trajectories, seed):
    assert_as_on_aer(body(), full_model(), seed)


def test_the_size_of_a_block_changes_no_trajectory(by_trajectories, monkeypatch):
    def draw():
        drawn = direct_sampler(body(), [1], range(4), noise_model=full_model())
        return sample(drawn, np.full((50, 1), 2), np.ones((50, 4)), shots=7)

    whole = draw()
    monkeypatch.setattr(trajectories, "_MAX_ROWS", 8)
    np.testing.assert_array_equal(draw(), whole)


def test_a_long_noisy_trajectory_does_not_underflow(by_trajectories):
    circuit = QuantumCircuit(3)
    for _ in range(1000):
        circuit.cx([0, 1], [1, 2])
    model = NoiseModel()
    model.add_all_qubit_quantum_error(depolarizing_error(0.9, 2), "cx")
    drawn = direct_sampler(circuit, [], range(3), noise_model=model)
    assert_drawn_from(sample(drawn, np.zeros((1, 0)), [[2] * 3], 400), np.full(8, 1 / 8))


def test_a_noisy_ghz_chain_decays_as_it_should():
    """Damping after each CX: the last qubit is 1 only if no qubit decayed before it was copied."""
    width, decay, shots = 80, 0.01, 40_000
    circuit = QuantumCircuit(width)
    circuit.h(0)
    circuit.cx(range(width - 1), range(1, width))
    model, damping = NoiseModel(), amplitude_damping_error(decay)
    model.add_all_qubit_quantum_error(damping.tensor(damping), "cx")
    drawn = direct_sampler(circuit, [], range(width), noise_model=model)
    assert drawn.method == "trajectories"
    bits = sample(drawn, np.zeros((2, 0)), [[2] * width, [0] * width], shots)
    z, x = bits.reshape(2, shots, width)
    one = (1 - decay) ** (width - 1) / 2
    assert_drawn_from(z[:, -1:], np.array([1 - one, one]))
    even = 0.5 + one  # The coherence loses the root of 1 - decay, twice a gate.
    assert_drawn_from(x.sum(axis=1, keepdims=True, dtype=int) % 2, np.array([even, 1 - even]))


@pytest.mark.parametrize(
    ("gates", "most"),
    [
        ([(q, q + 1) for layer in range(4) for q in range(layer % 2, 99, 2)], 5),
        ([((q - 1) // 2, q) for q in range(1, 255)], 9),
        (sorted({tuple(sorted(edge)) for edge in CouplingMap.from_heavy_hex(7)}), 12),
    ],
)
def test_shallow_circuits_keep_few_wires_alive(gates, most):
    order = best_order(gates)
    assert order.peak <= most
    assert sorted(order.gates) == list(range(len(gates)))
    for earlier, later in itertools.combinations(order.gates, 2):
        assert earlier < later or set(gates[earlier]).isdisjoint(gates[later])


@pytest.mark.parametrize("seed", range(12))
def test_stabilizer_states_of_random_circuits(by_stabilizer, seed):
    rng, circuit = np.random.default_rng(seed), QuantumCircuit(5, 1)
    circuit.compose(random_clifford_circuit(5, 20, seed=seed), inplace=True)
    circuit.measure(1, 0)
    circuit.reset(2)
    circuit.append(lib.CZGate(ctrl_state=0), [2, 4])
    circuit.rz(np.pi / 2, 0)
    circuit.append(pauli_error([("XZ", 0.1), ("IY", 0.2), ("II", 0.7)]).to_instruction(), [3, 0])
    circuit.compose(random_clifford_circuit(5, 6, seed=seed + 100), inplace=True)
    prepared, measured = some_ends(rng, 5)
    drawn = direct_sampler(circuit, prepared, measured)
    assert_exact(drawn, circuit, prepared, measured, seed, settings=12, shots=1000)


@pytest.mark.parametrize("seed", range(4))
def test_stabilizer_states_with_pauli_noise_match_aer(by_stabilizer, seed):
    model = readout_model()
    model.add_all_qubit_quantum_error(pauli_error([("X", 0.03), ("Y", 0.06), ("I", 0.91)]), "sx")
    model.add_all_qubit_quantum_error(pauli_error([("ZX", 0.1), ("YI", 0.05), ("II", 0.85)]), "cx")
    circuit = random_clifford_circuit(5, 6, gates=["cx", "sx", "s"], seed=seed)
    assert_as_on_aer(circuit, model, seed)


def test_every_generator_of_a_deep_wide_clifford_circuit_holds():
    width, rng = 130, np.random.default_rng(0)
    circuit = random_clifford_circuit(width, 2500, gates=["h", "s", "cx", "ecr"], seed=1)
    bits = assert_generators_hold(circuit, rng)
    assert_drawn_from(bits[:, :, [0, 64, 129]].reshape(-1, 3), np.full(8, 1 / 8))


def assert_generators_hold(circuit, rng):
    width = circuit.num_qubits
    drawn = direct_sampler(circuit, [], range(width))
    assert drawn.method == "stabilizer"
    generators = Clifford(circuit).to_labels(mode="S")
    letters = np.array([["XYZI".index(letter) for letter in label[:0:-1]] for label in generators])
    bases = np.where(letters == 3, rng.integers(3, size=letters.shape), letters)
    bits = sample(drawn, np.zeros((width, 0)), bases, 8).reshape(width, 8, width)
    parities = (bits * (letters < 3)[:, None]).sum(axis=2) % 2
    assert ([label[0] == "-" for label in generators] == parities.T).all()
    return bits


@pytest.mark.parametrize("shuffle", [False, True])
def test_every_generator_of_a_shallow_wide_clifford_circuit_holds(by_stabilizer, shuffle):
    """Each generator reaches only some words of wires, which the elimination makes use of."""
    width, rng = 200, np.random.default_rng(1)
    line, circuit = rng.permutation(width) if shuffle else np.arange(width), QuantumCircuit(width)
    for layer in range(12):
        for qubit in range(width):
            getattr(circuit, rng.choice(["h", "s", "sx"]))(qubit)
        circuit.cx(line[layer % 2 : -1 : 2].tolist(), line[layer % 2 + 1 :: 2].tolist())
    assert_generators_hold(circuit, rng)


@pytest.mark.parametrize("seed", range(10))
def test_a_staircase_is_the_same_circuit(seed):
    rng, circuit = np.random.default_rng(seed), QuantumCircuit(4)
    gates = [lib.RZZGate(0.7), lib.CPhaseGate(1.1), lib.CCZGate(), lib.TGate(), lib.CXGate()]
    gates += [lib.RXGate(0.4), lib.MCXGate(3)]
    for gate in (gates[i] for i in rng.integers(len(gates), size=30)):
        circuit.append(gate, rng.permutation(4)[: gate.num_qubits].tolist())
    wiring, moved = Wiring(4, []), QuantumCircuit(4)
    wiring.extend(circuit, range(4))
    for step in staircase(wiring.operations, rng.permutation(4).tolist()):
        moved.unitary(step.expanded().matrix, step.wires[::-1])
    assert Operator(moved) == Operator(circuit)


def test_a_trotter_circuit_as_a_channel_is_swept_with_few_wires_alive():
    width, circuit = 10, QuantumCircuit(10)
    for _ in range(4):
        for qubit in [*range(0, width - 1, 2), *range(1, width - 1, 2)]:
            circuit.rzz(0.5 + qubit / 10, qubit, qubit + 1)
        circuit.rx(0.6, range(width))
    drawn = direct_sampler(circuit, range(width), range(width))
    assert drawn.method == "trajectories"
    assert drawn._routes[0]._peak_size <= 2**6  # As written, nine are alive.
    assert_exact(drawn, circuit, list(range(width)), list(range(width)), shots=20_000)


def test_a_gate_that_is_nearly_clifford_is_not_rounded():
    circuit = QuantumCircuit(2)
    circuit.cx(0, 1)
    circuit.rz(1e-6, 0)
    wiring = Wiring(2, [])
    wiring.extend(circuit, [0, 1])
    assert not is_clifford(Part([0, 1], wiring.operations), Ends())
    assert is_clifford(Part([0, 1], wiring.operations[:1]), Ends())
