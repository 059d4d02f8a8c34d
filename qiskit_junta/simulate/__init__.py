"""Exact sampling that simulates a circuit once, instead of once a setting (docs/simulation.md).

``wiring`` and ``noise`` turn the circuit into operations, and ``parts`` cuts their light cone into
unconnected parts. ``routes`` sends each to ``dense`` and ``tree`` if it is narrow, or to ``mps``
and ``chain`` if it is wide; single wires go to ``lone``, and two copies of a state to ``twins``.
``sampler`` joins the outcomes.
"""

from collections.abc import Sequence
from typing import Any

from qiskit import QuantumCircuit

from .noise import Noise
from .operations import Declined
from .sampler import DirectSampler, one_blas_thread

__all__ = ["DirectSampler", "direct_sampler"]


def direct_sampler(
    circuit: QuantumCircuit,
    prepared: Sequence[int],
    measured: Sequence[int],
    *,
    mixed: Sequence[int] = (),
    noise_model: Any = None,
    bell: bool = False,
) -> DirectSampler | None:
    """Simulate a circuit for sampling, or return None if that cannot be both exact and quick.

    Args:
        circuit: A circuit with bound parameters and no final measurements.
        prepared: The qubits that start in given Pauli eigenstates. The others start in 0.
        measured: The qubits that are measured, in the order of the columns.
        mixed: Those of ``prepared`` whose codes are a fresh, fair choice of Z+ or Z- for every
            shot, and are then forgotten. The sampler may ignore their codes.
        noise_model: An Aer ``NoiseModel``. Its errors attach to the circuit's instructions as they
            stand, so translate it first, and to the gates of the template around it.
        bell: The circuit is two copies and then the Bell rotation, and every basis will be Z.

    >>> import numpy as np
    >>> circuit = QuantumCircuit(2)
    >>> _ = circuit.cx(0, 1)
    >>> sampler = direct_sampler(circuit, prepared=[0], measured=[1])
    >>> states, bases = np.array([[4], [5]], np.uint8), np.array([[2], [2]], np.uint8)
    >>> sampler.sample(states, bases, 2, np.random.default_rng(0)).ravel().tolist()
    [0, 0, 1, 1]
    """
    try:
        noise = None if noise_model is None or noise_model.is_ideal() else Noise(noise_model)
        with one_blas_thread():
            return DirectSampler(circuit, prepared, measured, mixed, noise, bell)
    except Declined:
        return None
