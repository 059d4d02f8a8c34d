"""Stabilizer states as targets.

A stabilizer is held as i^phase X^x Z^z, for rows of flags x and z.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...common.randomness import fixed_rng
from ...kernels.gf2 import row_reduce, to_words
from ...paulis.table import NO_COLUMN, PauliTable, X, Y, Z
from .base import MAX_TERMS, Scores, Spread, Terms, blocks
from .stabilizer_kernels import Generators, score_shots

_BLOCK_CELLS = 2**20  # Of a table that is drawn or scored at once, between checks for Ctrl-C.
_DRAWS = 16  # Stabilizers averaged for a calibrated shot, which leaves 1/16 of their scatter.


@dataclass(frozen=True, eq=False)
class StabilizerTarget:
    """Generators in reduced row echelon form, so that those with no X or Y come last."""

    x: np.ndarray
    z: np.ndarray
    phases: np.ndarray

    spread = Spread(variance=0.0, reach=1.0)

    @classmethod
    def from_generators(cls, x: np.ndarray, z: np.ndarray, negative: np.ndarray) -> Self:
        """From any generators: Hermitian Paulis, and whether each has a minus sign.

        A product's phase is the sum of its factors', plus 2 for each Z that has to pass an X.
        """
        phases = 2 * negative + (x & z).sum(axis=1)  # Y = i X Z.
        pivots, members = row_reduce(to_words(np.hstack([x, z])))
        members = members[pivots.argsort()]
        crossings = np.triu(_times(z, x.T), 1)
        passes = (_times(members, crossings) & members).sum(axis=1)
        return cls(_times(members, x), _times(members, z), (members @ phases + 2 * passes) % 4)

    @property
    def num_qubits(self) -> int:
        return len(self.x)

    @property
    def signature(self) -> bytes:
        return np.packbits([self.x, self.z]).tobytes()

    def terms(self) -> Terms | None:
        if 2**self.num_qubits > MAX_TERMS:
            return None
        x, z = np.zeros((2, 1, self.num_qubits), bool)
        phases = np.zeros(1, int)
        for next_x, next_z, next_phase in zip(self.x, self.z, self.phases, strict=True):
            phases = np.append(phases, phases + next_phase + 2 * (z & next_x).sum(axis=1))
            x, z = np.vstack([x, x ^ next_x]), np.vstack([z, z ^ next_z])
        columns = np.where(x | z, np.arange(self.num_qubits, dtype=np.int16), NO_COLUMN)
        signs = 1.0 - (phases - (x & z).sum(axis=1)) % 4
        return Terms(PauliTable.from_columns(columns, _bases(x, z)), signs)

    def draw(self, settings: int, rng: np.random.Generator) -> np.ndarray:
        generators = np.hstack([self.x, self.z]).astype(np.float32)
        bases = np.empty((settings, self.num_qubits), np.uint8)
        for rows in blocks(settings, _BLOCK_CELLS // self.num_qubits):
            chosen = rng.integers(2, size=bases[rows].shape, dtype=np.uint8)
            x, z = np.hsplit(_times(chosen, generators), 2)
            bases[rows] = _bases(x, z)
        return bases

    def scores(self, bases: np.ndarray, bits: np.ndarray, factors: np.ndarray | None) -> Scores:
        has_x = self.x.any(axis=1)
        generators = Generators(
            to_words(self.x), to_words(self.z), self.phases, self.x[has_x].argmax(axis=1)
        )
        off_z, in_y, ones = to_words(bases != Z), to_words(bases == Y), to_words(bits)
        order = np.lexsort(off_z.T)  # Shots with Z on the same qubits share most of the work.
        values, slopes = np.empty(len(bases)), np.zeros(self.num_qubits)
        gains, draws = (np.empty(0), 0) if factors is None else (1 / factors, _DRAWS)
        rng = fixed_rng("stabilizers")
        for rows in blocks(len(bases), _BLOCK_CELLS // self.num_qubits):
            shots = order[rows]
            values[shots] = score_shots(
                generators, off_z[shots], in_y[shots], ones[shots], gains, draws, rng, slopes
            )
        return Scores(values, slopes)


def _bases(x: np.ndarray, z: np.ndarray) -> np.ndarray:
    """The bases that measure Paulis, with Z for an identity."""
    return np.where(x, np.where(z, np.uint8(Y), np.uint8(X)), np.uint8(Z))


def _times(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The product of two tables of flags over GF(2). Floats are exact here, and use BLAS."""
    return (np.asarray(left, np.float32) @ np.asarray(right, np.float32)).astype(np.int16) % 2 == 1
