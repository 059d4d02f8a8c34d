"""Results as versioned JSON (see docs/formats.md)."""

import json
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

import qiskit_junta

from ..common.atomic import PathLike, atomic_write
from .field_types import check_fields

VERSION = 3
_FORMAT = "qiskit-junta result"
_TYPES: dict[str, type["Stored"]] = {}

Fields = dict[str, Any]
"""What a file holds for one value: numbers, text, arrays, tuples, JSON and ``Stored`` values."""


class Stored:
    """A value that can stand in a result's file, under its class's name.

    ``stored_fields`` spells out the file's keys, which never change. Where a class's attributes
    come to differ from them, or older files lack one, it overrides the two methods.
    """

    stored_fields: ClassVar[tuple[str, ...]]

    def __init_subclass__(cls) -> None:
        _TYPES[cls.__name__] = cls

    def to_stored(self) -> Fields:
        """What to write."""
        return {name: getattr(self, name) for name in self.stored_fields}

    @classmethod
    def from_stored(cls, fields: Fields) -> Self:
        """The value that a file of any version holds."""
        return cls(**fields)


class Saved(Stored):
    """A result with a public name, which has a file of its own that ``load_result`` reads."""

    def to_json(self, **extra: object) -> str:
        """Every field, as one line of JSON. Like ``highlights``, ``extra`` is not read back."""
        header = {"format": _FORMAT, "version": VERSION, **self.highlights(), **extra}
        return json.dumps(header | {"result": _encode(self)}, allow_nan=False)

    def highlights(self) -> dict[str, object]:
        """Plain values for other programs, written before the fields and not read back."""
        return {}

    def save(self, path: PathLike) -> None:
        """Write ``to_json`` to a file, whole or not at all."""
        with atomic_write(path) as file:
            file.write(self.to_json().encode() + b"\n")


def load_result(path: PathLike) -> Any:
    """Read a result that ``save`` or the command line's ``--json`` wrote.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     qiskit_junta.budget("state", 20, 3, 0.1).save(f"{folder}/budget.json")
    ...     load_result(f"{folder}/budget.json").k
    3
    """
    try:
        document = json.loads(Path(path).read_bytes())
        if document["format"] == _FORMAT and document["version"] in range(1, VERSION + 1):
            result = _decode(document["result"])
            check_fields(result)
            return result
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise ValueError(
            f"{path} is not a saved result, or is damaged: {cause}. "
            "For measurements, use load_shadow or load_samples."
        ) from error
    raise ValueError(
        f"{path} is {document['format']!r} version {document.get('version')}, but this release "
        f"reads {_FORMAT!r} up to version {VERSION}."
    )


def _encode(value: object) -> object:
    """Sequences become lists; anything else that JSON lacks becomes an object with a type."""
    if isinstance(value, Stored):
        content = {name: _encode(item) for name, item in value.to_stored().items()}
        return {"type": type(value).__name__, **content}
    if isinstance(value, np.ndarray):
        data = value.reshape(-1).tolist()
        return {"type": "array", "dtype": value.dtype.name, "shape": value.shape, "data": data}
    if isinstance(value, dict):
        return {"type": "json", "data": value}
    if isinstance(value, tuple | list):
        return [_encode(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _decode(value: object) -> Any:
    if isinstance(value, list):
        return tuple(map(_decode, value))
    if not isinstance(value, dict):
        return value
    name = value.pop("type")
    if name == "json":
        return value["data"]
    if name == "array":
        array = np.array(value["data"], str(value["dtype"])).reshape(tuple(value["shape"]))
        if np.isnan(array).any():  # That is how null is read. Text raises a TypeError.
            raise ValueError("an array holds something other than numbers")
        return array
    getattr(qiskit_junta, name, None)  # Loads a public result's module, and so its parts' types.
    if name not in _TYPES:
        raise ValueError(f"{name} is not a kind of result.")
    return _TYPES[name].from_stored({key: _decode(item) for key, item in value.items()})
