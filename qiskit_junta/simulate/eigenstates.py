"""The gates that prepare a Pauli eigenstate, those that measure in its basis, and those that twirl.

An eigenstate's *code* is 2 * basis + bit: X+, X-, Y+, Y-, Z+, Z-.
"""

import numpy as np

from ..data.clifford_layer import CliffordLayer
from ..data.noise_record import Rung, Twirl

# sx, rz(a), sx, rz(b) takes 0 to the eigenstate. Row ``code`` holds (a, b).
PREPARE_ANGLES = np.pi / 2 * np.array([(1, 0), (1, 2), (1, 1), (1, -1), (2, 0), (0, 0)])
# rz(a), sx, rz(b), sx takes the eigenstate to 0.
MEASURE_ANGLES = np.pi / 2 * np.array([(0, 1), (0, -1), (-1, 1), (-1, -1), (0, 2), (0, 0)])


def pauli_angles(digits: np.ndarray, coins: np.ndarray) -> np.ndarray:
    """Along a new last axis, the (a, b, c) for which rz(a), sx, rz(b), sx, rz(c) is each Pauli.

    A coin of 1 reverses both pulses, so that over fair coins a wrong amplitude does not add up.
    """
    keeps_z = (digits == 0) | (digits == 3)
    return np.pi * np.stack([coins, keeps_z, coins ^ keeps_z ^ (digits >= 2)], axis=-1)


def needs_pulses(layer: CliffordLayer, rung: Rung) -> bool:
    """Whether a rung's twirls are more than Z gates, which cost a device nothing."""
    return not (rung.twirl == Twirl.OWN_AXES and layer.is_diagonal)
