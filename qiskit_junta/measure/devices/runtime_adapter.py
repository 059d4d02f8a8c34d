"""Every use of a name that IBM Runtime does not make public, and what differs by version."""

import copy
from typing import Any

import qiskit_ibm_runtime as ibm
from qiskit.circuit import QuantumCircuit
from qiskit.primitives import BaseSamplerV2
from qiskit.providers import BackendV2
from qiskit_ibm_runtime.fake_provider.fake_backend import FakeBackendV2
from qiskit_ibm_runtime.quantum_program.params_converters import QUANTUM_PROGRAM_PARAMS_CONVERTERS

from ..template import Pub

__all__ = ["FakeBackendV2"]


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
        values = vars(group).items()  # An option that is not set holds a marker of its own type.
        return {key: value for key, value in values if isinstance(value, int | float | str)}

    return ibm.SamplerOptions(
        twirling=given(options.twirling),
        dynamical_decoupling=given(options.dynamical_decoupling),
        execution=given(options.execution),
        environment={"job_tags": options.environment.job_tags or []},
        max_execution_time=options.max_execution_time or None,
    )


def rehearse(pub: Pub, options: ibm.SamplerOptions, backend: BackendV2) -> QuantumCircuit:
    """Do all that ``Sampler.run`` does before sending, and return the circuit to be sent."""
    if hasattr(ibm.Sampler, "prepare"):  # Public since Runtime 0.53.
        program, executor_options = ibm.Sampler(mode=backend, options=options).prepare([pub])
    else:
        from qiskit_ibm_runtime.executor_sampler.prepare import prepare

        program, executor_options = prepare([pub], options, backend=backend)
    converter = QUANTUM_PROGRAM_PARAMS_CONVERTERS[ibm.Executor._SCHEMA_VERSION]
    converter.encoder(program, executor_options)
    [item] = program.items
    return item.circuit


class _OnePage(int):
    """A limit on the jobs to list, which any one page reaches."""

    def __le__(self, listed: int) -> bool:
        return True


def jobs_with_tag(
    service: ibm.QiskitRuntimeService, tag: str, instance: str
) -> list[ibm.RuntimeJobV2]:
    """The first page of the jobs with a tag, newest first.

    Runtime 0.52 asks for pages until it has ``limit`` jobs or all that the service counts, which
    is for ever if a job is counted before it is listed.
    """
    return service.jobs(limit=_OnePage(10), job_tags=[tag], instance=instance, include_mocks=True)
