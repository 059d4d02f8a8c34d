"""The paper's background: every column is maximally mixed, apart from a few.

Why the thresholds may count only the tests that are run: an irrelevant column's signs are fair and
independent of everything else. Until the first false find, the search follows the same path as one
that ignores such columns, and that path does not depend on their signs.
"""

import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from ...data.record import Record
from ...stats.shares import CONDITIONING, POOLING, SCREENING
from ...stats.tails import delta_fraction, tail_exponent
from ...tally.groups import one_shot_a_group
from ...tally.terms import tally
from ..driver import WorkBudget
from ..families import Family, Space, Stage
from ..pooling import pooled_evidence
from ..scan import GROUP_WEIGHT, group_sweep
from ..screens import Scan, Scanned
from ..sweep import Hits, Sweeper
from .evidence import Evidence
from .findings import Findings

if TYPE_CHECKING:
    from dask.distributed import Client

_BASIC_WEIGHT = 2  # Always scanned, since most structure shows in pairs.
_WEIGHTS_PAST_K = 2  # Checked with spare work, to catch a k that is too small.
_SHORT_STEP = 1 / 20  # The most of the remaining work that one step along a chain may take.
_GROUP_COST = 10  # A test by group sums costs about this many plain scans of all shots.


class Mixed:
    """Looks for the columns on which any Pauli is not zero.

    Args:
        record: The record.
        k: The most columns that a junta may have.
        delta: The chance of any failure, for the whole learner.
        min_effect: Terms confidently below this do not count.
        open_ended: k is only a ceiling, so once something is found no more scans are needed.
        executor: As for ``scan``.
    """

    def __init__(
        self,
        record: Record,
        k: int,
        delta: float,
        min_effect: float,
        *,
        open_ended: bool,
        executor: "Client | None",
    ) -> None:
        self._record, self._k, self._delta, self._open_ended = record, k, delta, open_ended
        self._sweeper = Sweeper(one_shot_a_group(record), executor)
        self._space = Space.of(record)
        self._evidence = Evidence(self._sweeper.record, min_effect, delta)
        self._found: tuple[int, ...] = ()
        self._scanned: dict[Stage, Scanned] = {}
        self._screened: dict[Stage, Scanned] = {}
        self._round = 0  # How often ``_found`` has grown.
        self._complete = True

    @property
    def max_weight(self) -> int:
        """Once there are more than k columns, no junta is left to complete."""
        weight = _BASIC_WEIGHT if self._room < 0 else self._k + _WEIGHTS_PAST_K
        return min(weight, len(self._space.candidates))

    def test(self, weight: int, budget: WorkBudget) -> bool:
        """Run the remaining tests, the cheapest first, until one finds a column."""
        for stage in self._stages(weight):
            if stage not in self._scanned:
                self._scan(stage, budget)
                if self._grew():
                    return True
        if weight == 1:
            self._pool()
        return self._grew()

    def covers(self, weight: int) -> bool:
        """Whether all Paulis of this weight were scanned, if only by a screen."""
        stages = self._space.rising(weight, start=weight)
        return all(stage in self._scanned or stage in self._screened for stage in stages)

    def findings(self) -> Findings:
        """The frozen result."""
        return Findings(
            record=self._record,
            sweeper=self._sweeper,
            space=self._space,
            k=self._k,
            delta=self._delta,
            found=self._found,
            hits=self._evidence.hits,
            small=self._evidence.small,
            relevance=self._evidence.relevance,
            scanned=self._scanned,
            screened=self._screened,
            complete=self._complete,
        )

    @property
    def _room(self) -> int:
        return self._k - len(self._found)

    def _stages(self, weight: int) -> Iterator[Stage]:
        # Conditioning multiplies the work, so it goes only as far as it could add to the junta.
        conditioned = self._room >= 0 and weight <= max(self._room, 1)
        most = len(self._found) if conditioned else 0
        if most > self._space.alphabet.max_dense:  # All Paulis on so many would take all the work.
            most = _BASIC_WEIGHT
        for inside, outputs in itertools.product(range(most + 1), self._space.output_counts):
            yield Stage(outputs, inside, weight)

    def _scan(self, stage: Stage, budget: WorkBudget) -> None:
        """Sweep a stage, if its work fits. One that is unlikely to tell gets only spare work."""
        family = self._space.family(stage, self._found)
        exponent = self._exponent(stage, family)
        scan = Scan(self._sweeper, family, exponent)
        basic = stage.outside <= _BASIC_WEIGHT and not stage.inside
        needed = stage.outside <= self._room and not (self._open_ended and self._found)
        worth_screening = scan.can_tell and not basic and (needed or self._open_ended)
        any_unknown = len(self._found) < len(self._space.candidates)
        if worth_screening and any_unknown and stage not in self._screened:
            known = [*self._space.outputs, *self._found]
            for passed in scan.screens(budget, needed=needed):
                # Terms on known columns can be millions, and show no new column.
                paulis = passed.paulis[~passed.paulis.within(known)]
                counts = tally(self._sweeper.record, paulis)
                hits = Hits(paulis, counts.sums, counts.matches)
                self._add(hits.passing(exponent), exponent)
                if len(self._evidence.found(self._space.candidates)) > len(self._found):
                    return
            if scan.done is not None:
                self._screened[stage] = scan.done
        # Adding one column to two that were found is what walks along a chain.
        short_step = stage.outside == 1 and stage.inside <= _BASIC_WEIGHT
        basic |= short_step and scan.work <= _SHORT_STEP * budget.main
        main, spare = basic or (needed and scan.can_tell), needed or scan.can_tell
        if not budget.spend(scan.work, main=main, spare=spare):
            self._complete &= not needed
            return
        for hits in scan.full():
            self._add(hits, exponent)
        assert scan.done is not None
        self._scanned[stage] = scan.done
        if self._by_group(stage):
            work = _GROUP_COST * family.work(len(self._record))
            if budget.spend(work, main=True, spare=False):
                for hits in group_sweep(self._record, family, exponent):
                    self._add(hits, exponent)

    def _add(self, hits: Hits, exponent: float) -> None:
        self._evidence.add_terms(hits, hits.z_scores / np.sqrt(2 * exponent))

    def _by_group(self, stage: Stage) -> bool:
        grouped = self._record.groups is not None
        return grouped and not stage.inside and stage.outside <= GROUP_WEIGHT

    def _exponent(self, stage: Stage, family: Family) -> float:
        part = SCREENING
        if stage.inside:
            part = CONDITIONING * delta_fraction(self._round) * delta_fraction(stage.inside)
        part *= delta_fraction(stage.outside) / len(self._space.output_counts)
        tests = family.size * (2 if self._by_group(stage) else 1)
        return tail_exponent(tests, self._delta * part)

    def _pool(self) -> None:
        outside = self._space.without(self._found)
        part = POOLING * delta_fraction(self._round + 1)
        exponent = tail_exponent(len(outside), 2 * self._delta * part)  # The test is one-sided.
        given = [*self._space.outputs, *self._found]
        scores = pooled_evidence(self._sweeper.record, given, outside)
        self._evidence.add_pooled(outside, np.sqrt(scores / exponent))

    def _grew(self) -> bool:
        """Take in new columns. The tests conditioned on the old ones are then due again."""
        before, self._found = self._found, self._evidence.found(self._space.candidates)
        if len(self._found) == len(before):
            return False
        self._round += 1
        self._complete = True
        self._scanned, self._screened = map(_unconditioned, (self._scanned, self._screened))
        return True


def _unconditioned(scans: dict[Stage, Scanned]) -> dict[Stage, Scanned]:
    return {stage: scan for stage, scan in scans.items() if not stage.inside}
