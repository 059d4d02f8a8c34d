"""Bounds from the whole table of outcomes on a few qubits.

Both estimate one observable W = sum_P w_P P. Given the bases, the estimate is a sum of independent,
bounded contributions, one from each group, so Hoeffding's inequality applies for any plan.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..common.randomness import fixed_permutation
from ..data.labels import brief
from ..data.records import Shadow
from ..paulis.transforms import local, outer, to_matrix, to_values
from ..tally.marginal import Marginal, cells
from ..tally.readout import readout
from .certificate import Bound, log_comb
from .exact import Split, splits
from .purities import Ends

MAX_QUBITS = 8  # Beyond this, 10^n snapshots would be needed, and no record holds so many.
_MAX_SOLVED = 5  # Up to so many qubits, the convex problem's own observable is tried as a witness.
_ROUNDS = 40  # Of that solver. Its bounds hold whenever it stops.
_SOLVER_TOLERANCE = 1e-3  # For a witness; far below the statistical error.
_SLACK_TOLERANCE = 1 / 20  # For the upper end, as a part of the statistical slack.
_SHORTLIST = 3  # Of the supports that are nearest in Frobenius norm, so many are solved for.
_REAL_SIGMAS = 3  # A forecast takes the distance for noise unless it stands out by so much.
_LEAST_GROUPS = 16  # With fewer, a half can show nothing.


def tomography_bound(shadow: Shadow, k: int, factors: Ends, delta: float) -> Bound | None:
    """The distance of the estimated matrix plus a slack, or ``None`` if a Pauli has no match.

    By duality the true distance to the juntas on K is attained by one fixed W of norm 1, for which
    sum w_P^2 <= 1. Only the error along that direction counts.

    Hoeffding's inequality makes the slack sqrt(2 V ln(C(n, k) / delta)) / 2. V is the largest sum,
    over a group's shots, of the variances of the Paulis that they match.
    """
    n = shadow.num_qubits
    marginal = Marginal(shadow, range(n))
    if not marginal.matches.all():
        return None
    # A group's load is the sum of the variances of the Paulis that its shots match. By
    # Cauchy-Schwarz, the squared ranges add up to at most the greatest load.
    variances = 1 / (marginal.matches * marginal.shrinks**2)
    variances[0] = 0
    loads = local([abs(marginal.signs).T] * n, variances)[cells(shadow, range(n))]
    load = np.bincount(shadow.group_numbers(), loads).max()
    slack = math.sqrt(2 * load * (log_comb(n, k) - math.log(delta))) / 2
    bias = _readout_bias(shadow, range(n), factors)

    def outside(split: Split) -> np.ndarray:
        return outer([np.array([0, 1, 1, 1]) * (q not in split.kept) for q in range(n)], np.add) > 0

    matrix, squares = to_matrix(marginal.values), marginal.values**2
    nearest = sorted(splits(n, k), key=lambda split: squares[outside(split)].sum())
    rounds = _ROUNDS if slack < 1 else 0
    tolerance = slack * _SLACK_TOLERANCE
    fits = [split.fit(matrix, tolerance, rounds).upper for split in nearest[:_SHORTLIST]]
    distance, best = min(fits), nearest[int(np.argmin(fits))]

    # For the forecast, tell the part of the distance that is noise from the part that will stay.
    beyond = outside(best)
    seen, noise = squares[beyond].sum(), np.square(marginal.std_errors[beyond])
    real = seen - noise.sum() > _REAL_SIGMAS * math.sqrt(2 * np.square(noise).sum())
    stays = 1 - noise.sum() / seen if real else 0

    def forecast(growth: float) -> float:
        return distance * math.sqrt(stays + (1 - stays) / growth) + slack / growth**0.5 + bias

    note = f"The calibration's uncertainty adds {bias:.2g} to the upper end." if bias else ""
    return Bound(forecast(1), forecast, note, support=tuple(shadow.qubits[c] for c in best.kept))


def fitted_witness(
    shadow: Shadow, columns: Sequence[int], k: int, factors: Ends, delta: float
) -> list[Bound]:
    """The best lower bound from the first k + 1, k + 2, ... of these columns, if there is one.

    Observables are fitted to half of the groups and measured on the others. This sees structure
    that is spread over many small Paulis, and can prove distances above 1/2.
    """
    if len(columns) <= k or shadow.independent_units < _LEAST_GROUPS:
        return []
    groups = shadow.group_numbers()
    # A fixed shuffle, since a plan that cycles through its settings would defeat alternation.
    first = fixed_permutation(groups.max() + 1)[groups] % 2 == 0
    narrow = shadow.select_columns(columns)
    fit, test = narrow[first], narrow[~first]
    factors = Ends(factors.low[columns], factors.high[columns])
    bounds: list[Bound] = []
    for size in range(k + 1, len(columns) + 1):
        # The columns were chosen from all the data, so the bound pays for every such set.
        exponent = log_comb(shadow.num_qubits, size) + math.log((len(columns) - k) / delta)
        bias = _readout_bias(narrow, range(size), factors)
        bounds.append(_held_out(fit, test, size, k, exponent, bias))
        if size > _MAX_SOLVED and 5**size > len(shadow):
            break  # The noise of a fit in Frobenius norm is sqrt(5^size / snapshots).
    best = max(bounds, key=lambda bound: bound.value)
    proven = [bound.forecast for bound in bounds if bound.value > 0]
    return [replace(best, forecast=lambda growth: max((f(growth) for f in proven), default=0))]


def _held_out(fit: Shadow, test: Shadow, size: int, k: int, exponent: float, bias: float) -> Bound:
    """For any W: td >= (Tr W rho - max over juntas of Tr W sigma) / the spread of W's spectrum.

    Here td is the trace distance to the juntas. By Hoeffding's inequality, Tr W rho is at least its
    estimate less sqrt(L sum r^2 / 2), where r is the range of what each held-out group adds.
    """
    columns, choices = range(size), splits(size, k)
    matrix, marginal = to_matrix(Marginal(fit, columns).values), Marginal(test, columns)
    vectors = np.linalg.eigh(matrix).eigenvectors[:, ::-1]
    # The projectors on the top 1, 2, 4, ... eigenvectors.
    observables = [vectors[:, : 2**j] @ vectors[:, : 2**j].conj().T for j in range(size)]
    if size <= _MAX_SOLVED:
        observables += [
            split.fit(matrix, _SOLVER_TOLERANCE, _ROUNDS).observable for split in choices
        ]
    exponent += math.log(len(observables))

    # The outcomes of one setting lie in one row of this table.
    by_setting = outer([np.arange(6) // 2 * 3**q for q in columns], np.add)
    settings, groups = by_setting[cells(test, columns)], test.group_numbers()
    gains = (marginal.matches > 0) / (marginal.matches.clip(1) * marginal.shrinks)
    excesses, slacks, values = [], [], []
    for observable in observables:
        weights = to_values(observable) * (marginal.matches > 0)
        observable = to_matrix(weights)
        spread = max(np.ptp(np.linalg.eigvalsh(observable)), 1e-9)
        weights /= 2**size
        ranges = _ranges(local([marginal.signs.T] * size, weights * gains), size)
        squares = np.square(np.bincount(groups, ranges[settings])).sum()
        values.append(weights @ marginal.values)
        excesses.append([(values[-1] - split.ceiling(observable)) / spread for split in choices])
        slacks.append([math.sqrt(squares * exponent / 2) / spread])

    def table(growth: float) -> np.ndarray:
        """What each observable (row) proves about the juntas on each support."""
        return np.array(excesses) - np.array(slacks) / growth**0.5 - bias

    def distance(growth: float) -> float:
        return min(table(growth).max(axis=0).min(), 1)

    nearest_support = table(1).max(axis=0).argmin()
    used = table(1)[:, nearest_support].argmax()
    qubits = tuple(sorted(fit.qubits[:size]))
    note = (
        f"Witness: observables on qubits {brief(qubits)}, fitted to half of the data, are larger "
        f"on the other half than in any {k}-junta."
    )
    return Bound(distance(1), distance, note, (("observable", qubits, float(values[used])),))


def _ranges(table: np.ndarray, size: int) -> np.ndarray:
    """The greatest entry less the least, over the outcomes of each setting."""
    high = low = table
    for done in range(size):
        high, low = (t.reshape(3 ** (done + 1), 2, -1) for t in (high, low))
        high, low = np.maximum(high[:, 0], high[:, 1]), np.minimum(low[:, 0], low[:, 1])
    return (high - low).ravel()


def _readout_bias(shadow: Shadow, columns: Sequence[int], factors: Ends) -> float:
    """How far, in trace distance, wrong readout factors can move these columns' state.

    Scaling one qubit's Paulis by f is a map within 3 |f - 1| / 2 of the identity in diamond norm.

    So the distance is at most (prod (1 + 3 |f - 1| / 2) - 1) / 2.
    """
    used = readout(shadow).factors[columns]
    errors = np.maximum(*(abs(end[columns] / used - 1) for end in factors))
    return float(np.prod(1 + 1.5 * errors) - 1) / 2
