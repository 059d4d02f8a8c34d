"""From the counts of pairs of Paulis to their values, error bars and significance."""

import math
from typing import NamedTuple

import numpy as np

from .independence import fisher_evidence
from .terms import IMAGINED_EVENTS, Moments, student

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


def plain_values(table: np.ndarray, grouped: bool, exponent: float) -> PairValues:
    """<PQ>, with Hoeffding's margins. Each fails with chance 2 exp(-exponent)."""
    moments = Moments(*table[: len(Moments._fields)])
    tally = moments.tally(grouped)
    margins = np.sqrt(2 * exponent / moments.units)
    return PairValues(tally.means, tally.std_errors, margins, abs(tally.means) / margins)


def connected_values(table: np.ndarray, grouped: bool, exponent: float) -> PairValues:
    """<PQ> - <P><Q>, as covariances on the matching shots.

    Two qubits that idle in 0 rarely flip, so their covariance is a count of a few coincidences and
    far from normal. The margin therefore adds, in the manner of Bernstein, the effect of a kind of
    group that is too rare to have shown.
    """
    found = _Covariances(*table)
    p, q = found.first / found.matches, found.second / found.matches
    jumps = 4 * np.maximum(p, 1 - p) * np.maximum(q, 1 - q)  # Of a group that opposes both means.
    unseen = IMAGINED_EVENTS * np.square(jumps / (found.units + 2))
    scatter = np.sqrt(np.maximum(found.seen_variances, found.null_variances))
    strengths = _exact_strengths(found, exponent)
    if grouped:
        from scipy.special import stdtrit

        freedom = np.arange(1, found.groups.max(initial=2))
        index = found.groups.astype(np.intp) - 2
        variances = found.seen_variances * student(freedom + 1)[index] ** 2
        widths = np.maximum(math.sqrt(2 * exponent), -stdtrit(freedom, math.exp(-exponent)))[index]
        # The exact test counts shots, so the groups must agree with it.
        scores = abs(found.values) / np.maximum(widths * scatter, 1e-300)
        strengths = np.minimum(strengths, scores)
    else:
        variances, widths = found.seen_variances, math.sqrt(2 * exponent)
    margins = widths * scatter + 4 * exponent / found.units
    std_errors = np.sqrt(variances + unseen).clip(max=1)
    return PairValues(found.values, std_errors, margins, strengths)


def _exact_strengths(found: _Covariances, exponent: float) -> np.ndarray:
    """The root of Fisher's evidence, over what is needed. Weak tables go by Pearson's statistic.

    That statistic is about twice the evidence, and is never far below it.
    """
    n, a, b = found.matches, found.first, found.second
    pearson = n * np.square(n * found.both - a * b) / np.maximum(a * b * (n - a) * (n - b), 1)
    needed = exponent - math.log(2)
    evidence = pearson / 2
    strong = np.flatnonzero(pearson > needed)
    evidence[strong] = fisher_evidence(n[strong], a[strong], b[strong], found.both[strong])
    return np.sqrt(evidence / needed)
