"""Pictures of results. Each function returns a Matplotlib ``Figure``, and draws on ``ax`` if given.

They need the ``plot`` extra.
"""

from .circuits import light_cone
from .clusters import links, splits
from .curves import error_curve
from .fits import couplings, parameters
from .layers import faults, infidelities, influence_map
from .models import influences, model, spectrum
from .qubits import relevance
from .summary import overview

__all__ = [
    "couplings",
    "error_curve",
    "faults",
    "infidelities",
    "influence_map",
    "influences",
    "light_cone",
    "links",
    "model",
    "overview",
    "parameters",
    "relevance",
    "spectrum",
    "splits",
]
