"""Pulling a Pauli back through a circuit, gate by gate, as a sparse sum of Paulis."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ..simulate.operations import Operation

MAX_TERMS = 4**6
"""The most terms of one pulled-back Pauli: all of those on six qubits."""

PauliSum = dict[int, float]
"""Coefficients by key. Base-4 digit w of a key is the factor on wire w: 0 for I, or 1 + basis."""

_NEGLIGIBLE = 1e-7  # Smaller coefficients are dropped: 10^14 matches would not show them.


class TooDeep(ValueError):
    """A Pauli pulls back to more than ``MAX_TERMS`` terms."""


class HeisenbergGate:
    """One operation's action on Paulis, worked out for each Pauli when it is first met."""

    def __init__(self, operation: Operation) -> None:
        transfer = operation.as_noisy()
        self._matrix = transfer.matrix
        self._keys = [0]  # Of each Pauli on the operation's wires, in the order of the matrix.
        for wire in transfer.targets:
            self._keys = [key | digit << 2 * wire for key in self._keys for digit in range(4)]
        self.mask = self._keys[-1]
        self._images: dict[int, PauliSum] = {}

    def apply(self, terms: PauliSum) -> PauliSum:
        pulled: PauliSum = defaultdict(float)
        for key, value in terms.items():
            rest = key & ~self.mask
            for local, coefficient in self._image(key & self.mask).items():
                pulled[rest | local] += value * coefficient
        return {key: value for key, value in pulled.items() if abs(value) > _NEGLIGIBLE}

    def _image(self, key: int) -> PauliSum:
        if key not in self._images:
            row = self._matrix[self._keys.index(key)].round(12)
            self._images[key] = {self._keys[i]: float(row[i]) for i in np.flatnonzero(row)}
        return self._images[key]


def pull_back(factors: Iterable[tuple[int, int]], steps: Sequence[HeisenbergGate]) -> PauliSum:
    """A Pauli, given as ``(wire, basis)`` pairs, after these steps back in time."""
    key = sum((basis + 1) * 4**wire for wire, basis in factors)
    terms, reach = {key: 1.0}, key  # The reach has a digit on every wire that a term may touch.
    for step in steps:
        if step.mask & reach:
            terms = step.apply(terms)
            reach |= step.mask
            if len(terms) > MAX_TERMS:
                raise TooDeep(
                    f"The circuit is too deep to serve as a reference: one output depends on more "
                    f"than {MAX_TERMS:,} Paulis of the inputs. Measure it a layer or two at a "
                    "time, or compare with a simulated record."
                )
    return terms


def factors_of(key: int) -> Iterator[tuple[int, int]]:
    """A key's ``(wire, basis)`` pairs."""
    while key:
        wire = (key.bit_length() - 1) // 2
        digit, key = divmod(key, 4**wire)
        yield wire, digit - 1
