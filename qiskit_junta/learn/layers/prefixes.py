"""Scanning the Paulis that are a known one, the *stem*, times one more input.

Weak crosstalk from an input shows in such Paulis, however heavy the stem. A stem becomes one column
of a derived record, which is "measured in X" in the shots that match it and holds its sign there.
So the scan is one of pairs of columns, the cheapest kind.
"""

import numpy as np

from ...common import planes
from ...data.record import Record
from ...paulis.table import NO_COLUMN, PauliTable, X
from ...search.sweep import Hits
from ...tally.terms import match


def with_stems(record: Record, stems: PauliTable) -> Record:
    """A channel's inputs, and the stems in place of its outputs."""
    split = record.num_inputs
    data = planes.zeros(split + len(stems), 3, len(record))
    data[:split] = record.planes[:split]
    for factors, column in zip(stems.factors, data[split:], strict=True):
        match(record.planes, len(record), factors, column[X], column[-1])
    return record.from_planes(data, len(record), num_inputs=split, groups=record.groups)


def without_stems(hits: Hits, stems: PauliTable, num_inputs: int) -> Hits:
    """The hits of the derived record that are true products, on the first record's columns."""
    pairs = hits.paulis.canonical()  # The stem's column is the higher, so it comes first.
    if not len(pairs):
        return hits
    (stem_columns, inputs), (stem_bases, input_bases) = pairs.columns.T, pairs.bases.T
    own = stems[stem_columns - num_inputs]
    real = (stem_bases == X) & (own.columns != inputs[:, None]).all(axis=1)
    extra = PauliTable.from_columns(inputs[:, None], input_bases[:, None])
    return Hits(own.beside(extra), hits.sums, hits.matches)[real]


def stems_of(hits: PauliTable, output: int, most: int) -> list[tuple[tuple[int, int], ...]]:
    """X, Y and Z on the output, times each of the first few input parts among its hits."""
    inputs_only = np.append(np.arange(output), NO_COLUMN)
    parts = dict.fromkeys(tuple(sorted(part)) for part in hits.moved(inputs_only) if part)
    return [(*part, (output, basis)) for part in list(parts)[:most] for basis in range(3)]
