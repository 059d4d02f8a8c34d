"""Results as versioned JSON (see docs/formats.md)."""

import json
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

import qiskit_junta

from ..common.atomic import PathLike, atomic_write

VERSION = 1
_FORMAT = "qiskit-junta result"


class Saved:
    """Lets a result dataclass with a public name be stored, and read by ``load_result``."""

    def to_json(self, **extra: Any) -> str:
        """Every field, as one line of JSON. Like ``highlights``, ``extra`` is not read back."""
        header = {"format": _FORMAT, "version": VERSION, **self.highlights(), **extra}
        return json.dumps(header | {"result": _encode(self)}, allow_nan=False)

    def highlights(self) -> dict[str, Any]:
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
        if document["format"] == _FORMAT and document["version"] == VERSION:
            return _decode(document["result"])
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise ValueError(
            f"{path} is not a saved result, or is damaged: {cause}. "
            "For measurements, use load_shadow or load_samples."
        ) from error
    raise ValueError(
        f"{path} is {document['format']!r} version {document.get('version')}, but this release "
        f"reads {_FORMAT!r} version {VERSION}."
    )


def _encode(value: Any) -> Any:
    """Sequences become lists; anything else that JSON lacks becomes an object with a type."""
    if is_dataclass(value):
        content = {field.name: _encode(getattr(value, field.name)) for field in fields(value)}
        return {"type": type(value).__name__, **content}
    if isinstance(value, np.ndarray):
        data = value.reshape(-1).tolist()
        return {"type": "array", "dtype": value.dtype.name, "shape": value.shape, "data": data}
    if isinstance(value, dict):
        return {"type": "json", "data": value}
    if isinstance(value, tuple | list):
        return [_encode(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _decode(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(_decode, value))
    if not isinstance(value, dict):
        return value
    name = value.pop("type")
    if name == "json":
        return value["data"]
    if name == "array":
        return np.array(value["data"], value["dtype"]).reshape(value["shape"])
    kind = getattr(qiskit_junta, name)
    if not (isinstance(kind, type) and issubclass(kind, Saved)):
        raise ValueError(f"{name} is not a kind of result.")
    return kind(**{key: _decode(item) for key, item in value.items()})
