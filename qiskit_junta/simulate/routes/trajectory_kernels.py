"""The loops that carry a block of trajectories through one step.

``state[0 or 1, amplitude, row]`` holds the real and imaginary parts of each row's statevector.
Rows are the fastest axis, so that the loops vectorise however few wires are alive. Each kernel
makes one or two passes over the state, and row r draws element ``first + r`` of the seed's stream.
"""

import numpy as np

from ...common.jit import subkernel
from ..streams import fast_kernel, uniform

_u = np.uint64  # unsigned indices need no check for wrap-around, which lets loops vectorise


@fast_kernel
def prepare(
    state: np.ndarray,
    out: np.ndarray,
    kets: np.ndarray,
    weights: np.ndarray,
    branches: np.ndarray,
    seed: np.uint64,
    first: int,
) -> None:
    """Add a highest bit in state ``kets[setting, j]``, with chance ``weights[setting, j]``."""
    _, size, rows = state.shape
    ket = np.empty((2, 2, rows))
    for r in range(rows):
        setting = branches[r] >> 1
        which = _u(uniform(seed, first + r) >= weights[setting, 0])
        for bit in range(2):
            ket[0, bit, r] = kets[setting, which, bit].real
            ket[1, bit, r] = kets[setting, which, bit].imag
    for bit in range(2):
        for i in range(size):
            at = bit * size + i
            for r in range(rows):
                out[0, at, r] = ket[0, bit, r] * state[0, i, r] - ket[1, bit, r] * state[1, i, r]
                out[1, at, r] = ket[0, bit, r] * state[1, i, r] + ket[1, bit, r] * state[0, i, r]


@fast_kernel
def evolve(
    state: np.ndarray,
    out: np.ndarray,
    kraus: np.ndarray,
    least_chance: float,
    offsets: np.ndarray,
    seed: np.uint64,
    first: int,
) -> None:
    """Apply one Kraus operator to each row, drawn with its Born probability.

    Index j of an operator lies ``offsets[j]`` amplitudes along. Operator 0 has ``least_chance`` or
    more in any state, so it goes on all rows at once, and only a few rows need a closer look.
    """
    _multiply(state, out, kraus[0], offsets)
    for r in range(state.shape[2]):
        draw = uniform(seed, first + r)
        if draw >= least_chance:
            _jump(state, out, r, kraus, offsets, draw)


@subkernel
def _multiply(state: np.ndarray, out: np.ndarray, matrix: np.ndarray, offsets: np.ndarray) -> None:
    """Four columns of the matrix at a time, on runs of numbers that lie side by side."""
    _, size, rows = state.shape
    re, im = state[0].reshape(-1), state[1].reshape(-1)
    out_re, out_im = out[0].reshape(-1), out[1].reshape(-1)
    targets = offsets[-1]
    run = targets & -targets
    for base in range(0, size, run):
        if base & targets:
            continue
        for j in range(0, len(offsets), 4):
            a, b = _u((base + offsets[j]) * rows), _u((base + offsets[j + 1]) * rows)
            c, d = _u((base + offsets[j + 2]) * rows), _u((base + offsets[j + 3]) * rows)
            for i in range(len(offsets)):
                at = _u((base + offsets[i]) * rows)
                p, q, s, t = matrix[i, j], matrix[i, j + 1], matrix[i, j + 2], matrix[i, j + 3]
                for k in range(_u(run * rows)):
                    total = p * complex(re[a + k], im[a + k]) + q * complex(re[b + k], im[b + k])
                    total += s * complex(re[c + k], im[c + k]) + t * complex(re[d + k], im[d + k])
                    if j:
                        total += complex(out_re[at + k], out_im[at + k])
                    out_re[at + k], out_im[at + k] = total.real, total.imag


@subkernel
def _jump(
    state: np.ndarray, out: np.ndarray, r: int, kraus: np.ndarray, offsets: np.ndarray, draw: float
) -> None:
    """Choose row r's operator from the reduced state of the targets, and apply it, normalised."""
    size, width = state.shape[1], len(offsets)
    amplitudes = np.empty((size // width, width), np.complex128)
    bases = np.empty(size // width, np.int64)
    reduced = np.zeros((width, width), np.complex128)
    base, norm = 0, 0.0
    for group in range(len(bases)):
        bases[group] = base
        for i in range(width):
            at = base + offsets[i]
            amplitudes[group, i] = complex(state[0, at, r], state[1, at, r])
            norm += state[0, at, r] ** 2 + state[1, at, r] ** 2
        for i in range(width):
            for j in range(width):
                reduced[i, j] += amplitudes[group, i] * amplitudes[group, j].conjugate()
        base = ((base | offsets[-1]) + 1) & ~offsets[-1]  # the next with 0 on every target

    chosen, chosen_weight, left = 0, norm, draw * norm
    for k in range(len(kraus)):
        weight = 0.0
        for row in range(width):
            for i in range(width):
                for j in range(width):
                    weight += (kraus[k, row, i] * reduced[i, j] * kraus[k, row, j].conjugate()).real
        if weight > 0:
            chosen, chosen_weight = k, weight
        left -= weight
        if left < 0:
            break

    scale = 1 / np.sqrt(chosen_weight)
    for group in range(len(bases)):
        for i in range(width):
            total = 0j
            for j in range(width):
                total += kraus[chosen, i, j] * amplitudes[group, j]
            at = bases[group] + offsets[i]
            out[0, at, r], out[1, at, r] = scale * total.real, scale * total.imag


@fast_kernel
def measure(
    state: np.ndarray,
    out: np.ndarray,
    kets: np.ndarray,
    weights: np.ndarray,
    offset: int,
    branches: np.ndarray,
    seed: np.uint64,
    first: int,
) -> None:
    """Project the bit worth ``offset`` on ``kets[setting, j]``, remove it, and add the outcome.

    The outcome is 0 with chance ``weights[setting, j]``. One random number decides both: the
    interval of outcome 0 comes first, and each outcome's interval is divided between the two kets.
    """
    _, size, rows = out.shape
    zero, one, cross_re, cross_im = np.zeros(rows), np.zeros(rows), np.zeros(rows), np.zeros(rows)
    for i in range(size):
        low = i + (i & -offset)
        high = low + offset
        for r in range(rows):
            a, b, c, d = state[0, low, r], state[1, low, r], state[0, high, r], state[1, high, r]
            zero[r] += a * a + b * b
            one[r] += c * c + d * d
            cross_re[r] += a * c + b * d
            cross_im[r] += b * c - a * d

    bra = np.empty((2, 2, rows))
    for r in range(rows):
        setting, total = branches[r] >> 1, zero[r] + one[r]
        p, q = kets[setting, 0, 0], kets[setting, 0, 1]
        on_zero = p.real**2 + p.imag**2
        on_first = on_zero * zero[r] + (1 - on_zero) * one[r]
        on_first += 2 * (p.conjugate() * q * complex(cross_re[r], cross_im[r])).real
        first_reads_zero = on_first * weights[setting, 0]
        reads_zero = first_reads_zero + (total - on_first) * weights[setting, 1]
        draw = uniform(seed, first + r) * total
        second = (draw >= first_reads_zero) & (draw < reads_zero)
        second |= draw >= reads_zero + on_first - first_reads_zero
        branches[r] += draw >= reads_zero
        scale = 1 / np.sqrt(total - on_first if second else on_first)
        for bit in range(2):
            bra[0, bit, r] = scale * kets[setting, _u(second), bit].real
            bra[1, bit, r] = -scale * kets[setting, _u(second), bit].imag

    for i in range(size):
        low = i + (i & -offset)
        high = low + offset
        for r in range(rows):
            value = complex(bra[0, 0, r], bra[1, 0, r]) * complex(
                state[0, low, r], state[1, low, r]
            )
            value += complex(bra[0, 1, r], bra[1, 1, r]) * complex(
                state[0, high, r], state[1, high, r]
            )
            out[0, i, r], out[1, i, r] = value.real, value.imag
