"""A stored run's way back to its device and its account. Each is opened only once it is needed."""

from functools import cached_property
from typing import TYPE_CHECKING

from qiskit.primitives import BaseSamplerV2

from ..common.checks import import_extra
from .devices import resolve
from .devices.base import Device, Program
from .folder import Folder
from .options import Backend

if TYPE_CHECKING:
    from qiskit_ibm_runtime import QiskitRuntimeService

    from .devices.account import Account


class Connection:
    """What ``Run.open`` was given. Set ``device`` or ``programs`` if they are at hand."""

    def __init__(
        self, folder: Folder, backend: Backend, service: "QiskitRuntimeService | None"
    ) -> None:
        self._folder, self._backend, self._service = folder, backend, service
        self._by_name = backend is None or isinstance(backend, str)

    @property
    def is_online(self) -> bool:
        """Whether an account was given, or is open already."""
        return self._service is not None or not self._by_name or "account" in vars(self)

    @cached_property
    def account(self) -> "Account":
        """Finding and collecting jobs needs no device, which may have been retired."""
        import_extra("qiskit_ibm_runtime", "ibm")
        from .devices.account import Account

        if self._service is None and not self._by_name:
            return Account(self.device.service)
        return Account(self._service)

    @cached_property
    def device(self) -> Device:
        manifest, path = self._folder.manifest, self._folder.path
        backend = manifest.alias if self._backend is None else self._backend
        if backend is None:
            raise ValueError(
                f"The run in {path} has unfinished chunks for {manifest.device}, which a "
                "folder cannot hold. Pass it as backend=, or repeat the call that began the run."
            )
        if manifest.queued and self._by_name:  # A name alone could lead to another instance.
            backend = self.account.service.backend(backend, **manifest.opened_with)
        through_runtime = manifest.schedule.provenance["method"].startswith("IBM Runtime")
        takes_options = through_runtime and not isinstance(backend, BaseSamplerV2)
        options = manifest.options if takes_options else None
        device = resolve(backend, options, self._service)
        if (device.identity(), device.queued) != (manifest.device, manifest.queued):
            raise ValueError(f"The run in {path} is on {manifest.device}, not {device.identity()}.")
        return device

    @cached_property
    def programs(self) -> list[Program]:
        return self._folder.programs()
