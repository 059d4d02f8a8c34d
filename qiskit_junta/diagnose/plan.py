"""A measurement plan that uses the ideal circuit to show rotations more often.

A rotation shows in a shot that prepares an output along one axis and measures it along another.
So the inputs are chosen to fix the axis of as many outputs as they can, and each such output is
measured across its axis. An output whose axis was fixed along with another's keeps a random basis:
telling a gate's rotation from its noise also takes shots that measure one along its axis.
"""

from dataclasses import dataclass

import numpy as np
from qiskit import QuantumCircuit

from ..common.checks import check_fraction
from ..common.jit import kernel, subkernel
from ..measure.plan import Ends, Plan
from ..paulis.table import PauliTable
from .ideal import Ideal

_PERIOD = 2**15  # Rows that are worked out. Later ones repeat them, with fresh signs as always.
_FREE = 3  # No basis has been chosen yet.


def layer_plan(circuit: QuantumCircuit, *, uniform: float = 0.2) -> Plan:
    """Bases for ``measure_channel`` with which ``compare`` sees smaller rotations.

    Args:
        circuit: The ideal circuit, which must be shallow.
        uniform: The share of settings that stay uniformly random. Infidelities rest on these.

    >>> plan = layer_plan(QuantumCircuit(1), uniform=0.001)
    >>> bases = plan.bases(20, [0], inputs=[0], seed=1)
    >>> bool((bases[:, 0] == bases[:, 1]).any())
    False
    """
    if not isinstance(circuit, QuantumCircuit):
        raise ValueError(f"circuit must be a QuantumCircuit, not a {type(circuit).__name__}.")
    return _LayerPlan("tailored to a layer", circuit.copy(), check_fraction("uniform", uniform))


@dataclass(frozen=True, eq=False, repr=False)
class _LayerPlan(Plan):
    name: str
    circuit: QuantumCircuit
    uniform: float

    def fill(self, bases: np.ndarray, ends: Ends, rng: np.random.Generator) -> None:
        if not ends.inputs:
            raise ValueError("layer_plan is for a channel, but this experiment has no inputs.")
        ideal = Ideal.of(self.circuit, ends)
        expansions = [expansion for qubit in ends.outputs for expansion in ideal.singles(qubit)]
        terms = PauliTable.join([expansion.paulis for expansion in expansions])
        starts = np.cumsum([0, *(len(expansion.values) for expansion in expansions)])
        # Each output Pauli's terms have chances c^2, which add up to at most 1.
        edges = np.concatenate([np.cumsum(expansion.values**2) for expansion in expansions])
        rows = np.flatnonzero(rng.random(len(bases)) >= self.uniform)
        chosen = np.full((min(len(rows), _PERIOD), bases.shape[1]), _FREE, np.uint8)
        _tailor(chosen, terms.columns, terms.bases, starts, edges, np.arange(len(expansions)), rng)
        for start in range(0, len(rows), _PERIOD):
            block = rows[start : start + _PERIOD]
            part = chosen[: len(block)]
            bases[block] = np.where(part == _FREE, bases[block], part)


@kernel
def _tailor(
    chosen: np.ndarray,
    columns: np.ndarray,
    bases: np.ndarray,
    starts: np.ndarray,
    edges: np.ndarray,
    order: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """Fill each row by taking the output Paulis in a random order, and adopting what still fits.

    Pauli p is axis p % 3 of output p // 3, and has the terms ``starts[p]`` to ``starts[p + 1]``.
    ``order`` lists every p, and is shuffled in place.
    """
    first_output = chosen.shape[1] - len(order) // 3
    for row in chosen:
        for step in range(len(order)):
            other = step + int(rng.random() * (len(order) - step))
            order[step], order[other] = order[other], order[step]
            pauli = order[step]
            output, axis = first_output + pauli // 3, pauli % 3
            if row[output] != _FREE:
                continue
            first, last = starts[pauli], starts[pauli + 1]
            term = first + np.searchsorted(edges[first:last], rng.random())
            if term < last and _adopt(row, columns[term], bases[term]) > 0:
                row[output] = (axis + 1 + (rng.random() < 0.5)) % 3


@subkernel
def _adopt(row: np.ndarray, columns: np.ndarray, bases: np.ndarray) -> int:
    """Give the inputs a term's bases, unless one already has another. Counts those that are new."""
    new = 0
    for place in range(len(columns)):
        if columns[place] >= 0:
            if _FREE != row[columns[place]] != bases[place]:
                return 0
            new += row[columns[place]] == _FREE
    for place in range(len(columns)):
        if columns[place] >= 0:
            row[columns[place]] = bases[place]
    return new
