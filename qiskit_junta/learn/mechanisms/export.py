"""Fitted mechanisms as a Stim error model that a matching decoder takes."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property, lru_cache
from itertools import combinations

import numpy as np
import stim
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from ...io.error_models import Error, Symptom, errors_of
from .marginals import to_probability, to_rate
from .parts import Mechanism
from .sets import Bits

_UNLIKELY = 1e-300  # Stands in for a chance of 0, whose weight would be infinite.
_KEPT_SEARCHES = 256  # Errors come sorted, so nearby detectors are asked for together.
_NO_PATH = 1e6  # Heavier than any path, and finite, so that fewer such parts are preferred.


def to_dem(
    mechanisms: Sequence[Mechanism],
    labels: Bits,
    expected: stim.DetectorErrorModel | None,
    *,
    exact: bool,
) -> stim.DetectorErrorModel:
    """The expected model's errors with the fitted chances, then the new ones, then its names."""
    given = defaultdict(list)
    for error in [] if expected is None else errors_of(expected):
        given[error.detectors].append(error)
    refitted = [error for error in given[()] if error.parts]  # No shot shows these.
    new = []
    for bits, probability, std_error, nominal, _ in sorted(mechanisms):
        if bits in given:
            least = 0 if exact else min(std_error, nominal or 0)
            refitted += _shared_out(max(probability, least), given[bits])
        else:
            new.append(Error(probability, (Symptom(frozenset(bits)),)))
    graph = MatchingGraph(new if expected is None else refitted, labels[-1] + 1)
    bursts = set() if exact or expected is None else _overlapping([e.detectors for e in new])

    model = stim.DetectorErrorModel()
    for error in sorted(refitted, key=_needs_splitting):  # PyMatching keeps an edge's first form.
        parts = tuple(edge for part in error.parts for edge in graph.decomposed(part))
        model.append(error._replace(parts=parts).to_stim())
    for error in new:
        parts = graph.explained(error.detectors)
        for group in [(part,) for part in parts] if error.detectors in bursts else [parts]:
            model.append(error._replace(parts=group).to_stim())
    return model + _declarations(labels, expected)


def _needs_splitting(error: Error) -> bool:
    return any(len(part.detectors) > 2 for part in error.parts)


def _overlapping(sets: Sequence[Bits]) -> set[Bits]:
    """Those that share two bits with another, as the many pieces of one burst do."""
    pairs = Counter(pair for bits in sets for pair in combinations(bits, 2))
    return {bits for bits in sets if any(pairs[pair] > 1 for pair in combinations(bits, 2))}


def _shared_out(probability: float, errors: list[Error]) -> Iterator[Error]:
    """Errors on the same detectors keep the ratios of their rates."""
    weights = [max(error.probability, _UNLIKELY) for error in errors]
    rates = to_rate(weights)
    shares = to_probability(to_rate(probability) * rates / rates.sum()).tolist()
    return (error._replace(probability=p) for error, p in zip(errors, shares, strict=True))


def _declarations(
    labels: Bits, expected: stim.DetectorErrorModel | None
) -> stim.DetectorErrorModel:
    """The detectors and observables, also those that no error flips."""
    if expected is None:
        return stim.DetectorErrorModel(f"detector D{labels[-1]}")
    names = stim.DetectorErrorModel()
    for line in expected.flattened():
        if line.type != "error":
            names.append(line)
    if names.num_detectors < expected.num_detectors:
        names += stim.DetectorErrorModel(f"detector D{labels[-1]}")
    return names


class MatchingGraph:
    """The parts of errors that flip one or two detectors, as edges of weight -ln(chance)."""

    def __init__(self, errors: Iterable[Error], num_detectors: int) -> None:
        chances: dict[Symptom, float] = defaultdict(lambda: _UNLIKELY)
        for error in errors:
            for part in error.parts:
                if 0 < len(part.detectors) <= 2:
                    chances[part] += error.probability
        self._boundary = num_detectors
        self._edges: dict[Bits, Symptom] = {}
        self._weights: dict[Bits, float] = {}
        for edge in sorted(chances, key=chances.__getitem__):  # The likeliest of parallel edges.
            bits = tuple(sorted(edge.detectors))
            self._edges[bits], self._weights[bits] = edge, math.log1p(1 / chances[edge])
        self._paths_from = lru_cache(_KEPT_SEARCHES)(self._dijkstra)

    def decomposed(self, part: Symptom) -> tuple[Symptom, ...]:
        """A part of an expected error as edges that flip exactly what it does."""
        if len(part.detectors) <= 2:
            return (part,)
        edges = self.explained(tuple(sorted(part.detectors)))
        *others, _ = sorted(edges, key=self._is_new)  # A new edge can best take other observables.
        return (*others, Symptom.total([part, *others]))

    def explained(self, bits: Bits) -> tuple[Symptom, ...]:
        """A set of detectors as edges of the graph, or else with new edges for its shortest paths.

        Either way they flip the observables of the likeliest errors that give those detectors.
        """
        if len(bits) <= 2:
            return (self._edge(bits),)
        weight, parts = _lightest_split(bits, lambda part: self._weights.get(part, math.inf))
        if weight == math.inf:
            _, parts = _lightest_split(bits, self._distance)
        return tuple(map(self._edge, parts))

    def _is_new(self, edge: Symptom) -> bool:
        return tuple(sorted(edge.detectors)) not in self._edges

    def _edge(self, bits: Bits) -> Symptom:
        """The graph's own, or a new one that flips what the shortest path does."""
        if bits in self._edges:
            return self._edges[bits]
        start, node = self._ends(bits)
        previous, steps = self._paths_from(start)[1], []
        while previous[node] >= 0:
            ends = sorted({int(node), int(previous[node])} - {self._boundary})
            steps.append(self._edges[tuple(ends)])
            node = previous[node]
        return Symptom(frozenset(bits), Symptom.total(steps).observables)

    def _distance(self, bits: Bits) -> float:
        start, end = self._ends(bits)
        return min(self._paths_from(start)[0][end], _NO_PATH)

    def _dijkstra(self, start: int) -> tuple[np.ndarray, np.ndarray]:
        return dijkstra(self._matrix, indices=start, return_predecessors=True)

    def _ends(self, bits: Bits) -> Bits:
        """The edge of a single detector leads to the boundary."""
        return (*bits, self._boundary)[:2]

    @cached_property
    def _matrix(self) -> sparse.csr_array:
        ends = np.array(list(map(self._ends, self._weights)), np.int32).reshape(-1, 2)
        shape = (self._boundary + 1,) * 2
        upper = sparse.csr_array((np.fromiter(self._weights.values(), float), ends.T), shape=shape)
        return upper + upper.T


def _lightest_split(bits: Bits, weight: Callable[[Bits], float]) -> tuple[float, tuple[Bits, ...]]:
    """The partition into pairs and single bits of least weight, by dynamic programming."""

    @cache
    def lightest(left: Bits) -> tuple[float, tuple[Bits, ...]]:
        if not left:
            return 0.0, ()
        options = []
        for part in [left[:1], *((left[0], other) for other in left[1:])]:
            rest, parts = lightest(tuple(bit for bit in left if bit not in part))
            options.append((weight(part) + rest, (part, *parts)))
        return min(options)

    return lightest(bits)
