"""The ways to simulate a connected part, and the choice among them.

A new route is a class in this folder that follows ``base.Route``, and a line in ``_candidates``.
"""

from collections.abc import Callable, Iterator

from ..dense import amplitudes, pauli_values
from ..ends import Ends
from ..operations import Declined
from ..parts import Part
from .base import Route
from .bell import BellCopies
from .chain import Chain
from .tree import Tree

_SMALL_WIDTH = 16  # qubits of a statevector that is too quick to look for anything better
_MAX_WIDTH = 25  # qubits of a statevector: 512 MB, and two temporary copies
_SMALL_DENSITY = 7  # legs of a density matrix that is as quick
_MAX_DENSITY = 12  # legs of a density matrix: 128 MB
_MAX_CHAIN_COST = 2**19  # multiplications a snapshot: about the pace of one circuit a setting


def choose_route(part: Part, ends: Ends, bell: bool) -> Route:
    """The part, simulated by the quickest route that is exact.

    Raises:
        Declined: If every route declines, with their reasons.
    """
    reasons = {}
    for name, simulate in _candidates(part, ends, bell):
        try:
            return simulate()
        except Declined as declined:
            reasons[name] = f"as {name}, {declined}"
    summary = "; ".join(reasons.values())
    raise Declined(f"{len(part.wires)} connected qubits fit no direct route ({summary})")


def _candidates(part: Part, ends: Ends, bell: bool) -> Iterator[tuple[str, Callable[[], Route]]]:
    """The routes to try, in order, each with its name for people."""
    averaged = {wire: ends.mixed_state(wire) for wire in part.inputs if wire in ends.mixed}

    def density_matrix(max_legs: int) -> Route:
        return Tree(pauli_values(part, averaged, max_legs), part.outputs, ends)

    is_ideal = not part.is_noisy and ends.noisy.keys().isdisjoint(part.legs)
    two_copies = bell and len(averaged) == len(part.inputs) and part.width < 2 * _MAX_WIDTH
    if is_ideal and part.width > _SMALL_WIDTH:
        # Many wires may be few at a time, as after many resets.
        yield "a density matrix", lambda: density_matrix(_SMALL_DENSITY)
        yield "a matrix product state", lambda: Chain(part, _chain_budget(part, two_copies))
        if two_copies:
            yield "two copies", lambda: BellCopies(part)
    if is_ideal and part.width <= _MAX_WIDTH:
        yield "a statevector", lambda: Tree(amplitudes(part), part.outputs, ends)
    yield "a density matrix", lambda: density_matrix(_MAX_DENSITY)


def _chain_budget(part: Part, two_copies: bool) -> float:
    """Give up on the chain before the attempt costs much of what a statevector would."""
    if two_copies:
        return min(2 ** (part.width / 2), _MAX_CHAIN_COST)
    return 32 * 2 ** (part.width / 2) if part.width <= _MAX_WIDTH else _MAX_CHAIN_COST
