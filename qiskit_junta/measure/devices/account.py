"""An IBM account's jobs: finding, collecting and cancelling them. None of it needs a device."""

import contextlib
from collections.abc import Iterator

import qiskit_ibm_runtime as ibm
from qiskit.primitives import SamplerPubResult

from ..status import ChunkState
from .runtime_adapter import jobs_with_tag

_WAITING = {"INITIALIZING": "queued", "QUEUED": "queued", "RUNNING": "running"}


class Account:
    """A ``QiskitRuntimeService``, by default that of Qiskit's saved account.

    An *instance* is a part of an account with its own plan, devices and list of jobs. ``None``
    stands for one that a folder does not name.
    """

    def __init__(self, service: ibm.QiskitRuntimeService | None) -> None:
        self.service = service or ibm.QiskitRuntimeService()
        self._jobs: dict[str, ibm.RuntimeJobV2] = {}

    def holds(self, instance: str | None) -> bool:
        """Whether this account can see the instance's jobs."""
        return instance in (None, self.service.active_instance()) or instance in self._instances()

    def adopt(self, job: ibm.RuntimeJobV2) -> str:
        """Keep a job at hand, and return its id."""
        self._jobs[job.job_id()] = job
        return job.job_id()

    def find(self, tag: str, instance: str | None) -> str | None:
        """The id of the job with this tag, if the service lists it."""
        for listed in self._likeliest_first(instance):
            jobs = jobs_with_tag(self.service, tag, listed)
            if jobs:
                return self.adopt(jobs[-1])  # The oldest.
        return None

    def fetch(
        self, job_id: str, tag: str, instance: str | None
    ) -> tuple[ChunkState, SamplerPubResult | None]:
        """The job's state, with its result if it is done."""
        job = self._look_up(job_id, tag, instance)
        if job is None:
            return ChunkState("not found", f"job {job_id} was not found with this account"), None
        status = job.status()
        if status in _WAITING:
            return ChunkState(_WAITING[status]), None
        if status not in job.JOB_FINAL_STATES:
            return ChunkState("unknown", f"job {job_id} has the unknown status {status!r}"), None
        if status == "CANCELLED":
            return ChunkState("cancelled", f"job {job_id} was cancelled"), None
        try:
            results = job.result()
        except ibm.RuntimeJobMaxTimeoutError as error:
            return ChunkState("failed", f"job {job_id} ran out of time ({error.message})"), None
        except ibm.RuntimeJobFailureError as error:
            return ChunkState("failed", f"job {job_id} failed ({error.message})"), None
        if results is None:
            return ChunkState("failed", f"job {job_id} finished, but returned no result"), None
        result = results[0]
        if result.metadata.get("circuit_metadata", {}).get("chunk", tag) != tag:
            return ChunkState("failed", f"job {job_id} belongs to another run or chunk"), None
        return ChunkState("done"), result

    def usage(self, job_id: str) -> float | None:
        """The QPU seconds billed for a job, or ``None`` while IBM is still counting them."""
        usage = self._job(job_id).metrics().get("usage") or {}
        if usage.get("status", "pending") == "pending":  # For which ``job.usage()`` gives 0.
            return None
        return usage.get("qpu_charge_time_seconds")

    def cancel(self, job_id: str) -> None:
        """Cancel a job, unless it has just finished."""
        with contextlib.suppress(ibm.RuntimeInvalidStateError):
            self._job(job_id).cancel()
        del self._jobs[job_id]  # It now says CANCELLED without asking, even if it had finished.

    def _likeliest_first(self, instance: str | None) -> Iterator[str]:
        """All instances, since Runtime may send a session's job to another than its backend's."""
        first = instance or self.service.active_instance()
        yield first
        yield from (other for other in self._instances() if other != first)

    def _instances(self) -> list[str]:
        return [instance["crn"] for instance in self.service.instances()]

    def _job(self, job_id: str) -> ibm.RuntimeJobV2:
        if job_id not in self._jobs:
            self._jobs[job_id] = self.service.job(job_id)
        return self._jobs[job_id]

    def _look_up(self, job_id: str, tag: str, instance: str | None) -> ibm.RuntimeJobV2 | None:
        with contextlib.suppress(ibm.RuntimeJobNotFound):
            return self._job(job_id)
        if not self.holds(instance):
            return None
        self.find(tag, instance)  # By id, a service searches only the instances that it has listed.
        with contextlib.suppress(ibm.RuntimeJobNotFound):
            return self._job(job_id)
        return None
