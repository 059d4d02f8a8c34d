"""The calibration of a sum of records, in which every shot keeps that of its own run."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from ..io.archive import reporting_damage
from .calibration import Calibration


@dataclass(frozen=True, eq=False, repr=False)
class MergedCalibration:
    """The calibrations of the records that were added, and which shots each applies to.

    A Pauli's signal is then shrunk by an average of products, and not by any product of averages,
    so ``factors`` only describes single qubits.

    Attributes:
        parts: Two or more different calibrations, in the order of their first shots.
        part_of: Each shot's place in ``parts``.
    """

    parts: tuple[Calibration, ...]
    part_of: np.ndarray

    @property
    def num_qubits(self) -> int:
        """How many qubits it covers."""
        return self.parts[0].num_qubits

    @property
    def shares(self) -> np.ndarray:
        """Each part's fraction of the shots."""
        return np.bincount(self.part_of) / len(self.part_of)

    @property
    def factors(self) -> np.ndarray:
        """Each qubit's shrink factor, averaged over the shots."""
        return self.shares @ [part.factors for part in self.parts]

    @property
    def std_errors(self) -> np.ndarray:
        """Standard errors of ``factors``."""
        return np.sqrt(self.shares**2 @ [part.std_errors**2 for part in self.parts])

    @property
    def dead(self) -> np.ndarray:
        """Whether each qubit shows no signal in some part."""
        return np.any([part.dead for part in self.parts], axis=0)

    def select(self, places: Sequence[int]) -> "AnyCalibration":
        """The calibration of the qubits at these places."""
        return merge([part.select(places) for part in self.parts], self.part_of)

    def take(self, shots: np.ndarray) -> "AnyCalibration":
        """The calibration of these shots."""
        return merge(self.parts, self.part_of[shots])

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, MergedCalibration)
            and self.parts == other.parts
            and np.array_equal(self.part_of, other.part_of)
        )

    def __repr__(self) -> str:
        return f"<MergedCalibration: {len(self.parts)} parts; {self.num_qubits} qubits>"


AnyCalibration = Calibration | MergedCalibration


def merge(parts: Sequence[Calibration], part_of: np.ndarray) -> AnyCalibration:
    """The calibration of shots from these parts. Equal parts are one, and unused ones go."""
    used, first_shots = np.unique(part_of, return_index=True)
    places: dict[Calibration, int] = {}
    new_place = np.zeros(len(parts), np.int32)
    for old in used[first_shots.argsort()]:
        new_place[old] = places.setdefault(parts[old], len(places))
    if len(places) == 1:
        return parts[used[0]]
    part_of = new_place[part_of]
    part_of.flags.writeable = False
    return MergedCalibration(tuple(places), part_of)


def parts_of(calibration: AnyCalibration | None) -> tuple[Calibration, ...]:
    """The plain calibrations within: none, one or several."""
    if isinstance(calibration, MergedCalibration):
        return calibration.parts
    return () if calibration is None else (calibration,)


def with_parts(
    calibration: AnyCalibration, change: Callable[[Calibration], Calibration]
) -> AnyCalibration:
    """With each plain calibration changed."""
    if isinstance(calibration, MergedCalibration):
        return merge(list(map(change, calibration.parts)), calibration.part_of)
    return change(calibration)


def part_of(calibration: AnyCalibration | None, shots: int) -> np.ndarray:
    """Each shot's place in ``parts_of``, or 0 without a calibration."""
    if isinstance(calibration, MergedCalibration):
        return calibration.part_of
    return np.zeros(shots, np.int32)


def of_sum(
    first: AnyCalibration | None, first_shots: int, second: AnyCalibration | None, second_shots: int
) -> AnyCalibration | None:
    """The calibration of one record's shots followed by another's."""
    if first is None and second is None:
        return None
    if first is None or second is None:
        raise ValueError(
            "Cannot add a calibrated record to one without calibration: the sum would be neither "
            "corrected nor raw. Give the other its own with with_calibration; or, for uncorrected "
            "values, add their .raw forms."
        )
    later = part_of(second, second_shots) + len(parts_of(first))
    return merge(parts_of(first) + parts_of(second), np.append(part_of(first, first_shots), later))


def check_fits(calibration: object, shots: int, measured: int) -> None:
    """Refuse a calibration that is not for so many shots of so many measured qubits."""
    if not isinstance(calibration, AnyCalibration):
        raise ValueError(f"calibration must be a Calibration, not {type(calibration).__name__}.")
    for part in parts_of(calibration):
        if part.num_qubits != measured:
            raise ValueError(
                f"The calibration covers {part.num_qubits} qubits, but {measured} were measured."
            )
    if isinstance(calibration, MergedCalibration) and len(calibration.part_of) != shots:
        raise ValueError(
            f"The merged calibration covers {len(calibration.part_of):,} shots, not {shots:,}."
        )


def to_stored(calibration: AnyCalibration | None) -> tuple[list[dict[str, Any]], np.ndarray | None]:
    """Each part's fields for the native file, and each shot's part if there are several."""
    parts = [asdict(part) for part in parts_of(calibration)]
    return parts, calibration.part_of if isinstance(calibration, MergedCalibration) else None


def from_stored(stored: list[dict[str, Any]], places: np.ndarray | None) -> AnyCalibration | None:
    """The reverse of ``to_stored``."""
    with reporting_damage():
        parts = [Calibration(**fields) for fields in stored]
    if places is not None:
        return merge(parts, places)
    return parts[0] if parts else None
