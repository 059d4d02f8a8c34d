"""Every public function and command, on a small and a large input: time and peak memory.

The other benchmarks put the peers beside the same calls.
"""

import contextlib
import io
import os
import subprocess
import sys
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
from qiskit import QuantumCircuit, qpy
from qiskit.quantum_info import SparsePauliOp, Statevector, random_density_matrix

import qiskit_junta as qj
from benchmarks.common import best_time, report
from qiskit_junta.cli import main as command

SIZES = {"small": (9, 3_000, 2), "large": (140, 300_000, 4)}


def calls(n, shots, k):
    """Named calls on n qubits. Files go to the current folder."""
    junta, rng = qj.random_junta(n, k, seed=n), np.random.default_rng(n)
    circuit, layout, qubits = junta.circuit, junta.layout, junta.qubits
    tribes, inputs, output = qj.qac0.tribes_circuit(n // 3, 3)
    address, address_inputs, address_output = qj.qac0.address_circuit(k // 2)
    ends = {"inputs": address_inputs, "outputs": [address_output]}
    shadow = qj.measure_state(circuit, shots, seed=1, **layout)
    pairs = qj.measure_pairs(circuit, shots // 10, seed=1, **layout)
    record = qj.measure_channel(address, shots, seed=1, **ends)
    bases, bits = np.ascontiguousarray(shadow.bases), np.ascontiguousarray(shadow.bits)
    samples, state = qj.Samples(bits), qj.learn_junta_state(shadow, k)
    table, channel = qj.learn_junta_distribution(samples, k), qj.learn_channel(record)
    bonds = [(2 * p, [q, q + 1], 1) for q in range(n - 1) for p in "XYZ"]
    energy, known = (
        SparsePauliOp.from_sparse_list(bonds, n),
        random_density_matrix(4 * 2**k, seed=1),
    )
    counts = {"".join(rng.choice(["0", "1"], n)): 10 for _ in range(shots // 100)}
    analysis = qj.qac0.analyze(tribes, inputs, output)
    for name, saved in (("shadow", shadow), ("samples", samples), ("channel", record)):
        saved.save(f"{name}.npz")
    state.save("state.json")
    with Path("circuit.qpy").open("wb") as file:
        qpy.dump(circuit, file)
    qj.submit_state(circuit, shots, run_dir="run", seed=1, **layout)
    ghz, layer = QuantumCircuit(n), QuantumCircuit(n)
    ghz.h(0)
    ghz.cx(range(n // 2), range(1, n // 2 + 1))
    layer.cz(range(0, n - 1, 2), range(1, n, 2))
    everywhere = {"inputs": range(n), "outputs": range(n)}
    idle, again = (qj.measure_state(ghz, shots, seed=seed) for seed in (1, 2))
    planned = qj.measure_state(ghz, shots // 10, plan=qj.fidelity_plan(ghz), seed=1)
    whole, found = qj.measure_channel(layer, shots, seed=1, **everywhere), qj.learn_clusters(idle)
    for name, saved in (("idle", idle), ("again", again), ("layer", whole)):
        saved.save(f"{name}.npz")
    with Path("layer.qpy").open("wb") as file:
        qpy.dump(layer, file)
    halves, tailored = (qubits[: k // 2], qubits[k // 2 :]), qj.layer_plan(layer)
    functions = {
        "Shadow.select": lambda: shadow.select(range(n // 2)),
        "measure_state, fake device": lambda: qj.measure_state(ghz, shots, backend="fake_fez"),
        "measure_channel, layer_plan": lambda: qj.measure_channel(
            layer, shots, plan=tailored, **everywhere
        ),
        "learn_clusters": lambda: qj.learn_clusters(idle),
        "learn_clusters, bits": lambda: qj.learn_clusters(idle.bits),
        "Clusters.expectation": lambda: found.expectation(energy),
        "learn_junta_state, idle, k=None": lambda: qj.learn_junta_state(idle),
        "learn_layer": lambda: qj.learn_layer(whole),
        "compare, layer": lambda: qj.compare(whole, layer),
        "compare, records": lambda: qj.compare(idle, again),
        "compare, state": lambda: qj.compare(idle, ghz),
        "fidelity, planned": lambda: qj.fidelity(planned, ghz),
        "overlap": lambda: qj.overlap(idle, again, qubits),
        "mutual_information": lambda: qj.mutual_information(shadow, *halves),
        "pt_moment": lambda: qj.pt_moment(shadow, *halves, 3),
        "Shadow": lambda: qj.Shadow(bases, bits),
        "Shadow.from_counts": lambda: qj.Shadow.from_counts({"X" * n: counts, "Z" * n: counts}),
        "Shadow slice and +": lambda: shadow[::2] + shadow[1::2],
        "Shadow.save": lambda: shadow.save("copy.npz"),
        "Shadow.save_huang": lambda: shadow.save_huang("huang.txt"),
        "Shadow.to_pennylane": lambda: shadow[:].to_pennylane(),
        "load_shadow": lambda: qj.load_shadow("shadow.npz"),
        "load_shadow, Huang's text": lambda: qj.load_shadow("huang.txt"),
        "load_samples": lambda: qj.load_samples("samples.npz"),
        "as_samples": lambda: qj.as_samples(counts),
        "load_circuit": lambda: qj.load_circuit("circuit.qpy"),
        "load_result": lambda: qj.load_result("state.json"),
        "random_junta": lambda: qj.random_junta(n, k, rank=2),
        "measure_state": lambda: qj.measure_state(circuit, shots, **layout),
        "measure_channel": lambda: qj.measure_channel(address, shots, **ends),
        "measure_pairs": lambda: qj.measure_pairs(circuit, shots // 10, **layout),
        "Run.open and result": lambda: qj.Run.open("run").result(),
        "derandomized_plan": lambda: qj.measure_state(
            circuit, shots // 10, plan=qj.derandomized_plan(energy), **layout
        ),
        "scan": lambda: qj.scan(shadow, 3),
        "expectation": lambda: qj.expectation(shadow, energy),
        "reduced_state": lambda: qj.reduced_state(shadow, qubits),
        "purity": lambda: qj.purity(shadow, qubits),
        "renyi_entropy": lambda: qj.renyi_entropy(shadow, qubits),
        "fidelity": lambda: qj.fidelity(shadow, Statevector.from_label("r" * k), qubits=qubits),
        "correlations": lambda: qj.correlations(shadow),
        "learn_junta_state": lambda: qj.learn_junta_state(shadow, k),
        "learn_junta_state, k=None": lambda: qj.learn_junta_state(shadow),
        "learn_junta_state, paper": lambda: qj.learn_junta_state(shadow, 2, method="paper"),
        "JuntaState.expectation": lambda: state.expectation(energy),
        "learn_junta_distribution": lambda: qj.learn_junta_distribution(bits, k),
        "JuntaDistribution.sample": lambda: table.sample(shots),
        "JuntaDistribution.log_probability": lambda: table.log_probability(samples),
        "learn_channel": lambda: qj.learn_channel(record),
        "learn_low_degree": lambda: qj.learn_low_degree(record, 2),
        "learn_to_precision": lambda: qj.learn_to_precision(
            circuit, k, 0.25, max_snapshots=10**6, **layout
        ),
        "certify_junta": lambda: qj.certify_junta(shadow, k, 0.2),
        "certify_junta, pairs": lambda: qj.certify_junta(pairs, k, 0.2),
        "certify_collective": lambda: qj.certify_collective(known, 1, 0.2, shots),
        "junta_distance": lambda: qj.junta_distance(known, 1),
        "budget": lambda: qj.budget("state", n, k, 0.1),
        "qac0.analyze": lambda: qj.qac0.analyze(tribes, inputs, output),
        "qac0 truncate": lambda: analysis.truncate(epsilon=0.1),
        "qac0 choi": lambda: qj.qac0.analyze(address, address_inputs, address_output).choi,
        "plot.overview": lambda: qj.plot.overview(channel).savefig("figure.png"),
    }
    lines = [
        f"demo -n {n} -k {k} --snapshots {shots}",
        f"measure circuit.qpy --mixed idle --snapshots {shots} -o out.npz --force",
        "collect run -o out.npz --force",
        f"state shadow.npz -k {k}",
        f"distribution samples.npz -k {k}",
        "channel channel.npz",
        "clusters idle.npz",
        "layer layer.npz",
        "compare layer.npz layer.qpy",
        "merge idle.npz again.npz -o out.npz --force",
        "estimate idle.npz Z0 --purity 0-3",
        f"certify shadow.npz -k {k} --epsilon 0.2",
        f"plan -n {n} -k {k} --epsilon 0.1",
    ]
    return functions | {f"command {x.split()[0]}": lambda x=x: quietly(x) for x in lines}


def quietly(line):
    with contextlib.redirect_stdout(io.StringIO()):
        assert command(line.split()) == 0


def cost(call):
    """Seconds once compiled, and the peak megabytes that Python, NumPy and Numba allocate."""
    seconds = best_time(call, 2)[0]
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{seconds:10.4f} {peak / 2**20:7.1f}"


def start_up():
    def seconds(*arguments, repeats=5, **environment):
        options = {"check": True, "capture_output": True, "env": os.environ | environment}
        return best_time(lambda: subprocess.run([sys.executable, *arguments], **options), repeats)[
            0
        ]

    imports, demo = (
        seconds("-c", "import qiskit, qiskit_aer, numba"),
        ("-m", "qiskit_junta", "demo"),
    )
    warm = seconds(*demo)
    report("demo, warm: seconds", warm)
    report("  over importing qiskit, qiskit_aer and numba", warm / imports, at_most=3)
    with tempfile.TemporaryDirectory() as cache:
        cold = seconds(*demo, repeats=1, NUMBA_CACHE_DIR=cache)
    report("  seconds more on the first run, to compile", cold - warm)
    report("--help: seconds", seconds("-m", "qiskit_junta", "--help"))


def main():
    start_up()
    rows = {}
    for size in SIZES.values():
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            for name, call in calls(*size).items():
                rows.setdefault(name, []).append(cost(call))
    print(f"Seconds and megabytes, for (qubits, shots, k) = {SIZES['small']} and {SIZES['large']}")
    for name, cells in rows.items():
        print(f"{name:<36}", *cells)


if __name__ == "__main__":
    main()
