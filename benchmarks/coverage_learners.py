"""The coverage benchmark's cells for mechanisms, fitted angles and learned circuits."""

import numpy as np
from qiskit.quantum_info import Operator, SuperOp, process_fidelity
from qiskit_aer.noise import amplitude_damping_error, depolarizing_error, phase_damping_error

import qiskit_junta as qj
from benchmarks.coverage_cell import estimates_cell
from tests.circuits import brickwork_pairs, random_gates
from tests.codes import chances_of, events, model_of, perturbed, surface_code
from tests.fits import angles_for, state_ansatz
from tests.layers import measure


def mechanisms(trials=3):
    nominal = chances_of(surface_code(5, 5).detector_error_model())
    for shots in 10**4, 10**5, 10**6:
        found, truths = [], []
        for seed in range(trials):
            truth = perturbed(nominal, np.random.default_rng(seed))
            for each in qj.learn_mechanisms(events(model_of(truth), shots, seed)).mechanisms:
                found.append(qj.Estimate(each.probability, each.std_error))
                truths.append(truth.get(each.bits, 0))
        condition = f"distance 5, no expected model, {shots:,} shots"
        yield estimates_cell("95% interval of a mechanism's chance", condition, found, truths)


def angles(trials=20):
    circuit = state_ansatz(8)
    errors = {
        "dephasing of 10%": phase_damping_error(0.1),
        "damping of 4%": amplitude_damping_error(0.04),
    }
    for condition, error in errors.items():
        found, truths = [], []
        for seed in range(trials):
            truth = angles_for(circuit, seed)
            noisy = circuit.assign_parameters(truth)
            for qubit in range(circuit.num_qubits):
                noisy.append(error.to_quantumchannel().to_instruction(), [qubit])
            record = qj.measure_state(noisy, 100_000, seed=seed)
            found.extend(qj.fit_circuit(record, circuit, initial=truth + 0.05).estimates)
            truths += list(truth)
        yield estimates_cell(
            "95% interval of a fitted angle", f"a state, {condition}", found, truths
        )


def fidelities(trials=20):
    found, truths = [], []
    for seed in range(trials):
        ideal = random_gates(4, brickwork_pairs(4, 2, seed), seed)
        noisy = ideal.copy_empty_like()
        for step in ideal.data:
            noisy.append(step)
            noisy.append(depolarizing_error(0.03, len(step.qubits)), step.qubits)
        learned = qj.learn_circuit(measure(noisy, 200_000, seed))
        found.append(learned.fidelity)
        truths.append(process_fidelity(SuperOp(noisy), Operator(learned.circuit)))
    claim = "95% interval of a learned circuit's fidelity"
    yield estimates_cell(claim, "two layers of Haar gates, 3% depolarising", found, truths)


def cells():
    return [*mechanisms(), *angles(), *fidelities()]
