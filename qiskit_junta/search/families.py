"""Families of Paulis that one sweep covers, what each costs, and their order by rising weight."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from ..data.record import Record
from ..paulis.table import BITS, Alphabet, alphabet_of
from ..tally.readout import readout

MINUTE = 3e12
"""Operations (popcounts of one word) that two cores with AVX-512 do in about a minute."""

# The kernels' costs in those operations, as measured. They decide how far a search goes.
_PARITY_OVERHEAD = 30
_PARITY_HEAD, _PARITY_HEAD_WORD = 5e3, 20
_PAIR_WORD, _PAIR_OVERHEAD = 13, 500  # For the nine Paulis on a pair of columns.
_MOVE_WORD, _MOVE_OVERHEAD = 300, 1000  # For compacting one column.
_PAULI_HEAD = 1e4
_COUNTLESS = 1e100  # Beyond this many Paulis, floats would overflow.


class Part(NamedTuple):
    """So many factors, anywhere among these columns."""

    columns: Sequence[int]
    num_factors: int


@dataclass(frozen=True)
class Family:
    """The Paulis with a given number of factors in each of some disjoint sets of columns."""

    parts: tuple[Part, ...]
    alphabet: Alphabet

    @property
    def weight(self) -> int:
        """The number of factors in each Pauli."""
        return sum(part.num_factors for part in self.parts)

    @property
    def size(self) -> int:
        """The number of Paulis."""
        supports = math.prod(math.comb(len(columns), count) for columns, count in self.parts)
        return supports * self.alphabet.num_bases**self.weight

    def work(self, shots: int) -> float:
        """About how many operations a sweep over this many shots takes."""
        if not 0 < self.size < _COUNTLESS:
            return math.inf if self.size else 0
        words = shots / 64
        if self.alphabet is BITS:
            work = self.size * (words + _PARITY_OVERHEAD)
            for _, heads, _ in self._heads():
                work += heads * (_PARITY_HEAD + _PARITY_HEAD_WORD * words)
            return work
        compacted = 3 ** max(self.weight - 2, 0)  # Each factor of a head keeps 1 shot in 3.
        work = self.size * (_PAIR_WORD * words / compacted + _PAIR_OVERHEAD) / 9
        for length, heads, moved in self._heads():
            overhead = 3**length * (_MOVE_OVERHEAD * moved + _PAULI_HEAD)
            work += heads * (_MOVE_WORD * moved * words + overhead)
        return work

    def _heads(self) -> Iterator[tuple[int, int, float]]:
        """A head is the start of a Pauli, short of its last two factors.

        For each length of head: that length, the number of supports, and the mean number of
        columns that come after one.
        """
        parts = [(len(columns), count) for columns, count in self.parts if count]
        later, earlier_supports, length = sum(size for size, _ in parts), 1, 0
        for size, count in parts:
            later -= size
            for placed in range(1, min(count, self.weight - 2 - length) + 1):
                supports = earlier_supports * math.comb(size - count + placed, placed)
                yield length + placed, supports, later + size / (placed + 1)
            earlier_supports *= math.comb(size, count)
            length += count


class Stage(NamedTuple):
    """How many factors lie on a channel's outputs, on columns already found, and on others."""

    outputs: int
    inside: int
    outside: int


@dataclass(frozen=True)
class Space:
    """Where to look for terms.

    Attributes:
        candidates: The columns that may turn out to matter.
        outputs: A channel's output columns. They are given, and every term touches one.
        alphabet: What a factor can be.
    """

    candidates: Sequence[int]
    outputs: Sequence[int]
    alphabet: Alphabet

    @classmethod
    def of(cls, record: Record) -> Self:
        """All live qubits or bits of a record; for a channel, its inputs beside its outputs."""
        live, split = readout(record).live, record.num_inputs or record.num_qubits
        candidates = [column for column in live if column < split]
        return cls(candidates, live[len(candidates) :], alphabet_of(record))

    @property
    def output_counts(self) -> Sequence[int]:
        """How many outputs a term may touch."""
        return range(1, len(self.outputs) + 1) if self.outputs else [0]

    def without(self, found: Iterable[int]) -> list[int]:
        """The other candidates."""
        return sorted(set(self.candidates) - set(found))

    def family(self, stage: Stage, found: Sequence[int] = ()) -> Family:
        """A stage's Paulis. With no factor inside it covers all candidates, found or not."""
        others = self.without(found) if stage.inside else self.candidates
        parts = map(Part, (self.outputs, found, others), stage)
        return Family(tuple(parts), self.alphabet)

    def rising(self, max_weight: int, *, start: int = 1) -> Iterator[Stage]:
        """All terms by rising weight, which counts the factors on candidates."""
        for weight in range(start, min(max_weight, len(self.candidates)) + 1):
            for count in self.output_counts:
                yield Stage(count, 0, weight)


def check_work(families: Iterable[Family], shots: int, max_work: float) -> None:
    """Refuse a scan that is past the limit."""
    work = 0.0
    for family in families:
        work += family.work(shots)
        if work > max_work:
            raise ValueError(
                f"Scanning up to weight {family.weight} takes {work:.2g} operations (about "
                f"{work / MINUTE:.2g} minutes on two cores), above the limit of {max_work:.2g}. "
                "Lower the weight, or raise max_work."
            )
