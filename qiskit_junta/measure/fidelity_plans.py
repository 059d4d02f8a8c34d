"""The plan that measures a fidelity at any width."""

import copy
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..common.checks import check_qubits
from ..estimate.fidelities.planned import MAX_PLANNED_BOND, check_enough, uses_plan
from ..estimate.fidelities.targets import PLAN_NAME, Placed, place
from .plan import Ends, Plan


def fidelity_plan(target: Any, qubits: Iterable[int] | None = None) -> Plan:
    """Random settings that favour the Paulis which a target holds, for ``fidelity``.

    A stabilizer state or a Clifford circuit then takes the same number of snapshots at any width.
    A run that is too short for its target is refused before it starts. A narrow target that
    uniform bases serve better, such as a random state, gets those.

    Args:
        target: As for ``fidelity``. A circuit stands for its state in ``measure_state``, and for
            its unitary in ``measure_channel``.
        qubits: As for ``fidelity``.

    >>> from qiskit import QuantumCircuit
    >>> plus = QuantumCircuit(1)
    >>> _ = plus.h(0)
    >>> sorted(set(fidelity_plan(plus).bases(100, 1, seed=1).ravel().tolist()))
    [0, 2]
    """
    labels = None if qubits is None else check_qubits("qubits", qubits)
    return _FidelityPlan(PLAN_NAME, copy.deepcopy(target), labels)


@dataclass(frozen=True, eq=False, repr=False)
class _FidelityPlan(Plan):
    name: str
    target: Any
    qubits: tuple[int, ...] | None
    _placed: dict[Ends, Placed] = field(default_factory=dict)

    def fill(self, bases: np.ndarray, ends: Ends, rng: np.random.Generator) -> None:
        placed = self._place(ends)
        columns = [*map(ends.inputs.index, placed.inputs), *ends.output_columns(placed.outputs)]
        if uses_plan(placed.target):
            check_enough(placed.target, len(bases))
            bases[:, columns] = placed.target.draw(len(bases), rng)
        elif placed.target.terms() is None:
            raise ValueError(
                "The target is too entangled for a plan: it is no stabilizer circuit, has bonds "
                f"above {MAX_PLANNED_BOND}, and holds too many Paulis for uniform bases."
            )

    def describe(self, ends: Ends) -> str:
        placed = self._place(ends)
        return placed.plan_description if uses_plan(placed.target) else "uniform"

    def _place(self, ends: Ends) -> Placed:
        if ends not in self._placed:
            self._placed[ends] = place(self.target, self.qubits, ends.inputs, ends.outputs)
        return self._placed[ends]
