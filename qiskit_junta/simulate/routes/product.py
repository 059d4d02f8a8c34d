"""A wire that meets no other needs only the probability of a 0, for each state and setting."""

import numpy as np

from ..ends import Ends
from ..operations import BLOCH, ZERO
from ..parts import Part

CASES = 36  # 6 * state + setting


def zero_probabilities(part: Part, ends: Ends) -> np.ndarray:
    """The probability of outcome 0 on a part of one wire, in each of the ``CASES``."""
    (wire,) = part.wires
    if part.inputs and wire not in ends.mixed:
        values = ends.vectors(~wire)
    else:
        start = ends.mixed_state(wire) if part.inputs else BLOCH[ZERO]
        values = np.broadcast_to(start, BLOCH.shape)
    for operation in part.operations:
        values = values @ operation.as_noisy().matrix.T
    return (values @ ends.vectors(wire).T).ravel()
