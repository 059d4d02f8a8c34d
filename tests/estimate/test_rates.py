"""The solver for independent mechanisms, against SciPy's dense one."""

import numpy as np
import pytest
from scipy.optimize import nnls

from qiskit_junta.stats.rates import fit_rates, solve_rates


@pytest.mark.parametrize("seed", range(12))
def test_it_agrees_with_dense_least_squares(seed):
    rng = np.random.default_rng(seed)
    size = (1, 5, 40, 300)[seed % 4]
    design = np.vstack([np.eye(size), rng.random((2 * size, size)) < 0.2])
    errors = rng.uniform(0.1, 2, len(design))
    decays = design @ rng.normal(size=size).clip(0) + errors * rng.normal(size=len(design))
    fit, whitened = fit_rates(design, decays, errors**2), design / errors[:, None]
    values, misfit = nnls(whitened, decays / errors)
    assert fit.values == pytest.approx(values, abs=1e-6)
    assert solve_rates(design, decays, errors**2) == pytest.approx(values, abs=1e-4)
    assert np.linalg.norm(fit.residuals) == pytest.approx(misfit)
    assert fit.unconstrained == pytest.approx(np.linalg.lstsq(whitened, decays / errors)[0])
    assert fit.std_errors**2 == pytest.approx(np.linalg.inv(whitened.T @ whitened).diagonal())


def test_an_error_that_rows_share_cancels_in_their_difference():
    shared = np.tile([0.01, -0.01], (2, 200))
    fit = fit_rates([[1, 0], [1, 1]], [1, 3], [0.04, 0.04], contributions=shared)
    assert fit.std_errors == pytest.approx([0.2, 0], abs=1e-3)


def test_rates_that_the_rows_cannot_separate_or_see():
    fit = fit_rates([[1, 1, 0, 0], [0, 0, 1, 0]], [0.4, 9], [1e-4, np.inf])
    assert fit.values == pytest.approx([0.2, 0.2, 0, 0], abs=1e-3)
    assert fit.std_errors.min() > 100


def test_all_rates_can_be_zero():
    assert not fit_rates(np.eye(2), [-1, -2], [1, 1]).values.any()
