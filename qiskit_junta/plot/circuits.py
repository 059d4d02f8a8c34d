"""The light cone of a QAC0 circuit."""

from collections import defaultdict
from typing import TYPE_CHECKING

import numpy as np

from ..qac0 import Analysis
from .style import BLUE, GREY, INK, RED, axes, check_kind, figure_of, legend_below

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def light_cone(analysis: Analysis, *, ax: "Axes | None" = None) -> "Figure":
    """The Toffolis that can reach the output, and those that truncation dropped.

    Only the wires that they touch are drawn, and one-qubit gates are omitted.
    """
    check_kind(analysis, Analysis)
    toffolis = [gate for gate in analysis.gates if gate.width > 1]
    shown = [gate for gate in toffolis if gate.in_cone or gate.dropped]
    wires = sorted({analysis.output, *(qubit for gate in shown for qubit in gate.qubits)})
    row = {qubit: place for place, qubit in enumerate(wires)}
    ax = axes(ax, 6.5, min(1.8 + 0.17 * len(wires), 9))
    layers = defaultdict(list)
    for gate in shown:
        layers[gate.layer].append(gate)
    start, end = 0.4, analysis.depth + 0.6
    reach = {analysis.output: end}  # How far right each wire still affects the output.
    dot = np.clip(250 / len(wires), 2, 5)
    for layer in sorted(layers, reverse=True):
        for place, gate in enumerate(layers[layer], 1):
            x, rows = layer - 0.5 + place / (len(layers[layer]) + 1), [row[q] for q in gate.qubits]
            colour = RED if gate.dropped else BLUE
            ax.plot([x, x], [min(rows), max(rows)], "--" if gate.dropped else "-", color=colour)
            ax.plot([x] * (gate.width - 1), rows[:-1], "o", color=colour, markersize=dot)
            ax.plot(x, rows[-1], "o", color=colour, markerfacecolor="white", markersize=9)
            ax.plot(x, rows[-1], "+", color=colour, markersize=9)
            if gate.in_cone:
                reach = dict.fromkeys(gate.qubits, x) | reach
    ax.hlines(range(len(wires)), start, end, GREY, linewidth=0.5, zorder=0)
    lit = [row[qubit] for qubit in reach]
    ax.hlines(lit, start, list(reach.values()), BLUE, linewidth=5, alpha=0.25, label="light cone")
    ax.plot([], [], "-o", color=BLUE, label="kept")
    if analysis.dropped:
        ax.plot([], [], "--o", color=RED, label=f"dropped (D at most {analysis.error_bound:.2g})")
    ax.annotate(
        " output", (end, row[analysis.output]), va="center", color=INK, annotation_clip=False
    )
    named = wires if len(wires) <= 45 else wires[:: -(-len(wires) // 30)]
    roles = {analysis.output: "out"} | dict.fromkeys(analysis.inputs, "in")
    names = [f"{roles.get(qubit, 'aux')} {qubit}" for qubit in named]
    ax.set_yticks([row[qubit] for qubit in named], names, fontsize="x-small")
    ax.set_xticks(range(1, analysis.depth + 1, -(-analysis.depth // 15) or 1))
    ax.set(xlabel="layer", xlim=(start, end), ylim=(len(wires) - 0.3, -0.7))
    ax.set_title(f"The output sees {len(analysis.junta)} of {len(analysis.inputs)} inputs")
    legend_below(ax)
    return figure_of(ax)
