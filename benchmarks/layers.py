"""Faults on a noisy device, light cones, a hidden unitary, and two records that differ."""

from qiskit import QuantumCircuit
from qiskit.quantum_info import Operator, process_fidelity, random_unitary
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel
from qiskit_ibm_runtime.fake_provider import FakeFez

import qiskit_junta as qj
from benchmarks.common import report
from tests.layers import brickwork, brickwork_cones, clifford_cones, ghz_among_idle, measure

SEEDS = 5


def faults_on_fez():
    """60 CZ gates on working couplers, with the noise of the device's calibration data."""
    device = FakeFez()
    ideal, free, pairs = QuantumCircuit(156), set(range(156)), []
    for pair, properties in sorted(device.target["cz"].items()):
        if free.issuperset(pair) and properties.error < 1 and len(pairs) < 60:
            ideal.cz(*pair)
            free.difference_update(pair)
            pairs.append(tuple(sorted(pair)))
    backend = AerSimulator(noise_model=NoiseModel.from_backend(device))
    far = (pairs[5][0], pairs[50][1])
    for name, gate in [("RZZ", QuantumCircuit.rzz), ("controlled phase", QuantumCircuit.cp)]:
        faulty = ideal.copy()
        gate(faulty, 0.1, *pairs[20])
        faulty.rzz(0.1, *far)
        found = qj.compare(measure(faulty, 400_000, 1, backend=backend), ideal)
        top = {fault.qubits for fault in found.faults[:2]} & {pairs[20], far}
        report(f"of two faults, in the top two; over-rotation as {name}", len(top), at_least=2)
        report("  other coherent faults reported", len(found.faults) - len(top))


def cones_recovered(seed, *, clifford):
    circuit = brickwork(100, seed, clifford=clifford)
    layer = qj.learn_layer(measure(circuit, 100_000, seed))
    cones = clifford_cones(circuit) if clifford else brickwork_cones(100)
    return sum(layer.inputs_of(qubit) == cone for qubit, cone in enumerate(cones))


def hidden_unitary(seed):
    """The process fidelity of the learned channel, or 0 if the wires were not found."""
    unitary, wires, circuit = random_unitary(4, seed), (7 + seed, 41), QuantumCircuit(50)
    circuit.unitary(unitary, wires)
    record = measure(circuit, 200_000, seed)
    if qj.compare(record, QuantumCircuit(50)).support != wires:
        return 0
    channel = qj.learn_channel(record.select(inputs=wires, outputs=wires))
    return process_fidelity(channel.choi, Operator(unitary))


def one_qubit_differs(seed):
    """The qubit is part of a GHZ state, so that it differs only in terms with its partners."""
    before = ghz_among_idle(100, 20)
    after = before.copy()
    after.rx(0.4, 3 + seed)
    first, second = (
        qj.measure_state(before, 20_000, seed=seed),
        qj.measure_state(after, 20_000, seed=100 + seed),
    )
    return qj.compare(second, first).support == (3 + seed,)


def main():
    faults_on_fez()
    seeds = range(SEEDS)
    clifford = sum(cones_recovered(seed, clifford=True) for seed in seeds)
    report(f"exact light cones of {100 * SEEDS}, Clifford", clifford, at_least=100 * SEEDS)
    report(
        "exact light cones of 200, Haar", sum(cones_recovered(s, clifford=False) for s in (0, 1))
    )
    least = min(map(hidden_unitary, seeds))
    report(f"hidden unitary: least process fidelity of {SEEDS}", least, at_least=0.99)
    alone = sum(map(one_qubit_differs, seeds))
    report(f"two records, of {SEEDS} seeds: the one qubit alone", alone, at_least=SEEDS)
