"""Exact values of circuits, which the tests and benchmarks of learned circuits share."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import Statevector, partial_trace
from qiskit_aer import AerSimulator


def state_of(circuit, width):
    """The state of the first qubits."""
    return partial_trace(Statevector(circuit), range(width, circuit.num_qubits))


def choi_of(circuit, num_inputs, num_outputs):
    """The Choi matrix from the first qubits to the next, by feeding in halves of Bell pairs."""
    width = circuit.num_qubits
    paired, partners = QuantumCircuit(width + num_inputs), range(width, width + num_inputs)
    paired.h(partners)
    paired.cx(partners, range(num_inputs))
    discarded = [*range(num_inputs), *range(num_inputs + num_outputs, width)]
    return 2**num_inputs * partial_trace(Statevector(paired.compose(circuit)), discarded).data


def truth_table_on_aer(circuit, num_inputs):
    """The qubit after the inputs, for each input. All inputs run at once, in superposition."""
    run = QuantumCircuit(circuit.num_qubits)
    run.h(range(num_inputs))
    run.compose(circuit, inplace=True)
    run.measure_all()
    counts = AerSimulator().run(run, shots=30 << num_inputs, seed_simulator=1).result().get_counts()
    outputs, inputs = np.divmod([int(string, 2) for string in counts], 2**num_inputs)
    assert sorted(inputs) == list(range(2**num_inputs))
    return outputs[np.argsort(inputs)]
