"""Telling noise from a coherent error that is too large or too wide to be given angles.

Both lose fidelity. Noise only shrinks an output's terms. A coherent error keeps the sum of their
squares, so what it takes from the circuit's terms turns up in others.
"""

import math
from collections.abc import Sequence

import numpy as np

from ..data.records import ChannelShadow
from ..learn.layers.cones import find_cones
from ..search.scan import to_spectrum
from .ideal import Ideal
from .rotations import Rotation


def scrambled_outputs(
    record: ChannelShadow,
    ideal: Ideal,
    losses: dict[int, float],
    rotations: Sequence[Rotation],
    delta: float,
    max_work: float,
) -> set[int]:
    """The outputs whose terms have gained more than their loss, beyond what rotations explain.

    A rotation moves 2 sin^2(angle) of an output's squares, and loses only sin^2(angle / 2).

    Args:
        record: The record.
        ideal: The circuit, followed by the large errors that were found.
        losses: The outputs to look at, each with its infidelity against that circuit.
        rotations: The small ones that remain.
        delta: The chance of any false term.
        max_work: For the search of the outputs' terms.
    """
    if not losses:
        return set()
    part = record.select(outputs=losses)
    found = to_spectrum(part, find_cones(part, delta, max_work).hits)
    found = found[found.paulis.weights > 1]  # A term with no input is damping's.
    outputs = [record.num_inputs + record.outputs.index(qubit) for qubit in losses]
    paulis = found.paulis.moved(np.append(np.arange(record.num_inputs), outputs))
    expected = (np.sign(found.values) * ideal.values(paulis)).clip(0)
    gains = paulis.column_totals((found.values**2 - expected**2).clip(0), record.num_qubits)

    def explained(qubit: int) -> float:
        return sum(2 * math.sin(r.angle) ** 2 for r in rotations if qubit in r.qubits)

    gained = zip(losses, gains[outputs], strict=True)
    return {qubit for qubit, gain in gained if gain - explained(qubit) > losses[qubit]}
