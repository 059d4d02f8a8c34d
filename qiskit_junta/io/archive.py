"""NumPy's ``.npy`` and ``.npz`` files, with every way they can be broken as a ``ValueError``."""

import tokenize
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, BinaryIO

import numpy as np

MAGIC = (b"PK\x03\x04", b"\x93NUMPY")

# What zipfile, NumPy's header parser and indexing raise on bytes or fields that make no sense.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    tokenize.TokenError,
    AttributeError,
    EOFError,
    LookupError,
    OSError,
    OverflowError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
)


@contextmanager
def reporting_damage() -> Iterator[None]:
    """Turn any failure to decode stored data into a ``ValueError`` that says so."""
    try:
        yield
    except MemoryError as error:
        raise ValueError(f"The file is damaged, or too large for this machine: {error}") from error
    except _DAMAGE as error:
        if "allow_pickle" in str(error):
            raise ValueError(
                "It holds pickled objects, which are never loaded. Save plain arrays or JSON."
            ) from error
        cause = f"{error} is missing." if isinstance(error, KeyError) else error
        raise ValueError(f"The file is truncated or damaged: {cause}") from error


class Archive(Mapping[str, Any]):
    """The arrays of an open file by name, each read when it is asked for."""

    def __init__(self, file: BinaryIO) -> None:
        with reporting_damage():
            loaded = np.load(file)
        self._arrays = {"array": loaded} if isinstance(loaded, np.ndarray) else loaded
        if "[Content_Types].xml" in self:
            raise ValueError("It is a spreadsheet or other Office file. Save it as CSV.")

    def __getitem__(self, name: str) -> Any:
        if name not in self:
            raise KeyError(name)
        with reporting_damage():
            return self._arrays[name]

    def __contains__(self, name: object) -> bool:
        return name in self._arrays

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)
