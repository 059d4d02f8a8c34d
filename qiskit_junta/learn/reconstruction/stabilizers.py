"""A stabilizer state, exactly: its generators are the Paulis that dominate, by rising weight."""

import itertools
from collections.abc import Sequence

import numpy as np
import stim
from qiskit import QuantumCircuit
from qiskit.quantum_info import Clifford, PauliList

from ...data.record import Record
from ...kernels.gf2 import eliminate, row_reduce, to_words
from ...paulis.table import QUBITS
from ...search.driver import Search
from ...search.families import Family, Part
from ...search.scan import to_spectrum
from ...search.steps import Need, Screen, Step, WorkBudget
from ...search.sweep import Hits
from ...stats.shares import step_share
from .candidate import DOMINANT
from .layout import components


class Generators:
    """Looks for the generators on some columns. It is a ``Background`` of the search.

    Attributes:
        found: Signed Paulis that commute and are independent.
        others: Significant Paulis that are no product of those.
        complete: False if the work limit stopped the search.
    """

    def __init__(self, search: Search, columns: Sequence[int]) -> None:
        self._search, self._columns, self.complete = search, tuple(columns), True
        self.found = self.others = PauliList("I" * search.record.num_qubits)[:0]

    @classmethod
    def of(
        cls, record: Record, columns: Sequence[int], delta: float, max_work: float
    ) -> "Generators":
        """The result of a whole search."""
        search = Search.of(record, delta, WorkBudget(max_work, 0))
        generators = cls(search, columns)
        search.run(generators)
        return generators

    @property
    def max_weight(self) -> int:
        """No generator is heavier."""
        return len(self._columns)

    def test(self, weight: int) -> int | None:
        """Scan one weight, until there is a generator for each column."""
        family = Family((Part(self._columns_for(weight), weight),), QUBITS)
        scan = self._search.scan(Step(family, step_share(weight), Need.NEEDED, screen=Screen.FIRST))
        for hits in scan:
            self._add(hits)
            if len(self.found) == len(self._columns):
                return None
        self.complete = scan.is_whole or not scan.can_tell
        return weight + 1 if scan.is_whole else None

    def _columns_for(self, weight: int) -> list[int]:
        """The columns that a new generator needs. Products of old ones would flood the others.

        A column with a generator of its own is not needed. Nor is more than one of a set that
        generators of weight 2 join, as in a GHZ state, unless the new one could cover that set.
        """
        used = self.found.x | self.found.z
        weights, spare = used.sum(axis=1), set[int]()
        spare.update(used[weights == 1].nonzero()[1].tolist())
        for joined in components(used[weights == 2].nonzero()[1], self.found.num_qubits):
            spare.update(joined[1:] if len(joined) > weight else ())
        return [column for column in self._columns if column not in spare]

    def _add(self, hits: Hits) -> None:
        if not len(hits):
            return
        terms = to_spectrum(self._search.record, hits[np.argsort(-hits.z_scores, kind="stable")])
        paulis = terms.to_sparse_pauli_op().paulis
        paulis.phase = 2 * (terms.values < 0)
        dominant = abs(terms.values) > DOMINANT
        self.found = commuting(independent(self.found + paulis[dominant]))
        self.others = independent(self.found + self.others + paulis[~dominant])[len(self.found) :]


def independent(paulis: PauliList) -> PauliList:
    """Those that are no product of earlier ones."""
    rows = to_words(np.hstack([paulis.x, paulis.z]))
    return paulis[eliminate(rows, np.full(rows.shape[1], ~np.uint64(0)), is_reduced=False) >= 0]


def commuting(paulis: PauliList) -> PauliList:
    """Those that commute with all earlier ones. Noise can lift two rivals above ``DOMINANT``."""
    crossings = paulis.x.astype(float) @ paulis.z.T
    return paulis[~np.tril((crossings + crossings.T) % 2).any(axis=1)]


def completed(generators: PauliList) -> PauliList:
    """With generators made up, where these are too few to fix a state."""
    given = [stim.PauliString.from_numpy(xs=p.x, zs=p.z, sign=1 - p.phase) for p in generators]
    identity = stim.PauliString(generators.num_qubits)  # It gives the width if none is given.
    tableau = stim.Tableau.from_stabilizers(
        [*given, identity], allow_redundant=True, allow_underconstrained=True
    )
    *_, x, z, _, minus = tableau.to_numpy()
    return PauliList.from_symplectic(z, x, 2 * minus)


def stabilizer_circuit(generators: PauliList) -> QuantumCircuit:
    """A graph state and one-qubit gates that prepare this state. A graph state keeps its graph.

    This is the construction of Van den Nest, Dehaene and De Moor. With X and Z exchanged on the
    qubits where the generators' X part has no pivot, that part is invertible, and X^-1 Z is the
    graph. Its diagonal stands for S gates.
    """
    width = generators.num_qubits
    exchanged = ~np.isin(range(width), row_reduce(to_words(generators.x))[0])
    x = np.where(exchanged, generators.z, generators.x)
    z = np.where(exchanged, generators.x, generators.z)
    graph = _solve(x, z)

    circuit = QuantumCircuit(width)
    circuit.h(range(width))
    for first, second in _in_layers(np.argwhere(np.triu(graph, 1)).tolist()):
        circuit.cz(first, second)
    for qubit in range(width):
        if graph[qubit, qubit]:
            circuit.s(qubit)
        if exchanged[qubit]:
            circuit.h(qubit)

    # Before the circuit the generators are signed products of Z, which fix the bits to start from.
    before, start = generators.evolve(Clifford(circuit)), QuantumCircuit(width)
    for qubit in np.flatnonzero(_solve(before.z, before.phase == 2)).tolist():
        start.x(qubit)
    return start.compose(circuit)


def _solve(matrix: np.ndarray, right: np.ndarray) -> np.ndarray:
    """matrix^-1 right, over GF(2)."""
    pivots, sums = row_reduce(to_words(matrix))
    return sums[np.argsort(pivots)].astype(float) @ right % 2 == 1


def _in_layers(pairs: list[list[int]]) -> list[list[int]]:
    """The same pairs, ordered by a greedy colouring of the edges."""
    taken, layered = set[tuple[int, int]](), []
    for pair in pairs:
        layer = next(k for k in itertools.count() if taken.isdisjoint((q, k) for q in pair))
        layered.append((layer, pair))
        taken.update((qubit, layer) for qubit in pair)
    return [pair for _, pair in sorted(layered)]
