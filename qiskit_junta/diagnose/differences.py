"""The background of ``compare``: every Pauli has the value that the reference gives it.

A Pauli that differs is far from 0 on one side at least. So each record is swept against 0, and only
what passes is put to the test of ``two_sample``. Its threshold counts every Pauli of that weight,
so any way of picking the candidates is safe. A circuit's own large terms are known beforehand, so
they are tested at any weight, with a threshold that counts them alone.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..data.record import Record
from ..paulis.algebra import fingerprints
from ..paulis.propagation import TooDeep
from ..paulis.spectrum import PauliSpectrum
from ..paulis.table import NO_COLUMN, PauliTable
from ..search.backgrounds.evidence import MAX_TERMS
from ..search.driver import Scan, Search
from ..search.families import Space, Stage
from ..search.steps import Step, WorkBudget
from ..search.sweep import Sweeper
from ..stats.error_bars import Z_95
from ..stats.shares import CALIBRATION, LARGE_TERMS, step_share
from ..stats.tails import tail_exponent
from ..tally.readout import readout
from .ideal import Ideal
from .support import Cover, cover, most_lost
from .two_sample import Observed, margins, resolution, too_few_signs

if TYPE_CHECKING:
    from dask.distributed import Client

_BASIC_WEIGHT = 2  # Always scanned, since most differences show on one qubit or two.
_ENOUGH_TERMS = 20_000  # With so many differences in hand, heavier ones are not looked for.
# Operations to test one candidate on one side: for each word of each factor, and in all.
_TEST_WORD, _TEST_OVERHEAD = 10, 1e4


@dataclass(frozen=True)
class DifferenceFindings:
    """What a comparison of terms found. ``Comparison`` explains the fields."""

    terms: PauliSpectrum
    small_terms: PauliSpectrum
    cover: Cover
    resolution: float
    checked_weight: int
    num_untested: int


class Differences:
    """Looks for the Paulis on which a record and its reference differ.

    Args:
        record: The record.
        reference: A record on the same columns, or a channel's ideal circuit.
        delta: The chance that any difference is false.
        min_effect: Differences confidently below this do not count.
        budget: The work, which the scans of both records share.
        executor: As for ``scan``.
    """

    def __init__(
        self,
        record: Record,
        reference: Record | Ideal,
        delta: float,
        min_effect: float,
        budget: WorkBudget,
        executor: "Client | None",
    ) -> None:
        self._record, self._reference = record, reference
        self._delta, self._min_effect = delta, min_effect
        self._records = [side for side in (record, reference) if isinstance(side, Record)]
        # The scans only propose candidates, so they take all shots, grouped or not.
        self._searches = [Search(r, Sweeper(r, executor), delta, budget) for r in self._records]
        self.search = self._searches[0]
        share = CALIBRATION * delta / (2 * record.num_qubits)
        self._bounds = [readout(side).relative_bounds(share) for side in self._records]
        self.dead = np.flatnonzero(np.any([readout(side).dead for side in self._records], axis=0))
        self._space = _without(Space.of(record), set(self.dead.tolist()))
        self._found: list[PauliSpectrum] = []
        self._margins: list[np.ndarray] = []
        self._proven: set[int] = set()  # Columns that differ on their own.
        self._checked_weight = 0
        self._num_untested = 0
        self._innocent: dict[int, set[int]] = {}  # By a term's fingerprint: see consider_large.

    @property
    def max_weight(self) -> int:
        """A term's weight counts a channel's inputs and outputs alike."""
        return self._record.num_qubits

    def test(self, weight: int) -> int | None:
        """Test all Paulis of this weight. Heavy ones that touch a proven qubit are no news."""
        basic, budget = weight <= _BASIC_WEIGHT, self.search.budget
        scans = self._scans(weight)
        work = sum(scan.work for scan in scans)
        can_tell = basic or self.search.can_tell(weight, self._exponent(weight))
        if not (can_tell and work and (basic or budget.spend(work, main=False, spare=True))):
            return None
        words = sum(map(len, self._records)) / 64
        for hits in itertools.chain(*scans):
            for start in range(0, len(hits), _ENOUGH_TERMS):
                candidates = hits.paulis[start : start + _ENOUGH_TERMS]
                work = len(candidates) * (_TEST_WORD * weight * words + _TEST_OVERHEAD)
                enough = not basic and sum(map(len, self._found)) > _ENOUGH_TERMS
                if enough or not budget.spend(work, main=basic, spare=True):
                    return None
                try:
                    self.consider(candidates)
                except TooDeep:  # The ideal values are out of reach from this weight on.
                    return None
        self._checked_weight = weight
        return weight + 1

    def _scans(self, weight: int) -> list[Scan]:
        """A difference of z standard errors leaves one record at least z / sqrt(2) from 0."""
        space = self._space if weight <= _BASIC_WEIGHT else _without(self._space, self._proven)
        counts = [count for count in space.output_counts if count <= weight]
        families = [space.family(Stage(count, 0, weight - count)) for count in counts]
        exponent = self._exponent(weight) / 2 if weight > 1 else 0
        steps = [Step(family, exponent=exponent, find_rarest=False) for family in families]
        return [search.scan(step) for step in steps for search in self._searches]

    def consider(self, paulis: PauliTable) -> None:
        """Test these Paulis, and keep those that differ."""
        paulis = paulis[~paulis.touches(self.dead)]
        if len(paulis):
            exponents = self._exponents(paulis)
            self._keep(paulis, *self._observed(paulis, exponents), exponents)

    def consider_large(self, paulis: PauliTable) -> None:
        """Test the circuit's own large terms, which the data had no part in choosing. Call it once.

        Those that kept their value also clear some qubits of the blame for those that lost it.
        """
        paulis = paulis[~paulis.touches(self.dead)]
        if not len(paulis):
            return
        exponents = np.full(len(paulis), self.search.exponent(LARGE_TERMS, len(paulis)))
        first, second = self._observed(paulis, exponents)
        differ = self._keep(paulis, first, second, exponents)
        self._num_untested = int(too_few_signs(first, second, exponents).sum())

        reach = Z_95 * np.hypot(first.std_errors, second.std_errors)
        kept = np.minimum(first.values * np.sign(second.values), abs(second.values)) - reach
        most = most_lost(self._blamed(paulis), 1 - kept, self._record.num_qubits)
        least_changes = (abs(first.values - second.values) - reach)[differ]
        terms = zip(self._keys(paulis[differ]), paulis[differ], least_changes, strict=True)
        for key, factors, change in terms:
            self._innocent[key] = {column for column, _ in factors if most[column] < change}

    def _keep(
        self, paulis: PauliTable, first: Observed, second: Observed, exponents: np.ndarray
    ) -> np.ndarray:
        """Keep the Paulis that differ, and say which they are."""
        found = margins(first, second, exponents)
        terms = self._spectrum(paulis, first, second)[found > 1]
        self._found.append(terms)
        self._margins.append(found[found > 1])
        blamed = self._blamed(terms.paulis[~self._is_small(terms)])
        self._proven.update(blamed.columns[blamed.weights == 1].max(axis=1).tolist())
        return found > 1

    def findings(self) -> DifferenceFindings:
        """The frozen result."""
        paulis = PauliTable.join([terms.paulis for terms in self._found]).canonical()
        values = np.concatenate([[], *(terms.values for terms in self._found)])
        errors = np.concatenate([[], *(terms.std_errors for terms in self._found)])
        strengths = np.concatenate([[], *self._margins])
        distinct = paulis.distinct(strengths)
        order = distinct[np.argsort(-(abs(values) / errors)[distinct], kind="stable")]
        terms = self._labelled(paulis, values, errors)[order]
        small = self._is_small(terms)
        qubits = self._suspects(terms.paulis[~small])
        return DifferenceFindings(
            terms=terms[~small][:MAX_TERMS],
            small_terms=terms[small][:MAX_TERMS],
            cover=cover(zip(qubits, np.log1p(strengths[order][~small]).tolist(), strict=True)),
            resolution=self._resolution(),
            checked_weight=self._checked_weight,
            num_untested=self._num_untested,
        )

    def _suspects(self, paulis: PauliTable) -> Iterator[frozenset[int]]:
        """For each term, the qubits on which a fault could have changed it."""
        for key, factors in zip(self._keys(paulis), self._blamed(paulis), strict=True):
            columns = {column for column, _ in factors}
            suspects = columns - self._innocent.get(key, set()) or columns
            yield frozenset(self._record.qubits[column] for column in suspects)

    def _keys(self, paulis: PauliTable) -> list[int]:
        return fingerprints(paulis, self._record.num_qubits).tolist()

    def _exponent(self, weight: int) -> float:
        tests = math.comb(self.max_weight, weight) * self._space.alphabet.num_bases**weight
        return self.search.exponent((1 - CALIBRATION - LARGE_TERMS) * step_share(weight), tests)

    def _exponents(self, paulis: PauliTable) -> np.ndarray:
        weights, index = np.unique(paulis.weights, return_inverse=True)
        return np.array([self._exponent(weight) for weight in weights.tolist()])[index]

    def _observed(self, paulis: PauliTable, exponents: np.ndarray) -> tuple[Observed, Observed]:
        pairs = zip(self._records, self._bounds, strict=True)
        sides = [Observed.measured(side, paulis, exponents, bounds) for side, bounds in pairs]
        if isinstance(self._reference, Ideal):
            sides.append(Observed.exact(self._reference.values(paulis)))
        return sides[0], sides[1]

    def _spectrum(self, paulis: PauliTable, first: Observed, second: Observed) -> PauliSpectrum:
        errors = np.hypot(first.std_errors, second.std_errors)
        return self._labelled(paulis, first.values - second.values, errors)

    def _labelled(
        self, paulis: PauliTable, values: np.ndarray, errors: np.ndarray
    ) -> PauliSpectrum:
        labels = self._record.qubits
        dead = tuple(labels[column] for column in self.dead)
        return PauliSpectrum(paulis, values, errors, labels, self._record.num_inputs, dead)

    def _is_small(self, terms: PauliSpectrum) -> np.ndarray:
        reach = math.sqrt(2 * tail_exponent(1, self._delta)) * terms.std_errors
        return abs(terms.values) + reach < self._min_effect

    def _blamed(self, paulis: PauliTable) -> PauliTable:
        """The factors that a fault must touch to change a term: for a channel, those on outputs."""
        columns = np.arange(self._record.num_qubits)
        return paulis.moved(np.where(columns < self._record.num_inputs, NO_COLUMN, columns))

    def _resolution(self) -> float:
        """For terms on one qubit; for a channel, on one output and the first input."""
        space = self._space
        paulis = PauliTable.singles(space.outputs or space.candidates, space.alphabet)
        if space.outputs:
            inputs = PauliTable.singles(space.candidates[:1])
            rows, partners = np.indices((len(paulis), len(inputs))).reshape(2, -1)
            paulis = paulis[rows].beside(inputs[partners])
        exponents = self._exponents(paulis)
        first, second = self._observed(paulis, exponents)
        return resolution(first, second, exponents)


def _without(space: Space, columns: set[int]) -> Space:
    """A space without some measured columns. A channel left with no output has no terms."""
    outputs = [column for column in space.outputs if column not in columns]
    candidates = space.without(columns) if outputs or not space.outputs else []
    return Space(candidates, outputs, space.alphabet)
