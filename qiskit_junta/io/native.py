"""The native file: a versioned, bit-packed ``.npz`` with no pickle (see docs/formats.md)."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from ..common import planes
from ..common.atomic import PathLike, atomic_write
from ..common.checks import check_cells, check_count
from ..data.calibration import Calibration
from .archive import reporting_damage

VERSION = 1
HEADER = "qiskit_junta"
_DEPTHS = {"Shadow": 3, "ChannelShadow": 3, "BellPairs": 2, "Samples": 1}


def write(path: PathLike, kind: str, data: np.ndarray, rows: int, fields: dict[str, Any]) -> None:
    """Store a record's planes and the keyword arguments of ``Record.from_planes``."""
    header = {"version": VERSION, "kind": kind, "shots": rows, **fields}
    arrays: dict[str, Any] = {"planes": data.view(np.uint8)[:, :, : -(-rows // 8)]}
    if (groups := header.pop("groups")) is not None:
        arrays["groups"] = groups
    header["grouped"] = groups is not None
    arrays[HEADER] = np.frombuffer(json.dumps(header, default=asdict).encode(), np.uint8)
    with atomic_write(path) as file:
        np.savez(file, **arrays)


def read(archive: Mapping[str, Any]) -> tuple[str, np.ndarray, int, dict[str, Any]]:
    """What ``write`` stored: the kind, the planes, the number of shots and the other fields."""
    text = archive[HEADER]
    with reporting_damage():
        header = json.loads(text.tobytes())
        version = header.pop("version")
    if version != VERSION:
        raise ValueError(
            f"It has format version {version}, but this release reads version {VERSION}. "
            "Upgrade qiskit-junta."
        )
    with reporting_damage():
        kind, rows = header.pop("kind"), check_count("shots", header.pop("shots"))
        shape = (len(header["qubits"]), _DEPTHS[kind], -(-rows // 8))
    check_cells(rows, shape[0])
    arrays = {name: archive[name] for name in archive if name != HEADER}
    with reporting_damage():
        data = _restore_planes(arrays.pop("planes"), shape, rows)
        fields = _restore_fields(header, kind, arrays)
    return kind, data, rows, fields


def _restore_planes(stored: np.ndarray, shape: tuple[int, int, int], rows: int) -> np.ndarray:
    if stored.shape != shape or stored.dtype != np.uint8:
        raise ValueError(f"planes is {stored.dtype} {stored.shape}, not uint8 {shape}.")
    if rows % 8 and (stored[:, :, -1] >> rows % 8).any():
        raise ValueError(f"planes holds more than the {rows} shots in the header.")
    if shape[1] == 3 and (stored[:, 0] & stored[:, 1]).any():
        raise ValueError("planes has a qubit measured in X and Y at once.")
    data = planes.zeros(shape[0], shape[1], rows)
    data.view(np.uint8)[:, :, : shape[2]] = stored
    return data


def _restore_fields(header: dict[str, Any], kind: str, arrays: dict[str, Any]) -> dict[str, Any]:
    # A zip file's list of members has no checksum, so groups could otherwise vanish unnoticed.
    if list(arrays) != ["groups"] * header["grouped"]:
        raise ValueError(f"the header does not agree with the arrays {list(arrays)}.")
    num_inputs = check_count("num_inputs", header["num_inputs"], least=0)
    if (kind == "ChannelShadow") != (num_inputs > 0) or num_inputs >= len(header["qubits"]):
        raise ValueError(f"a {kind} of {len(header['qubits'])} columns has {num_inputs} inputs.")
    calibration = header["calibration"]
    return {
        "qubits": header["qubits"],
        "num_inputs": num_inputs,
        "groups": arrays.get("groups"),
        "calibration": None if calibration is None else Calibration(**calibration),
        "provenance": dict(header["provenance"]),
    }
