"""Every Pauli up to a given weight, tested against zero."""

from dataclasses import replace
from typing import TYPE_CHECKING

from ..common.checks import check_count, check_fraction
from ..data.origin import origin_rows
from ..data.record import Record, expect
from ..data.records import ChannelShadow, Samples, Shadow
from ..paulis.spectrum import PauliSpectrum
from ..stats.shares import step_share
from ..tally.consistency import data_rows
from ..tally.readout import calibrate, dead_qubits
from ..tally.terms import independent_tally, tally
from .driver import Search
from .families import MINUTE, Space, check_work
from .group_test import GROUP_WEIGHT
from .steps import Step
from .sweep import Hits

if TYPE_CHECKING:
    from dask.distributed import Client


def scan(
    record: Shadow | ChannelShadow | Samples,
    max_weight: int,
    *,
    delta: float = 0.01,
    executor: "Client | None" = None,
    max_work: float = 60 * MINUTE,
) -> PauliSpectrum:
    """Estimate every Pauli of weight 1 to ``max_weight``, and return those that are not zero.

    Args:
        record: The record. For ``Samples`` the terms are parities, labelled Z. For a channel
            they are those of its Choi state that touch an output; the others are 0.
        max_weight: The most qubits in one term, counting a channel's inputs and outputs.
        delta: The chance that any term whose true value is 0 is reported.
        executor: A Dask client to spread the work over; by default, all local cores.
        max_work: Refuse more operations than this. The default is about an hour on two cores.

    >>> shadow = Shadow([[2, 0]] * 100, [[1, 0], [1, 1]] * 50)
    >>> scan(shadow, 2).to_sparse_list()
    [('Z', (0,), -1.0)]
    """
    record = record if isinstance(record, Samples | ChannelShadow) else expect(record, Shadow)
    max_weight, delta = check_count("max_weight", max_weight), check_fraction("delta", delta)
    search, space = Search.of(record, delta, executor=executor), Space.of(record)
    stages = space.rising(max_weight, start=0 if space.outputs else 1)
    families = [space.family(stage) for stage in stages if sum(stage) <= max_weight]
    check_work(families, len(search.independent), max_work)
    steps = (
        Step(
            family,
            step_share(family.weight),
            num_tests=sum(other.size for other in families if other.weight == family.weight),
            by_group=family.weight <= GROUP_WEIGHT,
        )
        for family in families
    )
    found = to_spectrum(search.record, Hits.join(list(search.in_turn(steps))))
    return replace(found, origin=data_rows(record, delta))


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
