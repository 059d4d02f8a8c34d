"""What was learned: terms, the state or table, and influences."""

from typing import TYPE_CHECKING

import numpy as np

from ..data.record import brief
from ..estimate.spectrum import PauliSpectrum
from ..estimate.transforms import to_matrix
from ..learn.channel import JuntaChannel
from ..learn.distribution import JuntaDistribution
from ..learn.model import JuntaModel
from .qubits import relevance
from .style import (
    BLUE,
    GREY,
    INK,
    ORANGE,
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

_MAX_SQUARES = 32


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
    ax.set_ylim(len(names) - 0.4, -0.6)
    if len(series) > 1:
        legend_below(ax)
    return figure_of(ax)


def model(result: JuntaModel, *, ax: "Axes | None" = None) -> "Figure":
    """A state's density matrix, a distribution's table, or a channel's truth table."""
    check_kind(result, JuntaModel)
    ax = axes(ax, 5.5, 4.6)
    if not result.columns:
        return say_nothing(ax, f"No relevant {result.unit}s")
    order = f"{result.unit}s {brief(result.support[::-1], 10)}"
    if isinstance(result, JuntaDistribution):
        _bars(ax, result.probabilities, order)
        ax.axhline(1 / len(result.values), color=INK, linestyle="--", linewidth=1)
        ax.set(title="Learned table (dashed: uniform)", ylabel="probability")
    elif isinstance(result, JuntaChannel):
        table = result.transition_matrix
        if table.shape[1] == 2:
            _bars(ax, table[:, 1], order)
            ax.set(ylabel=f"chance that output {result.outputs[0]} reads 1", ylim=(0, 1.05))
        else:
            image = ax.imshow(table.T, cmap="cividis", vmin=0, vmax=1, aspect="auto")
            figure_of(ax).colorbar(image, ax=ax, label="probability")
            _bitstring_ticks(ax, *table.shape)
            ax.set(xlabel=order, ylabel=f"outputs {brief(result.outputs[::-1])}")
        ax.set_title("Learned truth table")
    else:
        _matrix(ax, to_matrix(result.values))
        ax.set(title="Learned state", xlabel=order)
    return figure_of(ax)


def influences(channel: JuntaChannel, *, ax: "Axes | None" = None) -> "Figure":
    """How much each relevant input affects the outputs, with 95% error bars."""
    check_kind(channel, JuntaChannel)
    ax, found = axes(ax, 5, 3.2), channel.influences
    if not found:
        return say_nothing(ax, "No relevant inputs")
    values, errors = np.array([(e.value, e.std_error) for e in found.values()]).T
    ax.bar(list(map(str, found)), values, 0.6, yerr=1.96 * errors, color=BLUE, capsize=4)
    ax.set(xlabel="input", ylabel="influence", title="Influences, with 95% intervals")
    return figure_of(ax)


def overview(result: JuntaModel) -> "Figure":
    """Relevance, the strongest terms and the model in one figure, as ``--plot`` writes it."""
    figure = new_figure(10.5, 7.5)
    is_channel = isinstance(result, JuntaChannel)
    top, bottom = figure.subfigures(2, 1, squeeze=False, height_ratios=[2, 3])[:, 0]
    wide, *narrow = top.subplots(
        1, 1 + is_channel, squeeze=False, width_ratios=[2.5, 1][: 1 + is_channel]
    )[0]
    relevance(result, ax=wide)
    if isinstance(result, JuntaChannel):
        influences(result, ax=narrow[0])
    left, right = bottom.subplots(1, 2)
    spectrum(result, ax=left)
    model(result, ax=right)
    return figure


def _bars(ax: "Axes", heights: np.ndarray, order: str) -> None:
    if len(heights) <= 64:
        ax.bar(range(len(heights)), heights, color=BLUE)
    else:  # The tallest of each run of strings, so that no peak is lost.
        peaks = heights.reshape(min(len(heights), 1024), -1).max(axis=1)
        ax.stairs(peaks, np.linspace(0, len(heights), len(peaks) + 1) - 0.5, fill=True, color=BLUE)
    _bitstring_ticks(ax, len(heights))
    ax.set_xlabel(order)


def _matrix(ax: "Axes", matrix: np.ndarray) -> None:
    """Squares for real parts and circles for imaginary ones, or magnitudes for a large matrix."""
    from matplotlib.collections import PatchCollection
    from matplotlib.lines import Line2D
    from matplotlib.patches import Circle, Rectangle

    size, largest = len(matrix), abs(matrix).max()
    if size > _MAX_SQUARES:
        image = ax.imshow(abs(matrix), cmap="Blues", vmin=0)
        figure_of(ax).colorbar(image, ax=ax, label="magnitude")
    else:
        shapes, colours = [], []
        for (row, column), entry in np.ndenumerate(matrix / largest):
            side, radius = 0.92 * abs(entry.real) ** 0.5, 0.92 * (abs(entry.imag) / np.pi) ** 0.5
            square = Rectangle((column - side / 2, row - side / 2), side, side)
            pair = [(square, entry.real), (Circle((column, row), radius), entry.imag)]
            for shape, part in sorted(pair, key=lambda item: -abs(item[1])):
                if abs(part) > 0.01:
                    shapes.append(shape)
                    colours.append(BLUE if part > 0 else ORANGE)
        ax.add_collection(
            PatchCollection(shapes, facecolors=colours, edgecolors="white", linewidths=0.6)
        )
        ax.set(xlim=(-0.6, size - 0.4), ylim=(size - 0.4, -0.6), aspect="equal")
        keys = [
            ("s", GREY, "real"),
            ("o", GREY, "imaginary"),
            ("s", BLUE, "> 0"),
            ("s", ORANGE, "< 0"),
        ]
        handles = [
            Line2D([], [], marker=m, color=c, linestyle="", label=text) for m, c, text in keys
        ]
        title = f"area shows size; a full square is {largest:.2g}"
        legend_below(ax, handles=handles, title=title, title_fontsize="small", columnspacing=0.6)
    _bitstring_ticks(ax, size, size)


def _bitstring_ticks(ax: "Axes", *sizes: int) -> None:
    for axis, size in zip((ax.xaxis, ax.yaxis), sizes, strict=False):
        ticks = range(0, size, max(size // 8, 1))
        names = [f"{tick:0{size.bit_length() - 1}b}" for tick in ticks]
        slant = 30 if axis is ax.xaxis and size > 32 else 0
        axis.set_ticks(ticks, names, fontsize="small", rotation=slant)
