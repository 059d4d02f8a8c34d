"""The background of ``learn_layer``: each output is independent of all inputs but a few.

A term on an input that its output does not depend on has fair signs. Every threshold counts all
terms of its weight on all outputs, so the search may follow what it has found at no further risk.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ...data.record import Record
from ...paulis.table import QUBITS, PauliTable
from ...search.coverage import Coverage, coverage
from ...search.driver import Search
from ...search.families import Family, Part, Space, Stage
from ...search.steps import Need, Scanned, Step, WorkBudget
from ...search.sweep import Hits
from ...stats.shares import step_share
from .output_terms import OutputSquares, output_squares
from .prefixes import prefixes_of, with_prefixes, without_prefixes

if TYPE_CHECKING:
    from dask.distributed import Client

_EXPLAINED = 2.5  # Of 3. A Clifford output with one term missing has 2, a noisy whole one 2.8.
_LOPSIDED = 1 / 4  # Noise weakens an output's three axes about alike; a missing input need not.
_SPARE_WORK = 1 / 10  # The part of max_work for outputs that may be merely noisy.
_NEARBY, _NEARBY_LEAD = 10, 3  # So many inputs near an output are searched so many weights ahead.
_PREFIX_PARTS = 4  # An output's strongest input parts that are tried with every other input.
_PREFIXES_A_BATCH = 256  # Keeps the derived record about as small as the record.
_SWEEP_OVERHEAD = 3e7  # Operations that take as long as setting up one sweep.


@dataclass(frozen=True)
class ConeFindings:
    """What the search of a layer found.

    Attributes:
        cones: For each live output's column, the ascending columns of the inputs with evidence.
        squares: For each, the influences of those inputs.
        hits: The significant terms.
        coverage: What the scan of single inputs would have shown.
        num_groups: How many of the shots are independent.
        complete: False if the work limit stopped a scan for an output that lacks an axis.
    """

    cones: dict[int, tuple[int, ...]]
    squares: dict[int, OutputSquares]
    hits: Hits
    coverage: tuple[Coverage, ...]
    num_groups: int
    complete: bool


def find_cones(
    record: Record, delta: float, max_work: float, executor: "Client | None" = None
) -> ConeFindings:
    """Find each output's inputs. All are real, except with chance ``delta``."""
    search = Search.of(record, delta, WorkBudget(max_work, max_work * _SPARE_WORK), executor)
    cones = Cones(search)
    search.run(cones)
    return cones.findings()


class Cones:
    """Looks for the inputs of all outputs at once."""

    def __init__(self, search: Search) -> None:
        self._search, self._record, self._space = search, search.record, Space.of(search.record)
        self._cones: dict[int, tuple[int, ...]] = dict.fromkeys(self._space.outputs, ())
        self._hits = dict.fromkeys(self._space.outputs, Hits.join([]))
        self._squares: dict[int, OutputSquares] = {}
        self._done: set[Family] = set()
        self._tried_prefixes: set[tuple[tuple[int, int], ...]] = set()
        self._coverage: tuple[Coverage, ...] | None = None
        self._reached = 1
        self._cut_short: set[int] = set()

    @property
    def max_weight(self) -> int:
        """The weight counts a term's inputs that are not yet in its output's cone."""
        return len(self._space.candidates)

    def test(self, weight: int) -> int | None:
        """Scan for each output until its cone grows, which starts the search again."""
        if self._coverage is None:
            self._scan(self._space.family(Stage(1, 0, 0)), Need.ALWAYS)
            singles = self._scan(self._space.family(Stage(1, 0, 1)), Need.ALWAYS)
            assert singles is not None
            self._coverage = coverage(self._search.sweeper, {Stage(1, 0, 1): singles})
        before = dict(self._cones)
        for output in self._cones:
            self._extend(output, weight)
        if self._cones == before:
            self._scan_prefixes()
        if self._cones != before:
            return 1
        return weight + 1 if weight <= self._reached else None

    def findings(self) -> ConeFindings:
        """The frozen result."""
        return ConeFindings(
            cones=self._cones,
            squares={output: self._squares_of(output) for output in self._cones},
            hits=Hits.join(list(self._hits.values())),
            coverage=self._coverage or (),
            num_groups=len(self._search.independent),
            complete=not any(map(self._lacks_an_axis, self._cut_short)),
        )

    def _extend(self, output: int, weight: int) -> None:
        cone = self._cones[output]
        for family in self._families(output, weight):
            if self._cones[output] != cone or self._is_explained(output):
                return
            if family in self._done or not family.size:
                continue
            if not self._search.scan(self._step(family, family.weight - 1)).can_tell:
                continue
            needed = self._lacks_an_axis(output)
            if self._scan(family, Need.NEEDED if needed else Need.OPTIONAL):
                self._done.add(family)
                self._reached = max(self._reached, weight)
            elif needed:
                self._cut_short.add(output)

    def _families(self, output: int, weight: int) -> Iterator[Family]:
        """What to scan for an output that is not explained, the likeliest first."""
        own, cone, nearby = Part((output,), 1), self._cones[output], self._nearby(output)
        for count in range(2, weight + _NEARBY_LEAD + 1):
            yield Family((own, Part(nearby, count)), QUBITS)
        others = Part(tuple(self._space.without(cone)), weight)
        for inside in range(1 if weight == 1 else 0, len(cone) + 1):
            yield Family((own, Part(cone, inside), others), QUBITS)

    def _nearby(self, output: int) -> tuple[int, ...]:
        """The cone, then the inputs that share a cone with it, then those of the nearest labels."""
        labels, cone = self._record.qubits, set(self._cones[output])
        linked = set().union(*(other for other in self._cones.values() if cone.intersection(other)))

        def distance(column: int) -> tuple[bool, bool, int]:
            return column not in cone, column not in linked, abs(labels[column] - labels[output])

        return tuple(sorted(sorted(self._space.candidates, key=distance)[:_NEARBY]))

    def _step(self, family: Family, num_inputs: int, need: Need = Need.ALWAYS) -> Step:
        """The threshold counts all terms on so many inputs, of all outputs."""
        tests = 3 * len(self._cones) * math.comb(self.max_weight, num_inputs) * 3**num_inputs
        share = step_share(num_inputs + 1)
        return Step(family, share, need, num_tests=tests, by_group=True, overhead=_SWEEP_OVERHEAD)

    def _scan(self, family: Family, need: Need) -> Scanned | None:
        scan = self._search.scan(self._step(family, family.weight - 1, need))
        self._add(scan.hits())
        return scan.done

    def _scan_prefixes(self) -> None:
        """Look for weak inputs of every output, explained or not."""
        prefixes = [
            prefixes_of(hits.paulis, output, _PREFIX_PARTS) for output, hits in self._hits.items()
        ]
        new = [
            prefix for prefix in itertools.chain(*prefixes) if prefix not in self._tried_prefixes
        ]
        self._tried_prefixes.update(new)
        split = self._record.num_inputs
        # With one input more and one output less, a prefix's length is its terms' weight.
        for weight, alike in itertools.groupby(sorted(new, key=len), len):
            table = PauliTable.from_rows(alike)
            for start in range(0, len(table), _PREFIXES_A_BATCH):
                batch = table[start : start + _PREFIXES_A_BATCH]
                search = self._search.derived(partial(with_prefixes, prefixes=batch))
                family = Space.of(search.record).family(Stage(1, 0, 1))
                hits = search.scan(self._step(family, weight)).hits()
                self._add(without_prefixes(hits, batch, split))

    def _add(self, hits: Hits) -> None:
        outputs = hits.paulis.columns.max(axis=1)  # Outputs come after inputs.
        for output in np.unique(outputs).tolist():
            own = self._hits[output] = Hits.join([self._hits[output], hits[outputs == output]])
            columns = np.unique(own.paulis.columns[own.paulis.used])
            self._cones[output] = tuple(columns[:-1].tolist())
            self._squares.pop(output, None)

    def _squares_of(self, output: int) -> OutputSquares:
        if output not in self._squares:
            terms = self._hits[output].paulis
            self._squares[output] = output_squares(self._record, output, self._cones[output], terms)
        return self._squares[output]

    def _is_explained(self, output: int) -> bool:
        total = self._squares_of(output).total
        return bool(total.value - total.std_error > _EXPLAINED)

    def _lacks_an_axis(self, output: int) -> bool:
        """Whether one of X, Y and Z on the output has far less in its terms than another."""
        hits = self._hits[output]
        axes = hits.paulis.canonical().bases[:, 0]  # The output's column is the highest.
        squares = np.bincount(axes, (hits.sums / hits.matches) ** 2, 3)
        return bool(squares.min() <= _LOPSIDED * squares.max())
