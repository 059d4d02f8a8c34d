"""What was learned: terms, the state or table, and influences."""

from typing import TYPE_CHECKING

import numpy as np

from ..data.labels import brief
from ..learn.junta.channel import JuntaChannel
from ..learn.junta.distribution import JuntaDistribution
from ..learn.junta.model import JuntaModel
from ..learn.junta.state import JuntaState
from ..paulis.spectrum import PauliSpectrum
from ..paulis.table import LETTERS
from .matrices import bitstring_ticks, draw_matrix
from .style import (
    BLUE,
    GREEN,
    GREY,
    INK,
    ORANGE,
    RED,
    axes,
    check_kind,
    figure_of,
    legend_below,
    say_nothing,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MAX_BARS, _MAX_STAIRS = 64, 1024
_MAX_MAPPED_TERMS = 40
_MAX_NAMED_COLUMNS = 40
_LEAST_ROWS = 5  # Of a chart of terms, so that a lone bar does not fill it.


def spectrum(
    terms: PauliSpectrum | JuntaModel, *, most: int = 16, ax: "Axes | None" = None
) -> "Figure":
    """The ``most`` strongest Pauli or Fourier terms, with 95% error bars.

    For a learned junta these are the clear terms on its support, and then the unexplained ones.
    """
    check_kind(terms, PauliSpectrum, JuntaModel)
    if isinstance(terms, JuntaModel):
        outside = terms.unexplained[: most // 3]
        inside = terms.terms
        noise = np.sqrt(2 * np.log(20 * len(inside) + 1))  # The largest of so many chance terms.
        inside = inside[abs(inside.values) > noise * inside.std_errors][: most - len(outside)]
        series = [(inside, "on the support", BLUE, "o"), (outside, "unexplained", RED, "s")]
    else:
        series = [(terms[:most], "", BLUE, "o")]
    series = [entry for entry in series if len(entry[0])]
    names = [term.name for part, *_ in series for term in part]
    ax = axes(ax, 5.5, 1.4 + 0.22 * len(names))
    if not names:
        return say_nothing(ax, "No significant terms")
    start = 0
    for part, name, colour, marker in series:
        rows = start + np.arange(len(part))
        ax.barh(rows, part.values, 0.7, color=colour, alpha=0.25)
        style = {"fmt": marker, "color": colour, "markersize": 3, "capsize": 2, "label": name}
        ax.errorbar(part.values, rows, xerr=1.96 * part.std_errors, **style)  # type: ignore[arg-type]
        start += len(part)
    ax.axvline(0, color=INK, linewidth=0.8)
    ax.set_yticks(range(len(names)), names, fontsize="small")
    ax.set(xlabel="expectation value, with 95% interval", title="Strongest terms")
    spare = max(_LEAST_ROWS - len(names), 0) / 2
    ax.set_ylim(len(names) - 0.4 + spare, -0.6 - spare)
    if len(series) > 1:
        legend_below(ax)
    return figure_of(ax)


def model(result: JuntaModel, *, ax: "Axes | None" = None) -> "Figure":
    """A state's density matrix, a distribution's table, or a channel's truth table.

    Past the size of a table it is a map of the clearest terms: which Pauli each has on which qubit.
    """
    check_kind(result, JuntaModel)
    ax = axes(ax, 6, 5)
    if not result.columns:
        return say_nothing(ax, f"No relevant {result.unit}s")
    order = f"{result.unit}s {brief(result.support[::-1], 10)}"
    if len(result.support) > result.kind.max_dense:
        _term_map(ax, result)
    elif isinstance(result, JuntaDistribution):
        _bars(ax, result.probabilities, order)
        ax.axhline(1 / len(result.values), color=INK, linestyle="--", linewidth=1)
        ax.set(title="Learned table (dashed: uniform)", ylabel="probability")
    elif isinstance(result, JuntaChannel):
        _truth_table(ax, result, order)
    elif isinstance(result, JuntaState):
        draw_matrix(ax, result.density_matrix.data)
        ax.set(title="Learned density matrix", xlabel=order)
    return figure_of(ax)


def influences(channel: JuntaChannel, *, ax: "Axes | None" = None) -> "Figure":
    """How much each relevant input affects the outputs, with 95% error bars."""
    check_kind(channel, JuntaChannel)
    ax, found = axes(ax, 5, 3.2), channel.influences
    if not found:
        return say_nothing(ax, "No relevant inputs")
    values, errors = np.array([(e.value, e.std_error) for e in found.values()]).T
    ax.bar(list(map(str, found)), values, 0.6, yerr=1.96 * errors, color=BLUE, capsize=4)
    ax.tick_params("x", labelrotation=90 if len(found) > 16 else 0, labelsize="small")
    ax.set(xlabel="input", ylabel="influence", title="Influences, with 95% intervals")
    return figure_of(ax)


def _truth_table(ax: "Axes", channel: JuntaChannel, order: str) -> None:
    table = channel.transition_matrix
    if len(channel.outputs) == 1:
        _bars(ax, table[:, 1], order)
        ax.set(ylabel=f"chance that output {channel.outputs[0]} reads 1", ylim=(0, 1.05))
    else:
        image = ax.imshow(table.T, cmap="cividis", vmin=0, vmax=1, aspect="auto")
        figure_of(ax).colorbar(image, ax=ax, label="probability")
        bitstring_ticks(ax, *table.shape)
        ax.set(xlabel=order, ylabel=f"outputs {brief(channel.outputs[::-1])}")
    ax.set_title("Learned truth table")


def _term_map(ax: "Axes", result: JuntaModel) -> None:
    """A row for each of the clearest terms, with a mark on each qubit that it touches."""
    paulis = result.terms[:_MAX_MAPPED_TERMS].paulis
    split = result.kind.num_outputs
    columns = [*result.columns[split:], *result.columns[:split]]
    places = np.zeros(len(result.labels), int)
    places[columns] = np.arange(len(columns))
    for row, pairs in enumerate(paulis):
        touched = [places[column] for column, _ in pairs]
        ax.hlines(row, min(touched), max(touched), color=GREY, linewidth=0.6, zorder=1)
    for basis, (colour, marker) in enumerate([(ORANGE, "X"), (GREEN, "v"), (BLUE, "o")]):
        shown = paulis.used & (paulis.bases == basis)
        if shown.any():
            rows, touched_columns = shown.nonzero()[0], paulis.columns[shown]
            ax.scatter(
                places[touched_columns], rows, 18, colour, marker=marker, label=LETTERS[basis]
            )
    names = [*map(str, result.support), *(f"out{result.labels[c]}" for c in result.columns[:split])]
    step = -(-len(names) // _MAX_NAMED_COLUMNS)
    ax.set_xticks(range(0, len(names), step), names[::step], fontsize="x-small", rotation=90)
    ax.set(xlabel=result.unit, ylabel="terms, the clearest at the top", yticks=[])
    ax.set_title(f"Sparse model: {len(paulis)} of {len(result.spectrum):,} terms")
    ax.invert_yaxis()
    if len(paulis):
        legend_below(ax)


def _bars(ax: "Axes", heights: np.ndarray, order: str) -> None:
    if len(heights) <= _MAX_BARS:
        ax.bar(range(len(heights)), heights, color=BLUE)
    else:  # The tallest of each run of strings, so that no peak is lost.
        peaks = heights.reshape(min(len(heights), _MAX_STAIRS), -1).max(axis=1)
        ax.stairs(peaks, np.linspace(0, len(heights), len(peaks) + 1) - 0.5, fill=True, color=BLUE)
    bitstring_ticks(ax, len(heights))
    ax.set_xlabel(order)
