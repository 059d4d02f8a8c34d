"""The commands that make a record: ``measure``, ``collect`` and ``merge``."""

import itertools
from argparse import Namespace

import qiskit_junta as qj

from ..common.errors import prefixed
from .inputs import experiment, read, refuse
from .options import DEFAULT_SNAPSHOTS, RUNNING, picked
from .output import Output


def measure(given: Namespace) -> None:
    """Measure a circuit, or only cost or submit the run."""
    output, run_dir = Output(given), getattr(given, "run_dir", None)
    if "no_wait" in given and (output.record_path or not run_dir):
        raise ValueError("--no-wait needs --run-dir and takes no -o. Use collect for the record.")
    if not picked(given, "output", "dry_run", "no_wait"):
        raise ValueError("Give -o FILE for the record.")
    if "ideal" in given and "plan" not in given:
        raise ValueError("--ideal says what --plan is made for. Give --plan too.")
    if "noise" in given:
        planned = _noise_experiment(given)
    else:
        refuse(given, ("kind", "depths", "inject"), "an experiment without --noise")
        planned = experiment(given)
    if "dry_run" in given:
        output.show(planned.cost())
    elif "no_wait" in given:
        output.show(planned.submit(run_dir).status())
    else:
        output.save(planned.submit(run_dir).result())


def _noise_experiment(given: Namespace) -> "qj.Experiment":
    refuse(given, ("qubits", "inputs", "outputs", "mixed", "plan", "pairs"), "a layer's noise")
    options = picked(given, "kind", "depths", *RUNNING)
    if "inject" in given:
        options["inject"] = qj.load_circuit(given.inject)
    shots = getattr(given, "snapshots", DEFAULT_SNAPSHOTS)
    return qj.noise_experiment(qj.load_circuit(given.file), shots, **options)


def collect(given: Namespace) -> None:
    """Follow a run, and save its record if asked."""
    output, run = Output(given), qj.Run.open(given.run_dir)
    if "partial" in given and not output.record_path:
        raise ValueError("Give -o FILE for the shots that have finished.")
    if "cancel" in given:
        run.cancel()
    if "resubmit" in given:
        run.resubmit()
    if "resubmit_not_found" in given:
        run.resubmit(not_found=True)
    if output.record_path:
        partial = "partial" in given or "cancel" in given
        output.save(run.result(partial=partial, **picked(given, "timeout")))
    else:
        output.show(run.status())


def merge(given: Namespace) -> None:
    """Add records."""
    output = Output(given)
    if not output.record_path:
        raise ValueError("Give -o FILE for the merged record.")
    runs = [(name, read(name, given, qj.load_record)) for name in given.files]
    for (name, record), (other_name, other) in itertools.combinations(
        sorted(runs, key=lambda run: len(run[1])), 2
    ):
        if "keep_repeats" not in given and record.repeats_shots_of(other):
            raise ValueError(
                f"The shots of {name} are in {other_name} too, and would count twice. "
                "If they agree by chance, give --keep-repeats."
            )
    (_, merged), *later = runs
    for name, record in later:
        try:
            merged = merged + record
        except ValueError as error:
            raise prefixed(f"{name}: ", error) from error
    output.save(merged)
