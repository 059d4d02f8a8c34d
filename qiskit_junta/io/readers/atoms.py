"""Shots of a neutral-atom array, each with a picture of the sites before and after the pulses.

Before, 1 is a site with an atom. After, 1 is an atom in its ground state, and 0 is either a
Rydberg atom or an empty site. So only a shot that began with every site filled is a bitstring.
"""

import warnings
from collections.abc import Mapping, Sequence

from ...common.checks import check_choice
from ...common.tables import as_bits
from ..archive import reporting_damage
from .options import Options
from .reading import Reading, pack

_STATUSES = ("Success", "Partial Success", "Failure")


def is_atom_shot(shot: Mapping) -> bool:
    """Whether this is one shot, with the names that Braket's SDK gives its pictures."""
    return "pre_sequence" in shot and "post_sequence" in shot


def read_atoms(shots: Sequence[Mapping], options: Options) -> Reading:
    """Read the second picture of each fully loaded shot, and warn of how many are left out."""
    options.allow("a neutral-atom result")
    with reporting_damage():
        pictures = [(shot["pre_sequence"], shot["post_sequence"]) for shot in filter(_ran, shots)]
    if not pictures:
        raise ValueError(f"None of its {len(shots):,} shots succeeded.")
    before = as_bits([first for first, _ in pictures], "pre_sequence", "")
    after = as_bits([second for _, second in pictures], "post_sequence", "")
    if before.shape != after.shape:
        sites = f"{before.shape[1]} sites, but post_sequence has {after.shape[1]}"
        raise ValueError(f"pre_sequence has {sites}.")
    loaded = before.all(axis=1)
    if not loaded.any():
        raise ValueError(f"None of its {len(shots):,} shots began with an atom at every site.")
    reading = pack("neutral atoms", "left", after[loaded])
    if reading.shots < len(shots):
        reading.provenance["shots_left_out"] = len(shots) - reading.shots
        kept = f"Kept the {reading.shots:,} fully loaded shots of {len(shots):,}."
        warnings.warn(f"{kept} The others failed, or began with an empty site.", stacklevel=2)
    return reading


def _ran(shot: Mapping) -> bool:
    """Whether the shot has both pictures, and is not marked as failed."""
    status = check_choice("A shot's status", shot.get("status", "Success"), _STATUSES)
    has_pictures = shot["pre_sequence"] is not None and shot["post_sequence"] is not None
    return has_pictures and status == "Success" and shot.get("success", True)
