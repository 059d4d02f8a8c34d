"""How well a model on the support explains the counts, and fits of a given rank."""

import numpy as np
from scipy.optimize import minimize

from ..estimate.marginal import Marginal
from ..estimate.readout import readout
from ..estimate.terms import independent_tally
from ..estimate.transforms import local, to_matrix, to_values

_MAX_CELLS = 6**8  # A larger table is too slow, so weighted least squares stands in.


class Likelihood:
    """The negative log-likelihood of a marginal's counts, as a function of its Pauli values.

    Attributes:
        estimates: The linear-inversion values.
        noise: The variance that each estimate would have if its true value were 0.
        variances: The variance that each has at its estimated value.
    """

    def __init__(self, marginal: Marginal) -> None:
        # Shots that share a frozen choice tell less than independent ones, by about this factor.
        independent = independent_tally(marginal.sums, marginal.matches).std_errors
        seen = np.flatnonzero(marginal.matches)[1:]
        actual = marginal.matches[seen] @ marginal.raw.std_errors[seen] ** 2
        dispersion = max(actual / (marginal.matches[seen] @ independent[seen] ** 2), 1)
        self.estimates = marginal.values
        precisions = marginal.matches * marginal.shrinks**2 / dispersion
        self.noise = 1 / np.maximum(precisions, 1e-9)
        self.variances = self.noise * independent**2 * np.maximum(marginal.matches, 1)
        self._cells = None
        if len(marginal.counts) <= max(_MAX_CELLS, len(marginal.values)):
            self._cells = np.flatnonzero(marginal.counts)
            self._counts = marginal.counts[self._cells] / dispersion
        rows = np.arange(len(marginal.signs))[:, None]
        shrinks = readout(marginal.record).factors[marginal.columns]
        self._effects = [marginal.signs * np.where(rows, eta, 1) / 2 for eta in shrinks]

    def __call__(self, values: np.ndarray) -> tuple[float, np.ndarray]:
        """The loss and its gradient."""
        if self._cells is None:
            slope = (values - self.estimates) / self.variances
            return slope @ (values - self.estimates) / 2, slope
        table = local([effect.T for effect in self._effects], values)
        odds = np.maximum(table[self._cells], 1e-14)
        ratios = np.zeros(len(table))
        ratios[self._cells] = self._counts / odds
        return -self._counts @ np.log(odds), -local(self._effects, ratios)


def fit_rank(
    likelihood: Likelihood, start: np.ndarray, floor: float, hedge: float = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Maximise the likelihood over states proportional to A A^dagger + t^2 I / d.

    Args:
        likelihood: The loss to minimise.
        start: The first A, of shape (d, rank).
        floor: The first t^2, the weight of white noise.
        hedge: For a square A, multiply the likelihood by this power of the determinant.

    Returns:
        The values of the fitted state, and of the same state without its white noise.
    """
    dimension, scale = len(start), np.sqrt(np.median(1 / likelihood.noise) * len(start))

    def unpack(point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        root = point[:-1].view(complex).reshape(start.shape)
        values = to_values(root @ root.conj().T) / (point @ point)
        return root, values

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        root, values = unpack(point)
        values[0] = 1
        value, slope = likelihood(values)
        slope[0] = 0
        pull = np.append((dimension * to_matrix(slope) @ root).view(float), 0)
        gradient = 2 * (pull - (slope @ values) * point) / (point @ point)
        if hedge:
            value -= hedge * (2 * np.linalg.slogdet(root)[1] - dimension * np.log(point @ point))
            push = np.append(np.linalg.inv(root).conj().T.copy().view(float), 0)
            gradient -= 2 * hedge * (push - dimension * point / (point @ point))
        return value - offset, gradient

    # The state does not depend on the length of the point. This one makes a unit step about one
    # standard error, and the offset makes ftol a tolerance in nats.
    point = np.append(np.ascontiguousarray(start, complex).view(float), np.sqrt(floor))
    point *= max(scale, 1)
    offset = 0.0
    offset = loss(point)[0]
    options = {"maxiter": 60 if dimension <= 256 else 15, "ftol": 1e-5, "gtol": 1e-3}
    values = unpack(minimize(loss, point, jac=True, method="L-BFGS-B", options=options).x)[1]
    return np.append(1, values[1:]), values / values[0]
