"""A submitted experiment: following it, collecting it and picking it up after a crash.

A chunk is done once its result file exists. Before a job is sent, its attempt number is on disk and
in the job's tag, so a crash at any point leaves a job that is either unsent or can be found.
"""

import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Generic

from qiskit.circuit import QuantumCircuit
from qiskit.exceptions import QiskitError
from qiskit.primitives import BaseSamplerV2

from ..common.atomic import PathLike
from ..common.parallel import progress_bar
from ..data.record import R
from .devices import resolve
from .devices.base import Device
from .folder import Folder
from .status import RunError, RunStatus
from .template import read_bits

_PENDING = ("queued", "running")


class Run(Generic[R]):
    """An experiment in a folder. Get one from ``submit_state`` and its like, or from ``Run.open``.

    >>> from qiskit_junta import submit_state
    >>> folder = getfixture("tmp_path")
    >>> _ = submit_state(QuantumCircuit(2), 100, run_dir=folder)
    >>> Run.open(folder).result()
    <Shadow: 100 shots; qubits 0, 1>
    """

    def __init__(self, folder: Folder, backend: Any = None, service: Any = None) -> None:
        self._folder, self._backend, self._service = folder, backend, service
        self._header, self._schedule = folder.manifest()
        self._chunks = range(len(self._schedule.chunks))

    @classmethod
    def open(cls, run_dir: PathLike, *, backend: Any = None, service: Any = None) -> "Run":
        """Pick up a run from its folder. A run that is all collected needs no backend or account.

        Args:
            run_dir: The folder.
            backend: Where unsent chunks go, such as a new ``Batch``. Needed only if the run used a
                simulator or sampler of your own, which a folder cannot hold.
            service: A ``QiskitRuntimeService``, if not the one of Qiskit's saved account.
        """
        return cls(Folder(run_dir), backend, service)

    @classmethod
    def start(cls, folder: Folder, device: Device, circuits: list[QuantumCircuit] | None) -> "Run":
        """Send a folder's unsent chunks, with a device and perhaps circuits already at hand."""
        run = cls(folder)
        run._device, run._circuits = device, circuits or folder.circuits()
        run._send_unsent()
        return run

    @property
    def run_dir(self) -> Path | None:
        """The run's folder."""
        return self._folder.path

    def status(self) -> RunStatus:
        """Ask after every job and store the results that have arrived. Submits nothing."""
        return self._status({index: self._poll(index) for index in self._chunks})

    def result(self, *, timeout: float | None = None, partial: bool = False) -> R:
        """Submit any chunk that was never sent, wait for all, and return the record.

        Args:
            timeout: Seconds after which to stop waiting and raise ``TimeoutError``. Jobs go on.
            partial: Neither submit nor wait: return the shots that have finished.

        Raises:
            RunError: If a chunk failed or was cancelled, or the disk or the service failed.
        """
        if partial:
            status = self.status()
        else:
            deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
            self._send_unsent()
            status = self._wait(deadline)
        if not (status.shots_done if partial else status.state == "done"):
            raise RunError(f"{status}\n{self._advice(status)}")
        done = [index for index in self._chunks if status.chunks[index] == "done"]
        calibration = {i for i, chunk in enumerate(self._schedule.chunks) if chunk.calibration}
        if not calibration <= set(done):  # Only the whole of it is balanced.
            done = [index for index in done if index not in calibration]
            warnings.warn("The calibration has not finished, so the record has none.", stacklevel=2)
        folder, measured = self._folder, self._schedule.num_measured
        return self._schedule.record(
            (i, folder.settings(i), folder.bits(i, measured)) for i in done
        )

    def cancel(self) -> RunStatus:
        """Cancel every chunk that has not finished. Finished ones are kept."""
        for index in reversed(self._chunks):  # Last first, lest each start as the one before stops.
            with self._step():
                state, _ = self._poll(index)
                job = self._folder.job(index)
                if state in _PENDING:
                    self._device.cancel(job["id"])
                elif state == "unsent":
                    self._folder.set_job(index, **job, cancelled=True)
        return self.status()

    def resubmit(self) -> RunStatus:
        """Send failed, cancelled and unsent chunks again, with the same settings. This costs."""
        for index in self._chunks:
            with self._step():
                if self._poll(index)[0] in ("failed", "cancelled"):
                    self._folder.set_job(index, attempt=self._folder.job(index)["attempt"] + 1)
        self._send_unsent()
        return self.status()

    def __repr__(self) -> str:
        return f"<Run: {self._schedule.kind} on {self._header['device']} in {self.run_dir}>"

    @cached_property
    def _device(self) -> Any:
        header = self._header
        if self._backend is None and header["alias"] is None:
            raise ValueError(
                f"The run in {self.run_dir} has unfinished chunks for {header['device']}, which a "
                "folder cannot hold. Pass it as backend=, or repeat the call that began the run."
            )
        backend = header["alias"] if self._backend is None else self._backend
        options = None if isinstance(backend, BaseSamplerV2) else header["options"] or None
        device = resolve(backend, options, self._service)
        if (device.identity(), device.queued) != (header["device"], header["queued"]):
            raise ValueError(
                f"The run in {self.run_dir} is on {header['device']}, not {device.identity()}."
            )
        return device

    @cached_property
    def _circuits(self) -> list[QuantumCircuit]:
        return self._folder.circuits()

    @contextmanager
    def _step(self) -> Iterator[None]:
        """Keep other processes out, and turn trouble with the disk or the service into advice."""
        try:
            with self._folder.lock:
                yield
        except (OSError, QiskitError) as error:
            raise RunError(
                f"The run stopped: {getattr(error, 'message', error)}\nNothing finished is lost. "
                f"Once that is mended, resume with Run.open({str(self.run_dir)!r}).result()."
            ) from error

    def _tags(self, index: int, attempt: int) -> list[str]:
        return [f"qj-{self._header['id']}", f"qj-{self._header['id']}-{index}-{attempt}"]

    def _poll(self, index: int) -> tuple[str, str | None]:
        """A chunk's state and, if it failed, why. A result that has arrived is stored."""
        folder = self._folder
        if folder.has_bits(index):
            return "done", None
        with self._step():
            if folder.has_bits(index):  # Another process has just stored it.
                return "done", None
            job = folder.job(index)
            tag = self._tags(index, job["attempt"])[-1]
            if job.get("sent") and "id" not in job and (found := self._device.find(tag)):
                folder.set_job(index, **(job := {"attempt": job["attempt"], "id": found}))
            if "id" not in job:
                return ("cancelled" if job.get("cancelled") else "unsent"), None
            state, outcome = self._device.fetch(job["id"], tag)
            if state != "done":
                return state, outcome
            settings = folder.settings(index)
            try:
                bits = read_bits(outcome, settings)
            except ValueError as error:
                return "failed", f"job {job['id']} gave a wrong result ({error})"
            folder.set_bits(index, bits)
            return "done", None

    def _send_unsent(self) -> None:
        folder, chunks, local = self._folder, self._schedule.chunks, not self._header["queued"]
        with progress_bar(len(chunks), "Running" if local else "Submitting", "job") as bar:
            for index, chunk in enumerate(chunks):
                bar.update()
                if folder.has_bits(index):
                    continue
                with self._step():
                    if "id" in (job := folder.job(index)) or self._poll(index)[0] != "unsent":
                        continue
                    work = self._circuits[chunk.calibration], folder.settings(index), chunk.shots
                    if local:
                        rng = self._schedule.outcome_rng(index)
                        folder.set_bits(index, self._device.run(*work, rng))
                        continue
                    attempt = job["attempt"]
                    folder.set_job(index, attempt=attempt, sent=True)
                    job_id = self._device.submit(*work, self._tags(index, attempt))
                    folder.set_job(index, attempt=attempt, id=job_id)

    def _wait(self, deadline: float) -> RunStatus:
        states = {index: self._poll(index) for index in self._chunks}
        pause = 0.1
        with progress_bar(len(states), "Waiting for jobs", "job") as bar:
            while pending := [index for index, (state, _) in states.items() if state in _PENDING]:
                bar.update(len(states) - len(pending) - bar.n)
                if (left := deadline - time.monotonic()) <= 0:
                    status = self._status(states)
                    raise TimeoutError(f"Stopped waiting. {status}\n{self._advice(status)}")
                time.sleep(min(pause := min(2 * pause, 20), left))
                states.update({index: self._poll(index) for index in pending})
        return self._status(states)

    def _status(self, states: dict[int, tuple[str, str | None]]) -> RunStatus:
        shots = [0 if c.calibration else c.settings * c.shots for c in self._schedule.chunks]
        return RunStatus(
            chunks=tuple(state for state, _ in states.values()),
            shots_done=sum(shots[index] for index, (state, _) in states.items() if state == "done"),
            shots=sum(shots),
            errors=tuple(f"Chunk {index}: {why}." for index, (_, why) in states.items() if why),
        )

    def _advice(self, status: RunStatus) -> str:
        advice = f"With run = Run.open({str(self.run_dir)!r}), "
        if status.state in ("failed", "cancelled"):
            advice += "run.resubmit() sends the missing chunks again"
        else:
            advice += "run.result() carries on"
        return advice + ", and run.result(partial=True) gives the finished shots."


class FinishedRun(Run):
    """A simulation that ran to its end in memory, without a folder."""

    def __init__(self, record: Any, chunks: int) -> None:
        self._record = record
        self._done = RunStatus(("done",) * chunks, len(record), len(record), ())

    @property
    def run_dir(self) -> None:
        return None

    def result(self, *, timeout: float | None = None, partial: bool = False) -> Any:
        return self._record

    def status(self) -> RunStatus:
        return self._done

    cancel = resubmit = status

    def __repr__(self) -> str:
        return f"<Run: finished, with {self._record}>"
