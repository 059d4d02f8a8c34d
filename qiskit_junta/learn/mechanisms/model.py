"""The result of ``learn_mechanisms``."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import stim

from ...common.display import Rows, Summarised
from ...data.labels import places
from ...io.results import Fields, Saved
from ...paulis.table import BITS
from ...paulis.transforms import to_fourier, to_table
from ..models.report import Report
from . import export, wording
from .check import Check
from .marginals import to_rate
from .parts import Mechanism, MechanismTable, Repeat, Site, describe, gather


@dataclass(frozen=True, eq=False, repr=False)
class Mechanisms(Summarised, Saved):
    """Independent mechanisms, each of which flips a few bits: a model of rare flips.

    A set that was not expected proves that some mechanism flips at least its bits. One that flips
    more, and is too rare to show, lends its chance to its subsets. Without an expected model, which
    would list it, the error bars allow for that.

    Attributes:
        report: The data, and how far the search went.
        check: What speaks against the model.
        faintest_pair: The chance above which a link between any two bits would mostly have shown.
    """

    report: Report
    _table: MechanismTable
    check: Check
    faintest_pair: float
    _expected_text: str | None

    @cached_property
    def mechanisms(self) -> tuple[Mechanism, ...]:
        """All of them, the likeliest first. ``pandas.DataFrame`` takes these, as the other rows."""
        return tuple(sorted(self._rows, key=lambda row: -row.probability))

    @cached_property
    def unexpected(self) -> tuple[Mechanism, ...]:
        """Those that the expected model lacks or gets wrong, the largest difference first.

        Without an expected model there are none.
        """
        if self._expected_text is None:
            return ()
        rows = [self._rows[row] for row in np.flatnonzero(self._table.unexpected)]
        return tuple(sorted(rows, key=_largest_difference_first))

    def repeats(self, mechanisms: Iterable[Mechanism] | None = None) -> tuple[Repeat, ...]:
        """Mechanisms gathered over rounds, the likeliest first. Their detectors need coordinates.

        Args:
            mechanisms: Which to gather, such as ``unexpected``; by default all.
        """
        if not self.sites:
            raise ValueError("Rounds need an expected model whose detectors have coordinates.")
        found = gather(self.mechanisms if mechanisms is None else mechanisms, self.sites)
        return tuple(sorted(found, key=lambda repeat: -repeat.probability))

    @property
    def fits(self) -> bool:
        """Whether the search came to its end, and nothing speaks against the model."""
        return wording.misfit(self.report, self.check) is None

    @cached_property
    def sites(self) -> dict[int, Site]:
        """The round and place of each detector that has coordinates."""
        coordinates = {} if self._expected is None else self._expected.get_detector_coordinates()
        return {bit: Site.at(values) for bit, values in coordinates.items() if values}

    def marginal(self, bits: Iterable[int]) -> np.ndarray:
        """The model's table for up to 24 bits. The first is the least significant."""
        labels = self.report.labels
        columns = places("bits", bits, labels)
        if len(columns) > BITS.max_dense:
            raise ValueError(
                f"A table on {len(columns)} bits is above the limit of {BITS.max_dense}. Ask for "
                "fewer, or sample from to_dem(exact=True)."
            )
        digits = {labels[column]: 1 << place for place, column in enumerate(columns)}
        patterns = np.array([sum(digits.get(bit, 0) for bit in s) for s in self._table.bits], int)
        rates = np.bincount(patterns, to_rate(self._table.probabilities), 2 ** len(columns))
        return to_table(np.exp((to_fourier(rates) - rates.sum()) / 2)).clip(0)

    def to_dem(self, *, exact: bool = False) -> stim.DetectorErrorModel:
        """The model for Stim and PyMatching. Detector i is bit i.

        It keeps the expected model's coordinates, decomposition and observables. Detection events
        cannot show which observables a new mechanism flips. It is taken to flip those of the
        likeliest expected errors that give its detectors, and so none without an expected model.

        Args:
            exact: Write the fit as it is, for sampling. By default two things are changed for a
                decoder's sake. An expected error keeps at least its standard error or its expected
                chance, whichever is less, so that no edge is lost. And new mechanisms that share
                two bits, as leakage gives them, are written as independent parts: a correlated
                decoder would otherwise lean on their assumed observables.
        """
        return export.to_dem(self._rows, self.report.labels, self._expected, exact=exact)

    def summary(self) -> tuple[str, Rows]:
        """The headline and the rows that ``repr`` and Jupyter show."""
        unexpected = None if self._expected_text is None else self.unexpected
        headline = wording.headline(self.mechanisms, unexpected, self.report, self.check)
        return headline, [
            *wording.mechanism_rows(self.mechanisms, unexpected, self.sites),
            *wording.search_rows(self.report, self.check, self.faintest_pair),
        ]

    def highlights(self) -> dict[str, object]:
        """Plain values for other programs."""
        return {
            "summary": self.summary()[0],
            "fits": self.fits,
            "mechanisms": [row._asdict() for row in self.mechanisms],
            "unexpected": [row._asdict() for row in self.unexpected],
        }

    def to_stored(self) -> Fields:
        return self.report.to_stored() | {
            "table": self._table,
            "check": self.check,
            "faintest_pair": self.faintest_pair,
            "expected": self._expected_text,
        }

    @classmethod
    def from_stored(cls, fields: Fields) -> Self:
        own = (fields[key] for key in ("table", "check", "faintest_pair", "expected"))
        return cls(Report.from_stored(fields), *own)

    @cached_property
    def _expected(self) -> stim.DetectorErrorModel | None:
        return None if self._expected_text is None else stim.DetectorErrorModel(self._expected_text)

    @cached_property
    def _rows(self) -> list[Mechanism]:
        table = self._table
        expected = [None] * len(table.bits) if self._expected is None else table.expected.tolist()
        where = [describe(bits, self.sites) for bits in table.bits]
        numbers = table.probabilities.tolist(), table.std_errors.tolist()
        return list(map(Mechanism, table.bits, *numbers, expected, where))


def _largest_difference_first(mechanism: Mechanism) -> float:
    return -abs(mechanism.probability - (mechanism.expected or 0))
