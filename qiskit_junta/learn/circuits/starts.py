"""Finding the right minimum of a wide circuit, by random restarts around one output at a time."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from ...common.parallel import progress_bar
from ...common.randomness import fixed_rng
from ...paulis.table import PauliTable
from .gauss_newton import Point, Predict, Prior, Squares, minimise

_SWEEPS = 6
_TRIES = 4  # For one output in one sweep.
_STEPS = 15  # Enough to tell a better minimum.
_EXPLAINED = 0.98  # An output whose terms the model explains so well is left alone.
_REAL_GAIN = 25  # In chi-squared. Less is the same minimum again, or one that the data cannot tell.


def best_start(
    squares: Squares, predictor: Callable[[PauliTable], Predict], terms: PauliTable, first: int
) -> np.ndarray:
    """The lowest minimum found, of a model of these terms. Columns from ``first`` on are outputs.

    One random start for a whole register is nearly sure to be wrong somewhere. But a shallow
    circuit's minima are local, so the parameters behind each badly explained output are drawn anew,
    and fitted to the terms that they move.
    """
    rng, (centres, widths) = fixed_rng("starts"), squares.prior
    pattern = abs(squares.at(rng.normal(centres, widths)).jacobian).astype(bool).astype(float)
    on_one_output = (terms.columns >= first).sum(axis=1) == 1
    point = minimise(squares, rng.normal(centres, widths / 10))
    for _ in range(_SWEEPS):
        parameters, outputs = point.parameters.copy(), _badly_explained(point, terms, first)
        with progress_bar(len(outputs), "Trying other starts", "qubit") as bar:
            for output in outputs:
                free = np.flatnonzero((on_one_output & terms.touches([output])) @ pattern)
                rows = np.flatnonzero(pattern[:, free].sum(axis=1))
                if len(free):
                    predict = _of_some(predictor(terms[rows]), parameters, free)
                    prior = Prior(centres[free], widths[free])
                    part = Squares(predict, squares.targets[rows], squares.weights[rows], prior)
                    parameters[free] = _restarted(part, parameters[free], rng)
                bar.update()
        if np.array_equal(parameters, point.parameters):
            break
        point = minimise(squares, parameters)
    return point.parameters


def _badly_explained(point: Point, terms: PauliTable, first: int) -> np.ndarray:
    """The outputs where the misfit, less that of shot noise, is a good part of the signal."""
    count = terms.columns.max() + 1
    excess = terms.column_totals(point.misfits - 1, count)
    signal = terms.column_totals(point.squares.weights * point.squares.targets**2, count)
    return first + np.flatnonzero((excess > (1 - _EXPLAINED) * signal)[first:])


def _of_some(predict: Predict, parameters: np.ndarray, free: np.ndarray) -> Predict:
    """The model as a function of some parameters alone."""

    def partial(some: np.ndarray) -> tuple[np.ndarray, sparse.csr_array]:
        whole = parameters.copy()
        whole[free] = some
        values, jacobian = predict(whole)
        return values, jacobian[:, free]

    return partial


def _restarted(squares: Squares, present: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The first random start that leads to a better minimum, or else the present one."""
    cost, (centres, widths) = squares.at(present).cost, squares.prior
    for _ in range(_TRIES):
        found = minimise(squares, rng.uniform(centres - widths, centres + widths), _STEPS)
        if found.cost < cost - _REAL_GAIN:
            return found.parameters
    return present
