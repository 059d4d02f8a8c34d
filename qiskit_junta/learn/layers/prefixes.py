"""Scanning the Paulis that are a known one, the *prefix*, times one more input.

Weak crosstalk from an input shows in such Paulis, however heavy the prefix. A prefix goes into a
column of a derived record, which is "measured in X" in the shots that match it and holds its sign
there. So the scan is one of pairs of columns, the cheapest kind. A second prefix that no shot can
match along with the first goes into the same column, as its Y.
"""

import numpy as np

from ...common import planes
from ...data.record import Record
from ...kernels.tallies import match
from ...paulis.table import NO_COLUMN, PauliTable, Z
from ...search.sweep import Hits


def places_of(prefixes: PauliTable) -> np.ndarray:
    """The (columns, 2) table of the prefix that is each column's X and Y; -1 for none."""
    rows, places = [dict(factors) for factors in prefixes], list[list[int]]()
    for index, row in enumerate(rows):
        has_room = places and places[-1][1] < 0
        if has_room and any(row.get(c, basis) != basis for c, basis in rows[index - 1].items()):
            places[-1][1] = index
        else:
            places.append([index, -1])
    return np.array(places)


def with_prefixes(record: Record, prefixes: PauliTable, places: np.ndarray) -> Record:
    """A channel's inputs, and the prefixes in place of its outputs."""
    split = record.num_inputs
    data = planes.zeros(split + len(places), 3, len(record))
    data[:split] = record.planes[:split]
    odd = np.empty(data.shape[2], np.uint64)
    for column, basis in np.argwhere(places >= 0).tolist():
        factors = prefixes.factors[places[column, basis]]
        match(record.planes, len(record), factors, data[split + column, basis], odd)
        data[split + column, -1] |= odd
    return record.from_planes(data, len(record), num_inputs=split, groups=record.groups)


def without_prefixes(hits: Hits, prefixes: PauliTable, places: np.ndarray, num_inputs: int) -> Hits:
    """The hits of the derived record that are true products, on the first record's columns."""
    pairs = hits.paulis.canonical()  # The prefix's column is the higher, so it comes first.
    if not len(pairs):
        return hits
    (prefix_columns, inputs), (prefix_bases, input_bases) = pairs.columns.T, pairs.bases.T
    own = prefixes[places[prefix_columns - num_inputs, prefix_bases % Z]]
    real = (prefix_bases != Z) & (own.columns != inputs[:, None]).all(axis=1)
    extra = PauliTable.from_columns(inputs[:, None], input_bases[:, None])
    return Hits(own.beside(extra), hits.sums, hits.matches)[real]


def prefixes_of(hits: PauliTable, output: int, most: int) -> list[tuple[tuple[int, int], ...]]:
    """X, Y and Z on the output, times each of the first few input parts among its hits."""
    inputs_only = np.append(np.arange(output), NO_COLUMN)
    parts = dict.fromkeys(tuple(sorted(part)) for part in hits.moved(inputs_only) if part)
    return [(*part, (output, basis)) for part in list(parts)[:most] for basis in range(3)]
