"""Maximum likelihood over states of a given rank, with white noise."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from ...paulis.transforms import to_matrix, to_values
from .likelihood import Likelihood


class RankFit(NamedTuple):
    """The values of a fitted state, and of the same state without its white noise."""

    noisy: np.ndarray
    clean: np.ndarray


def fit_rank(
    likelihood: Likelihood, start: np.ndarray, white_noise: float, hedge: float = 0
) -> RankFit:
    """Maximise the likelihood over states proportional to A A^dagger + t^2 I / d.

    Args:
        likelihood: The loss to minimise.
        start: The first A, of shape (d, rank).
        white_noise: The first t^2.
        hedge: For a square A, multiply the likelihood by this power of the state's determinant,
            as in hedged maximum likelihood.
    """
    dimension = len(start)

    def root_of(point: np.ndarray) -> np.ndarray:
        return point[:-1].view(complex).reshape(start.shape)

    def values_of(point: np.ndarray) -> np.ndarray:
        """Those of A A^dagger. The white noise only makes the first of them 1."""
        return to_values(root_of(point) @ root_of(point).conj().T) / (point @ point)

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        root, values, trace = root_of(point), values_of(point), point @ point
        values[0] = 1
        value, slope = likelihood(values)
        slope[0] = 0
        pull = np.append((dimension * (to_matrix(slope) @ root)).view(float), 0)
        gradient = 2 * (pull - (slope @ values) * point) / trace
        if hedge:
            value -= hedge * (2 * np.linalg.slogdet(root).logabsdet - dimension * np.log(trace))
            push = np.append(np.linalg.inv(root).conj().T.copy().view(float), 0)
            gradient -= 2 * hedge * (push - dimension * point / trace)
        return value, gradient

    # The state does not depend on the length of the point. This one makes a unit step about one
    # standard error.
    length = np.sqrt(np.median(1 / likelihood.null_variances) * dimension)
    point = np.append(np.ascontiguousarray(start, complex).view(float), np.sqrt(white_noise))
    values = values_of(descend(loss, point * max(length, 1), dimension))
    return RankFit(noisy=np.append(1, values[1:]), clean=values / values[0])


def descend(
    loss: Callable[[np.ndarray], tuple[float, np.ndarray]], start: np.ndarray, dimension: int
) -> np.ndarray:
    """The point of least loss, in nats, for a state of this dimension. Large ones get few steps."""
    first: list[float] = []

    def gain(point: np.ndarray) -> tuple[float, np.ndarray]:
        """The loss less its first value, so that the tolerance is relative to what was gained."""
        value, gradient = loss(point)
        first.append(value)
        return value - first[0], gradient

    options = {"maxiter": 60 if dimension <= 256 else 15, "ftol": 1e-5, "gtol": 1e-3}
    return minimize(gain, start, jac=True, method="L-BFGS-B", options=options).x
