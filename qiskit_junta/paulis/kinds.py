"""The three kinds of problem: states, distributions and channels."""

import math
from dataclasses import dataclass

import numpy as np

from ..data.record import Record
from .table import BITS, QUBITS, Alphabet, alphabet_of
from .transforms import nearest_channel, nearest_distribution, nearest_state


@dataclass(frozen=True)
class Kind:
    """What is being learned. Its models are vectors of values, indexed as in ``transforms``.

    Attributes:
        noun: "state", "distribution" or "channel".
        unit: What the search chooses among.
        metric: The distance that bounds are stated in.
        alphabet: What a factor of a term can be.
        num_outputs: A channel's outputs, which are the lowest digits of an index.
    """

    noun: str
    unit: str
    metric: str
    alphabet: Alphabet
    num_outputs: int = 0

    @property
    def max_dense(self) -> int:
        """The most qubits, bits or inputs of a dense model."""
        return self.alphabet.max_dense - self.num_outputs

    @property
    def max_distance(self) -> float:
        """No two models are further apart.

        A Choi state's values have squares that sum to at most 4^outputs, and no two states'
        values have a negative product.
        """
        return math.sqrt(2) * 2**self.num_outputs if self.num_outputs else 1.0

    def in_metric(self, distance: float) -> float:
        """From the distance D. Trace distance and total variation are at most half of it."""
        return distance if self.num_outputs else distance / 2

    def free_terms(self, size: int) -> np.ndarray:
        """Which values are unknown: all but the identity, and for a channel those on an output."""
        index = np.arange(size)
        return (index % 4**self.num_outputs if self.num_outputs else index) > 0

    def project(self, values: np.ndarray) -> np.ndarray:
        """The nearest valid model."""
        if self.alphabet is BITS:
            return nearest_distribution(values)
        if self.num_outputs:
            return nearest_channel(values, self.num_outputs)
        return nearest_state(values)


STATE = Kind("state", "qubit", "trace distance", QUBITS)
DISTRIBUTION = Kind("distribution", "bit", "total variation", BITS)


def channel_kind(num_outputs: int) -> Kind:
    """Channels with this many outputs, learned as their Choi states."""
    return Kind("channel", "input", "D", QUBITS, num_outputs)


def kind_of(record: Record) -> Kind:
    """What a record was measured from."""
    if record.num_inputs:
        return channel_kind(record.num_qubits - record.num_inputs)
    return DISTRIBUTION if alphabet_of(record) is BITS else STATE
