"""Pictures of independent mechanisms."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..common.display import counted
from ..learn.mechanisms.model import Mechanisms
from ..learn.mechanisms.parts import Mechanism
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

_MOST_DRAWN = 20
_MOST_TICKS = 30
_SHIFTS = (0, 0.12, -0.12, 0.24, -0.24)  # They keep mechanisms on the same places apart.


def mechanism_chances(found: Mechanisms, *, ax: "Axes | None" = None) -> "Figure":
    """Each fitted chance against the expected one, or without an expected model, against rank."""
    check_kind(found, Mechanisms)
    ax = axes(ax, 5.5, 4.5)
    if not found.mechanisms:
        return say_nothing(ax, "No bit ever flipped")
    if found.mechanisms[0].expected is None:
        _by_rank(ax, found.mechanisms)
    else:
        _against_expected(ax, found)
    ax.set(yscale="log", ylabel="Fitted chance", title=counted(len(found.mechanisms), "mechanism"))
    legend_below(ax)
    return figure_of(ax)


def mechanism_map(found: Mechanisms, *, ax: "Axes | None" = None) -> "Figure":
    """The bits of the 20 most unexpected mechanisms, or else of the likeliest.

    Detectors with coordinates are drawn by round and place. Otherwise each mechanism has a row.
    """
    check_kind(found, Mechanisms)
    ax = axes(ax, 9, 4.5)
    listed = found.unexpected or found.mechanisms
    if not listed:
        return say_nothing(ax, "No bit ever flipped")
    drawn = listed[:_MOST_DRAWN]
    if all(mechanism.where for mechanism in drawn):
        _in_space_and_time(ax, drawn, found)
    else:
        _in_rows(ax, drawn, found)
    if found.unexpected:
        labelled = {"differs" if mechanism.expected else "new": mechanism for mechanism in drawn}
        for label, mechanism in labelled.items():
            ax.plot([], [], **_style(mechanism, found), label=label)
        legend_below(ax)
    title = "Unexpected mechanisms" if found.unexpected else "Likeliest mechanisms"
    ax.set_title(title if drawn == listed else f"{title}: {len(drawn)} of {len(listed):,}")
    return figure_of(ax)


def flip_counts(found: Mechanisms, *, ax: "Axes | None" = None) -> "Figure":
    """How many bits read 1 in a shot, measured and in the model. Bursts show as a long tail."""
    check_kind(found, Mechanisms)
    ax = axes(ax, 5.5, 4.5)
    measured, modelled = found.check.measured, found.check.modelled
    ones = np.flatnonzero(measured + modelled)
    ax.bar(ones, measured[ones] / measured.sum(), width=0.9, color=GREY, label="measured")
    ax.plot(ones, modelled[ones] / modelled.sum(), ".", color=BLUE, label="model")
    ax.set(yscale="log", xlabel="Ones in a shot", ylabel="Share of shots", title="Check of the fit")
    ax.locator_params(axis="x", integer=True)
    legend_below(ax)
    return figure_of(ax)


def mechanisms_overview(found: Mechanisms) -> "Figure":
    """All three."""
    figure = new_figure(10, 9)
    top, bottom = figure.subfigures(2, 1, squeeze=False)[:, 0]
    mechanism_map(found, ax=top.subplots())
    left, right = bottom.subplots(1, 2)
    mechanism_chances(found, ax=left)
    flip_counts(found, ax=right)
    return figure


def _by_rank(ax: "Axes", mechanisms: Sequence[Mechanism]) -> None:
    sizes = np.array([len(mechanism.bits) for mechanism in mechanisms])
    chances = np.array([mechanism.probability for mechanism in mechanisms])
    for size in np.unique(sizes):
        ranks = np.arange(1, np.count_nonzero(sizes == size) + 1)
        ax.plot(ranks, chances[sizes == size], ".-", label=counted(size, "bit"))
    ax.locator_params(axis="x", integer=True)
    ax.set_xlabel("Rank among those of its size")


def _against_expected(ax: "Axes", found: Mechanisms) -> None:
    """A chance of 0 has no place on these axes, so it is drawn at their edge."""
    pairs = np.array([(row.expected, row.probability) for row in found.mechanisms])
    edge, top = pairs[pairs > 0].min(initial=0.5) / 2, pairs.max(initial=1e-9)
    ax.plot([edge, top], [edge, top], color=INK, linewidth=0.5)
    ax.plot(*pairs.clip(edge).T, ".", color=BLUE, markersize=3, alpha=0.4, label="all")
    for label, is_new in (("new (expected 0)", True), ("differs", False)):
        rows = [row for row in found.unexpected if (not row.expected) == is_new]
        if rows:
            points = np.array([(row.expected, row.probability) for row in rows]).clip(edge)
            ax.plot(*points.T, **_style(rows[0], found), linestyle="", markersize=4, label=label)
    ax.set(xscale="log", xlabel="Expected chance")


def _in_space_and_time(ax: "Axes", drawn: Sequence[Mechanism], found: Mechanisms) -> None:
    places = sorted({found.sites[bit].place for mechanism in drawn for bit in mechanism.bits})
    heights = {place: height for height, place in enumerate(places)}
    points = {
        bit: (site.round, heights[site.place])
        for bit, site in found.sites.items()
        if site.place in heights
    }
    ax.plot(*zip(*points.values(), strict=True), ".", color=GREY, markersize=3)
    for height in heights.values():
        ax.axhspan(height - 0.33, height + 0.33, color=GREY, alpha=0.12, linewidth=0)
    crowding = np.zeros(len(places), int)
    for mechanism in drawn:
        rounds, levels = np.transpose(sorted(points[bit] for bit in mechanism.bits))
        rows = levels.astype(int)
        shift = _SHIFTS[crowding[rows].max() % len(_SHIFTS)]
        crowding[rows] = crowding[rows].max() + 1
        ax.plot(rounds, levels + shift, **_style(mechanism, found), alpha=0.7, markersize=5)
    shown = places[:: -(-len(places) // _MOST_TICKS)]
    names = [", ".join(f"{value:g}" for value in place) for place in shown]
    ax.set_yticks([heights[place] for place in shown], names, fontsize="small")
    ax.locator_params(axis="x", integer=True)
    ax.set(xlabel="Round", ylabel="Detector's place")


def _in_rows(ax: "Axes", drawn: Sequence[Mechanism], found: Mechanisms) -> None:
    for row, mechanism in enumerate(drawn):
        ax.plot(mechanism.bits, [row] * len(mechanism.bits), **_style(mechanism, found))
    chances = [f"{mechanism.probability:.2g}" for mechanism in drawn]
    ax.set_yticks(range(len(drawn)), chances, fontsize="small")
    ax.locator_params(axis="x", integer=True)
    labels = found.report.labels
    ax.set(xlim=(labels[0] - 1, labels[-1] + 1), ylim=(len(drawn), -1))
    ax.set(xlabel="Bit", ylabel="Chance")


def _style(mechanism: Mechanism, found: Mechanisms) -> dict[str, Any]:
    if not found.unexpected:
        return {"color": BLUE, "marker": "o"}
    return {"color": ORANGE, "marker": "s"} if mechanism.expected else {"color": RED, "marker": "D"}
