"""The paper's search: estimate every Pauli up to weight k, and keep those above a threshold."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..data.record import Record
from ..search.backgrounds.evidence import Evidence
from ..search.backgrounds.findings import Findings
from ..search.driver import WorkBudget
from ..search.families import Space, Stage, check_work
from ..search.screens import Scan, Scanned
from ..search.sweep import Sweeper
from ..stats.shares import CALIBRATION
from ..stats.tails import tail_exponent
from ..tally.groups import one_shot_a_group
from .thresholds import Thresholds, thresholds

if TYPE_CHECKING:
    from dask.distributed import Client


@dataclass(frozen=True, eq=False)
class ThresholdFindings(Findings):
    """``Findings``, with the thresholds that the terms were held to."""

    thresholds: Thresholds


class Thresholding:
    """Maximally mixed columns again, tested as the theorems do. It refuses to stop short of k."""

    def __init__(
        self,
        record: Record,
        k: int,
        delta: float,
        method: str,
        *,
        max_work: float,
        executor: "Client | None",
    ) -> None:
        self._record, self._k, self._delta = record, k, delta
        self._sweeper = Sweeper(one_shot_a_group(record), executor)
        self._space = space = Space.of(record)
        self._evidence = Evidence(self._sweeper.record, 0, delta)
        self._scanned: dict[Stage, Scanned] = {}
        self.max_weight = min(k, len(space.candidates))

        shots, num_outputs = len(self._sweeper.record), len(space.outputs)
        families = [space.family(stage) for stage in space.rising(k)]
        check_work(families, shots, max_work)
        check_uniform(self._sweeper.one_body.matches, shots / space.alphabet.num_bases)
        tests = sum(family.size for family in families) + 4**num_outputs - 1
        part = 1 if record.calibration is None else 1 - CALIBRATION
        exponent = tail_exponent(tests, delta * part)
        self._thresholds = thresholds(method, k + num_outputs, shots, exponent, space.alphabet)

    def test(self, weight: int, budget: WorkBudget) -> bool:
        """Keep the terms of this weight that pass. The work was checked in advance."""
        for stage in self._space.rising(weight, start=weight):
            self._scan(stage)
        return False

    def covers(self, weight: int) -> bool:
        """No weight is skipped."""
        return True

    def findings(self) -> ThresholdFindings:
        """The frozen result."""
        return ThresholdFindings(
            record=self._record,
            sweeper=self._sweeper,
            space=self._space,
            k=self._k,
            delta=self._delta,
            found=self._evidence.found(self._space.candidates),
            hits=self._evidence.hits,
            small=self._evidence.small,
            relevance=self._evidence.relevance,
            scanned=self._scanned,
            screened={},
            complete=True,
            thresholds=self._thresholds,
        )

    def _scan(self, stage: Stage) -> None:
        family = self._space.family(stage)
        cut = self._thresholds.cuts[family.weight]
        expected = len(self._sweeper.record) / family.alphabet.num_bases**family.weight
        least_sum = cut * expected
        # Low enough to let every sum above the least through, however many shots match.
        exponent = least_sum**2 / (expected + _slack(expected)) / 2
        scan = Scan(self._sweeper, family, exponent)
        for hits in scan.full():
            if cut < 1:
                check_uniform(hits.matches, expected)
            margins = abs(hits.sums) / least_sum
            self._evidence.add_terms(hits[margins > 1], margins[margins > 1])
        assert scan.done is not None
        if cut < 1:  # Otherwise the sweep may skip Paulis uncounted.
            check_uniform(np.array(scan.done.fewest_matches), expected)
        # The exponent at which the rarest Pauli was in effect tested.
        strictest = least_sum**2 / max(scan.done.fewest_matches, 1) / 2
        self._scanned[stage] = scan.done._replace(exponent=strictest)


def check_uniform(matches: np.ndarray, expected: np.ndarray | float) -> None:
    """The paper's estimator divides by the expected matches, so other plans would bias it."""
    seen, due = (table.ravel() for table in np.broadcast_arrays(matches, expected))
    excess = abs(seen - due) - _slack(due)
    if excess.max() > 0:
        raise ValueError(
            f"Thresholding needs uniformly random bases, but a Pauli matches "
            f"{seen[excess.argmax()]:,.0f} snapshots where {due[excess.argmax()]:,.0f} "
            'were expected. Use method="refit".'
        )


def _slack(expected: np.ndarray | float) -> np.ndarray:
    """How far a count of uniformly random matches may stray, with a chance below 10^-9."""
    return 8 * np.sqrt(expected) + 10
