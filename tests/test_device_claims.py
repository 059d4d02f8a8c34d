"""Claims hold on a device that starts imperfectly, has pulses that are off, or drifts."""

import re
from collections import Counter

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.quantum_info import DensityMatrix, Statevector, random_statevector, state_fidelity
from qiskit.transpiler import CouplingMap
from scipy.stats import binom

import qiskit_junta as qj
from tests.devices import (
    calibrated_with,
    ghz_circuit,
    lopsided_readout,
    parity_error,
    parity_with_a_bad_start,
    starting_badly,
    stepping,
)
from tests.experiments import Experiment, pure_shadow
from tests.reference import trace_distance


def badly_started(circuit, chance, shots, seed, **options):
    """The record and the true state, when the calibration sees only the start's error."""
    noisy = starting_badly(circuit, chance)
    record = qj.measure_state(noisy, shots, seed=seed, **options)
    return calibrated_with(record, chance, seed), DensityMatrix(noisy)


def holds(estimate, truth):
    low, high = estimate.interval(0.9999)
    return low <= truth <= high


def test_intervals_hold_however_the_calibrated_error_splits():
    circuit = ghz_circuit(list(range(4)), 4)
    record, state = badly_started(circuit, 0.01, 200_000, 1)
    fidelity, purity = qj.fidelity(record, circuit), qj.purity(record)
    assert fidelity.value > 1 and holds(fidelity, state_fidelity(state, Statevector(circuit)))
    assert purity.value > 1 and holds(purity, state.purity().real)
    assert fidelity.below < 0.07 and fidelity.above < 0.01
    assert holds(qj.expectation(record, "XXYY"), -0.98)
    assert holds(qj.renyi_entropy(record), -np.log2(state.purity().real))
    assert holds(
        qj.pt_moment(record, [], range(4)), np.trace(np.linalg.matrix_power(state.data, 3)).real
    )
    planned, _ = badly_started(circuit, 0.01, 20_000, 1, plan=qj.fidelity_plan(circuit))
    assert holds(qj.fidelity(planned, circuit), 0.99**4)


def test_a_stated_preparation_error_gives_the_narrow_claim(tmp_path):
    circuit = ghz_circuit(list(range(4)), 4)
    record, _ = badly_started(circuit, 0.01, 200_000, 1)
    record.with_preparation_error(0.01).save(tmp_path / "run.npz")
    fidelity = qj.fidelity(qj.load_record(tmp_path / "run.npz"), circuit)
    assert (fidelity.below, fidelity.above) == (0, 0) and holds(fidelity, 0.99**4)
    with pytest.raises(ValueError, match="preparation_error must be a chance"):
        record.with_preparation_error([0.1, 0.2])


def test_ranges_follow_arithmetic_and_files(tmp_path):
    estimate = 3 - 2 * qj.Estimate(1.0, 0.1, below=0.05)
    assert (estimate.below, estimate.above) == (0, 0.1)
    estimate.save(tmp_path / "estimate.json")
    assert qj.load_result(tmp_path / "estimate.json") == estimate


@pytest.mark.parametrize("method", ["refit", "threshold"])
def test_a_bound_holds_however_the_calibrated_error_splits(method):
    record, state = badly_started(ghz_circuit([0, 1], 2), 0.01, 10**6, 1)
    learned = qj.learn_junta_state(record, 2, method=method)
    assert 0.015 < trace_distance(learned.density_matrix, state) < learned.error_bound < 0.2


def test_a_bad_start_proves_no_separable_pair_entangled():
    record, _ = badly_started(ghz_circuit([0, 1, 2], 3), 0.02, 10**6, 1, qubits=[0, 1])
    assert qj.learn_clusters(record).entangled == {(0, 1): False}


def test_bases_that_are_off_prove_no_separable_pair_entangled():
    """Both qubits point along +n or both along -n. Each basis leans towards n by 0.05 rad."""
    rng, shots = np.random.default_rng(1), 300_000
    bases, along = rng.integers(3, size=(shots, 2)), rng.choice([-1, 1], (shots, 1))
    means = along * np.cos(np.arccos(3**-0.5) - 0.05)
    record = qj.Shadow(bases, rng.random((shots, 2)) < (1 - means) / 2)
    assert qj.learn_clusters(record).entangled == {(0, 1): False}


def test_a_graph_state_is_shown_entangled():
    edges = {tuple(sorted(edge)) for edge in CouplingMap.from_heavy_hex(5)}
    circuit = QuantumCircuit(57)
    circuit.h(range(57))
    circuit.cz(*map(list, zip(*sorted(edges), strict=True)))
    record = qj.measure_state(circuit, 50_000, seed=1).with_provenance({})
    assert list(qj.learn_clusters(record, max_weight=3).entangled.values()) == [True]


def test_a_separable_state_with_heavy_links_is_not_shown_entangled():
    circuit = ghz_circuit(list(range(7)), 7)
    record = qj.measure_state(circuit, 50_000, qubits=range(6), seed=1)
    assert qj.learn_clusters(record).entangled == {tuple(range(6)): False}


@pytest.mark.parametrize("snapshots", [1000, 10_000])
def test_a_heavy_pauli_is_never_much_worse_than_its_matched_mean(snapshots):
    dicke = (np.bitwise_count(np.arange(256)) == 3) / np.sqrt(56)
    for seed in range(25):
        record = pure_shadow(
            Statevector(dicke), qj.uniform_plan().bases(snapshots, 8, seed=seed), seed
        )
        found, is_matched = qj.expectation(record, "Z" * 8), (record.bases == 2).all(axis=1).any()
        assert holds(found, -1)
        assert found.value == pytest.approx(-1 if is_matched else 0)


def test_records_with_one_seed_give_their_overlap_and_are_not_added():
    first, second = random_statevector(8, seed=1), random_statevector(8, seed=2)
    second = Statevector(
        (first.data * 2 + second.data) / np.linalg.norm(first.data * 2 + second.data)
    )
    a, b = (qj.measure_state(state, 300, seed=1) for state in (first, second))
    found = qj.overlap(a, b)
    assert abs(found.value - abs(first.inner(second)) ** 2) < 4 * found.std_error < 2
    with pytest.raises(ValueError, match="measured with one seed"):
        a + qj.measure_state(first, 300, seed=1)
    assert a[:100] + a[100:] == a


def test_an_overlap_takes_a_record_in_the_settings_of_another():
    state = random_statevector(2**8, seed=1)
    a = qj.measure_state(state, 20_000, shots_per_setting=100, seed=1)
    b = qj.measure_state(state, 20_000, plan=qj.fixed_plan(a.bases), seed=2)
    found = qj.overlap(a, b)
    assert abs(found.value - 1) < 4 * found.std_error < 1


def flips(rate, shots, seed):
    return np.random.default_rng(seed).random((shots, 30)) < rate


@pytest.mark.parametrize("join", ["added", "counts", "in one run"])
def test_a_common_change_is_named_and_is_no_cluster(join):
    early, late = flips(0.02, 60_000, 1), flips(0.06, 40_000, 2)
    late[:, 25:] = flips(0.02, 40_000, 3)[:, 25:]
    for bits in (early, late):
        bits[:, 29] ^= bits[:, 28] & (np.random.default_rng(4).random(len(bits)) < 0.1)
    if join == "counts":
        strings = [
            ["".join(map(str, row[::-1])) for row in bits.astype(int)] for bits in (early, late)
        ]
        record = sum(qj.as_samples(Counter(part)) for part in strings)
    else:
        record = (
            qj.Samples(early) + qj.Samples(late) if join == "added" else qj.Samples([*early, *late])
        )
    found = qj.learn_clusters(record, delta=1e-3, max_weight=4)
    assert found.clusters == ((28, 29),)
    assert found.consistency.changed == tuple(range(25))
    assert found.consistency.places == pytest.approx([60_000], abs=200)
    assert "qubits 0-24 changed near shot" in dict(found.summary()[1])["Changed"]
    assert [term.qubits for term in qj.correlations(record, delta=1e-3).significant] == [(28, 29)]


def test_a_slow_drift_is_no_cluster():
    bits = np.random.default_rng(1).random((100_000, 12)) < np.linspace(0.02, 0.3, 100_000)[:, None]
    found = qj.learn_clusters(bits, delta=1e-3, max_weight=4)
    assert (found.clusters, found.consistency.changed) == ((), tuple(range(12)))


def test_counts_that_were_written_out_are_no_drift():
    bits = np.repeat([[0, 0, 0], [0, 1, 0], [1, 0, 1], [1, 1, 1]], 500, axis=0)
    found = qj.learn_clusters(bits)
    assert found.clusters == ((0, 2),) and found.consistency


@pytest.mark.parametrize("shots", [1, 50])
def test_a_steady_record_rarely_raises_an_alarm(shots):
    experiment = Experiment(
        0.9 * DensityMatrix.from_label("0+r") + 0.1 * DensityMatrix.from_label("11-")
    )
    records = (experiment.shadow(2000, seed, shots=shots) for seed in range(100))
    alarms = sum(not qj.check_consistency(record, delta=0.1) for record in records)
    assert alarms <= binom.isf(1e-3, 100, 0.1)


@pytest.mark.parametrize(
    "width, pairs", [(1000, {(3, 998), (999, 0)}), (3000, {(0, 1), (1500, 1800), (2999, 2700)})]
)
def test_a_wide_record_names_who_follows_a_basis(width, pairs):
    """Every pair counts among 1,000 qubits, and those up to 349 apart among 3,000."""
    rng = np.random.default_rng(width)
    bases, bits = rng.integers(3, size=(512, width)), rng.integers(2, size=(512, width))
    for qubit, other in pairs:
        bits[:, qubit] = bases[:, other] == 1
    assert set(qj.check_consistency(qj.Shadow(bases, bits)).disagreeing) == pairs


def test_settings_that_disagree_are_named():
    """Z on qubit 0 is 0.9, 0.5 and 0 as qubit 1 is read in X, Y and Z."""
    counts = {a + b: dict.fromkeys(["00", "10", "01", "11"], 250) for a in "XYZ" for b in "XYZ"}
    counts["XZ"] = {"00": 475, "10": 475, "01": 25, "11": 25}
    counts["YZ"] = {"00": 375, "10": 375, "01": 125, "11": 125}
    record, words = (
        qj.Shadow.from_counts(counts),
        "no single state fits: qubit 0 depends on the basis of qubit 1",
    )
    with pytest.warns(UserWarning, match=words):
        qj.expectation(record, "IZ")
    results = (
        qj.learn_junta_state(record),
        qj.learn_clusters(record),
        qj.scan(record, 1),
        qj.correlations(record),
        qj.certify_junta(record, 1, 0.2),
    )
    assert all(words in " ".join(str(result).split()) for result in results)


def test_noisy_bell_pairs_do_not_make_a_pure_qubit_close_to_mixed():
    pairs = qj.measure_pairs(QuantumCircuit(1), 200_000, backend=lopsided_readout(0.2, 0.2), seed=1)
    found = qj.certify_junta(pairs, 0, 0.45)
    assert found.verdict == "inconclusive" and found.lower <= 0.5 <= found.upper
    quiet = qj.measure_pairs(QuantumCircuit(1), 10, seed=2)
    assert qj.certify_junta(quiet + pairs, 0, 0.45).upper == 1


@pytest.mark.parametrize("width", [2, 7], ids=["dense", "sparse"])
def test_a_channels_claims_hold_if_the_calibrated_error_is_in_the_start(width, tmp_path):
    chance = 0.04
    qj.learn_channel(parity_with_a_bad_start(width, chance, 100_000, 1)).save(tmp_path / "c.json")
    found = qj.load_result(tmp_path / "c.json")
    assert found.is_sparse == (width == 7) and "for preparation error" in repr(found)
    for size in (1, 1 - 2 * chance):  # The start is no part of the channel, or it is.
        assert all(holds(influence, size**2) for influence in found.influences.values())
        assert parity_error(found, size) <= found.output_paulis["Z"].error_bound < 1
    assert chance <= found.prediction_bound < 0.25


def turned(angle):
    circuit = QuantumCircuit(4)
    circuit.rzz(angle, 1, 3)
    return circuit


@pytest.mark.parametrize("late", [0.3, 0.9])
@pytest.mark.parametrize(
    "learn",
    [
        lambda record: qj.fit_circuit(record, turned(Parameter("angle")), initial=[0.5]),
        lambda record: qj.learn_hamiltonian({1: record}),
        qj.learn_circuit,
    ],
    ids=["fit_circuit", "learn_hamiltonian", "learn_circuit"],
)
def test_a_step_in_a_gate_is_named_by_the_learners_of_circuits(learn, late, tmp_path):
    record = stepping(turned(0.3), turned(late), 30_000, 1)
    assert qj.check_consistency(record)  # No single output shows it.
    learn(record).save(tmp_path / "result.json")
    changed = dict(qj.load_result(tmp_path / "result.json").summary()[1]).get("Changed")
    if late == 0.3:
        assert changed is None
    else:
        place = re.search(r"qubits 1, 3 changed near shot ([\d,]+), so", changed)[1]
        assert int(place.replace(",", "")) == pytest.approx(15_000, abs=1000)
