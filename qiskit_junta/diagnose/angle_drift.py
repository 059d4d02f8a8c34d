"""Whether a rotation's angle changed during a run. No single qubit's outcomes need show that."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..stats.shares import CONSISTENCY, FALSE_ALARM
from ..tally.consistency import Consistency
from ..tally.drift import steps_in_estimates
from .angles import Run, angles, wrapped
from .rotations import Rotation

_STRETCHES = 8  # A step is placed at a border. More would leave each angle too few matches.
_MOST_FOLLOWED = 20  # The largest. Each costs about as much as estimating it once more.


def with_angle_drift(
    found: Consistency, run: Run, rotations: Sequence[Rotation], delta: float
) -> Consistency:
    """With the qubits of the first few ``rotations`` that changed, and about where they did."""
    record, rotations = run.record, rotations[:_MOST_FOLLOWED]
    if not rotations or not record.design.in_time_order or len(record) < _STRETCHES:
        return found
    borders = np.linspace(0, len(record), _STRETCHES + 1).astype(int).tolist()
    generators = [rotation.generator for rotation in rotations]
    stretches = [
        angles([Run(record[start:end], run.ideal)], generators)
        for start, end in itertools.pairwise(borders)
    ]
    offsets = np.array([each.values for each in stretches]) - [each.angle for each in rotations]
    errors = np.array([each.std_errors for each in stretches])
    share = FALSE_ALARM * CONSISTENCY.angle_steps
    moved, cuts = steps_in_estimates(wrapped(offsets), errors, delta * share)
    qubits = {qubit for index in moved for qubit in rotations[index].qubits}
    places = {borders[cut] for cut in cuts}
    return replace(
        found,
        changed=tuple(sorted(qubits.union(found.changed))),
        places=tuple(sorted(places.union(found.places))),
    )
