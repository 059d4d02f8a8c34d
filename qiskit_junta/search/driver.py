"""The one search. It owns the work, delta, the screens and the groups.

A *background* says what most columns are taken to be like. It names the families of Paulis that
would show a departure, as ``Step``s by rising weight, and makes sense of what passes.

A strong term shows in few shots. So a *screen* scans a random part of them with a low threshold,
and only the Paulis that pass are tested on all shots, with the full threshold. What a screen finds
is thus a part of what the full scan would find, and costs no further chance of error.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Protocol

from ..common.randomness import fixed_permutation
from ..data.record import Record
from ..paulis.table import BITS, QUBITS, PauliTable
from ..stats.tails import tail_exponent
from ..tally.groups import independent_shots
from ..tally.terms import moments
from ..tally.twirl import ungrouped
from .group_test import group_sweep
from .steps import Need, Scanned, Screen, Step, WorkBudget
from .sweep import Hits, Sweeper

if TYPE_CHECKING:
    from dask.distributed import Client

_WORTH_SCREENING = 2e10  # Operations: below about half a second, a screen gains nothing.
# The matches of a Pauli in each screen. The first fills one vector in the kernel's inner loop.
_SCREEN_MATCHES = {QUBITS: (50, 400), BITS: (512, 8192)}
_LEAST_SAVING = 2  # A screen before a full scan must cost at most 1 / this of it,
_LEAST_SAVING_ALONE = 8  # and one that stands in for a mere check, 1 / this.
_STAND_IN_WORK = 1 / 4  # A screen that cannot complete a scan gets this much of the work at most.
_CONFIRMING_COST = 1000  # One word of one Pauli, as operations, with room to spare.
_TEST_COST = 2.5  # A test across clusters, or by group sums, in plain scans.


class Background(Protocol):
    """What most columns are taken to be like, and the tests that show where they are not."""

    @property
    def max_weight(self) -> int:
        """The highest weight worth testing, given what has been found."""

    def test(self, weight: int) -> int | None:
        """Scan what remains of this weight. Gives the weight to test next, or ``None`` to stop."""


@dataclass(frozen=True, eq=False)
class Search:
    """The scans of one record.

    Attributes:
        record: All shots.
        sweeper: Scans the independent ones.
        delta: The chance of any false term, of which each step takes a share.
        budget: The work that is left.
    """

    record: Record
    sweeper: Sweeper
    delta: float
    budget: WorkBudget

    @classmethod
    def of(
        cls,
        record: Record,
        delta: float,
        budget: WorkBudget | None = None,
        executor: "Client | None" = None,
    ) -> "Search":
        """A search of any record. Without a budget, its work has no limit."""
        record = ungrouped(record)
        sweeper = Sweeper(independent_shots(record), executor)
        return cls(record, sweeper, delta, budget or WorkBudget(math.inf, 0))

    @classmethod
    def over(cls, sweeper: Sweeper, delta: float, work: float) -> "Search":
        """Another search of shots that are already being scanned."""
        return cls(sweeper.record, sweeper, delta, WorkBudget(work, 0))

    @property
    def independent(self) -> Record:
        """The shots that are scanned."""
        return self.sweeper.record

    def on(self, shots: Record) -> "Search":
        """The same search, on the same budget, of other independent shots."""
        return replace(self, record=shots, sweeper=Sweeper(shots, self.sweeper.executor))

    def derived(self, change: Callable[[Record], Record]) -> "Search":
        """The same, of columns that are made from the record's. It keeps the groups."""
        search = self.on(change(self.independent))
        return (
            search
            if self.record is self.independent
            else replace(search, record=change(self.record))
        )

    def exponent(self, share: float, num_tests: int) -> float:
        """The threshold at which so many tests have this share of delta, by the union bound."""
        return tail_exponent(num_tests, self.delta * share)

    def can_tell(self, weight: int, exponent: float) -> bool:
        """Whether any Pauli of this weight is likely to have enough matches to be significant."""
        return weight == 1 or self.sweeper.most_matches(weight) > exponent

    def scan(self, step: Step) -> "Scan":
        """A step's scan, which runs as it is iterated."""
        return Scan(self, step)

    def run(self, background: Background) -> None:
        """Test by rising weight, which is by rising cost, as far as the background asks."""
        weight: int | None = 1
        while weight is not None and weight <= background.max_weight:
            weight = background.test(weight)

    def in_turn(self, steps: Iterable[Step]) -> Iterator[Hits]:
        """Against a background of zeros: each step's hits, until the work runs out."""
        for step in steps:
            scan = self.scan(replace(step, find_rarest=False))
            hits = scan.hits()
            if not scan.is_whole:
                return
            yield hits


class Scan:
    """The hits of one step, block by block, as far as the budget pays for them.

    Attributes:
        exponent: That of the threshold.
        done: The largest scan that ran to its end, if any.
        is_screening: Whether the latest hits came from a screen.
    """

    def __init__(self, search: Search, step: Step) -> None:
        self._search, self._step, self._shots = search, step, len(search.independent)
        self._by_group = step.by_group and search.record is not search.independent
        tests = (step.num_tests or step.family.size) * (2 if self._by_group else 1)
        self.exponent = (
            search.exponent(step.share, tests) if step.exponent is None else step.exponent
        )
        self.done: Scanned | None = None
        self.is_screening = False

    @property
    def work(self) -> float:
        """The operations that the full scan takes."""
        return self._work(self._shots) + self._step.overhead

    @property
    def can_tell(self) -> bool:
        """Whether it could show a term."""
        return self._search.can_tell(self._step.family.weight, self.exponent)

    @property
    def is_whole(self) -> bool:
        """Whether all shots were scanned."""
        return self.done is not None and self.done.shots == self._shots

    def hits(self) -> Hits:
        """All of them, strongest first."""
        if self._step.most_hits is None:
            return Hits.join(list(self))
        strongest = Hits.join([])
        for block in self:
            strongest = Hits.join([strongest, block])[: self._step.most_hits]
        return strongest

    def __iter__(self) -> Iterator[Hits]:
        search, step = self._search, self._step
        if step.screen is Screen.FIRST:
            yield from self._screens()
        if self._pay():
            yield from self._sweep(search.sweeper, self.exponent)
            if self._by_group:
                work = _TEST_COST * step.family.work(len(search.record))
                if search.budget.spend(work, main=True, spare=False):
                    yield from group_sweep(search.record, step.family, self.exponent)
        elif step.screen is Screen.INSTEAD:
            yield from self._screens()

    def _pay(self) -> bool:
        need = self._step.need
        main = need is Need.BASIC or (need is Need.NEEDED and self.can_tell)
        spare = need is not Need.OPTIONAL or self.can_tell
        return need is Need.ALWAYS or self._search.budget.spend(self.work, main=main, spare=spare)

    def _screens(self) -> Iterator[Hits]:
        """What the screens find. A needed scan is never screened at the price of the full scan."""
        budget, family = self._search.budget, self._step.family
        needed = self._step.need is not Need.OPTIONAL
        is_cheap = self.work < _WORTH_SCREENING or (not needed and self.work <= budget.spare)
        if is_cheap or not self.can_tell:
            return
        for matches in _SCREEN_MATCHES[family.alphabet]:
            shots = matches * family.alphabet.num_bases**family.weight
            work = self._work(shots)
            if work * (_LEAST_SAVING if needed else _LEAST_SAVING_ALONE) > self.work:
                return
            crowds_out = needed and self.work <= budget.main < self.work + work
            is_dear = (
                needed
                and self._step.screen is Screen.INSTEAD
                and work > _STAND_IN_WORK * budget.main
            )
            if crowds_out or is_dear or not budget.spend(work, main=needed, spare=True):
                return
            part = self._search.independent[fixed_permutation(self._shots)[:shots]]
            # So many may pass by chance that confirming them costs less than the screen did.
            strays = work / (_CONFIRMING_COST * self._shots / 64)
            exponent = min(math.log(max(family.size / strays, math.e)), self.exponent)
            sweeper = Sweeper(part, self._search.sweeper.executor)
            yield from map(self._confirmed, self._sweep(sweeper, exponent))

    def _confirmed(self, passed: Hits) -> Hits:
        if self._step.clusters is not None:
            return passed
        paulis = passed.paulis[~passed.paulis.within(self._step.known)]
        counts = moments(self._search.independent, paulis)
        return Hits(paulis, counts.sums, counts.matches).passing(self.exponent)

    def _work(self, shots: int) -> float:
        return self._step.family.work(shots) * (1 if self._step.clusters is None else _TEST_COST)

    def _sweep(self, sweeper: Sweeper, exponent: float) -> Iterator[Hits]:
        step, shots = self._step, len(sweeper.record)
        fewest, rarest = shots, PauliTable.join([])
        self.is_screening = shots < self._shots
        for block in sweeper.sweep(step.family, exponent, step.clusters, step.find_rarest):
            if block.fewest_matches < fewest:
                fewest, rarest = block.fewest_matches, block.rarest
            if len(block.hits):
                yield block.hits
        self.done = Scanned(self.exponent, fewest, rarest, shots, exponent)
