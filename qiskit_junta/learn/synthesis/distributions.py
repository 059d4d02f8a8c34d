"""Circuits whose measurement in Z gives a distribution of bits."""

from collections.abc import Sequence

import numpy as np
from qiskit import QuantumCircuit, transpile
from qiskit.circuit.library import UCRYGate

from ..models.chain import Chain

MAX_BITS = 16
"""The most bits of one table. Its circuit takes about two gates for each entry."""


def check_bits(count: int) -> None:
    """Refuse a table that is too large to write out as gates."""
    if count > MAX_BITS:
        raise ValueError(
            f"A circuit for a table on {count} bits is above the limit of {MAX_BITS} bits. "
            "Learn a model of fewer, from record.select(...)."
        )


def chain_circuit(chain: Chain, columns: Sequence[int]) -> QuantumCircuit:
    """A circuit for the chain's distribution, with qubit i for ``columns[i]``.

    The columns must include all that the chain's tables hold.
    """
    for given, new, _ in chain.conditionals:
        check_bits(len(given) + len(new))
    circuit, qubit_of = QuantumCircuit(len(columns)), {c: i for i, c in enumerate(columns)}
    for given, new, chances in chain.conditionals:
        add_chances(circuit, chances, [qubit_of[c] for c in given], [qubit_of[c] for c in new])
    return circuit


def add_chances(
    circuit: QuantumCircuit, chances: np.ndarray, given: Sequence[int], new: Sequence[int]
) -> None:
    """Take |x>|0> on ``given`` and ``new`` to |x> sum_y sqrt(chances[x, y]) |y>.

    This is Grover and Rudolph's method: each new qubit is turned about Y by an angle that all
    earlier ones control. The first qubit of each list is the least significant.
    """
    for place, target in enumerate(new):
        # The axes are the later new bits, this one, and all that control it.
        zero, one = chances.T.reshape(-1, 2, 2**place * len(chances)).sum(axis=0)
        angles = 2 * np.arctan2(np.sqrt(one), np.sqrt(zero))
        nested = UCRYGate(angles.tolist()).definition
        rotations = transpile(nested, basis_gates=["ry", "cx"], optimization_level=0)
        circuit.compose(rotations, [target, *given, *new[:place]], inplace=True)
