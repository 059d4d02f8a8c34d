"""The exact distances and the collective tester, which both take a known state."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.quantum_info import DensityMatrix, Statevector, partial_trace, random_density_matrix
from scipy.optimize import minimize

import qiskit_junta as qj
from qiskit_junta.certify.collective import swap_average, young_diagram
from tests.experiments import counter_examples, near_junta
from tests.reference import pauli_state, trace_distance


@given(st.integers(2, 3), st.integers(0, 3), st.integers(1, 4), st.integers(0, 999))
def test_proposition_12(n, k, rank, seed):
    found = qj.junta_distance(random_density_matrix(2**n, rank=rank, seed=seed), k)
    assert found.distance - 1e-5 <= found.lower <= found.distance
    assert found.distance - 1e-9 <= found.proxy <= 2 * found.distance + 1e-9
    assert found.density_matrix.is_valid()


def test_distance_agrees_with_a_search_of_the_bloch_ball():
    state, mixed = random_density_matrix(4, rank=2, seed=1), DensityMatrix(np.eye(2) / 2)

    def distance(vector, join):
        vector = vector / max(np.linalg.norm(vector), 1)
        parts = [pauli_state(p, v).data for p, v in zip("XYZ", vector, strict=True)]
        return trace_distance(state, join(DensityMatrix(sum(parts) - np.eye(2))))

    joins = [mixed.tensor, mixed.expand]
    best = [minimize(distance, np.zeros(3), join, method="Nelder-Mead").fun for join in joins]
    found = qj.junta_distance(state, 1)
    assert found.distance == pytest.approx(min(best), abs=1e-4)
    assert found.support == (np.argmin(best),)
    junta = joins[found.support[0]](found.density_matrix)
    assert trace_distance(state, junta) == pytest.approx(found.distance)
    proxies = [trace_distance(state, joins[q](partial_trace(state, [1 - q]))) for q in (0, 1)]
    assert found.proxy == pytest.approx(min(proxies))


def test_known_distances():
    assert qj.junta_distance(Statevector.from_label("0r+1"), 1).distance == pytest.approx(7 / 8)
    assert qj.junta_distance(pauli_state("XYZ", 0.3), 2).distance == pytest.approx(0.15)
    found = qj.junta_distance(pauli_state("YIZ"), 2)
    assert (found.support, found.distance) == ((0, 2), pytest.approx(0))
    assert found.density_matrix == pauli_state("YZ")


def test_three_copies_follow_the_schur_polynomials():
    spectrum, rng = np.array([0.6, 0.3, 0.1]), np.random.default_rng(1)
    p2, p3 = (spectrum**2).sum(), (spectrum**3).sum()
    expected = [(1 + 3 * p2 + 2 * p3) / 6, 2 * (1 - p3) / 3, (1 - 3 * p2 + 2 * p3) / 6]
    heights = [np.count_nonzero(young_diagram(spectrum, 3, rng)) for _ in range(10_000)]
    np.testing.assert_allclose(np.bincount(heights)[1:] / 10_000, expected, atol=4 * 0.5 / 100)


@pytest.mark.parametrize("spectrum", [[0.5, 0.3, 0.2, 0], [1 / 4] * 4, [1 / 64] * 64])
def test_the_swap_average_has_the_exact_mean_and_variance(spectrum):
    """At I / d the deviation is sqrt 2 / copies, so resolving d Tr rho^2 takes about d copies."""
    spectrum, rng, m = np.array(spectrum), np.random.default_rng(1), 40
    p2, p3 = (spectrum**2).sum(), (spectrum**3).sum()
    variance = (1 - p2**2 + 2 * (m - 2) * (p3 - p2**2)) / (m * (m - 1) / 2)
    values = [swap_average(young_diagram(spectrum, m, rng)) for _ in range(4000)]
    assert np.mean(values) == pytest.approx(p2, abs=4 * np.sqrt(variance / 4000))
    assert np.var(values) == pytest.approx(variance, rel=0.15)


def test_collective_intervals_hold_the_exact_distance():
    for seed, weight in enumerate([0, 0.05, 0.2, 0.5, 1] * 2):
        state = near_junta(3, 1, weight, seed)
        found = qj.certify_collective(state, 1, 0.2, 30_000, seed=seed)
        assert found.lower <= qj.junta_distance(state, 1).distance <= found.upper
        assert found.copies <= 30_000
        assert found.verdict == "far" or weight < 1
    assert found == qj.certify_collective(state, 1, 0.2, 30_000, seed=np.random.default_rng(seed))
    assert "simulation only" in str(found)


def test_collective_copies_in_proportion_to_the_dimension_suffice():
    for n in (4, 6, 8):
        found = qj.certify_collective(np.eye(2**n) / 2**n, 0, 0.2, 600 * 2**n, seed=n)
        assert found.verdict == "close"


def test_a_large_frobenius_distance_is_not_taken_for_far():
    diagonal, (_, most) = counter_examples()[0]
    assert qj.certify_collective(np.diag(diagonal), 1, 0.02, 100_000, seed=1).lower <= most


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: qj.junta_distance(QuantumCircuit(30), 1), "limit of 10"),
        (lambda: qj.junta_distance(np.eye(1024)[0], 5), "252 sets"),
        (lambda: qj.junta_distance(np.diag([2, -1]), 0), "positive"),
        (lambda: qj.certify_collective(np.eye(4) / 4, 1, 0.2, 10), "at least"),
        (lambda: qj.certify_collective(np.eye(4) / 4, 1, 0.2, 10**12), "above the limit"),
    ],
)
def test_bad_input_names_the_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()
