"""The direct simulation of a repeated layer, against Aer's density matrix of the real circuits."""

from unittest import mock

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit.library import RXGate
from qiskit.quantum_info import PauliList
from qiskit_aer import AerSimulator
from qiskit_aer.noise import (
    NoiseModel,
    PauliLindbladError,
    ReadoutError,
    amplitude_damping_error,
    coherent_unitary_error,
    depolarizing_error,
    thermal_relaxation_error,
)
from scipy.linalg import hadamard

import qiskit_junta as qj
from qiskit_junta.data.noise_record import Rung, Twirl
from qiskit_junta.measure.noise.frames import Frames
from qiskit_junta.measure.template import Settings, parameter_values
from qiskit_junta.simulate.repeated import exact

DEPTH = 8
READOUT = np.array([[0.98, 0.02], [0.06, 0.94]])


def device():
    model, relaxation = NoiseModel(), thermal_relaxation_error(100, 150, 2)
    gate_error = depolarizing_error(0.02, 2).compose(relaxation.tensor(relaxation))
    model.add_all_qubit_quantum_error(gate_error, ["cz", "ecr", "swap"])
    model.add_all_qubit_quantum_error(coherent_unitary_error(RXGate(0.03).to_matrix()), "sx")
    model.add_all_qubit_readout_error(ReadoutError(READOUT))
    return AerSimulator(noise_model=model, method="density_matrix")


def errors(scale):
    circuit = QuantumCircuit(3)
    circuit.rzz(0.08 * scale, 1, 2)
    circuit.rzz(-0.05 * scale, 0, 1)
    circuit.rzx(0.06 * scale, 2, 0)
    circuit.rz(0.04 * scale, 0)
    circuit.ry(-0.05 * scale, 2)
    circuit.append(amplitude_damping_error(0.04), [2])
    circuit.append(PauliLindbladError(PauliList(["XIY", "IXI"]), [0.01, 0.005]), range(3))
    return circuit


def aers_parities(simulator, template, settings):
    """The mean parity of each set of qubits under each twirl, from the density matrix."""
    circuit = template.remove_final_measurements(inplace=False)
    circuit.save_probabilities()
    binds = dict(zip(template.parameters, parameter_values(template, settings).T, strict=True))
    result = simulator.run(circuit, parameter_binds=[binds], shots=1).result()
    odds = np.array([result.data(i)["probabilities"] for i in range(len(settings.bases))])
    read = odds @ np.kron(READOUT, np.kron(READOUT, READOUT))
    return read @ hadamard(8) * hadamard(8)[settings.flips[0] @ [1, 2, 4]]


def as_if_wide():
    """A context in which narrow layers are sampled as wide ones are."""
    return mock.patch.object(exact, "MAX_EXACT", 0)


def worst_disagreement(gate, twirl, twirls, shots, scale=1):
    """The largest z-score between the two, over the parities of a few settings."""
    scores = []
    layer, simulator, rung = QuantumCircuit(3), device(), Rung(DEPTH, twirl)
    getattr(layer, gate)(1, 0)
    options = {"depths": [0, DEPTH], "inject": errors(scale), "backend": simulator}
    request = qj.noise_experiment(layer, 100, **options)._request
    template = request.templates[list(request.rungs).index(rung)]
    task, rng = request.device.direct_task(request.layout, 1), np.random.default_rng(twirl)
    for probes in [(0, 0, 0)] * 2 if rung.is_full else [(1, 1, 1), (1, 0, 1), (0, 1, 0)]:
        axes = request.layer.own_axes if twirl == Twirl.OWN_AXES else rng.integers(3, size=3)
        prepared, bases = (axes + probes * rng.integers(1, 3, size=(2, 3))) % 3
        rows = [2 * prepared + rng.integers(2, size=3), bases, rng.integers(2, size=3), axes]

        def settings(count, rows=rows):
            *ends, axes = (np.tile(row, (count, 1)).astype(np.uint8) for row in rows)
            return Settings(*ends, Frames(request.layer, rung, axes, seed=1))

        truth = aers_parities(simulator, template, settings(twirls))
        bits = request.device.run(task, settings(shots), 1, rng)[:, 0]
        drawn = np.bincount(bits @ [1, 2, 4], minlength=8) @ hadamard(8) / shots
        error = np.sqrt(truth.var(axis=0) / twirls + 1 / shots)
        scores.append(abs(drawn - truth.mean(axis=0)) / error)
    return np.max(scores)
