"""Wide circuits with known answers, and agreement with the path of one circuit a setting."""

import subprocess
import sys

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit.library import quantum_volume
from qiskit.quantum_info import DensityMatrix, Pauli, partial_trace, random_statevector
from qiskit_aer import AerSimulator
from scipy.stats import chisquare

import qiskit_junta as qj
from qiskit_junta.simulate import routes
from qiskit_junta.simulate.routes.bell import BellCopies
from tests.simulate.exact import (
    assert_drawn_from,
    assert_same_distribution,
    direct_sampler,
    probabilities,
)
from tests.simulate.test_noise import full_model


def sample(sampler, states, bases, shots=1):
    states, bases = np.array(states, np.uint8), np.array(bases, np.uint8)
    return sampler.sample(states, bases, shots, np.random.default_rng(1))


def ghz(order):
    circuit = QuantumCircuit(len(order))
    circuit.h(order[0])
    circuit.cx(order[:-1], order[1:])
    return circuit


def test_ghz_stabilisers_hold_in_every_shot_whatever_the_numbering():
    order = np.random.default_rng(0).permutation(200).tolist()
    sampler = direct_sampler(ghz(order), [], range(200))
    assert sampler.method == "matrix_product_state"
    bases = [[2] * 200, [0] * 200, [1, 1] + [0] * 198]
    z, x, yyx = sample(sampler, np.zeros((3, 0)), bases, 2000).reshape(3, 2000, 200)
    assert (z == z[:, :1]).all()
    assert (x.sum(axis=1) % 2 == 0).all()
    assert (yyx.sum(axis=1) % 2 == 1).all()
    assert_drawn_from(np.hstack([z[:, :1], x[:, -5:]]), np.full(64, 1 / 64))


def test_pairs_of_a_wide_pure_state_are_symmetric():
    circuit = QuantumCircuit(80).compose(ghz(range(40))).compose(ghz(range(40)), range(40, 80))
    circuit.t(range(80))
    circuit.cx(range(40), range(40, 80))
    circuit.h(range(40))
    bits = sample(direct_sampler(circuit, [], range(80)), np.zeros((1, 0)), [[2] * 80], 1000)
    singlets = (bits[:, :40] & bits[:, 40:]).sum(axis=1)
    assert singlets.any()
    assert (singlets % 2 == 0).all()


def test_a_toffoli_with_thirty_controls_fires_exactly_when_it_should():
    controls = list(range(1, 91, 3))
    circuit = QuantumCircuit(101)
    circuit.mcx(controls, 100)
    circuit.ccx(0, 50, 100)
    values = np.random.default_rng(0).integers(2, size=(600, 100))
    values[:400, controls] = 1
    values[np.arange(200), np.resize(controls, 200)] = 0
    bits = sample(direct_sampler(circuit, range(100), [100]), 4 + values, np.full((600, 1), 2))
    expected = values[:, controls].all(axis=1) ^ values[:, 0] & values[:, 50]
    np.testing.assert_array_equal(bits[:, 0], expected)


def test_a_wide_channel_carries_each_input_to_its_output():
    circuit = QuantumCircuit(60)
    circuit.cz(range(59), range(1, 60))
    rng = np.random.default_rng(0)
    states = 4 + rng.integers(2, size=(500, 60))
    states[:, 1::2] = rng.integers(4, size=(500, 30))  # X and Y, flipped by neighbours in 1
    bits = sample(direct_sampler(circuit, range(60), range(60)), states, states >> 1)
    expected = states & 1
    expected[:, 1::2] ^= expected[:, ::2]
    expected[:, 1:-1:2] ^= expected[:, 2::2]
    np.testing.assert_array_equal(bits, expected)


def test_a_few_qubits_among_thousands():
    small, places = QuantumCircuit(3), [2999, 7, 40]
    small.prepare_state(random_statevector(8, seed=1))
    circuit = QuantumCircuit(3000).compose(small, places)
    mixed = list(range(100, 2000))
    sampler = direct_sampler(circuit, mixed, range(3000), mixed=mixed)
    bases = np.full((4000, 3000), 2)
    bases[:, places] = 1, 0, 2
    bits = sample(sampler, np.random.default_rng(0).integers(4, 6, size=(4000, 1900)), bases)
    assert_drawn_from(bits[:, places], probabilities(small, [], [0, 1, 2], [], [1, 0, 2]))
    assert not bits[:, 2000:2999].any()
    for fair in bits[:, mixed], bits[:, mixed].T:  # Neighbours in both directions are independent.
        assert_drawn_from(fair.reshape(-1, 8), np.full(256, 1 / 256))


def test_equal_parts_and_repeated_calls_are_independent():
    circuit = QuantumCircuit(4)
    circuit.h([0, 2])
    circuit.cx([0, 2], [1, 3])
    sampler, rng = direct_sampler(circuit, [], [0, 2]), np.random.default_rng(0)
    arguments = np.zeros((1, 0), np.uint8), np.full((1, 2), 2, np.uint8), 4000, rng
    bits = np.hstack([sampler.sample(*arguments), sampler.sample(*arguments)])
    assert_drawn_from(bits, np.full(16, 1 / 16))


def test_only_the_light_cone_is_simulated():
    circuit = QuantumCircuit(400)
    circuit.x(200)
    for layer in range(4):
        circuit.cx(range(layer % 2, 399, 2), range(layer % 2 + 1, 400, 2))
    sampler = direct_sampler(circuit, [], [200])
    assert sampler.method == "statevector"
    assert sample(sampler, np.zeros((1, 0)), [[2]], 10).all()


@pytest.mark.parametrize(
    ("states", "bases", "name"), [([[6]], [[0]], "states"), ([[0]], [[0, 0]], "bases")]
)
def test_bad_tables_never_reach_a_kernel(states, bases, name):
    with pytest.raises(ValueError, match=name):
        sample(direct_sampler(QuantumCircuit(1), [0], [0]), states, bases)


def test_runtime_is_not_imported():
    code = (
        "import sys, qiskit; from qiskit_junta.simulate import DirectSampler, Task;"
        "c = qiskit.QuantumCircuit(30); c.initialize([0.6, 0, 0, 0.8], [0, 1]);"
        "c.mcx(list(range(29)), 29); DirectSampler(Task(c, [], range(30)));"
        "assert 'qiskit_ibm_runtime' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def awkward():
    circuit = QuantumCircuit(3)
    circuit.rx(1.1, 0)
    circuit.cry(2.0, 0, 1)
    circuit.cx(2, 0)
    circuit.reset(2)
    circuit.crx(0.9, 1, 2)
    return circuit


JOBS = {
    "state": lambda n, **options: qj.measure_state(
        awkward(), n, qubits=[0, 1], mixed=[2], **options
    ),
    "channel": lambda n, **options: qj.measure_channel(
        awkward(), n, inputs=[0], outputs=[1], **options
    ),
    "pairs": lambda n, **options: qj.measure_pairs(awkward(), n, qubits=[0, 1], **options),
}


@pytest.mark.parametrize("noisy", [False, True])
@pytest.mark.parametrize("job", JOBS)
def test_both_paths_draw_from_the_same_distribution(job, noisy):
    backend = AerSimulator(noise_model=full_model() if noisy else None, max_parallel_threads=1)
    options = {"backend": backend, "calibrate": False}
    fast = JOBS[job](40_000, seed=1, **options)
    slow = JOBS[job](1500, seed=2, direct=False, **options)
    assert fast.provenance["method"].startswith("direct")
    assert not slow.provenance["method"].startswith("direct")
    assert_same_distribution(*(cells(record) for record in (fast, slow)))


def cells(record):
    if isinstance(record, qj.BellPairs):
        return np.hstack([record.first, record.second])
    return np.hstack([record.bases, record.bits])


@pytest.mark.parametrize(("mixed", "qubits"), [([], [8, 0, 3]), ([2, 5], [5, 1, 7]), ([], None)])
def test_pairs_from_one_copy_follow_the_bell_distribution(monkeypatch, mixed, qubits):
    """P(a, b) = Tr(rho P rho^T P) / 2^n for P = Z^a X^b, here on the first three columns."""
    built = []
    monkeypatch.setattr(routes, "BellCopies", lambda part: built.append(part) or BellCopies(part))
    circuit = quantum_volume(9, depth=4, seed=3).decompose()
    start = DensityMatrix.from_label("0" * 9)
    for qubit in mixed:
        start = (start + start.evolve(Pauli("X"), [qubit])) / 2
    kept = (qubits or range(9))[:3]
    marginal = partial_trace(start.evolve(circuit), [q for q in range(9) if q not in kept]).data
    order = [sorted(kept).index(qubit) for qubit in kept]
    exact = np.empty((8, 8))
    for a, b in np.ndindex(8, 8):
        z, x = np.zeros((2, 3), bool)
        z[order], x[order] = a >> np.arange(3) & 1, b >> np.arange(3) & 1
        pauli = Pauli((z, x)).to_matrix()
        exact[a, b] = np.trace(marginal @ pauli @ marginal.T @ pauli).real / 8
    pairs = qj.measure_pairs(circuit, 30_000, qubits=qubits, mixed=mixed, seed=1)
    cells = pairs.first[:, :3] @ [8, 16, 32] + pairs.second[:, :3] @ [1, 2, 4]
    assert len(built) == 1
    assert chisquare(np.bincount(cells, minlength=64), 30_000 * exact.ravel()).pvalue > 1e-5
    if qubits is None:
        assert not ((pairs.first & pairs.second).sum(axis=1) % 2).any()  # The state is pure.
