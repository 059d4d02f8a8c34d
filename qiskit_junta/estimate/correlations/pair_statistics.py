"""From the counts of pairs of Paulis to their values, error bars and significance.

Counts come as (runs, statistics, pairs) tables. Only a sum of records has more than one run.
"""

import math
from typing import NamedTuple

import numpy as np

from ...data.record import Record
from ...stats.error_bars import Scatter, std_error, step_of_mean
from ...stats.independence import evidence_over_runs, fisher_evidence, pearson_statistic
from ...tally.groups import rare_event_units
from ...tally.terms import Moments

GROUPS_ROW = 5
"""The row of ``pair_statistics`` that counts the matching groups, in both of its forms."""


class PairValues(NamedTuple):
    """Uncalibrated results. A strength above 1 is significant."""

    values: np.ndarray
    std_errors: np.ndarray
    margins: np.ndarray
    strengths: np.ndarray


class _Covariances(NamedTuple):
    values: np.ndarray
    matches: np.ndarray
    seen_variances: np.ndarray
    null_variances: np.ndarray  # If the two qubits were independent.
    units: np.ndarray  # As in ``Moments``.
    groups: np.ndarray
    first: np.ndarray  # How many matches gave -1 on the first qubit,
    second: np.ndarray  # on the second,
    both: np.ndarray  # and on both.


def plain_values(tables: np.ndarray, record: Record, exponent: float) -> PairValues:
    """<PQ>, with Hoeffding's margins sqrt(2 L / units). Each fails with chance 2 exp(-L)."""
    moments = Moments(*tables[:, : len(Moments._fields)].sum(axis=0))
    tally = moments.tally(record)
    margins = np.sqrt(2 * exponent / moments.units)
    return PairValues(tally.means, tally.std_errors, margins, abs(tally.means) / margins)


def connected_values(tables: np.ndarray, record: Record, exponent: float) -> PairValues:
    """<PQ> - <P><Q>, as covariances on the matching shots.

    Two qubits that idle in 0 rarely flip, so their covariance is a count of a few coincidences and
    far from normal. The margin therefore adds, in the manner of Bernstein, the effect of a kind of
    group that is too rare to have shown.
    """
    if len(tables) == 1:
        found = _Covariances(*tables[0])
        strengths = _exact_strengths(found, exponent)
    else:
        found, strengths = _within_runs(tables, exponent)
    p, q = found.first / found.matches, found.second / found.matches
    jumps = 4 * np.maximum(p, 1 - p) * np.maximum(q, 1 - q)  # Of a group that opposes both means.
    steps = step_of_mean(jumps, rare_event_units(record, found.units, found.matches))
    scatter = np.sqrt(np.maximum(found.seen_variances, found.null_variances))
    if record.groups is not None:
        from scipy.special import stdtrit

        freedom = np.arange(1, found.groups.max(initial=2))
        index = found.groups.astype(np.intp) - 2
        seen = Scatter(found.seen_variances, found.groups - 1)
        widths = np.maximum(math.sqrt(2 * exponent), -stdtrit(freedom, math.exp(-exponent)))[index]
        # The exact test counts shots, so the groups must agree with it.
        scores = abs(found.values) / np.maximum(widths * scatter, 1e-300)
        strengths = np.minimum(strengths, scores)
    else:
        seen, widths = Scatter(found.seen_variances), math.sqrt(2 * exponent)
    margins = widths * scatter + 4 * exponent / found.units
    std_errors = std_error(seen, step=steps).clip(max=1)
    return PairValues(found.values, std_errors, margins, strengths)


def _within_runs(tables: np.ndarray, exponent: float) -> tuple[_Covariances, np.ndarray]:
    """The runs' mean covariances and their strengths. What differs between runs adds nothing."""
    used = tables[:, GROUPS_ROW] > 1
    runs = _Covariances(*np.where(used[:, None], tables, 0).swapaxes(0, 1))
    weights = runs.matches / runs.matches.sum(axis=0)
    pooled = _Covariances(*np.sum(runs, axis=1))._replace(
        values=(weights * runs.values).sum(axis=0),
        seen_variances=(weights**2 * runs.seen_variances).sum(axis=0),
        null_variances=(weights**2 * runs.null_variances).sum(axis=0),
        units=1 / (weights**2 / runs.units.clip(1)).sum(axis=0),
        groups=1 + (runs.groups - used).sum(axis=0),  # Each run's means cost it one.
    )
    evidence = evidence_over_runs(runs.matches, runs.first, runs.second, runs.both)
    return pooled, np.sqrt(evidence / (exponent - math.log(2)))


def _exact_strengths(found: _Covariances, exponent: float) -> np.ndarray:
    """The root of Fisher's evidence, over what is needed. Weak tables go by Pearson's statistic."""
    n, a, b = found.matches, found.first, found.second
    pearson = pearson_statistic(n, a, b, found.both)
    needed = exponent - math.log(2)
    evidence = pearson / 2
    strong = np.flatnonzero(pearson > needed)
    evidence[strong] = fisher_evidence(n[strong], a[strong], b[strong], found.both[strong])
    return np.sqrt(evidence / needed)
