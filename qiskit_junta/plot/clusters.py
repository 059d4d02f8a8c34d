"""The links between qubits, and how the clusters fall apart without the weak ones."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..learn.clusters.model import Clusters
from ..learn.clusters.parts import Link
from .device import Device, draw_device, physical_qubits
from .style import BLUE, GREY, INK, axes, check_kind, figure_of, say_nothing

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_LINKS = 150  # Drawn besides those of the trees.
_MOST_NAMES = 60
_FLOOR = 1.4  # Where the leaves of a tree start: past the strongest link there can be.
_LOOP = 2.4  # Twice the height of a dashed arc on a device, in couplers.
_HOP = 1.8  # The same at least, for a pair that is not adjacent: it clears the qubits between.
_SCALE = "mutual information (bits)"


def links(
    found: Clusters, *, coupling_map: Device | None = None, ax: "Axes | None" = None
) -> "Figure":
    """Each link as an arc whose colour and width show its strength. Dashed ones join three or more.

    Args:
        found: The result of ``learn_clusters``.
        coupling_map: Draw on a backend or its name, a ``CouplingMap`` or edges. Otherwise the
            qubits stand in a ring.
        ax: The axes to draw on.
    """
    check_kind(found, Clusters)
    labels = np.array(found.labels)
    if coupling_map is None:
        ax = axes(ax, 6.8, 5.5)
        places = _ring(ax, labels)
    else:
        ax = axes(ax, 8.5, 5.5)
        places = draw_device(ax, coupling_map, physical_qubits(found.provenance, labels))
    place_of = dict(zip(found.labels, places, strict=True))
    shown = {*found.tree(), *found.links[:_MOST_LINKS]}
    if shown:
        weakest_first = sorted(shown, key=lambda link: (link.strength, link.qubits))
        _arcs(ax, weakest_first, place_of, inward=coupling_map is None)
    clustered = np.isin(labels, [qubit for cluster in found.clusters for qubit in cluster])
    x, y = places.T
    ax.scatter(x[~clustered], y[~clustered], s=8, c=GREY, zorder=3)
    named = clustered.sum() <= _MOST_NAMES
    inside = named and coupling_map is not None  # In a ring, the names stand outside.
    ax.scatter(x[clustered], y[clustered], s=150 if inside else 18, c=INK, zorder=4)
    order = np.argsort(labels[clustered])
    for rank, qubit in enumerate(labels[clustered][order] if named else []):
        left, up = place_of[qubit] * (1 if inside else 1.08 + 0.08 * (rank % 2))
        colour, size = ("white", 6) if inside else (INK, 8)
        ax.text(left, up, str(qubit), color=colour, size=size, ha="center", va="center", zorder=5)
    ax.set_title(f"Links between {found.kind.unit}s" if shown else "No link found")
    return figure_of(ax)


def splits(found: Clusters, *, ax: "Axes | None" = None) -> "Figure":
    """Each cluster as a tree. A cut at some height leaves the parts that hang below it."""
    check_kind(found, Clusters)
    ax, tree = axes(ax, 7.5, 3.8), found.tree()
    if not tree:
        return say_nothing(ax, "No clusters")
    leaves = _leaves(tree)
    # For each qubit, its part so far: the place and strength of that part's top.
    parts = {qubit: ((qubit,), float(place), _FLOOR) for place, qubit in enumerate(leaves)}
    for link in tree:
        children = sorted({parts[qubit] for qubit in link.qubits})
        members, places, strengths = zip(*children, strict=True)
        ax.vlines(places, strengths, link.strength, BLUE, linewidth=1.2)
        ax.hlines(link.strength, min(places), max(places), BLUE, linewidth=1.2)
        joined = sum(members, ())
        parts |= dict.fromkeys(joined, (joined, float(np.mean(places)), link.strength))
    ax.set(yscale="log", ylim=(_FLOOR, min(tree[-1].strength, 0.15) / 2), xlim=(-1, len(leaves)))
    ax.set(xlabel=found.kind.unit, ylabel=_SCALE, title="How the clusters split")
    ax.yaxis.set_major_formatter("{x:g}")
    step = -(-len(leaves) // _MOST_NAMES)
    names = [str(qubit) for qubit in leaves[::step]]
    upright = 90 if len(leaves) > 16 else 0
    ax.set_xticks(range(0, len(leaves), step), names, fontsize="x-small", rotation=upright)
    return figure_of(ax)


def _leaves(tree: Sequence[Link]) -> list[int]:
    """The qubits in an order in which no branches cross."""
    parts: dict[int, tuple[int, ...]] = {q: (q,) for link in tree for q in link.qubits}
    for link in tree:
        joined = sum(sorted({parts[qubit] for qubit in link.qubits}), ())
        parts |= dict.fromkeys(joined, joined)
    return [qubit for part in sorted(set(parts.values())) for qubit in part]


def _ring(ax: "Axes", labels: np.ndarray) -> np.ndarray:
    angles = 2 * np.pi * np.argsort(np.argsort(labels)) / len(labels)
    ax.set(xlim=(-1.25, 1.25), ylim=(-1.25, 1.25), aspect="equal")
    ax.set_axis_off()
    return np.column_stack([np.sin(angles), np.cos(angles)])


def _arcs(
    ax: "Axes", shown: Sequence[Link], place_of: dict[int, np.ndarray], *, inward: bool
) -> None:
    from matplotlib.collections import LineCollection
    from matplotlib.colors import LogNorm

    t = np.linspace(0, 1, 24)[:, None]
    curves, strengths, dashed = [], [], []
    for link in shown:
        is_pair = len(link.qubits) == 2
        for first, second in zip(link.qubits, link.qubits[1:], strict=False):
            start, end = place_of[first], place_of[second]
            bend = _bend(start, end, inward=inward, is_pair=is_pair)
            curves.append((1 - t) ** 2 * start + 2 * t * (1 - t) * bend + t**2 * end)
            strengths.append(link.strength)
            dashed.append(not is_pair)
    scale = LogNorm(min(*strengths, 0.1) / 4, 1)
    # Dashes grow with the width, so a wide arc would hardly show any.
    widths = 0.7 + np.where(dashed, 0.7, 2.5) * scale(np.array(strengths))
    styles = ["dashed" if each else "solid" for each in dashed]
    arcs = LineCollection(
        curves, linewidths=widths, linestyles=styles, cmap="viridis_r", norm=scale
    )
    arcs.set_array(strengths)
    ax.add_collection(arcs)
    figure_of(ax).colorbar(arcs, ax=ax, label=_SCALE, shrink=0.7, format="{x:g}")


def _bend(start: np.ndarray, end: np.ndarray, *, inward: bool, is_pair: bool) -> np.ndarray:
    """An arc's control point.

    Arcs are bent, so that a long link does not seem to pass through the qubits between its ends.
    Those of larger links take a wider path, where no pair's arc and no qubit's name hides them.
    """
    (dx, dy), middle = end - start, (start + end) / 2
    if inward:
        return middle * (0.6 if is_pair else 0.2)
    length = np.hypot(dx, dy)
    offset = max(0.2 * length, _HOP if length > 1.5 else 0) if is_pair else -_LOOP
    return middle + offset / length * np.array([dy, -dx])
