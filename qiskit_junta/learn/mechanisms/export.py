"""Fitted mechanisms as a Stim error model that a matching decoder takes."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property

import numpy as np
import stim
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from ...io.error_models import Error, Symptom, errors_of
from .marginals import to_probability, to_rate
from .parts import Mechanism
from .sets import Bits

_UNLIKELY = 1e-300  # Stands in for a chance of 0, whose weight would be infinite.
_NO_PATH = 1e6  # Heavier than any path, and finite, so that fewer such parts are preferred.


def to_dem(
    mechanisms: Sequence[Mechanism], labels: Bits, expected: stim.DetectorErrorModel | None
) -> stim.DetectorErrorModel:
    """The expected model's errors with the fitted chances, then the new ones, then its names."""
    given = [] if expected is None else errors_of(expected)
    by_set = defaultdict(list)
    for error in given:
        by_set[error.detectors].append(error)
    errors = [error for error in by_set[()] if error.parts]  # No shot shows these.
    for mechanism in sorted(mechanisms):
        errors += _shared_out(mechanism.probability, by_set.get(mechanism.bits, []))
    new = [
        Error(mechanism.probability, (Symptom(frozenset(mechanism.bits)),))
        for mechanism in sorted(mechanisms)
        if mechanism.bits not in by_set
    ]
    graph = MatchingGraph(new if expected is None else errors, labels[-1] + 1)

    model = stim.DetectorErrorModel()
    for error in errors:
        parts = [piece for part in error.parts for piece in graph.decomposed(part)]
        model.append(error._replace(parts=tuple(parts)).to_stim())
    for error in new:
        model.append(error._replace(parts=graph.explained(error.detectors)).to_stim())
    return model + _declarations(labels, expected)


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
        self._path = cache(self._shortest_path)

    def decomposed(self, part: Symptom) -> tuple[Symptom, ...]:
        """A part of more than two detectors as edges, if some flip exactly what it does."""
        if len(part.detectors) > 2:
            edges = self._as_edges(tuple(sorted(part.detectors)))
            if Symptom.total(edges) == part:
                return edges
        return (part,)

    def explained(self, bits: Bits) -> tuple[Symptom, ...]:
        """A new mechanism as edges of the graph, or else as new edges along its shortest paths.

        Either way it flips the observables of the likeliest errors that give those detectors.
        """
        if len(bits) <= 2:
            return (self._edges.get(bits) or self._path(bits)[1],)
        if edges := self._as_edges(bits):
            return edges
        _, parts = _lightest_split(bits, lambda part: self._path(part)[0])
        return tuple(self._edges.get(part) or self._path(part)[1] for part in parts)

    def _as_edges(self, bits: Bits) -> tuple[Symptom, ...]:
        weight, parts = _lightest_split(bits, lambda part: self._weights.get(part, math.inf))
        return tuple(self._edges[part] for part in parts) if weight < math.inf else ()

    def _shortest_path(self, bits: Bits) -> tuple[float, Symptom]:
        """Its weight and what it flips, between two detectors or from one to the boundary."""
        start, node = self._ends(bits)
        distances, previous = dijkstra(self._matrix, indices=start, return_predecessors=True)
        weight, steps = min(distances[node], _NO_PATH), []
        while previous[node] >= 0:
            ends = sorted({int(node), int(previous[node])} - {self._boundary})
            steps.append(self._edges[tuple(ends)])
            node = previous[node]
        return weight, Symptom(frozenset(bits), Symptom.total(steps).observables)

    def _ends(self, bits: Bits) -> Bits:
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
