"""What a reader found, and how that becomes a record."""

import reprlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...common import planes
from ...common.checks import check_cells
from ...data.record import R

# Names the place that a row came from, such as "line 12". It is only called to report an error.
Where = Callable[[int], str]

_BLOCK_CELLS = 2**22
_SHORT = reprlib.Repr()
_SHORT.maxstring = 60


@dataclass
class Reading:
    """Checked (rows, qubits) tables, in which column i is qubit i unless ``qubits`` says otherwise.

    Attributes:
        form: The name of the form that was recognised.
        bit_order: The end at which the source had qubit 0, or "labelled" if it named the qubits.
        counts: How many shots each row stands for, if not one.
        notes: Anything else for the record's provenance.
    """

    form: str
    bit_order: str
    bits: np.ndarray
    bases: np.ndarray | None = None
    counts: np.ndarray | None = None
    qubits: Any = None
    groups: Any = None
    notes: dict[str, Any] = field(default_factory=dict)

    def record(self, kind: type[R], **notes: Any) -> R:
        """Pack the tables as a record of this kind."""
        rows = len(self.bits) if self.counts is None else int(self.counts.sum())
        check_cells(rows, self.bits.shape[1])
        layers = [(self.bits, 1)]
        if self.bases is not None:
            layers = [(self.bases, 0), (self.bases, 1), *layers]
        data = planes.pack(*layers) if self.counts is None else _repeat(layers, self.counts)
        provenance = {**notes, "form": self.form, "bit_order": self.bit_order, **self.notes}
        return kind.from_planes(
            data, rows, qubits=self.qubits, groups=self.groups, provenance=provenance
        )


def show(value: Any) -> str:
    """A value for a message, cut short if it is long."""
    return _SHORT.repr(value)


def _repeat(layers: list[tuple[np.ndarray, int]], counts: np.ndarray) -> np.ndarray:
    """Planes in which each row is repeated, built in blocks so that no byte table is ever whole."""
    edges = np.concatenate([[0], counts.cumsum()])
    rows, columns = int(edges[-1]), layers[0][0].shape[1]
    data = planes.zeros(columns, len(layers), rows)
    step = max(_BLOCK_CELLS // columns // 512, 1) * 512
    for start in range(0, rows, step):
        first, last = edges.searchsorted([start, start + step], side="right")
        repeats = np.diff(edges[first - 1 : last + 1].clip(start, start + step))
        block = planes.pack(
            *((table[first - 1 : last].repeat(repeats, axis=0), value) for table, value in layers)
        )
        data[:, :, start // 64 : start // 64 + block.shape[2]] = block
    return data
