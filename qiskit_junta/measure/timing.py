"""When a device would run each instruction. Aer has no clock, and relaxes qubits only in delays."""

import operator
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from qiskit.circuit import Bit, CircuitInstruction, Delay, QuantumCircuit
from qiskit.circuit.classical import expr
from qiskit.transpiler import Target
from qiskit.utils import apply_prefix

from .compiling import with_delays
from .template import REGISTER

_NANOSECOND = 1e-9  # the tick of a device that names none
_MOST_STRETCH = 2**10  # times the circuit's length: a delay may take only a fraction of a stretch
_ARITHMETIC = {
    expr.Binary.Op.ADD: operator.add,
    expr.Binary.Op.SUB: operator.sub,
    expr.Binary.Op.MUL: operator.mul,
    expr.Binary.Op.DIV: operator.truediv,
}


def with_plain_delays(circuit: QuantumCircuit, target: Target | None) -> QuantumCircuit:
    """The circuit with a number for each delay that is an expression, such as a stretch.

    Each stretch in turn gets the greatest length that makes the circuit no longer. Without a
    device, only constants are replaced.
    """
    clock, stretches = None if target is None else _Clock(target), list(_stretches(circuit))
    if clock is not None:
        for stretch in stretches:
            clock.fit(stretch, circuit)

    def plain(delay: Delay) -> Delay:
        if isinstance(delay.duration, expr.Value):
            known = Delay(delay.duration.value.value(), delay.duration.value.unit())
        elif delay.unit == "expr" and clock is not None:
            known = clock.delay(clock.waited(delay))
        else:
            return delay
        known.label = delay.label
        return known

    changed = with_delays(circuit, plain)
    return changed if clock is None or not stretches else _without_stretches(changed)


def with_idle_time(
    circuit: QuantumCircuit, target: Target, prepared: Collection[int] = ()
) -> QuantumCircuit:
    """The circuit with a delay wherever a qubit waits, if all runs as late as possible (ALAP).

    A qubit that is not ``prepared`` gets none before its first gate, since 0 does not decay.
    """
    return _Clock(target).padded(circuit, range(circuit.num_qubits), prepared)


def seconds_of(circuit: QuantumCircuit, target: Target) -> float:
    """How long the device takes to run a circuit."""
    return _Clock(target).length(circuit, range(circuit.num_qubits)) * (target.dt or _NANOSECOND)


class _Slot(NamedTuple):
    """When an instruction starts and stops, in ticks before the end of its circuit."""

    start: int
    stop: int


@dataclass
class _Clock:
    """A device's durations, in its ticks. ``wires`` always gives a circuit's physical qubits."""

    target: Target
    stretches: dict[expr.Stretch, int] = field(default_factory=dict)

    def slots(self, circuit: QuantumCircuit, wires: Sequence[int]) -> list[_Slot]:
        wire_of = dict(zip(circuit.qubits, wires, strict=True))
        readout = {bit for creg in circuit.cregs if creg.name == REGISTER for bit in creg}
        busy_from: dict[Bit, int] = {}
        slots = []
        for step in reversed(circuit.data):
            bits = step.qubits + step.clbits
            stop = max((busy_from.get(bit, 0) for bit in bits), default=0)
            is_readout = not readout.isdisjoint(step.clbits)  # These all start together.
            ticks = 0 if is_readout else self._ticks(step, [wire_of[q] for q in step.qubits])
            busy_from.update(dict.fromkeys(bits, stop + ticks))
            slots.append(_Slot(stop + ticks, stop))
        return slots[::-1]

    def length(self, circuit: QuantumCircuit, wires: Sequence[int]) -> int:
        return max((slot.start for slot in self.slots(circuit, wires)), default=0)

    def padded(
        self, circuit: QuantumCircuit, wires: Sequence[int], prepared: Collection[int]
    ) -> QuantumCircuit:
        wire_of, slots = dict(zip(circuit.qubits, wires, strict=True)), self.slots(circuit, wires)
        length = max((slot.start for slot in slots), default=0)
        idle_since = {qubit: length for qubit in circuit.qubits if wire_of[qubit] in prepared}
        padded = circuit.copy_empty_like()

        def wait(qubit: Bit, until: int) -> None:
            if idle_since.get(qubit, until) > until:
                padded.append(self.delay(idle_since[qubit] - until), [qubit], copy=False)

        for step, slot in zip(circuit.data, slots, strict=True):
            for qubit in step.qubits:
                wait(qubit, slot.start)
                if qubit in idle_since or step.name != "barrier":
                    idle_since[qubit] = slot.stop
            if step.is_control_flow():
                inner = [wire_of[qubit] for qubit in step.qubits]
                blocks = [self.padded(block, inner, inner) for block in step.operation.blocks]
                step = step.replace(operation=step.operation.replace_blocks(blocks))
            padded.append(step, copy=False)
        for qubit in idle_since:
            wait(qubit, 0)
        return padded

    def fit(self, stretch: expr.Stretch, circuit: QuantumCircuit) -> None:
        """Find, by bisection, the greatest length of a stretch that holds nothing up."""
        wires = range(circuit.num_qubits)
        length = self.length(circuit, wires)
        fits, too_long = 0, _MOST_STRETCH * length + 1
        while too_long - fits > 1:
            self.stretches[stretch] = middle = (fits + too_long) // 2
            if self.length(circuit, wires) <= length:
                fits = middle
            else:
                too_long = middle
        self.stretches[stretch] = fits

    def delay(self, ticks: int) -> Delay:
        return Delay(ticks, "dt" if self.target.dt else "ns")

    def waited(self, delay: Delay) -> int:
        if delay.unit == "expr":
            return max(0, round(self._value(delay.duration)))
        return round(self._in_ticks(delay.duration, delay.unit))

    def _ticks(self, step: CircuitInstruction, wires: list[int]) -> int:
        if step.name == "delay":
            return self.waited(step.operation)
        if step.is_control_flow():  # Other qubits wait for the longest branch, or a loop's rounds.
            rounds = len(step.operation.params[0]) if step.name == "for_loop" else 1
            return rounds * max(self.length(block, wires) for block in step.operation.blocks)
        listed: Mapping = self.target.get(step.name, {})
        properties = listed.get(tuple(wires), listed.get(None))
        return round(self._in_ticks(getattr(properties, "duration", None) or 0, "s"))

    def _in_ticks(self, duration: float, unit: str) -> float:
        if unit == "dt":
            return duration
        return apply_prefix(duration, unit) / (self.target.dt or _NANOSECOND)

    def _value(self, node: expr.Expr) -> float:
        if isinstance(node, expr.Stretch):
            return self.stretches.get(node, 0)
        if isinstance(node, expr.Binary):
            return _ARITHMETIC[node.op](self._value(node.left), self._value(node.right))
        if isinstance(node, expr.Cast):
            return self._value(node.operand)
        if isinstance(node.value, int | float):
            return node.value
        return self._in_ticks(node.value.value(), node.value.unit())


def _stretches(circuit: QuantumCircuit) -> Iterator[expr.Stretch]:
    yield from circuit.iter_declared_stretches()
    for step in circuit.data:
        for block in step.operation.blocks if step.is_control_flow() else ():
            yield from _stretches(block)


def _without_stretches(circuit: QuantumCircuit) -> QuantumCircuit:
    """The circuit with no stretch declared, unless it has variables, which Aer cannot run."""
    if circuit.num_vars:
        return circuit
    plain = circuit.copy_empty_like(vars_mode="drop")
    for step in circuit.data:
        operation = step.operation
        if step.is_control_flow():
            operation = operation.replace_blocks(map(_without_stretches, operation.blocks))
        plain.append(operation, step.qubits, step.clbits, copy=False)
    return plain
