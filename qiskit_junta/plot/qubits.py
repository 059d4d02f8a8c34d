"""Each qubit's relevance, along the register or on a device."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..learn.junta.model import JuntaModel
from .device import Device, draw_device, physical_qubits
from .style import BLUE, GREY, INK, ORANGE, RED, axes, check_kind, figure_of, legend_below

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def relevance(
    result: JuntaModel, *, coupling_map: Device | None = None, ax: "Axes | None" = None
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
        points = draw_device(ax, coupling_map, physical_qubits(result.provenance, labels))
        area = np.where(named, 230, 30 + 40 * np.log10(np.maximum(scores, 1)))
        ax.scatter([], [], 50, "white", edgecolors=GREY, label="not used")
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
