"""The support search: rising weight, conditioned on the columns already found.

Why the thresholds may count only the tests that are run: an irrelevant column's signs are fair and
independent of everything else. Until the first false find, the search follows the same path as one
that ignores such columns, and that path does not depend on their signs.
"""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..data.record import Record
from ..estimate.pooling import pooled_evidence
from ..estimate.scan import GROUP_WEIGHT, group_sweep, level, share
from ..estimate.sweep import Family, Sweeper
from ..estimate.terms import one_shot_a_group, readout
from .evidence import Evidence

# The one place where delta is divided.
SCREENING, CONDITIONING, POOLING, BOUND, CALIBRATION = 0.3, 0.1, 0.15, 0.4, 0.05


class Stage(NamedTuple):
    """The Paulis with so many factors on a channel's outputs, on found columns and on others."""

    outputs: int
    inside: int
    outside: int


class Search:
    """A search of one record. Call ``run``, then read the attributes.

    Args:
        record: The record; ``self.record`` is one shot of each group.
        k: The most columns that a junta may have.
        delta: The chance of any failure, for the whole learner.
        min_effect: Terms confidently below this do not count.
        executor: As for ``scan``.

    Attributes:
        outputs: A channel's output columns. They are given, and every term touches one.
        candidates: The live columns among which the search looks.
        found: The candidates with evidence, the strongest first. There may be more than k.
        checked_weight: All Paulis with up to this many candidates were scanned.
        complete: False if the work limit stopped a scan that could have found more of k columns.
        quiet: For each stage run with the final ``found``, its level and its fewest matches. Every
            Pauli of it that leaves ``found`` stayed below that level.
    """

    def __init__(
        self, record: Record, k: int, delta: float, min_effect: float, executor: Any
    ) -> None:
        self.record, self.k, self.delta = one_shot_a_group(record), k, delta
        self.sweeper = Sweeper(self.record, executor)
        self.evidence = Evidence(self.record, min_effect, delta)
        split = record.num_inputs or record.num_qubits
        self.outputs = list(range(split, record.num_qubits))
        self.candidates = np.flatnonzero(~readout(record)[2][:split]).tolist()
        self.found: list[int] = []
        self.quiet: dict[Stage, tuple[float, int]] = {}
        self.checked_weight, self.complete = 0, True
        self._whole, self._round = record, 0

    def run(self, max_work: float, *, open_ended: bool) -> None:
        """Search within ``max_work`` operations, then check further while that is cheap.

        Args:
            max_work: The limit for scans that may complete the junta, and for weight 2.
            open_ended: k is only a ceiling. Once something is found no more weights are owed, but
                the check goes further.
        """
        self._owed, self._spare = max_work, max_work / (20 if open_ended else 100)
        while self._advance(open_ended):
            self._round += 1
            self.quiet = {stage: result for stage, result in self.quiet.items() if not stage.inside}
        while self._scanned(self.checked_weight + 1):
            self.checked_weight += 1

    def _advance(self, open_ended: bool) -> bool:
        """Run the remaining tests, the cheapest first, until one finds a column."""
        room, self.complete = self.k - len(self.found), True
        for weight in range(1, len(self.candidates) + 1):
            if weight > (2 if room < 0 else self.k + 2):
                break
            # Conditioning multiplies the work, so it goes only as far as it could add to the junta.
            most = len(self.found) if weight <= max(room, 1) and room >= 0 else 0
            for inside, count in itertools.product(range(most + 1), self.output_counts):
                if (stage := Stage(count, inside, weight)) in self.quiet:
                    continue
                self._attempt(stage, needed=weight <= room and not (open_ended and self.found))
                if self._grew():
                    return True
            if weight == 1:
                self._pool()
                if self._grew():
                    return True
            if not self._scanned(weight):
                break
        return False

    def _attempt(self, stage: Stage, *, needed: bool) -> None:
        """Sweep a stage, if its work fits. One that is unlikely to tell gets only spare work."""
        family, limit = self.family(stage), self._level(stage)
        work, promising = family.work(len(self.record)), self._can_tell(family, limit)
        basic = stage.outside <= 2 and not stage.inside
        if (basic or (needed and promising)) and work <= self._owed:
            self._owed -= work
        elif (needed or promising) and work <= self._spare:
            self._spare -= work
        else:
            self.complete &= not needed
            return
        fewest = len(self.record)
        for hits, least in self.sweeper.sweep(family, limit):
            self.evidence.add_terms(hits, hits.z_scores / np.sqrt(2 * limit))
            fewest = min(fewest, least)
        self.quiet[stage] = (limit, fewest)
        if self._by_group(stage) and (work := 10 * family.work(len(self._whole))) <= self._owed:
            self._owed -= work
            for hits in group_sweep(self._whole, family, limit):
                self.evidence.add_terms(hits, hits.z_scores / np.sqrt(2 * limit))

    def _by_group(self, stage: Stage) -> bool:
        return self._whole.groups is not None and not stage.inside and stage.outside <= GROUP_WEIGHT

    def _scanned(self, weight: int) -> bool:
        return all(Stage(count, 0, weight) in self.quiet for count in self.output_counts)

    @property
    def output_counts(self) -> Sequence[int]:
        """How many outputs a term may touch."""
        return range(1, len(self.outputs) + 1) if self.outputs else [0]

    @property
    def outside(self) -> list[int]:
        """The candidates without evidence."""
        return np.setdiff1d(self.candidates, self.found).tolist()

    def family(self, stage: Stage) -> Family:
        """A stage's Paulis. With no factor inside it covers all candidates, to be run only once."""
        rest = self.outside if stage.inside else self.candidates
        parts = zip((self.outputs, self.found, rest), stage, strict=True)
        return Family(tuple(parts), self.sweeper.letters)

    def _level(self, stage: Stage) -> float:
        part = (
            CONDITIONING * share(self._round) * share(stage.inside) if stage.inside else SCREENING
        )
        part *= share(stage.outside) / len(self.output_counts)
        return level(self.family(stage).size * (1 + self._by_group(stage)), self.delta * part)

    def _can_tell(self, family: Family, limit: float) -> bool:
        """Whether any Pauli of the family is likely to have enough matches to be significant."""
        matches = self.sweeper.one_body[1].max(axis=1)
        shares = np.sort(matches / len(self.record))[::-1]
        return family.weight == 1 or len(self.record) * shares[: family.weight].prod() > limit

    def _pool(self) -> None:
        outside = self.outside
        limit = level(len(outside), 2 * self.delta * POOLING * share(self._round + 1))  # One-sided.
        scores = pooled_evidence(self.record, self.outputs + self.found, outside)
        self.evidence.add_pooled(outside, np.sqrt(scores / limit))

    def _grew(self) -> bool:
        before, self.found = self.found, self.evidence.found(self.candidates)
        return len(self.found) > len(before)
