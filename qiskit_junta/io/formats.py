"""Which reader a file or an object goes to. A new format is added here and in ``readers``."""

import io
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ..common.errors import Name, OptionError
from ..common.tables import as_bits
from .archive import COMPRESSED, MAGIC, Archive
from .native import HEADER
from .readers.arrays import is_packed, read_array, read_arrays
from .readers.backends import read_result_object
from .readers.braket import BRAKET_TYPES, read_braket_object
from .readers.counts import read_counts
from .readers.documents import read_json, vendor_reader
from .readers.histograms import is_flat
from .readers.ibm import EXECUTOR_TYPES, SAMPLER_TYPES, read_executor_object, read_sampler_object
from .readers.options import Options
from .readers.reading import Reading, pack
from .readers.stim import read_01, read_stim, stim_format
from .readers.strings import is_strings
from .readers.text import read_text

_CIRCUIT_SUFFIXES = (".qasm", ".qasm2", ".qasm3", ".qpy")
# QPY's name is followed by its own version and Qiskit's, as bytes.
_CIRCUIT_START = re.compile(rb'(?s:QISKIT.[\0-\7])|(\s|//.*\n)*+(OPENQASM \d|include ")')
_NOT_READ: dict[bytes | tuple[bytes, ...], str] = {
    b"\x89HDF": "an HDF5 file. Read the shots with h5py, and save them with numpy.save",
    b"MATLAB ": "a MATLAB file. Read the shots with scipy.io, and save them with numpy.save",
    b"PAR1": "a Parquet file. Read it with pandas, and save it with to_csv",
    b"\xd0\xcf\x11\xe0": "a spreadsheet or other Office file. Save it as CSV",
    COMPRESSED: "compressed. Unpack it first",
    b"\x80": "a pickle, which is never loaded. Save plain arrays or JSON",
}
# By the names of their classes, so that no vendor's package is imported.
_OBJECT_READERS: dict[tuple[str, ...], Callable[[Any, Options], Reading]] = {
    SAMPLER_TYPES: read_sampler_object,
    EXECUTOR_TYPES: read_executor_object,
    BRAKET_TYPES: read_braket_object,
}


def read_file(file: io.BufferedReader, path: Path, options: Options) -> Reading | Archive:
    """Read another tool's file. A native one gives its arrays instead, for ``native.read``."""
    start = file.peek()
    if start.startswith(MAGIC):
        arrays = Archive(file)
        return arrays if HEADER in arrays else read_arrays(arrays, options)
    if form := stim_format(path, start):
        return read_stim(path, form, options)
    for magic, description in _NOT_READ.items():
        if start.startswith(magic):
            raise ValueError(f"It is {description}.")
    # Data are ASCII, so an undecodable byte is either in a title or is refused with its line.
    encoding = options.encoding or "utf-8-sig"
    try:
        opening = start.decode(encoding, "replace").strip()
    except LookupError:
        raise OptionError(Name("encoding"), f" {encoding!r} is not a text encoding.") from None
    if not start:
        raise ValueError("The file is empty.")
    if is_circuit(path, start):
        cause = "It is a circuit, not measurements. Make a record of it with "
        raise OptionError(cause, Name("measure_state"), ".")
    if "\0" in opening:
        line = opening.count("\n", 0, opening.index("\0")) + 1
        cause = (
            f"line {line}: it holds a zero byte, so it is damaged, binary or in another encoding. "
            "A file from Stim needs its suffix, such as .b8."
        )
        raise options.error(cause, "For UTF-16, pass", "encoding", "utf-16")
    with io.TextIOWrapper(file, encoding, errors="replace") as text:
        if path.suffix.lower() == ".json" or opening.startswith(("{", "[")):
            return read_json(text.read(), options)
        if path.suffix == ".01":
            return read_01(text, options)
        return read_text(text, options)


def is_circuit(path: Path, start: bytes) -> bool:
    """Whether a file with these first bytes holds a circuit, and not measurements."""
    return path.suffix.lower() in _CIRCUIT_SUFFIXES or bool(_CIRCUIT_START.match(start))


def read_object(data: Any, options: Options) -> Reading:
    """Read what a sampler or a backend gave."""
    for names, read in _OBJECT_READERS.items():
        if any(kind.__name__ in names for kind in type(data).__mro__):
            return read(data, options)
    if hasattr(data, "get_counts"):
        return read_result_object(data, options)
    data = list(data) if isinstance(data, Iterator) else data
    if reader := vendor_reader(data):
        return reader(data, options)
    if isinstance(data, Mapping):
        options.allow("counts", "form")
        return read_counts(data, options)
    options.allow("an array", "form")
    if options.form or is_strings(data) or is_flat(data) or is_packed(data, options):
        return read_array(data, options)
    return pack("bits", "left", as_bits(data))
