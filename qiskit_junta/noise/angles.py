"""Finding the rotations: fit the terms so far, scan all pairs for what is left, and fit again."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtr

from ..data.clifford_layer import CliffordLayer
from ..data.noise_record import Twirl
from ..learn.circuits.gauss_newton import Point
from ..paulis.table import decode, encode
from ..stats.error_bars import Scatter, std_error
from ..stats.shares import NOISE
from ..stats.tails import z_threshold
from .phases import Signals
from .ramsey import Ramsey
from .spam import Ladder
from .terms import Term, TermTable, all_terms, discoveries, listed, own_terms

_FALSE_ENTRIES = 0.5  # pairs that one scan adds to the fit by chance. Claims need far more.
# An own angle this clear is fitted again beside the other axes'. Of the 12,000 on 156 qubits, under
# one gets there by chance.
_NUISANCE_SIGMAS = 4
_MAX_ROUNDS = 6  # of scanning, at one depth
_LEAST_FREEDOM = 2  # settings beyond a probe's parameters, for their scatter to be known


class Angles(NamedTuple):
    """What the partly twirled shots show.

    Attributes:
        table: Every term's angle.
        significant: The table of the terms that are claimed.
        modelled: Those, and the fainter ones that a model of the device is better for.
        misfits: The qubits whose phase does not grow in step with the depth.
    """

    table: TermTable
    significant: np.ndarray
    modelled: np.ndarray
    misfits: tuple[int, ...]


class _Residuals(NamedTuple):
    """What a fit leaves unexplained.

    Attributes:
        pairs: The three sums of ``Ramsey.scan``, with both qubits as the probe.
        probes: By rung and probe, the sums over settings of u, u^2, i and i^2.
    """

    pairs: np.ndarray
    probes: np.ndarray


class _Family(NamedTuple):
    """The results of one kind of twirl: angles, their z-scores, and each qubit's worst misfit."""

    table: TermTable
    scores: np.ndarray
    misfits: np.ndarray


def find_angles(
    layer: CliffordLayer, ladder: Ladder, readout: np.ndarray, near: np.ndarray, delta: float
) -> Angles:
    """The angles of all terms. Those about the qubits' own axes come from their own rungs.

    In the other rungs the twirl takes pulses, during which those angles go on growing.
    """
    width = layer.num_qubits
    own_probes, is_own = encode(np.arange(width), layer.own_axes), own_terms(layer)

    def rungs(twirl: Twirl) -> list[Ramsey]:
        chosen = (item for item in ladder.items() if item[0].twirl == twirl)
        return [Ramsey(layer, rung.depth, *data, readout) for rung, data in chosen]

    own = _search(rungs(Twirl.OWN_AXES), own_probes, near & is_own, np.zeros(near.shape))
    is_seen = abs(own.scores) > _NUISANCE_SIGMAS
    rest = _search(
        rungs(Twirl.RANDOM_AXES), np.arange(3 * width), is_seen, own.table.values * is_seen
    )
    values = np.where(is_own, own.table.values, rest.table.values)
    errors = np.where(is_own, own.table.std_errors, rest.table.std_errors)
    scores = np.where(is_own, own.scores, rest.scores)

    significant, modelled = np.zeros((2, *near.shape), bool)
    for family in (all_terms(width) & is_own, all_terms(width) & ~is_own):
        significant |= family & (abs(scores) > z_threshold(family.sum(), delta * NOISE.angles / 2))
        modelled |= discoveries(scores, family & near, delta)
        modelled |= discoveries(scores, family & ~near, delta)
    threshold = z_threshold(4 * width * len(ladder), delta * NOISE.misfits / 2)
    misfits = np.maximum(own.misfits, rest.misfits) > threshold
    return Angles(
        TermTable(values, errors),
        significant,
        significant | modelled,
        tuple(np.flatnonzero(misfits).tolist()),
    )


def _search(
    rungs: list[Ramsey], probes: np.ndarray, known: np.ndarray, centres: np.ndarray
) -> _Family:
    """Grow the set of pairs from the ``known`` terms, with one more depth at a time.

    A spectator's sign is a fair coin, so sum u x / sqrt(sum (u x)^2) is a score test that holds
    whatever else the fit has yet to explain.
    """
    width, pairs = len(known) // 3, listed(np.triu(known, 1))
    if len(rungs) < 2:
        return _Family(TermTable.unseen(width), np.zeros(known.shape), np.zeros(width))
    entry = ndtri(_FALSE_ENTRIES / (len(probes) ** 2 + 1))

    def fit(top: int, terms: Sequence[Term]) -> tuple[Signals, Point, _Residuals]:
        signals = Signals(rungs[:top], probes, terms)
        start = [np.zeros(len(probes)), centres[probes, probes], [centres[p] for p in terms]]
        point, contrasts = signals.climb(np.concatenate(start))
        return signals, point, _residuals(signals, point, contrasts)

    for top in range(2, len(rungs) + 1):
        for _ in range(_MAX_ROUNDS):
            signals, point, residuals = fit(top, fitted := pairs)
            sums, squares, _ = residuals.pairs
            found = np.argwhere(np.triu(sums**2 > entry**2 * squares, 1))
            new = {(first, second) for first, second in probes[found].tolist()} - set(pairs)
            pairs = [*pairs, *sorted(new)]
            if len(new) <= (2 if top < len(rungs) else 0):  # A few can wait for the next depth.
                break
    while (false := signals.false_turns(point)).pairs.any():
        fitted = list(itertools.compress(fitted, ~false.pairs))
        signals, point, residuals = fit(len(rungs), fitted)
    family = _family(signals, fitted, point, residuals, width)
    lost = probes[false.own], probes[false.own]  # An own angle cannot leave the fit, so is unseen.
    family.table.values[lost], family.table.std_errors[lost], family.scores[lost] = 0, np.inf, 0
    return family


def _residuals(signals: Signals, point: Point, contrasts: np.ndarray) -> _Residuals:
    count, qubits = len(signals.probes), decode(signals.probes)[0]
    slopes = (contrasts * signals.phase_slopes(point.parameters)).astype(np.float32)
    ends = np.cumsum([len(cells.counts) for cells in signals.cells])[:-1]
    parts = zip(signals.cells, np.split(slopes, ends), np.split(point.values, ends), strict=True)
    pairs, probes = np.zeros((3, count, count)), np.zeros((len(signals.rungs), count, 4))
    for rung, totals in zip(signals.rungs, probes, strict=True):
        scores, information = np.zeros((2, *rung.outcomes.shape), np.float32)
        for qubit, (cells, slope, mean) in zip(qubits, parts, strict=False):
            slope, errors = (
                slope[cells.cell_of],
                rung.outcomes[qubit, cells.shots] - mean[cells.cell_of],
            )
            scores[qubit, cells.shots], information[qubit, cells.shots] = slope * errors, slope**2
        scores, information = rung.by_setting(scores), rung.by_setting(information)
        axes = rung.axes[:, rung.starts]
        for place, (qubit, axis) in enumerate(zip(*decode(signals.probes), strict=True)):
            u, i = (table[qubit] * (axes[qubit] == axis) for table in (scores, information))
            totals[place] = u.sum(), u @ u, i.sum(), i @ i
        if rung.depth:
            pairs += rung.scan(scores, information, signals.probes)
    return _Residuals(pairs + pairs.mT, probes)


def _family(
    signals: Signals, pairs: Sequence[Term], point: Point, residuals: _Residuals, width: int
) -> _Family:
    """A term outside the fit gets the estimate of one Gauss-Newton step from 0.

    The others' variances are the fit's, times the overdispersion of their probes' settings, as in
    quasi-likelihood. Their z-scores allow for the degrees of freedom, by Student's t.
    """
    table, probes, count = TermTable.unseen(width), signals.probes, len(signals.probes)
    sums, squares, information = residuals.pairs
    with np.errstate(divide="ignore", invalid="ignore"):
        errors = np.sqrt(np.maximum(squares, information)) / information
        is_seen = errors < 1
        table.values[np.ix_(probes, probes)] = np.where(is_seen, sums / information, 0)
        table.std_errors[np.ix_(probes, probes)] = np.where(is_seen, errors, np.inf)
    scores = np.zeros(table.values.shape)
    scores[np.ix_(probes, probes)] = sums / np.sqrt(np.maximum(squares, information).clip(1e-300))

    dispersion, freedom = _dispersion(signals, residuals)
    terms = np.array([*zip(probes, probes, strict=True), *pairs])
    ends, angles = np.searchsorted(probes, terms), point.parameters[count:]
    is_known = freedom[ends] >= _LEAST_FREEDOM
    variances = point.inverse.diagonal()[count:] * np.where(is_known, dispersion[ends], 1).max(
        axis=1
    )
    freedoms = (freedom[ends] * is_known).sum(axis=1) / (1 + (ends[:, 0] == ends[:, 1]))
    is_seen, places = is_known.any(axis=1) & (variances < 1), tuple(terms.T)
    table.values[places] = angles * is_seen
    table.std_errors[places] = np.where(is_seen, std_error(Scatter(variances, freedoms)), np.inf)
    scores[places] = -ndtri(stdtr(freedoms.clip(1), -abs(angles) / np.sqrt(variances))) * is_seen

    left, _, weights, _ = np.moveaxis(residuals.probes, -1, 0)
    worst = (abs(left) / np.sqrt(dispersion * weights.clip(1))).max(axis=0)
    return _Family(table, scores, worst.reshape(width, -1).max(axis=1))


def _dispersion(signals: Signals, residuals: _Residuals) -> tuple[np.ndarray, np.ndarray]:
    """By probe: its settings' variance over that of independent shots, and the degrees of freedom.

    Depths weigh as they do in an angle. The number of settings is Kish's effective one.
    """
    weights = np.array([float(rung.depth) ** 2 for rung in signals.rungs])
    _, squares, information, _ = np.tensordot(weights, residuals.probes, 1).T
    settings = information**2 / (weights**2 @ residuals.probes[..., 3]).clip(1e-300)
    freedom = settings - [len(own) for own in signals.parameters_of]
    shown = squares / information.clip(1e-300) * settings / freedom.clip(_LEAST_FREEDOM)
    return shown.clip(1), freedom
