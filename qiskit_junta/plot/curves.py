"""Error against copies."""

from collections.abc import Mapping
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from .style import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, axes, figure_of, legend_below

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def error_curve(
    copies: ArrayLike,
    errors: Mapping[str, ArrayLike],
    *,
    metric: str = "trace distance",
    ax: "Axes | None" = None,
) -> "Figure":
    """Error against copies on logarithmic axes, beside the slope of one over the square root.

    Args:
        copies: The numbers of copies.
        errors: For each curve's name, an error for each number of copies; or a row of trials for
            each, drawn as the median and the middle half.
        metric: The name of the error.
        ax: The axes to draw on.
    """
    ax, copies, lowest = axes(ax, 6, 4.2), np.asarray(copies), np.inf
    styles = cycle(zip((BLUE, RED, GREEN, ORANGE, PURPLE), "osD^v", strict=True))
    for (name, given), (colour, marker) in zip(errors.items(), styles, strict=False):
        values = np.asarray(given, float)
        if len(values) != len(copies):
            raise ValueError(f"{name!r} has {len(values)} entries for {len(copies)} sizes.")
        trials = values.reshape(len(copies), -1)
        low, median, high = np.quantile(trials, [0.25, 0.5, 0.75], axis=1)
        ax.loglog(copies, median, color=colour, marker=marker, label=_plain(name))
        ax.fill_between(copies, low, high, color=colour, alpha=0.15, linewidth=0)
        lowest = min(lowest, np.nanmin(median * np.sqrt(copies)))
    ax.loglog(copies, 0.7 * lowest / np.sqrt(copies), ":", color=GREY, label=r"$1/\sqrt{T}$")
    ax.set(xlabel="copies T", ylabel=_plain(metric))
    legend_below(ax)
    return figure_of(ax)


def _plain(text: str) -> str:
    """Matplotlib would read text between dollar signs as mathematics."""
    return text.replace("$", r"\$")
