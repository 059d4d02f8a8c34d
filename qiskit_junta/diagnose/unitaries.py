"""Large coherent errors, such as a missing gate, as unitaries on one or two qubits.

Large rotations do not add up angle by angle, and one by pi has no sine to show. So where a qubit is
far from ideal, the nearest unitary is fitted to the error, and the angles are its logarithm.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from qiskit.quantum_info import pauli_basis

from ..data.record import Record
from ..stats.tails import z_threshold
from .error_matrix import Entry, ErrorMatrix, paulis_on
from .gates import infidelities
from .ideal import Ideal
from .rotations import Rotation

_LARGE = 0.05  # The least fidelity that a fit must regain: that lost to a rotation of 0.45 rad.
_COHERENT = 0.5  # Above this fidelity with the error, a unitary is the most of it, and unique.
_MAX_STRANGERS = 12  # Among this many of the worst qubits, any two may share an error.
_NUDGE = 1e-4  # The step of a finite difference.


@dataclass(frozen=True, eq=False)
class UnitaryError:
    """A unitary on ascending qubits, in Qiskit's order, and its significant rotations."""

    qubits: tuple[int, ...]
    matrix: np.ndarray
    rotations: list[Rotation]


def find_unitaries(
    record: Record, ideal: Ideal, qubits: Sequence[int], delta: float
) -> list[UnitaryError]:
    """The large coherent errors on these outputs. No two share a qubit."""
    losses = infidelities(record, ideal, [(qubit,) for qubit in qubits])
    surely_lost = losses.value - 2 * losses.std_error
    worst = [qubits[i] for i in np.argsort(-surely_lost) if surely_lost[i] > _LARGE]
    strangers = itertools.combinations(sorted(worst[:_MAX_STRANGERS]), 2)
    pairs: set[tuple[int, ...]] = set(strangers)
    pairs |= {gate for gate in ideal.last_gates if len(gate) == 2 and set(gate) <= set(worst)}
    cut = z_threshold(9 * len(qubits) ** 2, delta)
    singles = {qubit: _Fit(record, ideal, (qubit,)) for qubit in worst}
    light = [pair for pair in sorted(pairs) if all(map(ideal.is_light, paulis_on(pair)[1:]))]
    fits = [_Fit(record, ideal, pair) for pair in light]

    def gain(fit: _Fit) -> float:
        """The fidelity that it regains, beyond what the fits to its single qubits do."""
        if len(fit.qubits) == 1:
            return fit.fidelity - fit.ideal_fidelity
        return fit.fidelity - math.prod(singles[qubit].fidelity for qubit in fit.qubits)

    errors, taken = [], set[int]()
    for fit in [*sorted(fits, key=gain, reverse=True), *singles.values()]:
        over_ideal = fit.fidelity - fit.ideal_fidelity
        lead = min(gain(fit) - _LARGE, over_ideal - _LARGE, fit.fidelity - _COHERENT)
        if lead > 0 and taken.isdisjoint(fit.qubits) and lead > cut * fit.noise:
            errors.append(fit.error(cut))
            taken.update(fit.qubits)
    return errors


class _Fit:
    """The error on one or two qubits.

    Attributes:
        fidelity: Its process fidelity with the nearest unitary.
        ideal_fidelity: That with the identity.
    """

    def __init__(self, record: Record, ideal: Ideal, qubits: tuple[int, ...]) -> None:
        self.qubits, self._paulis = qubits, paulis_on(qubits)[1:]
        entries = list(itertools.starmap(Entry, itertools.product(self._paulis, repeat=2)))
        self._matrix = ErrorMatrix(record, ideal, entries)
        self._values = self._matrix.values.reshape(len(self._paulis), -1)
        choi = _choi(self._values)
        self._unitary = _nearest_unitary(choi)
        vector = self._unitary.ravel()
        self.fidelity = float(np.vdot(vector, choi @ vector).real) / len(self._unitary)
        self.ideal_fidelity = float(1 + self._values.trace()) / len(choi)

    @property
    def noise(self) -> float:
        """About the standard error of either fidelity, and no less."""
        size = self._values.size
        entries = self._matrix.sums(np.arange(size), np.ones(size), centred=True)
        return float(np.sqrt(np.mean(entries.std_error**2))) / 2

    def error(self, cut: float) -> UnitaryError:
        """The fitted unitary. For its error bars, each angle is taken as linear in the entries."""
        unitary, size = _centred(self._unitary), self._values.size
        nudged = self._values + _NUDGE * np.eye(size).reshape(size, *self._values.shape)
        refits = _nearest_unitary(_choi(nudged))
        phases = np.angle(np.einsum("rab,ab->r", refits.conj(), unitary))
        angles = _angles(unitary)
        slopes = (_angles(refits * np.exp(1j * phases)[:, None, None]) - angles) / _NUDGE
        one_sum = np.zeros(size, int)
        errors = [
            self._matrix.sums(one_sum, row, centred=True).std_error.item() for row in slopes.T
        ]
        rotations = map(Rotation.about, self._paulis, angles, errors)
        significant = [r for r in rotations if abs(r.angle) > cut * r.std_error]
        return UnitaryError(self.qubits, unitary, significant)


@cache
def _pauli_matrices(dimension: int) -> np.ndarray:
    """In the order of ``paulis_on``, without the identity."""
    return pauli_basis(dimension.bit_length() - 1).to_matrix(array=True)[1:]


def _choi(entries: np.ndarray) -> np.ndarray:
    """The Choi states of transfer matrices that are given without the identity's row and column."""
    size = entries.shape[-1] + 1
    paulis = _pauli_matrices(math.isqrt(size))
    choi = np.einsum("pab,...pdc->...acbd", paulis, np.tensordot(entries, paulis, 1))
    return (choi.reshape(*entries.shape[:-2], size, size) + np.eye(size)) / size


def _nearest_unitary(choi: np.ndarray) -> np.ndarray:
    """For each Choi state, the unitary nearest to its leading Kraus operator."""
    leading = np.linalg.eigh(choi).eigenvectors[..., -1]
    dimension = math.isqrt(choi.shape[-1])
    left, _, right = np.linalg.svd(leading.reshape(*choi.shape[:-2], dimension, dimension))
    return left @ right


def _centred(unitary: np.ndarray) -> np.ndarray:
    """With the global phase that keeps its eigenvalues furthest from -1, the logarithm's cut."""
    phases = np.sort(np.angle(np.linalg.eigvals(unitary)))
    gaps = np.diff(phases, append=phases[0] + 2 * np.pi)
    return -unitary * np.exp(-1j * (phases + gaps / 2)[gaps.argmax()])


def _angles(unitaries: np.ndarray) -> np.ndarray:
    """For each, the angles with which it is exp(-i sum of angle * P / 2), up to a phase."""
    values, vectors = np.linalg.eig(unitaries)
    hamiltonians = vectors * -np.angle(values)[..., None, :] @ np.linalg.inv(vectors)
    dimension = unitaries.shape[-1]
    return (
        2 * np.einsum("pab,...ba->...p", _pauli_matrices(dimension), hamiltonians).real / dimension
    )
