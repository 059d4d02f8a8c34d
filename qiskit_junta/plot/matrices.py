"""Drawing a density matrix."""

from typing import TYPE_CHECKING

import numpy as np

from .style import INK, figure_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_NUMBERED = 8  # Rows of a matrix whose cells have room for their values,
_MAX_RULED = 32  # and of one whose cells have room for a border.
_LEAST_NUMBERED = 0.03  # A smaller part of the largest entry is left blank.
_DARK = 0.6  # From this part of the largest entry on, a cell needs white text.


def draw_matrix(ax: "Axes", matrix: np.ndarray) -> None:
    """Real parts on and below the diagonal, and imaginary parts above it.

    A Hermitian matrix repeats itself across the diagonal, so this shows all of it on one scale.
    """
    size = len(matrix)
    shown = np.tril(matrix.real) + np.triu(matrix.imag, 1)
    largest = abs(shown).max()
    image = ax.imshow(shown, cmap="RdBu", vmin=-largest, vmax=largest, interpolation="nearest")
    label = "real part on and below the diagonal,\nimaginary part above"
    figure_of(ax).colorbar(image, ax=ax, label=label, shrink=0.85)
    edges = np.arange(size + 1) - 0.5
    if size <= _MAX_RULED:
        ax.hlines(edges, edges[0], edges[-1], color="white", linewidth=0.8)
        ax.vlines(edges, edges[0], edges[-1], color="white", linewidth=0.8)
    ax.step(edges, edges, where="post", color=INK, linewidth=1)
    if size <= _MAX_NUMBERED:
        for (row, column), value in np.ndenumerate(shown):
            if abs(value) > _LEAST_NUMBERED * largest:
                text = f"{value:.2f}{'i' * (column > row)}"
                colour = "white" if abs(value) > _DARK * largest else INK
                ax.text(column, row, text, ha="center", va="center", color=colour, size="x-small")
    ax.set(xlim=(edges[0], edges[-1]), ylim=(edges[-1], edges[0]))
    bitstring_ticks(ax, size, size)


def bitstring_ticks(ax: "Axes", *sizes: int) -> None:
    """Name up to eight evenly spaced places of each axis by their bitstrings."""
    for axis, size in zip((ax.xaxis, ax.yaxis), sizes, strict=False):
        ticks = range(0, size, max(size // 8, 1))
        names = [f"{tick:0{size.bit_length() - 1}b}" for tick in ticks]
        slant = 30 if axis is ax.xaxis and size > _MAX_NUMBERED else 0
        axis.set_ticks(ticks, names, fontsize="small", rotation=slant)
