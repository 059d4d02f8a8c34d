"""Checking a fit on shots that it has not seen."""

from dataclasses import dataclass

import numpy as np

from ...io.results import Stored
from ...stats.tails import tail_exponent
from .gauss_newton import Point
from .observations import HELD_OUT, Observations

_NORMAL_MEDIAN = 0.455  # Of the square of a standard normal variable.
_NAMED_TERMS = 3


@dataclass(frozen=True)
class HeldOutCheck(Stored):
    """Whether the held-out shots miss the fit in the way that the training shots do.

    Attributes:
        p_value: The chance of so strong an agreement between the two, if the model were right.
        delta: The check fails below this ``p_value``.
        shots: How many shots were held out.
        qubits: If it fails, the qubits of the terms that are missed most.
    """

    p_value: float
    delta: float
    shots: int
    qubits: tuple[int, ...]

    stored_fields = ("p_value", "delta", "shots", "qubits")

    @property
    def passed(self) -> bool:
        """Whether the fit explains the held-out shots."""
        return self.p_value >= self.delta


def check_held_out(trained: Point, observations: Observations, delta: float) -> HeldOutCheck:
    """Student's one-sided t-test, over the held-out batches, of d' W r.

    Here r is a batch's residual, and d a direction that the training shots alone chose. So the test
    holds however the terms are correlated. Two directions share ``delta``: all the training
    residuals, for a misfit that is spread out, and those that stand out, for a local one.
    """
    from scipy.special import stdtr

    directions = np.array([trained.residuals, trained.residuals * _stand_out(trained.misfits)])
    # The fit's own error moves the values along its Jacobian, and that is no misfit.
    pulls = trained.jacobian.T @ (trained.squares.weights * directions).T
    directions -= (trained.jacobian @ (trained.inverse @ pulls)).T

    products, total = [], np.zeros(len(trained.values))
    for batch in observations.batches(HELD_OUT):
        residuals = batch.weighted_residuals(trained.values)
        products.append(directions @ residuals)
        total += residuals
    count, spread = len(products), np.std(products, axis=0, ddof=1)
    scores = np.mean(products, axis=0) * np.sqrt(count) / spread.clip(np.finfo(float).eps)
    p_value = min(len(scores) * float(stdtr(count - 1, -scores.max())), 1.0)

    worst = np.argsort(-trained.residuals * total)[: _NAMED_TERMS if p_value < delta else 0]
    qubits = {qubit for term in worst for qubit in observations.qubits_of(term)}
    return HeldOutCheck(p_value, delta, observations.held_out_shots, tuple(sorted(qubits)))


def _stand_out(misfits: np.ndarray) -> np.ndarray:
    """Which squared z-scores pass the universal threshold, scaled up if groups widen them all."""
    scale = max(np.median(misfits) / _NORMAL_MEDIAN, 1)
    return misfits > 2 * tail_exponent(len(misfits), delta=2) * scale
