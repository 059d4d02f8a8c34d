"""What the sampler needs of a route."""

from collections.abc import Callable, Iterator
from typing import Protocol

import numpy as np

Jobs = Iterator[Callable[[], int]]


class Route(Protocol):
    """A part that has been simulated. Making one raises ``Declined`` if the part does not suit it.

    Attributes:
        method: Its name in a record's provenance.
        legs: The part's inputs (as ~wire) and outputs, in the order of the rows of ``branches``.
        nbytes: The memory that it holds.
    """

    method: str
    legs: list[int]
    nbytes: int

    def jobs(self, branches: np.ndarray, seed: np.uint64) -> Jobs:
        """Short, independent calls that together draw every outcome. Each says for how many shots.

        ``branches[leg, shot]`` holds twice the leg's setting (see ``ends``), and the calls add the
        outcome to it. The outcomes depend on the seed alone, not on the order of the calls.
        """
