"""From one-sided bounds on the distance to the k-juntas, to a verdict."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Self

from ..common.checks import check_count, check_fraction
from ..common.display import Rows, Summarised
from ..data.labels import brief
from ..data.origin import origin_rows
from ..io.results import Fields, Saved

Witness = tuple[tuple[str, tuple[int, ...], float], ...]

_MAX_DECADES = 100.0  # Forecasts look at up to 10^100 times the copies,
_DECADE_TOLERANCE = 0.002  # and find the factor to half a percent.
_FORECAST_MARGIN = 1.2  # Without a margin, half of all forecasts would fall short.


@dataclass(frozen=True, repr=False)
class Certificate(Summarised, Saved):
    """What the data prove about the trace distance from a state to the nearest k-junta.

    Attributes:
        verdict: ``"close"`` if ``upper <= epsilon``, ``"far"`` if ``lower > epsilon``, and
            otherwise ``"inconclusive"``.
        lower: The distance is at least this, and
        upper: at most this, except with probability ``delta``.
        support: At most k qubits that explain the data best. ``upper`` holds for a junta on them.
        witness: The ``(name, qubits, value)`` estimates behind ``lower``. A name is a Pauli label
            whose letter i acts on ``qubits[i]``, or ``"purity"``, or ``"observable"`` for one that
            was fitted to half of the data and measured on the other half.
        more_copies: About how many more copies would decide, if the estimates stay as they are. It
            is 0 after a decision, and ``None`` if no number would do.
        copies: The copies of the state that were used. A Bell pair is two.
        k: The most qubits that the junta may have.
        epsilon: The distance that separates close from far.
        delta: The chance that the interval misses.
        method: The measurement.
        notes: The evidence and its limits, in sentences.
        metric: What the interval measures.
        provenance: That of the record.
    """

    verdict: str
    lower: float
    upper: float
    support: tuple[int, ...]
    witness: Witness
    more_copies: int | None
    copies: int
    k: int
    epsilon: float
    delta: float
    method: str
    notes: tuple[str, ...]
    metric: ClassVar[str] = "trace distance"
    provenance: Mapping[str, object] = field(default_factory=dict, compare=False)

    stored_fields = (
        "verdict",
        "lower",
        "upper",
        "support",
        "witness",
        "more_copies",
        "copies",
        "k",
        "epsilon",
        "delta",
        "method",
        "notes",
        "provenance",
    )

    @classmethod
    def from_stored(cls, fields: Fields) -> Self:
        fields.pop("metric", None)  # Until version 3.
        return super().from_stored(fields)

    def summary(self) -> tuple[str, Rows]:
        """The headline and the rows that ``repr`` and Jupyter show."""
        lower, upper = math.floor(1e4 * self.lower) / 1e4, math.ceil(1e4 * self.upper) / 1e4
        rows = [("Best support", brief(self.support)), ("Evidence", "\n".join(self.notes))]
        if self.more_copies is None:
            rows.append(
                ("Outlook", "No further copies, measured this way, are expected to decide.")
            )
        elif self.more_copies:
            count = format(self.more_copies, "," if self.more_copies < 1e12 else ".2g")
            rows.append(("Outlook", f"About {count} more copies would decide."))
        test = f"epsilon = {self.epsilon:g}, delta = {self.delta:g}, {self.copies:,} copies"
        headline = (
            f"{self.verdict.capitalize()}: the trace distance to the nearest {self.k}-junta is "
            f"between {lower:g} and {upper:g}."
        )
        rows += [("Method", self.method), ("Test", test)]
        return headline, [*rows, *origin_rows(self.provenance)]

    def highlights(self) -> dict[str, object]:
        """Plain values for other programs."""
        names = ("verdict", "lower", "upper", "support", "more_copies")
        return {name: getattr(self, name) for name in names}


@dataclass(frozen=True)
class Bound:
    """One end of the interval, by one argument.

    Attributes:
        value: The rigorous bound.
        forecast: What it would become with so many times the copies. This is only an estimate.
        note: A sentence for the summary.
        witness: The estimates behind a lower bound.
        support: The qubits for which an upper bound holds.
    """

    value: float
    forecast: Callable[[float], float]
    note: str = ""
    witness: Witness = ()
    support: tuple[int, ...] = ()


@dataclass(frozen=True)
class Question:
    """The arguments that every tester shares, checked."""

    k: int
    epsilon: float
    delta: float

    @classmethod
    def of(cls, k: int, epsilon: float, delta: float) -> "Question":
        """Check the user's arguments."""
        k = check_count("k", k, least=0)
        return cls(k, check_fraction("epsilon", epsilon), check_fraction("delta", delta))

    def answer(
        self, lowers: Sequence[Bound], upper: Bound, copies: int, method: str
    ) -> Certificate:
        """The certificate from bounds that all hold together."""
        lowers = [bound for bound in lowers if bound.value > 0]  # The others may be mere noise.
        low, high = max([0.0, *(bound.value for bound in lowers)]), min(upper.value, 1.0)
        if low > high:  # The event of chance delta has happened, or the copies were not alike.
            note = "The bounds contradict each other. Were the copies alike and independent?"
            return self.answer([], Bound(1, lambda growth: 1, note), copies, method)
        verdict = "far" if low > self.epsilon else "close" if high <= self.epsilon else None
        shown = [bound for bound in lowers if bound.value > self.epsilon or bound.value == low]
        explained = [*shown, upper] if verdict != "far" else shown
        return Certificate(
            verdict=verdict or "inconclusive",
            lower=float(low),
            upper=float(high),
            support=tuple(sorted(upper.support)),
            witness=tuple(term for bound in shown for term in bound.witness),
            more_copies=0 if verdict else self._more_copies(lowers, upper, copies),
            copies=copies,
            k=self.k,
            epsilon=self.epsilon,
            delta=self.delta,
            method=method,
            notes=tuple(bound.note for bound in explained if bound.note),
        )

    def _more_copies(self, lowers: Sequence[Bound], upper: Bound, copies: int) -> int | None:
        def decides(decades: float) -> bool:
            far = any(bound.forecast(10**decades) > self.epsilon for bound in lowers)
            return far or upper.forecast(10**decades) <= self.epsilon

        too_few, enough = 0.0, _MAX_DECADES
        if not decides(enough):
            return None
        while enough - too_few > _DECADE_TOLERANCE:
            middle = (too_few + enough) / 2
            too_few, enough = (too_few, middle) if decides(middle) else (middle, enough)
        more = math.ceil(copies * (_FORECAST_MARGIN * 10**enough - 1))
        return round(more, 2 - len(str(more)))  # Two significant digits.


def whole_register(qubits: Sequence[int]) -> Bound:
    """The upper bound when k is no less than the number of qubits."""
    note = f"Every state of {len(qubits)} qubits is such a junta."
    return Bound(0, lambda growth: 0, note, support=tuple(qubits))


def log_comb(n: int, k: int) -> float:
    """The logarithm of n choose k."""
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
