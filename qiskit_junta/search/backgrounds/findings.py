"""What a search for a junta found: all that the refit and the bounds may use."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ...data.record import Record
from ...paulis.kinds import Kind, kind_of
from ..driver import Search
from ..families import Space, Stage
from ..steps import Scanned
from ..sweep import Hits, Sweeper
from .evidence import Evidence


@dataclass(frozen=True, eq=False)
class Findings:
    """The result of a search against maximally mixed columns.

    Attributes:
        record: All shots.
        sweeper: Scans ``independent``.
        space: Where the search looked.
        k: The most columns that a junta may have.
        delta: The chance of any failure, for the whole learner.
        found: The candidates with evidence, the strongest first. There may be more than k.
        hits: The strongest terms that count.
        small: The strongest terms that are confidently below ``min_effect``.
        relevance: Each column's best z-score over its threshold. Above 1 is significant.
        scanned: The stages that were scanned with the final ``found``. Every Pauli of them that
            leaves ``found`` stayed below the threshold.
        screened: The stages that were scanned only on a part of the shots. They bound nothing.
        complete: False if the work limit stopped a scan that could have found more of k columns.
    """

    record: Record
    sweeper: Sweeper
    space: Space
    k: int
    delta: float
    found: tuple[int, ...]
    hits: Hits
    small: Hits
    relevance: np.ndarray
    scanned: Mapping[Stage, Scanned]
    screened: Mapping[Stage, Scanned]
    complete: bool

    @classmethod
    def of(
        cls,
        search: Search,
        space: Space,
        k: int,
        evidence: Evidence,
        scanned: Mapping[Stage, Scanned],
        *,
        screened: Mapping[Stage, Scanned],
        complete: bool,
    ) -> "Findings":
        """At the end of a search."""
        return cls(
            record=search.record,
            sweeper=search.sweeper,
            space=space,
            k=k,
            delta=search.delta,
            found=evidence.found(space.candidates),
            hits=evidence.hits,
            small=evidence.small,
            relevance=evidence.relevance,
            scanned=scanned,
            screened=screened,
            complete=complete,
        )

    @property
    def kind(self) -> Kind:
        """What is being learned."""
        return kind_of(self.record)

    @property
    def independent(self) -> Record:
        """The shots that count as independent: see ``independent_shots``."""
        return self.sweeper.record

    @property
    def outside(self) -> list[int]:
        """The candidates without evidence."""
        return self.space.without(self.found)

    @property
    def checked_weight(self) -> int:
        """All Paulis with up to this many factors on candidates were scanned."""
        widest = len(self.space.candidates)
        missing = (stage for stage in self.space.rising(widest) if stage not in self.scanned)
        return next((stage.outside - 1 for stage in missing), widest)
