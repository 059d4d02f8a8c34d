"""Bias, error bars and coverage of ``fidelity``, against exact values. Seeded."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import Statevector

import qiskit_junta as qj
from benchmarks.common import report
from tests.targets import ghz_circuit, ghz_fidelity, noisy_device, w_circuit

GATE_ERROR = 0.005
RUNS = 100


def aer_fidelity(circuit, gate_error):
    """From Aer's own density matrix."""
    saved = circuit.copy()
    saved.save_density_matrix()
    matrix = noisy_device(gate_error).run(saved, method="density_matrix", shots=1).result().data()
    amplitudes = Statevector(circuit).data
    return (amplitudes.conj() @ matrix["density_matrix"].data @ amplitudes).real


def cz_layer(gates):
    circuit = QuantumCircuit(2 * gates)
    circuit.cz(range(0, 2 * gates, 2), range(1, 2 * gates, 2))
    return circuit


def rotated(width):
    circuit = QuantumCircuit(width)
    circuit.ry(0.5, range(width))
    return circuit


def brickwork(width):
    """A matrix product state with bonds of 2 and no symmetry."""
    circuit = QuantumCircuit(width)
    for qubit, angle in enumerate(np.random.default_rng(1).normal(np.pi / 2, 0.3, width)):
        circuit.ry(angle, qubit)
    circuit.cz(range(width - 1), range(1, width))
    circuit.t(range(0, width, 3))
    return circuit


def trial(circuit, snapshots, seed, *, channel=False, **arguments):
    if channel:
        qubits = range(circuit.num_qubits)
        record = qj.measure_channel(
            circuit, snapshots, inputs=qubits, outputs=qubits, seed=seed, **arguments
        )
    else:
        record = qj.measure_state(circuit, snapshots, seed=seed, **arguments)
    estimate = qj.fidelity(record, circuit)
    return estimate.value, estimate.std_error


def study(name, circuit, exact, snapshots=10_000, *, bar=None, planned=True, **arguments):
    """Print one case's figures, and return whether each run's 95% interval covered."""
    plan = qj.fidelity_plan(circuit) if planned else None
    runs = [trial(circuit, snapshots, seed, plan=plan, **arguments) for seed in range(RUNS)]
    values, errors = np.transpose(runs)
    misses, typical = values - exact, np.sqrt(np.mean(errors**2))
    covered = abs(misses) <= 1.96 * errors
    report(f"{name}: exact", exact)
    report("  mean error bar", errors.mean(), at_most=bar)
    report("  root mean square error", np.sqrt(np.mean(misses**2)))
    report("  bias, in its standard errors", abs(misses.mean()) / typical * RUNS**0.5, at_most=3.5)
    report("  coverage", covered.mean(), at_least=0.95 - 3 * np.sqrt(0.95 * 0.05 / RUNS))
    return covered


def main():
    gates, both = noisy_device(GATE_ERROR), noisy_device(GATE_ERROR, 0.01)
    ghz, ghz_exact = ghz_circuit(50), ghz_fidelity(50, GATE_ERROR)
    w, w_exact = w_circuit(12), aer_fidelity(w_circuit(12), GATE_ERROR)
    cz_exact = 1 - GATE_ERROR * 15 / 16
    covered = [
        study("GHZ of 50, gate noise", ghz, ghz_exact, backend=gates, bar=0.02),
        study("GHZ of 50, and 1% readout error", ghz, ghz_exact, backend=both),
        study("The same, 20 shots a setting", ghz, ghz_exact, backend=both, shots_per_setting=20),
        study("W of 12, no noise", w, 1, bar=0.02),
        study("W of 12, gate noise", w, w_exact, backend=gates, bar=0.02),
        study("W of 12, and 1% readout error", w, w_exact, backend=both),
        study("The same, 20 shots a setting", w, w_exact, backend=both, shots_per_setting=20),
        study("The same, 500 snapshots of one shot", w, w_exact, 500, backend=both),
        study("W of 6, uniform, 1,000 snapshots", w_circuit(6), 1, 1000, planned=False),
        study("One CZ, uniform", cz_layer(1), cz_exact, backend=both, channel=True, planned=False),
        study("20 CZ gates", cz_layer(20), cz_exact**20, backend=both, channel=True),
        study("Brickwork of 12, near the fewest settings", brickwork(12), 1, 500),
        study("14 rotated qubits, near the fewest settings", rotated(14), 1, 8000),
    ]
    report("Coverage of 95% intervals over all cases", np.mean(covered), at_least=0.93)
