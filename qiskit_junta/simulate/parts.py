"""The light cone of the measured wires, cut into parts that never interact."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from .operations import Operation


@dataclass
class Part:
    """Connected operations, with the wires that start in a given state and those measured.

    Its other wires start in 0, and are traced out at the end.
    """

    wires: list[int] = field(default_factory=list)
    operations: list[Operation] = field(default_factory=list)
    inputs: list[int] = field(default_factory=list)
    outputs: list[int] = field(default_factory=list)

    @property
    def width(self) -> int:
        """The qubits of its statevector: an input counts twice, like the two halves of a pair."""
        return len(self.wires) + len(self.inputs)

    @property
    def is_noisy(self) -> bool:
        return any(operation.noisy for operation in self.operations)

    @property
    def legs(self) -> list[int]:
        """The open ends: ~w for the start of an input wire w, then w for the end of an output."""
        return [~wire for wire in self.inputs] + self.outputs


def split(
    operations: Sequence[Operation], inputs: Collection[int], outputs: Collection[int]
) -> list[Part]:
    """The parts that the outputs depend on. Every output is in exactly one."""
    parent = {wire: wire for wire in outputs}

    def root(wire: int) -> int:
        while parent.setdefault(wire, wire) != wire:
            parent[wire] = parent[parent[wire]]
            wire = parent[wire]
        return wire

    cone = []
    for operation in reversed(operations):
        if any(wire in parent for wire in operation.wires):
            cone.append(operation)
            first = root(operation.wires[0])
            for wire in operation.wires[1:]:
                parent[root(wire)] = first

    parts = {top: Part() for top in sorted(set(map(root, parent)))}
    for wire in sorted(parent):
        part = parts[root(wire)]
        part.wires.append(wire)
        if wire in inputs:
            part.inputs.append(wire)
        if wire in outputs:
            part.outputs.append(wire)
    for operation in reversed(cone):
        parts[root(operation.wires[0])].operations.append(operation)
    return list(parts.values())
