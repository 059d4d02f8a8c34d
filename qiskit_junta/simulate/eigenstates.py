"""The gates that prepare a Pauli eigenstate, and those that measure in its basis.

An eigenstate's *code* is 2 * basis + bit: X+, X-, Y+, Y-, Z+, Z-.
"""

import numpy as np

# sx, rz(a), sx, rz(b) takes 0 to the eigenstate. Row ``code`` holds (a, b).
PREPARE_ANGLES = np.pi / 2 * np.array([(1, 0), (1, 2), (1, 1), (1, -1), (2, 0), (0, 0)])
# rz(a), sx, rz(b), sx takes the eigenstate to 0.
MEASURE_ANGLES = np.pi / 2 * np.array([(0, 1), (0, -1), (-1, 1), (-1, -1), (0, 2), (0, 0)])
