"""The chance that a record's settings match a Pauli, for Horvitz-Thompson weighting."""

import math

import numpy as np

from ..data.record import Record
from ..data.settings import DOUBT, UNIFORM
from ..paulis.table import PauliTable, alphabet_of
from ..stats.tails import implausible

_LEAST_CHANCE = 1e-100  # Keeps the squares of 1 / chance finite.
_LEAST_DUE = 0.01  # Unknown biased bases may be tied in ways that so rare a match cannot show.


def match_rates(record: Record, paulis: PauliTable) -> np.ndarray:
    """The chance r that one setting matches each Pauli, if the bases are random."""
    by_factor = record.design.chances[paulis.columns, paulis.bases]
    return np.where(paulis.used, by_factor, 1).prod(axis=1)


def match_chances(record: Record, paulis: PauliTable) -> np.ndarray:
    """The chance that any of the record's settings does: q = 1 - (1 - r)^draws."""
    rates = match_rates(record, paulis).clip(_LEAST_CHANCE, 1 - 1e-12)
    return -np.expm1(record.design.draws * np.log1p(-rates))


def left_to_chance(
    record: Record, paulis: PauliTable, matches: np.ndarray, owners: np.ndarray
) -> np.ndarray:
    """For each term, whether random bases explain the matches of all terms of its observable.

    A design that was only inferred gives way to these matches. A plan that was made for an
    observable matches all its terms, which random bases would rarely do.
    """
    design = record.design
    if design.probabilities is None:
        return np.zeros(len(paulis), bool)
    rates, draws = match_rates(record, paulis), min(design.draws, record.independent_units)
    refuted = rates == 0
    if not design.is_stated_random:
        refuted |= implausible(matches / len(record), rates, draws)
        is_biased = paulis.total((design.chances != UNIFORM).any(axis=1)) > 0
        refuted |= is_biased & (matches == 0) & (rates * draws < _LEAST_DUE)
        all_matched = np.bincount(owners, matches == 0) == 0
        unlikely = np.bincount(owners, np.log(match_chances(record, paulis))) < math.log(DOUBT)
        refuted |= (all_matched & (unlikely | (design.plan is not None)))[owners]
    return np.bincount(owners, refuted)[owners] == 0


def check_uniform(record: Record, paulis: PauliTable, matches: np.ndarray, among: int = 0) -> None:
    """Refuse matches that uniform bases would not give, by Chernoff's bound.

    The paper's estimator multiplies by 3^w, so shots that are all in Z would give ZZ = 9.
    """
    rates = float(alphabet_of(record).num_bases) ** -paulis.weights
    odd = implausible(matches / len(record), rates, record.independent_units, among)
    if odd.any():
        term = odd.argmax()
        raise ValueError(
            f"This method needs uniformly random bases, but {matches[term]:,.0f} snapshots match "
            f"{paulis.name(term, record.qubits)}, not about {rates[term] * len(record):.4g}. "
            "The default method takes any plan, and repeated settings."
        )
