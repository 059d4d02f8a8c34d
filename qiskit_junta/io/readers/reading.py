"""What a reader found, packed as bit planes."""

import reprlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...common import planes
from ...common.checks import check_cells

# Names the place that a row came from, such as "line 12". It is only called to report an error.
Where = Callable[[int], str]

_SHORT = reprlib.Repr()
_SHORT.maxstring = 60
show = _SHORT.repr  # A value for a message, cut short if it is long.


@dataclass
class Reading:
    """Checked shots, in which column i is qubit i unless ``qubits`` says otherwise.

    ``provenance`` holds the ``form`` that was recognised and the ``bit_order``: the end at which
    the source had qubit 0, or "labelled" if it named the qubits.

    ``in_time_order`` is true if the source lists its shots one by one. Counts keep no order, and
    their equal shots are adjacent here.
    """

    planes: np.ndarray
    shots: int
    provenance: dict[str, object]
    qubits: list[int] | None = None
    groups: np.ndarray | None = None
    in_time_order: bool = True


def pack(
    form: str,
    bit_order: str,
    bits: np.ndarray,
    bases: np.ndarray | None = None,
    counts: np.ndarray | None = None,
) -> Reading:
    """Pack (rows, qubits) tables. ``counts`` says how many shots each row stands for."""
    shots = len(bits) if counts is None else int(counts.sum())
    check_cells(shots, bits.shape[1])
    layers = [(bits, 1)] if bases is None else [(bases, 0), (bases, 1), (bits, 1)]
    data = planes.pack(*layers) if counts is None else planes.pack_repeated(layers, counts)
    provenance: dict[str, object] = {"form": form, "bit_order": bit_order}
    return Reading(data, shots, provenance, in_time_order=counts is None)
