"""All coherent errors of a channel, as the angles of one exponent: exp(-i sum of angle * P / 2).

Large errors are found first, and added to the ideal circuit. Small rotations are sought after it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..data.records import ChannelShadow
from ..paulis.propagation import TooDeep
from ..search.steps import WorkBudget
from ..stats.shares import COMPARISON
from ..stats.tails import z_threshold
from .angles import Run, angles
from .exponent import linking_rotations
from .gates import Site, large_losses
from .ideal import Ideal, Pauli
from .pulses import explained_by_pulses
from .rotations import Rotation, find_rotations
from .unitaries import UnitaryError, find_unitaries
from .unresolved import scrambled_outputs

_LARGE_ANGLE = math.pi / 4  # Past this, a rotation hides half the signal of those on its qubits.


@dataclass(frozen=True)
class CoherentErrors:
    """What a search for coherent errors found.

    Attributes:
        corrected: The circuit, followed by the large errors.
        small: The significant rotations that remain after it.
        rotations: Large and small, as parts of one exponent. None touches an unresolved output.
        pulse_errors: Those of them that one-qubit pulses around the circuit would explain.
        unresolved: The outputs whose coherent error is too large or too wide to be given angles.
        resolution: The angle at which a typical rotation starts to show, or pi.
    """

    corrected: Ideal
    small: list[Rotation]
    rotations: list[Rotation]
    pulse_errors: list[Rotation]
    unresolved: set[int]
    resolution: float


def find_coherent_errors(
    record: ChannelShadow,
    ideal: Ideal,
    sites: Sequence[Site],
    delta: float,
    budget: WorkBudget,
    earlier: tuple[ChannelShadow, CoherentErrors] | None = None,
) -> CoherentErrors:
    """The errors on these sites; or how they have changed since an earlier record and its own."""
    qubits = sorted(set().union(*sites))
    baseline = [Run(earlier[0], earlier[1].corrected)] if earlier else []
    start = baseline[0].ideal if baseline else ideal
    losses = large_losses(record, start, qubits)
    cut = z_threshold(9 * len(qubits) ** 2, COMPARISON.unitaries * delta)
    large = find_unitaries(Run(record, start), list(losses), cut, baseline)
    fitted = [r for error in large for r in error.angles if _is_significant(r, cut)]
    corrected = start.followed_by({error.qubits: error.matrix for error in large})

    # Large rotations that share qubits cannot be fitted pair by pair. If they commute, they can be
    # added to the circuit in any order, and each one that is added uncovers its neighbours.
    chain: list[Rotation] = []
    while True:
        runs = [Run(record, corrected), *baseline]
        small, resolution = find_rotations(runs, qubits, delta, budget.main)
        small = [r for r in small if not any(set(r.qubits) <= set(e.qubits) for e in large)]
        small = [r for r in small if r.generator not in {link.generator for link in chain}]
        links = [r for r in small if abs(r.angle) > _LARGE_ANGLE]
        links = [r for r in links if all(map(r.commutes_with, fitted + chain + links))]
        longer = _followed_by_all(corrected, links)
        if longer is corrected:
            break
        chain, corrected = chain + links, longer

    too_large = chain + [r for r in small if abs(r.angle) > _LARGE_ANGLE]
    clashes = [(a, b) for a in too_large for b in fitted + small if not a.commutes_with(b)]
    unresolved = {qubit for a, b in clashes for qubit in a.qubits + b.qubits}
    left = losses if corrected is start else large_losses(record, corrected, list(losses))
    known = small + (earlier[1].small if earlier else [])
    share = COMPARISON.unresolved * delta
    unresolved |= scrambled_outputs(record, corrected, left, known, share, budget.spare)
    unresolved |= earlier[1].unresolved if earlier else set()

    apart = [r for r in small if not _links_large(r.qubits, large)]
    rotations = [*fitted, *_refined(runs, chain), *_beside_large(runs, large, small, cut), *apart]
    apart = [r for r in apart if unresolved.isdisjoint(r.qubits)]
    return CoherentErrors(
        corrected=corrected,
        small=small,
        rotations=[r for r in rotations if unresolved.isdisjoint(r.qubits)],
        pulse_errors=explained_by_pulses(runs, ideal, apart, sites, COMPARISON.pulses * delta),
        unresolved=unresolved,
        resolution=resolution,
    )


def one_rotation(run: Run, generator: Pauli, nearby: Sequence[int], delta: float) -> Rotation:
    """One angle of the exponent, allowing for large errors on the nearby outputs."""
    cut = z_threshold(9 * len(nearby) ** 2, delta)
    large = find_unitaries(run, list(large_losses(*run, nearby)), cut)
    runs = [Run(run.record, run.ideal.followed_by({e.qubits: e.matrix for e in large}))]
    qubits = tuple(dict(generator))
    known = [rotation for error in large for rotation in error.angles]
    if _links_large(qubits, large):
        known = linking_rotations(runs, large, qubits)
    for rotation in known:
        if rotation.generator == generator:
            return rotation
    found = angles(runs, [generator])
    return Rotation.about(generator, found.values.item(), found.std_errors.item())


def _is_significant(rotation: Rotation, cut: float) -> bool:
    return abs(rotation.angle) > cut * rotation.std_error


def _links_large(qubits: tuple[int, ...], large: Sequence[UnitaryError]) -> bool:
    """Whether these are two qubits, of which a large error holds just one."""
    return len(qubits) == 2 and any(len(set(qubits) & set(e.qubits)) == 1 for e in large)


def _followed_by_all(ideal: Ideal, rotations: Sequence[Rotation]) -> Ideal:
    """The circuit with these rotations after it; or as it is, if that would be too deep."""
    longer = ideal
    for rotation in rotations:
        longer = longer.followed_by({rotation.qubits: rotation.matrix})
    try:
        return longer if longer.cones else ideal
    except TooDeep:
        return ideal


def _refined(runs: Sequence[Run], chain: Sequence[Rotation]) -> list[Rotation]:
    """Rotations that the circuit ends in, with what remains of each, now that none is hidden."""
    if not chain:
        return []
    rest = angles(runs, [link.generator for link in chain])
    return [
        replace(link, angle=link.angle + angle, std_error=error)
        for link, angle, error in zip(
            chain, rest.values.tolist(), rest.std_errors.tolist(), strict=True
        )
    ]


def _beside_large(
    runs: Sequence[Run], large: Sequence[UnitaryError], small: Sequence[Rotation], cut: float
) -> list[Rotation]:
    """The small rotations that touch a large error, as parts of its exponent."""
    seen: set[tuple[int, ...]] = set()
    found = []
    for pair in (r.qubits for r in small if _links_large(r.qubits, large)):
        if pair not in seen:
            parts = linking_rotations(runs, large, pair)
            seen.update(part.qubits for part in parts)
            clearest = max(parts, key=lambda part: abs(part.angle) / part.std_error)
            found += [part for part in parts if part is clearest or _is_significant(part, cut)]
    return found
