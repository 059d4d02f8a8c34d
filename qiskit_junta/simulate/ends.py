"""What is prepared at the start of each wire and measured at its end.

An input's setting is its code. An output's setting is basis + 3 * sign, where the sign is that of
the readout twirl, and 0 without noise.
"""

from dataclasses import dataclass, field

import numpy as np

from .operations import BLOCH, KETS, ONE, ZERO

BRAS = np.tile(KETS.conj(), (2, 1))  # by 2 * setting + bit
EFFECTS = np.tile(BLOCH[::2], (2, 1)) / 2  # by setting: the Pauli coefficients of outcome 0


@dataclass
class Ends:
    """How the wires are prepared and measured.

    Attributes:
        mixed: The inputs that a route may start in ``mixed_state``, whatever their settings.
        noisy: For leg ~w, the values of I, X, Y and Z in the state that each setting prepares on
            wire w. For leg w, the Pauli coefficients of each setting's effect for outcome 0.
    """

    mixed: frozenset[int] = frozenset()
    noisy: dict[int, np.ndarray] = field(default_factory=dict)

    def vectors(self, leg: int) -> np.ndarray:
        """The (6, 4) table of this leg, noisy or ideal."""
        return self.noisy.get(leg, BLOCH if leg < 0 else EFFECTS)

    def mixed_state(self, wire: int) -> np.ndarray:
        """The values of I, X, Y and Z when Z+ and Z- are prepared equally often."""
        vectors = self.vectors(~wire)
        return (vectors[ZERO] + vectors[ONE]) / 2
