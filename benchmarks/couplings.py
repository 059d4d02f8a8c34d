"""Three weak ZZ couplings in an idle layer of 156 qubits: how weak may they be?"""

from qiskit import QuantumCircuit

import qiskit_junta as qj
from benchmarks.common import report
from tests.layers import WIDTH, coupled_idle_layer, measure, named

SEEDS, SNAPSHOTS = 20, 100_000


def successes(angle, plan):
    count = 0
    for seed in range(SEEDS):
        circuit, couplings = coupled_idle_layer(angle, seed)
        found = qj.compare(measure(circuit, SNAPSHOTS, seed, plan=plan), QuantumCircuit(WIDTH))
        coupled = {qubit for _, pair in couplings for qubit in pair}
        count += named(found.rotations) == couplings and set(found.support) == coupled
    return count


def main():
    tailored = qj.layer_plan(QuantumCircuit(WIDTH))
    title = f"seeds of {SEEDS} that name all three and nothing else"
    report(f"{title}: 0.08 rad", successes(0.08, None), at_least=19)
    report(f"{title}: 0.05 rad, layer_plan", successes(0.05, tailored), at_least=19)
    report(f"{title}: 0.04 rad, layer_plan", successes(0.04, tailored))
