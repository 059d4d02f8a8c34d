"""A submitted experiment: following it, collecting it and picking it up after a crash."""

import math
import sys
import time
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Generic, cast

from ..common.atomic import PathLike
from ..common.parallel import progress_bar
from ..data.record import R
from .connection import Connection
from .folder import Attempt, Folder
from .ledger import Ledger
from .options import Backend
from .status import ChunkState, RunError, RunStatus

if TYPE_CHECKING:
    from qiskit_ibm_runtime import QiskitRuntimeService

_PENDING = ("queued", "running")
_FIRST_PAUSE, _LONGEST_PAUSE = 0.2, 20  # seconds between polls, doubling
# A new job can be missing from the service's lists for a while. One whose reply was lost is sent
# again only if it is still missing after each of these pauses: two minutes in all.
_LISTING_PAUSES = (1, 2, 4, 8, 15, 15, 15, 15, 15, 15, 15)


class Run(Generic[R]):
    """An experiment in a folder. Get one from ``submit_state`` and its like, or from ``Run.open``.

    >>> from qiskit import QuantumCircuit
    >>> from qiskit_junta import submit_state
    >>> folder = getfixture("tmp_path")
    >>> _ = submit_state(QuantumCircuit(2), 100, run_dir=folder)
    >>> Run.open(folder).result()
    <Shadow: 100 shots; qubits 0, 1>
    """

    def __init__(self, folder: Folder, connection: Connection) -> None:
        self._folder, self._ledger = folder, Ledger(folder, connection)
        self._schedule = folder.manifest.schedule
        self._chunks = range(len(self._schedule.chunks))

    @classmethod
    def open(
        cls,
        run_dir: PathLike,
        *,
        backend: Backend = None,
        service: "QiskitRuntimeService | None" = None,
    ) -> "Run":
        """Pick up a run from its folder. A run that is all collected needs no backend or account.

        Args:
            run_dir: The folder.
            backend: Where unsent chunks go, such as a new ``Batch``. Needed only if the run used a
                simulator or sampler of your own, which a folder cannot hold.
            service: A ``QiskitRuntimeService``, if not the one of Qiskit's saved account.
        """
        folder = Folder(run_dir)
        return cls(folder, Connection(folder, backend, service))

    @classmethod
    def _start(cls, folder: Folder, connection: Connection, *, resumed: bool) -> "Run":
        """Send a folder's unsent chunks. In a new folder, none needs looking for."""
        run = cls(folder, connection)
        if resumed:
            run._send_unsent()
        else:
            run._ledger.send_all(dict.fromkeys(run._chunks, Attempt()))
        return run

    @property
    def run_dir(self) -> Path | None:
        """The run's folder."""
        return self._folder.path

    def status(self) -> RunStatus:
        """Ask after every job and store the results that have arrived. Submits nothing."""
        return self._status([self._ledger.poll(index) for index in self._chunks])

    def result(self, *, timeout: float | None = None, partial: bool = False) -> R:
        """Submit any chunk that was never sent, wait for all, and return the record.

        Args:
            timeout: Seconds after which to stop waiting and raise ``TimeoutError``. Jobs go on.
            partial: Neither submit nor wait: return the shots that have finished.

        Raises:
            RunError: If a chunk gave no result, or the disk or the service failed.
        """
        if partial:
            status = self.status()
        else:
            deadline = time.monotonic() + (math.inf if timeout is None else timeout)
            self._send_unsent(deadline)
            status = self._wait(deadline)
        if not (status.shots_done if partial else status.state == "done"):
            raise RunError(f"{status}\n{self._advice(status)}")
        done = {index for index in self._chunks if status.chunks[index] == "done"}
        rounds = self._schedule.calibration_rounds()
        unfinished = [chunks for chunks in rounds if not done.issuperset(chunks)]
        if unfinished:  # Only the whole of a round is balanced, so the rest is left out.
            has = "none" if unfinished == rounds else "only some of its rounds"
            warnings.warn(
                f"The calibration has not finished, so the record has {has}.", stacklevel=2
            )
        stored = ((i, self._folder.settings(i), self._folder.bits(i)) for i in sorted(done))
        return cast(R, self._schedule.record(stored))

    def cancel(self) -> RunStatus:
        """Cancel every chunk that has not finished. Finished ones are kept."""
        for index in reversed(self._chunks):  # Last first, lest each start as the one before stops.
            self._ledger.cancel(index)
        return self.status()

    def resubmit(self, *, not_found: bool = False) -> RunStatus:
        """Send failed, cancelled and unsent chunks again, with the same settings. This costs.

        Args:
            not_found: Also send chunks whose jobs this account cannot find. If they are with
                another account and were not deleted, they are then paid for twice.
        """
        states = ("failed", "cancelled", "not found") if not_found else ("failed", "cancelled")
        for index in self._chunks:
            self._ledger.renew(index, states)
        self._send_unsent()
        return self.status()

    def __repr__(self) -> str:
        mock = " (a mock device)" if self._schedule.provenance.get("mock") else ""
        device = self._folder.manifest.device
        return f"<Run: {self._schedule.kind} on {device}{mock} in {self.run_dir}>"

    def _send_unsent(self, deadline: float = math.inf) -> None:
        """Send what is certain not to have reached the service."""
        states = [self._ledger.poll(index, search=True).state for index in self._chunks]
        if "not found" in states:  # The wrong account must not get the rest of the run.
            return
        waiting = [index for index in self._chunks if states[index] in ("unsent", "unconfirmed")]
        seen = {index: self._ledger.current(index) for index in waiting}
        if "unconfirmed" in states:
            self._await_listing([i for i in waiting if states[i] == "unconfirmed"], deadline)
        unsent = {index: attempt for index, attempt in seen.items() if attempt.id is None}
        self._ledger.send_all(unsent)

    def _await_listing(self, unconfirmed: list[int], deadline: float) -> None:
        print(
            f"A job may have reached IBM unconfirmed. Looking for it for {sum(_LISTING_PAUSES)} s "
            "before sending it again.",
            file=sys.stderr,
        )
        for pause in _LISTING_PAUSES:
            self._sleep(pause, deadline)
            unconfirmed = [i for i in unconfirmed if self._ledger.poll(i).state == "unconfirmed"]
            if not unconfirmed:
                return

    def _wait(self, deadline: float) -> RunStatus:
        states, pause = [self._ledger.poll(index) for index in self._chunks], _FIRST_PAUSE
        pending = [index for index in self._chunks if states[index].state in _PENDING]
        with progress_bar(len(pending), "Waiting for jobs", "job") as bar:
            while pending:
                self._sleep(pause, deadline)
                pause = min(2 * pause, _LONGEST_PAUSE)
                for index in pending:
                    states[index] = self._ledger.poll(index)
                    bar.update(states[index].state not in _PENDING)
                pending = [index for index in pending if states[index].state in _PENDING]
        return self._status(states)

    def _sleep(self, seconds: float, deadline: float) -> None:
        left = deadline - time.monotonic()
        if left <= 0:
            status = self.status()
            raise TimeoutError(f"Stopped waiting. {status}\n{self._advice(status)}")
        time.sleep(min(seconds, left))

    def _status(self, states: list[ChunkState]) -> RunStatus:
        shots = [0 if c.calibration else c.settings * c.shots for c in self._schedule.chunks]
        errors, jobs = [], []
        for index, (state, reason) in enumerate(states):
            jobs += self._ledger.jobs(index, finished=state in ("done", "failed", "cancelled"))
            if reason:
                errors.append(f"Chunk {index}: {reason}.")
        return RunStatus(
            chunks=tuple(each.state for each in states),
            shots_done=sum(shots[index] for index in self._chunks if states[index].state == "done"),
            shots=sum(shots),
            errors=tuple(errors),
            jobs=tuple(jobs),
            mock=self._schedule.provenance.get("mock", False),
        )

    def _advice(self, status: RunStatus) -> str:
        opening = f"With run = Run.open({str(self.run_dir)!r}), "
        partial = "run.result(partial=True) gives the finished shots."
        if "not found" in status.chunks:
            return (
                "Nothing was sent. Open the run with the account that began it: "
                f"Run.open({str(self.run_dir)!r}, service=...)."
            )
        if status.state == "damaged":
            return opening + partial
        if status.state in ("failed", "cancelled"):
            return f"{opening}run.resubmit() sends the missing chunks again, and {partial}"
        return f"{opening}run.result() carries on, and {partial}"


class FinishedRun(Run[R]):
    """A simulation that ran to its end in memory, without a folder."""

    def __init__(self, record: R, chunks: int) -> None:
        self._record = record
        self._done = RunStatus(("done",) * chunks, len(record), len(record), ())

    @property
    def run_dir(self) -> None:
        return None

    def result(self, *, timeout: float | None = None, partial: bool = False) -> R:
        return self._record

    def status(self) -> RunStatus:
        return self._done

    def cancel(self) -> RunStatus:
        return self._done

    def resubmit(self, *, not_found: bool = False) -> RunStatus:
        return self._done

    def __repr__(self) -> str:
        return f"<Run: finished, with {self._record}>"
