"""Where circuits run. ``resolve`` turns whatever a user passes as ``backend`` into a ``Device``."""

from typing import Any

from qiskit.exceptions import QiskitError
from qiskit.primitives import BackendSamplerV2, BaseSamplerV2, StatevectorSampler
from qiskit.providers import BackendV2
from qiskit_aer import AerSimulator
from qiskit_aer.primitives import SamplerV2

from ...common.checks import import_extra
from .aer import AerDevice, from_sampler
from .base import Device
from .samplers import BackendDevice, ForeignDevice, StatevectorDevice


def resolve(backend: Any, options: Any = None, service: Any = None) -> Device:
    """The device for a backend, a backend's name, a ``Batch``, a ``Session`` or a sampler."""
    if isinstance(backend, str) and backend != "aer":
        import_extra("qiskit_ibm_runtime", "ibm")
        from .runtime import named

        try:
            backend = named(backend, service)
        except QiskitError as error:
            raise ValueError(f"Cannot open the backend {backend!r}: {error.message}") from error
    if options is not None and (isinstance(backend, BaseSamplerV2) or not _is_runtime(backend)):
        raise ValueError(
            "options are for an IBM or fake backend, a Batch or a Session, not for "
            f"{type(backend).__name__}. Set them on the sampler or simulator itself."
        )
    if _is_runtime(backend):
        from .runtime import RuntimeDevice

        return RuntimeDevice(backend, options)
    if backend is None or isinstance(backend, str):
        return AerDevice()
    if isinstance(backend, AerSimulator):
        return AerDevice(backend)
    if isinstance(backend, BackendV2):
        return BackendDevice(BackendSamplerV2(backend=backend))
    # A subclass may do more than its parent, so only these exact classes are rebuilt to seed them.
    if type(backend) is SamplerV2:
        return from_sampler(backend)
    if type(backend) is StatevectorSampler:
        return StatevectorDevice()
    if type(backend) is BackendSamplerV2:
        return BackendDevice(backend)
    if isinstance(backend, BaseSamplerV2):
        return ForeignDevice(backend)
    raise ValueError(
        "backend must be a Qiskit backend or its name, a Batch, a Session or a SamplerV2, "
        f"not a {type(backend).__name__}."
    )


def _is_runtime(backend: Any) -> bool:
    """Whether it is one of Runtime's objects, without the seconds that importing Runtime takes."""
    return any(
        parent.__module__.startswith("qiskit_ibm_runtime.") for parent in type(backend).__mro__
    )
