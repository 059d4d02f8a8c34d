"""Every route draws from the distribution that ``qiskit.quantum_info`` computes."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.circuit import Gate
from qiskit.circuit import library as lib
from qiskit.circuit.random import random_circuit
from qiskit.quantum_info import (
    SparsePauliOp,
    random_clifford,
    random_quantum_channel,
    random_statevector,
    random_unitary,
)
from qiskit_aer.noise import amplitude_damping_error

from qiskit_junta.simulate import Declined, routes
from qiskit_junta.simulate.routes import chain, tree
from tests.simulate.exact import assert_exact, direct_sampler

ROUTES = ["statevector", "matrix_product_state", "density_matrix"]


def by_route(route, circuit, prepared, measured):
    """A sampler that is forced down one route."""
    limits = {
        "statevector": {"_SMALL_WIDTH": 25},
        "matrix_product_state": {
            "_SMALL_WIDTH": 0,
            "_MAX_WIDTH": 0,
            "_SMALL_DENSITY": 0,
            "_CHAIN_STEP": 0,
        },
        "density_matrix": {"_SMALL_WIDTH": 0, "_SMALL_DENSITY": 12},
    }
    with mock.patch.multiple(routes, **limits[route]):
        sampler = direct_sampler(circuit, prepared, measured)
    assert set(sampler.method.split(" + ")) <= {route, "product"}
    return sampler


def scrambled(width, *steps):
    """Some gates between layers of random rotations, which expose any wrong phase or order."""
    circuit = QuantumCircuit(width, 1)
    for qubit in range(width):
        circuit.unitary(random_unitary(2, seed=qubit), [qubit])
    for step in steps:
        circuit.append(*step)
    for qubit in range(width):
        circuit.unitary(random_unitary(2, seed=100 + qubit), [qubit])
    return circuit


@pytest.mark.parametrize("route", ROUTES)
@settings(max_examples=20)
@given(seed=st.integers(0, 10**6), width=st.integers(1, 5), depth=st.integers(0, 5))
def test_random_circuits(route, seed, width, depth):
    rng = np.random.default_rng(seed)
    circuit = random_circuit(width, depth, max_operands=min(width, 4), seed=seed)
    prepared = rng.permutation(width)[: rng.integers(width + 1)].tolist()
    measured = rng.permutation(width)[: rng.integers(width) + 1].tolist()
    assert_exact(by_route(route, circuit, prepared, measured), circuit, prepared, measured, seed)


def opaque_block():
    block = QuantumCircuit(2, global_phase=0.7)
    block.ry(0.9, 0)
    block.cs(0, 1)
    return block.to_gate()


GATES = {
    "open mcx": lib.MCXGate(4, ctrl_state=0b0110),
    "open cx": lib.CXGate(ctrl_state=0),
    "mcz": lib.ZGate().control(3, annotated=False),
    "mcp": lib.MCPhaseGate(1.1, 3),
    "annotated": lib.RYGate(1.3).control(3, ctrl_state=1, annotated=True),
    "inverse": lib.SXGate().inverse(annotated=True),
    "cswap": lib.SwapGate().control(2, annotated=False),
    "controlled ecr": lib.ECRGate().control(2, ctrl_state=2, annotated=False),
    "open cu": lib.CUGate(0.4, 1.0, 2.0, 1.5, ctrl_state=0),
    "controlled cu": lib.CUGate(1.4, 1.0, 2.0, 1.5).control(1, annotated=False),
    "controlled unitary": lib.UnitaryGate(random_unitary(4, seed=1)).control(1, annotated=False),
    "controlled block": opaque_block().control(2, annotated=False),
    "unitary": lib.UnitaryGate(random_unitary(16, seed=2)),
    "mcmt": lib.MCMTGate(lib.HGate(), 2, 2),
    "permutation": lib.PermutationGate([2, 0, 3, 1]),
    "swap": lib.SwapGate(),
    "clifford": random_clifford(3, seed=3),
    "qft": lib.QFTGate(4),
    "diagonal": lib.DiagonalGate(np.exp(1j * np.arange(8) ** 2)),
    "evolution": lib.PauliEvolutionGate(SparsePauliOp("XYZ"), 0.4),
    "state on used qubits": lib.StatePreparation(random_statevector(4, seed=4)),
}


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("name", GATES)
def test_gates(route, name):
    circuit = scrambled(5, (GATES[name], [3, 0, 4, 2, 1][: GATES[name].num_qubits]))
    measured = [4, 1, 0, 2, 3]
    sampler = by_route(route, circuit, [3], measured)
    assert_exact(sampler, circuit, [3], measured, settings=3, shots=10_000)


@pytest.mark.parametrize("route", ROUTES)
def test_states_resets_and_measurements(route):
    circuit = QuantumCircuit(5, 1)
    circuit.prepare_state(random_statevector(8, seed=1), [3, 0, 2])
    circuit.cx(4, 0)
    circuit.measure(0, 0)
    circuit.rx(1.0, 0)
    circuit.reset(3)
    circuit.cry(2.0, 2, 3)
    circuit.initialize(random_statevector(4, seed=2), [2, 1])
    circuit.cx(1, 4)
    sampler = by_route(route, circuit, [4, 1], [0, 1, 2, 3, 4])
    assert_exact(sampler, circuit, [4, 1], [0, 1, 2, 3, 4], settings=8)


def test_hundreds_of_resets_stay_small():
    circuit = QuantumCircuit(2)
    for _ in range(200):
        circuit.rx(0.4, 0)
        circuit.crx(0.3, 0, 1)
        circuit.reset(1)
    circuit.cx(0, 1)
    sampler = direct_sampler(circuit, [0], [0, 1])
    assert sampler.method == "density_matrix"
    assert_exact(sampler, circuit, [0], [0, 1])


def test_channels_in_the_circuit():
    circuit = scrambled(
        3,
        (lib.CXGate(), [0, 1]),
        (random_quantum_channel(4, rank=2, seed=1).to_instruction(), [2, 0]),
        (amplitude_damping_error(0.4).to_instruction(), [1]),
    )
    sampler = direct_sampler(circuit, [1], [2, 1, 0])
    assert sampler.method == "density_matrix"
    assert_exact(sampler, circuit, [1], [2, 1, 0], settings=8)


def test_noisy_channel_with_many_inputs_runs_backwards(monkeypatch):
    monkeypatch.setattr(routes, "_MAX_DENSITY", 6)
    ring = [(lib.CRYGate(2.0), [q % 5, (q + 1) % 5]) for q in range(9)]
    circuit = scrambled(5, *ring, (amplitude_damping_error(0.3).to_instruction(), [4]))
    sampler = direct_sampler(circuit, range(5), [4])
    assert_exact(sampler, circuit, range(5), [4], settings=8)


@pytest.mark.parametrize("route", ROUTES)
def test_splitting_the_work_changes_nothing(route, monkeypatch):
    circuit = random_circuit(5, 6, max_operands=2, seed=5)
    rng = np.random.default_rng(0)
    states = rng.integers(6, size=(300, 2), dtype=np.uint8)
    bases = rng.integers(3, size=(300, 5), dtype=np.uint8)

    def sample():
        sampler = by_route(route, circuit, [1, 2], range(5))
        return sampler.sample(states, bases, 2, np.random.default_rng(1))

    whole = sample()
    monkeypatch.setattr(tree, "_JOB_WORK", (2000, 2000))
    monkeypatch.setattr(chain, "_BLOCK_ENTRIES", 1)
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 3)
    np.testing.assert_array_equal(sample(), whole)


@pytest.mark.parametrize("route", ROUTES[:2])
def test_wider_circuits_with_fused_gates(route):
    circuit = random_circuit(12, 5, max_operands=3, seed=7)
    circuit.mcx([0, 2, 4, 6, 8, 10], 5, ctrl_state=0b101001)
    prepared, measured = [9, 3], [11, 5, 0, 7, 2, 8]
    assert_exact(by_route(route, circuit, prepared, measured), circuit, prepared, measured)


def test_declines_what_it_cannot_do():
    feed_forward = QuantumCircuit(2, 1)
    feed_forward.measure(0, 0)
    with feed_forward.if_test((0, 1)):
        feed_forward.x(1)
    opaque = QuantumCircuit(2)
    opaque.append(Gate("unknown", 2, []), [0, 1])
    deep = random_circuit(40, 20, max_operands=2, seed=1)
    for circuit, reason in (
        (feed_forward, "control flow"),
        (opaque, "'unknown'"),
        (deep, "entangled"),
    ):
        with pytest.raises(Declined, match=reason):
            direct_sampler(circuit, [], range(circuit.num_qubits))
