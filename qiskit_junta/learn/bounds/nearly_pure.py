"""A trace distance for nearly pure states, which pays for 2 d directions of noise and not d^2.

The true state's top eigenvector phi is fixed, so the error E of the estimated matrix can be bounded
along it: the part of E phi across phi turns the eigenvector, and the part along phi moves the
eigenvalue. The variances depend on phi. The ball puts phi near the estimate's own eigenvector psi,
that bounds the variances, and they put it nearer still. docs/bounds.md has the proof.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...paulis.transforms import HADAMARD, eigensystem, local, outer, to_matrix, to_values
from ...stats.concentration import bernstein, expected_norm, largest_eigenvalue, vector_radius
from ...stats.shares import BOUND
from .ball import Ball, Radii, support_maxima
from .risk import Risk

_ROUNDS = 4  # Each is valid, and gains about a tenth as much as the one before.
_STEPS = 200  # The range of the error across phi is cut into so many, each taken at its worst.


class Errors(NamedTuple):
    """Bounds on E phi: its length across phi, <phi|E|phi>, and ``across + along / 2``."""

    across: float
    along: float
    together: float


class TopEigenvector:
    """The estimated matrix's top eigenvector psi, and the noise that the shots show around it.

    M stands for what one shot adds to that matrix, less I / shots. No error depends on that shift,
    and it brings the mean of M psi near 0.
    """

    def __init__(self, ball: Ball, lanczos_exponent: float) -> None:
        self._ball, self._lanczos_exponent = ball, lanczos_exponent
        spectrum, vectors = ball.eigensystem
        self._top, self._gap = spectrum[-1], spectrum[-1] - spectrum[-2]
        self._psi, self._dimension = vectors[:, -1], len(spectrum)
        self._gains = ball.gains.copy()
        self._gains[0] = (1 - self._dimension) / len(ball.marginal.record)
        self._shot_norm = support_maxima(abs(self._gains)).sum() / self._dimension

    def distance(self, values: np.ndarray, radii: Radii, risk: Risk) -> float:
        """The trace distance from a model to the truth, or 1 if that may be far from pure."""
        angle = self._angle_from_ball(radii.inner)
        if angle >= math.pi / 4:
            return 1.0
        bias = radii.bias / math.sqrt(self._dimension)
        for _ in range(_ROUNDS):
            errors = self._errors(angle, bias, risk)
            angle = float(self._angles(errors.across, angle))

        across = np.linspace(0, errors.across, _STEPS + 1)
        along = np.minimum(errors.along, 2 * (errors.together - across[:-1]))
        angles = self._angles(across[1:], angle)
        eigenvalues = (self._top - across[1:] * np.tan(angles) - along).clip(0, 1)
        return float(self._from_model(values, eigenvalues, angles).max())

    def _from_model(
        self, values: np.ndarray, eigenvalues: np.ndarray, angles: np.ndarray
    ) -> np.ndarray:
        """The distances to states whose top eigenvalues and angles from psi are at worst these.

        With the model's top eigenvalue v, the state's l, and the angle a between their
        eigenvectors:

            1 - v + (v - l) / 2 + sqrt((v - l)^2 / 4 + v l sin^2 a)
        """
        spectrum, vectors = eigensystem(values)
        own = min(spectrum[-1], 1)
        own_angle = math.acos(min(abs(np.vdot(vectors[:, -1], self._psi)), 1))
        sines = np.sin(np.minimum(angles + own_angle, math.pi / 2))
        half_gaps = (own - eigenvalues) / 2
        return 1 - own + half_gaps + np.sqrt(half_gaps**2 + own * eigenvalues * sines**2)

    def _angle_from_ball(self, radius: float) -> float:
        """The angle from psi to phi, by the Davis-Kahan theorem: sin(angle) <= r / (gap - r).

        Here r is the radius in Frobenius norm, and the gap is that of the nearest state, which has
        the same eigenvectors as the centre.
        """
        second, first = self._ball.nearest_spectrum[-2:]
        reach = radius / math.sqrt(self._dimension)
        gap = first - reach - second
        return math.asin(reach / gap) if reach < gap else math.pi / 2

    def _angles(self, across: float | np.ndarray, known: float) -> np.ndarray:
        """The angle from psi to phi, given the error across phi and an angle below pi / 4.

        It follows from across >= gap sin(angle) cos(angle).
        """
        return np.minimum(np.arcsin(np.minimum(2 * across / self._gap, 1)) / 2, known)

    def _errors(self, angle: float, bias: float, risk: Risk) -> Errors:
        """The errors, if phi is within this angle of psi and the mean of E has norm ``bias``."""
        # The most that a norm over the shots changes when psi turns into phi.
        leeway = math.sqrt(2 / self._dimension) * angle * self._ball.widest_seen
        seen_along, covariance = self._seen_along
        seen_together = math.sqrt(self._seen_across**2 + covariance + seen_along**2 / 4)
        seen_in_all = math.sqrt(max(self._squares(angle) - max(seen_along - leeway, 0) ** 2, 0))

        def expected(seen: float, norm: float = self._shot_norm) -> float:
            return expected_norm(seen, norm, risk.exponent(BOUND.each_variance))

        def radius(seen: float, norm: float, part: float) -> float:
            total, widest = expected(seen_in_all), expected(seen, norm)
            dimensions = 2 * self._dimension - 2
            return vector_radius(dimensions, total, widest, 2 * norm, risk.exponent(part))

        across = radius(self._seen_across + leeway, self._shot_norm, BOUND.eigenvector)
        deviation = expected(seen_along + leeway)
        along = bernstein(deviation, 2 * self._shot_norm, risk.exponent(BOUND.eigenvalue))
        stretch = math.hypot(1, 1 / 2)
        together = radius(seen_together + 1.5 * leeway, stretch * self._shot_norm, BOUND.eigenpair)
        return Errors(across + bias, along + bias, together + stretch * bias)

    def _across(self, vector: np.ndarray) -> np.ndarray:
        return vector - self._psi * np.vdot(self._psi, vector)

    def _scatter(self, vector: np.ndarray) -> np.ndarray:
        """The sum over shots of M psi times Re <vector|M|psi>."""
        product = np.outer(vector, self._psi.conj())
        weights = to_values(product + product.conj().T) / (2 * self._dimension)
        return to_matrix(self._ball.scatter(weights, self._gains)) @ self._psi

    @cached_property
    def _seen_along(self) -> tuple[float, float]:
        """The root of the sum of <psi|M|psi>^2, and its largest covariance with a part across."""
        scatter = self._scatter(self._psi)
        squares = max(np.vdot(self._psi, scatter).real, 0)
        return math.sqrt(squares), float(np.linalg.norm(self._across(scatter)))

    @cached_property
    def _seen_across(self) -> float:
        """The root of the sum of (Re <u|M|psi>)^2, for the worst unit vector u across psi."""

        def apply(coordinates: np.ndarray) -> np.ndarray:
            return self._across(self._scatter(self._across(coordinates.view(complex)))).view(float)

        top = largest_eigenvalue(apply, 2 * self._dimension, self._lanczos_exponent)
        return math.sqrt(max(top, 0))

    def _squares(self, angle: float) -> float:
        """The most that the sum of |M phi|^2 can be."""
        matrix, largest = self._sum_of_squares
        image = matrix @ self._psi
        at_psi, slope = np.vdot(self._psi, image).real, np.linalg.norm(self._across(image))
        return min(at_psi + 2 * angle * slope + angle**2 * (largest - at_psi), largest)

    @cached_property
    def _sum_of_squares(self) -> tuple[np.ndarray, float]:
        """The sum over shots of M^2, and its largest eigenvalue."""
        marginal = self._ball.marginal
        k = len(marginal.columns)
        # M is diagonal in the shot's bases. Its entry for an outcome depends only on the qubits
        # where that differs from the shot's own, so the sum is a convolution over outcomes.
        to_parities = [np.kron(np.eye(3), HADAMARD)] * k
        entries = self._ball.shot_terms(self._gains) / self._dimension
        parities = local(to_parities, entries**2) * local(to_parities, marginal.counts)
        paulis = outer([np.array([0, 1, 0, 2, 0, 3]) * 4**i for i in range(k)], np.add)
        matrix = to_matrix(np.bincount(paulis, parities))
        return matrix, np.linalg.eigvalsh(matrix)[-1]
