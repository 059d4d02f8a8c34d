"""How a record's shots were taken: what estimators may assume, stated or inferred once."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..io.readers.reading import Reading
from .settings import UNIFORM, Probabilities, infer_settings

RANDOM_PLANS = ("uniform", "locally biased")
"""The plans that draw each qubit's basis on its own, afresh for each setting."""

SHARED = ("twirl", "input", "mixed", "unknown")
"""The random choices that the shots of a group can have in common."""


@dataclass(frozen=True)
class Design:
    """How a record's shots were taken. For data from other programs it is inferred from the bases.

    Attributes:
        plan: The name of the plan that chose the bases, or ``None`` if that is not known.
        repeats: How many shots each setting got.
        shared: What the shots of one group have in common: the readout's ``"twirl"``, a channel's
            ``"input"``, the start of ``"mixed"`` qubits, or something ``"unknown"``.
        mixed: The circuit's qubits that started maximally mixed, and inputs left out by ``select``.
        runs: The number of shots of each run, in a sum of records.
        order: What the order of the shots follows: ``"time"``; ``"outcome"``, as in counts; or
            ``"unknown"``.
        probabilities: Each column's chances of X, Y and Z, if every qubit's basis was drawn on its
            own. Otherwise ``None``.
        draws: How many settings were drawn independently.
        twirled: Whether the readout was twirled in any run, as it is by default on a noisy backend.
    """

    plan: str | None = None
    repeats: int = 0
    shared: tuple[str, ...] = ()
    mixed: tuple[int, ...] = ()
    runs: tuple[int, ...] = ()
    order: str = "time"
    probabilities: Probabilities | None = field(default=None, repr=False)
    draws: int = 0  # Until ``completed`` has looked at the bases.
    twirled: bool = False

    @classmethod
    def stated_in(cls, provenance: Mapping[str, Any], shots: int, grouped: bool) -> "Design":
        """What a run or a reader noted in a record's provenance."""
        is_counts = "counts" in str(provenance.get("form"))
        return cls(
            plan=provenance.get("plan"),
            repeats=provenance.get("shots_per_setting", 0),
            shared=tuple(provenance.get("shared", ["unknown"])) if grouped else (),
            mixed=tuple(provenance.get("mixed", ())),
            runs=(shots,),
            order="outcome" if is_counts else "time",
            twirled=bool(provenance.get("twirled")),
        )

    @classmethod
    def of_reading(cls, reading: Reading) -> "Design":
        """That of another program's data."""
        stated = cls.stated_in({}, reading.shots, reading.groups is not None)
        return replace(stated, order="time" if reading.in_time_order else "outcome")

    @property
    def in_time_order(self) -> bool:
        """Whether earlier shots stand before later ones."""
        return self.order == "time"

    @property
    def is_stated_random(self) -> bool:
        """Whether the plan is known to be a random one, and not only inferred to be."""
        return self.plan in RANDOM_PLANS

    @cached_property
    def chances(self) -> np.ndarray:
        """``probabilities`` as a (columns, 3) array."""
        return np.array(self.probabilities)

    def is_uniform(self, columns: Sequence[int]) -> bool:
        """Whether these columns' bases are independent and uniformly random."""
        return self.probabilities is not None and bool(
            (self.chances[list(columns)] == UNIFORM).all()
        )

    def completed(self, planes: np.ndarray, units: float) -> "Design":
        """With what only the bases can tell, given how many independent units the record has."""
        shots = sum(self.runs)
        if self.draws:
            return self
        if planes.shape[1] < 3:  # Samples and Bell pairs have one setting.
            return replace(self, repeats=self.repeats or 1, draws=shots)
        if self.plan == "uniform" and self.repeats:
            draws = math.ceil(shots / self.repeats)
            return replace(self, probabilities=(UNIFORM,) * len(planes), draws=draws)
        found = infer_settings(planes, shots, units)
        draws = found.draws
        if self.is_stated_random and self.repeats:
            draws = math.ceil(shots / self.repeats)
        return replace(
            self,
            repeats=self.repeats or found.repeats,
            probabilities=found.probabilities if found.random or self.is_stated_random else None,
            draws=draws,
        )

    def of_columns(self, columns: Sequence[int], dropped_inputs: Sequence[int]) -> "Design":
        """For some of the columns. An input that is left out is a random state that nobody saw."""
        probabilities = self.probabilities and tuple(self.probabilities[c] for c in columns)
        return replace(
            self,
            probabilities=probabilities,
            shared=_union(self.shared, ["unknown"] if dropped_inputs and self.shared else []),
            mixed=tuple(sorted({*self.mixed, *dropped_inputs})),
        )

    def of_shots(self, shots: np.ndarray, *, is_slice: bool) -> "Design":
        """For some of the shots. Any but a stretch of them may have been picked for their bases."""
        design = replace(self, draws=0, probabilities=None)
        if not is_slice:
            design = replace(design, plan=None)
        if shots[-1] - shots[0] != len(shots) - 1:
            design = replace(design, repeats=int(self.repeats == 1))
        if (np.diff(shots) < 0).any():
            return replace(design, runs=(len(shots),), order="unknown")
        sizes = np.diff(np.searchsorted(shots, np.cumsum(self.runs)), prepend=0)
        return replace(design, runs=tuple(sizes[sizes > 0].tolist()))

    def __add__(self, other: "Design") -> "Design":
        """For one record's shots followed by another's."""
        return Design(
            plan=self.plan if self.plan == other.plan else None,
            repeats=self.repeats if self.repeats == other.repeats else 0,
            shared=_union(self.shared, other.shared),
            mixed=tuple(sorted({*self.mixed, *other.mixed})),
            runs=self.runs + other.runs,
            order=_joint_order(self.order, other.order),
            twirled=self.twirled or other.twirled,
        )

    def to_stored(self) -> dict[str, Any]:
        """For the native file."""
        return asdict(self)

    @classmethod
    def from_stored(cls, fields: Mapping[str, Any]) -> "Design":
        """The reverse of ``to_stored``."""
        return cls(**{name: _as_tuples(value) for name, value in fields.items()})


def _union(first: Sequence[str], second: Sequence[str]) -> tuple[str, ...]:
    return tuple(name for name in SHARED if name in first or name in second)


def _joint_order(first: str, second: str) -> str:
    return first if first == second else "outcome" if "outcome" in (first, second) else "unknown"


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value
