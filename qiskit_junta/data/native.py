"""The native file: a versioned, bit-packed ``.npz`` with no pickle (see docs/formats.md)."""

import json
import zipfile
import zlib
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from . import planes
from .atomic import PathLike, atomic_write
from .calibration import Calibration
from .checks import check_cells, check_count

VERSION = 1
HEADER = "qiskit_junta"
_DEPTHS = {"Shadow": 3, "ChannelShadow": 3, "BellPairs": 2, "Samples": 1}


def write(path: PathLike, kind: str, data: np.ndarray, rows: int, fields: dict[str, Any]) -> None:
    """Store a record's planes and the keyword arguments of ``Record.from_planes``."""
    header = {"version": VERSION, "kind": kind, "shots": rows, **fields}
    arrays: dict[str, Any] = {"planes": data.view(np.uint8)[:, :, : -(-rows // 8)]}
    if (groups := header.pop("groups")) is not None:
        arrays["groups"] = groups
    arrays[HEADER] = np.frombuffer(json.dumps(header, default=asdict).encode(), np.uint8)
    with atomic_write(path) as file:
        np.savez(file, **arrays)


def read(path: PathLike) -> tuple[str, np.ndarray, int, dict[str, Any]]:
    """What ``write`` stored: the kind, the planes, the number of shots and the other fields."""
    try:
        with Path(path).open("rb") as file, np.load(file) as archive:
            header = json.loads(archive[HEADER].tobytes())
            version = header.pop("version")
            if version == VERSION:
                return _read_version_1(header, archive)
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is truncated or damaged: {error}") from error
    raise ValueError(
        f"{path} has format version {version}, but this release reads version {VERSION}. "
        "Upgrade qiskit-junta."
    )


def _read_version_1(
    header: dict[str, Any], archive: Any
) -> tuple[str, np.ndarray, int, dict[str, Any]]:
    kind, rows = header.pop("kind"), check_count("shots", header.pop("shots"))
    shape = (len(header["qubits"]), _DEPTHS[kind], -(-rows // 8))
    check_cells(rows, shape[0])
    stored = archive["planes"]
    if stored.shape != shape or stored.dtype != np.uint8:
        raise ValueError(f"planes is {stored.dtype} {stored.shape}, not uint8 {shape}.")
    if rows % 8 and (stored[:, :, -1] >> rows % 8).any():
        raise ValueError(f"planes holds more than the {rows} shots in the header.")
    if shape[1] == 3 and (stored[:, 0] & stored[:, 1]).any():
        raise ValueError("planes has a qubit measured in X and Y at once.")
    data = planes.zeros(shape[0], shape[1], rows)
    data.view(np.uint8)[:, :, : shape[2]] = stored
    if header["calibration"] is not None:
        header["calibration"] = Calibration(**header["calibration"])
    return kind, data, rows, {**header, "groups": archive.get("groups")}
