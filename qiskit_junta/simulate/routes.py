"""Choosing how to simulate a connected part."""

from collections.abc import Collection
from contextlib import suppress

from .chain import Chain
from .dense import amplitudes, pauli_values
from .ends import Ends
from .operations import Declined
from .parts import Part
from .tree import Tree
from .twins import Twins

_SMALL_WIDTH, _MAX_WIDTH = 16, 25  # of a statevector; at most 512 MB, and two temporary copies
_SMALL_DENSITY, _MAX_DENSITY = 7, 12  # legs of a density matrix; at most 128 MB
_MAX_CHAIN_COST = 2**19  # multiplications a snapshot: about the pace of one circuit a setting


def simulate(part: Part, ends: Ends, mixed: Collection[int], bell: bool) -> Tree | Chain | Twins:
    """The part, simulated by the quickest route that is exact.

    Raises:
        Declined: If every route would be too large.
    """
    averaged = {wire: ends.mixed(wire) for wire in part.inputs if wire in mixed}
    noisy = any(operation.noisy for operation in part.operations)
    if not noisy and ends.noisy.keys().isdisjoint(part.legs):
        twins = bell and len(averaged) == len(part.inputs) and part.width < 2 * _MAX_WIDTH
        if part.width > _SMALL_WIDTH:
            with suppress(Declined):  # Many wires, but few at a time, as after many resets.
                return Tree(pauli_values(part, averaged, _SMALL_DENSITY), part.outputs, ends)
            # Give up on the chain before the attempt costs much of what a statevector would.
            budget = 32 * 2 ** (part.width / 2) if part.width <= _MAX_WIDTH else _MAX_CHAIN_COST
            with suppress(Declined):
                return Chain(part, min(budget, 2 ** (part.width / 2)) if twins else budget)
            if twins:
                return Twins(part)
        if part.width <= _MAX_WIDTH:
            return Tree(amplitudes(part), part.outputs, ends)
    return Tree(pauli_values(part, averaged, _MAX_DENSITY), part.outputs, ends)
