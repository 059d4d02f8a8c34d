"""Scanning the Paulis that are a known one, the *prefix*, times one more input.

Weak crosstalk from an input shows in such Paulis, however heavy the prefix. A prefix becomes one
column of a derived record, which is "measured in X" in the shots that match it and holds its sign
there. So the scan is one of pairs of columns, the cheapest kind.
"""

import numpy as np

from ...common import planes
from ...data.record import Record
from ...kernels.tallies import match
from ...paulis.table import NO_COLUMN, PauliTable, X
from ...search.sweep import Hits


def with_prefixes(record: Record, prefixes: PauliTable) -> Record:
    """A channel's inputs, and the prefixes in place of its outputs."""
    split = record.num_inputs
    data = planes.zeros(split + len(prefixes), 3, len(record))
    data[:split] = record.planes[:split]
    for factors, column in zip(prefixes.factors, data[split:], strict=True):
        match(record.planes, len(record), factors, column[X], column[-1])
    return record.from_planes(data, len(record), num_inputs=split, groups=record.groups)


def without_prefixes(hits: Hits, prefixes: PauliTable, num_inputs: int) -> Hits:
    """The hits of the derived record that are true products, on the first record's columns."""
    pairs = hits.paulis.canonical()  # The prefix's column is the higher, so it comes first.
    if not len(pairs):
        return hits
    (prefix_columns, inputs), (prefix_bases, input_bases) = pairs.columns.T, pairs.bases.T
    own = prefixes[prefix_columns - num_inputs]
    real = (prefix_bases == X) & (own.columns != inputs[:, None]).all(axis=1)
    extra = PauliTable.from_columns(inputs[:, None], input_bases[:, None])
    return Hits(own.beside(extra), hits.sums, hits.matches)[real]


def prefixes_of(hits: PauliTable, output: int, most: int) -> list[tuple[tuple[int, int], ...]]:
    """X, Y and Z on the output, times each of the first few input parts among its hits."""
    inputs_only = np.append(np.arange(output), NO_COLUMN)
    parts = dict.fromkeys(tuple(sorted(part)) for part in hits.moved(inputs_only) if part)
    return [(*part, (output, basis)) for part in list(parts)[:most] for basis in range(3)]
