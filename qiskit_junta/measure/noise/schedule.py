"""The settings of a noise experiment, and its record."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ...common import planes
from ...data.clifford_layer import CliffordLayer
from ...data.noise_record import NoiseRecord, Rung, Shots, Twirl
from ..schedule import Chunk, Schedule, coins, thirds
from ..template import Settings
from .frames import Frames


@dataclass(frozen=True)
class NoiseSchedule(Schedule):
    """The schedule of a channel whose inputs and outputs are all of a layer's qubits.

    Under a full twirl, each qubit is prepared and measured along its axis. Otherwise a random half
    of them are *probes*, prepared and measured across it. The others are *spectators*.

    Attributes:
        blocks: The layer, as it is stored.
        rungs: The depth and twirl for each value of ``Chunk.rung``.
        direct: Whether one program simulates all rungs. Otherwise each has its own.
    """

    blocks: list[Any] = field(default_factory=list)
    rungs: list[Any] = field(default_factory=list)
    direct: bool = False

    @cached_property
    def layer(self) -> CliffordLayer:
        return CliffordLayer.from_stored(self.blocks)

    def program_of(self, chunk: Chunk) -> int:
        return 0 if self.direct else chunk.template

    def frames(self, index: int, axes: np.ndarray) -> Frames:
        """A chunk's twirls, given its axes."""
        seed = int(self._rng(3, index).integers(2**63))
        return Frames(self.layer, Rung(*self.rungs[self.chunks[index].rung]), axes, seed)

    def _draw_chunk(self, index: int, planned: np.ndarray | None) -> Settings:
        rng, chunk = self._rng(1, index), self.chunks[index]
        shape, rung = (chunk.settings, self.num_inputs), Rung(*self.rungs[chunk.rung])
        axes = thirds(rng, *shape)
        if rung.twirl == Twirl.OWN_AXES:
            axes[:] = self.layer.own_axes
        is_probe = coins(rng, *shape) * (not rung.is_full)
        prepared, bases = ((axes + is_probe * (1 + coins(rng, *shape))) % 3 for _ in range(2))
        states = 2 * prepared + coins(rng, *shape)
        return Settings(states, bases, coins(rng, *shape), self.frames(index, axes))

    def record(self, finished: Iterable[tuple[int, Settings, np.ndarray]]) -> NoiseRecord:
        parts, ladder, sizes = [], [], []
        for _, (states, bases, _, frames), bits in finished:
            assert frames is not None
            count, shots, width = bits.shape
            tables = (frames.axes, states >> 1, bases, states & 1)
            repeated = [table.repeat(shots, axis=0) for table in tables]
            each = Shots._make([*repeated, bits.reshape(-1, width)])
            parts.append((each.packed(), count * shots))
            ladder.append(np.tile(frames.rung, (count * shots, 1)))
            sizes += [shots] * count
        record = NoiseRecord.from_planes(
            planes.concatenate(parts),
            sum(sizes),
            groups=np.repeat(np.arange(len(sizes)), sizes) if max(sizes) > 1 else None,
            provenance=self.provenance,
        )
        return record.of_layer(self.layer, np.vstack(ladder))
