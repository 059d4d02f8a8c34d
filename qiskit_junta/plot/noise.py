"""A layer's noise on the coupling map, and its sizes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..diagnose.rotations import Rotation
from ..noise.findings import Rate
from ..noise.model import LayerNoise
from .device import Device, draw_device, physical_qubits
from .layers import in_rows
from .style import INK, RED, axes, check_kind, figure_of, new_figure, say_nothing

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.cm import ScalarMappable
    from matplotlib.figure import Figure

_MOST_ARCS, _MOST_NAMED, _MOST_NUMBERED = 30, 6, 30
_DECADES = 100  # the range of the scale of infidelities, at most


def noise_angles(
    noise: LayerNoise, *, coupling_map: Device | None = None, ax: "Axes | None" = None
) -> "Figure":
    """The largest rotation on each qubit and coupler. Those between distant qubits are arcs.

    Args:
        noise: The result of ``learn_noise``.
        coupling_map: Draw on a backend or its name, a ``CouplingMap`` or edges. By default, on the
            couplers of the device that was measured, or else in rows.
        ax: The axes to draw on.
    """
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import CenteredNorm

    check_kind(noise, LayerNoise)
    ax = axes(ax, 9, 5.5)
    if not noise.rotations:
        return say_nothing(ax, "No rotation found")
    places, far = _places(ax, noise, coupling_map), noise.far_terms
    shades = ScalarMappable(CenteredNorm(halfrange=abs(noise.rotations[0].angle)), "coolwarm")
    near = {each.qubits: each.angle for each in noise.rotations[::-1] if each not in far}
    _sites(ax, places, near, shades, "angle, rad")
    _arcs(ax, places, [term for term in far if isinstance(term, Rotation)])
    ax.set_title("Rotations")
    return figure_of(ax)


def noise_rates(
    noise: LayerNoise, *, coupling_map: Device | None = None, ax: "Axes | None" = None
) -> "Figure":
    """Each gate's or idle qubit's infidelity, and as arcs the rates between distant qubits.

    The arguments are those of ``noise_angles``.
    """
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import LogNorm

    check_kind(noise, LayerNoise)
    ax = axes(ax, 9, 5.5)
    if not noise.gates:
        return say_nothing(ax, "Rates were not measured")
    places = _places(ax, noise, coupling_map)
    sizes = {gate.qubits: max(gate.infidelity, gate.std_error) for gate in noise.gates}
    least = max(min(sizes.values()), np.median(list(sizes.values())) / 10)
    most = np.clip(max(sizes.values()), 10 * least, _DECADES * least)
    shades = ScalarMappable(LogNorm(least, most, clip=True), "viridis_r")
    _sites(ax, places, sizes, shades, "infidelity")
    _arcs(ax, places, [term for term in noise.far_terms if isinstance(term, Rate)])
    ax.set_title("Gates and rates")
    return figure_of(ax)


def noise_overview(noise: LayerNoise, coupling_map: Device | None) -> "Figure":
    """The rotations above the rates, as far as there are any."""
    plots = [noise_angles] * bool(noise.rotations or not noise.gates) + [noise_rates] * bool(
        noise.gates
    )
    figure = new_figure(9, (5.5 if noise.num_qubits > _MOST_NUMBERED else 2.6) * len(plots))
    for plot, ax in zip(plots, figure.subplots(len(plots), squeeze=False)[:, 0], strict=True):
        plot(noise, coupling_map=coupling_map, ax=ax)
    return figure


def _places(ax: "Axes", noise: LayerNoise, coupling_map: Device | None) -> np.ndarray:
    qubits, couplers = np.arange(noise.num_qubits), noise.provenance.get("couplers")
    if coupling_map is not None:
        places = draw_device(ax, coupling_map, physical_qubits(noise.provenance, qubits))
    elif couplers and np.max(couplers) == qubits[-1]:
        places = draw_device(ax, couplers, qubits)
    else:
        return in_rows(ax, tuple(qubits.tolist()))
    for qubit in qubits[: len(qubits) * (len(qubits) <= _MOST_NUMBERED)]:
        ax.annotate(str(qubit), places[qubit], (7, -12), textcoords="offset points", size=7)
    return places


def _sites(
    ax: "Axes",
    places: np.ndarray,
    values: dict[tuple[int, ...], float],
    shades: "ScalarMappable",
    name: str,
) -> None:
    """A dot for each qubit's value, and a bar for each pair's."""
    from matplotlib.colors import LogNorm
    from matplotlib.ticker import AutoLocator, LogLocator

    ticks = LogLocator(subs=(1, 2, 5)) if isinstance(shades.norm, LogNorm) else AutoLocator()
    for qubits, colour in zip(values, shades.to_rgba(np.array(list(values.values()))), strict=True):
        x, y = places[list(qubits)].T
        if len(qubits) == 1:
            ax.scatter(x, y, 55, [colour], edgecolors=INK, linewidths=0.4, zorder=4)
        else:
            ax.plot(x, y, color=colour, linewidth=5, solid_capstyle="round", zorder=3)
    bar = figure_of(ax).colorbar(shades, ax=ax, label=name, shrink=0.7)
    bar.ax.yaxis.set_major_locator(ticks)
    bar.ax.yaxis.set_major_formatter("{x:g}")
    bar.minorticks_off()


def _arcs(ax: "Axes", places: np.ndarray, terms: Sequence[Rotation | Rate]) -> None:
    box = {"boxstyle": "round", "facecolor": "white", "edgecolor": RED, "alpha": 0.9}
    arc = {"arrowstyle": "-", "connectionstyle": "arc3,rad=0.25", "color": RED, "linewidth": 2}
    for rank, term in enumerate(terms[:_MOST_ARCS]):
        start, end = places[list(term.qubits)]
        ax.annotate("", tuple(end), tuple(start), arrowprops=arc, zorder=5)
        if rank < _MOST_NAMED:
            size = (
                f"{term.angle:+.4f} rad" if isinstance(term, Rotation) else f"rate {term.rate:.1e}"
            )
            middle = (start + end) / 2 + (end - start)[::-1] * [1, -1] / 8  # The arc's.
            ax.update_datalim([middle - 0.5, middle + 0.5])
            text = f"{term.label} {term.qubits[0]}, {term.qubits[1]}: {size}"
            ax.annotate(text, tuple(middle), size=8, ha="center", va="center", bbox=box, zorder=6)
    ax.autoscale_view()
