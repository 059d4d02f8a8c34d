"""The rates of independent mechanisms, from the parities that they flip.

A mechanism that happens with chance p multiplies the mean z of every parity that it flips by
1 - 2 p. So -ln z is linear in the rates -ln(1 - 2 p), and they follow by least squares.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.optimize import Bounds, minimize

from .error_bars import Scatter, std_error
from .normal_equations import Solver, factorised

_RIDGE = 1e-12  # Beside a unit diagonal. It only decides between fits that are equally good.
_ROUNDING = 1e-5  # In standard errors. A rate or a slope that is less negative counts as zero.
_FULL_EXCHANGES = 3  # Judice and Pires's number of tries before single exchanges.
_MOST_STEPS = 1000  # Of L-BFGS-B. Well-posed problems take far fewer.
_BLOCK = 256  # Columns of an inverse that are held at a time.


class Rates(NamedTuple):
    """What ``fit_rates`` gives.

    Attributes:
        values: The best rates that are not negative.
        std_errors: Those of ``unconstrained``. A rate that no row sees has an infinite one.
        unconstrained: The best rates of either sign. They are unbiased, so tests should use them.
        residuals: Each row's decay less that of ``values``, over the root of its variance.
    """

    values: np.ndarray
    std_errors: np.ndarray
    unconstrained: np.ndarray
    residuals: np.ndarray


def fit_rates(
    design: ArrayLike | sparse.sparray,
    decays: ArrayLike,
    variances: ArrayLike,
    *,
    contributions: np.ndarray | None = None,
) -> Rates:
    """Non-negative weighted least squares: minimise sum (decays - design @ rates)^2 / variances.

    Mechanisms with equal columns share their sum equally.

    Args:
        design: (rows, mechanisms): what a unit of each rate adds to each decay.
        decays: -ln z for each parity, or any linear combinations of those.
        variances: Of each decay. A row with an infinite one is left out.
        contributions: (rows, units): what each independent unit of the data adds to the error of
            each decay. Give it if rows share shots: the standard errors are then the sandwich
            estimator's. Without it, the rows count as independent.

    >>> fit = fit_rates([[1, 0], [1, 1]], [0.3, 0.1], [0.01, 0.01])
    >>> fit.values.round(3).tolist(), fit.unconstrained.round(3).tolist()
    ([0.2, 0.0], [0.3, -0.2])
    """
    problem = _Problem(design, decays, variances)
    solve = _solver(problem.matrix)
    unconstrained = solve(problem.target)
    values = problem.non_negative(unconstrained)
    if contributions is None:
        errors = np.sqrt(_inverse_diagonal(solve, len(values)))
    else:
        moves = solve(problem.matrix.T @ (problem.weights[:, None] * contributions))
        errors = std_error(Scatter(np.square(moves).sum(axis=1), moves.shape[1] - 1))
    return Rates(
        values=problem.scales * values,
        std_errors=np.where(problem.seen, problem.scales * errors, np.inf),
        unconstrained=problem.scales * unconstrained,
        residuals=problem.decays - problem.matrix @ values,
    )


def solve_rates(
    design: ArrayLike | sparse.sparray, decays: ArrayLike, variances: ArrayLike
) -> np.ndarray:
    """The ``values`` of ``fit_rates`` alone, for a well-conditioned design too big to factorise.

    It descends by L-BFGS-B, and stops after a fixed number of steps at the latest.

    >>> solve_rates([[1, 0], [1, 1]], [0.3, 0.1], [0.01, 0.01]).round(3).tolist()
    [0.2, 0.0]
    """
    problem = _Problem(design, decays, variances)
    start, options = np.zeros(len(problem.scales)), {"maxiter": _MOST_STEPS, "ftol": 0}
    if not len(start):
        return start
    best = minimize(
        problem.loss, start, jac=True, method="L-BFGS-B", bounds=Bounds(0), options=options
    )
    return problem.scales * best.x


class _Problem:
    """Minimise |decays - matrix x|^2, for rows of unit variance and columns of unit length."""

    def __init__(
        self, design: ArrayLike | sparse.sparray, decays: ArrayLike, variances: ArrayLike
    ) -> None:
        decays, variances = np.asarray(decays, float), np.asarray(variances, float)
        if not (np.isfinite(decays).all() and (variances > 0).all()):
            raise ValueError("Every decay must be finite, and every variance positive.")
        self.weights = variances**-0.5
        weighted = sparse.diags_array(self.weights) @ sparse.csr_array(design, dtype=float)
        lengths = np.sqrt(weighted.power(2).sum(axis=0))
        self.seen = lengths > 0
        self.scales = 1 / np.where(self.seen, lengths, 1)
        self.matrix = sparse.csc_array(weighted * self.scales)
        self.decays = self.weights * decays
        self.target = self.matrix.T @ self.decays

    def loss(self, values: np.ndarray) -> tuple[float, np.ndarray]:
        """Half the sum of squares, and its gradient."""
        misses = self.matrix @ values - self.decays
        return misses @ misses / 2, self.matrix.T @ misses

    def non_negative(self, start: np.ndarray) -> np.ndarray:
        """The best x >= 0, from the best of either sign, by Judice and Pires's block pivoting.

        A free rate that is negative gets held at zero, and a held one that would rise is freed.
        If their number stops falling, only the last is exchanged: Murty's rule, which cannot cycle.
        """
        values, free = start, np.ones(len(start), bool)
        fewest, tries = len(start) + 1, 0
        while True:
            slopes = self.loss(values)[1]
            wrong = np.flatnonzero(np.where(free, values, slopes) < -_ROUNDING)
            if not len(wrong):
                return values.clip(0)
            tries = 0 if len(wrong) < fewest else tries + 1
            fewest = min(fewest, len(wrong))
            free[wrong if tries <= _FULL_EXCHANGES else wrong[-1]] ^= True
            values = np.zeros(len(start))
            values[free] = _solver(self.matrix[:, free])(self.target[free])


def _solver(matrix: sparse.csc_array) -> Solver:
    """Of the normal equations."""
    return factorised(matrix.T @ matrix + _RIDGE * sparse.eye_array(matrix.shape[1]))


def _inverse_diagonal(solve: Solver, size: int) -> np.ndarray:
    diagonal = np.empty(size)
    for start in range(0, size, _BLOCK):
        columns = np.eye(size, min(_BLOCK, size - start), -start)
        diagonal[start : start + _BLOCK] = solve(columns).diagonal(-start)
    return diagonal
