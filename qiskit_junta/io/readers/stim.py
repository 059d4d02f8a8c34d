"""Stim's sample formats and bit-packed arrays. Bit 0 comes first in all of them."""

import re
from dataclasses import replace
from pathlib import Path
from typing import TextIO

import numpy as np

from ...common import planes
from ...common.checks import check_cells
from .counts import read_strings
from .options import Options
from .reading import Reading
from .strings import odd_length

STIM_SUFFIXES = (".b8", ".r8", ".ptb64", ".hits", ".dets")
_DETS_START = re.compile(rb"(shot( [MDL][0-9]+)* *\r?\n){2}|shot [MDL][0-9]+\b.*\nshot\b")
_BLOCK_CELLS = 2**22  # So many bits are unpacked at a time.


def stim_format(path: Path, start: bytes) -> str | None:
    """The name of the file's format, if it is one of Stim's that do not store the width."""
    if path.suffix.lower() in STIM_SUFFIXES:
        return path.suffix[1:].lower()
    return "dets" if _DETS_START.match(start) else None


def read_stim(path: Path, form: str, options: Options) -> Reading:
    """Read a file in the format that ``stim_format`` found."""
    width = options.num_bits
    options.allow(f"Stim's {form} format")
    if width is None:
        raise options.error(f"Stim's {form} format does not store the width.", "Pass", "num_bits")
    check_cells(64, width)  # Stim makes room for up to 64 shots first, and crashes if it cannot.
    if form == "b8":
        return read_packed(_b8_rows(path.read_bytes(), width), width, "Stim b8")
    if form in ("hits", "dets"):
        check_cells(path.read_bytes().count(b"\n"), width)
    if form == "dets":
        return _read_dets(path, width)
    return read_packed(_read_rows(path, form, num_measurements=width), width, f"Stim {form}")


def read_01(file: TextIO, options: Options) -> Reading:
    """Read the 01 format, which has a bitstring on each line."""
    options.allow("Stim's 01 format")
    lines = [line.strip() for line in file]
    shots = list(filter(None, lines))

    def where(row: int) -> str:
        return f"line {[number for number, line in enumerate(lines, 1) if line][row]}"

    cause = odd_length(shots, where, None, "characters") if shots else "It holds no shots."
    if cause:
        raise ValueError(cause)
    # The lines give the width. The caller's num_bits is checked against it, and pads nothing.
    options = replace(options, bit_order="left", num_bits=None, form="binary")
    reading = read_strings(shots, where, options)
    reading.provenance["form"] = "Stim 01"
    return reading


def read_packed(rows: np.ndarray, width: int, form: str = "bit-packed") -> Reading:
    """Read a row of bytes for each shot, with bit 0 as the lowest bit of the first byte."""
    if not len(rows):
        raise ValueError("It holds no shots.")
    check_cells(len(rows), width)
    whole_bytes, last_bits = divmod(width, 8)
    if last_bits and (rows[:, whole_bytes] >> last_bits).any():
        raise ValueError(f"It has bits set beyond the first {width} of a shot. Is that its width?")
    data = planes.zeros(width, 1, len(rows))
    step = max(_BLOCK_CELLS // width // 512, 1) * 512  # Planes are padded to 512 shots.
    for start in range(0, len(rows), step):
        bits = np.unpackbits(rows[start : start + step], axis=1, count=width, bitorder="little")
        data[..., start // 64 : (start + step) // 64] = planes.pack((bits, 1))
    return Reading(data, len(rows), {"form": form, "bit_order": "left"})


def _b8_rows(content: bytes, width: int) -> np.ndarray:
    if re.match(rb"[01]{%d}\r?\n" % width, content):
        raise ValueError("It is Stim's 01 text, not b8. Rename it to end in .01.")
    size = -(-width // 8)
    if len(content) % size:
        cause = f"It ends in the middle of a shot, since {width} bits take {size} bytes."
        raise ValueError(f"{cause} Is that its width?")
    return np.frombuffer(content, np.uint8).reshape(-1, size)


def _read_dets(path: Path, width: int) -> Reading:
    """Read the measurements (M) or the detectors (D). Observables (L) beside them are left out."""
    content = path.read_bytes()
    if b"M" in content and b"D" in content:
        raise ValueError("It holds both measurements (M) and detectors (D). Save them apart.")
    if b"M" not in content and b"D" not in content:
        return read_packed(_read_rows(path, "dets", num_observables=width), width, "Stim dets")
    observables = sorted(map(int, set(re.findall(rb"L([0-9]+)", content))))
    sizes = {
        "num_measurements" if b"M" in content else "num_detectors": width,
        "num_observables": max(observables, default=-1) + 1,
    }
    check_cells(max(content.count(b"\n"), 64), sum(sizes.values()))
    rows, _ = _read_rows(path, "dets", separate_observables=True, **sizes)
    reading = read_packed(rows, width, "Stim dets")
    if observables:
        reading.provenance["ignored_columns"] = [f"L{index}" for index in observables]
    return reading


def _read_rows(path: Path, form: str, **arguments: int) -> np.ndarray:
    import stim

    try:
        return stim.read_shot_data_file(path=path, format=form, bit_packed=True, **arguments)
    except (ValueError, RuntimeError, IndexError) as error:
        cause = " ".join(str(error).split())
        raise ValueError(f"It is not Stim's {form} format of that width: {cause}") from error
