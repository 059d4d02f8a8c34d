"""The arguments that every experiment takes, and their types."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from qiskit.circuit import QuantumCircuit
from qiskit.primitives import BaseSamplerV2
from qiskit.providers import BackendV2
from qiskit.quantum_info import DensityMatrix, Statevector
from qiskit.transpiler import Layout, PassManager

from .limits import Limits

if TYPE_CHECKING:  # Runtime is an extra, and takes seconds to import.
    from qiskit_ibm_runtime import SamplerOptions, Session

State: TypeAlias = QuantumCircuit | Statevector | DensityMatrix
Qubits: TypeAlias = Iterable[int]
Seed: TypeAlias = int | np.random.Generator | None
InitialLayout: TypeAlias = Sequence[int] | Mapping | Layout | None
Backend: TypeAlias = "BackendV2 | BaseSamplerV2 | Session | str | None"
RuntimeOptions: TypeAlias = "SamplerOptions | Mapping[str, object] | None"


@dataclass(frozen=True)
class Options:
    """Where and how to run. ``Experiment`` describes each field."""

    backend: Backend
    shots_per_setting: int
    seed: Seed
    direct: bool
    twirl: bool | None
    calibrate: bool | int | None
    initial_layout: InitialLayout
    pass_manager: PassManager | None
    options: RuntimeOptions
    limits: Limits | None

    @classmethod
    def among(cls, arguments: Mapping[str, object]) -> "Options":
        """The options among all the arguments of a call."""
        return cls(**{name: arguments[name] for name in cls.__annotations__})  # type: ignore[arg-type]
