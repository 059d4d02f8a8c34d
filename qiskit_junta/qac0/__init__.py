"""QAC0 circuits as objects: size, depth, light cone, truncation, families and exact Choi states."""

from .analysis import Analysis, analyze
from .boolean import boolean_choi_state, junta_distance
from .bounds import address_distance_bound, address_size_bound, junta_size_bound
from .choi import choi_terms
from .families import (
    Instance,
    address_circuit,
    and_circuit,
    or_circuit,
    parity_circuit,
    random_circuit,
    tribes_circuit,
)
from .gates import Gate

__all__ = [
    "Analysis",
    "Gate",
    "Instance",
    "address_circuit",
    "address_distance_bound",
    "address_size_bound",
    "analyze",
    "and_circuit",
    "boolean_choi_state",
    "choi_terms",
    "junta_distance",
    "junta_size_bound",
    "or_circuit",
    "parity_circuit",
    "random_circuit",
    "tribes_circuit",
]
