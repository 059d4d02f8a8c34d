"""Finding the sets of bits that some mechanism flips together, by rising size.

Every subset of such a set is one too. So a set is tested only if all its subsets have passed.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import compress, count, islice

import numpy as np

from ...data.record import split_by
from ...search.driver import Search
from ...search.families import Space, Stage
from ...search.links import measure_links
from ...search.steps import Step
from ...stats.error_bars import RARE_EVENTS
from ...stats.shares import MECHANISMS, step_share
from ...stats.tails import z_threshold
from .marginals import Measured, marginal_rates
from .parities import Parities
from .sets import MAX_BITS, Bits, extensions, subsets_by_size

# The table cells that the candidates of one size may have: this many, and these for each bit.
# A surface code needs about a quarter of those for each bit.
_CELLS, _CELLS_A_BIT = 2**19, 2**11


@dataclass(frozen=True, eq=False)
class Grown:
    """What the search found.

    Attributes:
        sets: Those that passed or are expected, all their subsets, and every single bit.
        totals: For each, the total rate of the mechanisms that flip at least its bits.
        frequent: The bits that read 1 in half of the shots or more, as far as the shots tell.
        impossible: Sets whose own table needs a negative rate, the smallest first.
        checked_size: All candidates up to this size were tested.
        complete: Whether no larger candidate is left.
    """

    sets: list[Bits]
    totals: Measured
    frequent: list[int]
    impossible: list[Bits]
    checked_size: int
    complete: bool


def grow(search: Search, parities: Parities, expected: Iterable[Bits]) -> Grown:
    """Test pairs by Fisher's exact test, and larger sets by their total rate."""
    singles: list[Bits] = [(bit,) for bit in range(parities.num_bits)]
    means = parities.means(singles)
    is_rare = means > RARE_EVENTS * np.sqrt((1 - means**2) / parities.shots)
    known = subsets_by_size([*expected, *singles])
    found = _Levels(parities, search.delta)
    found.add(singles, [])

    candidates = _linked_pairs(search, parities.strata, np.flatnonzero(is_rare).tolist())
    for size in count(2):
        most = most_candidates(size, parities.num_bits)
        new = list(islice((bits for bits in candidates if bits not in known[size]), most + 1))
        if not (new or known[size]):
            break
        if len(new) > most:
            found.checked_size = min(found.checked_size, size - 1)
        kept = found.add(sorted(known[size]), sorted(new[:most]))
        candidates = extensions(kept if found.checked_size >= size else ())
    return Grown(
        sets=found.sets,
        totals=Measured(np.array(found.rates), np.array(found.variances), parities.shots),
        frequent=np.flatnonzero(~is_rare).tolist(),
        impossible=list(dict.fromkeys(found.impossible)),
        checked_size=min(found.checked_size, size - 1),
        complete=found.checked_size >= size,
    )


def most_candidates(size: int, num_bits: int) -> int:
    """How many new sets of one size may be tested."""
    return (_CELLS + _CELLS_A_BIT * num_bits) >> size if size <= MAX_BITS else 0


def _linked_pairs(search: Search, strata: np.ndarray, columns: list[int]) -> Iterator[Bits]:
    """The pairs of these columns that are not independent within the strata."""
    record = search.independent
    runs = split_by(record, strata)
    apart = np.arange(record.num_qubits)
    family = replace(Space.of(record), candidates=columns).family(Stage(0, 0, 2))
    scan = search.scan(Step(family, MECHANISMS.pairs, clusters=apart))
    for hits in scan:
        links = measure_links(runs, hits.paulis, apart, scan.exponent)
        yield from map(tuple, np.sort(links.paulis.columns, axis=1).tolist())


class _Levels:
    """The sets that are kept, size by size."""

    def __init__(self, parities: Parities, delta: float) -> None:
        self._parities, self._delta = parities, delta
        self.sets: list[Bits] = []
        self.rates: list[float] = []
        self.variances: list[float] = []
        self.impossible: list[Bits] = []
        self.checked_size = MAX_BITS + 1

    def add(self, known: list[Bits], new: list[Bits]) -> list[Bits]:
        """Keep the known sets of one size, and the new ones that pass. Gives those."""
        sets = known + new
        if not sets:
            return []
        size = len(sets[0])
        tables = marginal_rates(self._parities.of_subsets(sets), self._parities.shots)
        scores = tables.z_scores(0)
        if size > 1:
            self._note_negative(sets, scores)
        if size > 2:
            share = MECHANISMS.larger_sets * step_share(size - 2)
            least = z_threshold(len(new), self._delta * share)
        else:  # A new pair has passed Fisher's test. If its bits avoid each other, no model fits.
            least = 0.0
            self.impossible += compress(new, scores[len(known) :, -1] < 0)
        rows = np.flatnonzero((np.arange(len(sets)) < len(known)) | (scores[:, -1] > least))
        kept = [sets[row] for row in rows]
        self.sets += kept
        self.rates += tables.rates[rows, -1].tolist()
        self.variances += tables.variances[rows, -1].tolist()
        return kept

    def _note_negative(self, sets: list[Bits], scores: np.ndarray) -> None:
        """Independent mechanisms give no negative rate on any bits, whichever were found."""
        share = MECHANISMS.negative_rates * step_share(len(sets[0]) - 1)
        threshold = z_threshold(scores.size, self._delta * share)
        self.impossible += compress(sets, scores.min(axis=1) < -threshold)
