"""Opening a file, or a sampler's output, as a record."""

import io
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..common.atomic import PathLike
from ..io import native
from ..io.archive import MAGIC, Archive
from ..io.readers.arrays import is_strings, read_array, read_arrays
from ..io.readers.counts import read_counts
from ..io.readers.documents import read_json
from ..io.readers.options import Options
from ..io.readers.reading import Reading
from ..io.readers.sampler import is_sampler_object, read_sampler_object
from ..io.readers.text import read_text
from .record import R, Record, expect
from .records import BellPairs, ChannelShadow, Samples, Shadow

_KINDS = {kind.__name__: kind for kind in (Shadow, ChannelShadow, BellPairs, Samples)}


def load_samples(path: PathLike, *, bit_order: str = "right", **options: Any) -> Samples:
    """Read bitstrings from a file, in any of the forms of docs/formats.md.

    The form is recognised from the contents. Where a file has two readings, the error names the
    argument that picks one. The record's provenance gives the file, the form and the bit order.

    Args:
        path: Counts in JSON or CSV, a shot on each line, an IBM job's result, a NumPy array, or a
            native file.
        bit_order: The end of a bitstring that holds bit 0: "right" as in Qiskit, or "left" as in
            Braket, Cirq and Stim. Columns always count from the left.

    Keyword Args:
        num_bits: The width, for hexadecimal outcomes and for ones that lost their leading zeros.
        shots: The total number of shots, for a file of frequencies.
        form: What a column for each qubit holds: "bits", "signs" (+1 and -1) or "codes" (0 to 5).
        columns: Names for a table's columns, in place of its header: "bitstring", "basis",
            "count", "ignore", or a qubit such as "q7".
        skip_lines: How many lines at the top of a table to pass over.
        key: Which array of an ``.npz`` file, or which entry of a JSON file, such as "runs/0".
        pub: Which PUB of a sampler result.
        register: Which of its classical registers, or a list of them, lowest bits first.
        index: Which of its parameter sets.
        encoding: The text encoding, if not UTF-8.

    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "counts.csv")
    ...     _ = path.write_text("bitstring,count\\n001,2\\n110,1\\n")
    ...     load_samples(path).bits.tolist()
    [[1, 0, 0], [1, 0, 0], [0, 1, 1]]
    """
    return _of_kind(_load(path, Options(bit_order=bit_order, **options), Samples), Samples, path)


def load_shadow(
    path: PathLike, *, bit_order: str = "right", **options: Any
) -> Shadow | ChannelShadow | BellPairs:
    """Read measurements in Pauli bases from a file. The arguments are as for ``load_samples``.

    The file may hold counts for each setting in JSON or CSV, PennyLane's arrays, Huang's text or
    codes 0 to 5. A native file gives back the kind of record that was saved.

    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "measurement.txt")
    ...     _ = path.write_text("2\\nZ 1 X -1\\nY -1 Z 1\\n")
    ...     load_shadow(path)
    <Shadow: 2 shots; qubits 0, 1>
    """
    record = load_record(path, bit_order=bit_order, **options)
    if isinstance(record, ChannelShadow | BellPairs):
        return record
    return _of_kind(record, Shadow, path)


def load_record(path: PathLike, *, bit_order: str = "right", **options: Any) -> Record:
    """Read a native file of any kind, or else a shadow as ``load_shadow`` does."""
    return _load(path, Options(bit_order=bit_order, **options), Shadow)


def as_samples(data: Any, *, bit_order: str = "right", **options: Any) -> Samples:
    """Turn what a sampler gave into ``Samples``. The other arguments are as for ``load_samples``.

    Args:
        data: A (shots, bits) array of 0 and 1, a counts dictionary, a list of bitstrings, a Qiskit
            ``BitArray``, a SamplerV2 result or one PUB of it, a backend's ``Result``, or
            ``Samples``.

    >>> as_samples({"001": 2, "110": 1}).bits.tolist()
    [[1, 0, 0], [1, 0, 0], [0, 1, 1]]
    """
    settled = Options(bit_order=bit_order, **options)
    if isinstance(data, str | os.PathLike):
        raise ValueError(f"Expected samples, not {data!r}. To read a file, use load_samples.")
    if is_sampler_object(data):
        return _as_stated(read_sampler_object(data, settled).record(Samples), settled)
    if hasattr(data, "get_counts") and isinstance(data := data.get_counts(), list):
        raise ValueError(f"The result holds {len(data)} circuits. Pass the counts of one.")
    data = list(data) if isinstance(data, Iterator) else data
    settled.allow(f"a {type(data).__name__}")
    if isinstance(data, Record):
        samples = expect(data, Samples)
    elif isinstance(data, Mapping):
        samples = read_counts(data, settled).record(Samples)
    elif is_strings(data) or (isinstance(data, np.ndarray) and data.dtype.kind in "SU"):
        samples = read_array(data, settled, shadow=False).record(Samples)
    else:
        samples = Samples(data, provenance={"form": "bits", "bit_order": "left"})
    return _as_stated(samples, settled)


def _load(path: PathLike, options: Options, kind: type[Record]) -> Record:
    try:
        with Path(path).open("rb") as file:
            if file.peek(6).startswith(MAGIC):
                arrays = Archive(file)
                if native.HEADER in arrays:
                    options.allow("a native file")
                    return _as_stated(_from_native(arrays), options)
                reading = read_arrays(arrays, options, kind is Shadow)
            else:
                reading = _read_characters(file, Path(path).suffix, options, kind is Shadow)
        return _as_stated(reading.record(kind, file=Path(path).name), options)
    except RecursionError as error:
        raise ValueError(f"{path}: The JSON is nested too deeply to be data.") from error
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


def _read_characters(file: Any, suffix: str, options: Options, shadow: bool) -> Reading:
    # Data are ASCII, so an undecodable byte is either in a title or is refused with its line.
    with io.TextIOWrapper(file, options.encoding, errors="replace") as characters:
        text = characters.read()
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ValueError(
            f"line {line}: it holds a zero byte, so it is damaged or not UTF-8 text. "
            'For UTF-16, pass encoding="utf-16".'
        )
    if not text or text.isspace():
        raise ValueError("The file is empty.")
    if suffix.lower() == ".json" or text[:1000].lstrip().startswith(("{", "[")):
        return read_json(text, options, shadow)
    return read_text(text, options, shadow)


def _from_native(arrays: Mapping[str, np.ndarray]) -> Record:
    kind, data, rows, fields = native.read(arrays)
    return _KINDS[kind].from_planes(data, rows, **fields)


def _as_stated(record: R, options: Options) -> R:
    """The record, if it has the size that the caller stated."""
    for name, found in (("num_bits", record.num_qubits), ("shots", len(record))):
        if getattr(options, name) not in (None, found):
            raise ValueError(f"{name} is {getattr(options, name)}, but the data have {found}.")
    return record


def _of_kind(record: Record, kind: type[R], path: PathLike) -> R:
    try:
        return expect(record, kind)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
