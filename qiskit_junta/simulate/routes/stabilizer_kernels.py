"""Measuring a stabilizer state in a different product basis for each shot.

A generator is i^phase X^x Z^z, with 64 wires in each word of x and z. Generators are the fastest
axis, so that multiplying many by one vectorises. A shot of n wires costs about n^3 / 32 word
operations, and far fewer if each generator acts only on wires near its own.
"""

import numpy as np

from ...common.jit import subkernel
from ...kernels.popcount import popcount
from ...kernels.sums import lowest_bit
from ..streams import fast_kernel, random_word

_u = np.uint64  # unsigned indices need no check for wrap-around, which lets loops vectorise
_X, _Y = 0, 1


@fast_kernel
def sample(
    images: np.ndarray, signs: np.ndarray, codes: np.ndarray, bases: np.ndarray, seed: np.uint64
) -> np.ndarray:
    """The (shots, wires) outcomes in ``bases``, of wires that start in the eigenstates ``codes``.

    The circuit takes Pauli b on wire w to ``images[w, b, x or z, word]``, with ``signs[w, b]``.
    """
    shots, wires = bases.shape
    words = images.shape[3]
    bits = np.empty((shots, wires), np.uint8)
    xs, zs = np.empty((words, wires), np.uint64), np.empty((words, wires), np.uint64)
    phases, outcome = np.empty(wires, np.uint64), np.empty(words, np.uint64)
    for shot in range(shots):
        _rotate(images, signs, codes[shot], bases[shot], xs, zs, phases)
        for word in range(words):
            outcome[word] = random_word(seed, shot * words + word)
        _constrain(outcome, zs, phases, _eliminate(xs, zs, phases))
        for wire in range(wires):
            bits[shot, wire] = outcome[wire >> 6] >> _u(wire & 63) & _u(1)
    return bits


@subkernel
def _rotate(
    images: np.ndarray,
    signs: np.ndarray,
    codes: np.ndarray,
    bases: np.ndarray,
    xs: np.ndarray,
    zs: np.ndarray,
    phases: np.ndarray,
) -> None:
    """Write the generators with X, Y and Z cycled on each wire until its basis is Z.

    A cycle of the three is a Clifford gate that changes no sign.
    """
    words, wires = xs.shape
    for row in range(wires):
        phases[row] = 2 * (signs[row, codes[row] >> 1] ^ codes[row] & 1)
    for word in range(words):
        in_x = in_y = _u(0)
        for wire in range(64 * word, min(64 * word + 64, wires)):
            in_x |= _u(bases[wire] == _X) << _u(wire & 63)
            in_y |= _u(bases[wire] == _Y) << _u(wire & 63)
        for row in range(wires):
            x, z = images[row, codes[row] >> 1, 0, word], images[row, codes[row] >> 1, 1, word]
            xs[word, row] = (x & ~in_x) ^ (z & (in_x | in_y))
            zs[word, row] = (z & ~in_y) ^ (x & (in_x | in_y))
            phases[row] += _u(popcount(xs[word, row] & zs[word, row]))  # Y is i X Z.


@subkernel
def _eliminate(xs: np.ndarray, zs: np.ndarray, phases: np.ndarray) -> np.ndarray:
    """Gaussian elimination, on x where a generator has any and otherwise on z.

    Gives, for each generator that is left with only Z, the wire that no later one acts on, else -1.
    """
    words, wires = xs.shape
    pivots = np.full(wires, -1)
    chosen = np.empty(wires, np.uint64)
    swaps = np.zeros(wires, np.uint64)  # an odd count of ones is a sign, from moving X past Z
    reach = np.empty(words, np.int64)  # no generator from here on acts on the word's wires
    for word in range(words):
        reach[word] = wires
        while reach[word] and not xs[word, reach[word] - 1] | zs[word, reach[word] - 1]:
            reach[word] -= 1
    for row in range(wires):
        phases[row] += _u(2) * _u(popcount(swaps[row]))
        table, pivot = xs, _first_wire(xs, row)
        if pivot < 0:
            table, pivot = zs, _first_wire(zs, row)
            pivots[row] = pivot
        phase, column, shift = phases[row], table[pivot >> 6], _u(pivot & 63)
        start, stop = _u(row + 1), _u(reach[pivot >> 6])
        for later in range(start, stop):
            chosen[later] = _u(0) - (column[later] >> shift & _u(1))
            phases[later] += phase & chosen[later]
        for word in range(words):
            x, z = xs[word, row], zs[word, row]
            if x:
                for later in range(start, stop):
                    swaps[later] ^= zs[word, later] & x & chosen[later]
                    xs[word, later] ^= x & chosen[later]
            if z:
                for later in range(start, stop):
                    zs[word, later] ^= z & chosen[later]
            if x | z:
                reach[word] = max(reach[word], np.int64(stop))
    return pivots


@subkernel
def _constrain(outcome: np.ndarray, zs: np.ndarray, phases: np.ndarray, pivots: np.ndarray) -> None:
    """Flip pivots of a uniform outcome until every generator of only Z has the value +1."""
    for row in range(len(pivots) - 1, -1, -1):
        pivot = pivots[row]
        if pivot >= 0:
            parity = phases[row] >> _u(1)
            for word in range(len(outcome)):
                parity += _u(popcount(zs[word, row] & outcome[word]))
            outcome[pivot >> 6] ^= (parity & _u(1)) << _u(pivot & 63)


@subkernel
def _first_wire(table: np.ndarray, row: int) -> int:
    for word in range(len(table)):
        bits = table[word, row]
        if bits:
            return 64 * word + int(np.int64(lowest_bit(bits)))
    return -1
