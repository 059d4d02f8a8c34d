"""NumPy's ``.npy`` and ``.npz`` files, with every way they can be broken as a ``ValueError``."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, BinaryIO

import numpy as np

MAGIC = (b"PK\x03\x04", b"PK\x05\x06", b"\x93NUMPY")  # A zip file, an empty one, and an array.
COMPRESSED = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")  # gzip, bzip2, xz, zstd


@contextmanager
def reporting_damage() -> Iterator[None]:
    """Turn any failure to decode stored data into a ``ValueError`` that says so."""
    try:
        yield
    except MemoryError as error:
        raise ValueError(f"The file is damaged, or too large for this machine: {error}") from error
    except Exception as error:  # Each decompressor and parser has classes of its own.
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
        if isinstance(loaded, np.ndarray):
            if file.read(1):
                raise ValueError("More data follow its first array. Save several with numpy.savez.")
            loaded = {"array": loaded}
        elif not any(name.endswith(".npy") for name in loaded.zip.namelist()):
            raise ValueError(
                "It is a zip file with no arrays in it. Unpack it, or save a spreadsheet as CSV."
            )
        self._arrays = loaded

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
