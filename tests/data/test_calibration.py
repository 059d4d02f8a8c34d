"""Calibration that drifts, and sums of records whose readouts differ."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import qiskit_junta as qj
from qiskit_junta.paulis.table import PauliTable
from qiskit_junta.tally.groups import one_shot_a_group
from qiskit_junta.tally.marginal import Marginal
from qiskit_junta.tally.readout import readout, with_common_readout

WIDTH = 5


def misread_zeros(shots, rate, seed, *, plan=None, group_size=1):
    """The all-zero state, read with this rate of flips and calibrated all but exactly."""
    rng = np.random.default_rng(seed)
    bases = (plan or qj.uniform_plan()).bases(shots, WIDTH, seed=rng)
    bits = rng.random(bases.shape) < np.where(bases == 2, rate, 0.5)
    calibration = qj.Calibration((round(rate * 10**8),) * WIDTH, 10**8)
    groups = np.arange(shots) // group_size if group_size > 1 else None
    return qj.Shadow(bases, bits, calibration=calibration, groups=groups)


# The parts differ in their plans too, so weighing them by their shots would be wrong.
GOOD = misread_zeros(30_000, 0.01, seed=1, group_size=2)
BAD = misread_zeros(30_000, 0.15, seed=2, plan=qj.biased_plan((0.25, 0.25, 0.5)))
TOTAL = GOOD + BAD


def rounds_at(rates, shots, rng):
    return [qj.Calibration(rng.binomial(shots, rate), shots) for rate in rates]


def test_intervals_cover_every_stage_of_a_drift():
    rates = np.linspace(0.02, 0.04, 8)[:, None] * np.ones(200)
    drifting = qj.Calibration.from_rounds(rounds_at(rates, 16_000, np.random.default_rng(1)))
    low, high = drifting.intervals(0.01)
    assert np.mean((low <= 0.92) & (high >= 0.96)) >= 0.85  # Each end was seen in one round.
    assert (low <= 0.93).all() and (high >= 0.95).all() and (high - low < 0.08).all()
    assert not drifting.dead.any()


def test_the_bound_holds_when_readout_drifts_from_2_to_4_percent():
    rng, shots = np.random.default_rng(1), 10**6
    bases = rng.integers(3, size=(shots, 1))
    rates = np.linspace(0.02, 0.04, shots)[:, None]
    shadow = qj.Shadow(bases, rng.random(bases.shape) < np.where(bases == 2, rates, 0.5))
    rounds = rounds_at(np.linspace([0.02], [0.04], 8), shots // 64, rng)
    (at_first,) = rounds_at([[0.02]], shots // 8, rng)

    def excess(calibration):
        state = qj.learn_junta_state(
            shadow.with_calibration(calibration).with_preparation_error(0), 1
        )
        error = np.linalg.eigvalsh(state.density_matrix.data - np.diag([1, 0])).max()
        return error - state.error_bound

    assert excess(qj.Calibration.from_rounds(rounds)) < 0 < excess(at_first)


def test_rounds_without_drift_cost_little():
    rounds = rounds_at(np.full((8, 2000), 0.02), 2000, np.random.default_rng(1))
    spread, pooled = qj.Calibration.from_rounds(rounds), sum(rounds[1:], rounds[0])
    assert (spread.flips, spread.shots) == (pooled.flips, pooled.shots)
    assert 1 <= np.mean(spread.std_errors / pooled.std_errors) <= 1.15


@pytest.mark.parametrize("wander", [0.001, 0.003, 0.01])
def test_errors_cover_a_readout_that_wanders_between_rounds(wander):
    rng = np.random.default_rng(1)
    rates = rng.normal(0.05, wander, (8, 2000))
    calibration = qj.Calibration.from_rounds(rounds_at(rates, 5000, rng))
    assert np.mean(abs(calibration.factors - 0.9) <= 1.96 * calibration.std_errors) >= 0.9


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: qj.Calibration.from_rounds([]), "one or more"),
        (lambda: qj.Calibration((1,), 9) + qj.Calibration((1, 1), 9), "1 and 2 qubits"),
        (lambda: qj.Calibration((1,), 9, drift=(np.nan,)), "drift must"),
        (lambda: GOOD.with_calibration(TOTAL.calibration), "60,000 shots, not 30,000"),
        (lambda: GOOD.with_calibration([0.9] * WIDTH), "must be a Calibration"),
    ],
)
def test_bad_calibrations_are_named(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()


def test_slices_of_a_sum_are_its_parts():
    assert TOTAL[:30_000] == GOOD and TOTAL[30_000:] == BAD
    assert TOTAL[:100] + TOTAL[100:40_000] == TOTAL[:40_000]
    assert (TOTAL + GOOD).calibration.parts == (GOOD.calibration, BAD.calibration)
    assert TOTAL.select([3, 1]) == GOOD.select([3, 1]) + BAD.select([3, 1])


@given(st.lists(st.integers(0, 59_999), min_size=1, max_size=20))
def test_every_shot_keeps_its_calibration(shots):
    columns = readout(TOTAL[shots])
    expected = np.where(np.array(shots) < 30_000, 0.98, 0.7)
    np.testing.assert_allclose(columns.part_factors[columns.part_of, 0], expected)


def test_shrinks_average_over_the_matching_shots():
    record = TOTAL[::50]
    paulis = PauliTable.from_indices(np.arange(64), [4, 0, 2])
    factor = np.where(np.arange(len(record)) < 600, 0.98, 0.7)
    expected = []
    for pauli in paulis:
        matching = np.ones(len(record), bool)
        for column, basis in pauli:
            matching &= record.bases[:, column] == basis
        expected.append(np.mean(factor[matching] ** len(pauli)))
    np.testing.assert_allclose(readout(record).shrinks(paulis), expected)
    np.testing.assert_allclose(Marginal(record, [4, 0, 2]).shrinks, expected)


@pytest.mark.parametrize(
    "record",
    [
        TOTAL,
        TOTAL[::-3],
        TOTAL[TOTAL.bases[:, 0] == 2],
        one_shot_a_group(TOTAL),
        with_common_readout(TOTAL),
    ],
    ids=["whole", "slice", "mask", "one shot a group", "with_common_readout"],
)
def test_light_and_heavy_paulis_are_right_on_a_sum(record):
    estimate = qj.expectation(record, ["IIIIZ", "IIZZZ", "ZZZZZ"])
    assert (abs(estimate.value - 1) <= 4 * estimate.std_error).all()
    assert (estimate.std_error < [0.01, 0.05, 0.25]).all()


def test_errors_of_the_shrinks_match_their_scatter():
    rng, paulis = np.random.default_rng(1), PauliTable.from_indices(np.array([3, 63]), [0, 1, 2])
    good, bad = GOOD[:300], BAD[:300]

    def recalibrated():
        (first,) = rounds_at(np.full((1, WIDTH), 0.05), 1000, rng)
        (second,) = rounds_at(np.full((1, WIDTH), 0.15), 4000, rng)
        return readout(good.with_calibration(first) + bad.with_calibration(second))

    shrinks = np.array([recalibrated().shrinks(paulis) for _ in range(300)])
    ratios, columns = shrinks / shrinks.mean(axis=0), recalibrated()
    np.testing.assert_allclose(columns.shrink_errors(paulis), ratios.std(axis=0), rtol=0.25)
    total_error = np.sqrt(columns.sum_variance(paulis, np.ones(2)))
    assert total_error == pytest.approx(ratios.sum(axis=1).std(), rel=0.25)


def test_levelling_removes_the_correlation_that_a_sum_makes():
    in_z = qj.fixed_plan("Z" * WIDTH)
    total = misread_zeros(50_000, 0.01, 1, plan=in_z) + misread_zeros(50_000, 0.2, 2, plan=in_z)
    noise = 1 / np.sqrt(len(total))
    assert np.corrcoef(total.bits.T)[0, 1] > 20 * noise
    assert abs(np.corrcoef(with_common_readout(total).bits.T) - np.eye(WIDTH)).max() < 4 * noise
    assert with_common_readout(GOOD) is GOOD


def test_levelling_does_not_depend_on_the_order_within_groups():
    shots = np.arange(len(TOTAL))
    shots[:30_000] ^= 1
    totals = [
        with_common_readout(record).bits[:30_000].reshape(-1, 2, WIDTH)
        for record in (TOTAL, TOTAL[shots])
    ]
    np.testing.assert_array_equal(*(each.sum(axis=1) for each in totals))
