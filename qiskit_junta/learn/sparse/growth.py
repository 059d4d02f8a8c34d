"""Growing a list of terms on a known support, from the terms that are already there.

Large terms come in families: they differ in one factor, or are products of each other. So after a
scan of the low weights, only the neighbours of large terms are estimated, whatever their weight.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...data.record import Record
from ...paulis.algebra import fingerprints, is_diagonal
from ...paulis.table import PauliTable
from ...search.driver import Search
from ...search.families import Space
from ...search.steps import Need, Step
from ...search.sweep import Hits, Sweeper
from ...stats.normal_mixture import shrink_by_class
from ...stats.shrinkage import Posterior
from ...tally.readout import calibrate, readout
from ...tally.terms import tally
from ..models.kept_shots import CLEAR
from .neighbours import LEAST_MATCHES, Neighbours

MAX_SEEDS = 50_000
"""How many of the strongest significant terms a model starts from."""


_SCAN_WORK = 1e10  # Operations for the scan of the support: a fifth of a second.
_STRAY_SEEDS = 0.1  # Terms of noise that each weight's scan may let through.
_ROUNDS = 6


@dataclass(frozen=True)
class Pool:
    """The terms that have been estimated.

    Attributes:
        paulis: The terms.
        keys: Their ``fingerprints``.
        estimates: Unbiased, calibrated estimates.
        std_errors: Their standard errors.
        noise: Their variances, and at least what those would be if the term were 0.
    """

    paulis: PauliTable
    keys: np.ndarray
    estimates: np.ndarray
    std_errors: np.ndarray
    noise: np.ndarray

    @classmethod
    def of(cls, record: Record, paulis: PauliTable) -> "Pool":
        """Estimate these terms, and keep those that enough shots match."""
        raw = tally(record, paulis)
        estimates, errors = calibrate(record, paulis, raw)
        if_zero = 1 / (np.maximum(raw.matches, 1) * readout(record).shrinks(paulis) ** 2)
        keys, noise = fingerprints(paulis, record.num_qubits), np.maximum(errors**2, if_zero)
        rows = raw.matches >= LEAST_MATCHES
        return cls(paulis[rows], keys[rows], estimates[rows], errors[rows], noise[rows])

    def __add__(self, other: "Pool") -> "Pool":
        return Pool(
            PauliTable.join([self.paulis, other.paulis]),
            np.append(self.keys, other.keys),
            np.append(self.estimates, other.estimates),
            np.append(self.std_errors, other.std_errors),
            np.append(self.noise, other.noise),
        )


class Squares(NamedTuple):
    """Terms that a model lacks, wholly or in part, and the squared value that it lacks of each."""

    paulis: PauliTable = PauliTable.join([])
    squares: np.ndarray = np.zeros(0)

    def take(self, rows: np.ndarray) -> "Squares":
        """Some of the terms."""
        return Squares(self.paulis[rows], self.squares[rows])

    @classmethod
    def join(cls, parts: Sequence["Squares"]) -> "Squares":
        """The terms of several lists."""
        paulis = PauliTable.join([part.paulis for part in parts])
        return cls(paulis, np.concatenate([part.squares for part in parts]))


class Grown(NamedTuple):
    """The terms estimated from a record, the posterior of each, and their untried neighbours."""

    record: Record
    pool: Pool
    posterior: Posterior
    tail: Squares = Squares()

    @property
    def clear(self) -> np.ndarray:
        """Which terms stand well out of their noise."""
        return self.posterior.means**2 > CLEAR**2 * self.pool.noise


def grow(record: Record, sweeper: Sweeper, support: Space, known: Hits) -> Grown:
    """Estimate and shrink the terms on a support that are likely to be large.

    Args:
        record: The shots to estimate from, which may come in groups.
        sweeper: Scans the independent ones.
        support: Its candidates are the columns that the terms may touch.
        known: Terms on those columns that are already known to be significant.
    """
    seeds = Hits.join([known, *_scan(sweeper, support)])[:MAX_SEEDS]
    pool = Pool.of(record, seeds.paulis)
    grown = Grown(record, pool, Posterior(pool.estimates, pool.noise))
    if not len(pool.keys):
        return grown
    tried = pool.keys
    for _ in range(_ROUNDS):
        neighbours = Neighbours(
            grown.pool.paulis, grown.posterior.means, grown.clear, sweeper, support
        )
        new = neighbours.most_promising(tried)
        tried = np.append(tried, fingerprints(new, record.num_qubits))
        pool += Pool.of(record, new)
        prior_squares = neighbours.prior_squares_of(pool.keys)
        classes = _classes(pool.paulis)
        posterior = shrink_by_class(pool.estimates, pool.noise, prior_squares, classes)
        grown = Grown(record, pool, posterior)
        if not len(new):
            break
    return grown._replace(tail=_tail(grown, neighbours))


def _tail(grown: Grown, neighbours: Neighbours) -> Squares:
    """The squares of the neighbours that were not estimated, by a ratio estimator.

    Each is its prior square times sum(posterior squares) / sum(prior squares). The sums are over
    the heavier half of the estimated terms that are classical if it is, and otherwise not.
    """
    pool, (means, variances) = grown.pool, grown.posterior
    priors = neighbours.prior_squares_of(pool.keys)
    paulis, squares = neighbours.untried(pool.keys)
    ratios = np.zeros(len(paulis))
    for classical in (False, True):
        alike = (is_diagonal(pool.paulis) == classical) & (priors > 0)
        if alike.any():
            heavy = alike & (pool.paulis.weights >= np.median(pool.paulis.weights[alike]))
            ratio = np.sum((means**2 + variances)[heavy]) / priors[heavy].sum()
            ratios[is_diagonal(paulis) == classical] = ratio
    return Squares(paulis, ratios * squares)


def _classes(paulis: PauliTable) -> np.ndarray:
    """Terms share a prior if they have one weight, and are both classical or both not."""
    return 2 * paulis.weights + is_diagonal(paulis)


def _scan(sweeper: Sweeper, support: Space) -> list[Hits]:
    """The significant terms of low weight, until they get too costly or too many."""
    found: list[Hits] = []

    def steps() -> Iterator[Step]:
        density = 0.0
        for stage in support.rising(len(support.candidates), start=0 if support.outputs else 1):
            family = support.family(stage)
            if density * family.size > 2 * MAX_SEEDS:
                return
            yield Step(family, need=Need.BASIC)
            density = len(found[-1]) / family.size

    for hits in Search.over(sweeper, _STRAY_SEEDS, _SCAN_WORK).in_turn(steps()):
        found.append(hits)
    return found
