"""Small rotations beside a large error, restated as parts of the same exponent.

Small rotations r are measured after the large error V = exp(-i H). If they are a part h of its
exponent, then by Duhamel's formula r is the mean of V^t h V^-t over t from 0 to 1. That is linear
in h, and is solved for the rotations that link one large error to another qubit or error.
"""

import itertools
from collections.abc import Sequence

import numpy as np

from ..stats.estimate import Estimate
from .angles import Run, angles
from .error_matrix import paulis_on
from .ideal import Pauli
from .rotations import Rotation
from .unitaries import UnitaryError, pauli_matrices

_TIMES = (np.arange(32) + 0.5) / 32  # The midpoint rule: right to 1e-3 for any angle.


def linking_rotations(
    runs: Sequence[Run], large: Sequence[UnitaryError], pair: tuple[int, ...]
) -> list[Rotation]:
    """All rotations between the large errors, or else the lone qubits, that hold these two.

    The runs' circuits must end in the large errors.
    """
    (first, first_turns), (second, second_turns) = (_side(large, qubit) for qubit in pair)
    generators = [tuple(sorted(a + b)) for a, b in itertools.product(first, second)]
    mean = np.mean(list(map(np.kron, first_turns, second_turns)), axis=0)
    after, inverse = angles(runs, generators), np.linalg.inv(mean)
    parts = Estimate(inverse @ after.values, np.sqrt(inverse**2 @ after.std_errors**2))
    return list(map(Rotation.about, generators, parts.value, parts.std_error.clip(max=np.pi)))


def _side(large: Sequence[UnitaryError], qubit: int) -> tuple[list[Pauli], np.ndarray]:
    """The one-qubit Paulis of this qubit's error, and Tr(P V^t Q V^-t) / 2^n at each time."""
    unmoved = UnitaryError((qubit,), np.eye(2), [])
    error = next((error for error in large if qubit in error.qubits), unmoved)
    paulis = paulis_on(error.qubits)[1:]
    singles = [index for index, pauli in enumerate(paulis) if len(pauli) == 1]
    matrices = pauli_matrices(len(error.matrix))[singles]
    values, vectors = np.linalg.eig(error.matrix)
    powers = (
        vectors * np.exp(1j * np.angle(values) * _TIMES[:, None, None]) @ np.linalg.inv(vectors)
    )
    turns = np.einsum("pab,tbc,qcd,tad->tpq", matrices, powers, matrices, powers.conj())
    return [paulis[index] for index in singles], turns.real / len(error.matrix)
