"""Finding the stochastic errors: those between blocks first, and then the rest of each block's."""

from typing import NamedTuple

import numpy as np

from ..data.clifford_layer import Block, CliffordLayer
from ..stats.estimate import Estimate
from ..stats.shares import NOISE
from ..stats.tails import z_threshold
from .decays import fit_block
from .links import factors_of, find_links
from .spam import Ladder
from .terms import TermTable, images_of


class Rates(NamedTuple):
    """What the fully twirled shots show.

    Attributes:
        table: Every term's rate.
        significant: The table of the terms that are claimed.
        model: The rates that a model of the device should have.
        infidelities: Each block's.
        unnamed: As in ``Links``.
        misfits: The qubits of the blocks whose decays the model does not explain.
        saturated: Those of the blocks that lose their signal within the first depth.
    """

    table: TermTable
    significant: np.ndarray
    model: np.ndarray
    infidelities: list[Estimate]
    unnamed: list[tuple[int, int]]
    misfits: tuple[int, ...]
    saturated: tuple[int, ...]


def twirled_rates(angles: np.ndarray) -> np.ndarray:
    """The rate that a twirl makes of each rotation: -ln(cos angle) / 2, or about angle^2 / 4."""
    return -np.log(np.cos(angles).clip(np.finfo(float).eps)) / 2


def find_rates(
    layer: CliffordLayer, ladder: Ladder, angles: TermTable, near: np.ndarray, delta: float
) -> Rates:
    """The rates of all terms, without what the twirl makes of these angles."""
    rates, is_known = twirled_rates(angles.values), angles.values != 0
    errors = abs(np.tan(angles.values)) / 2 * np.where(is_known, angles.std_errors, 0)
    links = find_links(layer, ladder, TermTable(rates, errors), near, delta)
    known = Estimate(rates + links.model, errors**2 + links.variances)
    table, significant, model = links.table, links.significant, links.model

    threshold = z_threshold(sum(len(b.images) for b in layer.blocks), 2 * delta * NOISE.block_rates)
    infidelities, misfits, saturated = [], list[int](), list[int]()
    for block in layer.blocks:
        terms = _terms_of(block)
        sums, variances = (_restricted(each, block) for each in (known.value, known.std_error))
        fit = fit_block(block, ladder, Estimate(sums, np.sqrt(variances)))
        model[terms] = table.values[terms] = fit.rates.value
        table.std_errors[terms] = np.inf if fit.is_saturated else fit.rates.std_error
        significant[terms] = (fit.scores > threshold) & (not fit.is_saturated)
        infidelities.append(fit.infidelity)
        saturated += block.qubits * fit.is_saturated
        if fit.p_value < delta * NOISE.misfits / 2 / len(layer.blocks):
            misfits += block.qubits
    return Rates(
        table, significant, model, infidelities, links.unnamed, tuple(misfits), tuple(saturated)
    )


def pulse_rates(layer: CliffordLayer, ladder: Ladder) -> np.ndarray:
    """The table of what the twirl's own pulses add to the rates, from the rungs without the layer.

    They are the reference of interleaved benchmarking. Each orbit shares its sum equally.
    """
    table, nothing = np.zeros((3 * layer.num_qubits,) * 2), Estimate(np.zeros(3), np.zeros(3))
    for qubit in layer.without_gates().blocks:
        rates = fit_block(qubit, ladder, nothing).rates.value
        for factor, rate in zip(factors_of(qubit).tolist(), rates, strict=True):
            images = images_of((factor, factor), layer)
            table[tuple(np.transpose(images))] += rate / len(images)
    return table


def _terms_of(block: Block) -> tuple[np.ndarray, np.ndarray]:
    """The term of each of a block's Paulis, by its index from 1."""
    second, first = np.divmod(np.arange(1, len(block.images)), 4)
    low, high = 3 * block.qubits[0] + first - 1, 3 * block.qubits[-1] + second - 1
    return np.where(first, low, high), np.where(second, high, low)


def _restricted(table: np.ndarray, block: Block) -> np.ndarray:
    """By a block's Paulis, the sum of a table over the terms that act on it as each does."""
    first, second = terms = _terms_of(block)
    outside = np.ones(len(table), bool)
    outside[first] = outside[second] = False
    shared = table[first][:, outside].sum(axis=1) + table[:, first][outside].sum(axis=0)
    return table[terms] + shared * (first == second)
