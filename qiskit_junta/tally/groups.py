"""A record's independent units: its groups, or its draws of a setting."""

import math
from dataclasses import replace
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from ..common.randomness import fixed_permutation, fixed_rng
from ..data.record import R, Record
from ..data.settings import setting_keys
from ..kernels.hashing import ranked_by_content
from .twirl import symmetrised, ungrouped, without_groups

_OFTEN = 10  # The textbook's least expected count for a normal approximation.


def one_shot_a_group(record: R) -> R:
    """A random shot of each group. These are independent, whatever a group has in common.

    The choice does not depend on the order of the shots: counts, for one, come sorted by outcome,
    so a group's first shot is no fair draw. Shots are ranked by a hash of their contents instead.

    >>> from qiskit_junta import Shadow
    >>> one_shot_a_group(Shadow([[2]] * 6, [[0], [1]] * 3, groups=[0, 0, 0, 1, 1, 1]))
    <Shadow: 2 shots; qubits 0; 2 groups>
    """
    if record.groups is None:
        return record
    sizes = np.bincount(record.group_numbers())
    places = sizes.cumsum() - sizes + fixed_rng("one shot a group").integers(sizes)
    return record[ranked_by_content(record.planes, record.group_numbers())[places]]


def independent_shots(record: R) -> R:
    """As many of a record's shots as are independent. Searches and bounds work on these.

    That is all of them if groups share only a twirl, unless the settings are too few to tell the
    readout's asymmetry. Otherwise it is one shot of each group.
    """
    whole = ungrouped(record)
    if whole.groups is None:
        return whole
    found = record.derived(symmetrised)
    if found is None or found.most_shots == 1:
        return one_shot_a_group(record)
    groups = record.group_numbers()
    ranked = ranked_by_content(record.planes, groups)[fixed_permutation(len(record))]
    ranked = ranked[np.argsort(groups[ranked], kind="stable")]
    places = np.arange(len(record)) - np.searchsorted(groups[ranked], groups[ranked])
    return cast(R, without_groups(found.record[np.sort(ranked[places < found.most_shots])]))


def in_group_order(record: Record) -> tuple[Record, np.ndarray]:
    """The record with each group's shots adjacent, and where each group ends."""
    if record.groups is None:
        return record, np.zeros(0, np.int64)
    if (np.diff(record.groups) < 0).any():
        design = replace(record.design, runs=(len(record),), order="unknown")
        record = record[np.argsort(record.groups, kind="stable")]
        record = record.changed(record.planes, len(record), design=design)
    return record, np.append(np.flatnonzero(np.diff(np.asarray(record.groups))) + 1, len(record))


def draw_numbers(record: Record) -> np.ndarray:
    """A number for each shot, which it shares with those of its group or its draw of a setting.

    Without groups, equal settings are taken to share a draw, ``design.repeats`` shots at a time.
    """
    if record.groups is not None or record.design.repeats == 1:
        return record.group_numbers()
    keys = setting_keys(record.planes, len(record))
    order = np.argsort(keys, kind="stable")
    ranks = np.arange(len(record)) - np.searchsorted(keys[order], keys[order])
    numbers = np.empty(len(record), np.intp)
    numbers[order] = np.cumsum(ranks % record.design.repeats == 0) - 1
    return numbers


def rare_event_units(record: Record, groups: ArrayLike, shots: ArrayLike) -> np.ndarray:
    """How many units an outcome that was never seen is rare among: these groups, or their shots.

    A whole group can be unusual only through the choice that its shots share. A twirl moves a
    group very little. Other choices can hide an outcome until each has come up about ten times.
    """
    if record.groups is None:
        return np.asarray(shots)
    design = record.design
    coins = len(design.mixed) + math.log2(6) * record.num_inputs  # An input has six states.
    if "unknown" in design.shared or ("mixed" in design.shared and not design.mixed):
        coins = math.inf
    return np.where(np.log2(np.maximum(groups, 1) / _OFTEN) < coins, groups, shots)
