"""Scoring shots against a stabilizer state. A row of words holds one flag for each qubit."""

from typing import NamedTuple

import numpy as np

from ...common.jit import kernel
from ...kernels.gf2 import add_row, common_bits, eliminate, has_bit


class Generators(NamedTuple):
    """As in ``StabilizerTarget``. Each of the first is alone in having X or Y on its pivot."""

    x: np.ndarray
    z: np.ndarray
    phases: np.ndarray
    pivots: np.ndarray


@kernel
def score_shots(
    generators: Generators,
    off_z: np.ndarray,
    in_y: np.ndarray,
    ones: np.ndarray,
    gains: np.ndarray,
    draws: int,
    rng: np.random.Generator,
    slopes: np.ndarray,
) -> np.ndarray:
    """Each shot's mean sign over the stabilizers that give its setting, or NaN if none does.

    Those are any one of them, times the stabilizers that have only Z, on qubits measured in Z.
    With ``draws`` = 0 the mean is exact. Otherwise it is over so many random ones, each times its
    qubits' ``gains``, and it is added to those qubits' ``slopes``.

    Costs O(qubits * words) a shot and draw, and up to qubits times that when ``off_z`` changes.
    """
    values = np.zeros(len(ones))
    rows, phases, pivots = _z_generators(generators, off_z[0])
    for shot in range(len(ones)):
        if shot and (off_z[shot] != off_z[shot - 1]).any():
            rows, phases, pivots = _z_generators(generators, off_z[shot])
        x, z, phase = _with_x_part(generators, off_z[shot])
        for row in range(len(rows)):
            if pivots[row] >= 0 and has_bit(z, pivots[row]) != has_bit(in_y[shot], pivots[row]):
                add_row(z, rows[row])
                phase += phases[row]
        if (x != off_z[shot]).any() or ((z & x) != in_y[shot]).any():
            values[shot] = np.nan
            continue
        support = x | z
        odd = ((phase - common_bits(x, z)) // 2 + common_bits(support, ones[shot])) % 2
        free = np.flatnonzero(pivots < 0)
        violated = np.zeros(len(free), np.int64)
        for place, spare in enumerate(free):
            violated[place] = (phases[spare] // 2 + common_bits(rows[spare], ones[shot])) % 2
        if draws:
            values[shot] = _sampled(
                1 - 2 * odd, support, rows[free], violated, gains, draws, rng, slopes
            )
        elif not violated.any():
            values[shot] = 1 - 2 * odd
    return values


@kernel
def _sampled(
    sign: int,
    support: np.ndarray,
    steps: np.ndarray,
    violated: np.ndarray,
    gains: np.ndarray,
    draws: int,
    rng: np.random.Generator,
    slopes: np.ndarray,
) -> float:
    """The mean calibrated sign of random members of a coset, given one and the steps to others."""
    draws, total = draws if len(steps) else 1, 0.0
    for _ in range(draws):
        coins = 0
        for place in range(len(steps)):
            coins = int(rng.integers(0, 2**32)) if place % 32 == 0 else coins >> 1
            if coins & 1:
                add_row(support, steps[place])
                sign *= 1 - 2 * violated[place]
        total += _calibrated(sign / draws, support, gains, slopes)
    return total


@kernel
def _with_x_part(generators: Generators, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """The product of the generators whose pivots are among the wanted qubits."""
    x, z, phase = np.zeros_like(wanted), np.zeros_like(wanted), 0
    for row, pivot in enumerate(generators.pivots):
        if has_bit(wanted, pivot):
            phase += generators.phases[row] + 2 * common_bits(z, generators.x[row])
            add_row(x, generators.x[row])
            add_row(z, generators.z[row])
    return x, z, phase


@kernel
def _z_generators(
    generators: Generators, mask: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The generators with only Z, in echelon form on the mask: rows, phases, and pivots or -1."""
    first = len(generators.pivots)
    table = np.empty((len(generators.z) - first, len(mask) + 1), np.uint64)
    for row in range(len(table)):
        for word in range(len(mask)):
            table[row, word] = generators.z[first + row, word]
        table[row, -1] = generators.phases[first + row]  # They are 0 or 2, so XOR adds them.
    pivots = eliminate(table, mask, is_reduced=False)
    return table[:, :-1].copy(), table[:, -1].astype(np.int64), pivots


@kernel(inline="always")
def _calibrated(value: float, support: np.ndarray, gains: np.ndarray, slopes: np.ndarray) -> float:
    for qubit in range(len(gains)):
        value *= gains[qubit] if has_bit(support, qubit) else 1.0
    for qubit in range(len(gains)):
        slopes[qubit] += value * has_bit(support, qubit)
    return value
