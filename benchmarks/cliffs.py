"""Noisy and deep circuits, beside Aer at one circuit a setting.

Our side is a whole call, set-up included. Aer's is its rate once a job has started.
"""

import numpy as np
import rustworkx
from qiskit import QuantumCircuit
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, depolarizing_error
from qiskit_aer.primitives import SamplerV2

import qiskit_junta as qj
from benchmarks.common import best_time, in_new_process, report

SNAPSHOTS = 100_000


def sherbrooke():
    from qiskit_ibm_runtime.fake_provider import FakeSherbrooke

    return FakeSherbrooke()


def cz_layers(edges, width, layers):
    """Hadamards, then CZ on the first few of the disjoint sets into which the edges fall."""
    graph = rustworkx.PyGraph()
    graph.extend_from_edge_list(list(edges))
    colours = rustworkx.graph_bipartite_edge_color(graph)
    circuit = QuantumCircuit(width)
    circuit.h(range(width))
    for edge in sorted(colours, key=colours.get):
        if colours[edge] < layers:
            circuit.cz(*graph.get_edge_endpoints_by_index(edge))
    return circuit


def ghz(width, register=None):
    circuit = QuantumCircuit(register or width)
    circuit.h(0)
    circuit.cx(range(width - 1), range(1, width))
    return circuit


def idle(width):
    circuit = QuantumCircuit(width)
    circuit.h(range(width))
    circuit.delay(30, range(width), unit="us")
    return circuit


def clifford(width, depth):
    rng, circuit = np.random.default_rng(0), QuantumCircuit(width)
    for layer in range(depth):
        for qubit in range(width):
            getattr(circuit, rng.choice(["h", "s", "sx"]))(qubit)
        circuit.cx(range(layer % 2, width - 1, 2), range(layer % 2 + 1, width, 2))
    return circuit


def rate(circuit, count=SNAPSHOTS, **options):
    return count / best_time(lambda: qj.measure_state(circuit, count, seed=1, **options), 2)[0]


def aer_rate(circuit, simulator, count=40):
    """Settings a second as a matrix product state, on all cores, by Aer's own clock."""
    experiment = qj.state_experiment(circuit, count, backend=simulator, calibrate=False, seed=1)
    options = {"method": "matrix_product_state", "max_parallel_experiments": 0, "max_memory_mb": -1}
    sampler = SamplerV2.from_backend(simulator, options={"run_options": options})
    pub = _, angles, _ = next(experiment.pubs())
    metadata = sampler.run([pub]).result()[0].metadata["simulator_metadata"]
    return len(angles) / metadata["time_taken_execute"]


def noisy_device():
    fake = sherbrooke()
    simulator, couplers = AerSimulator.from_backend(fake), fake.coupling_map.get_edges()
    circuits = {
        "line graph state of 50": cz_layers([(q, q + 1) for q in range(49)], 50, 2),
        "GHZ chain of 50": ghz(50),
        "layer of CZ gates on 127": cz_layers(couplers, 127, 1),
        "127 qubits that wait 30 us": idle(127),
    }
    for name, circuit in circuits.items():
        ours = rate(circuit, backend=simulator)
        report(f"Sherbrooke, {name}: snapshots a second", ours)
        report("  times Aer", ours / aer_rate(circuit, simulator), at_least=1000)
    ours = rate(cz_layers(couplers, 127, 3), 10_000, backend=simulator)
    report("Sherbrooke, CZ on all 144 couplers: snapshots a second", ours)
    ends = {"inputs": range(50), "outputs": range(50), "backend": simulator}
    line = circuits["line graph state of 50"]
    seconds, _ = best_time(lambda: qj.measure_channel(line, SNAPSHOTS, **ends), 1)
    report("Sherbrooke, that line as a channel: snapshots a second", SNAPSHOTS / seconds)


def fake_backend():
    def seconds(make_backend, repeats):
        bell = ghz(2, 127)
        return best_time(lambda: qj.measure_state(bell, 20_000, backend=make_backend()), repeats)[0]

    simulator = AerSimulator.from_backend(sherbrooke())
    kept = seconds(lambda: simulator, 3)
    made = seconds(lambda: AerSimulator.from_backend(sherbrooke()), 1)
    first = seconds(lambda: "fake_sherbrooke", 1)
    report("fake_sherbrooke, Bell pair among 127: seconds of a first call", first)
    report("  times from_backend, made for the call", first / made, at_most=2)
    later = seconds(lambda: "fake_sherbrooke", 3)
    report("  a later call, times from_backend made beforehand", later / kept, at_most=2)


def clifford_rate(count):
    qj.measure_state(clifford(30, 30), 10)  # Loads the kernels.
    circuit = clifford(100, 100)
    return count / best_time(lambda: qj.measure_state(circuit, count, seed=1), 1)[0]


def deep_clifford():
    ours, megabytes = in_new_process(clifford_rate, SNAPSHOTS)
    report("Clifford, 100 qubits by 100 layers: snapshots a second", ours)
    report("  peak megabytes", megabytes, at_most=500)
    noise = NoiseModel()
    noise.add_all_qubit_quantum_error(depolarizing_error(0.01, 2), "cx")
    ours = rate(clifford(100, 100), backend=AerSimulator(noise_model=noise))
    report("  with depolarising noise: snapshots a second", ours)


def main():
    noisy_device()
    fake_backend()
    deep_clifford()


if __name__ == "__main__":
    main()
