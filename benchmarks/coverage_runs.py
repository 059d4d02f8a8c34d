"""The coverage benchmark's cells for measured records, which state their own design."""

from collections import defaultdict

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import SparsePauliOp, Statevector

import qiskit_junta as qj
from benchmarks.coverage_cell import INTERVAL_MISSES, interval_cell

SUM = SparsePauliOp(["ZZI", "IYX", "IIZ", "XII"], [1, 2, -0.5, 0.7])
DESIGNS = {
    "3,000 settings of 1": {"snapshots": 3000},
    "300 settings of 30": {"snapshots": 9000, "shots_per_setting": 30},
    "1,000 twirled settings of 30": {"snapshots": 30_000, "shots_per_setting": 30, "twirl": True},
    "1,000 settings of 30 beside a mixed qubit": {
        "snapshots": 30_000,
        "shots_per_setting": 30,
        "mixed": [3],
    },
}


def lopsided(width=4):
    """Three entangled qubits with no Pauli near 1, beside idle ones."""
    circuit = QuantumCircuit(width)
    circuit.u(1.1, 0.4, 0.2, range(3))
    circuit.rxx(0.9, 0, 1)
    circuit.rzx(0.7, 1, 2)
    return circuit


def state_claims(record, state):
    """Each claim's estimate and true value."""
    pauli = SparsePauliOp("IYX")
    for name, observable in (("one Pauli", pauli), ("a sum", SUM)):
        found = qj.expectation(record, observable, qubits=range(3))
        yield name, found, state.expectation_value(observable, range(3)).real
    matrix = state.to_operator().data.reshape(8, 2, 8, 2)
    first = np.einsum("asat->st", matrix)
    yield "a purity", qj.purity(record, [0]), np.trace(first @ first).real
    moment = np.trace(np.linalg.matrix_power(first, 3)).real
    yield "a third moment", qj.pt_moment(record, [], [0], 3), moment
    yield "a fidelity", qj.fidelity(record, [1, 0], [0]), first[0, 0].real


def cells(trials=200):
    rng, circuit = np.random.default_rng(24), lopsided()
    for condition, design in DESIGNS.items():
        outcomes = defaultdict(list)
        for _ in range(trials):
            record = qj.measure_state(circuit, seed=rng, **design)
            for name, found, truth in state_claims(record, Statevector(circuit)):
                outcomes[name].append((found.value - truth, 1.96 * found.std_error))
        for name, pairs in outcomes.items():
            claim = f"95% interval of {name}"
            yield interval_cell(claim, condition, *np.transpose(pairs), INTERVAL_MISSES, True)
