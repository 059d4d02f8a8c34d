"""The error bounds from the data. docs/bounds.md derives them.

Concentration is applied once, to the estimates on the true support K. That support contains the
columns found, so the largest bound over all such sets holds whichever of them it is.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...data.record import Record
from ...paulis.table import BITS
from ...search.backgrounds.findings import Findings
from ...search.families import Stage
from ...stats.shares import BOUND, JUNTA
from ...tally.groups import independent_shots
from ...tally.marginal import Marginal
from ...tally.readout import readout
from .ball import WorstCase, with_drift
from .region import Region, TableRegion, region_of
from .risk import Risk

# Candidate supports are listed one by one while that takes fewer operations, on the scan's scale.
_MAX_LISTING_WORK = 3e10
_WORK_PER_SET, _WORK_PER_CELL, _WORK_PER_OUTCOME = 2e7, 1000, 30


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
    findings: Findings, marginal: Marginal, values: np.ndarray, typical: float, k: int | None
) -> Accuracy:
    """Both bounds on a model that was fitted to this marginal.

    Args:
        findings: Those of the search.
        marginal: Of ``findings.record``, on a channel's outputs and then the chosen columns.
        values: The model.
        typical: Its typical error.
        k: The promise, which needs a complete search that found at most k columns; or ``None``.
    """
    record, columns = findings.independent, marginal.columns
    independent = marginal if record is marginal.record else Marginal(record, columns)
    delta = findings.delta * JUNTA.marginal_bound
    region = region_of(independent, values, delta)

    # The data chose the support, so its bound holds for all that they could have chosen.
    size = len(columns) - len(findings.space.outputs)
    num_supports = math.comb(len(findings.space.candidates), size) * (findings.k + 1)
    on_support = region.distance(Risk.of(record, delta, len(columns), num_supports))
    whole = None if k is None else _junta_bound(findings, region, k)
    return Accuracy(whole, on_support, min(typical, on_support))


def bound_on_columns(
    record: Record, columns: Sequence[int], values: np.ndarray, delta: float
) -> float:
    """The distance from a model to the true marginal on columns that were fixed in advance.

    It fails with chance ``delta``, however the model was fitted. If the data chose the columns,
    divide ``delta`` by the number of sets that they could have chosen.
    """
    region = region_of(Marginal(independent_shots(record), columns), values, delta)
    return region.distance(Risk.of(record, delta, len(columns)))


def _junta_bound(findings: Findings, region: Region, k: int) -> float:
    """The distance from the model to the truth, if that is a k-junta."""
    record, outside, alphabet = findings.independent, findings.outside, findings.kind.alphabet
    columns, values = region.marginal.columns, region.values
    missing = min(k - len(findings.found), len(outside))
    size = len(columns) + missing
    risk = Risk.of(record, findings.delta * JUNTA.error_bound, size)
    if not missing:
        return region.distance(risk)

    work = _WORK_PER_SET + _WORK_PER_CELL * alphabet.num_outcomes**size
    work += _WORK_PER_OUTCOME * len(record) * size
    if math.comb(len(outside), missing) > _MAX_LISTING_WORK / work:
        return _bound_from_thresholds(findings, region, missing, risk)
    padded = np.pad(values, (0, alphabet.radix**size - len(values)))
    marginals = (
        Marginal(record, [*columns, *extra]) for extra in itertools.combinations(outside, missing)
    )
    return max(region_of(marginal, padded, None).distance(risk) for marginal in marginals)


def _bound_from_thresholds(findings: Findings, region: Region, missing: int, risk: Risk) -> float:
    """The bound for any ``missing`` more columns, from the thresholds that they stayed below.

    By the triangle inequality, D <= sqrt(|model - estimates|^2 + hidden) + radius. Here ``hidden``
    bounds the squared estimates that touch a missing column, and the radius is the noise of all.
    """
    kind = findings.kind
    stages = _unseen_stages(findings, missing)
    if not all(stage in findings.scanned for stage in stages):
        return kind.max_distance
    if not all(findings.scanned[stage].fewest_matches for stage in stages):
        return kind.max_distance
    hidden, noise = _unseen_terms(findings, stages, missing)
    if isinstance(region, TableRegion):
        return min(region.distance(risk, missing) + math.sqrt(hidden) / 2, 1.0)

    ball = region.ball
    radius = (ball.worst + noise).radius(risk.exponent(BOUND.ball))
    drift = (1 + risk.drift.max()) ** (len(region.marginal.columns) + missing) - 1
    moved = drift * math.sqrt(np.sum(ball.centre[1:] ** 2) + hidden)
    radius = with_drift(math.sqrt(radius**2 + ball.num_unmeasured), moved, drift)
    radius = risk.with_preparation(radius, region.marginal.columns, ball.centre)
    if findings.space.outputs:  # A missing input's true terms may be larger than they seem.
        gain = (
            1 / np.sort(risk.readout.start_factors)[: len(region.marginal.columns) + missing].prod()
        )
        radius, hidden = radius * gain, hidden * gain**2
    distance = math.sqrt(np.sum((region.values - ball.centre) ** 2) + hidden) + radius
    return min(kind.in_metric(distance), kind.max_distance)


def _unseen_stages(findings: Findings, missing: int) -> list[Stage]:
    """The families of the Paulis that touch one of the missing columns."""
    ranges = (findings.space.output_counts, range(len(findings.found) + 1), range(1, missing + 1))
    return [Stage(*counts) for counts in itertools.product(*ranges)]


def _unseen_terms(findings: Findings, stages: list[Stage], missing: int) -> tuple[float, WorstCase]:
    """The most that those Paulis' squared estimates add up to, and their noise.

    A Pauli that failed Hoeffding's test at the exponent L has estimate^2 <= 2 L variance.
    """
    alphabet, calibrated = findings.kind.alphabet, readout(findings.independent)
    weakest = np.sort(calibrated.factors[calibrated.live])
    sizes = (findings.kind.num_outputs, len(findings.found), missing)
    hidden, noise = 0.0, WorstCase(0, 0.0, np.zeros(0))
    for stage in stages:
        scanned, weight = findings.scanned[stage], sum(stage)
        variance = 1 / (scanned.fewest_matches * weakest[:weight].prod() ** 2)
        num_supports = math.prod(map(math.comb, sizes, stage))
        num_terms = num_supports * alphabet.num_bases**weight
        hidden += num_terms * 2 * scanned.exponent * variance
        if alphabet is not BITS:
            noise += WorstCase(num_terms, num_terms * variance, np.full(num_supports, variance))
    return hidden, noise
