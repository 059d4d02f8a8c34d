"""Scoring shots against a stabilizer state. A row of words holds one flag for each qubit."""

from typing import NamedTuple

import numpy as np

from ...common.jit import kernel
from ...kernels.popcount import popcount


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
    rows, phases, pivots = _eliminate(generators, off_z[0])
    for shot in range(len(ones)):
        if shot and (off_z[shot] != off_z[shot - 1]).any():
            rows, phases, pivots = _eliminate(generators, off_z[shot])
        x, z, phase = _with_x_part(generators, off_z[shot])
        for row in range(len(rows)):
            if pivots[row] >= 0 and _bit(z, pivots[row]) != _bit(in_y[shot], pivots[row]):
                _xor(z, rows[row])
                phase += phases[row]
        if (x != off_z[shot]).any() or ((z & x) != in_y[shot]).any():
            values[shot] = np.nan
            continue
        support = x | z
        odd = ((phase - _overlap(x, z)) // 2 + _overlap(support, ones[shot])) % 2
        free = np.flatnonzero(pivots < 0)
        violated = np.zeros(len(free), np.int64)
        for place, spare in enumerate(free):
            violated[place] = (phases[spare] // 2 + _overlap(rows[spare], ones[shot])) % 2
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
                _xor(support, steps[place])
                sign *= 1 - 2 * violated[place]
        total += _calibrated(sign / draws, support, gains, slopes)
    return total


@kernel
def _with_x_part(generators: Generators, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """The product of the generators whose pivots are among the wanted qubits."""
    x, z, phase = np.zeros_like(wanted), np.zeros_like(wanted), 0
    for row, pivot in enumerate(generators.pivots):
        if _bit(wanted, pivot):
            phase += generators.phases[row] + 2 * _overlap(z, generators.x[row])
            _xor(x, generators.x[row])
            _xor(z, generators.z[row])
    return x, z, phase


@kernel
def _eliminate(
    generators: Generators, mask: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The generators with only Z in echelon form on the mask: rows, phases, and pivots or -1."""
    first = len(generators.pivots)
    rows, phases = generators.z[first:].copy(), generators.phases[first:].copy()
    pivots = np.full(len(rows), -1)
    for row in range(len(rows)):
        for word in range(len(mask)):
            inside = rows[row, word] & mask[word]
            if inside:
                pivots[row] = 64 * word + popcount(~inside & (inside - np.uint64(1)))
                break
        if pivots[row] < 0:
            continue
        for later in range(row + 1, len(rows)):
            if _bit(rows[later], pivots[row]):
                _xor(rows[later], rows[row])
                phases[later] ^= phases[row]
    return rows, phases, pivots


@kernel(inline="always")
def _calibrated(value: float, support: np.ndarray, gains: np.ndarray, slopes: np.ndarray) -> float:
    for qubit in range(len(gains)):
        value *= gains[qubit] if _bit(support, qubit) else 1.0
    for qubit in range(len(gains)):
        slopes[qubit] += value * _bit(support, qubit)
    return value


@kernel(inline="always")
def _bit(words: np.ndarray, place: int) -> bool:
    return words[place >> 6] >> np.uint64(place & 63) & np.uint64(1) != 0


@kernel(inline="always")
def _xor(words: np.ndarray, other: np.ndarray) -> None:
    for word in range(len(words)):
        words[word] ^= other[word]


@kernel(inline="always")
def _overlap(first: np.ndarray, second: np.ndarray) -> int:
    count = 0
    for word in range(len(first)):
        count += popcount(first[word] & second[word])
    return count
