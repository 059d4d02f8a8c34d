"""Estimates of given Paulis."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..common.jit import kernel
from ..common.parallel import thread_map
from ..data.record import Record
from ..kernels.popcount import popcount
from ..paulis.table import PauliTable
from .readout import readout

IMAGINED_EVENTS = 3
"""Error bars allow for this many rare events more than were seen.

An event that is due 3 times is missed altogether in 5% of runs. With 3, intervals cover about 95%
at every rate; with 1 they fall to 86%.
"""
_LEAST_FREEDOM = 4  # With fewer groups, the imagined events already make the bar wide enough.
_WORDS_A_BLOCK = 2**22  # A few milliseconds of work for one thread.


@dataclass(frozen=True)
class Tally:
    """Raw statistics of some Paulis, before calibration.

    Attributes:
        sums: The sum of the signs of the matching shots.
        matches: How many shots match.
        std_errors: The standard error of ``sums / matches``, with the group as the unit. It is 1
            where the data say nothing.
    """

    sums: np.ndarray
    matches: np.ndarray
    std_errors: np.ndarray

    @property
    def means(self) -> np.ndarray:
        """The mean sign, or 0 where no shot matches."""
        return self.sums / np.where(self.matches > 0, self.matches, 1)


def independent_tally(sums: np.ndarray, matches: np.ndarray) -> Tally:
    """The tally of independent shots."""
    return Tally(sums, matches, np.sqrt(_sign_variance(sums, matches)))


def _sign_variance(sums: np.ndarray, count: np.ndarray) -> np.ndarray:
    """The variance of a mean of independent signs, with imagined ones of both kinds."""
    return (1 - (sums / (count + 2 * IMAGINED_EVENTS)) ** 2) / np.maximum(count - 1, 1)


def unseen_variance(jump: np.ndarray | float, groups: np.ndarray | float) -> np.ndarray:
    """The allowance for a rare kind of group, ``jump`` away from the mean, that did not show."""
    return IMAGINED_EVENTS * np.square(jump / (groups + 2))


class Moments(NamedTuple):
    """Sums over groups, of a group's sum of signs y and its matches n. A lone shot is a group."""

    sums: np.ndarray
    matches: np.ndarray
    yy: np.ndarray
    yn: np.ndarray
    nn: np.ndarray
    groups: np.ndarray

    @property
    def means(self) -> np.ndarray:
        """The mean sign, or 0 where no shot matches."""
        return self.sums / np.maximum(self.matches, 1)

    @property
    def units(self) -> np.ndarray:
        """How many groups of equal size the matching groups are worth."""
        return self.matches**2 / np.maximum(self.nn, 1)

    @property
    def scatter(self) -> np.ndarray:
        """The variance of the mean sign that the groups' residuals show: 0 if they all agree."""
        means = self.means
        squares = self.yy - 2 * means * self.yn + means**2 * self.nn
        squares[squares <= 1e-13 * self.yy] = 0  # Rounding error.
        unbiasing = self.groups / np.maximum(self.groups - 1, 1)
        return unbiasing * squares / np.maximum(self.matches, 1) ** 2

    @property
    def least_variance(self) -> np.ndarray:
        """What a variance is taken to be when all groups agree, as they may well do by chance."""
        return unseen_variance(1 + abs(self.means), self.units).clip(max=1)

    def tally(self, grouped: bool) -> Tally:
        """The tally of independent or of grouped shots."""
        if not grouped:
            return independent_tally(self.sums, self.matches)
        variance = self.scatter * student(self.groups) ** 2 + self.least_variance
        one_shot_each = _sign_variance(self.means * self.units, self.units)  # The worst case.
        variance = np.where(self.groups > 1, np.minimum(variance, one_shot_each), 1)
        return Tally(self.sums, self.matches, np.sqrt(variance))

    def select(self, index: slice | np.ndarray | tuple[np.ndarray, ...]) -> "Moments":
        """The moments of some of the Paulis."""
        return Moments(*(field[index] for field in self))


def student(groups: np.ndarray, peak: np.ndarray | float = 0) -> np.ndarray:
    """How much to widen an error bar from few groups, so that 1.96 of them still cover 95%.

    ``peak`` is sum r^4 / (sum r^2)^2 over the groups' residuals. It is large when a few groups make
    most of the scatter, which then has fewer degrees of freedom (Satterthwaite).
    """
    from scipy.special import stdtrit

    groups = np.maximum(groups, 2)
    freedom = 2 / np.maximum(peak - 1 / groups, 2 / (groups - 1))
    distinct, index = np.unique(freedom.round().clip(_LEAST_FREEDOM), return_inverse=True)
    return (stdtrit(distinct, 0.975) / 1.959964)[index]


def widened_variance(errors: np.ndarray) -> float:
    """The variance of a total, from each independent unit's part of its error."""
    squares = np.square(errors)
    total = float(squares.sum())
    if not total:
        return 0.0
    peak = np.square(squares / total).sum()
    return total * float(student(np.array([np.count_nonzero(squares)]), peak)[0]) ** 2


def tally(record: Record, paulis: PauliTable) -> Tally:
    """Count each Pauli's matching shots and sum their signs."""
    return moments(record, paulis).tally(record.groups is not None)


def moments(record: Record, paulis: PauliTable) -> Moments:
    """Each Pauli's moments over the record's groups."""
    record, ends = in_group_order(record)
    factors = np.ascontiguousarray(paulis.factors, np.int32)
    table = np.empty((len(factors), len(Moments._fields)))
    step = max(_WORDS_A_BLOCK // (record.planes.shape[2] + len(ends)), 1)

    def run(start: int) -> None:
        rows = slice(start, start + step)
        _moments(record.planes, len(record), factors[rows], ends, table[rows])

    list((thread_map if len(factors) > step else map)(run, range(0, len(factors), step)))
    return independent_moments(*table.T[:2]) if record.groups is None else Moments(*table.T)


def independent_moments(sums: np.ndarray, matches: np.ndarray) -> Moments:
    """The moments of shots that are each a group of their own."""
    return Moments(sums, matches, matches, sums, matches, matches)


def independent_units(record: Record) -> float:
    """How many independent shots the record is worth at least: (sum n)^2 / sum n^2 over groups."""
    if record.groups is None:
        return len(record)
    return len(record) ** 2 / (np.bincount(record.group_numbers()) ** 2.0).sum()


def in_group_order(record: Record) -> tuple[Record, np.ndarray]:
    """The record with each group's shots adjacent, and where each group ends."""
    if record.groups is None:
        return record, np.zeros(0, np.int64)
    if (np.diff(record.groups) < 0).any():
        record = record[np.argsort(record.groups, kind="stable")]
    return record, np.append(np.flatnonzero(np.diff(np.asarray(record.groups))) + 1, len(record))


def calibrate(record: Record, paulis: PauliTable, raw: Tally) -> tuple[np.ndarray, np.ndarray]:
    """Values and standard errors with the readout undone. No Pauli may touch a dead column."""
    if record.calibration is None:
        return raw.means, raw.std_errors
    columns = readout(record)
    shrinks = columns.shrinks(paulis)
    spread = columns.shrink_errors(paulis)
    return raw.means / shrinks, np.hypot(raw.std_errors, raw.means * spread) / shrinks


@kernel
def match(
    planes: np.ndarray, rows: int, pauli: np.ndarray, mask: np.ndarray, odd: np.ndarray
) -> None:
    """Set ``mask`` at the shots that match one row of factors, and ``odd`` where its sign is -1.

    One vectorised pass over the words for each factor.
    """
    words, last = len(mask), planes.shape[1] - 1
    for w in range(words):
        mask[w] = ~np.uint64(0) if w < rows // 64 else np.uint64(0)
        odd[w] = 0
    if rows % 64:
        mask[rows // 64] = (np.uint64(1) << np.uint64(rows % 64)) - np.uint64(1)
    for factor in pauli:
        if factor < 0:
            continue
        column, basis = factor // 3, factor % 3
        for w in range(words):
            odd[w] ^= planes[column, last, w]
        if basis < 2:
            for w in range(words):
                mask[w] &= planes[column, basis, w]
        elif last:
            for w in range(words):
                mask[w] &= ~(planes[column, 0, w] | planes[column, 1, w])
    for w in range(words):
        odd[w] &= mask[w]


@kernel
def _moments(
    planes: np.ndarray, rows: int, factors: np.ndarray, ends: np.ndarray, out: np.ndarray
) -> None:
    """Write each Pauli's ``Moments``. Costs O(weight * words + groups) a Pauli."""
    words = planes.shape[2]
    mask, odd = np.empty(words, np.uint64), np.empty(words, np.uint64)
    for term in range(len(factors)):
        match(planes, rows, factors[term], mask, odd)
        matches = minus = 0
        for w in range(words):
            matches += popcount(mask[w])
            minus += popcount(odd[w])
        yy = yn = nn = groups = 0.0
        start = 0
        for end in ends:
            n = y = 0
            while start < end:
                length = min(end - start, 64 - start % 64)
                window = ~np.uint64(0) >> np.uint64(64 - length) << np.uint64(start % 64)
                n += popcount(mask[start // 64] & window)
                y -= 2 * popcount(odd[start // 64] & window)
                start += length
            y += n
            yy, yn, nn, groups = yy + y * y, yn + y * n, nn + n * n, groups + (n > 0)
        out[term, 0], out[term, 1] = matches - 2 * minus, matches
        out[term, 2], out[term, 3], out[term, 4], out[term, 5] = yy, yn, nn, groups
