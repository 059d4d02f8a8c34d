"""The background of ``learn_layer``: each output is independent of all inputs but a few.

A term on an input that its output does not depend on has fair signs. Every threshold counts all
terms of its weight on all outputs, so the search may follow what it has found at no further risk.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..data.paulis import QUBITS
from ..data.record import Record
from ..estimate.families import Family, Part, Space, Stage
from ..estimate.groups import one_shot_a_group
from ..estimate.scan import group_sweep
from ..estimate.significance import delta_fraction, tail_exponent
from ..estimate.sweep import Hits, Sweeper
from ..learn.coverage import Coverage, coverage
from ..learn.scanning import Scan, Scanned
from ..learn.search import WorkBudget, search
from .influence import Shares, output_shares

_EXPLAINED = (
    2.5  # Of 3. A Clifford output with one term missing has 2, a noisy whole one about 2.8.
)
_ALWAYS_INSIDE = 2  # Terms that join one more input to this many known ones show weak crosstalk.
_MAX_NEARBY, _MAX_NEARBY_WEIGHT = 14, 8  # Inputs near an output are searched to a high weight.
_SPARE_WORK = 1 / 10  # The part of max_work for outputs that are not yet explained.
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
        complete: False if the work limit stopped a scan for an output that is not explained.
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
        self._basic: dict[Stage, Scanned] = {}
        self._reached = 1
        self._cut_short: set[int] = set()

    @property
    def max_weight(self) -> int:
        """The weight counts a term's inputs that are not yet in its output's cone."""
        return len(self._space.candidates)

    def test(self, weight: int, budget: WorkBudget) -> bool:
        """Scan for each output until its cone grows. True if any did."""
        if not self._basic:
            for stage in (Stage(1, 0, 0), Stage(1, 0, 1)):
                self._basic[stage] = self._scan(self._space.family(stage), budget)
        grown = [self._extend(output, weight, budget) for output in self._cones]
        return any(grown)

    def covers(self, weight: int) -> bool:
        """Whether some output was searched at this weight."""
        return weight <= self._reached

    def findings(self) -> ConeFindings:
        """The frozen result."""
        return ConeFindings(
            cones=self._cones,
            shares={output: self._shares_of(output) for output in self._cones},
            hits=Hits.join(list(self._hits.values())),
            coverage=coverage(self._sweeper, {Stage(1, 0, 1): self._basic[Stage(1, 0, 1)]}),
            num_groups=len(self._sweeper.record),
            complete=all(map(self._is_explained, self._cut_short)),
        )

    def _extend(self, output: int, weight: int, budget: WorkBudget) -> bool:
        cone = self._cones[output]
        for family, always in self._families(output, weight):
            exponent = self._exponent(family)
            if family in self._done or not Scan(self._sweeper, family, exponent).can_tell:
                continue
            if not always and self._is_explained(output):
                continue
            work = family.work(len(self._sweeper.record)) + _SWEEP_OVERHEAD
            if not budget.spend(work, main=always or weight <= 2, spare=True):
                self._cut_short.add(output)
                continue
            self._scan(family, budget)
            self._done.add(family)
            self._reached = max(self._reached, weight)
            if self._cones[output] != cone:
                return True
        return False

    def _families(self, output: int, weight: int) -> Iterator[tuple[Family, bool]]:
        """What to scan, the likeliest first, and whether even if the output is explained."""
        own, cone = Part((output,), 1), self._cones[output]
        if weight == 1 and not self._is_explained(output):
            nearby = self._nearby(output)
            for count in range(2, min(len(nearby), _MAX_NEARBY_WEIGHT) + 1):
                yield Family((own, Part(nearby, count)), QUBITS), False
        others = Part(tuple(self._space.without(cone)), weight)
        for inside in range(weight == 1, len(cone) + 1):
            always = weight == 1 and inside <= _ALWAYS_INSIDE
            yield Family((own, Part(cone, inside), others), QUBITS), always

    def _nearby(self, output: int) -> tuple[int, ...]:
        """The cone, then the inputs that share a cone with it, then those of the nearest labels."""
        labels, cone = self._record.qubits, set(self._cones[output])
        linked = set().union(*(other for other in self._cones.values() if cone.intersection(other)))

        def distance(column: int) -> tuple[bool, bool, int]:
            return column not in cone, column not in linked, abs(labels[column] - labels[output])

        return tuple(sorted(sorted(self._space.candidates, key=distance)[:_MAX_NEARBY]))

    def _scan(self, family: Family, budget: WorkBudget) -> Scanned:
        exponent = self._exponent(family)
        scan = Scan(self._sweeper, family, exponent)
        found = list(scan.full())
        work = _GROUP_COST * family.work(len(self._record))
        if self._record.groups is not None and budget.spend(work, main=False, spare=True):
            found += group_sweep(self._record, family, exponent)
        if found:
            self._add(Hits.join(found))
        assert scan.done is not None
        return scan.done

    def _add(self, hits: Hits) -> None:
        outputs = hits.paulis.columns.max(axis=1)  # Outputs come after inputs.
        for output in np.unique(outputs).tolist():
            own = self._hits[output] = Hits.join([self._hits[output], hits[outputs == output]])
            columns = np.unique(own.paulis.columns[own.paulis.used])
            self._cones[output] = tuple(columns[:-1].tolist())
            self._shares.pop(output, None)

    def _exponent(self, family: Family) -> float:
        """A record with groups has two tests of each term."""
        weight = family.weight - 1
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
