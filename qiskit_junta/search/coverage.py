"""How large a term had to be for a search to see it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..data.record import Record
from ..io.results import Stored
from ..paulis.spectrum import PauliSpectrum
from ..paulis.table import LETTERS
from ..tally.readout import readout
from ..tally.terms import tally
from .families import Stage
from .steps import Scanned
from .sweep import Sweeper

_SURE = 2.33  # Standard errors: a term "would have shown" if it does in 99 records of 100.


@dataclass(frozen=True)
class Coverage(Stored):
    """What the scan of one weight would have shown. A size is a Pauli's value or a covariance.

    Attributes:
        weight: The factors of a term; for a channel, those on inputs.
        any_above: Every term above this size would have shown. ``None`` if no size is enough.
        most_above: The same for a term that is measured as often as most measured ones.
        never_measured: A term that no snapshot matches, if one was met.
        screened: Whether only a part of the shots was scanned, for lack of work.
    """

    weight: int
    any_above: float | None
    most_above: float | None
    never_measured: str | None
    screened: bool

    stored_fields = ("weight", "any_above", "most_above", "never_measured", "screened")


def coverage(sweeper: Sweeper, scans: Mapping[Stage, Scanned]) -> tuple[Coverage, ...]:
    """For each weight, the coverage of its heaviest stage, which has the fewest matches."""
    heaviest = {stage.outside: stage for stage in sorted(scans) if not stage.inside}
    return tuple(_cover(sweeper, stage, scans[stage]) for _, stage in sorted(heaviest.items()))


def unmeasured_bases(record: Record) -> tuple[str, ...]:
    """For each column, the bases that the plan never uses, such as "XY" for a classical input."""
    sweeper, design = Sweeper(record), record.design
    letters = np.array([LETTERS[basis] for basis in sweeper.alphabet.bases])
    return tuple(
        "" if matches.all() or design.is_uniform([column]) else "".join(letters[matches == 0])
        for column, matches in enumerate(sweeper.one_body.matches)
    )


def _usual_matches(sweeper: Sweeper, stage: Stage) -> float:
    """The part of the shots that match a usual term, of those whose factors are measured at all."""
    record = sweeper.record
    split = record.num_inputs or record.num_qubits
    shares = np.split(sweeper.one_body.matches / len(record), [split])
    parts = zip(shares, (stage.outside, stage.outputs), strict=True)
    return math.prod(np.median(part[part > 0]) ** count for part, count in parts if count)


def _cover(sweeper: Sweeper, stage: Stage, scan: Scanned) -> Coverage:
    record, columns, factors = sweeper.record, readout(sweeper.record), sum(stage)
    shrinks = np.sort(columns.factors[columns.live])

    def visible(matches: float, shrink: float) -> float | None:
        in_all_shots = matches * len(record) / scan.shots
        passes = (matches, scan.screen_exponent), (in_all_shots, scan.exponent)
        size = max(_least_visible(*test) for test in passes) / shrink
        return float(size) if size <= 1 else None

    never_measured = None
    if not scan.fewest_matches and not tally(record, scan.rarest).matches.any():
        unknown = np.zeros(1)
        named = PauliSpectrum(scan.rarest, unknown, unknown, record.qubits, record.num_inputs)
        never_measured = named[0].name
    return Coverage(
        weight=stage.outside,
        any_above=visible(scan.fewest_matches, shrinks[:factors].prod()),
        most_above=visible(
            scan.shots * _usual_matches(sweeper, stage), np.median(shrinks) ** factors
        ),
        never_measured=never_measured,
        screened=scan.shots < len(record),
    )


def _least_visible(matches: float, exponent: float) -> float:
    """The least value e that a test of N matches shows in 99 records of 100: a power calculation.

    In the normal approximation, it solves e sqrt(N) - 2.33 sqrt(1 - e^2) = sqrt(2 exponent).
    """
    threshold = math.sqrt(2 * exponent)
    if matches <= threshold**2:
        return math.inf
    total = matches + _SURE**2
    return (threshold * math.sqrt(matches) + _SURE * math.sqrt(total - threshold**2)) / total
