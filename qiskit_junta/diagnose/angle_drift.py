"""Whether a rotation's angle changed during a run. No single qubit's outcomes need show that."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..stats.shares import CONSISTENCY, FALSE_ALARM
from ..stats.tails import z_threshold
from ..tally.consistency import Consistency
from .angles import Run, angles, wrapped
from .rotations import Rotation

_STRETCHES = 8
_MOST_FOLLOWED = 20


def with_angle_drift(
    found: Consistency, run: Run, rotations: Sequence[Rotation], delta: float
) -> Consistency:
    """With the qubits of the first few ``rotations`` that changed, and about where they did.

    Each angle is estimated in equal stretches of the run. At each border, the inverse-variance
    means before and after are compared: z = (m1 - m2) / sqrt(v1 + v2), with Bonferroni's bound.
    """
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
    offsets = wrapped(offsets)
    weights = np.array([each.std_errors for each in stretches]) ** -2

    sums, totals = (offsets * weights).cumsum(axis=0), weights.cumsum(axis=0)
    early, late = totals[:-1], totals[-1] - totals[:-1]
    steps = (sums[-1] - sums[:-1]) / late - sums[:-1] / early
    scores = abs(steps) / np.sqrt(1 / early + 1 / late)
    threshold = z_threshold(scores.size, delta * FALSE_ALARM * CONSISTENCY.angle_steps)
    moved = np.flatnonzero(scores.max(axis=0) > threshold).tolist()

    qubits = {qubit for index in moved for qubit in rotations[index].qubits}
    places = {borders[1 + scores[:, index].argmax()] for index in moved}
    return replace(
        found,
        changed=tuple(sorted(qubits.union(found.changed))),
        places=tuple(sorted(places.union(found.places))),
    )
