"""The terms that stand out in a record. A check needs them, since a wrong model may lack them."""

from ...data.record import Record
from ...paulis.table import PauliTable
from ...search.driver import Search
from ...search.families import MINUTE, Space
from ...search.steps import Need, Step, WorkBudget
from ...search.sweep import Hits
from ..layers.cones import find_cones

_WORK = MINUTE / 30
_MAX_WEIGHT = 4
_DELTA = 0.1  # A term too many does no harm here.


def standing_out(record: Record) -> PauliTable:
    """The significant terms that about two seconds of search find, of the lowest weights."""
    space = Space.of(record)
    stages = [stage for stage in space.rising(_MAX_WEIGHT, start=1) if sum(stage) <= _MAX_WEIGHT]
    families = sorted(map(space.family, stages), key=lambda family: family.weight)
    steps = (Step(family, 1 / len(families), Need.BASIC, by_group=True) for family in families)
    hits = list(Search.of(record, _DELTA, WorkBudget(_WORK, 0)).in_turn(steps))
    if record.num_inputs:
        hits.append(find_cones(record, _DELTA, _WORK).hits)
    return Hits.join(hits).paulis
