"""Mechanisms in surface codes: what is found, how well, how fast, and how often falsely.

For Google's Sycamore runs, list their folders in ``SYCAMORE_RUNS``, separated as in ``PATH``.
"""

import os
import time
from pathlib import Path

import correlation
import numpy as np
import pymatching
import stim

import qiskit_junta as qj
from benchmarks.common import in_new_process, report
from tests.codes import chances_of, events, model_of, perturbed, surface_code

CODE = surface_code(5, 5)
NOMINAL = chances_of(CODE.detector_error_model())


def fitted(found):
    return {mechanism.bits: mechanism.probability for mechanism in found.mechanisms}


def rms(estimates, truth):
    """Over the true mechanisms. One that was not found counts as 0."""
    return np.sqrt(np.mean([(estimates.get(bits, 0) - p) ** 2 for bits, p in truth.items()]))


def cpu_time(call, *arguments):
    start = time.process_time()
    result = call(*arguments)
    return time.process_time() - start, result


def failures(model, shots, flips):
    matching = pymatching.Matching.from_detector_error_model(model, enable_correlations=True)
    return matching.decode_batch(shots, enable_correlations=True)[:, 0] != flips


def without_a_reference():
    print(f"distance 5, 5 rounds, {len(NOMINAL):,} mechanisms, no reference; the worst of 5 seeds")
    model = model_of(NOMINAL)
    many, few = (
        [fitted(qj.learn_mechanisms(events(model, shots, seed))) for seed in range(5)]
        for shots in (10**6, 10**5)
    )
    report("  10^6 shots: rms error", max(rms(found, NOMINAL) for found in many), at_most=6.5e-5)
    strays = [100 * len(found.keys() - NOMINAL.keys()) / len(found) for found in many]
    report("  10^6 shots: stray sets, %", max(strays), at_most=1)
    held = min(sum(NOMINAL.get(bits, 0) for bits in found) for found in few) / sum(NOMINAL.values())
    report("  10^5 shots: % of the probability in the sets found", 100 * held, at_least=90)


def against_correlation_analysis():
    print("given the sets, true chances log-normal about the nominal with sigma 0.5; 5 seeds")
    errors, times, scores = [], [], []
    for seed in range(5):
        truth = perturbed(NOMINAL, np.random.default_rng(seed))
        shots = events(model_of(truth), 10**5, seed).bits.astype(bool)
        ours, found = cpu_time(qj.learn_mechanisms, shots, CODE)
        sets = list(map(frozenset, truth))
        theirs, rival = cpu_time(correlation.cal_high_order_correlations, shots, sets)
        estimates = fitted(found), {bits: rival.get(bits) for bits in truth}
        errors.append([rms(estimate, truth) for estimate in estimates])
        times.append(ours / theirs)
        scores += [(m.probability - truth.get(m.bits, 0)) / m.std_error for m in found.mechanisms]
    ours, theirs = np.transpose(errors)
    report("  rms error at 10^5 shots", ours.mean())
    report("  that of correlation-analysis", theirs.mean())
    report("  ratio, in the worst seed", max(ours / theirs), at_most=1)
    report("  ratio squared: the share of its shots needed (aim: 0.5)", np.mean(ours / theirs) ** 2)
    report("  share of its CPU time, in the worst seed", max(times), at_most=0.5)
    covered = 100 * np.mean(np.abs(scores) < 1.96)
    report("  % within 1.96 standard errors", covered, at_least=93, at_most=97)

    model = qj.learn_mechanisms(shots[:200], CODE).to_dem()
    valid = all(0 < p < 0.5 for p in chances_of(model).values())
    report("  200 shots: every chance is between 0 and 1/2", valid, at_least=1)
    tests, flips = CODE.compile_detector_sampler(seed=0).sample(10**4, separate_observables=True)
    report("  200 shots: failures in decoding 10,000", failures(model, tests, flips[:, 0]).sum())


def planted():
    exact = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        sets = {tuple(sorted(rng.choice(120, size, replace=False))) for size in (2, 3, 4) * 3}
        model = model_of(NOMINAL) + model_of(dict.fromkeys(sets, 0.002))
        found = qj.learn_mechanisms(events(model, 10**5, seed), CODE)
        exact += {mechanism.bits for mechanism in found.unexpected} == sets
    report("nine planted at 0.002: seeds of 20 with exactly those unexpected", exact, at_least=19)


def false_findings():
    print("distance 3, 3 rounds, delta = 0.1: % of 100 records with a false finding")
    expected = surface_code(3, 3).detector_error_model()
    true_sets = list(map(set, chances_of(expected)))
    for shots in (300, 10**4, 10**5):
        unexpected = unproved = 0
        for seed in range(100):
            record = events(expected, shots, seed)
            found = qj.learn_mechanisms(record, expected, delta=0.1)
            unexpected += bool(found.unexpected) or not found.fits
            found = qj.learn_mechanisms(record, delta=0.1)
            unproved += not all(any(map(set(b).issubset, true_sets)) for b in fitted(found))
        report(f"  {shots:,} shots, against the true model", unexpected, at_most=10)
        report(f"  {shots:,} shots, no reference", unproved, at_most=10)


def sycamore(folder):
    nominal = stim.DetectorErrorModel.from_file(folder / "circuit_detector_error_model.dem")
    google = stim.DetectorErrorModel.from_file(folder / "pij_from_even_for_odd.dem")
    shots = qj.load_samples(folder / "detection_events.b8", num_bits=nominal.num_detectors).bits
    flips = np.loadtxt(folder / "obs_flips_actual.01")
    found = qj.learn_mechanisms(shots[::2], nominal)
    models = {"nominal": nominal, "Google's": google, "ours": found.to_dem()}
    models["ours, exact"] = found.to_dem(exact=True)
    failed = {name: failures(model, shots[1::2], flips[1::2]) for name, model in models.items()}
    print(f"{folder.name}: failures", {name: int(fails.sum()) for name, fails in failed.items()})
    excess = failed["ours"].astype(int) - failed["Google's"]
    score = excess.sum() / np.sqrt(np.count_nonzero(excess))  # McNemar's test.
    report("  excess over Google's, in standard errors of the pairs", score, at_most=1.96)
    rounds = [[found.sites[b].round for b in m.bits] for m in found.unexpected if not m.expected]
    apart = sum(len(times) == 2 and np.ptp(times) == 2 for times in rounds)
    report("  new pairs two rounds apart", apart, at_least=1)


def time_at_distance_11(has_reference):
    circuit = surface_code(11, 25)
    model = circuit.detector_error_model()
    qj.learn_mechanisms(events(model_of(NOMINAL), 1000, 0))  # Compiles the kernels.
    record = events(model, 10**6, 0)
    seconds, found = cpu_time(qj.learn_mechanisms, record, circuit if has_reference else None)
    return seconds, rms(fitted(found), chances_of(model)), found.summary()[0]


def at_distance_11():
    for has_reference in (True, False):
        (seconds, error, headline), megabytes = in_new_process(time_at_distance_11, has_reference)
        print(f"distance 11, 25 rounds, 10^6 shots, reference {has_reference}: {headline}")
        report("  CPU seconds", seconds, at_most=60)
        report("  peak megabytes, with the simulation", megabytes, at_most=2000)
        report("  rms error", error)


def main():
    without_a_reference()
    against_correlation_analysis()
    planted()
    false_findings()
    folders = list(filter(None, os.environ.get("SYCAMORE_RUNS", "").split(os.pathsep)))
    if not folders:
        print("Sycamore: not measured, since SYCAMORE_RUNS is not set")
    for folder in folders:
        sycamore(Path(folder))
    at_distance_11()
