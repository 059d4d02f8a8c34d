"""Gates that a fitted circuit lacks, by Rao's score test.

A weak gate next to generic ones shows only in many heavy terms, and so it passes for noise. The
fitted circuit says which sum of those terms each small rotation would move, and that sum shows it.
"""

import itertools
from collections.abc import Sequence

import numpy as np
from scipy.special import chdtri

from ...data.record import Record
from ...paulis.propagation import Step
from ...paulis.table import PauliTable
from ...stats.error_bars import Z_95
from ...tally.groups import independent_shots
from ..circuits.observations import Counts, Observations
from ..circuits.term_model import TermModel, least_useful
from .layout import Layout, Pair

_MAX_SUSPECTS = 8  # At each end. Any two of them are tried, at about 0.1 s a pair.
_LABELS = ["".join(letters) for letters in itertools.product("XYZ", repeat=2)]


def suspects(terms: PauliTable, counts: Counts, ideal: np.ndarray, width: int) -> list[list[int]]:
    """The inputs, and the outputs, whose terms fall most clearly short of their ideal values."""
    shortfalls = -terms.column_totals(counts.weighted_residuals(ideal) * ideal, 2 * width)
    scores = shortfalls / np.sqrt(1 + terms.column_totals(counts.weights * ideal**2, 2 * width))
    return [
        sorted(q for q in np.argsort(-end)[:_MAX_SUSPECTS].tolist() if end[q] > Z_95)
        for end in scores.reshape(2, width)
    ]


def missing_dependences(
    training: Record,
    steps: Sequence[Step],
    layout: Layout,
    suspects: Sequence[Sequence[int]],
    delta: float,
) -> set[Pair]:
    """The (input, output) pairs that a significant gate before or after the circuit would join.

    Args:
        training: The shots.
        steps: The fitted circuit with its losses, and without parameters.
        layout: Its layout.
        suspects: The inputs, and the outputs, to try in pairs.
        delta: The chance of any false gate, whichever qubits are suspected.
    """
    width, shots = training.num_inputs, independent_shots(training)
    threshold, found = chdtri(len(_LABELS), delta / width**2), set[Pair]()
    for pair in itertools.combinations(suspects[0], 2):
        outputs = sorted({*layout.reversed.cone(pair[0]), *layout.reversed.cone(pair[1])})
        columns = [width + output for output in outputs]
        if _score(shots, [*_rotations(pair), *steps], columns) > threshold:
            found.update(itertools.product(pair, outputs))
    for pair in itertools.combinations(suspects[1], 2):
        inputs = sorted({*layout.cone(pair[0]), *layout.cone(pair[1])})
        if _score(shots, [*steps, *_rotations(pair)], inputs) > threshold:
            found.update(itertools.product(inputs, pair))
    return found


def _rotations(pair: Pair) -> list[Step]:
    return [Step.rotation(label, pair, index) for index, label in enumerate(_LABELS)]


def _score(shots: Record, steps: Sequence[Step], columns: Sequence[int]) -> float:
    """g' I^-1 g at angles of 0, for the gradient g and the information I of these columns' images.

    If the angles are 0, it follows the chi-squared distribution or stays below it.
    """
    wires, zeros = range(shots.num_inputs), np.zeros(len(_LABELS))
    model = TermModel(steps, wires, wires)
    terms = model.terms(zeros, least_useful(len(shots)), PauliTable.singles(columns))
    if not len(terms):
        return 0.0
    values, jacobian = model.predictor(terms)(zeros)
    counts, slopes = Observations.of(shots, terms).whole, jacobian.toarray()
    gradient = slopes.T @ counts.weighted_residuals(values)
    return float(gradient @ np.linalg.pinv(slopes.T * counts.weights @ slopes) @ gradient)
