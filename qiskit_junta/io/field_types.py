"""Whether a value that was read from a file is of the types that its class declares."""

import dataclasses
import functools
from types import UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints


def check_fields(value: object) -> None:
    """Refuse a dataclass or named tuple with a field of the wrong type, at any depth."""
    kind: type = type(value)
    for name, hint in _hints(kind).items():
        if not _is_of(getattr(value, name), hint):
            raise ValueError(f"its field {name.lstrip('_')} is of the wrong type")


@functools.cache
def _hints(kind: type) -> dict[str, Any]:
    names = getattr(kind, "_fields", ())
    if dataclasses.is_dataclass(kind):
        names = [field.name for field in dataclasses.fields(kind)]
    hints = get_type_hints(kind) if names else {}
    return {name: hints[name] for name in names}


def _is_of(value: Any, hint: Any) -> bool:
    kind, parts = get_origin(hint) or hint, get_args(hint)
    if kind is Any:
        return True
    if kind in (Union, UnionType):
        return any(_is_of(value, part) for part in parts)
    if not issubclass(type(value), int | float if kind is float else kind):
        return False
    if kind is tuple and parts:
        hints = parts[:1] * len(value) if parts[-1] is ... else parts
        return len(hints) == len(value) and all(map(_is_of, value, hints))
    check_fields(value)
    return True
