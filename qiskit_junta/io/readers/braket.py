"""Amazon Braket's results, as ``results.json`` or as the objects of its SDK.

Rows and strings list ``measuredQubits`` in order. A program set holds programs, and a program holds
an executable for each set of its inputs.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ...common.checks import check_count, check_qubits
from ...common.tables import as_bits
from ..archive import reporting_damage
from .atoms import read_atoms
from .counts import Source, read_counts
from .options import Options
from .reading import Reading, pack, show

BRAKET_TYPES = (
    "GateModelQuantumTaskResult",
    "AnalogHamiltonianSimulationQuantumTaskResult",
    "ProgramSetQuantumTaskResult",
    "CompositeEntry",
    "MeasuredEntry",
)


def read_braket(result: Mapping, options: Options, shots: int | None = None) -> Reading:
    """Read a task's result, or a part of one. ``shots`` are those stated for each executable."""
    if isinstance(result, str):
        raise ValueError(f"The shots are in another file of the task. Open {show(result)}.")
    with reporting_damage():
        name = result["braketSchemaHeader"]["name"]
        kind = name.removeprefix("braket.task_result.")
    match kind:
        case "gate_model_task_result":
            with reporting_damage():
                shots = result.get("taskMetadata", {}).get("shots")
            return _read_shots(result, options, shots)
        case "program_set_task_result":
            with reporting_damage():
                programs, shots = list(result["programResults"]), _shots_of_each(result)
            program = options.pick("pub", programs, "programs")
            return read_braket(program, replace(options, pub=None), shots)
        case "program_result":
            with reporting_damage():
                executables = list(result["executableResults"])
            executable = options.pick("index", executables, "executables")
            return read_braket(executable, replace(options, index=None), shots)
        case "program_set_executable_result":
            return _read_shots(result, options, shots)
        case "program_set_executable_failure":
            with reporting_damage():
                reason = result["failureMetadata"]["failureReason"]
            raise ValueError(f"The executable failed: {reason}")
        case "analog_hamiltonian_simulation_task_result":
            with reporting_damage():
                atom_shots = [_atom_shot(shot) for shot in result["measurements"]]
            return read_atoms(atom_shots, options)
    raise ValueError(
        f"It is Braket's {name}. Give the result of a gate-model task, a program set or an "
        "analog Hamiltonian simulation."
    )


def read_braket_object(result: Any, options: Options) -> Reading:
    """Read one of ``BRAKET_TYPES``."""
    match type(result).__name__:
        case "ProgramSetQuantumTaskResult":
            program = options.pick("pub", result.entries, "programs")
            return read_braket_object(program, replace(options, pub=None))
        case "CompositeEntry":
            executable = options.pick("index", result.entries, "executables")
            return read_braket_object(executable, replace(options, index=None))
        case "ProgramSetExecutableFailure":
            raise ValueError(f"The executable failed: {result.failureMetadata.failureReason}")
        case "AnalogHamiltonianSimulationQuantumTaskResult":
            return read_atoms([vars(shot) for shot in result.measurements or []], options)
        case "MeasuredEntry":
            from_device = result.measurements_from_device
        case _:
            from_device = result.measurements_copied_from_device
    fields = {"measurements": result.measurements, "measuredQubits": result.measured_qubits}
    # Where the device gave only probabilities, the SDK makes up rows, with equal ones adjacent.
    return replace(_read_shots(fields, options, None), in_time_order=bool(from_device))


def _read_shots(result: Mapping, options: Options, shots: int | None) -> Reading:
    """Read the rows of one circuit, or its probabilities and their number of shots."""
    options.allow("one circuit's result from Braket")
    rows, probabilities = result.get("measurements"), result.get("measurementProbabilities")
    if isinstance(rows, list | np.ndarray) and len(rows):
        reading = pack("Braket", "left", as_bits(rows, "measurements", ""))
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


def _shots_of_each(program_set: Mapping) -> int | None:
    """The executables share the shots equally. The metadata may be in a file of its own."""
    metadata = program_set["taskMetadata"]
    if isinstance(metadata, str):
        return None
    executables = sum(len(program["executables"]) for program in metadata["programMetadata"])
    return metadata["requestedShots"] // executables


def _atom_shot(shot: Mapping) -> dict[str, object]:
    return {
        "status": shot["shotMetadata"]["shotStatus"],
        "pre_sequence": shot["shotResult"].get("preSequence"),
        "post_sequence": shot["shotResult"].get("postSequence"),
    }
