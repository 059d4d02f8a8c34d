"""The one rule for an error bar, against the textbook."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from qiskit_junta.kernels.gf2 import row_reduce, to_words
from qiskit_junta.stats.betting import least_total
from qiskit_junta.stats.error_bars import Z_95, Scatter, sign_error, std_error, step_of_mean


def test_equal_contributions_give_students_interval():
    units = np.tile([1.0, -1], 5)
    scatter = Scatter.of(units / np.sqrt(10 * 9))
    low, high = stats.t.interval(0.95, 9, scale=stats.sem(units))
    assert Z_95 * std_error(scatter) == pytest.approx((high - low) / 2)


@pytest.mark.parametrize("chance", [0.001, 0.01, 0.03, 0.1, 0.5])
def test_intervals_of_a_mean_sign_cover_at_any_rate(chance):
    """Exact sums over the binomial distribution, for the rule and for its closed form."""
    flips = np.arange(201)
    means = 1 - flips / 100
    by_rule = std_error(Scatter((1 - means**2) / 199, 199), step=step_of_mean(1 + abs(means), 200))
    for errors in (by_rule, sign_error(200 * means, np.full(201, 200))):
        covered = abs(means - (1 - 2 * chance)) <= Z_95 * errors
        coverage = stats.binom.pmf(flips, 200, chance) @ covered
        assert coverage > 0.93
        assert coverage < 0.975 or 200 * chance < 10


def test_a_bet_rarely_passes_the_true_total_and_is_not_far_below_it():
    units = np.where(np.random.default_rng(1).random((400, 500)) < 0.95, 0.1, -1.0)
    limits = np.array([least_total(row, 1, np.log(10)) for row in units])
    total, deviation = 500 * 0.045, np.sqrt(500 * 0.95 * 0.05) * 1.1
    assert np.mean(limits > total) < 0.1
    assert np.median(limits) > total - 5 * deviation


@given(st.integers(1, 9), st.integers(1, 130), st.integers(0, 2**32 - 1))
def test_elimination_gives_the_reduced_echelon_form(height, width, seed):
    flags = np.random.default_rng(seed).random((height, width)) < 2 / width
    pivots, members = row_reduce(to_words(flags))
    reduced = members.astype(int) @ flags % 2
    assert round(np.linalg.det(members)) % 2 == 1
    assert not reduced[pivots < 0].any()
    assert np.array_equal(reduced[pivots >= 0].argmax(axis=1), pivots[pivots >= 0])
    assert (reduced[:, pivots[pivots >= 0]].sum(axis=0) == 1).all()
