"""Weighted nonlinear least squares, by the Levenberg-Marquardt form of Gauss-Newton."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ...common.parallel import progress_bar
from ...stats.normal_equations import factorised

Predict = Callable[[np.ndarray], tuple[np.ndarray, sparse.csr_array]]
"""From parameters to the terms' values, and their (terms, parameters) Jacobian."""

MAX_STEPS = 60
_CLOSE = 0.2  # A step that moves no parameter by more standard errors is the last.
_FIRST_DAMPING = 1e-3  # Marquardt's.


class Prior(NamedTuple):
    """A wide normal prior. It holds the parameters that the data leave free, and no others."""

    centres: np.ndarray
    widths: np.ndarray


@dataclass(frozen=True, eq=False)
class Squares:
    """The cost sum w (target - value)^2 + sum ((parameter - centre) / width)^2."""

    predict: Predict
    targets: np.ndarray
    weights: np.ndarray
    prior: Prior

    def at(self, parameters: np.ndarray) -> "Point":
        """The cost and its derivatives at these parameters."""
        values, jacobian = self.predict(parameters)
        return Point(self, parameters, values, sparse.csr_array(jacobian))


@dataclass(frozen=True, eq=False)
class Point:
    """Some parameters, with the values and the Jacobian J that they give."""

    squares: Squares
    parameters: np.ndarray
    values: np.ndarray
    jacobian: sparse.csr_array

    @cached_property
    def residuals(self) -> np.ndarray:
        """Targets less values."""
        return self.squares.targets - self.values

    @cached_property
    def misfits(self) -> np.ndarray:
        """What each term adds to the cost."""
        return self.squares.weights * self.residuals**2

    @cached_property
    def cost(self) -> float:
        """Chi-squared, and the prior's part."""
        centres, widths = self.squares.prior
        return float(self.misfits.sum() + np.square((self.parameters - centres) / widths).sum())

    @cached_property
    def descent(self) -> np.ndarray:
        """Half of the cost's gradient, downhill."""
        centres, widths = self.squares.prior
        pull = self.jacobian.T @ (self.squares.weights * self.residuals)
        return pull - (self.parameters - centres) / widths**2

    @cached_property
    def information(self) -> sparse.csr_array:
        """The Gauss-Newton matrix J' W J, and the prior's part."""
        scaled = sparse.diags_array(np.sqrt(self.squares.weights)) @ self.jacobian
        return scaled.T @ scaled + sparse.diags_array(self.squares.prior.widths**-2.0)

    @cached_property
    def inverse(self) -> np.ndarray:
        """The inverse of ``information``."""
        return self.solve(np.eye(len(self.parameters)))

    def solve(self, right: np.ndarray, damping: float = 0) -> np.ndarray:
        """Solve with ``information``, made stiffer by this part of its mean diagonal."""
        stiffness = self.squares.prior.widths**-2.0
        relative = self.information.diagonal() / stiffness
        stiffer = sparse.diags_array(damping * relative.sum() / len(relative) * stiffness)
        return factorised(self.information + stiffer)(right)


def minimise(squares: Squares, start: np.ndarray, max_steps: int = MAX_STEPS) -> Point:
    """The nearest minimum, or the best point after so many steps. Each calls ``predict`` once."""
    point, damping = squares.at(np.array(start, float)), 0.0
    with progress_bar(max_steps, "Fitting", "step") as bar:
        for _ in range(max_steps if len(start) else 0):
            step = point.solve(point.descent, damping)
            trial = squares.at(point.parameters + step)
            gains, gained = step * point.descent, point.cost - trial.cost
            if gained > 0:
                point = trial
            if min(gains.sum(), gains.max()) < _CLOSE**2:
                break
            if gained < gains.sum() / 4:
                damping = max(8 * damping, _FIRST_DAMPING)
            elif gained > gains.sum() * 3 / 4:
                damping /= 8
            bar.update()
    return point
