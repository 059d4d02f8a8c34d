"""Boolean functions as multi-controlled X gates: an exclusive-or sum of products."""

from functools import cache

import numpy as np
from qiskit import QuantumCircuit

from ...paulis.transforms import num_digits

Product = tuple[tuple[int, int], ...]
"""The inputs of one product, each with the value that it must have."""


def boolean_circuit(truth_table: np.ndarray, num_outputs: int) -> QuantumCircuit:
    """|x>|0> to |x>|truth_table[x]>, from X gates with any number of controls.

    >>> dict(boolean_circuit(np.array([0, 0, 0, 1]), 1).count_ops())
    {'ccx': 1}
    """
    num_inputs = num_digits(truth_table, 2)
    circuit = QuantumCircuit(num_inputs + num_outputs)
    for output in range(num_outputs):
        for product in xor_of_products(truth_table >> output & 1):
            _add_product(circuit, product, num_inputs + output)
    return circuit


def xor_of_products(bits: np.ndarray) -> tuple[Product, ...]:
    """The shortest pseudo-Kronecker expression of a truth table, for its order of the inputs.

    With f0 and f1 for the function at x = 0 and 1, each input x is split off by the best of
    Shannon's expansion, x' f0 + x f1, and Davio's two, f0 + x (f0 + f1) and f1 + x' (f0 + f1).
    """

    @cache
    def expand(table: int, num_inputs: int) -> tuple[Product, ...]:
        """Bit x of ``table`` is the function's value at x."""
        if not table or not num_inputs:
            return ((),) * table
        last = num_inputs - 1
        at_one, at_zero = divmod(table, 1 << 2**last)
        low, high, change = (expand(part, last) for part in (at_zero, at_one, at_zero ^ at_one))

        def times(products: tuple[Product, ...], value: int) -> tuple[Product, ...]:
            return tuple((*product, (last, value)) for product in products)

        choices = low + times(change, 1), high + times(change, 0), times(low, 0) + times(high, 1)
        return min(choices, key=lambda products: (len(products), sum(map(len, products))))

    table = int.from_bytes(np.packbits(bits, bitorder="little").tobytes(), "little")
    return expand(table, num_digits(bits, 2))


def _add_product(circuit: QuantumCircuit, product: Product, target: int) -> None:
    """Negated inputs stand between X gates, which simulators take as they are."""
    negated = [qubit for qubit, value in product if not value]
    for qubit in negated:
        circuit.x(qubit)
    if product:
        circuit.mcx([qubit for qubit, _ in product], target)
    else:
        circuit.x(target)
    for qubit in negated:
        circuit.x(qubit)
