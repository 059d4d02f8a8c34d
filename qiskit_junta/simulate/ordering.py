"""An order of the wires along a chain that keeps its bonds small."""

import numpy as np

from .parts import Part


def chain_order(part: Part) -> list[int]:
    """The best of three guesses: as numbered, as the gates join the wires, and by bandwidth."""
    links = [operation.wires for operation in part.operations if len(operation.wires) > 1]
    orders = [part.wires, _as_joined(part.wires, links), _by_bandwidth(part.wires, links)]
    return min(orders, key=lambda order: _cost(order, links))


def _cost(order: list[int], links: list[tuple[int, ...]]) -> float:
    """The logarithm of the sum of squared bonds, if every gate that crosses a cut doubles it."""
    site = {wire: i for i, wire in enumerate(order)}
    changes = np.zeros(len(order))
    for wires in links:
        changes[min(map(site.__getitem__, wires))] += 1
        changes[max(map(site.__getitem__, wires))] -= 1
    return np.logaddexp2.reduce(2 * changes.cumsum())


def _as_joined(wires: list[int], links: list[tuple[int, ...]]) -> list[int]:
    """Each gate lays the runs of its wires end to end, which is ideal for paths and trees."""
    runs = {wire: [wire] for wire in wires}
    for first, *others in links:
        for wire in others:
            short, long = sorted((first, wire), key=lambda end: len(runs[end]))
            run, other = runs[long], runs[short]
            if run is other:
                continue
            if 2 * run.index(long) < len(run) - 1:
                run.reverse()
            run += other if 2 * other.index(short) < len(other) else reversed(other)
            runs.update(dict.fromkeys(other, run))
    return runs[wires[0]]


def _by_bandwidth(wires: list[int], links: list[tuple[int, ...]]) -> list[int]:
    """Reverse Cuthill-McKee, which interleaves rings, ladders and the two copies of a pair."""
    from scipy.sparse import csr_matrix
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    edges = np.searchsorted(wires, [(wire, link[-1]) for link in links for wire in link[:-1]])
    graph = csr_matrix((np.ones(len(edges)), tuple(edges.T)), shape=(len(wires), len(wires)))
    return [wires[i] for i in reverse_cuthill_mckee(graph)]
