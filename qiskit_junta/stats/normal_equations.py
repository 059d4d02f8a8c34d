"""Solving the sparse normal equations of least squares."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

Solver = Callable[[np.ndarray], np.ndarray]
"""From a right-hand side, or a matrix of them, to the solution."""


def factorised(gram: sparse.sparray) -> Solver:
    """Solves with a positive definite matrix, which needs no pivoting."""
    options = {"SymmetricMode": True}
    matrix = sparse.csc_array(gram)
    return splu(matrix, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0, options=options).solve
