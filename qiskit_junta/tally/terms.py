"""The sums of signs of given Paulis, and their standard errors."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..common.parallel import thread_map
from ..data.record import Record
from ..kernels.tallies import count_moments
from ..paulis.table import PauliTable
from ..stats.error_bars import Scatter, sign_error, std_error, step_of_mean
from .groups import in_group_order, rare_event_units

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
    return Tally(sums, matches, sign_error(sums, matches))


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
        """Kish's effective number of matching groups: (sum n)^2 / sum n^2."""
        return self.matches**2 / np.maximum(self.nn, 1)

    @property
    def squared_residuals(self) -> np.ndarray:
        """The sum of (y - m n)^2 over the groups, for the mean sign m."""
        means = self.means
        squares = self.yy - 2 * means * self.yn + means**2 * self.nn
        return np.where(squares > 1e-13 * self.yy, squares, 0)  # Less is rounding error.

    @property
    def scatter(self) -> np.ndarray:
        """The cluster-robust variance of the mean sign m, from the G groups that match.

        It is G / (G - 1) * sum (y - m n)^2 / (sum n)^2, and 0 if all groups agree.
        """
        bessel = self.groups / np.maximum(self.groups - 1, 1)
        return bessel * self.squared_residuals / np.maximum(self.matches, 1) ** 2

    def steps(self, record: Record) -> np.ndarray:
        """The rule of three's step: (1 + |m|) / (units + 2), for one more unit opposed to m."""
        return step_of_mean(1 + abs(self.means), rare_event_units(record, self.units, self.matches))

    def tally(self, record: Record) -> Tally:
        """The tally, with the group as the unit. No group varies more than one sign does."""
        if record.groups is None:
            return independent_tally(self.sums, self.matches)
        errors = std_error(Scatter(self.scatter, self.groups - 1), step=self.steps(record))
        errors = np.minimum(errors, sign_error(self.means * self.units, self.units))
        return Tally(self.sums, self.matches, np.where(self.groups > 1, errors, 1))

    def select(self, index: int | slice | np.ndarray | tuple[np.ndarray, ...]) -> "Moments":
        """The moments of some of the Paulis."""
        return Moments(*(field[index] for field in self))


def tally(record: Record, paulis: PauliTable) -> Tally:
    """Count each Pauli's matching shots and sum their signs."""
    return moments(record, paulis).tally(record)


def moments(record: Record, paulis: PauliTable) -> Moments:
    """Each Pauli's moments over the record's groups."""
    record, ends = in_group_order(record)
    factors = np.ascontiguousarray(paulis.factors, np.int32)
    table = np.empty((len(factors), len(Moments._fields)))
    step = max(_WORDS_A_BLOCK // (record.planes.shape[2] + len(ends)), 1)

    def run(start: int) -> None:
        rows = slice(start, start + step)
        count_moments(record.planes, len(record), factors[rows], ends, table[rows])

    list((thread_map if len(factors) > step else map)(run, range(0, len(factors), step)))
    return independent_moments(*table.T[:2]) if record.groups is None else Moments(*table.T)


def independent_moments(sums: np.ndarray, matches: np.ndarray) -> Moments:
    """The moments of shots that are each a group of their own."""
    return Moments(sums, matches, matches, sums, matches, matches)
