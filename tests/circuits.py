"""Exact values of circuits, which the tests and benchmarks of learned circuits share."""

import itertools

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import (
    Operator,
    Statevector,
    partial_trace,
    random_clifford,
    random_unitary,
)
from qiskit.transpiler import CouplingMap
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


def brickwork_pairs(width, depth, seed):
    """The layers of a line of shuffled qubits."""
    line = np.random.default_rng(seed).permutation(width).tolist()
    return [list(zip(line[k % 2 :: 2], line[k % 2 + 1 :: 2], strict=False)) for k in range(depth)]


def heavy_hex(distance):
    """The width and the edges of a heavy-hex graph: 19, 57 or 115 qubits for 3, 5 or 7."""
    graph = CouplingMap.from_heavy_hex(distance)
    return graph.size(), sorted({tuple(sorted(edge)) for edge in graph.get_edges()})


def matchings(edges, depth, seed):
    """Layers of random edges, each of which has no room for another."""
    left, layers = np.random.default_rng(seed).permutation(edges).tolist(), []
    for _ in range(depth):
        layers.append([])
        for edge in list(left):
            if not any(set(edge) & set(other) for other in layers[-1]):
                layers[-1].append(tuple(edge))
                left.remove(edge)
    return layers


def random_gates(width, layers, seed, *, clifford=False):
    rng, circuit = np.random.default_rng(seed), QuantumCircuit(width)
    for pair in (pair for layer in layers for pair in layer):
        if clifford:
            circuit.compose(random_clifford(2, rng).to_circuit(), pair, inplace=True)
        else:
            circuit.unitary(random_unitary(4, rng), pair)
    return circuit


def graph_state(width, edges, flipped):
    circuit = QuantumCircuit(width)
    circuit.h(range(width))
    for edge in edges:
        circuit.cz(*edge)
    circuit.z(flipped)
    return circuit


def process_fidelity(first, second):
    """|Tr(U* V)|^2 / 4^n, exactly, for wide circuits on a line or on rings.

    The trace is a network with a tensor for each gate. The pair of tensors whose product is the
    smallest is contracted first.
    """
    circuit, tensors = first.compose(second.inverse()), []
    steps = [[circuit.find_bit(qubit).index for qubit in step.qubits] for step in circuit.data]
    uses = np.bincount(np.concatenate(steps), minlength=circuit.num_qubits)
    times = np.zeros_like(uses)
    for step, qubits in zip(circuit.data, steps, strict=True):
        before = [(qubit, times[qubit]) for qubit in reversed(qubits)]
        times[qubits] += 1
        after = [(qubit, times[qubit] % uses[qubit]) for qubit in reversed(qubits)]
        tensors.append(
            (Operator(step.operation).data.reshape([2, 2] * len(qubits)), after + before)
        )
    tensors.append((np.array(0.5 ** np.count_nonzero(uses)), []))

    def growth(pair):
        one, other = (set(tensors[index][1]) for index in pair)
        return one.isdisjoint(other), len(one ^ other) - max(len(one), len(other))

    while len(tensors) > 1:
        pair = min(itertools.combinations(range(len(tensors)), 2), key=growth)
        (one, legs), (other, more) = tensors.pop(pair[1]), tensors.pop(pair[0])
        both = legs + more
        kept = [leg for leg in both if both.count(leg) == 1]
        numbers = ([both.index(leg) for leg in own] for own in (legs, more, kept))
        tensors.append((np.einsum(one, next(numbers), other, *numbers, optimize=True), kept))
    return abs(tensors[0][0]) ** 2
