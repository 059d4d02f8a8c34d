"""Whether the fitted model explains the shots."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ...common.randomness import fixed_rng
from ...io.results import Stored
from ...stats.tails import tail_exponent
from .sets import Bits

SHOTS = 20_000
"""How many measured shots, and as many of the model's, the check compares."""

_TOLERANCE = 0.05  # The share of the shots that a model may misplace, and still explain them.


@dataclass(frozen=True, eq=False)
class Check(Stored):
    """What speaks against a model.

    Attributes:
        frequent: The bits whose flips are not rare.
        impossible: Sets of bits whose table no independent mechanisms give.
        measured: In a sample of the shots, how many have 0, 1, 2, ... ones. The fit sees only a few
            bits at a time, so it never saw this.
        modelled: The same, for shots drawn from the model.
        delta: The chance that a right model is said not to explain the shots.
    """

    frequent: tuple[int, ...]
    impossible: tuple[Bits, ...]
    measured: np.ndarray
    modelled: np.ndarray
    delta: float

    stored_fields = ("frequent", "impossible", "measured", "modelled", "delta")

    @property
    def distance(self) -> float:
        """Kolmogorov and Smirnov's, between the two numbers of ones."""
        gaps = self.measured / self.measured.sum() - self.modelled / self.modelled.sum()
        return float(abs(gaps.cumsum()).max())

    @property
    def bursts(self) -> int:
        """How many of the measured shots have more ones than any of the model's."""
        return int(self.measured[np.flatnonzero(self.modelled)[-1] + 1 :].sum())

    @property
    def counts_agree(self) -> bool:
        """Whether the distance may be within the tolerance, and the bursts may be chance.

        The first is by the DKW inequality. For the second, if both samples came from one
        distribution, each next busiest shot would be a measured one with at most their share.
        """
        sizes, exponent = (
            (self.measured.sum(), self.modelled.sum()),
            tail_exponent(2, self.delta / 2),
        )
        noise = sum(math.sqrt(exponent / (2 * size)) for size in sizes)
        chance = (sizes[0] / sum(sizes)) ** self.bursts
        return bool(self.distance <= _TOLERANCE + noise and chance > self.delta / 2)


def simulated_flips(sets: Sequence[Bits], rates: np.ndarray, num_bits: int) -> np.ndarray:
    """The number of ones in each of ``SHOTS`` shots of a model.

    A Poisson count of mean rate / 2 is odd with just the mechanism's chance.
    """
    rng = fixed_rng("mechanisms")
    mechanisms = np.repeat(np.arange(len(sets)), rng.poisson(SHOTS * rates / 2))
    shots = rng.integers(SHOTS, size=len(mechanisms))
    events = sparse.csr_array(
        (np.ones(len(shots), np.int8), (shots, mechanisms)), (SHOTS, len(sets))
    )
    bits = np.array([bit for bits in sets for bit in bits], np.int32)
    starts = np.cumsum([0, *map(len, sets)])
    flips = events @ sparse.csr_array(
        (np.ones(len(bits), np.int8), bits, starts), (len(sets), num_bits)
    )
    flips.data %= 2
    return flips.sum(axis=1)
