"""The loops that measure a matrix product state, for a block of rows at a time."""

import numpy as np

from ..streams import fast_kernel, uniform


@fast_kernel
def blend(pairs: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Contract axis 1 of (m, 2, n, rows) with each row's own vector, given as (2, rows)."""
    m, _, n, rows = pairs.shape
    out = np.empty((m, n, rows), np.complex128)
    for i in range(m):
        for j in range(n):
            for r in range(rows):
                out[i, j, r] = vectors[0, r] * pairs[i, 0, j, r] + vectors[1, r] * pairs[i, 1, j, r]
    return out


@fast_kernel
def weigh(halves: np.ndarray, gram: np.ndarray) -> np.ndarray:
    """Each row's matrix product of (2, bond, rows) and (bond, bond, rows)."""
    _, bond, rows = halves.shape
    out = np.zeros((2, bond, rows), np.complex128)
    for s in range(2):
        for i in range(bond):
            for j in range(bond):
                for r in range(rows):
                    out[s, j, r] += halves[s, i, r] * gram[i, j, r]
    return out


@fast_kernel
def measure_site(
    halves: np.ndarray,
    weighted: np.ndarray,
    bras: np.ndarray,
    branches: np.ndarray,
    seed: np.uint64,
    first: int,
) -> np.ndarray:
    """Measure the first axis of (2, bond, rows), and return the collapsed, normalised vectors.

    ``weighted`` is ``halves`` times the Gram matrix of the rest of the chain. Rows are the fastest
    axis, so that the loops vectorise whatever the bond.
    """
    _, bond, rows = halves.shape
    zero, one, cross = np.zeros(rows), np.zeros(rows), np.zeros(rows, np.complex128)
    for j in range(bond):
        for r in range(rows):
            zero[r] += (weighted[0, j, r] * halves[0, j, r].conjugate()).real
            one[r] += (weighted[1, j, r] * halves[1, j, r].conjugate()).real
            cross[r] += weighted[0, j, r] * halves[1, j, r].conjugate()
    chosen = np.empty((2, rows), np.complex128)
    for r in range(rows):
        a, b = bras[branches[r], 0], bras[branches[r], 1]
        on_zero = a.real**2 + a.imag**2
        total = zero[r] + one[r]
        chance = on_zero * zero[r] + (1 - on_zero) * one[r]
        chance += 2 * (a * b.conjugate() * cross[r]).real
        bit = uniform(seed, first + r) * total >= chance
        branches[r] += bit
        scale = 1 / np.sqrt(total - chance if bit else chance)
        chosen[0, r], chosen[1, r] = bras[branches[r], 0] * scale, bras[branches[r], 1] * scale
    out = np.empty((bond, rows), np.complex128)
    for j in range(bond):
        for r in range(rows):
            out[j, r] = chosen[0, r] * halves[0, j, r] + chosen[1, r] * halves[1, j, r]
    return out
