"""How a record's provenance follows it when columns or shots are picked, or records are added."""

from collections.abc import Sequence
from typing import Any

Provenance = dict[str, Any]


def provenance_of_columns(provenance: Provenance, columns: Sequence[int], width: int) -> Provenance:
    """The provenance of some of a record's ``width`` columns."""
    chosen = dict(provenance)
    physical = provenance.get("physical_qubits")
    if physical:
        copies = range(0, len(physical) - width + 1, width)  # Bell pairs list one, then the other.
        chosen["physical_qubits"] = [physical[copy + c] for copy in copies for c in columns]
    if "parts" in provenance:
        chosen["parts"] = [
            provenance_of_columns(part, columns, width) for part in provenance["parts"]
        ]
    return chosen


def provenance_of_picked(provenance: Provenance) -> Provenance:
    """The provenance of shots that a mask or a list picked, perhaps for their bases.

    They need no longer be a fair draw from the plan.
    """
    return {key: value for key, value in provenance.items() if key != "plan"}


def provenance_of_sum(first: Provenance, second: Provenance) -> Provenance:
    """What two records have in common, and under ``parts`` the provenance of each run."""
    if first == second:
        return first
    parts = [*first.get("parts", [first]), *second.get("parts", [second])]
    _check_same_qubits(parts)
    common = {key: value for key, value in first.items() if second.get(key) == value}
    return {**common, "parts": parts}


def _check_same_qubits(parts: list[Provenance]) -> None:
    placed = [part for part in parts if part.get("physical_qubits")]
    for part in placed[1:]:
        for key in ("physical_qubits", "backend"):
            if key in part and placed[0].get(key, part[key]) != part[key]:
                raise ValueError(
                    f"Cannot add records from different physical qubits: one has {key} "
                    f"{placed[0][key]}, and the other {part[key]}. Give both the same layout. "
                    "To average them all the same, add a.with_provenance({}) and b in Python."
                )


def share_a_seed(first: Provenance, second: Provenance) -> bool:
    """Whether two records hold runs with the same seed, and so with the same random numbers."""
    ours, theirs = (
        {run.get("seed") for run in each.get("parts", [each])} for each in (first, second)
    )
    return bool((ours & theirs) - {None})
