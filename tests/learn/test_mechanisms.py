"""Independent mechanisms, against the models that made the shots."""

from pathlib import Path

import numpy as np
import pymatching
import pytest
import stim

import qiskit_junta as qj
from qiskit_junta.cli import main
from qiskit_junta.learn.mechanisms.marginals import marginal_rates, to_probability
from qiskit_junta.learn.mechanisms.parities import Parities
from qiskit_junta.paulis.transforms import to_fourier
from tests.codes import chances_of, events, model_of, perturbed, surface_code

CASES = Path(__file__).parents[1] / "data/cases"
CHAIN = str(CASES / "chain_events.b8"), str(CASES / "chain_expected.dem")
CODE = surface_code(3, 4)
MODEL = CODE.detector_error_model(decompose_errors=True)
NOMINAL = chances_of(MODEL)


def exact_table(chances, bits):
    table = np.eye(1, 2 ** len(bits))[0]
    for flipped, p in chances.items():
        pattern = sum(1 << place for place, bit in enumerate(bits) if bit in flipped)
        table = (1 - p) * table + p * table[np.arange(len(table)) ^ pattern]
    return table


def fitted(mechanisms):
    return {mechanism.bits: mechanism.probability for mechanism in mechanisms}


def scores(found, truth):
    return np.array([(m.probability - truth[m.bits]) / m.std_error for m in found.mechanisms])


def matching(model):
    return pymatching.Matching.from_detector_error_model(model, enable_correlations=True)


def targets(model):
    errors = (line for line in model.flattened() if line.type == "error")
    return {frozenset(map(frozenset, line.target_groups())) for line in errors}


@pytest.fixture(scope="module")
def planted():
    extra = {(2, 18): 0.004, (10, 26): 0.004, (0, 7, 13, 30): 0.006}
    return qj.learn_mechanisms(events(MODEL + model_of(extra), 10**5, 1), CODE), extra


@pytest.mark.parametrize("shots", [1, 63, 129, 20_001])
def test_parities_are_those_of_the_shots(shots):
    bits = np.random.default_rng(shots).random((shots, 5)) < 0.3
    sets = [(0,), (4,), (1, 3), (0, 2, 3, 4)]
    exact = [np.mean((-1.0) ** bits[:, s].sum(axis=1)) for s in sets]
    parities = Parities(qj.Samples(bits))
    assert parities.means(sets) == pytest.approx(exact)
    assert sorted(parities.flips_per_shot(shots)) == sorted(bits.sum(axis=1))


def test_a_table_gives_its_rates_and_their_variances():
    chances, shots = {(0,): 0.1, (0, 1): 0.05, (1, 2): 0.08, (0, 1, 2): 0.02}, 10**5
    table = exact_table(chances, (0, 1, 2))
    exact = marginal_rates(to_fourier(table)[None], shots)
    assert to_probability(exact.rates[0]) == pytest.approx([0.1, 0, 0.05, 0, 0, 0.08, 0.02])
    draws = np.random.default_rng(0).multinomial(shots, table, 2000) / shots
    rates = marginal_rates(np.array(list(map(to_fourier, draws))), shots).rates
    assert rates.var(axis=0) == pytest.approx(exact.variances[0], rel=5 * np.sqrt(2 / 2000))


@pytest.mark.parametrize("seed", range(8))
def test_random_sets_of_up_to_eight_bits_are_found(seed):
    rng = np.random.default_rng(seed)
    sets = [tuple(sorted(rng.choice(30, size, replace=False))) for size in (2, 2, 3, 4, 6, 8)]
    truth = {bits: rng.uniform(0.004, 0.02) for bits in [*sets, *((bit,) for bit in range(30))]}
    found = qj.learn_mechanisms(events(model_of(truth), 10**5, seed), delta=1e-4)
    assert fitted(found.mechanisms).keys() == truth.keys()
    assert abs(scores(found, truth)).max() < 4.5
    assert found.fits and not found.unexpected


@pytest.mark.parametrize("shots", [2000, 10**5])
def test_error_bars_cover_from_both_sides(shots):
    seen = []
    for seed in range(4):
        truth = perturbed(NOMINAL, np.random.default_rng(seed))
        found = qj.learn_mechanisms(events(model_of(truth), shots, seed), MODEL, delta=1e-6)
        assert min(fitted(found.mechanisms).values()) >= 0
        seen += list(scores(found, truth))
    assert 0.85 < np.sqrt(np.mean(np.square(seen))) < 1.15
    assert 0.92 < np.mean(np.abs(seen) < 1.96) < 0.98


@pytest.mark.parametrize("shots", [10**4, 10**5, 10**6])
def test_error_bars_hold_with_no_expected_model(shots):
    """With few shots, most mechanisms are too rare to show, and lend their chances to others."""
    errors, bars = [], []
    for seed in range(3):
        truth = perturbed(NOMINAL, np.random.default_rng(seed))
        for found in qj.learn_mechanisms(events(model_of(truth), shots, seed)).mechanisms:
            errors.append(found.probability - truth.get(found.bits, 0))
            bars.append(found.std_error)
    assert np.mean(np.abs(errors) < 1.96 * np.array(bars)) > 0.92
    assert np.linalg.norm(bars) < 1.5 * np.linalg.norm(errors)


@pytest.mark.parametrize("summed", [False, True])
def test_bits_that_change_together_share_no_mechanism(summed):
    rng, chances = np.random.default_rng(0), np.array([0.01, 0.15])
    early, late = (rng.random((30_000, 12)) < chance for chance in chances)
    for bits in early, late:
        bits[:, [2, 7]] ^= rng.random((len(bits), 1)) < 0.02
    record = qj.Samples(early) + qj.Samples(late) if summed else np.vstack([early, late])
    found = qj.learn_mechanisms(record)
    mean = (1 - np.sqrt(np.prod(1 - 2 * chances))) / 2  # The chance at the mean rate.
    truth = {(bit,): mean for bit in range(12)} | {(2, 7): 0.02}
    assert fitted(found.mechanisms).keys() == truth.keys()
    assert abs(scores(found, truth)).max() < 4.5
    assert "qubits 0-11 changed near shot" in repr(found)


def test_shots_sorted_by_outcome_get_the_same_error_bars():
    truth = {(0,): 0.05, (0, 1): 0.02}
    bits = events(model_of(truth), 10**5, 0).bits
    found = qj.learn_mechanisms(bits[np.lexsort(bits.T)])
    binomial = [np.sqrt(p / 10**5) for p in truth.values()]
    assert [m.std_error for m in found.mechanisms] == pytest.approx(binomial, rel=0.3)


def test_repeated_shots_of_a_group_prove_nothing():
    bits = np.random.default_rng(0).random((2000, 10)) < 0.05
    record = qj.Samples(bits.repeat(50, axis=0))
    record = record.changed(record.planes, len(record), groups=np.arange(2000).repeat(50))
    found = qj.learn_mechanisms(record)
    assert abs(scores(found, {(bit,): 0.05 for bit in range(10)})).max() < 4.5


@pytest.mark.parametrize("shots", [50, 3000])
def test_false_findings_are_rare(shots):
    false = 0
    for seed in range(20):
        found = qj.learn_mechanisms(events(MODEL, shots, seed), MODEL)
        false += any(found.unexpected) or bool(found.check.impossible)
    assert false <= 2  # Three of 20 at a chance of 0.01 happen once in 1,000.


def test_what_is_planted_is_what_is_unexpected(planted):
    found, extra = planted
    assert fitted(found.unexpected) == pytest.approx(extra, abs=0.0015)
    assert found.unexpected[0].bits == (0, 7, 13, 30)
    assert not any(mechanism.expected for mechanism in found.unexpected)


def test_chances_that_are_wrong_either_way_are_listed_the_largest_first():
    expected = {(0, 1): 0.02, (1, 2): 0.05, (2,): 0.01, (0,): 0.01}
    truth = expected | {(0, 1): 0.03, (1, 2): 0.0}
    found = qj.learn_mechanisms(events(model_of(truth), 10**5, 0), model_of(expected))
    assert [mechanism.bits for mechanism in found.unexpected] == [(1, 2), (0, 1)]
    assert [mechanism.expected for mechanism in found.unexpected] == pytest.approx([0.05, 0.02])
    assert chances_of(found.to_dem())[1, 2] > 0
    assert chances_of(found.to_dem(exact=True)) == pytest.approx(fitted(found.mechanisms))


def test_the_chain_has_one_link_more():
    (link,) = qj.learn_mechanisms(*CHAIN).unexpected
    assert link.bits == (1, 4) and abs(link.probability - 0.02) < 3 * link.std_error < 0.006


def test_repeats_are_gathered_over_rounds(planted):
    found, _ = planted
    x, y, t = MODEL.get_detector_coordinates()[10]
    assert MODEL.get_detector_coordinates()[26] == [x, y, t + 2]
    place = f"({x:g}, {y:g})"
    (mechanism,) = (m for m in found.unexpected if m.bits == (10, 26))
    assert mechanism.where == f"{place} in round {t:g}, {place} in round {t + 2:g}"
    repeats = {repeat.where: repeat for repeat in found.repeats()}
    misread = repeats[f"{place} in round t, {place} in round t+1"]
    assert {(10, 18), (18, 26)} <= set(misread.bits) and sorted(misread.rounds) == [*misread.rounds]
    mean = np.mean([NOMINAL[bits] for bits in misread.bits])
    assert abs(misread.probability - mean) < 4.5 * misread.std_error
    assert sum(len(repeat.bits) for repeat in repeats.values()) == len(found.mechanisms)


def test_the_exported_model_keeps_what_was_expected(planted):
    found, extra = planted
    model = found.to_dem()
    assert model.get_detector_coordinates() == MODEL.get_detector_coordinates()
    assert targets(MODEL) <= targets(model) and len(targets(model) - targets(MODEL)) == len(extra)
    assert chances_of(found.to_dem(exact=True)) == pytest.approx(fitted(found.mechanisms))
    assert matching(model).has_edge(10, 26)


@pytest.mark.parametrize("expected", [CODE, CODE.detector_error_model()], ids=["split", "whole"])
@pytest.mark.parametrize("shots", [200, 10**5])
def test_pymatching_decodes_about_as_well_as_with_the_true_model(expected, shots):
    model = qj.learn_mechanisms(events(MODEL, shots, 0), expected).to_dem()
    tests, flips, _ = MODEL.compile_sampler(seed=1).sample(5000)
    ours, best = (
        np.sum(matching(each).decode_batch(tests, enable_correlations=True) != flips)
        for each in (model, MODEL)
    )
    assert ours < best + 4 * np.sqrt(best)


def test_pymatching_takes_a_model_that_had_no_reference():
    model = qj.learn_mechanisms(events(MODEL, 10**5, 0)).to_dem()
    assert (matching(model).num_detectors, model.num_observables) == (MODEL.num_detectors, 0)


def test_an_error_that_is_split_for_matching_keeps_its_observables():
    expected = stim.DetectorErrorModel("error(0.02) D0 D1\nerror(0.02) D0 D1 D2 D3 L0")
    split = stim.DetectorErrorModel("error(0.02) D0 D1\nerror(0.02) D0 D1 ^ D2 D3 L0")
    model = qj.learn_mechanisms(events(expected, 1000, 0), expected).to_dem()
    assert targets(model) == targets(split)


def test_a_new_mechanism_flips_the_observables_of_the_likeliest_explanation():
    chain = "".join(f"error(0.02) D{i} D{i + 1}{' L0' * (i == 1)}\n" for i in range(7))
    expected = stim.DetectorErrorModel(chain + "error(0.001) D0\nerror(0.001) D7\nerror(0.1) L1")
    extra = stim.DetectorErrorModel("error(0.01) D0 D3 L0\nerror(0.01) D4 D6")
    model = qj.learn_mechanisms(events(expected + extra, 10**5, 0), expected).to_dem()
    assert targets(model) == targets(expected + extra)


def test_a_burst_is_written_as_independent_parts():
    expected = model_of({(0,): 0.01, (0, 1): 0.01, (2, 3): 0.01})
    burst = {(0, 1, 2): 0.01, (0, 1, 3): 0.01}
    found = qj.learn_mechanisms(events(expected + model_of(burst), 10**5, 0), expected)
    assert burst.keys() <= chances_of(found.to_dem(exact=True)).keys()
    assert max(map(len, chances_of(found.to_dem()))) == 2


def test_bits_keep_their_labels_and_the_marginal_its_order():
    bits = events(model_of({(0,): 0.1, (1, 2): 0.03}), 10**4, 0).bits
    found = qj.learn_mechanisms(qj.Samples(bits, qubits=[93, 40, 7]))
    assert list(fitted(found.mechanisms)) == [(93,), (7, 40)]
    assert chances_of(found.to_dem()) == pytest.approx(fitted(found.mechanisms))
    assert found.marginal([93, 7]) == pytest.approx(exact_table(fitted(found.mechanisms), [93, 7]))
    with pytest.raises(ValueError, match="not in this record"):
        found.marginal([0])


def unfit(case, rng, shots=10**4):
    rare = rng.random((shots, 40)) < 0.02
    return {
        "coins": rng.random((shots, 40)) < 0.5,
        "mostly ones": ~rare,
        "one of four": np.eye(4, dtype=bool)[rng.integers(4, size=shots)],
        "one of many": np.eye(200, dtype=bool)[rng.integers(200, size=shots)],
        "rare burst": rare | (np.arange(shots) < 12)[:, None] & (rng.random((shots, 40)) < 0.4),
        "burst": rare ^ (rng.random((shots, 1)) < 0.05),
    }[case]


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("coins", "half the shots"),
        ("mostly ones", "half the shots"),
        ("one of four", "negative chance"),
        ("one of many", "does not explain"),
        ("rare burst", "does not explain"),
        ("burst", "too much is linked"),
    ],
)
def test_data_that_no_model_fits_are_called_so(case, words):
    found = qj.learn_mechanisms(unfit(case, np.random.default_rng(0)))
    assert not found.fits and words in repr(found)
    assert all(0 <= m.probability <= 0.5 and m.std_error > 0 for m in found.mechanisms)


@pytest.mark.parametrize("shape", [(1, 1), (2, 3), (500, 4)])
def test_no_flips_give_no_mechanisms(shape):
    found = qj.learn_mechanisms(np.zeros(shape, bool))
    assert found.fits and not found.mechanisms and "would mostly have shown" in repr(found)
    assert found.to_dem().num_detectors == shape[1] and found.marginal([0]).tolist() == [1, 0]
    assert qj.plot.overview(found).axes


def test_a_model_gives_the_width(tmp_path):
    packed = MODEL.compile_sampler(seed=0).sample(300, bit_packed=True)[0]
    found = qj.learn_mechanisms(packed, CODE)
    bits = qj.as_samples(packed, num_bits=MODEL.num_detectors).bits.astype(bool)
    CODE.to_file(tmp_path / "code.stim")
    for form in ("01", "b8", "r8", "hits", "dets"):
        path = tmp_path / f"events.{form}"
        stim.write_shot_data_file(data=bits, path=path, format=form, num_detectors=bits.shape[1])
        assert qj.learn_mechanisms(path, tmp_path / "code.stim").mechanisms == found.mechanisms


@pytest.mark.parametrize(
    ("record", "expected", "words"),
    [
        ({"01": 5}, "error(0.1) D2", "3 detectors, but the shots have 2 bits"),
        (qj.Samples([[0, 1]], qubits=[0, 5]), "error(0.1) D1", "bits 0, 5"),
        ({"01": 5}, "error(0.5) D1", "below 1/2"),
        ({"0" * 13: 5}, str(model_of({tuple(range(13)): 0.1})), "limit is 12"),
        ({"0": 5}, "repeat 1000000000 {\nerror(0.1) D0\n}", "limit is 5,000,000"),
    ],
)
def test_a_model_that_does_not_suit_is_refused(record, expected, words):
    with pytest.raises(ValueError, match=words):
        qj.learn_mechanisms(record, stim.DetectorErrorModel(expected))


def test_a_saved_result_opens_whole(planted, tmp_path):
    for found in (planted[0], qj.learn_mechanisms({"00": 90, "11": 10})):
        found.save(tmp_path / "found.json")
        opened = qj.load_result(tmp_path / "found.json")
        assert (opened.mechanisms, opened.unexpected) == (found.mechanisms, found.unexpected)
        assert opened._repr_html_() == found._repr_html_() and opened.to_dem() == found.to_dem()


def test_the_map_draws_each_mechanism_at_its_rounds(planted):
    found, extra = planted
    drawn = [list(line.get_xdata()) for line in qj.plot.mechanism_map(found).axes[0].lines]
    coordinates = MODEL.get_detector_coordinates()
    assert all(sorted(coordinates[bit][2] for bit in bits) in drawn for bits in extra)


def test_one_big_cluster_of_rare_flips_points_here():
    assert "learn_mechanisms" in repr(qj.learn_clusters(events(MODEL, 10**4, 0)))
    assert "learn_mechanisms" not in repr(qj.learn_clusters({"0" * 20: 500, "1" * 20: 500}))


def test_the_command_prints_draws_and_writes_a_model(tmp_path, capsys):
    model, picture = tmp_path / "fit.dem", tmp_path / "fit.png"
    arguments = ["mechanisms", CHAIN[0], "--expected", CHAIN[1]]
    assert main([*arguments, "-o", str(model), "--plot", str(picture)]) == 0
    assert "1-4: 0.02" in capsys.readouterr().out and picture.stat().st_size
    assert (1, 4) in chances_of(stim.DetectorErrorModel.from_file(model))
    assert main([*arguments, "--num-bits", "8"]) != 0
    assert "6 detectors" in capsys.readouterr().err
    assert main(["mechanisms", CHAIN[0]]) != 0
    assert "--num-bits" in capsys.readouterr().err


def test_events_with_their_observables_are_refused():
    tables = np.zeros((100, 4), bool), np.zeros((100, 1), bool)
    with pytest.raises(ValueError, match="detection events alone"):
        qj.learn_mechanisms(tables)
