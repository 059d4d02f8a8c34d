"""The paper's background: every column is maximally mixed, apart from a few.

Why the thresholds may count only the tests that are run: an irrelevant column's signs are fair and
independent of everything else. Until the first false find, the search follows the same path as one
that ignores such columns, and that path does not depend on their signs.
"""

import itertools
from collections.abc import Iterator

import numpy as np

from ...stats.shares import JUNTA, step_share
from ..driver import Search
from ..families import Space, Stage
from ..group_test import GROUP_WEIGHT
from ..pooling import pooled_evidence
from ..steps import Need, Scanned, Screen, Step
from ..sweep import Hits
from .evidence import Evidence
from .findings import Findings

_BASIC_WEIGHT = 2  # Always scanned, since most structure shows in pairs.
_WEIGHTS_PAST_K = 2  # Checked with spare work, to catch a k that is too small.
_SHORT_STEP = 1 / 20  # The most of the remaining work that one step along a chain may take.
_HIT_COST = 1e5  # Operations to keep one significant term, as measured.


class Mixed:
    """Looks for the columns on which any Pauli is not zero.

    Args:
        search: Its delta is that of the whole learner.
        k: The most columns that a junta may have.
        min_effect: Terms confidently below this do not count.
        open_ended: k is only a ceiling, so once something is found no more scans are needed.
    """

    def __init__(self, search: Search, k: int, min_effect: float, *, open_ended: bool) -> None:
        self._search, self._k, self._open_ended = search, k, open_ended
        self._space = Space.of(search.record)
        self._evidence = Evidence(search.independent, min_effect, search.delta)
        self._found: tuple[int, ...] = ()
        self._scanned: dict[Stage, Scanned] = {}
        self._screened: dict[Stage, Scanned] = {}
        self._round = 0  # How often ``_found`` has grown.
        self._complete = True

    @property
    def max_weight(self) -> int:
        """Past k columns no junta is left to complete. With all columns, nothing is left to find.

        In the second case a table's few columns are still scanned, so that the report covers them.
        """
        width = len(self._space.candidates)
        is_done = self._room < 0 or len(self._found) == width > self._space.alphabet.max_dense
        return min(_BASIC_WEIGHT if is_done else self._k + _WEIGHTS_PAST_K, width)

    def test(self, weight: int) -> int | None:
        """Run the remaining tests, the cheapest first. A new column starts the search again."""
        for stage in self._stages(weight):
            if stage not in self._scanned:
                self._scan(stage)
                if self._grew():
                    return 1
        if weight == 1:
            self._pool()
        if self._grew():
            return 1
        covered = self._scanned | self._screened
        is_covered = all(stage in covered for stage in self._space.rising(weight, start=weight))
        return weight + 1 if is_covered else None

    def findings(self) -> Findings:
        """The frozen result."""
        found = self._search, self._space, self._k, self._evidence, self._scanned
        return Findings.of(*found, screened=self._screened, complete=self._complete)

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

    def _scan(self, stage: Stage) -> None:
        step, budget = self._step(stage), self._search.budget
        scan = self._search.scan(step)
        for hits in scan:
            self._add(hits, scan.exponent)
            # Linked columns have ever more terms, which cost far more to keep than to scan.
            if step.need is Need.OPTIONAL and not budget.spend(
                _HIT_COST * len(hits), main=False, spare=True
            ):
                return
            if scan.is_screening and self._evidence.found(self._space.without(self._found)):
                return
        if scan.done is not None:
            (self._scanned if scan.is_whole else self._screened)[stage] = scan.done
        self._complete &= scan.is_whole or not self._is_needed(stage)

    def _is_needed(self, stage: Stage) -> bool:
        """Whether the stage could add to the junta."""
        return stage.outside <= self._room and not (self._open_ended and self._found)

    def _step(self, stage: Stage) -> Step:
        family, search = self._space.family(stage, self._found), self._search
        share = JUNTA.scans
        if stage.inside:
            share = JUNTA.conditioned_scans * step_share(self._round) * step_share(stage.inside)
        share *= step_share(stage.outside) / len(self._space.output_counts)

        is_light = stage.outside <= _BASIC_WEIGHT and not stage.inside
        # Adding one column to two that were found is what walks along a chain.
        is_short = stage.outside == 1 and stage.inside <= _BASIC_WEIGHT
        is_short &= family.work(len(search.independent)) <= _SHORT_STEP * search.budget.main
        need = Need.NEEDED if self._is_needed(stage) else Need.OPTIONAL
        screen = not is_light and (need is Need.NEEDED or self._open_ended)
        screen &= len(self._found) < len(self._space.candidates) and stage not in self._screened
        return Step(
            family,
            share,
            Need.BASIC if is_light or is_short else need,
            by_group=not stage.inside and stage.outside <= GROUP_WEIGHT,
            screen=Screen.FIRST if screen else Screen.NEVER,
            known=[*self._space.outputs, *self._found],
            # Only the bound under a promised k reads the matches of a conditioned scan.
            find_rarest=not (stage.inside and self._open_ended),
        )

    def _add(self, hits: Hits, exponent: float) -> None:
        self._evidence.add_terms(hits, hits.z_scores / np.sqrt(2 * exponent))

    def _pool(self) -> None:
        outside = self._space.without(self._found)
        share = JUNTA.pooled_tests * step_share(self._round + 1)
        exponent = self._search.exponent(2 * share, len(outside))  # The test is one-sided.
        given = [*self._space.outputs, *self._found]
        scores = pooled_evidence(self._search.independent, given, outside)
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
