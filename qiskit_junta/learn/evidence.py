"""What a search has found so far."""

import numpy as np

from ..data.record import Record
from ..estimate.scan import level
from ..estimate.sweep import Hits
from ..estimate.terms import calibrate, independent_tally

MAX_TERMS = 100_000
"""How many of the strongest terms are kept. Every term still counts towards ``found``."""


class Evidence:
    """Significant terms and the columns that they implicate.

    Attributes:
        hits: The strongest terms that count.
        small: The strongest terms that are confidently below ``min_effect``.
        relevance: Each column's best z-score over its threshold. Above 1 is significant.
    """

    def __init__(self, record: Record, min_effect: float, delta: float) -> None:
        self._record, self._min_effect, self._delta = record, min_effect, delta
        self.hits = self.small = Hits.join([])
        # A last entry takes the padding of factor tables.
        self._relevance, self._counted = np.zeros((2, record.num_qubits + 1))
        self.relevance = self._relevance[:-1]

    def add_terms(self, hits: Hits, margins: np.ndarray) -> None:
        """Take in significant terms, each with the ratio by which it passed its threshold."""
        if not len(margins):
            return
        counts = np.ones(len(margins), bool)
        if self._min_effect:
            ceilings = abs(hits.sums) + np.sqrt(2 * level(1, self._delta) * hits.matches)
            raw = independent_tally(np.minimum(ceilings, hits.matches), hits.matches)
            counts = calibrate(self._record, hits.factors, raw)[0] >= self._min_effect
            self.small = _strongest(self.small, hits.take(~counts))
        self.hits = _strongest(self.hits, hits.take(counts))
        for columns in hits.factors.T // 3:
            np.maximum.at(self._relevance, columns, margins)
            np.maximum.at(self._counted, columns, margins * counts)

    def add_pooled(self, columns: list[int], margins: np.ndarray) -> None:
        """Take in pooled tests. They cannot tell terms' sizes, so ``min_effect`` overrules them."""
        for scores in [self._relevance] if self._min_effect else [self._relevance, self._counted]:
            scores[columns] = np.maximum(scores[columns], margins)

    def found(self, among: list[int]) -> list[int]:
        """Those of the columns for which there is evidence, the strongest first."""
        columns = np.array(among, int)[self._counted[among] > 1]
        return columns[np.argsort(-self._counted[columns], kind="stable")].tolist()


def _strongest(old: Hits, new: Hits) -> Hits:
    if len(new.sums) > MAX_TERMS:  # Cheaper than the full sort.
        new = new.take(new.z_scores >= np.partition(new.z_scores, -MAX_TERMS)[-MAX_TERMS])
    if len(old.sums) == MAX_TERMS:
        new = new.take(new.z_scores >= old.z_scores[-1])
    return Hits.join([old, new]).take(slice(MAX_TERMS)) if len(new.sums) else old
