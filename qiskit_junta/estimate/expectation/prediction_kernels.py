"""Sums of predicted signs.

A term is a row of factors, its core, and a row of numbers of ``blocks``, padded with -1. A shot
predicts a block by ``duals[number, cell]``. ``duals.py`` explains blocks and cells.
"""

import numpy as np

from ...common.jit import kernel
from ...kernels.gf2 import common_bits, has_bit
from ...kernels.sums import lowest_bit
from ...kernels.tallies import match

_ONE = np.uint64(1)


@kernel
def count_cells(planes: np.ndarray, rows: int, blocks: np.ndarray) -> np.ndarray:
    """How many shots show each cell of each block. The blocks are of one size."""
    counts = np.empty((len(blocks), 3 ** blocks.shape[1]))
    masks = np.empty((counts.shape[1], planes.shape[2]), np.uint64)
    odd = np.empty(planes.shape[2], np.uint64)
    for number in range(len(blocks)):
        match(planes, rows, blocks[number, :0], masks[0], odd)
        for cell in range(_split_into_cells(planes, rows, blocks[number], masks)):
            counts[number, cell] = common_bits(masks[cell], masks[cell])
    return counts


@kernel
def _split_into_cells(planes: np.ndarray, rows: int, block: np.ndarray, masks: np.ndarray) -> int:
    """Split the shots in ``masks[0]`` by cell, and give the number of cells. O(cells * words)."""
    shown, odd = np.empty(planes.shape[2], np.uint64), np.empty(planes.shape[2], np.uint64)
    cells = 1
    for j in range(len(block)):
        if block[j] >= 0:
            match(planes, rows, block[j : j + 1], shown, odd)
            for cell in range(cells - 1, -1, -1):
                whole, plus, minus = masks[cell], masks[3 * cell + 1], masks[3 * cell + 2]
                for w in range(len(shown)):
                    plus[w] = whole[w] & shown[w] & ~odd[w]
                for w in range(len(shown)):
                    minus[w] = whole[w] & odd[w]
                for w in range(len(shown)):
                    masks[3 * cell, w] = whole[w] & ~shown[w]
            cells *= 3
    return cells


@kernel
def _predict(
    planes: np.ndarray,
    rows: int,
    blocks: np.ndarray,
    duals: np.ndarray,
    core: np.ndarray,
    numbers: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each shot's predicted sign, and the mask of the core's matches. O(matches) a block."""
    masks = np.empty((duals.shape[1], planes.shape[2]), np.uint64)
    matching, odd = np.empty(planes.shape[2], np.uint64), np.empty(planes.shape[2], np.uint64)
    match(planes, rows, core, matching, odd)
    signs = np.empty(rows)
    for shot in range(rows):
        signs[shot] = has_bit(matching, shot) - 2 * has_bit(odd, shot)
    for number in numbers:
        if number >= 0:
            for w in range(len(matching)):
                masks[0, w] = matching[w]
            for cell in range(_split_into_cells(planes, rows, blocks[number], masks)):
                for w in range(len(matching)):
                    left = masks[cell, w]
                    while left:
                        signs[np.uint64(64 * w) + lowest_bit(left)] *= duals[number, cell]
                        left &= left - _ONE
    return signs, matching


@kernel
def tally_predicted(
    planes: np.ndarray,
    rows: int,
    blocks: np.ndarray,
    duals: np.ndarray,
    ends: np.ndarray,
    cores: np.ndarray,
    numbers: np.ndarray,
) -> np.ndarray:
    """Each term's ``Moments``. With one block and no groups, its cells' counts give them."""
    out = np.zeros((len(cores), 6))
    masks = np.empty((duals.shape[1], planes.shape[2]), np.uint64)
    odd = np.empty(planes.shape[2], np.uint64)
    for term in range(len(cores)):
        if not len(ends) and (numbers.shape[1] == 1 or numbers[term, 1] < 0):
            match(planes, rows, cores[term], masks[0], odd)
            for cell in range(_split_into_cells(planes, rows, blocks[numbers[term, 0]], masks)):
                dual, minus = duals[numbers[term, 0], cell], common_bits(masks[cell], odd)
                _add_units(out[term], dual, 1, common_bits(masks[cell], masks[cell]) - minus)
                _add_units(out[term], -dual, 1, minus)
            continue
        signs, matching = _predict(planes, rows, blocks, duals, cores[term], numbers[term])
        y, n, group = 0.0, 0, 0
        for shot in range(rows):
            y, n = y + signs[shot], n + has_bit(matching, shot)
            if not len(ends) or shot + 1 == ends[group]:
                _add_units(out[term], y, n, n > 0)
                y, n, group = 0.0, 0, group + 1
    return out


@kernel(inline="always")
def _add_units(moments: np.ndarray, y: float, n: int, count: int) -> None:
    """Add so many groups of n matches, whose signs add up to y."""
    moments[0] += count * y
    moments[1] += count * n
    moments[2] += count * y * y
    moments[3] += count * y * n
    moments[4] += count * n * n
    moments[5] += count


@kernel
def add_up_errors(
    planes: np.ndarray,
    rows: int,
    blocks: np.ndarray,
    duals: np.ndarray,
    cores: np.ndarray,
    numbers: np.ndarray,
    centres: np.ndarray,
    gains: np.ndarray,
) -> np.ndarray:
    """Each shot's total of ``gain * (sign - centre)``, over the terms whose core it matches."""
    totals = np.zeros(rows)
    for term in range(len(cores)):
        signs, matching = _predict(planes, rows, blocks, duals, cores[term], numbers[term])
        for shot in range(rows):
            totals[shot] += gains[term] * (signs[shot] - centres[term] * has_bit(matching, shot))
    return totals
