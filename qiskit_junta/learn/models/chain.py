"""A product of small tables: its marginals, and for bits its probabilities and its samples."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ...common.checks import check_cells, check_count
from ...data.record import Record
from ...io.results import Stored
from ...paulis.table import Alphabet
from ...paulis.transforms import to_table
from ...tally.marginal import cells


@dataclass(frozen=True, eq=False)
class Table(Stored):
    """A state or distribution on a few columns.

    Attributes:
        columns: Subsystem 0 first.
        values: Tr(rho P) for every Pauli, indexed as in ``transforms``.
    """

    columns: tuple[int, ...]
    values: np.ndarray

    stored_fields = ("columns", "values")


def product_values(
    tables: Sequence[Table], columns: Sequence[int], alphabet: Alphabet
) -> np.ndarray:
    """The values on ``columns``, each of which is in one of some independent tables."""
    tensor, axes = np.ones(()), list[int]()
    for table in tables:
        by_column = table.values.reshape([alphabet.radix] * len(table.columns)).T
        # The identity on the other columns traces them out.
        kept = tuple(slice(None) if column in columns else 0 for column in table.columns)
        tensor = np.multiply.outer(tensor, by_column[kept])
        axes += [column for column in table.columns if column in columns]
    return tensor.transpose([axes.index(column) for column in columns]).T.reshape(-1)


class Chain:
    """A distribution of bits as a product of conditional tables. Bits in no table are fair coins.

    Each table gives the chances of its new columns, given those that an earlier table holds.

    Attributes:
        conditionals: For each table, the given columns, the new ones, and P(new | given) by row.
    """

    def __init__(self, tables: Iterable[Table], width: int) -> None:
        self.conditionals, self._width = list(_conditionals(tables)), width

    def log_probabilities(self, strings: Record) -> np.ndarray:
        """The natural logarithm of each shot's chance."""
        num_fair = self._width - sum(len(new) for _, new, _ in self.conditionals)
        logs = np.full(len(strings), -num_fair * np.log(2))
        for given, new, chances in self.conditionals:
            with np.errstate(divide="ignore"):
                logs += np.log(chances[cells(strings, given), cells(strings, new)])
        return logs

    def draw(self, shots: int, rng: np.random.Generator) -> np.ndarray:
        """A (shots, width) table of bits, drawn table by table."""
        check_cells(check_count("shots", shots), self._width)
        bits = rng.integers(2, size=(self._width, shots), dtype=bool)
        for given, new, chances in self.conditionals:
            rows = (1 << np.arange(len(given))) @ bits[given]
            # Row r's cumulative chances run from r to r + 1, so one search serves all rows.
            drawn = np.searchsorted(chances.cumsum(), rows + rng.random(shots), side="right")
            outcomes = (drawn - rows * chances.shape[1]).clip(0, chances.shape[1] - 1)
            bits[new] = outcomes >> np.arange(len(new))[:, None] & 1
        return bits.T


def _conditionals(chain: Iterable[Table]) -> Iterator[tuple[list[int], list[int], np.ndarray]]:
    """For each table: its columns in earlier ones, its others, and P(others | earlier) by row."""
    seen: set[int] = set()
    for table in chain:
        given = [column for column in table.columns if column in seen]
        new = [column for column in table.columns if column not in seen]
        seen.update(new)
        if new:
            joint = to_table(table.values).clip(0).reshape([2] * len(table.columns)).T
            axes = [table.columns.index(column) for column in new + given]
            joint = joint.transpose(axes).T.reshape(2 ** len(given), -1)
            yield given, new, joint / joint.sum(axis=1, keepdims=True)
