"""Every use of a name that IBM Runtime does not make public."""

import copy
from typing import Any

import qiskit_ibm_runtime as ibm
from qiskit.circuit import QuantumCircuit
from qiskit.primitives import BaseSamplerV2
from qiskit.providers import BackendV2
from qiskit_ibm_runtime.executor.calculate_twirling_shots import calculate_twirling_shots
from qiskit_ibm_runtime.executor_sampler.prepare import prepare
from qiskit_ibm_runtime.fake_provider.fake_backend import FakeBackendV2
from qiskit_ibm_runtime.options.utils import UnsetType
from qiskit_ibm_runtime.quantum_program.params_converters import QUANTUM_PROGRAM_PARAMS_CONVERTERS

from ..template import Pub

__all__ = ["FakeBackendV2", "calculate_twirling_shots"]


def instance_of(backend: ibm.IBMBackend) -> str | None:
    """The instance to which the backend's jobs go."""
    return backend._instance


def with_options(sampler: BaseSamplerV2, options: Any) -> BaseSamplerV2:
    """A copy of the client-side or the server-side sampler, with other options."""
    changed = copy.copy(sampler)
    vars(changed)["options" if "options" in vars(sampler) else "_options"] = options
    return changed


def on_its_instance(sampler: BaseSamplerV2) -> BaseSamplerV2:
    """A sampler whose jobs go to its backend's instance.

    The client-side sampler hands the service only the backend's name, which the service looks up
    again, on whichever instance it prefers.
    """
    if not isinstance(sampler, ibm.Sampler) or sampler.mode is not None:
        return sampler
    backend = sampler.backend()
    if instance_of(backend.service.backend(backend.name)) == instance_of(backend):
        return sampler
    pinned = copy.copy(backend)
    pinned._service = _PinnedService(backend)
    return ibm.Sampler(mode=pinned, options=sampler.options)


class _PinnedService:
    """What a sampler needs of a service, sending to one backend object."""

    is_local = False

    def __init__(self, backend: ibm.IBMBackend) -> None:
        self._backend = backend

    def _run(self, options: dict[str, Any], **request: object) -> ibm.RuntimeJobV2:
        return self._backend.service._run(options=options | {"backend": self._backend}, **request)


def client_options(options: Any) -> ibm.SamplerOptions:
    """A sampler's options or, for the server-side sampler, the like of those that decide cost."""
    if isinstance(options, ibm.SamplerOptions):
        return options

    def given(group: object) -> dict[str, Any]:
        return {key: value for key, value in vars(group).items() if type(value) is not UnsetType}

    return ibm.SamplerOptions(
        twirling=given(options.twirling),
        dynamical_decoupling=given(options.dynamical_decoupling),
        execution=given(options.execution),
        environment={"job_tags": options.environment.job_tags or []},
        max_execution_time=options.max_execution_time or None,
    )


def rehearse(pub: Pub, options: ibm.SamplerOptions, backend: BackendV2) -> QuantumCircuit:
    """Do all that ``Sampler.run`` does before sending, and return the circuit to be sent."""
    program, executor_options = prepare([pub], options, backend=backend)
    converter = QUANTUM_PROGRAM_PARAMS_CONVERTERS[ibm.Executor._SCHEMA_VERSION]
    converter.encoder(program, executor_options)
    [item] = program.items
    return item.circuit
