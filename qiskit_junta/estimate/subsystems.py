"""The state of a few chosen qubits: its matrix, purity, entropy and fidelity."""

import math
from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np
from qiskit.quantum_info import DensityMatrix

from ..data.paulis import PauliTable
from ..data.record import expect
from ..data.records import Shadow
from .combination import TermEstimates
from .expectation import Estimate
from .marginal import MAX_QUBITS, Marginal, cells, check_dense, sign_matrix
from .states import as_density_matrix
from .terms import Moments, independent_moments, independent_units
from .transforms import HADAMARD, local, nearest_probabilities, nearest_state, to_matrix, to_values

_ALL = slice(None)


def reduced_state(
    shadow: Shadow,
    qubits: Iterable[int] | None = None,
    *,
    project: bool = True,
    method: str = "matched",
) -> DensityMatrix:
    """The state of up to 10 qubits, from the estimates of all their Paulis.

    Args:
        shadow: The record.
        qubits: The qubits, by default all. The first listed becomes subsystem 0.
        project: Return the nearest density matrix. Otherwise the estimate is unbiased, but may have
            negative eigenvalues.
        method: ``"matched"`` or ``"paper"``, as for ``expectation``.

    >>> shadow = Shadow([[0], [0], [1], [1], [2]], [[0], [1], [0], [1], [1]])
    >>> reduced_state(shadow, [0]).probabilities()
    array([0., 1.])
    """
    values = _all_paulis(shadow, qubits, method).values
    return DensityMatrix(to_matrix(nearest_state(values) if project else values))


def purity(
    shadow: Shadow, qubits: Iterable[int] | None = None, *, method: str = "matched"
) -> Estimate:
    """Tr(rho^2) = 2^-k sum_P Tr(rho P)^2, on up to 10 qubits. Arguments as for ``reduced_state``.

    Each square comes from pairs of snapshots in different groups. That makes the estimate unbiased,
    so it can fall outside the range of true purities.

    >>> shadow = Shadow([[0], [0], [1], [1], [2], [2]] * 500, [[0], [1], [0], [1], [1], [1]] * 500)
    >>> round(purity(shadow).value, 2)
    1.0
    """
    return _purity(_all_paulis(shadow, qubits, method))


def renyi_entropy(
    shadow: Shadow,
    qubits: Iterable[int] | None = None,
    *,
    alpha: float = 2,
    base: float = 2,
    method: str = "matched",
) -> Estimate:
    """The entropy log(Tr rho^alpha) / (1 - alpha), always between 0 and k bits.

    Args:
        shadow: The record.
        qubits: Up to 10 qubits, by default all.
        alpha: The order; 1 is von Neumann's entropy. Order 2 comes from the unbiased ``purity``.
            The others come from ``reduced_state`` and are biased, so their error bar is the most
            that the entropy moves when the spectrum is sharpened or flattened by its own error.
        base: The base of the logarithm.
        method: ``"matched"`` or ``"paper"``, as for ``expectation``.

    >>> shadow = Shadow([[0], [0], [1], [1], [2], [2]] * 500, [[0], [1]] * 1500)
    >>> renyi_entropy(shadow).value
    1.0
    """
    for name, number, least in (("alpha", alpha, 0), ("base", base, 1)):
        if not isinstance(number, Real) or not least < number < math.inf:
            raise ValueError(f"{name} must be a finite number above {least}, not {number!r}.")
    terms = _all_paulis(shadow, qubits, method)
    size = math.isqrt(len(terms.values))
    if alpha == 2:
        estimate = _purity(terms)
        centre = min(max(estimate.value, 1 / size), 1)
        value, error = math.log(1 / centre), min(estimate.std_error / centre, math.log(size))
    else:
        spectrum = nearest_probabilities(np.linalg.eigvalsh(to_matrix(terms.values)))
        # The eigenvalues move no further than the matrix does, by Hoffman and Wielandt.
        radius = math.sqrt(np.square(terms.std_errors).sum() / size)
        ends = (np.full(size, 1 / size), np.arange(size) == size - 1)
        value = _entropy(spectrum, alpha)
        error = max(abs(_entropy(_towards(spectrum, end, radius), alpha) - value) for end in ends)
    return Estimate(value / math.log(base), error / math.log(base))


def fidelity(
    shadow: Shadow, target: Any, qubits: Iterable[int] | None = None, *, method: str = "matched"
) -> Estimate:
    """<target| rho |target> for a pure target. It is unbiased, so it can pass 1.

    Args:
        shadow: The record. It needs to match only the Paulis that the target holds.
        target: A pure state of up to 10 qubits: a ``Statevector``, ``DensityMatrix``,
            ``StabilizerState``, circuit or array.
        qubits: The qubit for each of the target's subsystems, by default all of the record's.
        method: ``"matched"`` or ``"paper"``, as for ``expectation``.

    >>> fidelity(Shadow([[2]] * 100, [[1]] * 100), [0, 1]).value
    1.0
    """
    columns, matrix = _columns(shadow, qubits), as_density_matrix(target, MAX_QUBITS)
    if len(matrix) != 2 ** len(columns):
        raise ValueError(
            f"The target has {len(matrix).bit_length() - 1} qubits, but is compared with "
            f"{len(columns)}. Pass qubits= to say which."
        )
    if (target_purity := np.square(abs(matrix)).sum()) < 1 - 1e-6:
        raise ValueError(
            f"The target must be pure, but its purity is {target_purity:.6g}. For a mixed one, "
            "give reduced_state to qiskit.quantum_info.state_fidelity."
        )
    values = to_values(matrix)
    held = np.flatnonzero(abs(values) > 1e-10)
    terms = _estimate(shadow, columns, held, method)
    coefficients = values[held] / len(matrix)
    return Estimate(float(coefficients @ terms.values), terms.sum_error(_ALL, coefficients))


def _columns(shadow: Shadow, qubits: Iterable[int] | None) -> list[int]:
    shadow = expect(shadow, Shadow)
    columns = shadow.columns(sorted(shadow.qubits) if qubits is None else qubits)
    check_dense(shadow, len(columns))
    return columns


def _all_paulis(shadow: Shadow, qubits: Iterable[int] | None, method: str) -> TermEstimates:
    columns = _columns(shadow, qubits)
    return _estimate(shadow, columns, np.arange(4 ** len(columns)), method)


def _estimate(shadow: Shadow, columns: list[int], paulis: np.ndarray, method: str) -> TermEstimates:
    """Go through the record once for each Pauli, or once in all, whichever is less work."""
    if len(paulis) * len(shadow) < 300 * (6 ** len(columns) + len(shadow)):
        return TermEstimates(shadow, PauliTable.from_indices(paulis, columns), method)
    return _TableEstimates(shadow, columns, paulis, method)


class _TableEstimates(TermEstimates):
    """The same estimates, through the table of all 6^k outcomes on the columns."""

    def __init__(self, shadow: Shadow, columns: list[int], paulis: np.ndarray, method: str) -> None:
        self._columns, self._paulis = columns, paulis
        super().__init__(shadow, PauliTable.from_indices(paulis, columns), method)

    def _count(self) -> Moments:
        if self.shadow.groups is not None:
            return super()._count()
        marginal = Marginal(self.shadow, self._columns)
        return independent_moments(marginal.sums[self._paulis], marginal.matches[self._paulis])

    def _by_shot(self, terms: slice, steps: np.ndarray) -> np.ndarray:
        signs, k = sign_matrix(self.shadow).T, len(self._columns)
        signed, constant = np.zeros((2, 4**k))
        constant[self._paulis[terms]], signed[self._paulis[terms]] = HADAMARD @ steps.T / 2
        table = local([signs] * k, signed)
        table += local([abs(signs)] * k, constant)
        return table[cells(self.shadow, self._columns)]


def _purity(terms: TermEstimates) -> Estimate:
    moments, size = terms.moments, math.isqrt(len(terms.values))
    if terms.paper:
        units = independent_units(terms.shadow)
        if units == 1:
            raise ValueError("A purity takes at least two independent snapshots.")
        pairs = (terms.rates * len(terms.shadow)) ** 2 * (1 - 1 / units)
    else:
        if (moments.groups[1:] < 2).any():
            raise ValueError("Only one setting matches some term.")
        pairs = moments.matches**2 - moments.nn
    squares = (moments.sums**2 - moments.yy)[1:] / (pairs * terms.shrinks**2)[1:]
    # Like the jackknife, the slope at the estimate counts the second-order noise twice. That makes
    # up for the estimate's skew: taking it off again leaves intervals that cover too little.
    variance = terms.sum_error(_ALL, 2 * terms.values / size) ** 2
    second = 2 * (terms.std_errors**4).sum() / size**2
    if not terms.paper or not variance:  # The means of groups are skewed more than signs are.
        variance = max(variance, second) if terms.shadow.groups is None else variance + second
    if terms.shadow.groups is not None and variance and not terms.paper:
        # The variance grows with the purity, so take it at the interval's top, as Wilson does.
        reach = 1.96 * math.sqrt(variance)
        variance *= 1 + reach / max(squares.sum() / size, 2 * reach)
    return Estimate(float(1 + squares.sum()) / size, math.sqrt(variance))


def _entropy(spectrum: np.ndarray, alpha: float) -> float:
    weights, top = spectrum[spectrum > 1e-15], spectrum.max()
    if alpha == 1:
        value = -(weights * np.log(weights)).sum()
    else:
        value = (alpha * math.log(top) + math.log(((weights / top) ** alpha).sum())) / (1 - alpha)
    return min(max(0.0, float(value)), math.log(len(spectrum)))


def _towards(start: np.ndarray, end: np.ndarray, length: float) -> np.ndarray:
    gap = float(np.linalg.norm(end - start))
    return start + (end - start) * (length / gap if gap > length else 1)
