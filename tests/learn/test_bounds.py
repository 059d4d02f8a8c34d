import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit.quantum_info import (
    DensityMatrix,
    Pauli,
    entropy,
    random_density_matrix,
    random_hermitian,
)
from scipy.stats import binom, chi2

import qiskit_junta as qj
from benchmarks.families import ghz, heisenberg_gibbs, sample_arrays
from qiskit_junta.learn.bounds import risk
from qiskit_junta.learn.bounds.accuracy import bound_on_columns
from qiskit_junta.learn.bounds.ball import Ball
from qiskit_junta.learn.bounds.nearly_pure import TopEigenvector
from qiskit_junta.learn.refit.model_average import refit
from qiskit_junta.paulis.transforms import nearest_probabilities, to_matrix, to_values
from qiskit_junta.stats import shares
from qiskit_junta.stats.concentration import largest_eigenvalue, vector_radius
from qiskit_junta.tally.marginal import Marginal
from tests.experiments import Experiment
from tests.reference import planted_arrays, trace_distance

HAAR = random_density_matrix(8, rank=1, seed=11)


def shadow_of(state, snapshots, seed, spare=0):
    rng = np.random.default_rng(seed)
    return qj.Shadow(*sample_arrays(state, state.num_qubits + spare, snapshots, rng))


@pytest.mark.parametrize("name", ["JUNTA", "BOUND", "CLUSTERS", "LAYER", "COMPARISON"])
def test_the_shares_of_delta_add_up_to_one(name):
    assert sum(getattr(shares, name)) == pytest.approx(1)


@given(st.integers(1, 5000), st.floats(0.5, 30))
def test_the_radius_covers_a_normal_vector_and_is_near_its_quantile(dimensions, exponent):
    quantile = math.sqrt(chi2.isf(math.exp(-exponent), dimensions))
    radius = vector_radius(dimensions, math.sqrt(dimensions), 1, 1e-9, exponent)
    assert quantile < radius < quantile + 1.5


@given(st.integers(1, 3000), st.floats(1e-4, 0.5), st.floats(0.5, 20))
def test_the_radius_covers_rare_events(count, chance, exponent):
    deviation = math.sqrt(count * chance * (1 - chance))
    radius, mean = vector_radius(1, deviation, deviation, 1, exponent), count * chance
    beyond = binom.sf(mean + radius, count, chance) + binom.cdf(mean - radius, count, chance)
    assert beyond <= math.exp(-exponent)


@pytest.mark.parametrize("size", [5, 2000])
@pytest.mark.parametrize("rank", [1, 3, 2000])
def test_lanczos_bounds_the_largest_eigenvalue(size, rank):
    diagonal = np.linspace(2, 1, size) * (np.arange(size) < rank)
    assert 2 - 1e-9 < largest_eigenvalue(lambda vector: diagonal * vector, size, 10) < 2.11


def test_the_norms_over_shots_match_explicit_matrices():
    shadow = shadow_of(HAAR, 600, 1)
    marginal = Marginal(shadow, range(3))
    top = TopEigenvector(Ball(marginal, 10), 10)
    labels = ["".join("IXYZ"[index >> 2 * q & 3] for q in (2, 1, 0)) for index in range(64)]
    paulis = np.array([Pauli(label).to_matrix() for label in labels])
    shots = []
    for bases, bits in zip(shadow.bases, shadow.bits, strict=True):
        alone = Marginal(qj.Shadow([bases], [bits]), range(3))
        terms = np.tensordot(alone.sums / marginal.matches, paulis, 1) / 8
        shots.append(terms - np.eye(8) / 600)
    shots, psi = np.array(shots), top._psi
    images = shots @ psi
    along = (images @ psi.conj()).real
    across = (images - along[:, None] * psi).view(float)
    assert np.allclose(top._sum_of_squares[0], (shots @ shots).sum(axis=0))
    assert top._seen_across == pytest.approx(np.linalg.norm(across, 2))
    assert top._seen_along == pytest.approx((np.linalg.norm(along), np.linalg.norm(along @ across)))


@pytest.mark.parametrize("state", [HAAR, ghz(3), DensityMatrix.from_label("0r+")])
def test_each_error_along_the_eigenvector_keeps_its_chance(state):
    """At delta = 0.9 each of the three may fail about one time in ten."""
    state = DensityMatrix(0.95 * state.data + 0.05 * np.eye(8) / 8)
    phi, failures = np.linalg.eigh(state.data).eigenvectors[:, -1], np.zeros(3)
    for seed in range(40):
        marginal = Marginal(shadow_of(state, 20_000, seed), range(3))
        top = TopEigenvector(Ball(marginal, 5), 5)
        image = (to_matrix(marginal.values) - state.data) @ phi
        along = np.vdot(phi, image).real
        across = np.linalg.norm(image - along * phi)
        angle = math.acos(abs(np.vdot(phi, top._psi)))
        limits = top._errors(angle, 0, risk.Risk.of(marginal.record, 0.9, 3))
        failures += np.array([across, along, across + along / 2]) > limits
        assert limits.across < 4 * across
    chances = 0.9 * np.array(
        [shares.BOUND.eigenvector, shares.BOUND.eigenvalue, shares.BOUND.eigenpair]
    )
    assert (failures <= binom.isf(1e-3, 40, chances)).all()


@settings(max_examples=40)
@given(
    seed=st.integers(0, 10**6),
    k=st.integers(1, 3),
    mixing=st.sampled_from([0, 0.02, 0.3, 1]),
    off=st.sampled_from([0, 0.05, 1]),
    shots=st.sampled_from([1, 5]),
    error=st.sampled_from([0, 0.05]),
    odds=st.sampled_from([(1, 1, 1), (1, 1, 8), (1, 0, 1)]),
)
def test_the_bound_holds_for_any_model_and_record(seed, k, mixing, off, shots, error, odds):
    pure, other, wrong = (random_density_matrix(2**k, 1, seed=seed + i) for i in range(3))
    state = (1 - mixing / 2) * pure + mixing / 2 * other
    plan = qj.biased_plan(np.array(odds) / sum(odds))
    shadow = Experiment(state).shadow(
        20_000, seed, plan=plan, shots=shots, error=error, calibration_shots=10**5
    )
    model = (1 - off) * to_matrix(refit(Marginal(shadow, range(k)))) + off * wrong.data
    bound = bound_on_columns(shadow, range(k), to_values(model), 1e-5)
    assert trace_distance(model, state) <= bound + 1e-9


def test_a_pure_state_of_five_qubits_has_a_tight_bound():
    """The first release gave 0.28 here."""
    state = random_density_matrix(32, rank=1, seed=1)
    model = qj.learn_junta_state(shadow_of(state, 10**5, 1, spare=2), 5, max_work=1e9)
    error = trace_distance(model.density_matrix, state)
    assert error < model.error_bound < 0.14
    assert error / 2 < model.typical_error < 2 * error


def test_a_thermal_state_keeps_its_entropy():
    state = heisenberg_gibbs(6)
    model = qj.learn_junta_state(shadow_of(state, 10**5, 1, spare=2), 6, max_work=1e9)
    assert entropy(state) == pytest.approx(3.66, abs=0.005)
    assert entropy(model.density_matrix) == pytest.approx(3.66, abs=0.3)
    assert trace_distance(model.density_matrix, state) < 0.1  # A fit of low rank gives 0.36.


def test_no_result_depends_on_the_order_within_a_group():
    shadow = Experiment(HAAR).shadow(5000, 1, shots=4, error=0.02)
    by_outcome = shadow[np.lexsort([shadow.bits @ [1, 2, 4], shadow.groups])]
    first, second = (qj.learn_junta_state(record, 3) for record in (shadow, by_outcome))
    assert first.to_json() == second.to_json()


def test_a_sum_of_records_is_fitted_with_each_parts_readout():
    experiment = Experiment(HAAR)
    good, bad = (
        experiment.shadow(50_000, seed, error=error, calibration_shots=10**6)
        for seed, error in enumerate((0.001, 0.15))
    )
    model = qj.learn_junta_state(good + bad, 3)
    assert trace_distance(model.density_matrix, HAAR) < min(0.04, model.error_bound)


def test_a_wide_marginal_is_tallied_in_blocks():
    bases, bits = planted_arrays({(0, 4, 8): HAAR}, 9, 3000, 1)
    marginal = Marginal(qj.Shadow(bases, bits), range(9))
    for index in np.random.default_rng(1).choice(np.flatnonzero(marginal.matches), 200):
        digits = index >> 2 * np.arange(9) & 3
        match = ((bases == digits - 1) | (digits == 0)).all(axis=1)
        signs = (-1) ** (bits[match].astype(int) @ (digits > 0))
        assert (marginal.sums[index], marginal.matches[index]) == (signs.sum(), match.sum())


def test_long_transforms_agree_with_qiskit():
    matrix = random_hermitian(2**8, seed=1).data
    values = to_values(matrix)
    for label in ("YYYYYYYY", "XYZIYYIZ", "IIIIIIIY", "YIIIIIYX"):
        index = int(label.translate(str.maketrans("IXYZ", "0123")), 4)
        assert values[index] == pytest.approx(np.trace(matrix @ Pauli(label).to_matrix()).real)
    assert np.allclose(to_matrix(values), matrix)


@given(st.lists(st.floats(-3, 3), min_size=1, max_size=30))
def test_the_projection_onto_probabilities_meets_its_optimality_conditions(weights):
    projected = nearest_probabilities(np.array(weights))
    shifts = np.array(weights) - projected
    assert projected.min() >= 0
    assert projected.sum() == pytest.approx(1)
    assert np.allclose(shifts[projected > 0], shifts.max())
