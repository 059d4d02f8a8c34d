"""The error bound from the data. docs/method.md derives it.

Concentration is applied once, to the estimates on the true support K. That support contains the
columns found, so the largest bound over all such sets holds whichever of them it is.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..data.record import Record
from ..estimate.families import Stage
from ..estimate.groups import one_shot_a_group
from ..estimate.marginal import Marginal
from ..estimate.readout import readout
from ..estimate.transforms import nearest_state, outer, to_matrix, to_table
from .confidence import BOUND, CALIBRATION
from .findings import Findings
from .kinds import kind_of

_ENUMERATION = 3e10  # Operations, on the scan's scale.


@dataclass(frozen=True)
class Accuracy:
    """How far a model is from the truth, in its kind's metric.

    Attributes:
        error_bound: On the whole register, if that is a k-junta. ``None`` if no k was promised.
        marginal_bound: On the model's own columns, with no promise.
        typical_error: The error to expect on those columns. An estimate, not a bound.
    """

    error_bound: float | None
    marginal_bound: float
    typical_error: float


def junta_accuracy(
    findings: Findings, marginal: Marginal, values: np.ndarray, k: int | None
) -> Accuracy:
    """Both bounds and the typical error of a model that was fitted to this marginal.

    Args:
        findings: Those of the search.
        marginal: Of ``findings.record``, on a channel's outputs and then the chosen columns.
        values: The model.
        k: The promise, which needs a complete search that found at most k columns; or ``None``.
    """
    columns = marginal.columns
    whole = None if k is None else float(junta_bound(findings, columns, values, k))
    on_support = float(marginal_bound(findings, columns, values))
    return Accuracy(whole, on_support, typical_error(marginal, values))


def bound_on_columns(
    record: Record, columns: Sequence[int], values: np.ndarray, delta: float
) -> float:
    """The distance from a model to the true marginal on columns that were fixed in advance.

    It fails with chance ``delta``, however the model was fitted. If the data chose the columns,
    divide ``delta`` by the number of sets that they could have chosen.
    """
    return _Bound(one_shot_a_group(record), delta, len(columns), 1).on(list(columns), values)


def typical_error(marginal: Marginal, values: np.ndarray) -> float:
    """The distance to expect between a model and the marginal that it was fitted to."""
    return min(float(np.linalg.norm(marginal.std_errors)) / 2, 1.0)


def junta_bound(findings: Findings, columns: list[int], values: np.ndarray, k: int) -> float:
    """The distance from the model to the truth, if that is a k-junta.

    Args:
        findings: Those of a search, which found at most k columns.
        columns: The model's columns: a channel's outputs, then all that were found.
        values: The model.
        k: The promise.
    """
    record, outside = findings.independent, findings.outside
    missing = min(k - len(findings.found), len(outside))
    bound = _Bound(record, findings.delta, len(columns) + missing, rivals=1)
    cells = (2 if bound.letters == 1 else 6) ** (len(columns) + missing)
    work = math.comb(len(outside), missing) * (30 * len(record) * bound.size + 1000 * cells + 2e7)
    if missing and work > _ENUMERATION:
        return bound.with_unseen(findings, columns, values, missing)
    padded = np.pad(values, (0, len(values) * ((bound.letters + 1) ** missing - 1)))
    extras = itertools.combinations(outside, missing)
    return max(bound.on([*columns, *extra], padded) for extra in extras)


def marginal_bound(findings: Findings, columns: list[int], values: np.ndarray) -> float:
    """The distance from the model to the true marginal on its columns, with no promise."""
    size = len(columns) - len(findings.space.outputs)
    rivals = math.comb(len(findings.space.candidates), size) * (findings.k + 1)
    return _Bound(findings.independent, findings.delta, len(columns), rivals).on(columns, values)


class _Bound:
    """Bounds on a set of ``size`` columns, which hold at once for ``rivals`` such sets."""

    def __init__(self, record: Record, delta: float, size: int, rivals: int) -> None:
        self.record, self.kind, self.size = record, kind_of(record), size
        self.letters = self.kind.alphabet.num_bases
        self.tail = math.log(rivals) - math.log(delta * BOUND)
        measured = size if rivals == 1 else record.num_qubits
        self.drift = readout(record).relative_bounds(delta * CALIBRATION / max(measured, 1))
        self.num_outputs = self.kind.num_outputs
        self.cap = self.kind.max_distance

    def on(self, columns: list[int], values: np.ndarray) -> float:
        """The bound if these columns are the whole support."""
        if not columns:
            return 0.0
        marginal = Marginal(self.record, columns)
        if self.letters == 1:
            return self._total_variation(marginal, values)
        centre, total, peaks, unmeasured = self._ball(marginal)
        drift = outer([np.array([1] + [1 + self.drift[c]] * 3) for c in columns]) - 1
        radius = math.sqrt(self._radius(total, peaks) ** 2 + unmeasured)
        radius = _add_drift(radius, float(np.linalg.norm(drift * centre)), drift.max())
        # The truth is a state, and the nearest state to the centre is nearer to every other one.
        nearest = nearest_state(centre)
        slack = radius**2 - np.sum((centre - nearest) ** 2)
        inner = math.sqrt(slack) if slack > 0 else radius
        distance = float(np.linalg.norm(values - nearest)) + inner
        distance = min(distance, float(np.linalg.norm(values - centre)) + radius)
        if self.num_outputs:
            return min(distance, self.cap)
        detour = abs(np.linalg.eigvalsh(to_matrix(values - nearest))).sum() / 2
        return min(_trace_radius(values, distance), detour + _trace_radius(nearest, inner), 1.0)

    def with_unseen(
        self, findings: Findings, columns: list[int], values: np.ndarray, missing: int
    ) -> float:
        """The bound for any ``missing`` more columns, from the thresholds they stayed below."""
        marginal = Marginal(self.record, columns)
        calibrated = readout(findings.independent)
        weakest = np.sort(calibrated.factors[calibrated.live])
        unseen, more_total, more_peaks = 0.0, 0.0, []
        for stage in _stages(findings, missing):
            limit, fewest = findings.scanned.get(stage, (0, 0))
            if not fewest:
                return self.cap
            variance = 1 / (fewest * weakest[: sum(stage)].prod() ** 2)
            sizes = (self.num_outputs, len(findings.found), missing)
            count = math.prod(map(math.comb, sizes, stage))
            unseen += count * self.letters ** sum(stage) * 2 * limit * variance
            more_total += count * self.letters ** sum(stage) * variance
            more_peaks += [variance] * count * (self.letters > 1)
        if self.letters == 1:
            return min(self._total_variation(marginal, values) + math.sqrt(unseen) / 2, 1.0)
        centre, total, peaks, unmeasured = self._ball(marginal)
        radius = self._radius(total + more_total, np.append(peaks, more_peaks))
        drift = (1 + self.drift.max()) ** self.size - 1
        norm = math.sqrt(np.sum(centre[1:] ** 2) + unseen)
        radius = _add_drift(math.sqrt(radius**2 + unmeasured), drift * norm, drift)
        distance = math.sqrt(np.sum((values - centre) ** 2) + unseen) + radius
        return min(distance if self.num_outputs else distance / 2, self.cap)

    def _total_variation(self, marginal: Marginal, values: np.ndarray) -> float:
        """The distance to the histogram, plus the smaller of two bounds on the histogram's error.

        Its mean l1 error is at most sqrt((cells - 1) / T); McDiarmid's inequality adds the tail.
        Where few cells are filled, their empirical Rademacher complexity gives less.
        """
        shots, t = len(marginal.record), self.tail + math.log(2)
        any_table = (math.sqrt(2**self.size - 1) + math.sqrt(2 * t)) / 2
        roots = np.sqrt(marginal.counts * 2 ** (self.size - len(marginal.columns)) / shots).sum()
        this_table = roots + 3 * math.sqrt((t + math.log(2)) / 2)
        distance = abs(to_table(values - marginal.values)).sum() / 2
        return min(float(distance + min(any_table, this_table) / math.sqrt(shots)), 1.0)

    def _ball(self, marginal: Marginal) -> tuple[np.ndarray, float, np.ndarray, int]:
        """The estimates, their total variance, each support's largest, and how many are missing."""
        free, k = self.kind.free_terms(len(marginal.values)), len(marginal.columns)
        centre = np.where(free, marginal.values, np.eye(1, len(free))[0])
        measured = free & (marginal.matches > 0)
        variances = measured / (np.maximum(marginal.matches, 1) * marginal.shrinks**2)
        peaks = np.zeros(2**k)
        np.maximum.at(
            peaks, outer([np.array([0, 1, 1, 1]) << i for i in range(k)], np.add), variances
        )
        return centre, float(variances.sum()), peaks, int((free & ~measured).sum())

    def _radius(self, total: float, peaks: np.ndarray) -> float:
        """The l2 error of the measured estimates, by the better of McDiarmid and Klein-Rio."""
        mean, t = math.sqrt(total), self.tail
        step = 2 * float(np.linalg.norm(peaks))
        linear = 1.5 * step * t
        klein_rio = linear + math.sqrt(linear**2 + 2 * t * (peaks.sum() + 2 * step * mean))
        return mean + min(mean * math.sqrt(2 * t), klein_rio)


def _stages(findings: Findings, missing: int) -> list[Stage]:
    ranges = (findings.space.output_counts, range(len(findings.found) + 1), range(1, missing + 1))
    return [Stage(*counts) for counts in itertools.product(*ranges)]


def _add_drift(radius: float, moved: float, largest: float) -> float:
    """Widen a ball for readout factors that are off by at most the fraction ``largest``.

    ``moved`` is how far that can move the centre.
    """
    return radius + (moved + largest * radius) / (1 - largest) if largest < 1 else math.inf


def _trace_radius(centre: np.ndarray, radius: float) -> float:
    """The largest trace distance from a state to any state within the distance D = ``radius``.

    The difference from a state of rank r has at most r negative eigenvalues, which gives
    sqrt(r (d - r)) / d times D in place of D / 2. So try cutting the centre to each rank.
    """
    spectrum = np.linalg.eigvalsh(to_matrix(centre))[::-1].clip(0)
    d = len(spectrum)
    ranks = np.arange(1, d // 2 + 1)
    kept, squares = spectrum.cumsum()[: d // 2], (spectrum**2).cumsum()
    moved = squares[: d // 2] * (1 / kept - 1) ** 2 + squares[-1] - squares[: d // 2]
    cut = 1 - kept + (radius + np.sqrt(d * moved.clip(0))) * np.sqrt(ranks * (d - ranks)) / d
    return float(min(radius / 2, cut.min()))
