"""Every Pauli up to a given weight, tested against zero."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..common.checks import check_count, check_fraction
from ..data.record import Record, expect
from ..data.records import Samples, Shadow
from .spectrum import PauliSpectrum
from .sweep import MINUTE, Family, Hits, Sweeper
from .terms import calibrate, independent_tally, moments, one_shot_a_group, readout, tally

GROUP_WEIGHT = 2
"""Up to this weight, a record with groups is also tested by ``group_sweep``."""


def scan(
    shadow: Shadow | Samples,
    max_weight: int,
    *,
    delta: float = 0.01,
    executor: Any = None,
    max_work: float = 60 * MINUTE,
) -> PauliSpectrum:
    """Estimate every Pauli of weight 1 to ``max_weight``, and return those that are not zero.

    Args:
        shadow: The record. For ``Samples`` the terms are parities, labelled Z.
        max_weight: The most qubits in one term.
        delta: The chance that any term whose true value is 0 is reported.
        executor: A Dask client to spread the work over; by default, all local cores.
        max_work: Refuse more operations than this. The default is about an hour on two cores.

    >>> shadow = Shadow([[2, 0]] * 100, [[1, 0], [1, 1]] * 50)
    >>> scan(shadow, 2).to_sparse_list()
    [('Z', (0,), -1.0)]
    """
    record = shadow if isinstance(shadow, Samples) else expect(shadow, Shadow)
    max_weight, delta = check_count("max_weight", max_weight), check_fraction("delta", delta)
    sweeper = Sweeper(one_shot_a_group(record), executor)
    live = np.flatnonzero(~readout(record)[2]).tolist()
    weights = range(1, min(max_weight, len(live)) + 1)
    families = [Family(((live, weight),), sweeper.letters) for weight in weights]
    check_work(families, len(sweeper.record), max_work)
    hits = []
    for family in families:
        by_group = record.groups is not None and family.weight <= GROUP_WEIGHT
        limit = level(family.size * (1 + by_group), delta * share(family.weight))
        hits += [block for block, _ in sweeper.sweep(family, limit)]
        hits += group_sweep(record, family, limit) if by_group else []
    return to_spectrum(record, Hits.join(hits))


def group_sweep(record: Record, family: Family, limit: float) -> Iterator[Hits]:
    """The Paulis whose group sums y satisfy (sum y)^2 > 2 * limit * sum y^2.

    This is Hoeffding's test again, on the signs of the sums, which are fair coins for a Pauli on a
    mixed or twirled qubit. It sees weak terms that one shot a group cannot. Each hit is scaled to
    the independent shots that would give the same mean and z-score.
    """
    for candidates, _ in Sweeper(record).sweep(family, limit):
        found = moments(record, candidates.factors)
        scale = found.matches / found.yy
        hits = Hits(candidates.factors, found.sums * scale, found.matches * scale)
        yield hits.take(found.sums**2 > 2 * limit * found.yy)


def share(step: int) -> float:
    """The part of delta for step 1, 2, ... of a search. All parts add up to 1."""
    return 1 / (step * (step + 1))


def level(tests: int, delta: float) -> float:
    """The level at which this many two-sided Hoeffding tests all hold, except with chance delta."""
    return math.log(2 * max(tests, 1)) - math.log(delta)


def check_work(families: list[Family], rows: int, max_work: float) -> None:
    """Refuse a scan that is past the limit."""
    work = 0.0
    for family in families:
        work += family.work(rows)
        if work > max_work:
            raise ValueError(
                f"Scanning up to weight {family.weight} takes {work:.2g} operations (about "
                f"{work / MINUTE:.2g} minutes on two cores), above the limit of {max_work:.2g}. "
                "Lower the weight, or raise max_work."
            )


def to_spectrum(record: Record, hits: Hits) -> PauliSpectrum:
    """Calibrated values of the hits, from all shots of the record."""
    if record.groups is None:
        raw = independent_tally(hits.sums, hits.matches)
    else:
        raw = tally(record, hits.factors)
    values, errors = calibrate(record, hits.factors, raw)
    dead = tuple(record.qubits[column] for column in np.flatnonzero(readout(record)[2]))
    return PauliSpectrum(hits.factors, values, errors, record.qubits, record.num_inputs, dead)
