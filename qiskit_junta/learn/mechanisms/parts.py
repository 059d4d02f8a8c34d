"""The rows of a result, and where its detectors are."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...io.results import Stored
from .sets import Bits


class Mechanism(NamedTuple):
    """A set of bits that flip together.

    Attributes:
        bits: Ascending.
        probability: Its chance in a shot.
        std_error: Of that.
        expected: Its chance in the expected model: 0 if that lacks it, and ``None`` without one.
        where: The places and rounds of its detectors, if they have coordinates.
    """

    bits: tuple[int, ...]
    probability: float
    std_error: float
    expected: float | None
    where: str | None


@dataclass(frozen=True, eq=False)
class MechanismTable(Stored):
    """The fields of all mechanisms, and which the expected model lacks or gets wrong."""

    bits: tuple[Bits, ...]
    probabilities: np.ndarray
    std_errors: np.ndarray
    expected: np.ndarray
    unexpected: np.ndarray

    stored_fields = ("bits", "probabilities", "std_errors", "expected", "unexpected")


class Repeat(NamedTuple):
    """The mechanisms that differ only by a shift in time.

    Attributes:
        where: Their detectors' places, and rounds counted from t.
        rounds: The t of each.
        probability: Their mean chance.
        std_error: Of that.
        expected: Their mean chance in the expected model.
        bits: Those of each.
    """

    where: str
    rounds: tuple[float, ...]
    probability: float
    std_error: float
    expected: float
    bits: tuple[tuple[int, ...], ...]


class Site(NamedTuple):
    """When and where a detector is."""

    round: float
    place: tuple[float, ...]

    @classmethod
    def at(cls, coordinates: Sequence[float]) -> "Site":
        """The round is the third coordinate, or the last of fewer, as in Stim's own circuits."""
        axis = min(2, len(coordinates) - 1)
        return cls(coordinates[axis], (*coordinates[:axis], *coordinates[axis + 1 :]))


def describe(bits: Bits, sites: Mapping[int, Site]) -> str | None:
    """Such as "(2, 4) (4, 4) in round 1, (2, 4) in round 2", if all these bits have sites."""
    if not all(bit in sites for bit in bits):
        return None
    rounds = _by_round(bits, sites).items()
    return ", ".join(f"{places} in round {time:g}" for time, places in rounds)


def gather(mechanisms: Iterable[Mechanism], sites: Mapping[int, Site]) -> list[Repeat]:
    """The repeats of the mechanisms that have sites."""
    repeats = defaultdict(list)
    for mechanism in mechanisms:
        if mechanism.where is not None:
            rounds = _by_round(mechanism.bits, sites)
            start = min(rounds)
            words = [f"{places} in round t+{time - start:g}" for time, places in rounds.items()]
            words[0] = words[0].removesuffix("+0")
            repeats[", ".join(words)].append((start, mechanism))
    return [_repeat(where, sorted(members)) for where, members in repeats.items()]


def _repeat(where: str, members: list[tuple[float, Mechanism]]) -> Repeat:
    rounds, mechanisms = zip(*members, strict=True)
    bits, probabilities, errors, expected, _ = zip(*mechanisms, strict=True)
    error = float(np.linalg.norm(errors)) / len(errors)
    return Repeat(
        where, rounds, float(np.mean(probabilities)), error, float(np.mean(expected)), bits
    )


def _by_round(bits: Bits, sites: Mapping[int, Site]) -> dict[float, str]:
    places = defaultdict(list)
    for site in sorted(sites[bit] for bit in bits):
        places[site.round].append(f"({', '.join(f'{value:g}' for value in site.place)})")
    return {time: " ".join(names) for time, names in places.items()}
