"""Colours and figure set-up shared by all plots."""

from typing import TYPE_CHECKING, Any

from ..common.checks import import_extra

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# From Okabe and Ito's palette for colour-blind readers. Marker shapes repeat what colours say.
BLUE, ORANGE, GREEN, RED, PURPLE = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7"
GREY, INK = "#999999", "#222222"


def new_figure(width: float, height: float) -> "Figure":
    """A figure that Jupyter shows once, as a cell's value, and that pyplot does not hold on to."""
    pyplot = import_extra("matplotlib.pyplot", "plot")
    figure = pyplot.figure(figsize=(width, height), layout="constrained")
    pyplot.close(figure)
    return figure


def check_kind(thing: object, *kinds: type) -> None:
    """Refuse what a plot cannot show."""
    if not isinstance(thing, kinds):
        names = " or ".join(kind.__name__ for kind in kinds)
        raise ValueError(f"This plot shows a {names}, not a {type(thing).__name__}.")


def axes(ax: "Axes | None", width: float, height: float) -> "Axes":
    """The caller's axes, or those of a new figure of this size in inches."""
    ax = ax or new_figure(width, height).add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def figure_of(ax: "Axes") -> "Figure":
    """The figure to return."""
    figure: Any = ax.figure
    return figure.figure  # A subfigure's own figure is the whole one.


def legend_below(ax: "Axes", **options: Any) -> None:
    """A legend under the axes and their labels, where it hides no data."""
    from matplotlib.transforms import offset_copy

    below = offset_copy(ax.transAxes, figure_of(ax), y=-32 if ax.axison else 0, units="points")
    options |= {"bbox_to_anchor": (0.5, 0), "bbox_transform": below}
    ax.legend(loc="upper center", ncols=4, frameon=False, fontsize="small", **options)


def say_nothing(ax: "Axes", text: str) -> "Figure":
    """In place of a plot with no data."""
    ax.text(0.5, 0.5, text, ha="center", va="center", transform=ax.transAxes)
    ax.set_axis_off()
    return figure_of(ax)
