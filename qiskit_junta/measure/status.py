"""How a run is going."""

from collections import Counter
from dataclasses import dataclass, field

# A run is in the first of these states that any of its chunks is in.
_STATES = ("running", "queued", "failed", "cancelled", "unsent", "done")


class RunError(RuntimeError):
    """A run could not go on. The message says why, and how to resume it."""


@dataclass(frozen=True)
class RunStatus:
    """The progress of a run.

    Attributes:
        chunks: Each chunk's state: unsent, queued, running, done, failed or cancelled.
        shots_done: The shots asked of the chunks that are done, calibration apart.
        shots: The shots asked of all chunks.
        errors: A line for each job that gave no result.
        state: The whole run's state. It is ``"done"`` only if every chunk is.

    >>> print(RunStatus(("done", "queued"), 500, 1000, ()))
    The run is queued: 500 of 1,000 shots are in (chunks: 1 done, 1 queued).
    """

    chunks: tuple[str, ...]
    shots_done: int
    shots: int
    errors: tuple[str, ...]
    state: str = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "state", min(self.chunks, key=_STATES.index))

    def __str__(self) -> str:
        counts = ", ".join(f"{count} {state}" for state, count in Counter(self.chunks).items())
        state = {"failed": "has failed", "unsent": "is not all sent"}.get(self.state)
        summary = (
            f"The run {state or 'is ' + self.state}: {self.shots_done:,} of {self.shots:,} shots "
            f"are in (chunks: {counts})."
        )
        return "\n".join([summary, *self.errors[:5]])
