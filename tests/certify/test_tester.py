import dataclasses
import json

import numpy as np
import pytest
from qiskit.quantum_info import DensityMatrix, Statevector, random_statevector

import qiskit_junta as qj
from tests.experiments import (
    Experiment,
    bell_pairs,
    counter_examples,
    diagonal_shadow,
    ghz,
    near_junta,
    pure_bell_pairs,
    pure_shadow,
)
from tests.reference import pauli_state, planted

MEASUREMENTS = {
    "snapshots": lambda state, seed: Experiment(state).shadow(10_000, seed),
    "biased": lambda state, seed: Experiment(state).shadow(
        10_000, seed, plan=qj.biased_plan((0.1, 0.2, 0.7))
    ),
    "frozen": lambda state, seed: Experiment(state).shadow(300, seed, shots=100),
    "noisy": lambda state, seed: Experiment(state).shadow(30_000, seed, error=0.1),
    "pairs": lambda state, seed: bell_pairs(state, 10_000, seed),
}


@pytest.mark.parametrize("measurement", MEASUREMENTS)
def test_intervals_hold_the_exact_distance(measurement):
    misses = widths = 0
    for seed in range(25):
        n, k = [(2, 1), (3, 1), (3, 2)][seed % 3]
        state = near_junta(n, k, [0, 0.05, 0.2, 0.5, 1][seed % 5], seed)
        exact = qj.junta_distance(state, k, tolerance=1e-4)
        found = qj.certify_junta(MEASUREMENTS[measurement](state, seed), k, 0.2)
        misses += found.lower > exact.distance or found.upper < exact.lower
        widths += found.upper - found.lower
    assert misses <= 2  # More has a chance of 0.002 at delta = 0.01.
    assert widths / 25 < (0.95 if measurement == "frozen" else 0.75)  # They also say something.


def test_the_interval_closes_on_the_distance():
    state = near_junta(2, 1, 0.3, 1)
    found = qj.certify_junta(Experiment(state).shadow(1_000_000, 1), 1, 0.2)
    assert found.lower < qj.junta_distance(state, 1).distance < found.upper < found.lower + 0.03


def test_the_counter_examples_to_a_frobenius_test():
    for diagonal, (least, most) in counter_examples():
        found = qj.certify_junta(diagonal_shadow(diagonal, 50_000, 1), 1, 0.05)
        assert found.lower <= most
        assert found.upper >= least


def test_an_exact_junta_is_close():
    core = random_statevector(4, seed=1)
    shadow = planted({(1, 3): core}, 4, 200_000, qubits=[10, 40, 20, 30])
    found = qj.certify_junta(shadow, 2, 0.2)
    assert (found.verdict, found.support, found.lower, found.more_copies) == (
        "close",
        (30, 40),
        0,
        0,
    )
    assert str(found).startswith(
        "Close: the trace distance to the nearest 2-junta is between 0 and"
    )


def test_ghz_among_mixed_qubits_is_far_with_a_witness():
    block = (3, 11, 20, 37, 48)
    found = qj.certify_junta(planted({block: ghz(5)}, 50, 20_000), 3, 0.2)
    assert found.verdict == "far"
    assert 0.5 < found.lower <= qj.junta_distance(ghz(5), 3).distance
    assert set(found.support) < set(block)
    paulis = [term for term in found.witness if term[0] != "observable"]
    assert {(label, value) for label, _, value in paulis} == {("ZZ", 1)}
    assert len({qubit for _, qubits, _ in paulis for qubit in qubits}) > 3
    json.dumps(dataclasses.asdict(found))


def test_signs_that_all_agree_give_the_exact_binomial_bound():
    found = qj.certify_junta(qj.Shadow([[2]] * 12, [[0]] * 12), 0, 0.05, delta=0.36)
    chance = (
        0.36 / 3 / 2 / 6
    )  # The share of the Paulis, of weight 1, and of one sign of one of them.
    assert found.lower == pytest.approx(chance ** (1 / 12) - 1 / 2)


def test_a_wide_junta_is_not_called_close():
    found = qj.certify_junta(planted({(3, 11): ghz(2)}, 300, 2000), 2, 0.2)
    assert (found.verdict, found.lower, found.upper) == ("inconclusive", 0, 1)
    assert found.support == (3, 11)


def test_many_small_paulis_make_a_witness_together():
    shadow = pure_shadow(
        random_statevector(64, seed=1), qj.uniform_plan().bases(8000, 6, seed=1), 2
    )
    assert qj.certify_junta(shadow, 2, 0.5).verdict == "far"


@pytest.mark.parametrize("mixed", [0, 3, 30])
def test_a_scrambled_state_is_far_from_bell_pairs(mixed):
    pairs = pure_bell_pairs(random_statevector(2**12, seed=1), 2000, 1, mixed=mixed)
    found = qj.certify_junta(pairs, 3, 0.2)
    assert (found.verdict, found.copies) == ("far", 4000)
    assert found.witness[0] == ("purity", tuple(range(12)), 1)


def test_bell_pairs_can_show_close_and_count_groups_once():
    pairs = bell_pairs(DensityMatrix(np.eye(2) / 2).expand(Statevector([0, 1])), 100_000, 1)
    found = qj.certify_junta(pairs, 1, 0.2)
    assert (found.verdict, found.support) == ("close", (1,))
    grouped = qj.BellPairs(pairs.first, pairs.second, groups=np.arange(100_000) // 1000)
    assert qj.certify_junta(grouped, 1, 0.2).verdict == "inconclusive"
    assert qj.certify_junta(bell_pairs(np.eye(2) / 2, 100, 1, mixed=40), 1, 0.2).lower == 0


@pytest.mark.parametrize(
    ("state", "verdict"), [(near_junta(3, 1, 0, 1), "close"), (pauli_state("XY", 0.55), "far")]
)
def test_the_forecast_is_about_right(state, verdict):
    experiment = Experiment(state)
    first = qj.certify_junta(experiment.shadow(1500, 1), 1, 0.2)
    assert first.verdict == "inconclusive"
    assert f"About {first.more_copies:,} more copies" in str(first)
    total = first.copies + first.more_copies
    assert qj.certify_junta(experiment.shadow(3 * total, 2), 1, 0.2).verdict == verdict
    assert qj.certify_junta(experiment.shadow(total // 5, 2), 1, 0.2).verdict == "inconclusive"


def test_what_was_not_measured_is_not_taken_for_zero():
    state = pauli_state("XX")
    only_z = Experiment(state).shadow(20_000, 1, plan=qj.fixed_plan(["ZZ"]))
    assert qj.certify_junta(only_z, 1, 0.2).upper == 1
    noise = planted({}, 2, 20_000, qubits=[4, 9], calibration=qj.Calibration((0, 500), 1000))
    found = qj.certify_junta(noise, 1, 0.2)
    assert (found.upper, found.more_copies) == (1, None)
    assert "dead: 9" in found.notes[-1]


def test_small_cases():
    one = qj.Shadow([[2, 0]], [[0, 1]])
    assert qj.certify_junta(one, 2, 0.1).verdict == "close"
    assert qj.certify_junta(one, 0, 0.1).verdict == "inconclusive"
    assert qj.certify_junta(qj.BellPairs([[0]], [[0]]), 0, 0.1).verdict == "inconclusive"
    assert qj.certify_junta(planted({}, 2, 20_000), 0, 0.1).verdict == "close"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"k": -1}, "k must"),
        ({"k": 1.5}, "k must"),
        ({"epsilon": 0}, "epsilon"),
        ({"delta": 1}, "delta"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        qj.certify_junta(planted({}, 2, 10), **{"k": 1, "epsilon": 0.1} | arguments)


def test_no_verdict_depends_on_the_order_within_a_group():
    shadow = Experiment(ghz(3)).shadow(500, 1, shots=8)
    sampled = pure_bell_pairs(random_statevector(2**6, seed=1), 2000, 1, mixed=14)
    # A few noisy pairs, so that it matters which ones are searched for a pure block.
    noise = np.random.default_rng(1).integers(2, size=(2, 20, 20))
    first, second = sampled.first.copy(), sampled.second.copy()
    first[::100], second[::100] = noise
    pairs = qj.BellPairs(first, second, groups=np.arange(2000) // 4)
    for record in (shadow, pairs):
        order = np.lexsort([np.random.default_rng(2).random(len(record)), record.groups])
        assert qj.certify_junta(record[order], 1, 0.2) == qj.certify_junta(record, 1, 0.2)


def test_records_with_different_calibrations_are_tested_together():
    state = near_junta(2, 1, 0.5, 1)
    exact, experiment = qj.junta_distance(state, 1), Experiment(state)
    parts = [experiment.shadow(50_000, seed, error=error) for seed, error in enumerate((0.01, 0.1))]
    found = qj.certify_junta(parts[0] + parts[1], 1, 0.2)
    assert 0 < found.lower < exact.distance < found.upper < 1


def test_a_mock_device_is_marked(tmp_path):
    qj.certify_junta(planted({}, 2, 100, provenance={"mock": True}), 1, 0.2).save(tmp_path / "c")
    assert "mock device" in str(qj.load_result(tmp_path / "c"))
