"""Pictures of results. Each function returns a Matplotlib ``Figure``, and draws on ``ax`` if given.

They need the ``plot`` extra.
"""

from .circuits import light_cone
from .clusters import links, splits
from .curves import error_curve
from .fits import couplings, parameters
from .layers import faults, infidelities, influence_map
from .learned_circuits import gate_layout, local_fidelities
from .mechanisms import flip_counts, mechanism_chances, mechanism_map
from .models import influences, model, spectrum
from .noise import noise_angles, noise_rates
from .qubits import relevance
from .summary import overview

__all__ = [
    "couplings",
    "error_curve",
    "faults",
    "flip_counts",
    "gate_layout",
    "infidelities",
    "influence_map",
    "influences",
    "light_cone",
    "links",
    "local_fidelities",
    "mechanism_chances",
    "mechanism_map",
    "model",
    "noise_angles",
    "noise_rates",
    "overview",
    "parameters",
    "relevance",
    "spectrum",
    "splits",
]
