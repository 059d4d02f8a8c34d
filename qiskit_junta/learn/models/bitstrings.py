"""The bitstrings that a model is asked about."""

from typing import Any

import numpy as np

from ...data.records import Samples

_BITS = {"0": 0, "1": 1}
_NOT_A_BIT = 2  # Which ``Samples`` then refuses, with its place.


def as_strings(strings: Any, width: int) -> tuple[Samples, bool]:
    """Bitstrings, rows of bits or ``Samples`` of this width; and whether just one was given."""
    single = isinstance(strings, str)
    if not isinstance(strings, Samples):
        table = np.asarray(strings)
        if table.dtype.kind == "U":
            digits = [string[::-1].replace(" ", "") for string in table.flat]
            table = np.array([[_BITS.get(digit, _NOT_A_BIT) for digit in row] for row in digits])
        single |= table.ndim == 1
        strings = Samples(np.atleast_2d(table))
    if strings.num_qubits != width:
        raise ValueError(f"Expected strings of {width} bits, not {strings.num_qubits}.")
    return strings, single
