"""The terms that stand out in a record. A check needs them, since a wrong model may lack them."""

import math

import numpy as np

from ...data.record import Record
from ...paulis.table import PauliTable
from ...search.driver import Search
from ...search.families import MINUTE, Family, Space
from ...search.group_test import GROUP_WEIGHT
from ...search.steps import Need, Step, WorkBudget
from ...search.sweep import Hits
from ..layers.cones import find_cones
from .term_model import distinct

_WORK = MINUTE / 30
_MAX_WEIGHT = 4
_DELTA = 0.5  # A term too many does no harm here.
_MOST_A_COLUMN = 50


def standing_out(record: Record) -> PauliTable:
    """The strongest terms that a few seconds of search find, of the lowest weights."""
    space = Space.of(record)
    stages = [stage for stage in space.rising(_MAX_WEIGHT, start=1) if sum(stage) <= _MAX_WEIGHT]
    families = sorted(map(space.family, stages), key=lambda family: family.weight)
    search = Search.of(record, _DELTA, WorkBudget(_WORK, 0))
    hits = list(search.in_turn(_step(family, record.num_qubits) for family in families))
    if record.num_inputs:
        hits.append(find_cones(search.independent, _DELTA, _WORK).hits)
    return Hits.join(hits).paulis


def _step(family: Family, num_columns: int) -> Step:
    """A scan that lets up to about one term for each column pass by chance."""
    return Step(
        family,
        need=Need.BASIC,
        exponent=math.log1p(family.size / num_columns),
        by_group=family.weight <= GROUP_WEIGHT,
        most_hits=_MOST_A_COLUMN * num_columns,
    )


def with_standing_out(useful: PauliTable, seen: PauliTable) -> tuple[PauliTable, np.ndarray]:
    """A model's distinct terms and then those that were seen, and which are only the latter."""
    terms = distinct([useful, seen])
    return terms, np.arange(len(terms)) >= len(useful)
