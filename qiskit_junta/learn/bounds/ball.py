"""A ball around the estimates of a marginal's Paulis that holds the true values."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...paulis.kinds import kind_of
from ...paulis.transforms import (
    Eigensystem,
    eigensystem,
    from_spectrum,
    local,
    nearest_probabilities,
    outer,
)
from ...stats.concentration import expected_norm, largest_eigenvalue, vector_radius
from ...stats.shares import BOUND
from ...tally.marginal import Marginal
from .risk import Risk


@dataclass(frozen=True)
class WorstCase:
    """The noise of some estimates, whatever the state. A shot matches one Pauli of each support.

    Attributes:
        num_terms: How many estimates there are.
        total: The sum of their variances.
        by_support: For each support, the largest variance of a Pauli on it.
    """

    num_terms: int
    total: float
    by_support: np.ndarray

    def __add__(self, other: "WorstCase") -> "WorstCase":
        by_support = np.append(self.by_support, other.by_support)
        return WorstCase(self.num_terms + other.num_terms, self.total + other.total, by_support)

    @property
    def shot_length(self) -> float:
        """The length of what one shot adds to the estimates, at most."""
        return float(np.linalg.norm(self.by_support))

    def radius(self, exponent: float, widest: float = math.inf) -> float:
        """The length of their error, given any bound on its deviation along one direction."""
        total, widest = math.sqrt(self.total), min(widest, math.sqrt(self.by_support.sum()))
        by_mcdiarmid = total * (1 + math.sqrt(2 * exponent))  # It is better for very few shots.
        reach = 2 * self.shot_length
        return min(vector_radius(self.num_terms, total, widest, reach, exponent), by_mcdiarmid)


class Radii(NamedTuple):
    """Distances D.

    Attributes:
        outer: From the estimates to the truth.
        inner: From the state that is nearest to the estimates to the truth.
        bias: From the estimates' mean to the truth, through readout and unmeasured Paulis.
    """

    outer: float
    inner: float
    bias: float


class Ball:
    """The estimates from independent shots of a state or a Choi state, and their noise.

    Args:
        marginal: Of a record without groups, or with one shot in each.
        lanczos_exponent: How surely to bound the variances from the data. With ``None``, their
            worst case stands in, which is quicker.

    Attributes:
        centre: The estimates.
        gains: What the sign of one matching shot adds to each estimate.
        num_unmeasured: How many unknown Paulis have no match.
    """

    def __init__(self, marginal: Marginal, lanczos_exponent: float | None) -> None:
        self.marginal, self.lanczos_exponent = marginal, lanczos_exponent
        free = kind_of(marginal.record).free_terms(len(marginal.values))
        measured = free & (marginal.matches > 0)
        self._all_free = not marginal.record.num_inputs
        self.centre = np.where(free, marginal.values, 0)
        self.centre[0] = 1
        self.gains = measured / (np.maximum(marginal.matches, 1) * marginal.shrinks)
        self.num_unmeasured = int((free & ~measured).sum())
        variances = self.gains / marginal.shrinks
        self.worst = WorstCase(int(measured.sum()), variances.sum(), support_maxima(variances))

    @cached_property
    def nearest_spectrum(self) -> np.ndarray:
        """The eigenvalues of ``nearest``, ascending."""
        return nearest_probabilities(self.eigensystem.eigenvalues)

    @cached_property
    def eigensystem(self) -> Eigensystem:
        """That of the estimated matrix."""
        return self.marginal.eigensystem if self._all_free else eigensystem(self.centre)

    @cached_property
    def nearest(self) -> np.ndarray:
        """The state that is nearest to the centre."""
        return from_spectrum(self.nearest_spectrum, self.eigensystem.eigenvectors)

    def shot_terms(self, weights: np.ndarray) -> np.ndarray:
        """For each cell of the counts, the sum of ``weights`` times the signs of a shot in it."""
        return local([self.marginal.signs.T] * len(self.marginal.columns), weights)

    def scatter(self, direction: np.ndarray, gains: np.ndarray) -> np.ndarray:
        """The sum over shots of x (x . direction), where x is what a shot adds to the estimates."""
        table = self.shot_terms(gains * direction)
        table *= self.marginal.counts
        return gains * local([self.marginal.signs] * len(self.marginal.columns), table)

    @cached_property
    def widest_seen(self) -> float:
        """The most that sqrt(sum over shots of (x . u)^2) is for any unit vector u."""
        if self.lanczos_exponent is None:
            return math.inf
        top = largest_eigenvalue(
            lambda direction: self.scatter(direction, self.gains),
            len(self.gains),
            self.lanczos_exponent,
        )
        return math.sqrt(max(top, 0))

    def radii(self, risk: Risk) -> Radii:
        """How far away the truth can be."""
        widest = expected_norm(
            self.widest_seen, self.worst.shot_length, risk.exponent(BOUND.each_variance)
        )
        noise = self.worst.radius(risk.exponent(BOUND.ball), widest)
        unmeasured = math.sqrt(self.num_unmeasured)
        growths = [np.array([1] + [1 + risk.drift[c]] * 3) for c in self.marginal.columns]
        drifts = outer(growths) - 1
        moved, largest = float(np.linalg.norm(drifts * self.centre)), float(drifts.max())
        columns = self.marginal.columns
        calibrated = with_drift(math.hypot(noise, unmeasured), moved, largest)
        radius = risk.with_preparation(calibrated, columns, self.centre)
        # The truth is a state, and the nearest state to the centre is nearer to every other one.
        slack = radius**2 - np.sum((self.centre - self.nearest) ** 2)
        inner = math.sqrt(slack) if slack > 0 else radius
        from_start = radius - calibrated + (1 - risk.readout.start_factors[columns].prod()) * radius
        bias = moved + largest * radius + (from_start if math.isfinite(radius) else 0)
        return Radii(radius, inner, math.hypot(bias, unmeasured))


def with_drift(radius: float, moved: float, largest: float) -> float:
    """Widen a ball for readout factors that are off by at most the fraction ``largest``.

    ``moved`` is how far that can move the centre.
    """
    return (radius + moved) / (1 - largest) if largest < 1 else math.inf


def support_maxima(by_pauli: np.ndarray) -> np.ndarray:
    """The largest entry among the Paulis of each support."""
    table = by_pauli.reshape(1, -1)
    while table.shape[1] > 1:
        letters = table.reshape(len(table), 4, -1)
        merged = np.stack([letters[:, 0], letters[:, 1:].max(axis=1)], axis=1)
        table = merged.reshape(2 * len(table), -1)
    return table.ravel()
