"""How a run is going."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from ..data.origin import MOCK

# A run is in the first of these states that any of its chunks is in. Each has its wording.
_STATES = {
    "running": "is running",
    "queued": "is queued",
    "not found": "was not found with this account",
    "unknown": "has a job in an unknown state",
    "failed": "has failed",
    "cancelled": "is cancelled",
    "unconfirmed": "may not be all sent",
    "unsent": "is not all sent",
    "damaged": "has a damaged chunk",
    "done": "is done",
}
_LINES = 5  # of errors, and of jobs, that a status prints


class RunError(RuntimeError):
    """A run could not go on. The message says why, and how to resume it."""


class ChunkState(NamedTuple):
    """One chunk's state and, if it needs one, the reason."""

    state: str
    reason: str | None = None


@dataclass(frozen=True)
class Job:
    """A job that was sent to IBM, and the QPU time billed for it, once the service has said."""

    chunk: int
    id: str
    qpu_seconds: float | None


@dataclass(frozen=True)
class RunStatus:
    """The progress of a run.

    Attributes:
        chunks: Each chunk's state: unsent, unconfirmed, queued, running, done, failed, cancelled,
            not found, unknown or damaged.
        shots_done: The shots asked of the chunks that are done, calibration apart.
        shots: The shots asked of all chunks.
        errors: A line for each job that gave no result.
        jobs: Every IBM job ever sent for the run, each with ``chunk``, ``id`` and ``qpu_seconds``.
        mock: Whether the device is one of IBM's mocks, which return random bits.
        state: The whole run's state. It is ``"done"`` only if every chunk is.
        qpu_seconds: The QPU time that IBM has billed for the jobs so far.

    >>> print(RunStatus(("done", "queued"), 500, 1000, ()))
    The run is queued: 500 of 1,000 shots are in (chunks: 1 done, 1 queued).
    """

    chunks: tuple[str, ...]
    shots_done: int
    shots: int
    errors: tuple[str, ...]
    jobs: tuple[Job, ...] = ()
    mock: bool = False
    state: str = field(init=False)
    qpu_seconds: float = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "state", min(self.chunks, key=list(_STATES).index))
        object.__setattr__(self, "qpu_seconds", sum(job.qpu_seconds or 0.0 for job in self.jobs))

    def __str__(self) -> str:
        counts = ", ".join(f"{count} {state}" for state, count in Counter(self.chunks).items())
        lines = [
            f"The run {_STATES[self.state]}: {self.shots_done:,} of {self.shots:,} shots are in "
            f"(chunks: {counts})."
        ]
        if self.mock:
            lines.append(MOCK)
        if self.jobs:
            lines.append(self._usage())
        return "\n".join([*lines, *self.errors[:_LINES]])

    def _usage(self) -> str:
        ids = ", ".join(job.id for job in self.jobs[:_LINES])
        if len(self.jobs) > _LINES:
            ids += f" and {len(self.jobs) - _LINES} more"
        billed = sum(job.qpu_seconds is not None for job in self.jobs)
        return (
            f"Jobs: {ids}. IBM has reported {self.qpu_seconds:,.0f} s of QPU time, "
            f"for {billed} of {len(self.jobs)}."
        )
