"""The ``Result`` of a Qiskit backend's ``run``, as an object or from its ``to_dict``."""

from collections.abc import Mapping
from typing import Any

from ...common.checks import check_count
from ..archive import reporting_damage
from .counts import Source, read_counts, read_strings
from .options import Options
from .reading import Reading
from .strings import is_strings


def read_result_object(result: Any, options: Options) -> Reading:
    """Read anything that has ``get_counts``, which gives a list if there are several circuits."""
    options.allow("a backend's result", "pub", "form")
    counts = result.get_counts()
    circuits = counts if isinstance(counts, list) else [counts]
    return read_counts(options.pick("pub", circuits, "circuits"), options)


def read_result_dict(result: Mapping, options: Options) -> Reading:
    """Read one circuit's ``memory``, which keeps the order of the shots, or else its counts."""
    options.allow("a backend's result", "pub", "form")
    experiment = options.pick("pub", result["results"], "circuits")
    with reporting_damage():
        memory, counts = experiment["data"].get("memory"), experiment["data"].get("counts")
        width = (experiment.get("header") or {}).get("memory_slots")
        shots = experiment.get("shots")
    if experiment.get("success") is False:
        raise ValueError(f"The circuit's run failed, with the status {experiment.get('status')!r}.")
    source = Source(
        num_bits=check_count("The file's memory_slots", width) if width else None,
        shots=check_count("The file's shots", shots) if shots else None,
    )
    if is_strings(memory):
        if (options.shots or source.shots) not in (None, len(memory)):
            cause = f"Its memory holds {len(memory):,} shots, not the number stated."
            raise options.error(cause, "If none are missing, pass", "shots", len(memory))
        return read_strings(memory, "memory[{}]".format, options, source)
    if not isinstance(counts, Mapping):
        raise ValueError("The result holds no counts. Does the circuit measure anything?")
    return read_counts(counts, options, source)
