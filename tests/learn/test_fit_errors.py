"""A fit's typical error and its entropy's bar follow the true errors."""

import numpy as np
import pytest
from qiskit_aer.noise import depolarizing_error
from scipy.stats import binom

import qiskit_junta as qj
from benchmarks.families import FURTHER, TUNED, UNTUNED, sample_arrays
from qiskit_junta.learn.refit.model_average import average_models
from qiskit_junta.learn.refit.typical import typical_error
from qiskit_junta.paulis.transforms import to_matrix, to_table
from qiskit_junta.tally.marginal import Marginal
from tests.reference import trace_distance

FAMILIES = TUNED | FURTHER | UNTUNED


def with_local_noise(family):
    def draw(k, rng):
        state = FAMILIES[family](k, rng)
        for qubit in range(k):
            state = state.evolve(depolarizing_error(0.05, 1).to_quantumchannel(), [qubit])
        return state

    return draw


FAMILIES |= {
    f"noisy {name}": with_local_noise(name) for name in ("GHZ", "Haar pure", "pure product")
}


def runs(family, k, snapshots, count):
    for seed in range(count):
        rng = np.random.default_rng(seed)
        state = FAMILIES[family](k, rng)
        yield state, qj.Shadow(*sample_arrays(state, k, snapshots, rng))


def entropy_errors(cases, alpha, method="auto"):
    """Each run's error and bar."""
    rows = []
    for state, shadow in cases:
        p = np.linalg.eigvalsh(state.data).clip(1e-300)
        truth = -p @ np.log2(p) if alpha == 1 else np.log2(np.sum(p**alpha)) / (1 - alpha)
        found = qj.renyi_entropy(shadow, alpha=alpha, method=method)
        rows.append((found.value - truth, found.std_error))
    return np.transpose(rows)


@pytest.mark.parametrize("family", ["full rank", "Bures", "Haar, 10% noise", "thermal"])
def test_the_typical_error_counts_what_the_fit_drops(family):
    """Most terms of a generic mixed state are below their noise here, and are fitted as 0."""
    ratios = []
    for state, shadow in runs(family, 4, 3000, 7):
        marginal = Marginal(shadow, range(4))
        fit = average_models(marginal)
        ratios.append(trace_distance(to_matrix(fit.values), state) / typical_error(marginal, fit))
    assert 1 / 2 < np.median(ratios) < 2


def test_the_typical_error_of_a_distribution_counts_its_shrunk_terms():
    rng = np.random.default_rng(0)
    chances = rng.dirichlet(np.full(2**12, 20))
    bits = rng.choice(2**12, 30_000, p=chances)[:, None] >> np.arange(12) & 1
    marginal = Marginal(qj.Samples(bits), range(12))
    fit = average_models(marginal)
    error = abs(to_table(fit.values) - chances).sum() / 2
    assert typical_error(marginal, fit) == pytest.approx(error, rel=0.3)


@pytest.mark.parametrize("family", ["Haar pure", "thermal"])
def test_the_typical_error_of_the_papers_method_counts_the_terms_below_its_threshold(family):
    state, shadow = next(runs(family, 3, 100_000, 1))
    model = qj.learn_junta_state(shadow, 3, method="paper")
    assert 1 / 2 < trace_distance(model.density_matrix, state) / model.typical_error < 2


@pytest.mark.parametrize(
    ("family", "alpha"),
    [("Haar, 10% noise", 1), ("GHZ, 20% noise", 1), ("full rank", 1), ("Bures", 0.5), ("Bures", 3)],
)
def test_an_entropys_bar_covers_and_is_near_its_error(family, alpha):
    """The rms of 30 errors is known to 13%, so a ratio of 1.5 can show as 2."""
    errors, bars = entropy_errors(runs(family, 3, 30_000, 30), alpha)
    assert np.sum(abs(errors) > 1.96 * bars) <= binom.isf(1e-3, len(errors), 0.05)
    assert np.median(bars) < 2 * np.sqrt(np.mean(errors**2))


@pytest.mark.parametrize("family", ["noisy GHZ", "noisy Haar pure", "noisy pure product"])
@pytest.mark.parametrize("alpha", [1, 3])
def test_an_entropy_is_right_where_white_noise_fits_in_place_of_local_noise(family, alpha):
    errors, bars = entropy_errors(runs(family, 5, 10_000, 10), alpha)
    assert np.sum(abs(errors) > 1.96 * bars) <= binom.isf(1e-3, len(errors), 0.05)


@pytest.mark.parametrize("family", ["mixed product", "noisy pure product"])
def test_a_product_is_fitted_as_well_as_its_qubits_one_by_one(family):
    """Each qubit is off by a trace distance of 1.5 / sqrt(N) rms, and the errors are orthogonal."""
    k, snapshots = 5, 3000
    cases = runs(family, k, snapshots, 5)
    errors = [trace_distance(qj.reduced_state(shadow), state) for state, shadow in cases]
    assert np.median(errors) < 1.5 * np.sqrt(k) * 1.5 / np.sqrt(snapshots)


def test_an_entropys_bar_covers_eigenvalues_that_the_fit_sets_to_zero():
    errors, bars = entropy_errors(runs("damped GHZ", 5, 30_000, 4), 1)
    assert np.sum(abs(errors) > 1.96 * bars) <= 1


def test_an_entropys_bar_covers_coherences_that_too_few_snapshots_match():
    errors, bars = entropy_errors(runs("GHZ", 7, 3000, 2), 1)
    assert (abs(errors) <= 1.96 * bars + 1e-9).all()


def test_the_bar_of_the_nearest_states_entropy_covers_its_larger_bias():
    errors, bars = entropy_errors(runs("Haar, 80% noise", 4, 10_000, 6), 1, "matched")
    assert (abs(errors) < 1.96 * bars).all()
    assert np.median(bars) < 1.5 * np.sqrt(np.mean(errors**2))
