"""The one fit of a model's parameters to the values of terms, with error bars and a check."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ...stats.error_bars import Z_95, Scatter, std_error
from .gauss_newton import MAX_STEPS, Point, Predict, Prior, Squares, minimise
from .held_out import HeldOutCheck, check_held_out
from .observations import Counts, Observations

_FIXED_WITHIN = 1 / 6  # Of the prior's width: 30 degrees. Further out, a sine is no straight line.
_STEPS_IF_FAILED = 8  # A wrong model creeps on for many steps, which tell nothing more.
_MOSTLY = 0.9


@dataclass(frozen=True, eq=False)
class TermFit:
    """A fit to all shots.

    Attributes:
        point: The minimum.
        contributions: The (parameters, batches) table of what each batch adds to each error.
        check: The same fit to three quarters of the shots, against the other quarter.
    """

    point: Point
    contributions: np.ndarray
    check: HeldOutCheck

    @property
    def parameters(self) -> np.ndarray:
        """The best values."""
        return self.point.parameters

    @cached_property
    def std_errors(self) -> np.ndarray:
        """Their standard errors. Where a parameter is ``unfixed``, it is mostly the prior's."""
        return self.std_errors_of(sparse.eye_array(len(self.parameters)))

    def std_errors_of(self, slopes: np.ndarray | sparse.sparray) -> np.ndarray:
        """The standard errors of functions with these (functions, parameters) derivatives."""
        scatters = [Scatter.of(row) for row in slopes @ self.contributions]
        variances, freedoms = np.array(scatters, float).reshape(-1, 2).T
        by_prior = self._prior_variances(slopes @ self.point.inverse)
        return std_error(Scatter(variances, freedoms), known=by_prior.sum(axis=1))

    @property
    def unfixed(self) -> np.ndarray:
        """Which parameters the data leave free, or too loose for an error bar to mean much."""
        return Z_95 * self.std_errors > _FIXED_WITHIN * self.point.squares.prior.widths

    def unfixed_among(self, count: int) -> np.ndarray:
        """As ``unfixed``, for the first so many, and with any that a free direction moves.

        Such a direction may curve, so that a parameter moves much further than its slope says.
        """
        by_prior = self._prior_variances(self.point.inverse[:count])[:, :count].sum(axis=1)
        return self.unfixed[:count] | (by_prior > _MOSTLY * self.std_errors[:count] ** 2)

    def _prior_variances(self, responses: np.ndarray) -> np.ndarray:
        """What each prior adds: what the data leave free may lie anywhere within its width."""
        return np.square(responses / self.point.squares.prior.widths)


def squares_of(
    counts: Counts, predict: Predict, centres: np.ndarray, widths: ArrayLike = np.pi
) -> Squares:
    """The cost of a model on some shots, for ``minimise``."""
    prior = Prior(np.array(centres, float), np.broadcast_to(widths, len(centres)).astype(float))
    return Squares(predict, counts.values, counts.weights, prior)


def fit_terms(
    observations: Observations,
    predict: Predict,
    start: np.ndarray,
    widths: ArrayLike = np.pi,
    delta: float = 0.001,
    fitted: ArrayLike = True,
) -> TermFit:
    """Fit to the training shots, check on the others, and then fit to all.

    Errors are those of the sandwich estimator: batch b adds (J' W J)^-1 J' W r_b, for its residuals
    r_b. That allows for terms that share shots, and for groups.

    Args:
        observations: The records and their terms.
        predict: The model.
        start: Parameters near the right minimum.
        widths: How far from ``start`` each parameter could lie, before the data are seen.
        delta: The chance that the check fails a right model.
        fitted: Which terms to fit. The others are only checked. A term that was picked because it
            stood out in these shots is too large on average, and would bias the fit.
    """

    def minimum(counts: Counts, near: np.ndarray, steps: int) -> Point:
        squares = squares_of(counts, predict, start, widths)
        return minimise(replace(squares, weights=squares.weights * fitted), near, steps)

    trained = minimum(observations.training, start, MAX_STEPS)
    check = check_held_out(trained, observations, delta)
    steps = MAX_STEPS if check.passed else _STEPS_IF_FAILED
    point = minimum(observations.whole, trained.parameters, steps)
    residuals = (batch.weighted_residuals(point.values) for batch in observations.batches())
    pulls = [point.jacobian.T @ (each * fitted) for each in residuals]
    centred = np.transpose(pulls - np.mean(pulls, axis=0))
    return TermFit(point, point.inverse @ centred, check)
