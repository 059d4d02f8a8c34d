"""Every Pauli up to a given weight, tested against zero."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from ..common.checks import check_count, check_fraction
from ..data.origin import origin_rows
from ..data.record import Record, expect
from ..data.records import ChannelShadow, Samples, Shadow
from ..paulis.spectrum import PauliSpectrum
from ..stats.tails import delta_fraction, tail_exponent
from ..tally.groups import one_shot_a_group
from ..tally.readout import dead_qubits
from ..tally.terms import Moments, calibrate, independent_tally, moments, tally
from .families import MINUTE, Family, Space, check_work
from .sweep import Hits, Sweeper

if TYPE_CHECKING:
    from dask.distributed import Client

GROUP_WEIGHT = 2
"""Up to this weight, a record with groups is also tested by ``group_sweep``, which is slower."""

_STAKES = 0.95 / 2.0 ** np.arange(8)  # The best is near sqrt(2 exponent / sum y^2).


def scan(
    shadow: Shadow | ChannelShadow | Samples,
    max_weight: int,
    *,
    delta: float = 0.01,
    executor: "Client | None" = None,
    max_work: float = 60 * MINUTE,
) -> PauliSpectrum:
    """Estimate every Pauli of weight 1 to ``max_weight``, and return those that are not zero.

    Args:
        shadow: The record. For ``Samples`` the terms are parities, labelled Z. For a channel
            they are those of its Choi state that touch an output; the others are 0.
        max_weight: The most qubits in one term, counting a channel's inputs and outputs.
        delta: The chance that any term whose true value is 0 is reported.
        executor: A Dask client to spread the work over; by default, all local cores.
        max_work: Refuse more operations than this. The default is about an hour on two cores.

    >>> shadow = Shadow([[2, 0]] * 100, [[1, 0], [1, 1]] * 50)
    >>> scan(shadow, 2).to_sparse_list()
    [('Z', (0,), -1.0)]
    """
    record = shadow if isinstance(shadow, Samples | ChannelShadow) else expect(shadow, Shadow)
    max_weight, delta = check_count("max_weight", max_weight), check_fraction("delta", delta)
    sweeper, space = Sweeper(one_shot_a_group(record), executor), Space.of(record)
    stages = space.rising(max_weight, start=0 if space.outputs else 1)
    families = [space.family(stage) for stage in stages if sum(stage) <= max_weight]
    check_work(families, len(sweeper.record), max_work)
    hits = []
    for family in families:
        by_group = record.groups is not None and family.weight <= GROUP_WEIGHT
        tests = sum(other.size for other in families if other.weight == family.weight)
        tests *= 2 if by_group else 1
        exponent = tail_exponent(tests, delta * delta_fraction(family.weight))
        hits += [block.hits for block in sweeper.sweep(family, exponent)]
        if by_group:
            hits += group_sweep(record, family, exponent)
    return to_spectrum(record, Hits.join(hits))


def group_sweep(record: Record, family: Family, exponent: float) -> Iterator[Hits]:
    """The Paulis that are significant by the sums of their groups, which show weaker terms.

    Let y be a group's sum of signs over the largest group's size, so that |y| <= 1. If the Pauli's
    value is 0, the product of 1 + s y over the groups has mean 1 however skewed y is, so it is
    seldom large. It is tried at a few stakes s, of either sign.

    Each hit is scaled to the independent shots that would give the same mean and p-value.
    """
    largest = np.bincount(record.group_numbers()).max()
    for block in Sweeper(record).sweep(family, exponent):
        found = moments(record, block.hits.paulis)
        evidence = _log_winnings(found, largest) - math.log(len(_STAKES))
        means = found.sums / found.matches
        matches = 2 * evidence / means**2
        yield Hits(block.hits.paulis, means * matches, matches)[evidence > exponent]


def _log_winnings(found: Moments, largest: int) -> np.ndarray:
    """At least the logarithm of that product, at the best stake, from the moments of y alone.

    For y >= -m, ln(1 + s y) >= s y - c y^2, with the c that makes them equal at -m. And no group
    lies further on the wrong side of 0 than the root of all squared residuals.
    """
    means = found.sums / found.matches
    residuals = found.yy - 2 * means * found.yn + means**2 * found.nn
    worst = (np.sqrt(residuals.clip(0)) / largest).clip(0.01, 1)[:, None]
    curvatures = (-np.log1p(-_STAKES * worst) - _STAKES * worst) / worst**2
    gains = np.outer(abs(found.sums) / largest, _STAKES)
    return (gains - curvatures * found.yy[:, None] / largest**2).max(axis=1)


def to_spectrum(record: Record, hits: Hits) -> PauliSpectrum:
    """Calibrated values of the hits, from all shots of the record."""
    if record.groups is None:
        raw = independent_tally(hits.sums, hits.matches)
    else:
        raw = tally(record, hits.paulis)
    values, errors = calibrate(record, hits.paulis, raw)
    dead, origin = dead_qubits(record), tuple(origin_rows(record.provenance))
    return PauliSpectrum(
        hits.paulis, values, errors, record.qubits, record.num_inputs, dead, origin
    )
