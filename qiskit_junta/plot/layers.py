"""A layer's influences, and a comparison's faults and infidelities."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..diagnose.comparison import Comparison
from ..diagnose.gates import GateError
from ..estimate.influence import WHOLE
from ..learn.layers.layer import Layer
from .device import Device, draw_device, physical_qubits
from .models import spectrum
from .style import BLUE, GREY, INK, RED, axes, check_kind, figure_of, new_figure, say_nothing

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_FAINTEST = 1e-3  # The foot of the scales of influences and of losses.
_MOST_FAULTS, _MOST_NAMED = 30, 6
_MOST_TICKS = 16
_BROKEN = (
    0.25  # A gate that loses more is labelled, and left off the scale so as not to flatten it.
)


def influence_map(layer: Layer, *, ax: "Axes | None" = None) -> "Figure":
    """Outputs by inputs: the influences that are seen in colour, and upper limits in grey."""
    from matplotlib import colormaps
    from matplotlib.colors import ListedColormap, LogNorm

    check_kind(layer, Layer)
    ax, scale = axes(ax, 8.2, 6), LogNorm(_FAINTEST, WHOLE, clip=True)
    greys = ListedColormap(colormaps["Greys"](np.linspace(0, 0.35, 64)))
    tables = [
        (np.ma.array(layer.upper_limits, mask=layer.seen), greys, "upper limit, where unseen"),
        (np.ma.array(layer.influences.value, mask=~layer.seen), colormaps["plasma_r"], "influence"),
    ]
    for table, colours, name in tables:
        image = ax.imshow(
            table.clip(_FAINTEST), cmap=colours, norm=scale, aspect="auto", interpolation="nearest"
        )
        figure_of(ax).colorbar(image, ax=ax, label=name, shrink=0.8, pad=0.02, format="{x:g}")
    for axis, labels in ((ax.xaxis, layer.inputs), (ax.yaxis, layer.outputs)):
        step = -(-len(labels) // _MOST_TICKS)
        axis.set_ticks(range(0, len(labels), step), [str(qubit) for qubit in labels[::step]])
    ax.set(xlabel="input", ylabel="output", title="Which inputs each output depends on")
    return figure_of(ax)


def faults(
    comparison: Comparison, *, coupling_map: Device | None = None, ax: "Axes | None" = None
) -> "Figure":
    """Where the record differs: coherent faults in red, and each gate's incoherent loss in blue.

    A broken gate is black, and labelled. A comparison that has no gates shows its support.

    Args:
        comparison: The result of ``compare``.
        coupling_map: Draw on a backend or its name, a ``CouplingMap`` or edges. Otherwise the
            qubits stand in rows, by number, with a gate's side by side.
        ax: The axes to draw on.
    """
    check_kind(comparison, Comparison)
    ax, measured = axes(ax, 9, 5.5), slice(comparison.num_inputs, None)
    qubits = comparison.labels[measured]
    if coupling_map is None:
        gate_of = {qubit: gate.qubits for gate in comparison.gates for qubit in gate.qubits}
        qubits = tuple(sorted(qubits, key=lambda qubit: (gate_of.get(qubit, (qubit,)), qubit)))
        places = in_rows(ax, qubits)
    else:
        physical = physical_qubits(comparison.provenance, comparison.labels)[measured]
        places = draw_device(ax, coupling_map, physical)
    place_of = dict(zip(qubits, places, strict=True))
    marked = set(comparison.support)
    if comparison.gates:
        _losses(ax, comparison, place_of)
        _rotations(ax, comparison, place_of)
        marked = {
            q for fault in comparison.faults[:_MOST_FAULTS] for q in fault.rotations[0].qubits
        }.union(comparison.unresolved)
    for qubit in marked:
        x, y = place_of[qubit]
        ax.scatter(x, y, 190, RED, zorder=5)
        ax.text(x, y, str(qubit), color="white", size=7, ha="center", va="center", zorder=6)
    coherent = "Coherent changes" if comparison.against == "record" else "Coherent faults"
    found = coherent if comparison.gates else "Qubits that differ"
    ax.set_title(found if marked else f"{found}: none found")
    return figure_of(ax)


def infidelities(comparison: Comparison, *, most: int = 16, ax: "Axes | None" = None) -> "Figure":
    """The ``most`` worst gates' infidelities, in their two parts, with 95% error bars.

    A broken gate's bar runs off the scale, and is labelled with its value.
    """
    check_kind(comparison, Comparison)
    gates = comparison.gates[:most]
    ax = axes(ax, 6, 1.6 + 0.24 * len(gates))
    if not gates:
        return say_nothing(ax, "Only a channel with its circuit has infidelities")
    rows = np.arange(len(gates))
    totals, errors = np.array([(gate.infidelity, gate.std_error) for gate in gates]).T
    incoherent = np.array([max(gate.incoherent, 0) for gate in gates])
    ax.barh(rows, incoherent, color=BLUE, label="incoherent")
    ax.barh(rows, [g.coherent for g in gates], left=incoherent, color=RED, label="coherent")
    ax.errorbar(totals, rows, xerr=1.96 * errors, fmt="|", color=INK, linewidth=1)
    ax.set_yticks(rows, [gate.place for gate in gates], fontsize="small")
    is_change = comparison.against == "record"
    ax.set_ylim(len(gates) - 0.4, -0.6)
    ax.set_xlabel(f"{'change in ' if is_change else ''}process infidelity, with 95% interval")
    working = _working(gates)
    if len(working) < len(gates):
        end = 1.1 * max(max(g.infidelity, g.coherent) + 2 * g.std_error for g in working)
        ax.set_xlim(min(0, *(g.infidelity - 2 * g.std_error for g in working)), end)
        for row, gate in enumerate(gates):
            if gate not in working:
                label = f"off the scale: {gate.infidelity:.2f} "
                ax.text(end, row, label, color="white", size=7, ha="right", va="center")
    ax.legend(frameon=False, fontsize="small", loc="lower right", bbox_to_anchor=(1, 1), ncols=2)
    return figure_of(ax)


def comparison_overview(comparison: Comparison, coupling_map: Device | None) -> "Figure":
    """The faults, above the infidelities or the terms that differ."""
    figure = new_figure(9, 9)
    top, bottom = figure.subfigures(2, 1, squeeze=False, height_ratios=[3, 2])[:, 0]
    faults(comparison, coupling_map=coupling_map, ax=top.subplots())
    lower = bottom.subplots()
    if comparison.gates:
        infidelities(comparison, ax=lower)
    else:
        spectrum(comparison.terms, ax=lower)
        lower.set_xlabel("record minus reference")
    return figure


def _working(gates: Sequence[GateError]) -> Sequence[GateError]:
    """The gates that set the scale: those that are not broken, if there are any."""
    return [gate for gate in gates if gate.infidelity < _BROKEN] or gates


def in_rows(ax: "Axes", qubits: tuple[int, ...]) -> np.ndarray:
    """Rows that wind back and forth, so that each qubit stands next to the one before it."""
    width = int(np.sqrt(2 * len(qubits))) + 1
    rows, steps = np.divmod(np.arange(len(qubits)), width)
    places = np.column_stack([np.where(rows % 2, width - 1 - steps, steps), -rows]).astype(float)
    ax.scatter(places[:, 0], places[:, 1], 20, "white", edgecolors=GREY, zorder=2)
    for qubit, (x, y) in zip(qubits, places, strict=True):
        ax.text(x, y - 0.3, str(qubit), color=GREY, size=5, ha="center", va="center")
    ax.set(xlim=(-1, width), ylim=(-rows.max() - 1, 1), aspect="equal")
    ax.set_axis_off()
    return places


def _losses(ax: "Axes", comparison: Comparison, place_of: dict[int, np.ndarray]) -> None:
    from matplotlib import colormaps
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import ListedColormap, LogNorm

    broken = [gate for gate in comparison.gates if gate.incoherent >= _BROKEN]
    largest = max((gate.incoherent for gate in comparison.gates if gate not in broken), default=0)
    blues = ListedColormap(colormaps["Blues"](np.linspace(0.15, 1, 64)))
    shades = ScalarMappable(LogNorm(_FAINTEST, max(largest, 10 * _FAINTEST), clip=True), blues)
    for gate in comparison.gates:
        x, y = np.transpose([place_of[qubit] for qubit in gate.qubits])
        (colour,) = shades.to_rgba(np.array([max(gate.incoherent, _FAINTEST)]))
        ax.plot(x, y, "o-", color=INK if gate in broken else colour, lw=4, markersize=6, zorder=3)
    for gate in broken[:_MOST_NAMED]:
        lowest = min((place_of[qubit] for qubit in gate.qubits), key=lambda place: place[1])
        _label(ax, f"{gate.place}: loss {gate.incoherent:.2f}", lowest, -18, INK)
    figure_of(ax).colorbar(shades, ax=ax, label="incoherent loss", shrink=0.7, format="{x:g}")


def _rotations(ax: "Axes", comparison: Comparison, place_of: dict[int, np.ndarray]) -> None:
    arc = {"arrowstyle": "-", "connectionstyle": "arc3,rad=0.25", "color": RED, "linewidth": 2}
    for rank, fault in enumerate(comparison.faults[:_MOST_FAULTS]):
        largest = fault.rotations[0]
        start, end = place_of[largest.qubits[0]], place_of[largest.qubits[-1]]
        ax.annotate("", tuple(end), tuple(start), arrowprops=arc, zorder=4)
        if rank < _MOST_NAMED:
            highest = max(start, end, key=lambda place: place[1])
            _label(ax, f"{largest.label} {largest.angle:+.3f} rad", highest, 13, RED)


def _label(ax: "Axes", text: str, place: np.ndarray, points_above: int, colour: str) -> None:
    box = {"boxstyle": "round", "facecolor": "white", "edgecolor": colour, "alpha": 0.9}
    ax.annotate(
        text,
        tuple(place),
        (0, points_above),
        textcoords="offset points",
        size=8,
        ha="center",
        bbox=box,
        zorder=7,
    )
