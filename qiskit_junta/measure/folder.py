"""A run's folder (see docs/hardware.md). Every file in it is written whole or not at all."""

import json
import struct
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from qiskit import qpy
from qiskit.circuit import QuantumCircuit
from qiskit.exceptions import QiskitError

from ..common.atomic import PathLike, atomic_write
from .compiling import inline_custom
from .schedule import Chunk, Schedule
from .template import Settings

VERSION = 1


class Folder:
    """The files of one run. Hold ``lock`` from reading a chunk's state until changing it."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path).absolute()
        self.lock = FileLock(self.path / "run.lock")

    def holds_run(self) -> bool:
        return (self.path / "run.json").exists()

    def create(
        self,
        header: dict[str, Any],
        schedule: Schedule,
        circuits: list[QuantumCircuit],
        settings: Iterable[Settings],
    ) -> None:
        """Store a new run. ``run.json`` comes last: until it is there, nothing is submitted."""
        if any(self.path.glob("chunk-*.job.json")) or any(self.path.glob("chunk-*.result.npz")):
            raise ValueError(f"{self.path} holds part of another run. Choose another run_dir.")
        for index, chunk in enumerate(settings):
            with atomic_write(self._file(index, "settings.npz")) as file:
                states, bases, flips = chunk
                np.savez(file, states=states, readout=2 * bases + flips)
        with atomic_write(self.path / "run.circuits.qpy") as file:
            qpy.dump(circuits, file)
        manifest = {"version": VERSION, **header, "schedule": asdict(schedule)}
        _write_json(self.path / "run.json", manifest)

    def manifest(self) -> tuple[dict[str, Any], Schedule]:
        """The header and the schedule that ``create`` stored."""
        if not self.holds_run():
            raise ValueError(f"{self.path} holds no run: it has no run.json.")
        with _reading(self.path / "run.json") as path:
            stored = json.loads(path.read_bytes())
            if stored["version"] == VERSION:
                fields = stored["schedule"]
                fields["chunks"] = tuple(Chunk(*chunk) for chunk in fields["chunks"])
                header = ("id", "fingerprint", "device", "alias", "options", "queued")
                return {key: stored[key] for key in header}, Schedule(**fields)
        raise ValueError(
            f"{path} has format version {stored['version']}, but this release reads version "
            f"{VERSION}. Upgrade qiskit-junta."
        )

    def circuits(self) -> list[QuantumCircuit]:
        with _reading(self.path / "run.circuits.qpy") as path, path.open("rb") as file:
            # QPY brings Aer's noise instructions back as custom gates, defined by their Kraus form.
            return [inline_custom(circuit) for circuit in qpy.load(file)]

    def settings(self, index: int) -> Settings:
        with _reading(self._file(index, "settings.npz")) as path:
            states, readout = _read_arrays(path, "states", "readout")
        return Settings(states, readout >> 1, readout & 1)

    def job(self, index: int) -> dict[str, Any]:
        """The chunk's ``attempt`` number, and how far it got: ``sent``, ``id``, ``cancelled``."""
        if not (path := self._file(index, "job.json")).exists():
            return {"attempt": 0}
        with _reading(path):
            job = json.loads(path.read_bytes())
            return {**job, "attempt": int(job["attempt"])}

    def set_job(self, index: int, **job: Any) -> None:
        _write_json(self._file(index, "job.json"), job)

    def has_bits(self, index: int) -> bool:
        return self._file(index, "result.npz").exists()

    def bits(self, index: int, measured: int) -> np.ndarray:
        with _reading(self._file(index, "result.npz")) as path:
            (packed,) = _read_arrays(path, "bits")
        return np.unpackbits(packed, axis=-1, count=measured, bitorder="little")

    def set_bits(self, index: int, bits: np.ndarray) -> None:
        with atomic_write(self._file(index, "result.npz")) as file:
            np.savez(file, bits=np.packbits(bits, axis=-1, bitorder="little"))

    def _file(self, index: int, suffix: str) -> Path:
        return self.path / f"chunk-{index:05}.{suffix}"


def _read_arrays(path: Path, *names: str) -> list[np.ndarray]:
    with path.open("rb") as file, np.load(file) as archive:
        return [archive[name] for name in names]


def _write_json(path: Path, content: dict[str, Any]) -> None:
    with atomic_write(path) as file:
        file.write(json.dumps(content).encode())


@contextmanager
def _reading(path: Path) -> Iterator[Path]:
    faults = (zipfile.BadZipFile, struct.error, QiskitError, FileNotFoundError, EOFError)
    try:
        yield path
    except (*faults, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is missing, damaged or not part of a run: {error}") from error
