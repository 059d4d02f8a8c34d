"""Large coherent errors, such as a missing gate, as unitaries on one or two qubits.

Large rotations do not add up angle by angle, and one by pi has no sine to show. So where a qubit is
far from ideal, the nearest unitary is fitted to the error, and the angles are its logarithm.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from qiskit.quantum_info import pauli_basis
from scipy.linalg import schur

from ..data.record import Record
from .error_matrix import Entry, ErrorMatrix, paulis_on
from .gates import infidelities
from .ideal import Ideal
from .rotations import Rotation, threshold

_LARGE = 0.05  # The least fidelity that a fit must regain: that lost to a rotation of 0.45 rad.
_COHERENT = 0.5  # Above this fidelity with the error, a unitary is the most of it, and unique.
_MAX_STRANGERS = 12  # Among this many of the worst qubits, any two may share an error.
_RESAMPLES = 200  # Fixes an error bar to 5%.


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
    cut = threshold(9 * len(qubits) ** 2, delta)
    singles = {qubit: _Fit(record, ideal, (qubit,)) for qubit in worst}
    light = [pair for pair in sorted(pairs) if all(map(ideal.is_light, paulis_on(pair)[1:]))]
    fits = [_Fit(record, ideal, pair) for pair in light]

    def gain_over_singles(fit: _Fit) -> float:
        return fit.fidelity - float(np.prod([singles[qubit].fidelity for qubit in fit.qubits]))

    joint = [fit for fit in fits if gain_over_singles(fit) > _LARGE + cut * fit.noise]
    errors, taken = [], set[int]()
    for fit in [*sorted(joint, key=gain_over_singles, reverse=True), *singles.values()]:
        margin = cut * fit.noise
        clear = fit.fidelity > max(_COHERENT, fit.ideal_fidelity + _LARGE) + margin
        if clear and taken.isdisjoint(fit.qubits):
            errors.append(fit.error(cut))
            taken.update(fit.qubits)
    return errors


class _Nearest(NamedTuple):
    """The unitary nearest to a channel, and its process fidelity with it."""

    unitary: np.ndarray
    fidelity: float


class _Fit:
    """The error on one or two qubits.

    Attributes:
        fidelity: Its process fidelity with the nearest unitary.
        ideal_fidelity: That with the identity.
        noise: About the standard error of either, and no less.
    """

    def __init__(self, record: Record, ideal: Ideal, qubits: tuple[int, ...]) -> None:
        self.qubits, self._paulis = qubits, paulis_on(qubits)[1:]
        entries = list(itertools.starmap(Entry, itertools.product(self._paulis, repeat=2)))
        matrix, size = ErrorMatrix(record, ideal, entries), len(self._paulis)
        sums = matrix.sums(np.arange(size**2), np.ones(size**2), centred=True)
        self._values, self._errors = sums.value.reshape(size, -1), sums.std_error.reshape(size, -1)
        self._unitary, self.fidelity = _nearest(self._values)
        self.ideal_fidelity = (1 + self._values.trace()) / (size + 1)
        self.noise = float(np.sqrt(np.mean(self._errors**2))) / 2

    def error(self, cut: float) -> UnitaryError:
        """The fitted unitary, with error bars from refits to resampled entries."""
        unitary = _centred(self._unitary)
        noises = np.random.default_rng(0).normal(0, self._errors, (_RESAMPLES, *self._errors.shape))
        refits = [_nearest(self._values + noise).unitary for noise in noises]
        aligned = [refit * np.exp(1j * np.angle(np.vdot(refit, unitary))) for refit in refits]
        errors = np.std([_angles(refit) for refit in aligned], axis=0)
        rotations = map(Rotation.about, self._paulis, _angles(unitary), errors)
        significant = [r for r in rotations if abs(r.angle) > cut * r.std_error]
        return UnitaryError(self.qubits, unitary, significant)


@cache
def _pauli_matrices(dimension: int) -> np.ndarray:
    """In the order of ``paulis_on``, without the identity."""
    return pauli_basis(dimension.bit_length() - 1).to_matrix(array=True)[1:]


def _nearest(entries: np.ndarray) -> _Nearest:
    """From the leading eigenvector of the Choi state of a transfer matrix's unital block."""
    dimension = round(np.sqrt(len(entries) + 1))
    paulis = _pauli_matrices(dimension)
    choi = np.einsum("pab,pdc->acbd", paulis, np.tensordot(entries, paulis, 1))
    choi = (choi.reshape(dimension**2, -1) + np.eye(dimension**2)) / dimension**2
    leading = np.linalg.eigh(choi).eigenvectors[:, -1].reshape(dimension, dimension)
    left, _, right = np.linalg.svd(leading)
    unitary = left @ right
    return _Nearest(unitary, np.vdot(unitary, choi @ unitary.ravel()).real / dimension)


def _centred(unitary: np.ndarray) -> np.ndarray:
    """With the global phase that keeps its eigenvalues furthest from -1, the logarithm's cut."""
    phases = np.sort(np.angle(np.linalg.eigvals(unitary)))
    gaps = np.diff(phases, append=phases[0] + 2 * np.pi)
    return -unitary * np.exp(-1j * (phases + gaps / 2)[gaps.argmax()])


def _angles(unitary: np.ndarray) -> np.ndarray:
    """The angles for which it is exp(-i sum of angle * P / 2), up to a phase."""
    diagonal, vectors = schur(unitary, output="complex")
    hamiltonian = vectors * -np.angle(diagonal.diagonal()) @ vectors.conj().T
    return (
        2 * np.einsum("pab,ba->p", _pauli_matrices(len(unitary)), hamiltonian).real / len(unitary)
    )
