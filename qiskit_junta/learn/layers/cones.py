"""The background of ``learn_layer``: each output is independent of all inputs but a few.

A term on an input that its output does not depend on has fair signs. Every threshold counts all
terms of its weight on all outputs, so the search may follow what it has found at no further risk.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...data.record import Record
from ...paulis.table import QUBITS, PauliTable
from ...search.coverage import Coverage, coverage
from ...search.driver import WorkBudget, search
from ...search.families import Family, Part, Space, Stage
from ...search.scan import group_sweep
from ...search.screens import Scan, Scanned
from ...search.sweep import Hits, Sweeper
from ...stats.tails import delta_fraction, tail_exponent
from ...tally.groups import one_shot_a_group
from .output_terms import Shares, output_shares
from .prefixes import stems_of, with_stems, without_stems

_EXPLAINED = 2.5  # Of 3. A Clifford output with one term missing has 2, a noisy whole one 2.8.
_LOPSIDED = 1 / 4  # Noise weakens an output's three axes about alike; a missing input need not.
_SPARE_WORK = 1 / 10  # The part of max_work for outputs that may be merely noisy.
_NEARBY, _NEARBY_LEAD = 10, 3  # So many inputs near an output are searched so many weights ahead.
_STEM_PARTS = 4  # An output's strongest input parts that are tried with every other input.
_STEMS_A_BATCH = 256  # Keeps the derived record about as small as the record.
_SWEEP_OVERHEAD = 3e7  # Operations that take as long as setting up one sweep.
_GROUP_COST = 3  # A test by group sums costs about this many plain scans of all shots.


@dataclass(frozen=True)
class ConeFindings:
    """What the search of a layer found.

    Attributes:
        cones: For each live output's column, the ascending columns of the inputs with evidence.
        shares: For each, the influences of those inputs.
        hits: The significant terms.
        coverage: What the scan of single inputs would have shown.
        num_groups: How many of the shots are independent.
        complete: False if the work limit stopped a scan for an output that lacks an axis.
    """

    cones: dict[int, tuple[int, ...]]
    shares: dict[int, Shares]
    hits: Hits
    coverage: tuple[Coverage, ...]
    num_groups: int
    complete: bool


def find_cones(record: Record, delta: float, max_work: float) -> ConeFindings:
    """Find each output's inputs. All are real, except with chance ``delta``."""
    return search(Cones(record, delta), WorkBudget(max_work, max_work * _SPARE_WORK))


class Cones:
    """Looks for the inputs of all outputs at once."""

    def __init__(self, record: Record, delta: float) -> None:
        self._record, self._delta = record, delta
        self._sweeper, self._space = Sweeper(one_shot_a_group(record)), Space.of(record)
        self._cones: dict[int, tuple[int, ...]] = dict.fromkeys(self._space.outputs, ())
        self._hits = dict.fromkeys(self._space.outputs, Hits.join([]))
        self._shares: dict[int, Shares] = {}
        self._done: set[Family] = set()
        self._tried_stems: set[tuple[tuple[int, int], ...]] = set()
        self._coverage: tuple[Coverage, ...] | None = None
        self._reached = 1
        self._cut_short: set[int] = set()

    @property
    def max_weight(self) -> int:
        """The weight counts a term's inputs that are not yet in its output's cone."""
        return len(self._space.candidates)

    def test(self, weight: int, budget: WorkBudget) -> bool:
        """Scan for each output until its cone grows. True if any did."""
        if self._coverage is None:
            self._scan(self._space.family(Stage(1, 0, 0)), budget)
            singles = self._scan(self._space.family(Stage(1, 0, 1)), budget)
            self._coverage = coverage(self._sweeper, {Stage(1, 0, 1): singles})
        before = dict(self._cones)
        for output in self._cones:
            self._extend(output, weight, budget)
        if self._cones == before:
            self._scan_stems(budget)
        return self._cones != before

    def covers(self, weight: int) -> bool:
        """Whether some output was searched at this weight."""
        return weight <= self._reached

    def findings(self) -> ConeFindings:
        """The frozen result."""
        return ConeFindings(
            cones=self._cones,
            shares={output: self._shares_of(output) for output in self._cones},
            hits=Hits.join(list(self._hits.values())),
            coverage=self._coverage or (),
            num_groups=len(self._sweeper.record),
            complete=not any(map(self._lacks_an_axis, self._cut_short)),
        )

    def _extend(self, output: int, weight: int, budget: WorkBudget) -> None:
        cone = self._cones[output]
        for family in self._families(output, weight):
            if self._cones[output] != cone or self._is_explained(output):
                return
            if family in self._done:
                continue
            scan = Scan(self._sweeper, family, self._exponent(family.weight - 1))
            if not (family.size and scan.can_tell):
                continue
            needed = self._lacks_an_axis(output)
            if budget.spend(scan.work + _SWEEP_OVERHEAD, main=needed, spare=not needed):
                self._scan(family, budget)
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

    def _scan(self, family: Family, budget: WorkBudget) -> Scanned:
        exponent = self._exponent(family.weight - 1)
        scan = Scan(self._sweeper, family, exponent)
        found = list(scan.full())
        if self._pays_for_groups(family, budget):
            found += group_sweep(self._record, family, exponent)
        self._add(Hits.join(found))
        assert scan.done is not None
        return scan.done

    def _scan_stems(self, budget: WorkBudget) -> None:
        """Look for weak inputs of every output, explained or not."""
        stems = [stems_of(hits.paulis, output, _STEM_PARTS) for output, hits in self._hits.items()]
        new = [stem for stem in itertools.chain(*stems) if stem not in self._tried_stems]
        self._tried_stems.update(new)
        split = self._record.num_inputs
        # With one input more and one output less, a stem's length is its terms' weight.
        for weight, alike in itertools.groupby(sorted(new, key=len), len):
            table, exponent = PauliTable.from_rows(alike), self._exponent(weight)
            for start in range(0, len(table), _STEMS_A_BATCH):
                batch = table[start : start + _STEMS_A_BATCH]
                derived = with_stems(self._sweeper.record, batch)
                family = Space.of(derived).family(Stage(1, 0, 1))
                found = [Sweeper(derived).hits(family, exponent)]
                if self._pays_for_groups(family, budget):
                    found += group_sweep(with_stems(self._record, batch), family, exponent)
                self._add(without_stems(Hits.join(found), batch, split))

    def _pays_for_groups(self, family: Family, budget: WorkBudget) -> bool:
        work = _GROUP_COST * family.work(len(self._record))
        return self._record.groups is not None and budget.spend(work, main=True, spare=False)

    def _add(self, hits: Hits) -> None:
        outputs = hits.paulis.columns.max(axis=1)  # Outputs come after inputs.
        for output in np.unique(outputs).tolist():
            own = self._hits[output] = Hits.join([self._hits[output], hits[outputs == output]])
            columns = np.unique(own.paulis.columns[own.paulis.used])
            self._cones[output] = tuple(columns[:-1].tolist())
            self._shares.pop(output, None)

    def _exponent(self, weight: int) -> float:
        """For terms on this many inputs. A record with groups has two tests of each."""
        tests = 3 * len(self._cones) * math.comb(self.max_weight, weight) * 3**weight
        tests *= 1 if self._record.groups is None else 2
        return tail_exponent(tests, self._delta * delta_fraction(weight + 1))

    def _shares_of(self, output: int) -> Shares:
        if output not in self._shares:
            terms = self._hits[output].paulis
            self._shares[output] = output_shares(self._record, output, self._cones[output], terms)
        return self._shares[output]

    def _is_explained(self, output: int) -> bool:
        total = self._shares_of(output).total
        return bool(total.value - total.std_error > _EXPLAINED)

    def _lacks_an_axis(self, output: int) -> bool:
        """Whether one of X, Y and Z on the output has far less in its terms than another."""
        hits = self._hits[output]
        axes = hits.paulis.canonical().bases[:, 0]  # The output's column is the highest.
        squares = np.bincount(axes, (hits.sums / hits.matches) ** 2, 3)
        return bool(squares.min() <= _LOPSIDED * squares.max())
