"""Each chunk's way from unsent to done, such that no job is lost or paid for twice.

A chunk is done once its result is stored. Before a job is sent, its attempt and its instance are on
disk, and the attempt is in the job's tag. So a crash at any point leaves a job that either was
never created or can be found. A new attempt is added after the earlier ones, whose ids stay.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, cast

from qiskit.exceptions import QiskitError

from ..common.parallel import progress_bar
from .connection import Connection
from .folder import Attempt, Damaged, Folder
from .status import ChunkState, Job, RunError
from .template import read_bits

if TYPE_CHECKING:
    from .devices.runtime import RuntimeDevice

_DONE, _UNSENT = ChunkState("done"), ChunkState("unsent")


class Ledger:
    """The chunks of one folder. Several processes may each have a ledger of it."""

    def __init__(self, folder: Folder, connection: Connection) -> None:
        self._folder, self._connection, self._manifest = folder, connection, folder.manifest
        self._verified: set[int] = set()

    def poll(self, index: int, *, search: bool = False) -> ChunkState:
        """A chunk's state. A result that has arrived is stored.

        With ``search``, a job is looked for even if the folder says that none was sent.
        """
        if self._is_done(index):
            return _DONE
        with self._step():
            if self._is_done(index):  # Another process has just stored it.
                return _DONE
            try:
                self._folder.settings(index)
            except Damaged as error:
                return ChunkState("damaged", str(error))
            if self._manifest.queued:
                return self._poll_service(index, search)
            if self._folder.has_bits(index) and not self._manifest.simulator:
                return ChunkState("failed", "its stored result is damaged")
            return ChunkState("cancelled") if self.current(index).cancelled else _UNSENT

    def current(self, index: int) -> Attempt:
        """The chunk's latest attempt."""
        return self._attempts(index)[-1]

    def _send(self, index: int, seen: Attempt) -> None:
        """Run or submit a chunk, unless another process has done so since ``seen``."""
        with self._step():
            if self._is_done(index) or self.current(index) != seen:
                return
            self._check_writable()
            schedule, device = self._manifest.schedule, self._connection.device
            chunk, settings = schedule.chunks[index], self._folder.settings(index)
            program = self._connection.programs[schedule.program_of(chunk)]
            device = device.for_calibration() if chunk.calibration else device
            if not device.queued:
                bits = device.run(program, settings, chunk.shots, schedule.outcome_rng(index))
                self._folder.set_bits(index, bits)
                self._verified.add(index)
                return
            queue = cast("RuntimeDevice", device)
            sending = replace(seen, sent=seen.sent + 1, instance=queue.opened_with["instance"])
            self._update(index, sending)
            job = queue.submit(program, settings, chunk.shots, self._tags(index, seen.attempt))
            self._update(index, replace(sending, id=self._connection.account.adopt(job)))

    def send_all(self, seen: dict[int, Attempt]) -> None:
        """Run or submit chunks, each given with its attempt as it was last seen."""
        doing = "Submitting" if self._manifest.queued else "Running"
        with progress_bar(len(seen), doing, "job") as bar:
            for index, attempt in seen.items():
                self._send(index, attempt)
                bar.update()

    def cancel(self, index: int) -> None:
        with self._step():
            self._check_writable()
            state = self.poll(index).state
            if state in ("unsent", "unconfirmed"):
                self._update(index, replace(self.current(index), cancelled=True))
            elif state in ("queued", "running", "unknown"):
                self._connection.account.cancel(str(self.current(index).id))

    def renew(self, index: int, states: tuple[str, ...]) -> None:
        """If the chunk is in one of these states, let it be sent again."""
        with self._step():
            self._check_writable()
            state = self.poll(index).state
            if state not in states:
                return
            attempts = self._attempts(index)
            current = attempts[-1]
            if current.id is None and state != "not found":  # Its job may yet turn up.
                self._update(index, replace(current, cancelled=False))
            else:
                self._folder.set_attempts(index, [*attempts, Attempt(current.attempt + 1)])
            if self._folder.has_bits(index):
                self._folder.set_aside_bits(index)

    def jobs(self, index: int, *, finished: bool) -> list[Job]:
        """The chunk's jobs. Usage that is due is asked for, if an account is at hand."""
        try:
            attempts = self._folder.attempts(index)
        except Damaged:
            return []
        over = attempts if finished else attempts[:-1]
        due = [attempt.id for attempt in over if attempt.id and attempt.qpu_seconds is None]
        if due and self._connection.is_online:
            with suppress(RunError):  # Usage is not worth a result.
                attempts = self._note_usage(index, due)
        return [Job(index, a.id, a.qpu_seconds) for a in attempts if a.id]

    def _note_usage(self, index: int, due: list[str]) -> list[Attempt]:
        with self._step():
            usage: dict[str | None, float | None]
            usage = {job_id: self._connection.account.usage(job_id) for job_id in due}
            attempts = self._folder.attempts(index)
            noted = [replace(a, qpu_seconds=usage.get(a.id, a.qpu_seconds)) for a in attempts]
            if noted != attempts:
                self._folder.set_attempts(index, noted)
        return noted

    def _is_done(self, index: int) -> bool:
        if not self._folder.has_bits(index):
            return False
        if index not in self._verified:
            try:
                self._folder.settings(index)
                self._folder.bits(index)
            except Damaged:
                return False
            self._verified.add(index)
        return True

    def _poll_service(self, index: int, search: bool) -> ChunkState:
        current = self.current(index)
        if current.id is None and not (current.sent or search):
            return ChunkState("cancelled") if current.cancelled else _UNSENT
        account, instance = self._connection.account, current.instance or self._instance
        tag = self._tags(index, current.attempt)[-1]
        if current.id is None:
            if not account.holds(instance):
                missing = ChunkState("not found", "its instance was not found with this account")
                return missing if current.sent else self._poll_service(index, False)
            job_id = account.find(tag, instance)
            if job_id is None:
                unsent = "unconfirmed" if current.sent else "unsent"
                return ChunkState("cancelled" if current.cancelled else unsent)
            if current.cancelled:
                account.cancel(job_id)
            current = replace(current, id=job_id, cancelled=False)
            self._update(index, current)
        if self._folder.read_only and self._is_private:
            return ChunkState("unknown", "its private result would be lost in a read-only folder")
        state, result = account.fetch(str(current.id), tag, instance)
        if result is not None:
            try:
                bits = read_bits(result, self._folder.settings(index))
            except ValueError as error:
                return ChunkState("failed", f"job {current.id} gave a wrong result ({error})")
            self._folder.set_bits(index, bits)
        return state

    def _attempts(self, index: int) -> list[Attempt]:
        """The stored attempts or, if their file is damaged, those that the service lists."""
        with suppress(Damaged):
            return self._folder.attempts(index)
        if not self._manifest.queued:
            return [Attempt()]
        account, found = self._connection.account, list[Attempt]()
        while account.holds(self._instance):
            job_id = account.find(self._tags(index, len(found))[-1], self._instance)
            if job_id is None:
                break
            found.append(Attempt(len(found), sent=1, instance=self._instance, id=job_id))
        if found:
            self._folder.set_attempts(index, found)
        return found or [Attempt(sent=1)]

    def _update(self, index: int, current: Attempt) -> None:
        earlier = [each for each in self._attempts(index) if each.attempt < current.attempt]
        self._folder.set_attempts(index, [*earlier, current])

    @property
    def _instance(self) -> str | None:
        return self._manifest.opened_with.get("instance")

    @property
    def _is_private(self) -> bool:
        """Whether IBM hands over each result only once."""
        return (self._manifest.options or {}).get("environment", {}).get("private", False)

    def _tags(self, index: int, attempt: int) -> list[str]:
        return [f"qj-{self._manifest.id}", f"qj-{self._manifest.id}-{index}-{attempt}"]

    def _check_writable(self) -> None:
        if self._folder.read_only:
            raise RunError(
                f"{self._folder.path} is read-only, so nothing can be sent or cancelled. "
                "status() and result(partial=True) still work."
            )

    @contextmanager
    def _step(self) -> Iterator[None]:
        """Keep other processes out, and turn trouble with the disk or the service into advice."""
        try:
            with self._folder.lock:
                yield
        except (OSError, QiskitError) as error:
            raise RunError(
                f"The run stopped: {getattr(error, 'message', error)}\nNothing finished is lost. "
                f"Once that is mended, resume with Run.open({str(self._folder.path)!r}).result()."
            ) from error
