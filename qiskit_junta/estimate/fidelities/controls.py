"""Control variates: cutting the variance of a chain's scores by a quantity whose mean is 0.

Much of a score is decided by the bits that its setting reads in Z. The settings that are all Z read
those bits too, and so tell how often each pattern should have come up.
"""

import numpy as np

from ...paulis.table import Z
from .base import blocks
from .chains import ChainTarget, distinct_rows

_MAX_WORK = 2**27  # Settings times patterns times the chain's entries: a few seconds.
_BLOCK_PAIRS = 2**14  # Of a setting and a pattern, evaluated at once.
_MAX_COEFFICIENT = 2  # The target's own is 1. A far larger fit comes from a few chance events.


def controls(
    target: ChainTarget, bases: np.ndarray, bits: np.ndarray, values: np.ndarray, trials: np.ndarray
) -> np.ndarray:
    """What to subtract from each shot's score.

    Each half of the trials takes its coefficient from the other (cross-fitting), so it is unbiased.
    """
    masks = [trials % 2 == 0, trials % 2 == 1]
    halves = [_Half(target, bases[mask], bits[mask]) for mask in masks]
    result = np.zeros(len(values))
    if not any(half.is_cheap for half in halves):
        return result
    found = [half.control() for half in halves]
    for own, other in ((0, 1), (1, 0)):
        if halves[other].is_cheap:
            mask = masks[other]
            result[masks[own]] = found[own] * _coefficient(values[mask], found[other], trials[mask])
    return result


def _coefficient(values: np.ndarray, control: np.ndarray, trials: np.ndarray) -> float:
    """The regression coefficient cov(score, control) / var(control), held between 0 and 2."""
    totals = np.bincount(trials, control)
    covariance = totals @ np.bincount(trials, values - values.mean())
    return float(np.clip(covariance / (totals @ totals), 0, _MAX_COEFFICIENT)) if covariance else 0


class _Half:
    """Some shots, sorted into the patterns of those that are all Z and the settings of the rest."""

    def __init__(self, target: ChainTarget, bases: np.ndarray, bits: np.ndarray) -> None:
        self.target, self.all_z = target, (bases == Z).all(axis=1)
        self.bases, self.bits = bases[~self.all_z], bits[~self.all_z]
        self.settings, self.setting_of = distinct_rows(self.bases)
        self.patterns, self.pattern_of = distinct_rows(bits[self.all_z])
        work = len(self.settings) * len(self.patterns) * target.num_qubits * target.bond
        self.is_cheap = work <= _MAX_WORK

    def control(self) -> np.ndarray:
        """For each shot, its part in a sum whose mean is 0 whatever the state and the readout.

        The sum is that of the expected scores given each shot's own Z bits, less their mean given
        the patterns. An all-Z shot's part is how far it moves that mean.
        """
        control = np.zeros(len(self.all_z))
        if not len(self.settings) or not len(self.patterns):
            return control
        chances = self.target.chances(self.settings)
        weights = np.bincount(self.setting_of) / chances
        frequencies = np.bincount(self.pattern_of) / len(self.pattern_of)
        by_setting, by_pattern = np.zeros(len(self.settings)), np.zeros(len(self.patterns))
        for rows in blocks(len(self.settings), _BLOCK_PAIRS // len(self.patterns)):
            table = self._expected(self.settings[rows])
            by_setting[rows] = table @ frequencies
            by_pattern += weights[rows] @ table
        own = self.target.expected_scores(self.bases, self.bits)
        control[~self.all_z] = (own - by_setting[self.setting_of]) / chances[self.setting_of]
        departures = by_pattern[self.pattern_of] - by_pattern @ frequencies
        control[self.all_z] = -departures / len(self.pattern_of)
        return control

    def _expected(self, settings: np.ndarray) -> np.ndarray:
        """The (settings, patterns) table of expected scores."""
        bases = settings.repeat(len(self.patterns), axis=0)
        bits = np.tile(self.patterns, (len(settings), 1))
        return self.target.expected_scores(bases, bits).reshape(len(settings), -1)
