"""Whether a fit can be trusted, and the part of a summary that says so."""

from dataclasses import dataclass

import numpy as np

from ...common.display import Rows, counted
from ...data.labels import brief
from ...data.record import Record
from ...io.results import Stored
from ...tally.readout import readout
from .held_out import HeldOutCheck

LEAST_KEPT = 0.5
"""Below this part of the ideal signal, a model no longer describes a qubit."""


@dataclass(frozen=True)
class Verdict(Stored):
    """How well a model explains its records.

    Attributes:
        check: The test on held-out shots.
        qubits: The measured qubits.
        kept: For each, the part of the noiseless model's signal that the records show, at worst.
        shots: In all records.
        notes: Summary rows on where the records came from, and on any that drifted.
    """

    check: HeldOutCheck
    qubits: tuple[int, ...]
    kept: tuple[float, ...]
    shots: int
    notes: tuple[tuple[str, str], ...]

    stored_fields = ("check", "qubits", "kept", "shots", "notes")

    @property
    def faint_qubits(self) -> tuple[int, ...]:
        """The qubits that keep less than half of the signal, ascending."""
        pairs = zip(self.qubits, self.kept, strict=True)
        return tuple(sorted(qubit for qubit, kept in pairs if kept < LEAST_KEPT))

    @property
    def passed(self) -> bool:
        """Whether the check passed, and no qubit is faint."""
        return self.check.passed and not self.faint_qubits

    def failure(self) -> str:
        """What is wrong, as the end of a sentence about the model."""
        if self.faint_qubits:
            return f"finds less than half of its signal on qubits {brief(self.faint_qubits)}"
        return f"misses the held-out shots, most on qubits {brief(self.check.qubits)}"

    def rows(self) -> Rows:
        """The last rows of a summary."""
        kept, worst = np.clip(self.kept, 0, 1), int(np.argmin(self.kept))
        signal = f"{kept.mean():.1%} of the noiseless model's; least on qubit {self.qubits[worst]}"
        test = f"p = {self.check.p_value:.2g} on {counted(self.check.shots, 'held-out shot')}"
        return [
            ("Signal", f"{signal}: {kept[worst]:.1%}"),
            ("Check", f"{test}; it fails below {self.check.delta:g}"),
            *self.notes,
            ("Data", counted(self.shots, "shot")),
        ]


def without_dead(record: Record) -> Record:
    """The record's columns that show a signal."""
    live = readout(record).live
    if len(live) == record.num_inputs:
        raise ValueError("There is nothing to fit: the calibration shows no signal on any qubit.")
    return record if len(live) == record.num_qubits else record.select_columns(live)
