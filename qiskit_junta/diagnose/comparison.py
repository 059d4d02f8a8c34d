"""The result of ``compare``, with its summary and its file."""

from typing import Self

from ..common.display import Rows, Summarised
from ..io.results import Fields, Saved
from ..learn.models.report import Report
from . import wording
from .findings import ComparisonFindings


class Comparison(ComparisonFindings, Summarised, Saved):
    """How a record differs from its reference. All of it is true, except with chance ``delta``.

    Attributes:
        support: The fewest qubits found that account for the difference, ascending. For a channel
            they are outputs.
        alternatives: Pairs of a qubit in ``support`` and another that would do as well.
        terms: The Paulis that differ, as record minus reference, the strongest evidence first.
        small_terms: Those that are confidently below ``min_effect``.
        resolution: A difference of this size in any one-qubit term has an even chance to show.
        rotations: For a channel with a circuit: the coherent errors, the largest first. Between
            two records, their changes.
        pulse_errors: Those of them that the one-qubit pulses around the circuit would explain.
        gates: Likewise: each last gate's or other qubit's infidelity, or its change, the worst
            first.
        unresolved: Likewise: outputs whose coherent error is too large or too wide for angles.
        angle_resolution: Likewise: the angle at which a typical rotation on a pair has an even
            chance to show; pi if none would. Otherwise ``None``.
        open_outputs: Likewise: outputs that also depend on qubits that are no inputs. They are in
            ``terms`` and ``support``, but have no rotations or infidelity.
        num_untested: How many of the circuit's large terms had too few shots to show any fault.
        against: "circuit" or "record".
        noun: "state", "distribution" or "channel".
        calibrated: Whether the record's readout error was undone.
    """

    stored_fields = (
        "support",
        "alternatives",
        "terms",
        "small_terms",
        "resolution",
        "against",
        "noun",
        "calibrated",
        "rotations",
        "gates",
        "angle_resolution",
        "open_outputs",
        "pulse_errors",
        "unresolved",
        "num_untested",
    )

    def highlights(self) -> dict[str, object]:
        """Plain values for other programs."""
        return {
            "summary": wording.headline(self),
            "support": self.support,
            "rotations": [rotation.to_stored() for rotation in self.rotations],
            "pulse_errors": [rotation.to_stored() for rotation in self.pulse_errors],
            "unresolved": self.unresolved,
            "gates": [gate.to_stored() for gate in self.gates],
            "terms": self.terms[:100].to_sparse_list(),
        }

    def summary(self) -> tuple[str, Rows]:
        """The headline and the rows that ``repr`` and Jupyter show."""
        return wording.headline(self), wording.rows(self)

    def to_stored(self) -> Fields:
        return self._report.to_stored() | super().to_stored()

    @classmethod
    def from_stored(cls, fields: Fields) -> Self:
        # Files before version 3 lack these.
        added: Fields = {"pulse_errors": (), "unresolved": (), "num_untested": 0}
        own = {name: (added | fields)[name] for name in cls.stored_fields}
        return cls(Report.from_stored(fields), **own)
