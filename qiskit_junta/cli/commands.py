"""One function for each command. Each takes the parsed options, calls the library and prints."""

import json
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import qiskit_junta as qj

from ..common.atomic import atomic_write
from ..common.checks import check_choice, check_count, import_extra
from ..data.record import brief

Options = dict[str, Any]

_LEARNING = ("k", "delta", "min_effect", "method", "max_work")
_CIRCUITS = (".qasm", ".qasm3", ".qpy")


def demo(options: Options) -> None:
    """Plant a state, learn it, and print it beside the truth."""
    from qiskit.quantum_info import Pauli

    show, seed = _Printer(options), check_count("seed", options["seed"], least=0)
    junta = qj.random_junta(options["num_qubits"], options["k"], seed=seed)
    shadow = qj.measure_state(junta.circuit, options["snapshots"], seed=seed, **junta.layout)
    learned = qj.learn_junta_state(shadow, options["k"])
    truth = {"true_qubits": junta.qubits, "trace_distance": junta.distance(learned)}
    lines = [
        f"\nThe truth is on qubits {brief(junta.qubits)}. The learned state is at trace distance "
        f"{truth['trace_distance']:.4f} from it.",
        f"  {'Term':<{6 * options['k']}}    Truth  Learned",
    ]
    for term in learned.terms[:6]:
        if set(term.qubits) <= set(junta.qubits):
            places, pauli = list(map(junta.qubits.index, term.qubits)), Pauli(term.label[::-1])
            exact = junta.density_matrix.expectation_value(pauli, places).real
            fitted = learned.expectation(pauli, qubits=term.qubits)
            lines.append(f"  {term.name:<{6 * options['k']}}  {exact:+.4f}  {fitted:+.4f}")
    show(learned, "\n".join(lines), truth)


def measure(options: Options) -> None:
    """Measure a circuit, or only cost or submit the run."""
    show, run_dir = _Printer(options), options.pop("run_dir", None)
    dry_run, no_wait = options.pop("dry_run", False), options.pop("no_wait", False)
    output = _output(options)
    if no_wait and (output or not run_dir):
        raise ValueError("--no-wait needs --run-dir and takes no -o. Use collect for the record.")
    if not (output or dry_run or no_wait):
        raise ValueError("Give -o FILE for the record.")
    experiment = _experiment(options)
    if dry_run:
        show(experiment.cost())
    elif no_wait:
        show(experiment.submit(run_dir).status())
    else:
        show.saved(experiment.submit(run_dir).result(), output)


def collect(options: Options) -> None:
    """Follow a run, and save its record if asked."""
    show, output, run = _Printer(options), _output(options), qj.Run.open(options["run_dir"])
    if "partial" in options and not output:
        raise ValueError("Give -o FILE for the shots that have finished.")
    if "cancel" in options:
        run.cancel()
    if "resubmit" in options:
        run.resubmit()
    if output:
        partial = "partial" in options or "cancel" in options
        show.saved(run.result(timeout=options.get("timeout"), partial=partial), output)
    else:
        show(run.status())


def state(options: Options) -> None:
    """Learn a state from a file."""
    show, learning = _Printer(options), _take(options, *_LEARNING)
    shadow: Any = qj.load_shadow(_data(options.pop("file")), **options)
    show(qj.learn_junta_state(shadow, **learning))


def distribution(options: Options) -> None:
    """Learn a distribution from a file."""
    show, learning = _Printer(options), _take(options, *_LEARNING)
    show(
        qj.learn_junta_distribution(
            qj.load_samples(_data(options.pop("file")), **options), **learning
        )
    )


def channel(options: Options) -> None:
    """Learn a channel from a saved record, or from a circuit that is measured first."""
    show, learning = _Printer(options), _take(options, *_LEARNING)
    if "inputs" in options or "outputs" in options:
        run_dir = options.pop("run_dir", None)
        record = _experiment(options).submit(run_dir).result()
    elif len(options) > 1 or Path(options["file"]).suffix.lower() in _CIRCUITS:
        raise ValueError("To measure a circuit, give --inputs and --outputs.")
    else:
        record = qj.load_shadow(_data(options["file"]))
    show(qj.learn_channel(record, **learning))


def certify(options: Options) -> None:
    """Test a record."""
    show, question = _Printer(options), _take(options, "k", "epsilon", "delta")
    record: Any = qj.load_shadow(_data(options.pop("file")), **options)
    show(qj.certify_junta(record, **question))


def plan(options: Options) -> None:
    """Print the rigorous budgets."""
    show = _Printer(options)
    show(qj.budget(**options))


def _take(options: Options, *names: str) -> Options:
    return {name: options.pop(name) for name in names if name in options}


def _data(name: str) -> str:
    """The name of a file of measurements, unless it is plainly a step short of one."""
    if Path(name).suffix.lower() in _CIRCUITS:
        raise ValueError(f"{name} is a circuit. Make a record of it with the measure command.")
    if Path(name).is_dir():
        raise ValueError(f"{name} is a folder. Make a record of a run with the collect command.")
    return name


def _experiment(options: Options) -> Any:
    circuit, snapshots = qj.load_circuit(options.pop("file")), options.pop("snapshots", 20_000)
    if not (ends := {"inputs", "outputs"} & options.keys()):
        make = qj.pairs_experiment if options.pop("pairs", False) else qj.state_experiment
        return make(circuit, snapshots, **options)
    if len(ends) == 1 or {"pairs", "qubits"} & options.keys():
        raise ValueError(
            "A channel needs --inputs and --outputs, and takes no --qubits or --pairs."
        )
    return qj.channel_experiment(circuit, snapshots, **options)


def _output(options: Options) -> Any:
    """The record's path, checked before any shot is taken."""
    path, force = options.pop("output", None), options.pop("force", False)
    if path is not None and _writable(path).exists() and not force:
        raise ValueError(f"{path} exists. Give another name, or --force to replace it.")
    return path


def _writable(name: str) -> Path:
    path = Path(name)
    if path.is_dir() or not path.parent.is_dir():
        raise ValueError(f"Cannot write {name}: it is a folder, or its folder does not exist.")
    try:
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise ValueError(f"Cannot write {name}: {error.strerror}.") from error
    return path


class _Printer:
    """Takes ``--json`` and ``--plot`` out of the options, and shows a result accordingly."""

    def __init__(self, options: Options) -> None:
        self.as_json, self.plot = options.pop("json", False), options.pop("plot", None)
        if self.plot is not None:
            self.form = _writable(self.plot).suffix[1:].lower()
            check_choice("The extension of --plot", self.form, ("png", "pdf", "svg"))
            import_extra("matplotlib", "plot").use("agg")

    def __call__(self, result: Any, more_text: str = "", more_json: Options | None = None) -> None:
        if not self.as_json:
            print(f"{result}\n{more_text}".rstrip())
        elif hasattr(result, "to_json"):
            print(result.to_json(**more_json or {}))
        else:
            print(json.dumps(asdict(result)))
        if self.plot is not None:
            with atomic_write(self.plot) as file:
                qj.plot.overview(result).savefig(file, format=self.form, dpi=150)
            print(f"Drew {self.plot}", file=sys.stderr)

    def saved(self, record: Any, path: str) -> None:
        """Write a record, and say so."""
        record.save(path)
        fields = {"file": path, "kind": type(record).__name__, "shots": len(record)}
        print(json.dumps(fields) if self.as_json else f"Saved {record} to {path}")
