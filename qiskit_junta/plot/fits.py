"""A fitted circuit's parameters, and a Hamiltonian's terms."""

from typing import TYPE_CHECKING

import numpy as np

from ..learn.circuits.fitted_circuit import FittedCircuit
from ..learn.circuits.hamiltonian import Hamiltonian
from ..stats.error_bars import Z_95
from .style import BLUE, GREY, INK, RED, axes, check_kind, figure_of, legend_below, say_nothing

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_TICKS = 30
_MARKERS = "osD^v<>P"


def parameters(fit: FittedCircuit, *, ax: "Axes | None" = None) -> "Figure":
    """Each parameter's value with its 95% interval. A band marks one that is not fixed."""
    check_kind(fit, FittedCircuit)
    ax, values, errors = axes(ax, 8, 4), fit.estimates.value, fit.estimates.std_error
    places, is_fixed = np.arange(len(values)), np.isfinite(errors)
    ax.errorbar(places[is_fixed], values[is_fixed], Z_95 * errors[is_fixed], fmt=".", color=BLUE)
    bands = [ax.axvspan(x - 0.4, x + 0.4, color=GREY, alpha=0.3, lw=0) for x in places[~is_fixed]]
    if bands:
        ax.legend(bands[:1], ["not fixed"], frameon=False)
    named = places[:: -(-len(places) // _MOST_TICKS)]
    names = [fit.ansatz.parameters[int(place)].name for place in named]
    ax.set_xticks(named, names, rotation=90, parse_math=False)
    ax.set_ylabel("value")
    return _titled(ax, fit)


def couplings(hamiltonian: Hamiltonian, *, ax: "Axes | None" = None) -> "Figure":
    """Each term's coefficient with its 95% interval. A line runs between the term's qubits."""
    check_kind(hamiltonian, Hamiltonian)
    ax = axes(ax, 9, 4.5)
    if not hamiltonian.terms:
        return say_nothing(ax, hamiltonian.summary()[0])
    labels = sorted({term.label for term in hamiltonian.terms}, key=lambda text: (len(text), text))
    for index, label in enumerate(labels):
        terms = [term for term in hamiltonian.terms if term.label == label]
        first, last = np.array([(term.qubits[0], term.qubits[-1]) for term in terms]).T
        values, errors = np.array([(term.value, term.std_error) for term in terms]).T
        colour, marker, middle = f"C{index}", _MARKERS[index % len(_MARKERS)], (first + last) / 2
        ax.errorbar(middle, values, Z_95 * errors, fmt=marker, color=colour, ms=3, label=label)
        ax.hlines(values, first, last, color=colour, linewidth=0.7)
    ax.axhline(0, color=GREY, linewidth=0.7)
    ax.locator_params("x", integer=True)
    ax.set(xlabel="qubit", ylabel="coefficient")
    legend_below(ax)
    return _titled(ax, hamiltonian)


def _titled(ax: "Axes", fit: FittedCircuit | Hamiltonian) -> "Figure":
    """The headline goes with the picture, since it may say that the fit failed."""
    ax.set_title(fit.summary()[0], color=INK if fit.passed else RED, fontsize="medium", wrap=True)
    return figure_of(ax)
