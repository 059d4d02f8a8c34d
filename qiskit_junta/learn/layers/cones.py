"""The background of ``learn_layer``: each output is independent of all inputs but a few.

A term on an input that its output does not depend on has fair signs. Every threshold counts all
terms of its weight on all outputs, so the search may follow what it has found at no further risk.
"""

import itertools
import math
from collections import defaultdict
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
from ...stats.error_bars import Z_95, sign_error
from ...stats.shares import step_share
from ...tally.terms import moments
from .output_terms import OutputSquares, output_squares
from .prefixes import places_of, prefixes_of, with_prefixes, without_prefixes

if TYPE_CHECKING:
    from dask.distributed import Client

# For each measured axis, 2.5 of 3: a Clifford output with one term missing has 2, a noisy one 2.8.
_EXPLAINED = 2.5 / 3
_LOPSIDED = 1 / 4  # Noise weakens an output's three axes about alike; a missing input need not.
_SPARE_WORK = 1 / 10  # The part of max_work for outputs that may be merely noisy, or classical.
_NEARBY, _NEARBY_LEAD = 10, 3  # So many inputs near an output are searched so many weights ahead.
_PREFIX_PARTS = 4  # An output's strongest input parts that are tried with every other input.
_PREFIXES_A_BATCH = 512  # Or one for each column: the derived record stays about as small.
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
        self._reaches: dict[int, set[int]] = defaultdict(set)  # The outputs of each input's column.
        self._labels = np.array(self._record.qubits[: self._record.num_inputs])
        self._axes = search.sweeper.one_body.matches > 0  # Those that each column was read in.
        # For each output's X, Y and Z, the sum of the squares of the significant terms.
        self._axis_squares = np.zeros((self._record.num_qubits, 3))
        self._max_work = search.budget.main
        self._fruitless_work = 0.0  # Since a cone last grew.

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
        unexplained = [output for output in self._cones if not self._is_explained(output)]
        # A few outputs that lack an axis may take all the work. Many that keep showing nothing
        # are most likely classical bits, for which no scan would ever end.
        num_lacking = sum(map(self._lacks_an_axis, unexplained))
        patience = self._max_work * max(1 / max(num_lacking, 1), _SPARE_WORK)
        for output in unexplained:
            self._extend(output, weight, patience)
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

    def _extend(self, output: int, weight: int, patience: float) -> None:
        """Scan until the cone grows, or the work since any cone did would pass ``patience``."""
        cone, needed = self._cones[output], self._lacks_an_axis(output)
        for family in self._families(output, weight):
            if family in self._done or not family.size:
                continue
            planned = self._search.scan(self._step(family, family.weight - 1))
            if not planned.can_tell:
                continue
            is_hopeless = needed and self._fruitless_work + planned.work > patience
            if is_hopeless or not self._scan(family, Need.NEEDED if needed else Need.OPTIONAL):
                self._cut_short |= {output} if needed else set()
                continue
            self._done.add(family)
            self._reached = max(self._reached, weight)
            if self._cones[output] != cone or self._is_explained(output):
                return
            self._fruitless_work += needed * planned.work

    def _families(self, output: int, weight: int) -> Iterator[Family]:
        """What to scan for an output that is not explained, the likeliest first.

        An output's three axes anticommute, and so do their terms. If one axis is explained within
        the cone, the others' terms must therefore touch the cone.
        """
        own, cone, nearby = Part((output,), 1), self._cones[output], self._nearby(output)
        touches = weight == 1 or self._axis_squares[output].max() > _EXPLAINED
        for count in range(2, weight + _NEARBY_LEAD + 1):
            yield Family((own, Part(nearby, count)), QUBITS)
        others = Part(tuple(self._space.without(cone)), weight)
        for inside in range(1 if touches else 0, len(cone) + 1):
            yield Family((own, Part(cone, inside), others), QUBITS)

    def _nearby(self, output: int) -> tuple[int, ...]:
        """The cone, then the inputs that share a cone with it, then those of the nearest labels."""
        cone = self._cones[output]
        sharing = set().union(*(self._reaches[column] for column in cone))
        linked = [column for other in sharing for column in self._cones[other]]
        ranks = np.full(self._record.num_inputs, 2)
        ranks[linked], ranks[list(cone)] = 1, 0
        order = np.lexsort([abs(self._labels - self._record.qubits[output]), ranks])
        return tuple(sorted(order[:_NEARBY].tolist()))

    def _step(self, family: Family, num_inputs: int, need: Need = Need.ALWAYS) -> Step:
        share, tests = step_share(num_inputs + 1), self._num_tests(num_inputs)
        return Step(
            family,
            share,
            need,
            num_tests=tests,
            by_group=True,
            overhead=_SWEEP_OVERHEAD,
            find_rarest=self._coverage is None,  # Only the first scans' matches are reported.
        )

    def _num_tests(self, num_inputs: int) -> int:
        """A threshold counts all terms on so many inputs, of all outputs."""
        return 3 * len(self._cones) * math.comb(self.max_weight, num_inputs) * 3**num_inputs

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
        split, step = self._record.num_inputs, max(_PREFIXES_A_BATCH, self._record.num_qubits)
        # With one input more and one output less, a prefix's length is its terms' weight.
        for weight, alike in itertools.groupby(sorted(new, key=len), len):
            table = PauliTable.from_rows(alike)
            table = table[self._has_room(table, weight)]
            for start in range(0, len(table), step):
                batch = table[start : start + step]
                places = places_of(batch)
                search = self._search.derived(partial(with_prefixes, prefixes=batch, places=places))
                family = Space.of(search.record).family(Stage(1, 0, 1))
                hits = search.scan(self._step(family, weight)).hits()
                self._add(without_prefixes(hits, batch, places, split))

    def _has_room(self, prefixes: PauliTable, num_inputs: int) -> np.ndarray:
        """Which prefixes could be part of a term that is large enough to show.

        By Parseval's identity, the squares of the terms on one axis of an output add up to at most
        1. So no new term's square is above what the known ones leave of that.
        """
        hits, record = Hits.join(list(self._hits.values())), self._record
        means, errors = hits.sums / hits.matches, sign_error(hits.sums, hits.matches)
        least_squares = (abs(means) - Z_95 * errors).clip(0) ** 2
        known = np.zeros((record.num_qubits, 3))
        np.add.at(known, _output_factors(hits.paulis), least_squares)
        room = (1 - known[_output_factors(prefixes)]).clip(0)
        share = self._search.sweeper.most_matches(1) / len(self._search.independent)
        z_scores = np.sqrt(room * share * moments(record, prefixes).matches)
        exponent = self._search.exponent(step_share(num_inputs + 1), self._num_tests(num_inputs))
        return z_scores + Z_95 > math.sqrt(2 * exponent)

    def _add(self, hits: Hits) -> None:
        outputs = hits.paulis.columns.max(axis=1)  # Outputs come after inputs.
        for output in np.unique(outputs).tolist():
            own = self._hits[output] = Hits.join([self._hits[output], hits[outputs == output]])
            columns = np.unique(own.paulis.columns[own.paulis.used])
            cone = tuple(columns[:-1].tolist())
            if cone != self._cones[output]:
                self._cones[output], self._fruitless_work = cone, 0.0
            for column in cone:
                self._reaches[column].add(output)
            _, axes = _output_factors(own.paulis)
            self._axis_squares[output] = np.bincount(axes, (own.sums / own.matches) ** 2, 3)
            self._squares.pop(output, None)

    def _squares_of(self, output: int) -> OutputSquares:
        if output not in self._squares:
            terms = self._hits[output].paulis
            self._squares[output] = output_squares(self._record, output, self._cones[output], terms)
        return self._squares[output]

    def _is_explained(self, output: int) -> bool:
        """Whether the terms on the cone hold nearly all that the measured axes can."""
        axes = self._axes[output]
        if _is_lopsided(self._axis_squares[output][axes]):
            return False
        total = self._squares_of(output).total
        return bool(total.value - total.std_error > _EXPLAINED * axes.sum())

    def _lacks_an_axis(self, output: int) -> bool:
        return _is_lopsided(self._axis_squares[output]) and not self._is_explained(output)


def _output_factors(paulis: PauliTable) -> tuple[np.ndarray, np.ndarray]:
    """The column and basis of each term's output, whose column is the highest."""
    ordered = paulis.canonical()
    return ordered.columns[:, 0], ordered.bases[:, 0]


def _is_lopsided(squares: np.ndarray) -> bool:
    """Whether one axis has far less in its terms than another."""
    return bool(squares.min() <= _LOPSIDED * squares.max())
