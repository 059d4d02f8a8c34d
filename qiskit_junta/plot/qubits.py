"""Each qubit's relevance, along the register or on a device."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..learn.model import JuntaModel
from .style import BLUE, GREY, INK, ORANGE, RED, axes, check_kind, figure_of, legend_below

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def relevance(
    result: JuntaModel, *, coupling_map: Any = None, ax: "Axes | None" = None
) -> "Figure":
    """Each qubit's strongest evidence, as a multiple of the threshold for detection.

    Args:
        result: A learned state, distribution or channel.
        coupling_map: Draw on a backend or its name, a ``CouplingMap`` or edges. Qubits go
            where the record says that they were measured, or else at their own indices.
        ax: The axes to draw on.
    """
    check_kind(result, JuntaModel)
    size = result.num_inputs or len(result.labels)
    labels, scores = np.array(result.labels[:size]), result.relevance[:size]
    chosen, left_out, dead = (
        np.isin(labels, qubits) for qubits in (result.support, result.left_out, result.dead_qubits)
    )
    rest = ~(chosen | left_out | dead)
    groups = [
        (rest & (scores <= 1), "no evidence", GREY, "o"),
        (rest & (scores > 1), "set aside", ORANGE, "v"),
        (dead, "dead", INK, "X"),
        (left_out, "left out", RED, "s"),
        (chosen, "in the support", BLUE, "D"),
    ]
    named = chosen | left_out if left_out.sum() <= 6 else chosen
    if coupling_map is None:
        ax = axes(ax, 7.5, 3.2)
        points = _along_register(ax, labels, scores, result.unit)
        area = np.where(named, 45, np.clip(2500 / size, 4, 25))
    else:
        ax = axes(ax, 8, 5.5)
        points = _on_device(ax, coupling_map, _physical(result, labels))
        area = np.where(named, 230, 30 + 40 * np.log10(np.maximum(scores, 1)))
    for members, name, colour, marker in groups:
        if members.any():
            x, y = points[members].T
            ax.scatter(x, y, area[members], colour, marker=marker, label=name, zorder=3)
    for rank, place in enumerate(np.flatnonzero(named)):
        style: dict[str, Any] = {"xytext": (0, 0), "color": "white", "weight": "bold", "size": 6}
        if coupling_map is None:  # Above and below in turn, so that neighbours' names stay apart.
            style = {"xytext": (0, -12 if rank % 2 else 11), "size": 9}
        style |= {"textcoords": "offset points", "ha": "center", "va": "center"}
        ax.annotate(str(labels[place]), tuple(points[place]), **style)
    ax.set_title(f"Which {result.unit}s matter")
    legend_below(ax, markerscale=1 if coupling_map is None else 0.6)
    return figure_of(ax)


def _along_register(ax: "Axes", labels: np.ndarray, scores: np.ndarray, unit: str) -> np.ndarray:
    ax.axhline(1, color=INK, linestyle="--", linewidth=1, label="threshold")
    ax.set_yscale("symlog", linthresh=1, linscale=0.6, subs=range(2, 10))
    ax.set(xlabel=unit, ylabel="evidence / threshold", ylim=(-0.1, 2.5 * max(scores.max(), 5)))
    ax.yaxis.set_major_formatter("{x:g}")
    ax.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    return np.column_stack([labels, scores])


def _physical(result: JuntaModel, labels: np.ndarray) -> np.ndarray:
    return np.array(result.provenance.get("physical_qubits") or labels)[: len(labels)]


def _on_device(ax: "Axes", device: Any, physical: np.ndarray) -> np.ndarray:
    from matplotlib.collections import LineCollection

    if isinstance(device, str):
        from ..measure.devices import resolve

        target = resolve(device).target
        device = target and target.build_coupling_map()
    coupling = getattr(device, "coupling_map", device)
    if coupling is None:
        raise ValueError("This backend has no coupling map.")
    edges = np.array(sorted({tuple(sorted(edge)) for edge in coupling}))
    if physical.max() > edges.max():
        raise ValueError(f"Qubit {physical.max()} is not on this {edges.max() + 1}-qubit device.")
    places = _layout(edges)
    ax.add_collection(LineCollection(places[edges].tolist(), colors="#CCCCCC", zorder=1))
    ax.scatter(places[:, 0], places[:, 1], 20, "white", edgecolors="#CCCCCC", zorder=2)
    ax.update_datalim(
        [places.min(axis=0) - 0.5, places.max(axis=0) + 0.5]
    )  # A chain has no height.
    ax.set_aspect("equal")
    ax.set_axis_off()
    return places[physical]


def _layout(edges: np.ndarray) -> np.ndarray:
    """Positions whose distances follow the graph's: classical scaling, then stress majorisation."""
    from scipy.sparse.csgraph import shortest_path

    size = edges.max() + 1
    adjacent = np.zeros((size, size))
    adjacent[tuple(edges.T)] = 1
    hops = shortest_path(adjacent, directed=False)
    hops[np.isinf(hops)] = hops[np.isfinite(hops)].max() + 1
    centring = np.eye(size) - 1 / size
    values, vectors = np.linalg.eigh(-centring @ hops**2 @ centring / 2)
    places = vectors[:, :-3:-1] * np.sqrt(values[:-3:-1].clip(1e-6))
    weights = np.divide(1, hops**2, out=np.zeros_like(hops), where=hops > 0)
    solve = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights)
    for _ in range(60):
        pull = weights * hops / np.linalg.norm(places[:, None] - places, axis=2).clip(1e-9)
        places = solve @ (np.diag(pull.sum(axis=1)) - pull) @ places
    return places
