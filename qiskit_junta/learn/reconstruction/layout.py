"""Which pairs of qubits share a gate in each layer, from which inputs reach which outputs."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, sparse

Pair = tuple[int, int]
Path = tuple[int, ...]
"""Where a signal is before the first layer, and after each layer."""

# Of a qubit's strongest dependences, by depth. Two layers give it at most 6. With three layers,
# more than one to spare make the integer program too hard.
_MAX_PARTNERS = {1: 8, 2: 8, 3: 4}
_MAX_NODES = 20  # Of branch and bound. A circuit that is shallow enough needs about one.


@dataclass(frozen=True)
class Layout:
    """For each layer in the order of time, its disjoint pairs of qubits, each ascending."""

    layers: tuple[tuple[tuple[int, ...], ...], ...]

    @property
    def reversed(self) -> "Layout":
        """That of the inverse circuit, whose cones are the outputs that an input reaches."""
        return Layout(self.layers[::-1])

    def cone(self, output: int, start: int = 0) -> tuple[int, ...]:
        """The wires that reach an output from just before layer ``start``, ascending."""
        wires = {output}
        for layer in reversed(self.layers[start:]):
            wires.update(*[pair for pair in layer if not wires.isdisjoint(pair)])
        return tuple(sorted(wires))

    def missed(self, dependences: Iterable[Pair]) -> set[Pair]:
        """The (input, output) pairs between which no gates lead."""
        return {(source, end) for source, end in dependences if source not in self.cone(end)}

    def within(self, qubits: Collection[int]) -> "Layout":
        """The gates on these qubits."""
        kept = (tuple(p for p in layer if set(p) <= set(qubits)) for layer in self.layers)
        return Layout(tuple(kept))

    def parts(self, width: int) -> list[tuple[int, ...]]:
        """The sets of qubits that the gates join."""
        return components([*itertools.chain(*self.layers)], width)

    def rivals(self, part: Sequence[int], dependences: Iterable[Pair]) -> list["Layout"]:
        """The layouts of a part that its dependences cannot tell apart, its own first.

        Two layers of weak gates may not show their order. In a ring of four gates on four qubits,
        every input reaches every output.
        """
        own = self.within(part)
        if len(own.layers) != 2 or not all(own.layers):
            return [own]
        others = [own.reversed]
        if len(part) == 4 and len(own.layers[0]) == len(own.layers[1]):
            a, b, c, d = part
            pairings = ((a, b), (c, d)), ((a, c), (b, d)), ((a, d), (b, c))
            others = [Layout(layers) for layers in itertools.permutations(pairings, 2)]
        inside = [pair for pair in dependences if set(pair) <= set(part)]
        return [own, *(other for other in others if other.missed(inside) <= own.missed(inside))]


def find_layout(strengths: Mapping[Pair, float], max_depth: int) -> Layout:
    """The shallowest layout that explains all dependences, or else the best of ``max_depth``.

    Args:
        strengths: For each (input, output) with evidence, the weight of its terms.
        max_depth: The most layers.
    """
    crossing = {pair: strength for pair, strength in strengths.items() if pair[0] != pair[1]}
    layout = Layout(((),))
    for depth in range(1, max_depth + 1):
        if layout.missed(crossing):
            layout = _best_layout(_strongest(crossing, 2**depth), depth)
    return layout


def components(pairs: ArrayLike, width: int) -> list[tuple[int, ...]]:
    """The sets of qubits that these pairs join, with every other qubit as a set of its own."""
    ends = np.array(pairs, int).reshape(-1, 2).T
    graph = sparse.coo_array((np.ones(ends.shape[1]), tuple(ends)), shape=(width, width))
    count, owners = sparse.csgraph.connected_components(graph, directed=False)
    return [tuple(np.flatnonzero(owners == part).tolist()) for part in range(count)]


def _strongest(strengths: Mapping[Pair, float], most: int) -> dict[Pair, float]:
    """So many of each output's dependences. No layout has room for more, and they cost time."""
    by_output = defaultdict(list)
    for pair in sorted(strengths, key=strengths.__getitem__, reverse=True):
        by_output[pair[1]].append(pair)
    return {pair: strengths[pair] for pairs in by_output.values() for pair in pairs[:most]}


def _best_layout(strengths: Mapping[Pair, float], depth: int) -> Layout:
    """An integer program: explain the most strength, and then use the fewest gates.

    It has a variable for each gate, and one for each path by which a dependence could arise.
    """
    neighbours = _candidates(strengths, depth)
    paths = [path for ends in strengths for path in _paths(*ends, depth, neighbours)]
    gates = sorted({gate for path in paths for gate in _gates_on(path)})
    place = {gate: len(paths) + index for index, gate in enumerate(gates)}

    at_most_one, needing = defaultdict[object, list[int]](list), defaultdict(list)
    for (layer, pair), index in place.items():
        for qubit in pair:
            at_most_one["qubit", layer, qubit].append(index)
    for index, path in enumerate(paths):
        at_most_one["dependence", path[0], path[-1]].append(index)
        # One end of a path, and the layers in which it moves, decide all the rest of it. So such
        # paths exclude each other, and saying so makes the relaxed program nearly exact.
        moves = tuple(layer for layer, _ in _gates_on(path))
        for gate, end in itertools.product(_gates_on(path), (0, -1)):
            needing[gate, moves, end, path[end]].append(index)

    matrix = sparse.lil_array((len(at_most_one) + len(needing), len(paths) + len(gates)))
    for row, indices in enumerate([*at_most_one.values(), *needing.values()]):
        matrix[row, indices] = 1
    for row, (gate, *_) in enumerate(needing, len(at_most_one)):
        matrix[row, place[gate]] = -1
    limits = np.repeat([1, 0], [len(at_most_one), len(needing)])

    # Any one dependence is worth the gates of its path.
    gains = [depth + 1 + strengths[path[0], path[-1]] for path in paths] + [-1] * len(gates)
    solution = optimize.milp(
        -np.array(gains),
        integrality=np.repeat([0, 1], [len(paths), len(gates)]),
        bounds=optimize.Bounds(0, 1),
        constraints=optimize.LinearConstraint(matrix.tocsr(), ub=limits),
        options={"node_limit": _MAX_NODES, "mip_rel_gap": 0},
    )
    chosen = [gate for gate in gates if solution.x is not None and solution.x[place[gate]] > 0.5]
    return Layout(tuple(tuple(p for at, p in chosen if at == layer) for layer in range(depth)))


def _candidates(strengths: Mapping[Pair, float], depth: int) -> dict[int, set[int]]:
    """The qubits with which each may share a gate: those of its strongest dependences.

    After a swap, the two qubits of an earlier gate only have such a partner in common. So with
    two layers, where that is cheap, a qubit may also meet its partners' partners.
    """
    partners = defaultdict[int, set[int]](set)
    for first, second in sorted(strengths, key=strengths.__getitem__, reverse=True):
        if max(len(partners[first]), len(partners[second])) < _MAX_PARTNERS[depth]:
            partners[first].add(second)
            partners[second].add(first)
    if depth != 2:
        return partners
    return {q: near.union(*(partners[p] for p in near)) - {q} for q, near in partners.items()}


def _paths(source: int, end: int, depth: int, neighbours: Mapping[int, set[int]]) -> Iterator[Path]:
    if not depth:
        yield from [(end,)] * (source == end)
        return
    for following in sorted({source, *neighbours[source]}):
        for rest in _paths(following, end, depth - 1, neighbours):
            yield source, *rest


def _gates_on(path: Path) -> list[tuple[int, Pair]]:
    steps = enumerate(itertools.pairwise(path))
    return [(layer, (min(step), max(step))) for layer, step in steps if step[0] != step[1]]
