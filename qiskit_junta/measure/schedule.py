"""How a run is cut into chunks, how their settings are drawn, and how they become a record."""

import itertools
import operator
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from ..common import planes
from ..data.calibration import Calibration
from ..data.record import Record
from ..data.records import BellPairs, ChannelShadow, Shadow
from .plan import Plan, draw_channel_bases
from .template import Settings

_RECORDS: dict[str, type[Record]] = {"state": Shadow, "channel": ChannelShadow, "pairs": BellPairs}
_Y, _Z = 1, 2  # bases
# Every string of eight base-3 digits, one digit a byte.
_OCTETS = np.indices((3,) * 8, np.uint8).reshape(8, -1).T.copy().view(np.uint64).ravel()


class Chunk(NamedTuple):
    """The work of one job. ``rung`` says which depth of a repeated layer it runs."""

    settings: int
    shots: int
    calibration: bool = False
    rung: int = 0

    @property
    def template(self) -> int:
        """The place of its circuit among the run's. Rungs have no calibration."""
        return self.rung + self.calibration


@dataclass(frozen=True)
class Schedule:
    """Everything about a run but its circuits and backend, as plain JSON data.

    Attributes:
        kind: ``"state"``, ``"channel"``, ``"pairs"`` or ``"noise"``.
        qubits: The record's labels, a channel's inputs first.
        frozen: Whether a setting holds a random choice besides the bases, which its shots share.
    """

    kind: str
    qubits: tuple[int, ...]
    num_inputs: int
    num_mixed: int
    twirl: bool
    frozen: bool
    seed: int
    chunks: tuple[Chunk, ...] = ()
    provenance: dict[str, Any] = field(default_factory=dict)

    @property
    def num_measured(self) -> int:
        return (len(self.qubits) - self.num_inputs) * (2 if self.kind == "pairs" else 1)

    def program_of(self, chunk: Chunk) -> int:
        """The place of what a chunk runs among the run's programs."""
        return chunk.template

    def outcome_rng(self, index: int) -> np.random.Generator:
        """The simulator's randomness for a chunk, unrelated to any other chunk's or seed's."""
        return self._rng(2, index)

    def _rng(self, *key: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=key))

    def calibration_rounds(self) -> list[list[int]]:
        """The chunks of each round of calibration: those that follow one another."""
        runs = itertools.groupby(range(len(self.chunks)), lambda i: self.chunks[i].calibration)
        return [list(indices) for is_calibration, indices in runs if is_calibration]

    def draw(self, plan: Plan | None) -> Iterator[Settings]:
        """Each chunk's settings in turn."""
        planned = None
        if plan is not None:  # A plan lays out all settings together.
            total = sum(chunk.settings for chunk in self.chunks if not chunk.calibration)
            inputs, outputs = self.qubits[: self.num_inputs], self.qubits[self.num_inputs :]
            planned = draw_channel_bases(plan, total, inputs, outputs, self._rng(0))
        calibrated = 0
        for index, chunk in enumerate(self.chunks):
            if chunk.calibration:
                rows = range(calibrated, calibrated + chunk.settings)
                calibrated = rows.stop
                yield calibration_settings(rows, self.num_measured)
            elif planned is None:
                yield self._draw_chunk(index, None)
            else:
                bases, planned = np.vsplit(planned, [chunk.settings])
                yield self._draw_chunk(index, bases)

    def _draw_chunk(self, index: int, planned: np.ndarray | None) -> Settings:
        rng, count = self._rng(1, index), self.chunks[index].settings
        inputs, outputs = (count, self.num_inputs), (count, self.num_measured)
        if planned is not None:
            bases = planned[:, self.num_inputs :]
        elif self.kind == "pairs":
            bases = np.full(outputs, _Z, np.uint8)
        else:
            bases = thirds(rng, *outputs)
        states = 2 * _Z + coins(rng, count, self.num_mixed)
        if self.num_inputs:
            prepared = thirds(rng, *inputs) if planned is None else planned[:, : self.num_inputs]
            states = np.hstack([2 * prepared + coins(rng, *inputs), states])
        flips = coins(rng, *outputs) if self.twirl else np.zeros(outputs, np.uint8)
        return Settings(states, bases, flips)

    def record(self, finished: Iterable[tuple[int, Settings, np.ndarray]]) -> Record:
        """The record of some chunks, each given as its index, its settings and its outcomes."""
        parts, twirls, group_sizes = [], [], []
        calibrations: dict[int, Calibration] = {}
        for index, settings, bits in finished:
            count, shots, _ = bits.shape
            bits = bits.reshape(count * shots, -1)
            if self.chunks[index].calibration:
                calibrations[index] = self._calibration(bits)
            else:
                parts.append((self._pack(settings, bits, shots), len(bits)))
                group_sizes.append((count, shots))
                if (
                    shots > 1
                    and self.provenance.get("shared") == ["twirl"]
                    and self.kind == "state"
                ):
                    masks = planes.pack_repeated([(settings.flips, 1)], np.full(count, shots))
                    twirls.append((masks, len(bits)))
        counts, sizes = np.array(group_sizes).T
        groups = None
        if self.frozen and sizes.max() > 1:
            groups = np.repeat(np.arange(counts.sum()), np.repeat(sizes, counts))
        rounds = [
            reduce(operator.add, (calibrations[index] for index in indices))
            for indices in self.calibration_rounds()
            if calibrations.keys() >= set(indices)
        ]
        return _RECORDS[self.kind].from_planes(
            planes.concatenate(parts),
            sum(rows for _, rows in parts),
            qubits=self.qubits,
            num_inputs=self.num_inputs,
            groups=groups,
            calibration=Calibration.from_rounds(rounds) if rounds else None,
            provenance=self.provenance,
            twirls=planes.concatenate(twirls) if len(twirls) == len(parts) else None,
        )

    def _calibration(self, bits: np.ndarray) -> Calibration:
        stated = 0 if self.provenance.get("exact_start") else None
        return Calibration(tuple(bits.sum(axis=0, dtype=int)), len(bits), preparation_error=stated)

    def _pack(self, settings: Settings, bits: np.ndarray, shots: int) -> np.ndarray:
        if self.kind == "pairs":
            return planes.pack(*((copy, 1) for copy in np.hsplit(bits, 2)))
        bases = settings.bases
        if self.num_inputs:
            # An input's partner in the Choi state holds the transposed eigenstate: Y's sign flips.
            codes = settings.states[:, : self.num_inputs]
            prepared, signs = codes >> 1, codes & 1
            bases = np.hstack([prepared, bases])
            bits = np.hstack([np.repeat(signs ^ (prepared == _Y), shots, axis=0), bits])
        if shots > 1:
            bases = np.repeat(bases, shots, axis=0)
        return planes.pack((bases, 0), (bases, 1), (bits, 1))


def split(whole: Chunk, most: int) -> list[Chunk]:
    """The fewest chunks of at most ``most`` settings, as even as can be."""
    count = -(-whole.settings // most)
    return [whole._replace(settings=(whole.settings + i) // count) for i in reversed(range(count))]


def calibration_chunk(shots: int, qubits: int, most_shots: int) -> Chunk:
    """At least this many shots, in whole periods of ``calibration_settings``."""
    period = 2 << (qubits - 1).bit_length()
    settings = period * -(-shots // (period * most_shots))
    return Chunk(settings, -(-shots // settings), calibration=True)


def calibration_settings(rows: range, qubits: int) -> Settings:
    """Z on the all-zero state, with the twirl taken from the columns of a Hadamard matrix.

    Every qubit, pair and triple then sees each pattern of flips equally often, as under a random
    twirl. But nothing is random, so the many shots of one setting are independent.
    """
    masks = 2 * np.arange(qubits, dtype=np.uint32) + 1
    flips = np.bitwise_count(np.array(rows, np.uint32)[:, None] & masks) & 1
    return Settings(np.zeros((len(rows), 0), np.uint8), np.full_like(flips, _Z), flips)


def coins(rng: np.random.Generator, rows: int, columns: int) -> np.ndarray:
    """Fair bits, eight from each random byte."""
    octets = np.frombuffer(rng.bytes(-(-rows * columns // 8)), np.uint8)
    return np.unpackbits(octets, count=rows * columns).reshape(rows, columns)


def thirds(rng: np.random.Generator, rows: int, columns: int) -> np.ndarray:
    """Uniform choices of 0, 1 or 2, eight from each random number."""
    draws = rng.integers(len(_OCTETS), size=-(-rows * columns // 8), dtype=np.uint32)
    return _OCTETS.take(draws).view(np.uint8)[: rows * columns].reshape(rows, columns)
