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

from .angles import Run
from .error_matrix import Entry, ErrorMatrix, paulis_on
from .gates import LARGE_LOSS
from .rotations import Rotation

_COHERENT = 0.5  # Above this fidelity with the error, a unitary is the most of it, and unique.
_MAX_STRANGERS = 12  # Among this many of the worst qubits, any two may share an error.
_NUDGE = 1e-4  # The step of a finite difference.


@dataclass(frozen=True, eq=False)
class UnitaryError:
    """A unitary on ascending qubits, in Qiskit's order, and all angles of its logarithm."""

    qubits: tuple[int, ...]
    matrix: np.ndarray
    angles: list[Rotation]


def find_unitaries(
    run: Run, worst: Sequence[int], cut: float, baseline: Sequence[Run] = ()
) -> list[UnitaryError]:
    """The large coherent errors. No two share a qubit.

    Args:
        run: The record and its circuit.
        worst: The outputs that have a large loss, the largest first.
        cut: The standard errors by which a fit must pass ``LARGE_LOSS``.
        baseline: An earlier run, if the angles are to be the change from its own error.
    """
    ideal = run.ideal
    strangers = itertools.combinations(sorted(worst[:_MAX_STRANGERS]), 2)
    pairs: set[tuple[int, ...]] = set(strangers)
    pairs |= {gate for gate in ideal.last_gates if len(gate) == 2 and set(gate) <= set(worst)}
    singles = {qubit: _Fit(run, (qubit,)) for qubit in worst}
    light = [pair for pair in sorted(pairs) if all(map(ideal.is_light, paulis_on(pair)[1:]))]
    fits = [_Fit(run, pair) for pair in light]

    def gain(fit: _Fit) -> float:
        """The fidelity that it regains, beyond what the fits to its single qubits do."""
        if len(fit.qubits) == 1:
            return fit.fidelity - fit.ideal_fidelity
        return fit.fidelity - math.prod(singles[qubit].fidelity for qubit in fit.qubits)

    errors, taken = [], set[int]()
    for fit in [*sorted(fits, key=gain, reverse=True), *singles.values()]:
        over_ideal = fit.fidelity - fit.ideal_fidelity
        lead = min(gain(fit) - LARGE_LOSS, over_ideal - LARGE_LOSS, fit.fidelity - _COHERENT)
        if lead > 0 and taken.isdisjoint(fit.qubits) and lead > cut * fit.noise:
            errors.append(fit.error([_Fit(earlier, fit.qubits) for earlier in baseline]))
            taken.update(fit.qubits)
    return errors


class _Fit:
    """The error on one or two qubits.

    Attributes:
        fidelity: Its process fidelity with the nearest unitary.
        ideal_fidelity: That with the identity.
    """

    def __init__(self, run: Run, qubits: tuple[int, ...]) -> None:
        self.qubits, self._paulis = qubits, paulis_on(qubits)[1:]
        entries = list(itertools.starmap(Entry, itertools.product(self._paulis, repeat=2)))
        self._matrix = ErrorMatrix(*run, entries)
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

    def error(self, earlier: Sequence["_Fit"]) -> UnitaryError:
        """The fitted unitary V, with the angles of V, or of V W* for an earlier fit's W."""
        undo = earlier[0]._unitary.conj().T if earlier else np.eye(len(self._unitary))
        change = _centred(self._unitary @ undo)
        variances = self._variances(change, self._nudged() @ undo)
        for fit in earlier:
            variances += fit._variances(change, self._unitary @ fit._nudged().conj().mT)
        angles = map(Rotation.about, self._paulis, _angles(change), np.sqrt(variances))
        return UnitaryError(self.qubits, _centred(self._unitary), list(angles))

    def _nudged(self) -> np.ndarray:
        """The fitted unitary after a small step in each entry."""
        steps = _NUDGE * np.eye(self._values.size).reshape(-1, *self._values.shape)
        return _nearest_unitary(_choi(self._values + steps))

    def _variances(self, unitary: np.ndarray, nudged: np.ndarray) -> np.ndarray:
        """Of a unitary's angles, by the delta method, given what each entry's step makes of it."""
        phases = np.angle(np.einsum("rab,ab->r", nudged.conj(), unitary))
        slopes = (_angles(nudged * np.exp(1j * phases)[:, None, None]) - _angles(unitary)) / _NUDGE
        one_sum = np.zeros(len(slopes), int)
        sums = [self._matrix.sums(one_sum, row, centred=True) for row in slopes.T]
        return np.concatenate([each.std_error for each in sums]) ** 2


@cache
def pauli_matrices(dimension: int) -> np.ndarray:
    """In the order of ``paulis_on``, without the identity."""
    return pauli_basis(dimension.bit_length() - 1).to_matrix(array=True)[1:]


def _choi(entries: np.ndarray) -> np.ndarray:
    """The Choi states of transfer matrices that are given without the identity's row and column."""
    size = entries.shape[-1] + 1
    paulis = pauli_matrices(math.isqrt(size))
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
        2 * np.einsum("pab,...ba->...p", pauli_matrices(dimension), hamiltonians).real / dimension
    )
