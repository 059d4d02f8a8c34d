"""Sums of predicted signs.

A term is a row of factors, its core, and a row of numbers of ``blocks``, padded with -1. A shot in
``halves[shot]`` predicts a block by ``duals[half, number, cell]``.
"""

import numpy as np

from ...common.jit import kernel
from ...kernels.popcount import popcount
from ...tally.terms import match
from .duals import block_cells

_ONE = np.uint64(1)


@kernel
def _predict(
    planes: np.ndarray,
    halves: np.ndarray,
    blocks: np.ndarray,
    duals: np.ndarray,
    core: np.ndarray,
    numbers: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The shots that match the core, and their predicted signs. Costs O(matches * weight)."""
    mask, odd = np.empty(planes.shape[2], np.uint64), np.empty(planes.shape[2], np.uint64)
    match(planes, len(halves), core, mask, odd)
    count = 0
    for word in mask:
        count += popcount(word)
    shots, signs = np.empty(count, np.intp), np.empty(count)
    place = 0
    for w in range(len(mask)):
        left = mask[w]
        while left:
            lowest = left & ~(left - _ONE)
            shots[place] = 64 * w + popcount(lowest - _ONE)
            signs[place] = 1 - 2 * popcount(odd[w] & lowest)
            left ^= lowest
            place += 1
    for number in numbers[numbers >= 0]:
        cells = block_cells(planes, len(halves), blocks[number], shots)
        for place, shot in enumerate(shots):
            signs[place] *= duals[halves[shot], number, cells[place]]
    return shots, signs


@kernel
def tally_halves(
    planes: np.ndarray,
    halves: np.ndarray,
    blocks: np.ndarray,
    duals: np.ndarray,
    groups: np.ndarray,
    cores: np.ndarray,
    numbers: np.ndarray,
) -> np.ndarray:
    """Each term's ``Moments`` on each half. A group's shots are adjacent, and in one half."""
    out = np.zeros((len(cores), 2, 6))
    for term in range(len(cores)):
        shots, signs = _predict(planes, halves, blocks, duals, cores[term], numbers[term])
        y = n = 0.0
        for place, shot in enumerate(shots):
            y, n = y + signs[place], n + 1
            if place + 1 == len(shots) or groups[shots[place + 1]] != groups[shot]:
                for field, step in enumerate((y, n, y * y, y * n, n * n, 1.0)):
                    out[term, halves[shot], field] += step
                y = n = 0.0
    return out


@kernel
def add_up_errors(
    planes: np.ndarray,
    halves: np.ndarray,
    blocks: np.ndarray,
    duals: np.ndarray,
    cores: np.ndarray,
    numbers: np.ndarray,
    centres: np.ndarray,
    gains: np.ndarray,
) -> np.ndarray:
    """Each shot's total of ``gain * (sign - centre)``. A term has its own form in each half."""
    totals = np.zeros(len(halves))
    for term in range(len(cores)):
        for half in range(2):
            core, own_numbers = cores[term, half], numbers[term, half]
            shots, signs = _predict(planes, halves, blocks, duals, core, own_numbers)
            for place, shot in enumerate(shots):
                is_own = halves[shot] == half
                totals[shot] += is_own * gains[term, half] * (signs[place] - centres[term, half])
    return totals
