"""One figure for any result."""

from typing import TYPE_CHECKING, get_args

from ..diagnose.comparison import Comparison
from ..learn.circuits.fitted_circuit import FittedCircuit
from ..learn.circuits.hamiltonian import Hamiltonian
from ..learn.clusters.model import Clusters
from ..learn.junta.channel import JuntaChannel
from ..learn.junta.model import JuntaModel
from ..learn.layers.layer import Layer
from ..learn.mechanisms.model import Mechanisms
from ..learn.reconstruction.learned_circuit import LearnedCircuit
from ..noise.model import LayerNoise
from ..paulis.spectrum import PauliSpectrum
from .clusters import links, splits
from .device import Device
from .fits import couplings, parameters
from .layers import comparison_overview, influence_map
from .learned_circuits import circuit_overview
from .mechanisms import mechanisms_overview
from .models import influences, model, spectrum
from .noise import noise_overview
from .qubits import relevance
from .style import check_kind, new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Result = (
    JuntaModel
    | Clusters
    | Mechanisms
    | Layer
    | Comparison
    | LayerNoise
    | PauliSpectrum
    | LearnedCircuit
    | FittedCircuit
    | Hamiltonian
)


def overview(result: Result, *, coupling_map: Device | None = None) -> "Figure":
    """The pictures that suit a result in one figure, as ``--plot`` writes it.

    Args:
        result: What any learner returns, a comparison or a spectrum.
        coupling_map: Draw the qubits on a backend or its name, a ``CouplingMap`` or edges.
    """
    check_kind(result, *get_args(Result))
    if isinstance(result, PauliSpectrum):
        return spectrum(result)
    if isinstance(result, FittedCircuit):
        return parameters(result)
    if isinstance(result, Hamiltonian):
        return couplings(result)
    if isinstance(result, LearnedCircuit):
        return circuit_overview(result)
    if isinstance(result, Layer):
        return influence_map(result)
    if isinstance(result, Comparison):
        return comparison_overview(result, coupling_map)
    if isinstance(result, Mechanisms):
        return mechanisms_overview(result)
    if isinstance(result, LayerNoise):
        return noise_overview(result, coupling_map)
    if isinstance(result, Clusters):
        return _clusters(result, coupling_map)
    return _junta(result, coupling_map)


def _clusters(found: Clusters, coupling_map: Device | None) -> "Figure":
    figure = new_figure(9, 8.5)
    top, bottom = figure.subfigures(2, 1, squeeze=False, height_ratios=[5, 3])[:, 0]
    links(found, coupling_map=coupling_map, ax=top.subplots())
    splits(found, ax=bottom.subplots())
    return figure


def _junta(result: JuntaModel, coupling_map: Device | None) -> "Figure":
    figure = new_figure(10.5, 7.5 if coupling_map is None else 9.5)
    heights = [2 if coupling_map is None else 3.5, 3]
    top, bottom = figure.subfigures(2, 1, squeeze=False, height_ratios=heights)[:, 0]
    if isinstance(result, JuntaChannel):
        wide, narrow = top.subplots(1, 2, width_ratios=[2.5, 1])
        influences(result, ax=narrow)
    else:
        wide = top.subplots()
    relevance(result, coupling_map=coupling_map, ax=wide)
    left, right = bottom.subplots(1, 2)
    spectrum(result, ax=left)
    model(result, ax=right)
    return figure
