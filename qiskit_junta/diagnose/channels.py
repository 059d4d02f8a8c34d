"""A channel's rotations and infidelities, or how they have changed between two records."""

from collections.abc import Sequence
from typing import NamedTuple

from ..data.records import ChannelShadow
from ..search.steps import WorkBudget
from ..tally.readout import dead_qubits
from .angles import Run
from .coherent import CoherentErrors, find_coherent_errors
from .gates import GateError, Site, gate_changes, gate_errors, sites_of
from .ideal import Ideal
from .rotations import rotations_about


class ChannelErrors(NamedTuple):
    """The coherent errors, and each site's infidelity, the worst first."""

    coherent: CoherentErrors
    gates: list[GateError]


def usable_outputs(ideal: Ideal, *records: ChannelShadow) -> list[int]:
    """The outputs that have rotations and infidelities."""
    return sorted(set(ideal.unitary_outputs).difference(*map(dead_qubits, records)))


def channel_errors(
    record: ChannelShadow, ideal: Ideal, delta: float, budget: WorkBudget
) -> ChannelErrors:
    """Against the ideal circuit."""
    sites = sites_of(ideal, usable_outputs(ideal, record))
    found = find_coherent_errors(record, ideal, list(sites), delta, budget)
    gates = gate_errors(record, ideal, found.corrected, sites, found.small, found.pulse_errors)
    return ChannelErrors(found, gates)


def channel_changes(
    record: ChannelShadow, earlier: ChannelShadow, ideal: Ideal, delta: float, budget: WorkBudget
) -> ChannelErrors:
    """The record's errors less those of an earlier one, of the same ideal circuit."""
    sites = sites_of(ideal, usable_outputs(ideal, record, earlier))
    before = find_coherent_errors(earlier, ideal, list(sites), delta, budget)
    found = find_coherent_errors(record, ideal, list(sites), delta, budget, (earlier, before))
    runs = Run(record, found.corrected), Run(earlier, before.corrected)
    return ChannelErrors(found, gate_changes(*(_gates(run, ideal, sites, found) for run in runs)))


def _gates(
    run: Run, ideal: Ideal, sites: dict[Site, str], changes: CoherentErrors
) -> Sequence[GateError]:
    """One run's infidelities, with the parts that are due to the rotations that have changed."""
    small = rotations_about([run], [change.generator for change in changes.small])
    pulses = [
        own
        for own, change in zip(small, changes.small, strict=True)
        if change in changes.pulse_errors
    ]
    return gate_errors(run.record, ideal, run.ideal, sites, small, pulses)
