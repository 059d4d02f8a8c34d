"""Flat lists of numbers: a count for each outcome in turn, or an integer for each shot."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Real

import numpy as np

from ...common.errors import Option, OptionError
from .counts import read_strings
from .options import Options
from .reading import Reading, Where


def is_flat(values: object) -> bool:
    """Whether this is a list or a flat array of numbers, going by its first item."""
    if isinstance(values, np.ndarray):
        return values.ndim == 1 and values.size > 0 and values.dtype.kind in "iuf"
    return isinstance(values, list | tuple) and bool(values) and isinstance(values[0], Real)


def read_flat(numbers: Sequence, where: Where, options: Options) -> Reading:
    """Read the numbers as ``form`` says, since they do not show which they are."""
    options.allow_forms("a flat list of numbers", "histogram", "decimal")
    if options.form == "decimal":
        return read_strings(numbers, where, options)
    if options.form is None:
        raise OptionError(
            f"A table has the shape (shots, bits), not ({len(numbers)},) as these numbers do. "
            "If they are the counts of the outcomes 0, 1, 2 and so on, pass ",
            Option("form", "histogram"),
            ". If each is the outcome of one shot, pass ",
            Option("form", "decimal"),
            ".",
        )
    width = histogram_width(len(numbers))
    if width is None:
        cause = f"A histogram of n bits has 2^n counts, but this has {len(numbers):,}."
        raise ValueError(cause)
    options = replace(options, form=None, num_bits=width)
    reading = read_strings(range(len(numbers)), where, options, values=numbers)
    reading.provenance["form"] = "histogram"
    return reading


def histogram_width(size: int) -> int | None:
    """The n for which ``size`` is 2^n, if there is one above 0."""
    return size.bit_length() - 1 if size > 1 and size.bit_count() == 1 else None
