"""The distances of Proposition 12, for states small enough to write down."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from qiskit.quantum_info import DensityMatrix

from ..common.checks import check_count, check_fraction
from ..common.parallel import progress_bar
from ..paulis.states import as_density_matrix
from ..paulis.transforms import nearest_probabilities, outer

MAX_QUBITS = 10
MAX_WORK = 2**34
_MAX_ROUNDS = 3000
_ROUNDS_PER_CHECK = 4  # Checking the distance costs half as much as a round.
_DIGITS = 12  # Distances that agree so far are ties, which go to the lowest qubits.


@dataclass(frozen=True)
class JuntaDistance:
    """Trace distances from a state to the k-juntas.

    Attributes:
        distance: The distance to the nearest k-junta that was found.
        lower: No k-junta is nearer than this. The gap is the solver's, not statistical.
        support: That junta's qubits.
        density_matrix: Its state on them.
        proxy: The least distance to one of the state's own k-qubit marginals, with the rest mixed.
            Proposition 12 puts it between ``distance`` and twice that.
        proxy_support: That marginal's qubits.
    """

    distance: float
    lower: float
    support: tuple[int, ...]
    density_matrix: DensityMatrix
    proxy: float
    proxy_support: tuple[int, ...]


def junta_distance(state: Any, k: int, *, tolerance: float = 1e-6) -> JuntaDistance:
    """The exact trace distance from a known state of up to 10 qubits to the nearest k-junta.

    Args:
        state: A ``DensityMatrix``, or anything that makes one.
        k: The most qubits that the junta may have.
        tolerance: The gap between ``lower`` and ``distance`` at which the solver stops.

    >>> bell = np.array([1, 0, 0, 1]) / np.sqrt(2)
    >>> round(junta_distance(bell, 1).distance, 6)
    0.75
    """
    matrix = np.real_if_close(as_density_matrix(state, MAX_QUBITS))
    k, tolerance = check_count("k", k, least=0), check_fraction("tolerance", tolerance)
    n = len(matrix).bit_length() - 1
    choices = splits(n, k)
    if len(choices) * 8**n > MAX_WORK:
        raise ValueError(
            f"k = {k} gives {len(choices)} sets to try, above the limit of {MAX_WORK // 8**n} "
            f"for {n} qubits."
        )
    proxies = {split: split.proxy(matrix) for split in choices}
    ranked = sorted(proxies, key=lambda split: round(proxies[split], _DIGITS))
    fits: dict[Split, Fit] = {}
    with progress_bar(len(ranked), "Fitting juntas", "set") as bar:
        for split in ranked:
            to_beat = min((fit.upper for fit in fits.values()), default=math.inf)
            if proxies[split] / 2 < to_beat:  # Otherwise Proposition 12 rules it out.
                fits[split] = split.fit(matrix, tolerance, _MAX_ROUNDS, to_beat)
            bar.update()
    best = min(fits, key=lambda split: round(fits[split].upper, _DIGITS))
    return JuntaDistance(
        distance=fits[best].upper,
        lower=min(fit.lower for fit in fits.values()),
        support=best.kept,
        density_matrix=DensityMatrix(fits[best].state),
        proxy=proxies[ranked[0]],
        proxy_support=ranked[0].kept,
    )


class Fit(NamedTuple):
    """A state on the kept qubits at distance ``upper``, and an observable that proves ``lower``."""

    upper: float
    lower: float
    state: np.ndarray
    observable: np.ndarray


class Split:
    """The qubits that a junta keeps, and the others."""

    def __init__(self, num_qubits: int, kept: Sequence[int]) -> None:
        self.kept = tuple(kept)
        others = [qubit for qubit in range(num_qubits) if qubit not in kept]
        inner, rest = (outer([np.array([0, 2**q]) for q in qs], np.add) for qs in (kept, others))
        # One block of the matrix for each basis state of the others.
        places = rest[:, None] + inner
        self._blocks = places[:, :, None], places[:, None, :]
        self._copies = len(rest)

    def marginal(self, matrix: np.ndarray) -> np.ndarray:
        """The partial trace over the others."""
        return matrix[self._blocks].sum(axis=0)

    def minus_junta(self, matrix: np.ndarray, state: np.ndarray) -> np.ndarray:
        """The matrix less the junta that has this state on the kept qubits."""
        difference = matrix.copy()
        difference[self._blocks] -= state / self._copies
        return difference

    def ceiling(self, observable: np.ndarray) -> float:
        """The greatest expectation of an observable in any junta on the kept qubits."""
        return np.linalg.eigvalsh(self.marginal(observable))[-1] / self._copies

    def proxy(self, matrix: np.ndarray) -> float:
        """The trace distance to the junta with the same marginal."""
        return _half_norm(self.minus_junta(matrix, self.marginal(matrix)))

    def fit(
        self, matrix: np.ndarray, tolerance: float, rounds: int, to_beat: float = math.inf
    ) -> Fit:
        """The nearest junta to a Hermitian matrix, by ADMM on |X|_1 with X + junta = matrix.

        The multiplier always has norm at most 1, so both ends are valid whenever it stops.
        """
        state = _nearest_state(self.marginal(matrix))
        gap = self.minus_junta(matrix, state)
        dual = np.zeros_like(matrix)
        best = Fit(_half_norm(gap), 0.0, state, dual)
        step = 2 * max(best.upper, tolerance) / len(matrix)  # On the scale of the eigenvalues.
        for done in range(1, rounds + 1):
            if min(best.upper, to_beat) - best.lower <= tolerance:
                break
            weights, vectors = np.linalg.eigh(gap / step + dual)
            previous, dual = dual, (vectors * weights.clip(-1, 1)) @ vectors.conj().T
            state = _nearest_state(state + step * self.marginal(2 * dual - previous))
            gap = self.minus_junta(matrix, state)
            lower = float(np.vdot(dual, matrix).real - self.ceiling(dual)) / 2
            if lower > best.lower:
                best = best._replace(lower=lower, observable=dual)
            upper = math.inf if done % _ROUNDS_PER_CHECK else _half_norm(gap)
            if upper < best.upper:
                best = best._replace(upper=upper, state=state)
        return best._replace(lower=min(best.lower, best.upper))


def splits(num_qubits: int, k: int) -> list[Split]:
    """Every way to keep k qubits, or all of them if there are fewer."""
    choices = itertools.combinations(range(num_qubits), min(k, num_qubits))
    return [Split(num_qubits, kept) for kept in choices]


def _half_norm(matrix: np.ndarray) -> float:
    return float(abs(np.linalg.eigvalsh(matrix)).sum() / 2)


def _nearest_state(matrix: np.ndarray) -> np.ndarray:
    weights, vectors = np.linalg.eigh(matrix)
    return (vectors * nearest_probabilities(weights)) @ vectors.conj().T
