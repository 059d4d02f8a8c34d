"""The rates of independent mechanisms, from the parities that they flip.

A mechanism that happens with chance p multiplies the mean z of every parity that it flips by
1 - 2 p. So -ln z is linear in the rates -ln(1 - 2 p), and they follow by least squares.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.linalg import splu

from .error_bars import Scatter, std_error

_RIDGE = 1e-12  # Beside a unit diagonal. It only decides between fits that are equally good.
_ROUNDING = 1e-7  # In standard errors. A rate or a slope that is less negative counts as zero.
_FULL_EXCHANGES = 3  # Judice and Pires's number of tries before single exchanges.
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
    decays, variances = np.asarray(decays, float), np.asarray(variances, float)
    if not (np.isfinite(decays).all() and (variances > 0).all()):
        raise ValueError("Every decay must be finite, and every variance positive.")
    weights = variances**-0.5
    weighted = sparse.diags_array(weights) @ sparse.csr_array(design, dtype=float)
    lengths = np.sqrt(weighted.power(2).sum(axis=0))
    scales = 1 / np.where(lengths > 0, lengths, 1)
    scaled = weighted @ sparse.diags_array(scales)
    gram = sparse.csc_array(scaled.T @ scaled + _RIDGE * sparse.eye_array(len(scales)))
    target = scaled.T @ (weights * decays)

    solve = _solver(gram)
    unconstrained = solve(target)
    values = _non_negative(gram, target, unconstrained)
    if contributions is None:
        errors = np.sqrt(_inverse_diagonal(solve, len(scales)))
    else:
        moves = solve(scaled.T @ (weights[:, None] * contributions))
        errors = std_error(Scatter(np.square(moves).sum(axis=1), moves.shape[1] - 1))
    return Rates(
        values=scales * values,
        std_errors=np.where(lengths > 0, scales * errors, np.inf),
        unconstrained=scales * unconstrained,
        residuals=weights * decays - scaled @ values,
    )


def _solver(gram: sparse.csc_array) -> Callable[[np.ndarray], np.ndarray]:
    """Factorise a positive definite matrix, which needs no pivoting."""
    options = {"SymmetricMode": True}
    return splu(gram, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0, options=options).solve


def _non_negative(gram: sparse.csc_array, target: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Minimise x gram x / 2 - target x over x >= 0, by Judice and Pires's block pivoting.

    A free rate that is negative gets held at zero, and a held one that would rise is freed. If
    that stops lowering their number, only the last is exchanged: Murty's rule, which cannot cycle.
    """
    values, free = start, np.ones(len(start), bool)
    fewest, tries = len(start) + 1, 0
    while True:
        wrong = np.flatnonzero(np.where(free, values, gram @ values - target) < -_ROUNDING)
        if not len(wrong):
            return values.clip(0)
        tries = 0 if len(wrong) < fewest else tries + 1
        fewest = min(fewest, len(wrong))
        free[wrong if tries <= _FULL_EXCHANGES else wrong[-1]] ^= True
        values = np.zeros(len(start))
        values[free] = _solver(gram[:, free][free])(target[free])


def _inverse_diagonal(solve: Callable[[np.ndarray], np.ndarray], size: int) -> np.ndarray:
    diagonal = np.empty(size)
    for start in range(0, size, _BLOCK):
        columns = np.eye(size, min(_BLOCK, size - start), -start)
        diagonal[start : start + _BLOCK] = solve(columns).diagonal(-start)
    return diagonal
