"""Exact sampling that simulates a circuit once, instead of once a setting (docs/simulation.md).

``DirectSampler(task, noise)`` simulates a ``Task``, or raises ``Declined`` with the reason.
``wiring`` and ``noise`` turn the circuit into operations, and ``parts`` cuts their light cone into
unconnected parts. Each part takes one of the ``routes``, and ``sampler`` joins their outcomes.
"""

from .operations import Declined
from .sampler import DirectSampler
from .task import Task

__all__ = ["Declined", "DirectSampler", "Task"]
