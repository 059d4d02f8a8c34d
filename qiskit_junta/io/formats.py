"""Which reader a file or an object goes to. A new format is added here and in ``readers``."""

import io
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ..common.errors import Name, OptionError
from ..common.tables import as_bits
from .archive import COMPRESSED, MAGIC, Archive
from .native import HEADER
from .readers.arrays import read_array, read_arrays
from .readers.counts import read_counts
from .readers.documents import read_json
from .readers.ibm import SAMPLER_TYPES, read_sampler_object
from .readers.options import Options
from .readers.reading import Reading, pack
from .readers.stim import STIM_SUFFIXES, read_stim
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


def read_file(file: io.BufferedReader, path: Path, options: Options) -> Reading | Archive:
    """Read another tool's file. A native one gives its arrays instead, for ``native.read``."""
    start = file.peek()
    if start.startswith(MAGIC):
        arrays = Archive(file)
        return arrays if HEADER in arrays else read_arrays(arrays, options)
    if path.suffix.lower() in STIM_SUFFIXES:
        return read_stim(path, options)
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
        return read_text(text, options)


def is_circuit(path: Path, start: bytes) -> bool:
    """Whether a file with these first bytes holds a circuit, and not measurements."""
    return path.suffix.lower() in _CIRCUIT_SUFFIXES or bool(_CIRCUIT_START.match(start))


def read_object(data: Any, options: Options) -> Reading:
    """Read what a sampler or a backend gave."""
    if any(kind.__name__ in SAMPLER_TYPES for kind in type(data).__mro__):
        return read_sampler_object(data, options)
    if hasattr(data, "get_counts"):
        data = data.get_counts()
        if isinstance(data, list):
            raise ValueError(f"The result holds {len(data)} circuits. Pass the counts of one.")
    data = list(data) if isinstance(data, Iterator) else data
    if isinstance(data, Mapping):
        options.allow("counts")
        return read_counts(data, options)
    options.allow("an array", "form")
    if options.form or is_strings(data):
        return read_array(data, options)
    return pack("bits", "left", as_bits(data))
