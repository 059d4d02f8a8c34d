"""Error models with known mechanisms, and shots from them."""

from collections import defaultdict

import numpy as np
import stim

import qiskit_junta as qj


def surface_code(distance, rounds, p=0.003):
    return stim.Circuit.generated(
        "surface_code:rotated_memory_z",
        distance=distance,
        rounds=rounds,
        after_clifford_depolarization=p,
        before_round_data_depolarization=p,
        before_measure_flip_probability=p,
        after_reset_flip_probability=p,
    )


def chances_of(model):
    """The chance that an odd number of a model's errors on each set of detectors happen."""
    chances = defaultdict(float)
    for error in model.flattened():
        if error.type == "error":
            bits = set()
            for target in error.targets_copy():
                bits ^= {target.val} if target.is_relative_detector_id() else set()
            key, p = tuple(sorted(bits)), error.args_copy()[0]
            chances[key] += p * (1 - 2 * chances[key])
    return dict(chances)


def model_of(chances):
    lines = (f"error({p}) " + " ".join(f"D{bit}" for bit in bits) for bits, p in chances.items())
    return stim.DetectorErrorModel("\n".join(lines))


def perturbed(chances, rng, spread=0.5):
    """Each chance times a log-normal factor."""
    return {bits: p * rng.lognormal(sigma=spread) for bits, p in chances.items()}


def events(model, shots, seed):
    """In blocks, since Stim holds a bit for every error in every shot."""
    sampler, blocks = model.compile_sampler(seed=seed), np.diff([*range(0, shots, 10**4), shots])
    packed = np.vstack([sampler.sample(size, bit_packed=True)[0] for size in blocks])
    return qj.as_samples(packed, num_bits=model.num_detectors, form="packed")
