"""What a search for a junta has found so far."""

from collections.abc import Sequence

import numpy as np

from ...data.record import Record
from ...stats.tails import tail_exponent
from ...tally.readout import calibrate
from ...tally.terms import independent_tally
from ..sweep import Hits

MAX_TERMS = 100_000
"""How many of the strongest terms are kept. Every term still counts towards ``found``."""


class Evidence:
    """Significant terms and the columns that they implicate.

    A test's *margin* is its z-score over its threshold, so that above 1 is significant.

    Attributes:
        hits: The strongest terms that count.
        small: The strongest terms that are confidently below ``min_effect``.
        relevance: Each column's best margin.
    """

    def __init__(self, record: Record, min_effect: float, delta: float) -> None:
        self._record, self._min_effect, self._delta = record, min_effect, delta
        self.hits = self.small = Hits.join([])
        self.relevance = np.zeros(record.num_qubits)
        self._counted = np.zeros(record.num_qubits)  # The same, without the small terms.

    def add_terms(self, hits: Hits, margins: np.ndarray) -> None:
        """Take in significant terms."""
        if not len(hits):
            return
        counts = np.ones(len(hits), bool)
        if self._min_effect:
            counts = self._upper_limits(hits) >= self._min_effect
            self.small = _strongest(self.small, hits[~counts])
        self.hits = _strongest(self.hits, hits[counts])
        for best, scores in ((self.relevance, margins), (self._counted, margins * counts)):
            np.maximum(best, hits.paulis.column_maxima(scores, len(best)), out=best)

    def add_pooled(self, columns: list[int], margins: np.ndarray) -> None:
        """Take in pooled tests. They cannot tell terms' sizes, so ``min_effect`` overrules them."""
        self.relevance[columns] = np.maximum(self.relevance[columns], margins)
        if not self._min_effect:
            self._counted[columns] = np.maximum(self._counted[columns], margins)

    def found(self, among: Sequence[int]) -> tuple[int, ...]:
        """Those of the columns for which there is evidence, the strongest first."""
        candidates = np.array(among, int)
        columns = candidates[self._counted[candidates] > 1]
        return tuple(columns[np.argsort(-self._counted[columns], kind="stable")].tolist())

    def _upper_limits(self, hits: Hits) -> np.ndarray:
        """Hoeffding's upper limit on each size: |mean| + sqrt(2 L / matches), calibrated."""
        sums = abs(hits.sums) + np.sqrt(2 * tail_exponent(1, self._delta) * hits.matches)
        raw = independent_tally(np.minimum(sums, hits.matches), hits.matches)
        limits, _ = calibrate(self._record, hits.paulis, raw)
        return limits


def _strongest(old: Hits, new: Hits) -> Hits:
    if len(new) > MAX_TERMS:  # Cheaper than the full sort.
        new = new[new.z_scores >= np.partition(new.z_scores, -MAX_TERMS)[-MAX_TERMS]]
    if len(old) == MAX_TERMS:
        new = new[new.z_scores >= old.z_scores[-1]]
    return Hits.join([old, new])[:MAX_TERMS] if len(new) else old
