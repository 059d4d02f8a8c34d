"""A learned circuit's layout, and its check on held-out shots."""

from typing import TYPE_CHECKING

import numpy as np

from ..learn.reconstruction.learned_circuit import LearnedCircuit
from ..stats.error_bars import Z_95
from .style import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
    RED,
    axes,
    check_kind,
    figure_of,
    legend_below,
    new_figure,
    say_nothing,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_COLOURS = BLUE, ORANGE, GREEN, PURPLE
_MARKS = {"confirmed": (BLUE, "o"), "undecided": (ORANGE, "s"), "refuted": (RED, "X")}
_MOST_TICKS = 30


def gate_layout(learned: LearnedCircuit, *, ax: "Axes | None" = None) -> "Figure":
    """Each two-qubit gate as an arc: odd layers above the qubits, and even ones below."""
    check_kind(learned, LearnedCircuit)
    ax, layers = axes(ax, 8, 3.5), learned.layers
    if not layers:
        return say_nothing(ax, "No gate on two qubits")
    turn = np.linspace(0, np.pi, 40)
    for index, layer in enumerate(layers):
        label = f"layer {index + 1}" if len(layers) <= len(_COLOURS) else None
        for pair in layer:
            first, second = map(learned.qubits.index, pair)
            radius = (second - first) / 2
            arc = first + radius * (1 - np.cos(turn)), (-1) ** index * radius**0.5 * np.sin(turn)
            ax.plot(*arc, color=_COLOURS[index % len(_COLOURS)], label=label)
            label = None
    ax.plot(np.zeros(len(learned.qubits)), ".", color=GREY)
    _name_qubits(ax, learned)
    ax.spines["left"].set_visible(False)
    ax.set(yticks=[], title="The gates on two qubits" + ("" if learned.passed else " (not passed)"))
    if len(layers) <= len(_COLOURS):
        legend_below(ax)
    return figure_of(ax)


def local_fidelities(learned: LearnedCircuit, *, ax: "Axes | None" = None) -> "Figure":
    """Each part's fidelity on held-out shots, with its 95% interval, at its middle qubit."""
    check_kind(learned, LearnedCircuit)
    ax = axes(ax, 8, 3)
    ax.axhline(1, color=GREY, linewidth=0.8)
    for status, (colour, marker) in _MARKS.items():
        if parts := [part for part in learned.parts if part.status == status]:
            places = [learned.qubits.index(part.qubits[len(part.qubits) // 2]) for part in parts]
            values, errors = np.array([(part.fidelity, part.std_error) for part in parts]).T
            ax.errorbar(places, values, Z_95 * errors, fmt=marker, color=colour, ms=4, label=status)
    for index, qubit in enumerate(learned.missed):
        label = None if index else "in a missed term"
        ax.axvline(learned.qubits.index(qubit), color=RED, alpha=0.2, linewidth=5, label=label)
    _name_qubits(ax, learned)
    ax.set(ylabel="fidelity, with 95% interval", title="The check on held-out shots")
    legend_below(ax)
    return figure_of(ax)


def circuit_overview(learned: LearnedCircuit) -> "Figure":
    """Both pictures, one above the other."""
    figure = new_figure(9, 6.5)
    top, bottom = figure.subplots(2, 1)
    gate_layout(learned, ax=top)
    return local_fidelities(learned, ax=bottom)


def _name_qubits(ax: "Axes", learned: LearnedCircuit) -> None:
    count = len(learned.qubits)
    step = -(-count // _MOST_TICKS)
    ax.set_xticks(range(0, count, step), [str(qubit) for qubit in learned.qubits[::step]])
    ax.set(xlabel="qubit", xlim=(-0.7, count - 0.3))
