"""Where circuits run. ``resolve`` turns whatever a user passes as ``backend`` into a ``Device``."""

from typing import TYPE_CHECKING

from qiskit.exceptions import QiskitError
from qiskit.primitives import BackendSamplerV2, BaseSamplerV2, StatevectorSampler
from qiskit.providers import BackendV2
from qiskit_aer import AerSimulator
from qiskit_aer.primitives import SamplerV2

from ...common.checks import import_extra
from ..options import Backend, RuntimeOptions
from .aer import AerDevice, from_sampler
from .base import Device
from .providers import BackendDevice
from .samplers import ForeignDevice, StatevectorDevice

if TYPE_CHECKING:
    from qiskit_ibm_runtime import QiskitRuntimeService


def resolve(
    backend: Backend, options: RuntimeOptions = None, service: "QiskitRuntimeService | None" = None
) -> Device:
    """The device for a backend, a backend's name, a ``Batch``, a ``Session`` or a sampler."""
    is_ibm = backend != "aer" if isinstance(backend, str) else _is_runtime(backend)
    if options is not None and (isinstance(backend, BaseSamplerV2) or not is_ibm):
        raise ValueError(
            "options are for an IBM or fake backend, a Batch or a Session, not for "
            f"{type(backend).__name__}. Set them on the sampler or simulator itself."
        )
    if is_ibm:
        return _ibm_device(backend, options, service)
    if backend is None or isinstance(backend, str):
        return AerDevice()
    if isinstance(backend, AerSimulator):
        return AerDevice(backend)
    if isinstance(backend, BackendV2):
        return BackendDevice(backend)
    # A subclass may do more than its parent, so only these exact classes are rebuilt to seed them.
    if type(backend) is SamplerV2:
        return from_sampler(backend)
    if type(backend) is StatevectorSampler:
        return StatevectorDevice()
    if type(backend) is BackendSamplerV2:
        return BackendDevice(backend.backend, backend.options.run_options)
    if isinstance(backend, BaseSamplerV2):
        return ForeignDevice(backend)
    raise ValueError(
        "backend must be a Qiskit backend or its name, a Batch, a Session or a SamplerV2, "
        f"not a {type(backend).__name__}."
    )


def _ibm_device(
    backend: Backend, options: RuntimeOptions, service: "QiskitRuntimeService | None"
) -> Device:
    import_extra("qiskit_ibm_runtime", "ibm")
    from .fake import FakeDevice, is_fake
    from .runtime import RuntimeDevice, named

    if options is None and is_fake(backend):  # Only Runtime's local mode can honour options.
        return FakeDevice(backend)
    if isinstance(backend, str):
        try:
            backend = named(backend, service)
        except QiskitError as error:
            raise ValueError(f"Cannot open the backend {backend!r}: {error.message}") from error
    return RuntimeDevice(backend, options)


def _is_runtime(backend: object) -> bool:
    """Whether it is one of Runtime's objects, without the seconds that importing Runtime takes."""
    return any(
        parent.__module__.startswith("qiskit_ibm_runtime.") for parent in type(backend).__mro__
    )
