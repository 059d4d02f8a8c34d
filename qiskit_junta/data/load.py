"""Opening a file, or a sampler's output, as a record."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..common.atomic import PathLike
from ..common.errors import Name, OptionError, prefixed
from ..io import native
from ..io.formats import read_file, read_object
from ..io.readers.options import Options
from ..io.readers.reading import Reading
from .design import Design
from .noise_record import NoiseRecord
from .record import Record, expect
from .records import BellPairs, ChannelShadow, Samples, Shadow

_KINDS = {kind.__name__: kind for kind in (Shadow, ChannelShadow, BellPairs, Samples, NoiseRecord)}


def load_samples(
    path: PathLike,
    *,
    bit_order: str = "right",
    num_bits: int | None = None,
    shots: int | None = None,
    form: str | None = None,
    columns: Sequence[str] | None = None,
    skip_lines: int | None = None,
    key: str | None = None,
    pub: int | None = None,
    register: str | Sequence[str] | None = None,
    index: int | tuple[int, ...] | None = None,
    encoding: str | None = None,
) -> Samples:
    """Read bitstrings from a file, in any of the forms of docs/formats.md.

    The form is recognised from the contents. Where a file has two readings, the error names the
    argument that picks one. The record's provenance gives the file, the form and the bit order.

    Args:
        path: Counts in JSON or CSV, a shot on each line, a result from Qiskit, IBM, Braket,
            pytket or Stim, a NumPy array, or a native file.
        bit_order: The end of a bitstring that holds bit 0: "right" as in Qiskit, or "left" as in
            Cirq. Columns, tuples, Stim's files and vendors' results have an order of their own.
        num_bits: The width, for outcomes that are integers, lost leading zeros, packed bits and
            Stim's formats.
        shots: The number of shots behind frequencies or percentages: all of them, or those of one
            setting if each setting's frequencies add up to 1.
        form: What the numbers stand for. A column for each qubit holds "bits", "signs" (+1 and -1)
            or "codes" (0 to 5). A whole outcome is "binary" or "decimal". A "histogram" has a
            count for each outcome in turn. A "packed" array has eight bits in a byte, as in Stim.
        columns: Names for a table's columns, in place of its header: "bitstring", "basis",
            "count", "probability", "ignore", or a qubit such as "q7".
        skip_lines: How many lines at the top of a table to pass over.
        key: Which array of an ``.npz`` file, or which entry of a JSON file, such as "runs/0".
        pub: Which PUB of a sampler result, circuit of a backend's, or program of a program set.
        register: Which of its classical registers, or a list of them, lowest bits first.
        index: Which of its parameter sets, or of a program's executables.
        encoding: The text encoding, if not UTF-8.

    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "counts.csv")
    ...     _ = path.write_text("bitstring,count\\n001,2\\n110,1\\n")
    ...     load_samples(path).bits.tolist()
    [[1, 0, 0], [1, 0, 0], [0, 1, 1]]
    """
    options = Options(
        bit_order, num_bits, shots, form, columns, skip_lines, key, pub, register, index, encoding
    )
    record = _load(path, replace(options, expects_bases=False))
    if not isinstance(record, Samples):
        cause = f"{path}: Expected a Samples record, not {type(record).__name__}. For bases, use "
        raise OptionError(cause, Name("load_shadow"), ".")
    return record


def load_shadow(
    path: PathLike,
    *,
    bit_order: str = "right",
    num_bits: int | None = None,
    shots: int | None = None,
    form: str | None = None,
    columns: Sequence[str] | None = None,
    skip_lines: int | None = None,
    key: str | None = None,
    pub: int | None = None,
    register: str | Sequence[str] | None = None,
    index: int | tuple[int, ...] | None = None,
    encoding: str | None = None,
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
    options = Options(
        bit_order, num_bits, shots, form, columns, skip_lines, key, pub, register, index, encoding
    )
    record = _load(path, replace(options, expects_bases=True))
    if isinstance(record, NoiseRecord):
        raise OptionError(f"{path} holds a repeated layer, which is for ", Name("learn_noise"), ".")
    if not isinstance(record, Shadow | ChannelShadow | BellPairs):
        cause = f"{path}: Expected a Shadow record, not Samples: it has no bases. Use "
        raise OptionError(cause, Name("load_samples"), ".")
    return record


def load_record(
    path: PathLike,
    *,
    bit_order: str = "right",
    num_bits: int | None = None,
    shots: int | None = None,
    form: str | None = None,
    columns: Sequence[str] | None = None,
    skip_lines: int | None = None,
    key: str | None = None,
    pub: int | None = None,
    register: str | Sequence[str] | None = None,
    index: int | tuple[int, ...] | None = None,
    encoding: str | None = None,
) -> Record:
    """Read whichever kind of record a file holds. The arguments are as for ``load_samples``.

    >>> path = getfixture("tmp_path") / "counts.json"
    >>> _ = path.write_text('{"001": 2, "110": 1}')
    >>> load_record(path)
    <Samples: 3 shots; qubits 0, 1, 2>
    """
    options = Options(
        bit_order, num_bits, shots, form, columns, skip_lines, key, pub, register, index, encoding
    )
    return _load(path, options)


def as_samples(
    data: Any,
    *,
    bit_order: str = "right",
    num_bits: int | None = None,
    shots: int | None = None,
    form: str | None = None,
    pub: int | None = None,
    register: str | Sequence[str] | None = None,
    index: int | tuple[int, ...] | None = None,
) -> Samples:
    """Turn what a sampler gave into ``Samples``. The other arguments are as for ``load_samples``.

    Args:
        data: A (shots, bits) array of 0 and 1, a counts dictionary, a list of bitstrings, a Qiskit
            ``BitArray``, a SamplerV2 result or one PUB of it, a backend's ``Result``, a result of
            IBM's Executor, Braket or pytket, or ``Samples``. With ``num_bits``, it may be one of
            Stim's bit-packed arrays.

    >>> as_samples({"001": 2, "110": 1}).bits.tolist()
    [[1, 0, 0], [1, 0, 0], [0, 1, 1]]
    """
    options = Options(bit_order, num_bits, shots, form, pub=pub, register=register, index=index)
    if isinstance(data, str | os.PathLike):
        raise ValueError(f"Expected samples, not {data!r}. To read a file, use load_samples.")
    if isinstance(data, Record):
        options.allow("a record")
    else:
        data = _from_reading(read_object(data, options))
    _check_size(data, options)
    return expect(data, Samples)


def _load(path: PathLike, options: Options) -> Record:
    try:
        with Path(path).open("rb") as file:
            found = read_file(file, Path(path), options)
            if isinstance(found, Reading):
                found.provenance = {"file": Path(path).name, **found.provenance}
                record = _from_reading(found)
            else:
                options.allow("a native file")
                contents = native.read(found)
                record = _KINDS[contents.kind].from_native(contents)
        _check_size(record, options)
    except ValueError as error:
        raise prefixed(f"{path}: ", error) from error
    return record


def _from_reading(reading: Reading) -> Record:
    has_bases = reading.planes.shape[1] > 1
    return (Shadow if has_bases else Samples).from_planes(
        reading.planes,
        reading.shots,
        qubits=reading.qubits,
        groups=reading.groups,
        provenance=reading.provenance,
        design=Design.of_reading(reading),
    )


def _check_size(record: Record, options: Options) -> None:
    """Refuse a record that lacks the size that the caller stated."""
    if options.num_bits not in (None, record.num_qubits):
        cause = f" is {options.num_bits}, but the data have {record.num_qubits}."
        raise OptionError(Name("num_bits"), cause)
    # The reader of counts by setting has checked the shots, which may be those of one setting.
    by_setting = record.provenance.get("form") == "counts by setting"
    if options.shots not in (None, len(record)) and not by_setting:
        raise OptionError(Name("shots"), f" is {options.shots}, but the data have {len(record)}.")
