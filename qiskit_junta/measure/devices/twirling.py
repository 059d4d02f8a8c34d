"""IBM Runtime's own twirling: how it splits shots, and what it does to one-qubit gates."""

import math
from collections import Counter
from typing import Any

from qiskit.circuit import Qubit

from ...simulate.gates import INERT
from ..template import Body

_VIRTUAL = {"rz", "p", "u1", "z", "s", "sdg", "t", "tdg"}  # a change of frame, and no pulse


def split_shots(shots: int, twirling: Any) -> tuple[int, int]:
    """How many twirled copies of a setting Runtime is to run, and the shots of each."""
    copies, each = twirling.num_randomizations, twirling.shots_per_randomization
    if copies == each == "auto":
        # Runtime would round up, to at most 32 copies of at least 64 shots. This split is exact.
        most = min(32, math.ceil(shots / 64))
        copies = max(count for count in range(1, most + 1) if shots % count == 0)
    if copies == "auto":
        copies = math.ceil(shots / each)
    return copies, math.ceil(shots / copies) if each == "auto" else each


def check_nothing_merged(body: Body, twirling: Any) -> None:
    """Refuse one-qubit gates that twirling would take out of the circuit.

    Runtime multiplies a qubit's gates between two layers, and its own random ones, into a single
    gate, even across barriers. Gate twirling does so everywhere, and measurement twirling before
    each measurement. A state may have one gate there, which is then still one. A channel may have
    none, since its gates are what is being tested.
    """
    in_a_row: Counter[Qubit] = Counter()  # in halves, since any one-qubit gate is two sx
    most = 0 if body.inputs else 2

    def check(qubit: Qubit) -> None:
        if in_a_row[qubit] > most:
            option = "enable_gates" if twirling.enable_gates else "enable_measure"
            raise ValueError(
                f"With options.twirling.{option}, Runtime would merge the one-qubit gates on qubit "
                f"{body.circuit.find_bit(qubit).index} into one of its own, so they would not run "
                "as written. Turn it off: readout is twirled without it. For a state, you can "
                "instead merge those gates yourself, by transpiling first."
            )

    for step in body.circuit.data:
        if step.name in INERT or step.name in _VIRTUAL:
            continue
        if len(step.qubits) == 1 and not step.clbits and step.name != "reset":
            in_a_row[step.qubits[0]] += 1 if step.name in ("sx", "sxdg") else 2
            continue
        for qubit in step.qubits:
            if twirling.enable_gates or step.clbits:
                check(qubit)
            del in_a_row[qubit]
    for qubit in in_a_row:
        check(qubit)
