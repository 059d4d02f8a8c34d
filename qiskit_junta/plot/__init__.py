"""Pictures of results. Each function returns a Matplotlib ``Figure``, and draws on ``ax`` if given.

They need the ``plot`` extra.
"""

from .circuits import light_cone
from .curves import error_curve
from .models import influences, model, overview, spectrum
from .qubits import relevance

__all__ = ["error_curve", "influences", "light_cone", "model", "overview", "relevance", "spectrum"]
