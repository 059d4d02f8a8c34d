"""Stabilizer states as targets.

A stabilizer is held as i^phase X^x Z^z, for rows of flags x and z.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...paulis.table import NO_COLUMN, PauliTable, X, Y, Z
from .base import MAX_TERMS, SEED, Scores, Spread, Terms, blocks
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
        """From any generators: Hermitian Paulis, and whether each has a minus sign."""
        width = len(x)
        phases = 2 * negative + (x & z).sum(axis=1)  # Y = i X Z.
        table, done = np.hstack([x, z]), 0
        for column in range(2 * width):
            if not table[done:, column].any():
                continue
            pair = [done, done + int(table[done:, column].argmax())]
            table[pair], phases[pair] = table[pair[::-1]], phases[pair[::-1]]
            others = np.setdiff1d(np.flatnonzero(table[:, column]), done)
            crossings = (table[others, width:] & table[done, :width]).sum(axis=1)
            phases[others] += phases[done] + 2 * crossings
            phases %= 4
            table[others] ^= table[done]
            done += 1
        return cls(table[:, :width], table[:, width:], phases)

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
            x, z = np.hsplit((chosen @ generators).astype(np.int16) % 2 == 1, 2)
            bases[rows] = _bases(x, z)
        return bases

    def scores(self, bases: np.ndarray, bits: np.ndarray, factors: np.ndarray | None) -> Scores:
        has_x = self.x.any(axis=1)
        generators = Generators(
            _words(self.x), _words(self.z), self.phases, self.x[has_x].argmax(axis=1)
        )
        off_z, in_y, ones = _words(bases != Z), _words(bases == Y), _words(bits)
        order = np.lexsort(off_z.T)  # Shots with Z on the same qubits share most of the work.
        values, slopes = np.empty(len(bases)), np.zeros(self.num_qubits)
        gains, draws = (np.empty(0), 0) if factors is None else (1 / factors, _DRAWS)
        rng = np.random.default_rng(SEED)
        for rows in blocks(len(bases), _BLOCK_CELLS // self.num_qubits):
            shots = order[rows]
            values[shots] = score_shots(
                generators, off_z[shots], in_y[shots], ones[shots], gains, draws, rng, slopes
            )
        return Scores(values, slopes)


def _bases(x: np.ndarray, z: np.ndarray) -> np.ndarray:
    """The bases that measure Paulis, with Z for an identity."""
    return np.where(x, np.where(z, np.uint8(Y), np.uint8(X)), np.uint8(Z))


def _words(flags: np.ndarray) -> np.ndarray:
    """Each row as ``uint64`` words, with column 0 in the lowest bit."""
    octets = np.packbits(np.ascontiguousarray(flags), axis=1, bitorder="little")
    return np.pad(octets, [(0, 0), (0, -octets.shape[1] % 8)]).view(np.uint64)
