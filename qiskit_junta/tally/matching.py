"""What a record's bases show of the plan that drew them.

Records from other programs name no plan, so this goes by the data. When in doubt it says that the
bases are not random: matched means hold for any plan.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..common.planes import unpack
from ..data.record import Record
from ..paulis.table import BITS, NO_COLUMN, PauliTable, alphabet_of
from .terms import independent_units, moments

KEY_COLUMNS = 20
"""So many columns tell settings apart, and their 3^20 settings fit 32 bits."""
_FALSE_ALARM = 1e-9  # The chance that random bases are refused.
_UNIFORM_LEVEL = 1e-4  # Uniform bases taken for biased ones lose next to nothing.
_LEAST_DRAWS = 30  # Fewer settings cannot show that they are random, unless the record says so.
_LEAST_DUE = 0.01  # Unknown biased bases may be tied in ways that so rare a match cannot show.
_LEAST_CHANCE = 1e-100  # Keeps the squares of 1 / chance finite.
_MOST_PROBES = 256  # The unmatched Paulis whose parts are looked at.
_RANDOM_PLANS = ("uniform", "locally biased")  # As provenance names them.


@dataclass(frozen=True)
class RandomBases:
    """Bases drawn independently for each qubit.

    Attributes:
        probabilities: The (columns, 3) chances of X, Y and Z.
        draws: The number of settings drawn; infinite if every possible one is there.
        uniform: Whether all the probabilities are 1/3.
    """

    probabilities: np.ndarray
    draws: float
    uniform: bool

    def rates(self, paulis: PauliTable) -> np.ndarray:
        """The chance that one setting matches each Pauli."""
        if self.uniform:
            return (3.0 ** -np.arange(paulis.factors.shape[1] + 1))[paulis.weights]
        return np.where(paulis.used, self.probabilities[paulis.columns, paulis.bases], 1).prod(
            axis=1
        )

    def chances(self, paulis: PauliTable) -> np.ndarray:
        """The chance that any setting does."""
        rates = self.rates(paulis).clip(_LEAST_CHANCE, 1 - 1e-12)
        return -np.expm1(self.draws * np.log1p(-rates))


def random_bases(record: Record, paulis: PauliTable, matches: np.ndarray) -> RandomBases | None:
    """How the bases were drawn, if random bases explain these Paulis' numbers of matches."""
    plan = record.provenance.get("plan")
    is_named_random = plan in _RANDOM_PLANS
    columns = np.flatnonzero(np.bincount(paulis.columns.ravel() + 1)[1:])
    if alphabet_of(record) is BITS or not len(columns):
        return None
    if plan is not None and not is_named_random and matches.all():
        return None
    bases = _fit(record, columns)
    units = min(bases.draws, independent_units(record))
    if units < _LEAST_DRAWS and not is_named_random:
        return None
    rates = bases.rates(paulis)
    if implausible(matches / len(record), rates, units).any():
        return None
    if matches.all():
        # A plan that was made to match every term would pass for great luck.
        is_lucky = np.log(bases.chances(paulis)).sum() < math.log(_UNIFORM_LEVEL)
        return None if is_lucky and not is_named_random else bases
    if not (is_named_random or bases.uniform) and (rates * units < _LEAST_DUE).any():
        return None
    probes = _parts(paulis[np.flatnonzero(matches == 0)[:_MOST_PROBES]])
    shares = moments(record, probes).matches / len(record)
    never_drawn = (bases.probabilities[paulis.columns, paulis.bases] == 0) & paulis.used
    if never_drawn.any() and plan != "uniform":
        return None
    if implausible(shares, bases.rates(probes), units).any():
        return None
    return bases


def has_uniform_bases(record: Record, columns: list[int]) -> bool:
    """Whether the bases on these columns look uniform, and independent between neighbours."""
    pairs = [PauliTable.from_indices(np.arange(16), pair) for pair in pairwise(columns)]
    probes = PauliTable.join([PauliTable.singles(columns), *pairs])
    bases = random_bases(record, probes, moments(record, probes).matches)
    return bases is not None and bases.uniform


def implausible(shares: np.ndarray, rates: np.ndarray, draws: float) -> np.ndarray:
    """Which shares of matching settings are too far from their rates, by Chernoff's bound."""
    seen, due = shares * draws, rates * draws
    surprise = seen * np.log(seen.clip(1e-300) / due.clip(1e-300)) - seen + due
    return surprise > math.log(2 * max(len(shares), 1) / _FALSE_ALARM)


def setting_keys(record: Record, columns: np.ndarray | list[int]) -> np.ndarray:
    """A number for each shot's bases on the first ``KEY_COLUMNS`` of these columns."""
    keys = np.zeros(len(record), np.uint32)
    for column in columns[:KEY_COLUMNS]:
        is_x, is_y = unpack(record.planes[column, :2], len(record))
        keys *= 3
        keys += is_x + is_y + is_y
    return keys


def _fit(record: Record, columns: np.ndarray) -> RandomBases:
    """The probabilities and the number of draws that suit these columns."""
    from scipy.special import chdtrc

    probabilities = np.full((record.num_qubits, 3), 1 / 3)
    probabilities[columns, :2] = np.bitwise_count(record.planes[columns, :2]).sum(axis=2) / len(
        record
    )
    probabilities[columns, 2] = (1 - probabilities[columns, :2].sum(axis=1)).round(12)
    _, repeats = np.unique(setting_keys(record, columns), return_counts=True)

    # The number of uniform draws that gives this many distinct settings, however they repeat.
    possible = 3.0 ** min(len(columns), KEY_COLUMNS)
    draws = math.inf
    if len(repeats) < possible:
        draws = math.log1p(-len(repeats) / possible) / math.log1p(-1 / possible)
    units = independent_units(record)
    chi_squared = 3 * min(draws, units) * np.square(probabilities[columns] - 1 / 3).sum()
    if chdtrc(2 * len(columns), chi_squared) > _UNIFORM_LEVEL:
        return RandomBases(probabilities, draws, uniform=True)
    return RandomBases(
        probabilities, min(units, len(record) / np.gcd.reduce(repeats)), uniform=False
    )


def _parts(paulis: PauliTable) -> PauliTable:
    """The leading factors of each Pauli, and its pairs of neighbours. Tied bases show in these."""
    columns, bases = paulis.columns, paulis.bases
    places = np.arange(columns.shape[1])
    masks = [places <= last for last in places[:KEY_COLUMNS]]
    parts = [PauliTable.from_columns(np.where(mask, columns, NO_COLUMN), bases) for mask in masks]
    pairs = [slice(first, first + 2) for first in places[:KEY_COLUMNS]]
    parts += [PauliTable.from_columns(columns[:, pair], bases[:, pair]) for pair in pairs]
    return PauliTable.join(parts)
