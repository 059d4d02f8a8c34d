"""IBM Runtime: real devices, whose jobs queue, and its local mode on fake ones."""

import contextlib
import copy
import time
from typing import Any

import qiskit_ibm_runtime as ibm
from qiskit.circuit import QuantumCircuit
from qiskit.primitives import BaseSamplerV2
from qiskit_ibm_runtime import fake_provider
from qiskit_ibm_runtime.executor.calculate_twirling_shots import calculate_twirling_shots
from qiskit_ibm_runtime.fake_provider.fake_backend import FakeBackendV2
from qiskit_ibm_runtime.utils import validate_isa_circuits

from ..limits import Limits
from ..template import Settings, make_pub
from .base import Device

_STATES = {"INITIALIZING": "queued", "QUEUED": "queued", "RUNNING": "running"}


def named(name: str, service: Any = None) -> Any:
    """A fake backend, or a real one from the service or else from Qiskit's saved account."""
    if not name.lower().startswith("fake"):
        return (service or ibm.QiskitRuntimeService()).backend(name)
    for class_name, fake in vars(fake_provider).items():
        if hasattr(fake, "backend_name") and name in (fake.backend_name, class_name):
            return fake()
    raise ValueError(f"There is no fake backend {name!r}. Try 'fake_manila' or 'fake_fez'.")


def _run_patiently(sampler: Any, pub: tuple[Any, ...]) -> Any:
    """Wait out the limit on submissions a minute. A job refused by it was never created."""
    for _ in range(6):
        try:
            return sampler.run([pub])
        except ibm.IBMRuntimeError as error:
            if "429 Client Error" not in error.message:  # Runtime keeps only the text.
                raise
        time.sleep(15)
    return sampler.run([pub])


class RuntimeDevice(Device):
    """A Runtime sampler, or the backend, ``Batch`` or ``Session`` to make one from."""

    def __init__(self, mode: Any, options: Any) -> None:
        if isinstance(mode, BaseSamplerV2):
            self._sampler = mode
        else:
            self._sampler = ibm.Sampler(mode=mode, options=options)
        options = copy.deepcopy(self._sampler.options)
        self._options, self._backend = options, self._sampler.backend()
        if options.execution.init_qubits is False:
            raise ValueError("options.execution.init_qubits is False, but qubits must start in 0.")
        if (kind := options.execution.meas_type) in ("kerneled", "avg_kerneled"):
            raise ValueError(f"options.execution.meas_type is {kind!r}, but must be 'classified'.")
        self.name, self.target = self._backend.name, self._backend.target
        self.queued = isinstance(self._backend, ibm.IBMBackend)
        self.simulator = not self.queued
        if isinstance(options, ibm.SamplerOptions):  # Not the deprecated server-side sampler's.
            self.options = options.model_dump(
                mode="json", exclude_defaults=True, exclude={"simulator"}
            )
            if self.queued or isinstance(self._backend, FakeBackendV2):
                self.alias = self.name
        self.twirls = True in (options.twirling.enable_gates, options.twirling.enable_measure)
        self._jobs: dict[str, Any] = {}

    def accept(self, template: QuantumCircuit) -> dict[str, Any]:
        validate_isa_circuits([template], self._backend.target)  # The sampler does not check.
        method = "IBM Runtime" if self.queued else "IBM Runtime local mode"
        return {"method": method, "qiskit_ibm_runtime": ibm.__version__}

    def shots_taken(self, shots: int) -> int:
        if not self.twirls:
            return shots
        twirling = self._options.twirling
        sizes = (twirling.num_randomizations, twirling.shots_per_randomization)
        randomizations, each = calculate_twirling_shots(shots, *(size or "auto" for size in sizes))
        return randomizations * each

    def service_limits(self) -> Limits:
        return Limits()

    def batch(self, template: QuantumCircuit, shots: int) -> int:
        return 2**62 if self.queued else super().batch(template, shots)

    def sampler(self, template: QuantumCircuit, seed: int | None) -> Any:
        sampler = copy.copy(self._sampler)
        options = vars(sampler)["options" if "options" in vars(sampler) else "_options"] = (
            copy.deepcopy(self._options)
        )
        if seed is not None:
            options.simulator.seed_simulator = seed
        if template.metadata.get("calibration"):  # Shared twirls would make its shots dependent.
            options.twirling.enable_gates = options.twirling.enable_measure = False
        return sampler

    def submit(
        self, template: QuantumCircuit, settings: Settings, shots: int, tags: list[str]
    ) -> str:
        """Queue a job and return its id. The last tag is the job's own."""
        sampler = self.sampler(template, None)
        environment = sampler.options.environment
        environment.job_tags = [*(environment.job_tags or ()), *tags]
        template = template.copy()
        template.metadata = {"chunk": tags[-1]}
        job = _run_patiently(sampler, make_pub(template, settings, shots))
        self._jobs[job.job_id()] = job
        return job.job_id()

    def find(self, tag: str) -> str | None:
        """The id of the job with this tag, if it reached the service."""
        # A service lists one instance's jobs, and its active one need not be the backend's.
        jobs = self._backend.service.jobs(job_tags=[tag], instance=self._backend._instance)
        return jobs[0].job_id() if jobs else None

    def _job(self, job_id: str) -> Any:
        if job_id not in self._jobs:
            self._jobs[job_id] = self._backend.service.job(job_id)
        return self._jobs[job_id]

    def fetch(self, job_id: str, tag: str) -> tuple[str, Any]:
        """The job's state, with its PUB result if it is done, or the reason if it gave none."""
        try:
            status = (job := self._job(job_id)).status()
            if status not in job.JOB_FINAL_STATES:
                return _STATES.get(status, "queued"), None
            if status == "CANCELLED":
                return "cancelled", f"job {job_id} was cancelled"
            result = job.result()
        except ibm.RuntimeJobNotFound:
            return "failed", f"job {job_id} is unknown to this IBM account"
        except ibm.RuntimeJobMaxTimeoutError as error:
            return "failed", f"job {job_id} ran out of time ({error.message})"
        except ibm.RuntimeJobFailureError as error:
            return "failed", f"job {job_id} failed ({error.message})"
        if result is None:
            return "failed", f"job {job_id} finished, but the service returned no result"
        if result[0].metadata.get("circuit_metadata", {}).get("chunk", tag) != tag:
            return "failed", f"job {job_id} belongs to another run or chunk"
        return "done", result[0]

    def cancel(self, job_id: str) -> None:
        """Cancel a job, unless it has just finished."""
        with contextlib.suppress(ibm.RuntimeInvalidStateError):
            self._job(job_id).cancel()
        del self._jobs[job_id]  # It now says CANCELLED without asking, even if it had finished.
