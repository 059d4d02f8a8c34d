"""What ``learn_noise`` found, as plain fields."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..data.clifford_layer import CliffordLayer
from ..diagnose.gates import GateError
from ..diagnose.rotations import Rotation
from ..io.results import Saved
from ..stats.estimate import Estimate
from .terms import TermTable, near_terms, term_of

SparseList = tuple[tuple[str, tuple[int, ...], float], ...]


@dataclass(frozen=True, repr=False)
class Rate(Saved):
    """A stochastic error: the Pauli P, with chance (1 - exp(-2 rate)) / 2 after each copy.

    Attributes:
        label: The Pauli P: ``label[i]`` acts on ``qubits[i]``.
        qubits: One or two qubits, ascending.
        rate: As in Qiskit's ``PauliLindbladMap``.
        std_error: The rate's standard error.
    """

    label: str
    qubits: tuple[int, ...]
    rate: float
    std_error: float

    stored_fields = ("label", "qubits", "rate", "std_error")

    def __repr__(self) -> str:
        where = f"qubit{'s' * (len(self.qubits) > 1)} {', '.join(map(str, self.qubits))}"
        return f"{self.label} on {where}: {self.rate:.2e} +- {self.std_error:.1e}"


@dataclass(frozen=True, eq=False, repr=False)
class NoiseFindings:
    """The fields of a ``LayerNoise``, which describes the public ones.

    Attributes:
        _angles: Every term's angle, or ``None`` if angles were not measured. ``_rates`` is alike.
        _model_angles: The terms of the exported model. ``_model_rates`` is alike.
        _pulse_rates: The part of those rates that is the twirl's own, if it was measured.
    """

    rotations: tuple[Rotation, ...]
    rates: tuple[Rate, ...]
    gates: tuple[GateError, ...]
    spam: Estimate
    misfits: tuple[int, ...]
    saturated: tuple[int, ...]
    unnamed_links: tuple[tuple[int, int], ...]
    depths: tuple[int, ...]
    num_snapshots: int
    delta: float
    provenance: dict[str, Any]
    _layer: CliffordLayer
    _angles: TermTable | None
    _rates: TermTable | None
    _model_angles: SparseList
    _model_rates: SparseList
    _pulse_rates: SparseList = ()

    @property
    def num_qubits(self) -> int:
        """The layer's width."""
        return self._layer.num_qubits

    @cached_property
    def far_terms(self) -> tuple[Rotation | Rate, ...]:
        """The significant terms on pairs that neither a gate nor a known coupler joins."""
        terms: tuple[Rotation | Rate, ...] = (*self.rotations, *self.rates)
        return tuple(
            t for t in terms if not self._near[term_of(t.label, t.qubits, self.num_qubits)]
        )

    @cached_property
    def _near(self) -> np.ndarray:
        return near_terms(self._layer, self.provenance.get("couplers", ()))
