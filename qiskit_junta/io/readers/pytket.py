"""What pytket's ``BackendResult.to_dict`` gives: shots or counts, packed eight bits to a byte."""

from collections.abc import Mapping

import numpy as np

from ...common.checks import check_count
from ..archive import reporting_damage
from .counts import Source, parse_counts
from .options import Options
from .reading import Reading, pack


def is_outcome_array(node: object) -> bool:
    """Whether this is pytket's ``OutcomeArray``, whose numbers are bytes and not bits."""
    return isinstance(node, dict) and node.keys() == {"width", "array"}


def is_pytket(node: Mapping) -> bool:
    """Whether this is a ``BackendResult`` with shots or counts, or its ``OutcomeArray``."""
    match node:
        case {"shots": dict(outcomes)} | {"counts": [{"outcome": outcomes}, *_]}:
            return is_outcome_array(outcomes)
    return is_outcome_array(node)


def read_pytket(result: Mapping, options: Options) -> Reading:
    """Read the bits in the order of ``get_shots``: by their register's name, then by index."""
    options.allow("a pytket result")
    with reporting_damage():
        if is_outcome_array(result.get("shots", result)):
            bits, values = _unpack(result.get("shots", result)), None
        else:
            bits = np.stack([_unpack(entry["outcome"]).squeeze(0) for entry in result["counts"]])
            values = [entry["count"] for entry in result["counts"]]
        names = result.get("bits") or range(bits.shape[1])
        if len(names) != bits.shape[1]:
            raise ValueError(f"it names {len(names)} bits, but its width is {bits.shape[1]}.")
        order = sorted(range(len(names)), key=names.__getitem__)
    where = "counts/{}".format
    counts = None if values is None else parse_counts(values, where, options, Source(), None)
    return pack("pytket", "left", bits[:, order], counts=counts)


def _unpack(outcomes: Mapping) -> np.ndarray:
    """Bit 0 is the highest bit of a row's first byte."""
    width, numbers = check_count("width", outcomes["width"]), np.array(outcomes["array"])
    if numbers.ndim != 2 or 8 * numbers.shape[1] < width or not np.isin(numbers, range(256)).all():
        raise ValueError(f"its array does not hold a row of bytes for each shot of {width} bits.")
    return np.unpackbits(numbers.astype(np.uint8), axis=1, count=width)
