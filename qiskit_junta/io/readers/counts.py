"""Dictionaries of counts, alone or one for each measurement setting."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .options import Options
from .reading import Reading, show
from .strings import parse_bases, parse_bitstrings, parse_counts

# Names the place of an entry, given the keys that lead to it.
Place = Callable[..., str]


def subscripts(*keys: Any) -> str:
    """The place of an entry in a dictionary that the caller passed."""
    return "counts" + "".join(f"[{show(key)}]" for key in keys)


def read_counts(
    counts: Mapping[Any, Any],
    options: Options,
    place: Place = subscripts,
    width: int | None = None,
) -> Reading:
    """Read ``{"010": 12}``. ``width`` is the number of bits, if the source states it."""
    if not counts:
        raise ValueError("The counts are empty, so there are no shots.")
    outcomes = list(counts)

    def where(row: int) -> str:
        return place(outcomes[row])

    bits = parse_bitstrings(outcomes, where, options, width)
    repeats = parse_counts(list(counts.values()), where, bits.shape[1], options.shots)
    return Reading("counts", options.bit_order, bits, counts=repeats)


def read_settings(settings: Any, options: Options, place: Place = subscripts) -> Reading:
    """Read ``{"XZY": {"010": 12}}``."""
    example = 'such as {"XZY": {"010": 12}}'
    if not isinstance(settings, Mapping):
        raise ValueError(f"Expected counts for each setting, {example}, not {show(settings)}.")
    names = list(settings)
    for name, counts in settings.items():
        if not isinstance(counts, Mapping):
            raise ValueError(
                f"{place(name)}: expected counts for each setting, {example}, not {show(counts)}."
            )
    outcomes = [outcome for counts in settings.values() for outcome in counts]
    if not outcomes:
        raise ValueError("The counts are empty, so there are no snapshots.")
    owners = np.repeat(np.arange(len(names)), [len(counts) for counts in settings.values()])

    def where(row: int) -> str:
        return place(names[owners[row]], outcomes[row])

    bases = parse_bases(names, lambda row: place(names[row]), options)
    bits = parse_bitstrings(outcomes, where, options, bases.shape[1])
    values = [value for counts in settings.values() for value in counts.values()]
    repeats = parse_counts(values, where, bases.shape[1], None)
    return Reading("counts by setting", options.bit_order, bits, bases[owners], repeats)
