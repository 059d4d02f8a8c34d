"""The native file: a versioned, bit-packed ``.npz`` with no pickle (see docs/formats.md)."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..common import planes
from ..common.atomic import PathLike, atomic_write
from ..common.checks import check_cells, check_count
from .archive import reporting_damage

VERSION = 3
HEADER = "qiskit_junta"
_DEPTHS = {"Shadow": 3, "ChannelShadow": 3, "BellPairs": 2, "Samples": 1, "NoiseRecord": 8}


@dataclass(frozen=True)
class Contents:
    """A record as plain data.

    Attributes:
        calibrations: The fields of each calibration; several for a sum of records.
        part_of: Each shot's place among them, if there are several.
        design: The fields of the record's design; ``None`` before version 3.
        twirls: One plane for each column, with the readout's twirl.
        layer: The ideal layer of a ``NoiseRecord``,
        ladder: and each of its shots' depth and twirl.
    """

    kind: str
    planes: np.ndarray
    shots: int
    qubits: tuple[int, ...]
    num_inputs: int
    groups: np.ndarray | None
    calibrations: list[dict[str, Any]]
    part_of: np.ndarray | None
    provenance: dict[str, Any]
    design: dict[str, Any] | None
    twirls: np.ndarray | None
    layer: list[Any] | None = None
    ladder: np.ndarray | None = None


def write(path: PathLike, contents: Contents) -> None:
    """Store a record, whole or not at all."""
    header = {
        "version": VERSION,
        "kind": contents.kind,
        "shots": contents.shots,
        "qubits": contents.qubits,
        "num_inputs": contents.num_inputs,
        "grouped": contents.groups is not None,
        "twirled": contents.twirls is not None,
        "calibrations": contents.calibrations,
        "provenance": contents.provenance,
        "design": contents.design,
    }
    if contents.layer is not None:
        header["layer"] = contents.layer
    arrays = {
        "planes": _as_bytes(contents.planes, contents.shots),
        "twirls": None if contents.twirls is None else _as_bytes(contents.twirls, contents.shots),
        "groups": contents.groups,
        "part_of": contents.part_of,
        "ladder": contents.ladder,
        HEADER: np.frombuffer(json.dumps(header).encode(), np.uint8),
    }
    present = {name: array for name, array in arrays.items() if array is not None}
    with atomic_write(path) as file:
        np.savez(file, allow_pickle=False, **present)


def read(archive: Mapping[str, np.ndarray]) -> Contents:
    """What ``write`` stored, in this release or an earlier one."""
    header = _read_header(archive[HEADER])
    with reporting_damage():
        kind, shots = header["kind"], check_count("shots", header["shots"])
        qubits = tuple(header["qubits"])
        shape = (len(qubits), _DEPTHS[kind], _num_bytes(shots))
    check_cells(shots, len(qubits))
    arrays = {name: archive[name] for name in archive if name != HEADER}
    with reporting_damage():
        _check_members(header, arrays)
        num_inputs = check_count("num_inputs", header["num_inputs"], least=0)
        if (kind == "ChannelShadow") != (num_inputs > 0) or num_inputs >= len(qubits):
            raise ValueError(f"a {kind} of {len(qubits)} columns has {num_inputs} inputs.")
        twirls = arrays.get("twirls")
        if twirls is not None:
            twirls = _restore_planes(twirls, (shape[0], 1, shape[2]), shots)
        return Contents(
            kind=kind,
            planes=_restore_planes(arrays["planes"], shape, shots),
            shots=shots,
            qubits=qubits,
            num_inputs=num_inputs,
            groups=arrays.get("groups"),
            calibrations=list(header["calibrations"]),
            part_of=arrays.get("part_of"),
            provenance=dict(header["provenance"]),
            design=header.get("design"),
            twirls=twirls,
            layer=header.get("layer"),
            ladder=arrays.get("ladder"),
        )


def _num_bytes(shots: int) -> int:
    return (shots + 7) // 8


def _as_bytes(data: np.ndarray, shots: int) -> np.ndarray:
    return data.view(np.uint8)[:, :, : _num_bytes(shots)]


def _read_header(text: np.ndarray) -> dict[str, Any]:
    """The header, in the current version's terms."""
    with reporting_damage():
        header = json.loads(text.tobytes())
        version = header["version"]
        if version == 1:
            only = header.pop("calibration")
            header["calibrations"] = [] if only is None else [only]
    if version not in range(1, VERSION + 1):
        raise ValueError(
            f"It has format version {version}, but this release reads up to version {VERSION}. "
            "Upgrade qiskit-junta."
        )
    return header


def _check_members(header: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    """A zip file's list of members has no checksum, so one could otherwise vanish unnoticed."""
    num_parts = len(header["calibrations"])
    due = {"planes": True, "groups": header["grouped"], "part_of": num_parts > 1}
    due["twirls"] = header.get("twirled", False)
    due["ladder"] = header["kind"] == "NoiseRecord"
    if set(arrays) != {name for name, is_due in due.items() if is_due}:
        raise ValueError(f"the header does not agree with the arrays {list(arrays)}.")
    if num_parts > 1:
        part_of = arrays["part_of"]
        fits = part_of.shape == (header["shots"],) and part_of.dtype.kind in "iu"
        if not fits or part_of.min() < 0 or part_of.max() >= num_parts:
            raise ValueError(f"part_of does not give each shot one of {num_parts} calibrations.")


def _restore_planes(stored: np.ndarray, shape: tuple[int, int, int], rows: int) -> np.ndarray:
    if stored.shape != shape or stored.dtype != np.uint8:
        raise ValueError(f"planes is {stored.dtype} {stored.shape}, not uint8 {shape}.")
    if rows % 8 and (stored[:, :, -1] >> rows % 8).any():
        raise ValueError(f"planes holds more than the {rows} shots in the header.")
    if shape[1] >= 3 and (stored[:, 0:-2:2] & stored[:, 1:-1:2]).any():
        raise ValueError("planes has a qubit measured in X and Y at once.")
    data = planes.zeros(shape[0], shape[1], rows)
    data.view(np.uint8)[:, :, : shape[2]] = stored
    return data
