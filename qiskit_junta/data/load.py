"""Opening a file as a record."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from . import native
from .atomic import PathLike
from .record import Record, expect
from .records import BellPairs, ChannelShadow, Samples, Shadow

_KINDS = {kind.__name__: kind for kind in (Shadow, ChannelShadow, BellPairs, Samples)}


def load_record(path: PathLike, *, bit_order: str | None = None) -> Record:
    """Any kind of native file, or else a shadow."""
    kind, data, rows, fields = native.read(path)
    return _KINDS[kind].from_planes(data, rows, **fields)


def load_shadow(path: PathLike, *, bit_order: str | None = None) -> Record:
    """Read measurements in Pauli bases."""
    record = load_record(path, bit_order=bit_order)
    return expect(record, Shadow) if isinstance(record, Samples) else record


def load_samples(path: PathLike, *, bit_order: str | None = None) -> Samples:
    """Read bitstrings."""
    return expect(load_record(path, bit_order=bit_order), Samples)


def as_samples(data: Any, *, bit_order: str | None = None) -> Samples:
    """Samples from a 0/1 array, counts, a ``BitArray`` or a sampler's result."""
    if isinstance(data, Record):
        return expect(data, Samples)
    if type(data).__name__ == "PrimitiveResult":
        (data,) = data
    if hasattr(data, "join_data"):
        data = data.join_data()
    if hasattr(data, "to_bool_array"):
        return Samples(data.to_bool_array(order="little"), provenance={"bit_order": "right"})
    if isinstance(data, Mapping):
        step = 1 if bit_order == "left" else -1
        table = [[int(bit) for bit in key.replace(" ", "")[::step]] for key in data]
        bits = np.repeat(table, list(data.values()), axis=0)
        return Samples(bits, provenance={"bit_order": bit_order or "right"})
    return Samples(data)
