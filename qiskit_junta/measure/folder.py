"""A run's folder (see docs/hardware.md). Every file in it is written whole or not at all."""

import contextlib
import io
import itertools
import json
import os
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from qiskit.circuit import QuantumCircuit

from ..common.atomic import PathLike, atomic_write, sync_directory
from ..data.clifford_layer import CliffordLayer
from ..io.qpy import load_qpy
from ..simulate import Task
from . import version1
from .devices.base import Program, circuit_of
from .noise.schedule import NoiseSchedule
from .schedule import Chunk, Schedule
from .storing import from_qpy, to_qpy
from .template import Settings

VERSION = 3
_MANIFEST, _CIRCUITS = "run.json", "run.circuits.qpy"


class Damaged(ValueError):
    """A file of a run cannot be read."""


@dataclass(frozen=True)
class Manifest:
    """The content of ``run.json``. Version 1 lacks the fields that have defaults.

    Attributes:
        device: The identity of the device. It and the next five are as in ``Device``.
        tasks: For each stored circuit, the rest of its ``Task``, or ``None`` for a template.
        checksums: The CRC-32 of each chunk's settings.
    """

    version: int
    id: str
    fingerprint: str
    schedule: Schedule
    device: str
    alias: str | None
    options: dict[str, Any] | None
    queued: bool
    simulator: bool = False
    opened_with: dict[str, Any] = field(default_factory=dict)
    tasks: list[dict[str, Any] | None] = field(default_factory=list)
    checksums: list[int] = field(default_factory=list)
    circuits_checksum: int | None = None


@dataclass(frozen=True)
class Attempt:
    """One try at a chunk, which is at most one job.

    Attributes:
        attempt: Its number, which is part of the job's tag.
        sent: How often sending began. It is on disk before the service hears of the job.
        instance: The IBM instance to which it was sent.
    """

    attempt: int = 0
    sent: int = 0
    instance: str | None = None
    id: str | None = None
    cancelled: bool = False
    qpu_seconds: float | None = None


class Folder:
    """The files of one run. Hold ``lock`` from reading a chunk's state until changing it.

    In a read-only folder, what would be written is kept in memory.
    """

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path).absolute()
        self.read_only = self.holds_run() and not os.access(self.path, os.W_OK)
        self.lock = contextlib.nullcontext() if self.read_only else FileLock(self.path / "run.lock")
        self._in_memory: dict[str, bytes] = {}

    def holds_run(self) -> bool:
        return (self.path / _MANIFEST).exists()

    def create(
        self, manifest: Manifest, programs: list[Program], settings: Iterable[Settings]
    ) -> None:
        """Store a new run. ``run.json`` comes last: until it is there, nothing is submitted."""
        if any(self.path.glob("chunk-*.job.json")) or any(self.path.glob("chunk-*.result.npz")):
            raise ValueError(f"{self.path} holds part of another run. Choose another run_dir.")
        circuits = to_qpy([circuit_of(program) for program in programs])
        checksums = []
        for index, chunk in enumerate(settings):
            arrays = {"states": chunk.states, "readout": 2 * chunk.bases + chunk.flips}
            if chunk.frames is not None:
                arrays["axes"] = chunk.frames.axes
            self._write(_name(index, "settings.npz"), _archive(**arrays))
            checksums.append(_checksum(chunk))
        self._write(_CIRCUITS, circuits)
        sync_directory(self.path.parent)
        manifest = replace(
            manifest,
            tasks=[_wires(program) for program in programs],
            checksums=checksums,
            circuits_checksum=zlib.crc32(circuits),
        )
        self._write(_MANIFEST, json.dumps(asdict(manifest)).encode())

    @cached_property
    def manifest(self) -> Manifest:
        if not self.holds_run():
            raise ValueError(f"{self.path} holds no run: it has no {_MANIFEST}.")
        with self._reading(_MANIFEST) as content:
            stored = json.loads(content)
            if stored["version"] in range(1, VERSION + 1):
                schedule = stored["schedule"]
                schedule["chunks"] = tuple(Chunk(*chunk) for chunk in schedule["chunks"])
                stored.setdefault("simulator", bool(stored["alias"]) and not stored["queued"])
                kind = NoiseSchedule if schedule["kind"] == "noise" else Schedule
                return Manifest(**stored | {"schedule": kind(**schedule)})
        raise ValueError(
            f"{self.path / _MANIFEST} has format version {stored['version']}, but this release "
            f"reads versions up to {VERSION}. Upgrade qiskit-junta."
        )

    def programs(self) -> list[Program]:
        """What the run's chunks run, and then what its calibration runs."""
        manifest = self.manifest
        with self._reading(_CIRCUITS) as content:
            if manifest.version == 1:
                return [version1.program(circuit) for circuit in load_qpy(content)]
            if zlib.crc32(content) != manifest.circuits_checksum:
                raise ValueError("its checksum has changed")
            stored = zip(from_qpy(content), manifest.tasks, strict=True)
            return [
                circuit if wires is None else _task(circuit, wires) for circuit, wires in stored
            ]

    def settings(self, index: int) -> Settings:
        """A chunk's settings. Damaged ones are drawn again, if the seed alone gives the same."""
        name, schedule, frames = _name(index, "settings.npz"), self.manifest.schedule, None
        try:
            states, readout = self._arrays(name, "states", "readout")
            if isinstance(schedule, NoiseSchedule):
                frames = schedule.frames(index, *self._arrays(name, "axes"))
        except Damaged:
            drawn = next(itertools.islice(schedule.draw(None), index, None))
            if self.manifest.checksums[index : index + 1] != [_checksum(drawn)]:
                raise
            return drawn
        return Settings(states, readout >> 1, readout & 1, frames)

    def attempts(self, index: int) -> list[Attempt]:
        """Every try at a chunk, the current one last."""
        name = _name(index, "job.json")
        if not self._exists(name):
            return [Attempt()]
        with self._reading(name) as content:
            current = json.loads(content)
            return [Attempt(**fields) for fields in (*current.pop("earlier", ()), current)]

    def set_attempts(self, index: int, attempts: list[Attempt]) -> None:
        *earlier, current = map(asdict, attempts)
        self._write(_name(index, "job.json"), json.dumps(current | {"earlier": earlier}).encode())

    def has_bits(self, index: int) -> bool:
        """Whether a result was stored, be it damaged or not."""
        return self._exists(_name(index, "result.npz"))

    def bits(self, index: int) -> np.ndarray:
        [packed] = self._arrays(_name(index, "result.npz"), "bits")
        measured = self.manifest.schedule.num_measured
        return np.unpackbits(packed, axis=-1, count=measured, bitorder="little")

    def set_bits(self, index: int, bits: np.ndarray) -> None:
        packed = np.packbits(bits, axis=-1, bitorder="little")
        self._write(_name(index, "result.npz"), _archive(bits=packed))

    def set_aside_bits(self, index: int) -> None:
        """Move a damaged result out of the way."""
        (self.path / _name(index, "result.npz")).replace(self.path / _name(index, "damaged.npz"))

    def _exists(self, name: str) -> bool:
        return name in self._in_memory or (self.path / name).exists()

    def _write(self, name: str, content: bytes) -> None:
        if self.read_only:
            self._in_memory[name] = content
            return
        with atomic_write(self.path / name) as file:
            file.write(content)

    def _arrays(self, name: str, *keys: str) -> list[np.ndarray]:
        with self._reading(name) as content, np.load(io.BytesIO(content)) as archive:
            return [archive[key] for key in keys]

    @contextlib.contextmanager
    def _reading(self, name: str) -> Iterator[bytes]:
        path = self.path / name
        try:
            yield self._in_memory[name] if name in self._in_memory else path.read_bytes()
        except PermissionError:  # The file may well be sound.
            raise
        except Exception as error:  # The readers of zip, NumPy, JSON and QPY share no other class.
            raise Damaged(f"{path} is missing, damaged or not part of a run: {error}") from error


def _name(index: int, suffix: str) -> str:
    return f"chunk-{index:05}.{suffix}"


def _archive(**arrays: Any) -> bytes:
    file = io.BytesIO()
    np.savez(file, **arrays)
    return file.getvalue()


def _checksum(settings: Settings) -> int:
    return zlib.crc32(
        b"".join(table.tobytes() for table in (settings.states, settings.bases, settings.flips))
    )


def _wires(program: Program) -> dict[str, Any] | None:
    if not isinstance(program, Task):
        return None
    wires = {"prepared": program.prepared, "measured": program.measured, "mixed": program.mixed}
    return wires | {"bell": program.bell, "layer": program.layer and program.layer.to_stored()}


def _task(circuit: QuantumCircuit, wires: dict[str, Any]) -> Task:
    task, layer = Task(circuit, **wires), wires.get("layer")
    return task if layer is None else replace(task, layer=CliffordLayer.from_stored(layer))
