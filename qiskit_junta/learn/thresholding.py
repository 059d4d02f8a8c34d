"""The paper's learners: estimate every Pauli of low weight, and keep those above a threshold."""

import math
from typing import Any

import numpy as np

from ..estimate.marginal import Marginal
from ..estimate.scan import check_work, level
from ..estimate.sweep import Family
from ..estimate.terms import readout
from ..estimate.transforms import outer, to_fourier, to_table
from .bound import readout_drift
from .refit import projection
from .search import CALIBRATION, Search, Stage


def accuracy(weight: int, shots: float, limit: float, letters: int) -> float:
    """How close the paper's estimate of a Pauli is to its value, except with chance 2 exp(-limit).

    Hoeffding's inequality for parities (Theorem 1), and Bernstein's for Paulis (Theorem 10).
    """
    if letters == 1:
        return math.sqrt(2 * limit / shots)
    linear = (3**weight + 1) * limit / (3 * shots)
    return linear + math.sqrt(linear**2 + 2 * 3**weight * limit / shots)


def thresholds(
    method: str, weights: range, shots: float, limit: float, letters: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each weight, the threshold, and the largest error of a term after thresholding.

    ``"paper"`` uses the accuracy of the highest weight throughout, and for Paulis cuts at twice
    that (Theorem 11). ``"threshold"`` cuts each weight at its own accuracy: 10^k in place of 12^k.
    """
    paper = method == "paper"
    errors = np.array(
        [accuracy(weights[-1] if paper else w, shots, limit, letters) for w in weights]
    )
    cuts = errors * (2 if paper and letters > 1 else 1)
    return cuts, cuts + errors


def junta_error(errors: np.ndarray, k: int, outputs: int, letters: int) -> float:
    """The distance D if each term of weight w on a junta's support is off by ``errors[w]``."""
    total = 0.0
    for w in range(1, k + outputs + 1):
        supports = math.comb(k + outputs, w) - (math.comb(k, w) if outputs else 0)
        total += supports * letters**w * errors[w] ** 2
    return math.sqrt(total)


class Thresholding:
    """Runs the paper's scan in place of ``Search.run``, and builds its model and its bound."""

    def __init__(self, search: Search, method: str, max_work: float) -> None:
        self.search, record, letters = search, search.record, search.sweeper.letters
        shots, weights = len(record), range(1, min(search.k, len(search.candidates)) + 1)
        stages = [Stage(count, 0, weight) for weight in weights for count in search.output_counts]
        families = [search.family(stage) for stage in stages]
        check_work(families, shots, max_work)
        _check_uniform(search.sweeper.one_body[1], shots / letters)
        tests = sum(family.size for family in families) + 4 ** len(search.outputs) - 1
        limit = level(tests, search.delta * (1 - CALIBRATION * (record.calibration is not None)))
        top = range(search.k + len(search.outputs) + 1)
        self.cuts, self.errors = thresholds(method, top, shots, limit, letters)
        for family in families:
            self._collect(family)
        search.found = search.evidence.found(search.candidates)
        search.checked_weight = len(weights)

    def _collect(self, family: Family) -> None:
        expected = len(self.search.record) / family.letters**family.weight
        least_sum = self.cuts[family.weight] * expected
        most_matches = expected + _slack(expected)
        for hits, fewest in self.search.sweeper.sweep(family, least_sum**2 / most_matches / 2):
            if self.cuts[family.weight] < 1:  # Otherwise the sweep may skip Paulis uncounted.
                _check_uniform(np.append(hits.matches, fewest), expected)
            margins = abs(hits.sums) / least_sum
            self.search.evidence.add_terms(hits.take(margins > 1), margins[margins > 1])

    def model(self, columns: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """The thresholded values as the paper outputs them, and the valid model made from them."""
        marginal = Marginal(self.search.record, columns)
        letters = self.search.sweeper.letters
        weights = outer([np.arange(letters + 1).clip(0, 1)] * len(columns), np.add)
        _check_uniform(marginal.matches, len(marginal.record) / float(letters) ** weights)
        estimates = marginal.sums * float(letters) ** weights / len(marginal.record)
        kept = np.where(abs(estimates) > self.cuts[weights], estimates / marginal.shrinks, 0)
        kept[0] = 1
        if letters > 1:
            return kept, projection(marginal, len(self.search.outputs))(kept)
        table = to_table(kept).clip(0)  # Remark 9.
        return kept, to_fourier(table / table.sum())

    def bound(self) -> float:
        """The theorem's bound for a k-junta: on D for a channel, and otherwise on half of it."""
        search, letters = self.search, self.search.sweeper.letters
        k, outputs = search.k, len(search.outputs)
        weakest = np.sort(readout(search.record)[0][search.outputs + search.candidates])
        drift = readout_drift(search.record, search.delta * CALIBRATION / max(k + outputs, 1)).max()
        errors = [e / weakest[:w].prod() + (1 + drift) ** w - 1 for w, e in enumerate(self.errors)]
        distance = junta_error(np.array(errors), k, outputs, letters)
        return distance if outputs else min(distance / 2, 1.0)


def _slack(expected: Any) -> Any:
    """How far a count of uniformly random matches may stray, with a chance below 10^-9."""
    return 8 * np.sqrt(expected) + 10


def _check_uniform(matches: np.ndarray, expected: Any) -> None:
    """The paper's estimator divides by the expected matches, so other plans would bias it."""
    matches, expected = (table.ravel() for table in np.broadcast_arrays(matches, expected))
    if (excess := abs(matches - expected) - _slack(expected)).max() > 0:
        raise ValueError(
            f"Thresholding needs uniformly random bases, but a Pauli matches "
            f"{matches[excess.argmax()]:,.0f} snapshots where {expected[excess.argmax()]:,.0f} "
            'were expected. Use method="refit".'
        )
