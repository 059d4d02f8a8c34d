"""Incoherent noise between a circuit's gates, as more parameters of its model."""

from dataclasses import dataclass, replace

from ...paulis.propagation import Step
from .term_model import TermModel


@dataclass(frozen=True)
class GateNoise:
    """The parameters of the noise in a model, in their order.

    Attributes:
        num_losses: Those of depolarising noise: one for each set of qubits that share a gate, and
            one for each qubit between such gates.
        decaying: In a state, the column of each parameter of decay. A measured qubit has one
            before each gate that it shares, and one at the end.
    """

    num_losses: int = 0
    decaying: tuple[int, ...] = ()

    def __len__(self) -> int:
        return self.num_losses + len(self.decaying)


NO_GATE_NOISE = GateNoise()


def with_gate_noise(model: TermModel, first: int) -> tuple[TermModel, GateNoise]:
    """The model with noise around each gate on several wires, whose parameters start at ``first``.

    A channel's record tells decay from a rotation by itself, so only a state's model gets decay.
    """
    lossy, num_losses = _with_losses(model, first)
    if model.inputs:
        return lossy, GateNoise(num_losses)
    decayed, decaying = _with_decay(lossy, first + num_losses)
    return decayed, GateNoise(num_losses, decaying)


def _with_losses(model: TermModel, first: int) -> tuple[TermModel, int]:
    numbers: dict[frozenset[int], int] = {}
    steps, covered = [], set(model.inputs)  # Loss on an input is the record's own.
    for step, is_new in zip(model.steps, _new_joins(model), strict=True):
        wires = frozenset(step.wires)
        if is_new:
            for lossy in [*(frozenset([wire]) for wire in sorted(wires - covered)), wires]:
                number = numbers.setdefault(lossy, len(numbers))
                steps.append(Step.loss(sorted(lossy), first + number))
            covered -= wires
        steps.append(step)
    return replace(model, steps=steps), len(numbers)


def _with_decay(model: TermModel, first: int) -> tuple[TermModel, tuple[int, ...]]:
    column_of = {wire: column for column, wire in enumerate(model.outputs)}
    steps: list[Step] = []
    columns: list[int] = []

    def decay(wire: int) -> None:
        steps.append(Step.decay(wire, first + len(columns)))
        columns.append(column_of[wire])

    for step, is_new in zip(model.steps, _new_joins(model), strict=True):
        for wire in step.wires if is_new else ():
            if wire in column_of:
                decay(wire)
        steps.append(step)
    for wire in model.outputs:
        decay(wire)
    return replace(model, steps=steps), tuple(columns)


def _new_joins(model: TermModel) -> list[bool]:
    """Whether each step joins wires in another way than the last step that joined them."""
    last: dict[int, frozenset[int]] = {}
    is_new = []
    for step in model.steps:
        wires = frozenset(step.wires)
        is_new.append(len(wires) > 1 and any(last.get(wire) != wires for wire in wires))
        if is_new[-1]:
            last.update(dict.fromkeys(wires, wires))
    return is_new
