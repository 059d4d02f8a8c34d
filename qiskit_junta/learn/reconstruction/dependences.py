"""Which inputs reach which outputs, and how strongly."""

from collections import defaultdict

import numpy as np

from ...data.record import Record
from ...paulis.spectrum import PauliSpectrum
from ...paulis.table import PauliTable
from ...search.pooling import pooled_evidence
from ...stats.tails import tail_exponent
from ...tally.groups import independent_shots
from .layout import Pair

_MOST_GIVEN = 3  # Inputs that a pooled test is conditioned on. Two layers allow one more.


def strengths_of(paulis: PauliTable, values: np.ndarray, width: int) -> dict[Pair, float]:
    """For each (input, output), the sum of the squares of these terms of one output on both."""
    strengths: dict[Pair, float] = defaultdict(float)
    for factors, value in zip(paulis.canonical(), values.tolist(), strict=True):
        (output, _), *inputs = factors  # The output's column is the highest.
        for source, _ in inputs:
            strengths[source, output - width] += value**2
    return dict(strengths)


def find_dependences(training: Record, terms: PauliSpectrum, delta: float) -> dict[Pair, float]:
    """Those of the significant terms, and with strength 0 those that only a pooled test shows.

    A generic gate spreads an input over many terms, each of which may be too weak to show alone.
    """
    width, shots = training.num_inputs, independent_shots(training)
    strengths = strengths_of(terms.paulis, terms.values, width)
    cones = defaultdict(list)
    for source, output in sorted(strengths, key=strengths.__getitem__, reverse=True):
        cones[output].append(source)
    exponent = tail_exponent((_MOST_GIVEN + 1) * width**2, 2 * delta)  # The test is one-sided.
    for output in range(width):
        cone, given = cones[output], 0
        while given <= len(cone) <= _MOST_GIVEN:
            others = np.setdiff1d(range(width), cone)
            scores = pooled_evidence(shots, [width + output, *cone[:given]], others.tolist())
            cone += others[scores > exponent].tolist()
            given += 1
        strengths = {(source, output): 0.0 for source in cone} | strengths
    return strengths
