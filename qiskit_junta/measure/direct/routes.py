"""Choosing how to simulate a connected part."""

from collections.abc import Collection
from contextlib import suppress

from .chain import Chain
from .dense import amplitudes, pauli_values
from .ends import Ends
from .operations import Declined
from .parts import Part
from .tree import Tree

_ALWAYS_DENSE = 16  # legs
_CHAIN_BUDGET = 2**19  # multiplications a snapshot: the pace of one circuit a setting


def simulate(part: Part, ends: Ends, mixed: Collection[int]) -> Tree | Chain:
    """The part, simulated by the quickest route that is exact.

    Raises:
        Declined: If every route would be too large.
    """
    noisy = any(operation.noisy for operation in part.operations)
    if not noisy and ends.noisy.keys().isdisjoint(part.legs):
        legs = len(part.wires) + len(part.inputs)
        if legs > _ALWAYS_DENSE:
            with suppress(Declined):  # as soon as a statevector would be cheaper
                return Chain(part, min(2 ** (legs - 5), _CHAIN_BUDGET))
        with suppress(Declined):
            return Tree(amplitudes(part), part.outputs, ends)
    averaged = {wire: ends.vectors(~wire)[4:].mean(axis=0) for wire in part.inputs if wire in mixed}
    return Tree(pauli_values(part, averaged), part.outputs, ends)
