"""Amazon Braket's ``results.json``, whose rows and strings list ``measuredQubits`` in order."""

from collections.abc import Mapping
from dataclasses import replace

from ...common.checks import check_count, check_qubits
from ...common.tables import as_bits
from ..archive import reporting_damage
from .counts import Source, read_counts
from .options import Options
from .reading import Reading, pack


def read_braket(result: Mapping, options: Options) -> Reading:
    """Read the shots of a gate-model task, or its probabilities and their number of shots."""
    options.allow("a Braket result")
    with reporting_damage():
        name = result["braketSchemaHeader"]["name"]
        shots = result.get("taskMetadata", {}).get("shots")
    probabilities = result.get("measurementProbabilities")
    if name != "braket.task_result.gate_model_task_result":
        raise ValueError(f"It is Braket's {name}. Give the result of one gate-model task.")
    if result.get("measurements"):
        reading = pack("Braket", "left", as_bits(result["measurements"], "measurements", ""))
    elif isinstance(probabilities, dict) and shots != 0:
        source = Source(shots=shots and check_count("taskMetadata's shots", shots), shares=True)
        reading = read_counts(probabilities, replace(options, bit_order="left"), source)
    else:
        raise ValueError("This Braket result holds no shots. Run the task with shots above 0.")
    reading.provenance["form"] = "Braket"
    if result.get("measuredQubits") is not None:
        reading.qubits = list(check_qubits("measuredQubits", result["measuredQubits"]))
        reading.provenance["bit_order"] = "labelled"
    return reading
