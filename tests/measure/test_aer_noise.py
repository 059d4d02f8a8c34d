"""Under a noise model, the values are those that Aer gives for the circuit as written."""

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Delay
from qiskit.circuit import library as lib
from qiskit.quantum_info import DensityMatrix, Operator, random_statevector, random_unitary
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, RelaxationNoisePass, depolarizing_error, pauli_error

import qiskit_junta as qj
from qiskit_junta.measure.devices.aer_gates import as_written, known_names
from tests.measure.exact import assert_state
from tests.simulate.test_noise import error

both_paths = pytest.mark.parametrize("direct", [True, False])
LABELS = {1: ["one", "unheard of"], 2: ["two", "unheard of"], 3: ["unheard of"]}


def noise_model():
    """Errors without symmetry on most gates, but not on those that change the basis."""
    model = NoiseModel()
    one_qubit = ["h", "x", "s", "sdg", "ry", "t", "id", "delay", "reset", "initialize", "one"]
    for seed, name in enumerate(one_qubit):
        model.add_all_qubit_quantum_error(error(1, seed), name)
    for seed, name in enumerate(["cx", "cp", "swap", "rzz", "crx", "XY", "two"]):
        model.add_all_qubit_quantum_error(error(2, seed), name)
    model.add_all_qubit_quantum_error(error(3, 0), "ccx")
    model.add_quantum_error(error(2, 20), "cx", [2, 0], warnings=False)
    relaxation = RelaxationNoisePass([2e-5, 4e-5, 9e-5], [3e-5, 2e-5, 1e-4], 1e-9, Delay)
    model._custom_noise_passes.append(relaxation)
    return model


def random_step(rng, names):
    """One of these library gates, perhaps inverted, labelled or with open controls."""
    standard = lib.get_standard_gate_name_mapping()
    name = rng.choice(sorted(names & standard.keys() - {"sx", "rz", "measure", "delay", "reset"}))
    gate = standard[name].base_class(*rng.uniform(0, 6, len(standard[name].params)))
    if rng.random() < 0.3 and gate.inverse().name in names - {"sx"}:
        gate = gate.inverse()
    gate = gate.to_mutable()
    # Aer itself runs an open control rightly only with one target, and no label of its width.
    if getattr(gate, "num_ctrl_qubits", 0) == max(gate.num_qubits - 1, 1) and rng.random() < 0.5:
        gate.ctrl_state = int(rng.integers(2**gate.num_ctrl_qubits - 1))
        gate.label = rng.choice([None, "unheard of"])
    elif rng.random() < 0.3:
        gate.label = str(rng.choice(LABELS[gate.num_qubits]))
    return gate


def random_written(seed, method):
    rng, circuit, names = np.random.default_rng(seed), QuantumCircuit(3), known_names(method)
    for qubit in range(3):
        circuit.unitary(
            random_unitary(2, seed=seed + qubit), qubit, label=rng.choice([None, "one"])
        )
    others = [
        lib.Reset(),
        Delay(int(rng.integers(20_000))),
        Delay(rng.uniform(0, 20), "us"),
        lib.PauliGate("XY"),
        lib.DiagonalGate(np.exp(1j * rng.uniform(0, 6, 4))),
        lib.Initialize(random_statevector(2, seed=seed)),
        lib.Initialize("r"),
    ]
    others = [step for step in others if step.name in names]
    steps = [random_step(rng, names) for _ in range(7)]
    steps += [others[i] for i in rng.permutation(len(others))[:3]]
    for place in rng.permutation(len(steps)):
        circuit.append(steps[place], rng.permutation(3)[: steps[place].num_qubits].tolist())
    return circuit


def aer_state(circuit, model, method="density_matrix", shots=1):
    circuit = circuit.copy()
    circuit.save_density_matrix()
    simulator = AerSimulator(method=method, noise_model=model, max_parallel_threads=1)
    return simulator.run(circuit, shots=shots, seed_simulator=1).result().data()["density_matrix"]


def assert_measured(circuit, model, state, direct=True, slack=0.0):
    backend, snapshots = AerSimulator(noise_model=model), 100_000 if direct else 600
    shadow = qj.measure_state(
        circuit, snapshots, backend=backend, direct=direct, calibrate=False, seed=1
    )
    assert shadow.provenance["method"].startswith("direct") == direct
    assert_state(shadow, state, slack=slack)


@pytest.mark.parametrize("seed", range(12))
def test_random_circuits_have_aers_density_matrix(seed):
    circuit, model = random_written(seed, "density_matrix"), noise_model()
    state = aer_state(circuit, model)
    assert_measured(circuit, model, state)
    for method in "automatic", "matrix_product_state":  # What runs at one circuit a setting.
        np.testing.assert_allclose(
            aer_state(as_written(circuit, model, method), model), state, atol=1e-9
        )


@pytest.mark.parametrize("seed", range(4))
def test_gates_that_only_aers_statevector_runs(seed):
    circuit, model, shots = random_written(seed, "statevector"), noise_model(), 4000
    state = aer_state(circuit, model, "statevector", shots)
    assert_measured(circuit, model, state, slack=4 / shots**0.5)


def labelled(gate):
    gate = gate.to_mutable()
    gate.label = "a"
    return gate


@both_paths
@pytest.mark.parametrize(
    "gate", [lib.XGate(), lib.UnitaryGate(lib.XGate().to_matrix()), lib.RVGate(np.pi, 0, 0)]
)
def test_an_error_on_a_label_comes_once(gate, direct):
    circuit, model = QuantumCircuit(1), NoiseModel()
    circuit.append(labelled(gate), [0])
    model.add_all_qubit_quantum_error(depolarizing_error(0.2, 1), "a")
    assert_measured(circuit, model, np.diag([0.1, 0.9]), direct)


@both_paths
def test_initialize_escapes_the_noise_on_resets(direct):
    circuit, model = QuantumCircuit(2), NoiseModel()
    circuit.initialize([0, 1], 0)
    circuit.reset(1)
    model.add_all_qubit_quantum_error(pauli_error([("X", 0.25), ("I", 0.75)]), "reset")
    assert_measured(circuit, model, np.diag([0, 0.75, 0, 0.25]), direct)


def test_a_method_that_lacks_a_gate_keeps_its_noise():
    circuit, model = QuantumCircuit(2), noise_model()
    circuit.u(1, 2, 3, 0)
    circuit.crx(0.8, 0, 1)
    expected = DensityMatrix(circuit).evolve(error(2, 4).to_quantumchannel())
    rewritten = as_written(circuit, model, "density_matrix")
    np.testing.assert_allclose(aer_state(rewritten, model), expected, atol=1e-9)


@both_paths
@pytest.mark.parametrize(
    "gate",
    [
        lib.GlobalPhaseGate(np.pi).control(1, annotated=False),
        lib.GlobalPhaseGate(1.1).control(2, ctrl_state=1, annotated=False),
        lib.GlobalPhaseGate(1.1).control(1, ctrl_state=0, annotated=True),
        lib.GlobalPhaseGate(1.1).control(2, annotated=True).inverse(annotated=True),
    ],
)
def test_a_controlled_global_phase_is_a_phase_on_its_controls(gate, direct):
    circuit = QuantumCircuit(2)
    circuit.ry(1.2, 0)
    circuit.cry(2.0, 0, 1)
    state = DensityMatrix(circuit).evolve(Operator(gate), range(gate.num_qubits))
    circuit.append(gate, range(gate.num_qubits))
    assert_state(qj.measure_state(circuit, 20_000 if direct else 600, direct=direct, seed=1), state)
