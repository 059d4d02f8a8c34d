"""What the estimate needs of a target, however that is held."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from ...common.parallel import progress_bar
from ...paulis.table import PauliTable

MAX_TERMS = 4**10  # Paulis that are listed one by one: all that a state of ten qubits can hold.
LARGE_SCORE = 0.99  # The quantile of the scores' sizes that counts as large.
SEED = 0x6669_64656C  # Fixed, so that a record always gives the same result.


class Terms(NamedTuple):
    """The Paulis that a target holds, on columns numbered as its qubits, and their values."""

    paulis: PauliTable
    values: np.ndarray


class Scores(NamedTuple):
    """Each shot's own unbiased estimate of the fidelity.

    Attributes:
        values: One for each shot; NaN if the plan never draws its setting.
        slopes: For each qubit, how much of the values' sum was divided by its readout factor.
    """

    values: np.ndarray
    slopes: np.ndarray


class Spread(NamedTuple):
    """How the scores of the target itself would scatter, with perfect readout.

    Attributes:
        variance: That of one shot.
        reach: The size of a large score.
    """

    variance: float
    reach: float


class Target(Protocol):
    """A pure state. Tables of ``bases`` and ``bits`` are shots by its qubits."""

    @property
    def num_qubits(self) -> int:
        """Its width."""

    @property
    def signature(self) -> bytes:
        """The same for two targets only if ``draw`` has the same distribution."""

    @property
    def spread(self) -> Spread:
        """How its scores scatter."""

    def terms(self) -> Terms | None:
        """All its Paulis, unless there are more than ``MAX_TERMS``."""

    def draw(self, settings: int, rng: np.random.Generator) -> np.ndarray:
        """Independent settings: a Pauli drawn by its squared value, with Z in place of I."""

    def scores(self, bases: np.ndarray, bits: np.ndarray, factors: np.ndarray | None) -> Scores:
        """The scores of shots whose settings ``draw`` gave, with any readout factors undone."""


def blocks(rows: int, size: int) -> Iterator[slice]:
    """Runs of about ``size`` rows, with a progress bar if they take long."""
    size = max(size, 1)
    with progress_bar(rows, "Fidelity", " settings") as bar:
        for start in range(0, rows, size):
            yield slice(start, start + size)
            bar.update(min(size, rows - start))
