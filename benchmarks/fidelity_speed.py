"""The time that ``fidelity`` takes on wide records, reading the target included."""

import qiskit_junta as qj
from benchmarks.common import best_time, peak_megabytes, report
from benchmarks.fidelities import brickwork, cz_layer
from tests.targets import ghz_circuit, noisy_device, w_circuit


def time_fidelity(name, record, target):
    seconds, _ = best_time(lambda: qj.fidelity(record, target), repeats=2)
    report(f"{name}, {len(record):,} snapshots: seconds", seconds, at_most=10)


def main():
    device = noisy_device(0.002, 0.002)
    for name, circuit, snapshots in (
        ("GHZ state of 156", ghz_circuit(156), 100_000),
        ("GHZ state of 1,000", ghz_circuit(1000), 10_000),
        ("W state of 12", w_circuit(12), 100_000),
        ("W state of 50", w_circuit(50), 10_000),
        ("W state of 156", w_circuit(156), 100_000),
        ("Brickwork of 16", brickwork(16), 100_000),
    ):
        plan = qj.fidelity_plan(circuit)
        record = qj.measure_state(circuit, snapshots, backend=device, plan=plan, seed=1)
        time_fidelity(name, record, circuit)
    layer, qubits = cz_layer(78), range(156)
    plan = qj.fidelity_plan(layer)
    record = qj.measure_channel(
        layer, 100_000, inputs=qubits, outputs=qubits, backend=device, plan=plan, seed=1
    )
    time_fidelity("Layer of 78 CZ gates", record, layer)
    report("Peak megabytes", peak_megabytes(), at_most=1000)
