"""Circuits for standard Boolean functions, and random ones.

The inputs come first, then any auxiliary qubits, and the output is the last qubit and starts in 0.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from qiskit import QuantumCircuit

from ..common.checks import check_count

MAX_ADDRESS_BITS = 16


class Instance(NamedTuple):
    """A circuit with its inputs and output, in the order that ``analyze`` takes them."""

    circuit: QuantumCircuit
    inputs: tuple[int, ...]
    output: int


def and_circuit(num_inputs: int) -> Instance:
    """AND, as one Toffoli.

    >>> and_circuit(3)[1:]
    ((0, 1, 2), 3)
    """
    instance = _blank("and", num_inputs)
    instance.circuit.mcx(list(instance.inputs), instance.output)
    return instance


def or_circuit(num_inputs: int) -> Instance:
    """OR, as one Toffoli with open controls.

    >>> or_circuit(3).circuit.size()
    2
    """
    instance = _blank("or", num_inputs)
    _add_or(instance.circuit, instance.inputs, instance.output)
    return instance


def parity_circuit(num_inputs: int) -> Instance:
    """Parity, as a tree of CX gates. Whether constant depth can compute it is an open question.

    >>> parity_circuit(8).circuit.depth()
    4
    """
    instance = _blank("parity", num_inputs)
    circuit, inputs, output = instance
    while len(inputs) > 1:
        circuit.cx(inputs[1::2], inputs[: len(inputs) - 1 : 2])
        inputs = inputs[::2]
    circuit.cx(0, output)
    return instance


def tribes_circuit(num_tribes: int, tribe_size: int) -> Instance:
    """The OR of the ANDs of consecutive inputs, in depth 2 with an auxiliary qubit for each tribe.

    >>> tribes_circuit(2, 3)[1:]
    ((0, 1, 2, 3, 4, 5), 8)
    """
    num_inputs = check_count("num_tribes", num_tribes) * check_count("tribe_size", tribe_size)
    instance = _blank("tribes", num_inputs, num_tribes)
    circuit, _, output = instance
    for tribe, start in enumerate(range(0, num_inputs, tribe_size)):
        circuit.mcx(list(range(start, start + tribe_size)), num_inputs + tribe)
    _add_or(circuit, range(num_inputs, output), output)
    return instance


def address_circuit(address_bits: int) -> Instance:
    """The address function y[x], with a Toffoli for each address and no auxiliary qubits.

    The inputs are the D bits of x, lowest first, and then y[0] to y[2^D - 1].

    >>> address_circuit(2)[1:]
    ((0, 1, 2, 3, 4, 5), 6)
    """
    bits = check_count("address_bits", address_bits)
    if bits > MAX_ADDRESS_BITS:
        raise ValueError(f"address_bits is {bits}, above the limit of {MAX_ADDRESS_BITS}.")
    instance = _blank("address", bits + 2**bits)
    circuit, _, output = instance
    for address in range(2**bits):
        circuit.mcx([*range(bits), bits + address], output, ctrl_state=address + 2**bits)
    return instance


def random_circuit(
    num_inputs: int,
    size: int,
    depth: int,
    widths: int | Iterable[int] = (2, 3),
    *,
    num_auxiliary: int = 0,
    seed: int | np.random.Generator | None = None,
) -> Instance:
    """A circuit of exactly this size and depth, with Haar-random gates around its Toffolis.

    The Toffolis are spread evenly over the layers, and one chain of them runs through every layer
    to the output. Each width is drawn from those in ``widths`` that still fit in its layer.

    >>> random_circuit(10, size=4, depth=2, widths=3, seed=1).circuit.count_ops()["ccx"]
    4
    """
    depth = check_count("depth", depth)
    size = check_count("size", size, least=depth)
    listed = widths if isinstance(widths, Iterable) else [widths]
    choices = np.array([check_count("Each of widths", width, least=2) for width in listed])
    instance = _blank("random", num_inputs, num_auxiliary)
    circuit, _, output = instance
    most = -(-size // depth)
    if not len(choices) or max(choices.max(), most * choices.min()) > circuit.num_qubits:
        raise ValueError(
            f"Layers of {most} Toffolis with widths {choices.tolist()} "
            f"do not fit on {circuit.num_qubits} qubits."
        )
    rng = np.random.default_rng(seed)
    link = output  # A qubit of the chain's gate in the layer after this one.
    toffolis = []
    for layer in reversed(range(depth)):
        count = size // depth + (layer < size % depth)
        gates = _random_layer(circuit.num_qubits, count, choices, link, rng)
        link = int(rng.choice(gates[0]))
        toffolis += gates
    for qubits in reversed(toffolis):
        _add_haar(circuit, qubits, rng)
        circuit.mcx(qubits[:-1], qubits[-1])
    _add_haar(circuit, [output], rng)
    return instance


def _blank(name: str, num_inputs: int, num_auxiliary: int = 0) -> Instance:
    inputs = tuple(range(check_count("num_inputs", num_inputs)))
    output = len(inputs) + check_count("num_auxiliary", num_auxiliary, least=0)
    return Instance(QuantumCircuit(output + 1, name=name), inputs, output)


def _add_or(circuit: QuantumCircuit, controls: Iterable[int], target: int) -> None:
    circuit.mcx(list(controls), target, ctrl_state=0)
    circuit.x(target)


def _random_layer(
    num_qubits: int, count: int, widths: np.ndarray, link: int, rng: np.random.Generator
) -> list[list[int]]:
    """The qubits of ``count`` disjoint Toffolis, the first of which touches ``link``."""
    order = rng.permutation(num_qubits)
    free = np.concatenate([[link], order[order != link]])
    gates = []
    for still_to_come in reversed(range(count)):
        width = rng.choice(widths[widths <= len(free) - still_to_come * widths.min()])
        gates.append(rng.permutation(free[:width]).tolist())
        free = free[width:]
    return gates


def _add_haar(circuit: QuantumCircuit, qubits: list[int], rng: np.random.Generator) -> None:
    for qubit in qubits:
        circuit.u(np.arccos(rng.uniform(-1, 1)), *rng.uniform(0, 2 * np.pi, 2), qubit)
