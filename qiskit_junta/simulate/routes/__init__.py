"""The ways to simulate a connected part, and the choice among them.

A new route is a class in this folder that follows ``base.Route``, and a line in
``_ideal_routes`` or ``_noisy_routes``.
"""

from collections.abc import Callable, Iterator

from ..dense import amplitudes, pauli_values
from ..ends import Ends
from ..operations import Declined, Scrambled
from ..parts import Part
from .base import Route
from .bell import BellCopies
from .chain import Chain
from .stabilizer import Stabilizer, is_clifford
from .trajectories import Trajectories
from .tree import Tree

_SMALL_WIDTH = 16  # qubits of a statevector that is too quick to look for anything better
_MAX_WIDTH = 25  # qubits of a statevector: 512 MB, and two temporary copies
_SMALL_DENSITY = 7  # legs of a density matrix that is as quick
_MAX_DENSITY = 12  # legs of a density matrix: 128 MB
_MAX_CHAIN_COST = 2**19  # multiplications a snapshot: about the pace of one circuit a setting
_CHAIN_MARGIN = 32  # times the root of a statevector's size: a chain's cost that still beats it
_MAX_TRAJECTORY_COST = 2**24  # amplitudes updated a snapshot: likewise
_CHAIN_STEP = 2  # amplitudes that trajectories update in the time of a chain's multiplication
_DENSITY_SHARING = 2**10  # entries of a density matrix for each that one snapshot has to read
_QUICK_A_WIRE = 32  # multiplications for each wire, up to which a sweep beats a stabilizer state

# The routes to try, in order, each with its name for people.
_Candidates = Iterator[tuple[str, Callable[[], Route]]]


def choose_route(part: Part, ends: Ends, bell: bool) -> Route:
    """The part, simulated by the quickest route that is exact.

    Raises:
        Declined: If every route declines, with their reasons.
        Scrambled: In its place, if one circuit a setting would meet the same entanglement.
    """
    is_ideal = not part.is_noisy and ends.noisy.keys().isdisjoint(part.legs)
    # Drawing an input or a reset, as one circuit a setting does, may leave less entanglement.
    is_pure = not part.inputs and len(part.outputs) == len(part.wires)
    reasons, kind = {}, Declined
    for name, simulate in (
        _ideal_routes(part, ends, bell) if is_ideal else _noisy_routes(part, ends)
    ):
        try:
            return simulate()
        except Declined as declined:
            reasons[name] = f"as {name}, {declined}"
            if is_pure and isinstance(declined, Scrambled):
                kind = Scrambled
    summary = "; ".join(reasons.values())
    raise kind(f"{len(part.wires)} connected qubits fit no direct route ({summary})")


def _ideal_routes(part: Part, ends: Ends, bell: bool) -> _Candidates:
    two_copies = bell and ends.mixed.issuperset(part.inputs) and part.width < 2 * _MAX_WIDTH
    if part.width > _SMALL_WIDTH:
        # Many wires may be few at a time, as after many resets.
        yield "a density matrix", lambda: _density_matrix(part, ends, _SMALL_DENSITY)
        clifford, budget = is_clifford(part, ends), _chain_budget(part, two_copies)
        if clifford or part.inputs:
            yield "a matrix product state", lambda: Chain(part, _QUICK_A_WIRE * len(part.wires))
        if clifford:
            yield "a stabilizer state", lambda: Stabilizer(part, ends)
        if part.inputs and not two_copies:
            yield "trajectories", lambda: _quicker_sweep(part, ends, _CHAIN_STEP * budget)
        yield "a matrix product state", lambda: Chain(part, budget)
        if two_copies:
            yield "two copies", lambda: BellCopies(part)
    if part.width <= _MAX_WIDTH:
        yield "a statevector", lambda: Tree(amplitudes(part), part.outputs, ends)
    yield "a density matrix", lambda: _density_matrix(part, ends, _MAX_DENSITY)
    yield "trajectories", lambda: Trajectories(part, ends, _MAX_TRAJECTORY_COST)


def _noisy_routes(part: Part, ends: Ends) -> _Candidates:
    density_cost = 4 ** min(len(part.legs), _MAX_DENSITY) / _DENSITY_SHARING
    quick = density_cost + _QUICK_A_WIRE * len(part.wires)
    yield "a density matrix", lambda: _density_matrix(part, ends, _SMALL_DENSITY)
    if is_clifford(part, ends):
        yield "trajectories", lambda: Trajectories(part, ends, _QUICK_A_WIRE * len(part.wires))
        yield "a stabilizer state", lambda: Stabilizer(part, ends)
    yield "trajectories", lambda: Trajectories(part, ends, quick)
    yield "a density matrix", lambda: _density_matrix(part, ends, _MAX_DENSITY)
    yield "trajectories", lambda: Trajectories(part, ends, _MAX_TRAJECTORY_COST)


def _density_matrix(part: Part, ends: Ends, max_legs: int) -> Tree:
    averaged = {wire: ends.mixed_state(wire) for wire in part.inputs if wire in ends.mixed}
    return Tree(pauli_values(part, averaged, max_legs), part.outputs, ends)


def _quicker_sweep(part: Part, ends: Ends, budget: float) -> Route:
    """Trajectories, to which inputs are free, unless a chain beats them despite its cubed bonds."""
    trajectories = Trajectories(part, ends, budget)
    try:
        return Chain(part, trajectories.work / _CHAIN_STEP)
    except Declined:
        return trajectories


def _chain_budget(part: Part, two_copies: bool) -> float:
    """Give up on the chain before the attempt costs much of what a statevector would."""
    if two_copies:
        return min(2 ** (part.width / 2), _MAX_CHAIN_COST)
    return _CHAIN_MARGIN * 2 ** (part.width / 2) if part.width <= _MAX_WIDTH else _MAX_CHAIN_COST
