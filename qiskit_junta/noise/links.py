"""Stochastic errors that join two blocks, from how their qubits' flips go together.

Let z_f be the mean sign of the flips of factor f. For factors f and g in different blocks,
ln(z_fg / (z_f z_g)) grows by 4 with each copy for each unit of rate that flips both. These slopes
give every rate, and pick the pairs of blocks that get the sharper test of ``coincidences``.
"""

import functools
import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.special import chdtrc, ndtri

from ..data.clifford_layer import Block, CliffordLayer, commutation_signs
from ..data.noise_record import Shots
from ..stats.error_bars import RARE_EVENTS, Z_95
from ..stats.rates import Rates, fit_rates
from ..stats.shares import NOISE
from .coincidences import Coincidences, Scores
from .spam import Ladder
from .terms import TermTable, all_terms, discoveries, term_shares

# z_f z_g must stand so many standard errors above 0. At s of them, a logarithm's bias is 1 / (2 s)
# of its own standard error: a tenth.
_ALIVE_SIGMAS = 5
_LEAST_RATIO = 0.1  # of z_fg to z_f z_g. The model has none below 1.
_REWEIGHTINGS = 2
_PRUNING_LEVEL = 1e-3  # the chance that absent terms stay in a link's fit. No claim rests on it.
_ROUNDING = 1e-9
_BLOCK_CELLS = 2**20  # shots times factors, in one matrix product


class Links(NamedTuple):
    """The rates of the terms between blocks.

    Attributes:
        table: Every such term's rate.
        significant: The table of the terms that are claimed.
        model: The rates that a model of the device should have.
        variances: What each of those adds to the variance of a sum.
        unnamed: Pairs of qubits that are linked, by errors whose letters are not clear.
    """

    table: TermTable
    significant: np.ndarray
    model: np.ndarray
    variances: np.ndarray
    unnamed: list[tuple[int, int]]


class _Slopes(NamedTuple):
    """For each two factors, the slope of ln(z_fg / (z_f z_g)) by the depth, over 4.

    Attributes:
        null_variances: If the two are independent.
        settings: How many settings have their say in it.
    """

    values: np.ndarray
    variances: np.ndarray
    null_variances: np.ndarray
    settings: np.ndarray


def find_links(
    layer: CliffordLayer, ladder: Ladder, coherent: TermTable, near: np.ndarray, delta: float
) -> Links:
    """Test every term between two blocks. Where one shows, find out which terms are needed.

    Args:
        layer: The ideal layer.
        ladder: The fully twirled rungs.
        coherent: The rates that the twirl makes of the rotations. They are left out of the result.
        near: The table of the terms on couplers, among others.
        delta: The chance of a false claim.
    """
    slopes, width = _slopes(ladder), layer.num_qubits
    model, variances, scores = np.zeros((3, *near.shape))
    links = Links(TermTable.unseen(width), np.zeros_like(near), model, variances, [])
    for (design, is_ambiguous), places in _pairs_by_kind(layer):
        _estimate(design, is_ambiguous, places, slopes, coherent, links.table)
        weights = 1 / slopes.null_variances[places].reshape(-1, len(design))
        sums = (weights * slopes.values[places].reshape(weights.shape)) @ design
        variances = np.nan_to_num(slopes.variances[places], posinf=0).reshape(weights.shape)
        errors = np.sqrt((weights**2 * variances) @ design**2).clip(1e-300)
        scores[places] = (sums / errors).reshape(places[0].shape)
    for table in (*vars(links.table).values(), scores):
        _fold(table, layer)

    def pairs_of(terms: np.ndarray) -> set[tuple[Block, Block]]:
        block_of = {qubit: block for block in layer.blocks for qubit in block.qubits}
        return {_ordered(block_of[q], block_of[r]) for q, r in (np.argwhere(terms) // 3).tolist()}

    to_link = -ndtri(delta * NOISE.links * term_shares(all_terms(width), layer))
    # These scores take one qubit of each block at a time. Those of whole blocks are up to twice as
    # large under depolarising noise, but too slow to take for every pair.
    tables, linked, is_tested = Coincidences(ladder), {}, np.zeros_like(near)
    for pair in pairs_of(scores > to_link / 2):
        terms = _upper(_cells(*pair))
        if found := tables.link(*pair, to_link[terms]):
            linked[pair], is_tested[terms] = found, True
    to_name = -ndtri(delta * NOISE.labels * term_shares(is_tested, layer) / 2)  # for two tries
    for pair in linked.keys() | pairs_of(discoveries(scores.clip(0), near & (scores != 0), delta)):
        _resolve(*pair, slopes, linked.get(pair), coherent, (to_link, to_name), links)
    return links._replace(unnamed=sorted(links.unnamed))


def _slopes(ladder: Ladder) -> _Slopes:
    """Reweighted least squares on the depth. The intercept takes up correlated readout."""
    depths = np.array([rung.depth for rung in ladder], float)[:, None, None]
    moments = zip(*(_covariances(*data) for data in ladder.values()), strict=True)
    means, covariances, null, shots, settings = map(np.array, moments)
    products = means[:, :, None] * means[:, None]
    is_alive = (products**2 > _ALIVE_SIGMAS**2 * null) & (means[:, None] > 0) & (products > 0)
    products = np.where(is_alive, products, 1)
    logs, is_seen = np.log((1 + covariances / products).clip(_LEAST_RATIO)), is_alive.sum(0) > 1
    fitted, variances, inverses = np.zeros_like(logs), [], means[:, None].clip(1e-9) ** -2
    for _ in range(1 + _REWEIGHTINGS):
        # By the delta method, a shot adds v v' + 4 z z' K + K^2 (1 + (z^-2 + z'^-2) / 3), over
        # z_fg^2, to the variance, for the signs' covariance K. The line gives K, since a rung's own
        # may rest on a count of 0 or 1.
        excess = (products * np.expm1(fitted.clip(0, -np.log(_ROUNDING)))).clip(max=1)
        added = excess * (4 * products + excess * (1 + (inverses + inverses.mT) / 3))
        weights = is_alive * (products + excess) ** 2 / (null + added / shots)
        totals = weights.sum(axis=0).clip(1e-300)
        centred = depths - (weights * depths).sum(axis=0) / totals
        information = (weights * centred**2).sum(axis=0).clip(1e-300)
        shares = is_seen * weights * centred / information
        slopes = (shares * logs).sum(axis=0)
        fitted = (weights * logs).sum(axis=0) / totals + slopes * centred
        variances.append(np.where(is_seen, 1 / (16 * information), np.inf))
    settings = 1 / ((shares * depths) ** 2 / settings.clip(1)).sum(axis=0).clip(1e-300)
    return _Slopes(slopes / 4, variances[-1], variances[0], settings)


def _covariances(shots: Shots, starts: np.ndarray) -> tuple[np.ndarray, ...]:
    """One rung's z by factor. By two factors: their covariance, its variance if it is 0, and the
    numbers of shots and of settings behind it.

    As in Mantel and Haenszel's test, each setting of several shots is a stratum, since they share a
    twirl. All lone shots form one more.
    """
    flips, width = shots.signs ^ shots.bits, shots.axes.shape[1]
    sizes = np.diff(starts, append=len(flips))
    lone, shared = starts[sizes == 1], sizes > 1
    both, counts, null, settings = np.zeros((4, 3 * width, 3 * width))
    flipped, seen = np.zeros((2, 3 * width))
    for rows in _blocks(lone, width):
        present = _by_factor(shots.axes[rows], 1)
        flipped += _by_factor(shots.axes[rows], flips[rows]).sum(axis=0)
        seen += present.sum(axis=0)
        counts += present.T @ present
    chances = flipped / seen.clip(1)
    for rows in _blocks(lone, width):
        own = chances.astype(np.float32)[3 * np.arange(width) + shots.axes[rows]]
        deviations = _by_factor(shots.axes[rows], flips[rows] - own)
        both += deviations.T @ deviations
    settings += counts
    null += counts * np.outer(*[chances * (1 - chances)] * 2)

    if shared.any():
        means = np.add.reduceat(flips, starts, dtype=np.float32) / sizes[:, None].astype(np.float32)
        setting_of = np.repeat(np.arange(len(sizes)), sizes)
        scales = np.sqrt(sizes / (sizes - 1).clip(1)).astype(np.float32)[:, None]
        for rows in _blocks(np.flatnonzero(shared[setting_of]), width):
            own = setting_of[rows]
            deviations = _by_factor(shots.axes[rows], (flips[rows] - means[own]) * scales[own])
            both += deviations.T @ deviations
        for own in _blocks(np.flatnonzero(shared), width):
            axes, size = shots.axes[starts[own]], sizes[own, None].astype(np.float32)
            present = _by_factor(axes, 1)
            spreads = _by_factor(axes, means[own] * (1 - means[own]) * scales[own] ** 2)
            null += (spreads * size * scales[own] ** 2).T @ spreads
            counts += (present * size).T @ present
            settings += present.T @ present
            flipped += (_by_factor(axes, means[own]) * size).sum(axis=0)
            seen += (present * size).sum(axis=0)
    # A factor that never flipped may still do so, by the rule of three.
    chances, rare = flipped / seen.clip(1), RARE_EVENTS / (seen + 2 * RARE_EVENTS)
    least = np.outer(*[np.maximum(chances * (1 - chances), rare)] * 2)
    null = np.where(null > 0, np.maximum(null, counts * np.outer(rare, rare)), counts * least)
    variances = np.where(counts > 0, 16 * null / counts.clip(1) ** 2, 1)
    return (
        (1 - 2 * chances) * (seen > 0),
        4 * both / counts.clip(1),
        variances,
        counts.clip(1),
        settings,
    )


def _blocks(rows: np.ndarray, width: int) -> Iterator[np.ndarray]:
    step = max(_BLOCK_CELLS // (3 * width), 1)
    return (rows[start : start + step] for start in range(0, len(rows), step))


def _by_factor(axes: np.ndarray, values: np.ndarray | int) -> np.ndarray:
    """A table with a column for each qubit, spread over its three factors."""
    table = np.zeros(3 * axes.size, np.float32)
    table[np.arange(0, len(table), 3) + axes.ravel()] = np.ravel(values)
    return table.reshape(len(axes), -1)


def factors_of(block: Block) -> np.ndarray:
    """The three factors of each of its qubits."""
    return (3 * np.array(block.qubits)[:, None] + np.arange(3)).ravel()


def _ordered(first: Block, second: Block) -> tuple[Block, Block]:
    return (first, second) if first.qubits < second.qubits else (second, first)


class _Design(NamedTuple):
    """How the terms between two blocks show in the pairs of their factors.

    Attributes:
        matrix: The share of the copies at which each term flips each two factors.
        is_ambiguous: The terms that can pass for others outside their orbit, such as X and Y on
            an ECR's control.
    """

    matrix: np.ndarray
    is_ambiguous: np.ndarray


@functools.lru_cache(maxsize=4096)
def _design(first: tuple[int, ...], second: tuple[int, ...]) -> _Design:
    """For blocks with these images."""
    blocks = [Block("", (0, 1)[: len(each).bit_length() // 2], each) for each in (first, second)]
    copies, flips, narrow = np.arange(math.lcm(*(block.period for block in blocks))), [], []
    for block in blocks:
        singles = [digit * 4**place for place in block.qubits for digit in (1, 2, 3)]
        images = block.orbits[copies % block.period][:, singles]
        flips.append(commutation_signs(len(block.qubits))[images][..., singles] < 0)
        narrow.append(images[..., None] == singles)

    def mean_product(tables: list[np.ndarray]) -> np.ndarray:
        return np.mean([np.kron(one.T, other.T) for one, other in zip(*tables, strict=True)], 0)

    matrix, orbit_sizes = mean_product(flips), np.count_nonzero(mean_product(narrow), axis=0)
    resolution = (np.linalg.pinv(matrix, rcond=_ROUNDING) @ matrix).diagonal()
    return _Design(matrix, resolution * orbit_sizes < 1 - _ROUNDING)


def _pairs_by_kind(layer: CliffordLayer) -> Iterator[tuple[_Design, tuple[np.ndarray, ...]]]:
    """Each design, and the (pairs, factors, factors) places of the pairs of blocks that have it."""
    kinds: dict[tuple[Any, ...], list] = {}
    blocks = sorted(layer.blocks, key=lambda block: block.qubits)
    for pair in itertools.combinations([(block.images, factors_of(block)) for block in blocks], 2):
        kind, factors = zip(*pair, strict=True)
        kinds.setdefault(kind, []).append(factors)
    for key, pairs in kinds.items():
        first, second = map(np.array, zip(*pairs, strict=True))
        yield _design(*key), tuple(np.broadcast_arrays(first[:, :, None], second[:, None]))


def _estimate(
    design: np.ndarray,
    is_ambiguous: np.ndarray,
    places: tuple[np.ndarray, ...],
    slopes: _Slopes,
    coherent: TermTable,
    table: TermTable,
) -> None:
    """Enter the rates that invert the design. Terms with equal columns share their sum equally."""
    inverse, shape = np.linalg.pinv(design, rcond=_ROUNDING).round(12), places[0].shape
    known = coherent.values[_upper(places)].reshape(len(places[0]), -1)
    values = slopes.values[places].reshape(known.shape) - known @ design.T
    variances = slopes.variances[places].reshape(known.shape)
    is_unseen = np.isinf(variances) @ (inverse.T != 0)
    rates = np.where(is_unseen, 0, values @ inverse.T).clip(0)
    errors = np.sqrt(np.nan_to_num(variances, posinf=0) @ inverse.T**2 + rates**2 * is_ambiguous)
    table.values[places] = rates.reshape(shape)
    table.std_errors[places] = np.where(is_unseen, np.inf, errors).reshape(shape)


def _cells(first: Block, second: Block) -> tuple[np.ndarray, ...]:
    return tuple(map(np.ravel, np.meshgrid(factors_of(first), factors_of(second), indexing="ij")))


def _upper(places: tuple[np.ndarray, ...]) -> tuple[np.ndarray, np.ndarray]:
    return np.minimum(*places), np.maximum(*places)


def _fold(table: np.ndarray, layer: CliffordLayer) -> None:
    """Move what was entered by the order of the blocks into the upper triangle."""
    leaders = np.minimum(np.arange(layer.num_qubits), layer.partners).repeat(3)
    table[:] = np.where(leaders[:, None] > leaders, table.T, table)


def _resolve(
    first: Block,
    second: Block,
    slopes: _Slopes,
    scores: Scores | None,
    coherent: TermTable,
    thresholds: tuple[np.ndarray, np.ndarray],
    links: Links,
) -> None:
    """Enter two blocks' non-negative rates. A term is named if no others can stand in for it.

    That is the likelihood ratio test, and a named term's error bar is the one that it implies.
    If the slopes name none, the link is faint, and the ``scores`` of the whole blocks get a try.
    They are sharper, but hold only to first order in the rates. Without them there is no link.
    """
    design, is_ambiguous = _design(first.images, second.images)
    cells = _cells(first, second)
    terms = _upper(cells)
    known = design @ coherent.values[terms]
    # A twirled rotation's effect varies from one setting to the next as a squared normal does.
    variances = slopes.variances[cells] + 2 * known**2 / slopes.settings[cells]
    variances += design**2 @ coherent.std_errors[terms] ** 2
    distinct, leaders, class_of, sizes = np.unique(design, True, True, True, axis=1)
    decays = slopes.values[cells] - known
    to_link, to_name = (table[terms][leaders] for table in thresholds)
    fit, ratios = _likelihood_ratios(distinct, decays, variances, np.arange(len(sizes)))
    is_needed = (ratios > to_name) & (scores is not None)
    if scores and not is_needed.any():
        rates, errors = coherent.values[terms], coherent.std_errors[terms]
        rows = scores.as_rows(rates, errors**2 + 2 * rates**2 / slopes.settings[cells].min())
        _, sharper = _likelihood_ratios(*rows, np.ones(len(rows[1])), class_of)
        is_needed = (sharper > to_name) & (ratios > Z_95)
    sums = _pruned(distinct, decays, variances, fit, ratios)
    is_needed, rates = is_needed[class_of], (sums / sizes)[class_of]
    is_named = is_needed & ~is_ambiguous
    alone = 1 / (distinct.T**2 @ (1 / variances)).clip(1e-300) / sizes**2
    errors = np.where(is_named, rates / ratios[class_of].clip(1e-300), np.sqrt(alone)[class_of])
    errors = np.hypot(errors, rates * is_ambiguous)
    links.model[terms], links.variances[terms] = rates, np.where(rates > 0, errors, 0) ** 2
    named = terms[0][is_named], terms[1][is_named]
    links.significant[named] = True
    links.table.values[named], links.table.std_errors[named] = rates[is_named], errors[is_named]
    explained = np.sum(decays**2 / variances - fit.residuals**2)
    is_unclear = scores and not is_needed.any() and explained > to_link.max() ** 2
    if is_unclear or (is_needed & is_ambiguous).any():
        largest = (rates * ~is_named).argmax()
        links.unnamed.append((int(terms[0][largest]) // 3, int(terms[1][largest]) // 3))


def _likelihood_ratios(
    design: np.ndarray, decays: np.ndarray, variances: np.ndarray, class_of: np.ndarray
) -> tuple[Rates, np.ndarray]:
    """The fit, and for each class of columns the root of how far chi-squared rises without it."""
    fit, rises = fit_rates(design, decays, variances), np.zeros(class_of.max() + 1)
    for index in np.unique(class_of[fit.values > 0]):
        without = fit_rates(design[:, class_of != index], decays, variances)
        rises[index] = np.sum(without.residuals**2 - fit.residuals**2)
    return fit, np.sqrt(rises.clip(0))


def _pruned(
    design: np.ndarray, decays: np.ndarray, variances: np.ndarray, fit: Rates, ratios: np.ndarray
) -> np.ndarray:
    """The rates without the insignificant ones, unless those are significant together.

    None can be negative, so they take up noise on one side only, and that from the real terms.
    """
    kept, rates = ratios > Z_95, np.zeros(len(ratios))
    dropped = np.count_nonzero(fit.values[~kept])
    if not (kept.any() and dropped):
        return fit.values
    smaller = fit_rates(design[:, kept], decays, variances)
    rates[kept], rise = smaller.values, np.sum(smaller.residuals**2 - fit.residuals**2)
    return rates if chdtrc(dropped, rise) > _PRUNING_LEVEL else fit.values
