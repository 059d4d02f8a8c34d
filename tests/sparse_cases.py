"""The problems that outgrow a dense table, with their exact answers."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit.library import RYGate
from qiskit.quantum_info import PTM, random_unitary

import qiskit_junta as qj
from qiskit_junta.paulis.transforms import to_fourier


def all_inputs(width):
    return np.arange(2**width)[:, None] >> np.arange(width) & 1


def address_table(address_bits):
    inputs = all_inputs(address_bits + 2**address_bits)
    addresses = inputs[:, :address_bits] @ 2 ** np.arange(address_bits)
    return inputs[np.arange(len(inputs)), address_bits + addresses]


def tribes_table(num_tribes, size):
    return all_inputs(num_tribes * size).reshape(-1, num_tribes, size).all(axis=2).any(axis=1) * 1


def majority_table(width):
    return (all_inputs(width).sum(axis=1) > width / 2) * 1


def influences_of(table):
    index = np.arange(len(table))
    return np.array(
        [np.mean(table != table[index ^ 1 << i]) for i in range(len(table).bit_length() - 1)]
    )


def boolean_record(table, places, width, snapshots, seed, *, flips=0.0):
    """The record of a channel that measures its inputs and outputs ``table[x]``."""
    rng = np.random.default_rng(seed)
    bases = rng.integers(3, size=(snapshots, width + 1), dtype=np.int8)
    bits = rng.integers(2, size=bases.shape, dtype=np.int8)
    coins = rng.integers(2, size=(snapshots, len(places)), dtype=np.int8)
    read = np.where(bases[:, places] == 2, bits[:, places], coins)
    values = table[read @ 2 ** np.arange(len(places))] ^ (rng.random(snapshots) < flips)
    bits[:, width] = np.where(bases[:, width] == 2, values, bits[:, width])
    return qj.ChannelShadow(bases, bits, inputs=range(width), outputs=[width])


def boolean_error(channel, table, places):
    """D^2 from a learned channel to a Boolean function of these inputs."""
    exact, total = to_fourier(1.0 - 2 * table) / len(table), 1.0
    flags = {f"in{qubit}": 1 << place for place, qubit in enumerate(places)}
    for label, (*inputs, _), value, _ in channel.spectrum:
        is_classical = set(label) == {"Z"} and flags.keys() >= set(inputs)
        total += value**2 - 2 * value * (is_classical and exact[sum(map(flags.get, inputs))])
    return total


def turned_by_tribes(num_tribes, size, angle):
    """A wire that turns about Y where tribes is 1; and each term, as [set of Z, output, wire]."""
    tribes, inputs, control = qj.qac0.tribes_circuit(num_tribes, size)
    wire = tribes.num_qubits
    circuit = QuantumCircuit(wire + 1).compose(tribes, range(wire))
    circuit.cry(angle, control, wire)
    actions = np.array([PTM(RYGate(turn)).data.real[1:, 1:] for turn in (0, angle)])
    actions = actions[tribes_table(num_tribes, size)] * [1, -1, 1]  # Inputs are transposed.
    terms = np.apply_along_axis(to_fourier, 0, actions) / len(actions)
    return {"circuit": circuit, "inputs": [*inputs, wire], "outputs": [wire]}, terms


def brickwork(width):
    """Two layers of Haar-random gates, and a function that gives a term's exact value."""
    gates, circuit = [random_unitary(4, seed=q) for q in range(width - 1)], QuantumCircuit(width)
    for qubit in [*range(0, width - 1, 2), *range(1, width - 1, 2)]:
        circuit.unitary(gates[qubit], [qubit, qubit + 1])
    transfers, zeros = [PTM(gate).data.real for gate in gates], np.kron(*[[1, 0, 0, 1]] * 2)

    def value(term):
        letters = np.zeros(width, int)
        letters[list(term.qubits)] = ["IXYZ".index(letter) for letter in term.label]
        vector = np.eye(4)[letters[0]]
        for qubit in range(0, width, 2):
            vector = (transfers[qubit] @ zeros).reshape(4, 4) @ vector
            if qubit + 2 < width:
                row = 4 * letters[qubit + 2] + letters[qubit + 1]
                vector = transfers[qubit + 1][row].reshape(4, 4) @ vector
        return vector[letters[-1]]

    return circuit, value


def scattered_address(width, seed):
    """The address function with three address bits, on 11 of so many inputs, and their places."""
    places = np.random.default_rng(seed).permutation(width)[:11].tolist()
    circuit = QuantumCircuit(width + 1).compose(
        qj.qac0.address_circuit(3).circuit, [*places, width]
    )
    return {"circuit": circuit, "inputs": range(width), "outputs": [width]}, places


def correlated_pairs(num_pairs, width, shots, seed, *, flips=0.1):
    """Fair bits, of which these pairs differ with chance ``flips``."""
    rng = np.random.default_rng(seed)
    pairs = rng.permutation(width)[: 2 * num_pairs].reshape(-1, 2)
    bits = rng.integers(2, size=(shots, width), dtype=np.int8)
    bits[:, pairs[:, 1]] = bits[:, pairs[:, 0]] ^ (rng.random((shots, num_pairs)) < flips)
    return qj.Samples(bits), pairs


def line_graph(length, width, snapshots, seed):
    """The shadow of a line graph state among mixed qubits, and the line."""
    line = np.random.default_rng(seed).permutation(width)[:length].tolist()
    circuit = QuantumCircuit(width)
    circuit.h(line)
    circuit.cz(line[:-1], line[1:])
    mixed = sorted(set(range(width)) - set(line))
    return qj.measure_state(circuit, snapshots, mixed=mixed, seed=seed), line
