"""What a record's bases show of the plan that drew them.

When in doubt it says that the bases are not random, since matched means hold for any plan.
"""

import math
from typing import NamedTuple

import numpy as np

from ..common.planes import unpack
from ..stats.tails import implausible

Probabilities = tuple[tuple[float, ...], ...]
UNIFORM = (1 / 3, 1 / 3, 1 / 3)

DOUBT = 1e-4
"""The p-value below which bases are not taken to be uniform, or their shots to be single."""

_KEY_COLUMNS = 20  # So many columns tell settings apart, and their 3^20 settings fit 32 bits.
_LEAST_DRAWS = 30  # Fewer settings cannot show that they are random.


class Inferred(NamedTuple):
    """As in ``Design``. ``random`` says whether the bases look independent from qubit to qubit."""

    probabilities: Probabilities
    repeats: int
    draws: int
    random: bool


def infer_settings(planes: np.ndarray, shots: int, units: float) -> Inferred:
    """How these bases were drawn, in a record that has so many independent units."""
    seen = with_z(np.bitwise_count(planes[:, :2]).sum(axis=2), shots) / shots
    _, counts = np.unique(setting_keys(planes, shots), return_counts=True)
    repeats, draws = _repeats(counts, seen[_key_columns(planes, shots)])
    effective = min(draws, units)
    if len(counts) == 3 ** len(planes):  # No setting is missing, so none was left to chance.
        draws = shots
    shares = np.where(_pass_for_uniform(seen, effective)[:, None], UNIFORM, seen)
    random = min(draws, units) >= _LEAST_DRAWS and _look_independent(planes, seen, shots, effective)
    return Inferred(tuple(map(tuple, shares.tolist())), repeats, draws, random)


def setting_keys(planes: np.ndarray, shots: int) -> np.ndarray:
    """A number for each shot's setting. Different settings rarely share one."""
    keys = np.zeros(shots, np.uint32)
    for column in _key_columns(planes, shots):
        is_x, is_y = unpack(planes[column, :2], shots)
        keys *= 3
        keys += is_x + is_y + is_y
    return keys


def _key_columns(planes: np.ndarray, shots: int) -> np.ndarray:
    """The first columns whose basis varies."""
    in_x, in_y = np.bitwise_count(planes[:, :2]).sum(axis=2).T
    is_fixed = (in_x == shots) | (in_y == shots) | (in_x + in_y == 0)
    return np.flatnonzero(~is_fixed)[:_KEY_COLUMNS]


def basis_flags(planes: np.ndarray, shots: int) -> np.ndarray:
    """The (columns, bases, words) shots that were measured in X, Y and Z; for samples, in Z."""
    flags = planes.copy()
    in_z = flags[:, -1]
    in_z[:] = 0
    in_z[:, : shots // 64] = ~np.uint64(0)
    in_z[:, shots // 64 : shots // 64 + 1] = (1 << shots % 64) - 1
    for basis in range(planes.shape[1] - 1):
        in_z ^= planes[:, basis]
    return flags


def _repeats(counts: np.ndarray, shares: np.ndarray) -> tuple[int, int]:
    """The shots of each setting and the number of draws, from how often each setting came up.

    Two draws are equal with chance q = prod over columns of sum p^2. So N shots, in draws of r,
    give N (r - 1) + N (N - r) q ordered pairs with equal bases, which is solved for r. If all
    counts have a common divisor, that is r.
    """
    shots, chance = int(counts.sum()), float(np.square(shares).sum(axis=1).prod())
    repeats = float(np.gcd.reduce(counts))
    if repeats == 1 and chance < 1:
        pairs = float((counts * (counts - 1.0)).sum())  # BLAS would leave its threads spinning.
        excess = (pairs / shots - (shots - 1) * chance) / (1 - chance)
        deviation = math.sqrt(2 * chance / (1 - chance))  # Of that excess, for r = 1.
        repeats += excess * (excess > deviation * math.log(1 / DOUBT))
    return round(repeats), math.ceil(shots / repeats)


def _pass_for_uniform(shares: np.ndarray, draws: float) -> np.ndarray:
    """Which columns' bases pass Pearson's chi-squared test, each alone and then all together."""
    from scipy.special import chdtrc

    statistics = 3 * draws * np.square(shares - 1 / 3).sum(axis=1)
    passing = chdtrc(2, statistics) > DOUBT / len(shares)
    return passing & (chdtrc(2 * max(passing.sum(), 1), statistics[passing].sum()) > DOUBT)


def _look_independent(planes: np.ndarray, shares: np.ndarray, shots: int, draws: float) -> bool:
    """Whether neighbouring columns show each pair of bases as often as their own shares predict."""
    both = np.empty((len(planes) - 1, 2, 2))
    for first, second in np.ndindex(2, 2):
        in_both = planes[:-1, first] & planes[1:, second]
        both[:, first, second] = np.bitwise_count(in_both).sum(axis=1) / shots
    both = with_z(with_z(both, shares[:-1, :2]).swapaxes(1, 2), shares[1:]).clip(0)
    return not implausible(both, shares[1:, :, None] * shares[:-1, None], draws).any()


def with_z(in_x_and_y: np.ndarray, totals: np.ndarray | int, axis: int = -1) -> np.ndarray:
    """With a third entry on the axis, for what remains of the totals."""
    in_z = totals - in_x_and_y.sum(axis=axis)
    return np.concatenate([in_x_and_y, np.expand_dims(in_z, axis)], axis=axis)
