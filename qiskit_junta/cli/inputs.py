"""Getting a command's record: from a file of measurements, or by measuring a circuit."""

from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import qiskit_junta as qj

from ..common.errors import Name, OptionError
from ..data.record import Record
from ..io.formats import is_circuit
from .options import DEFAULT_SNAPSHOTS, MEASURING, READING, RUNNING, picked

if TYPE_CHECKING:
    from qiskit import QuantumCircuit

R = TypeVar("R", bound=Record)
_ENDS = ("inputs", "outputs")


def holds_circuit(name: str) -> bool:
    """Whether a file holds a circuit. A pipe is taken to hold measurements, and is left unread."""
    path = Path(name)
    if not path.is_file():
        return is_circuit(path, b"")
    with path.open("rb") as file:
        return is_circuit(path, file.peek())


def read(name: str, given: Namespace, load: Callable[..., R]) -> R:
    """A file of measurements, read with the user's options."""
    if Path(name).is_dir():
        raise ValueError(f"{name} is a folder. Make a record of a run with the collect command.")
    return load(name, **picked(given, *READING))


def read_selected(name: str, given: Namespace) -> Record:
    """The record in a file, cut down to the qubits, inputs or outputs that the user named."""
    record = read(name, given, qj.load_record)
    if isinstance(record, qj.ChannelShadow):
        refuse(given, ("qubits",), f"a channel, which {name} holds")
        return record.select(**picked(given, *_ENDS)) if picked(given, *_ENDS) else record
    refuse(given, (*_ENDS, "layer"), f"{name}, which holds no channel")
    return record.select(given.qubits) if "qubits" in given else record


def read_or_measure(given: Namespace, *, as_layer: bool = False) -> Record:
    """The record of the command's file, which is measured first if it is a circuit."""
    if not holds_circuit(given.file):
        refuse(given, MEASURING, f"{given.file}, which is measured already")
        return read_selected(given.file, given)
    refuse(given, READING, f"{given.file}, which is a circuit")
    return experiment(given, as_layer=as_layer).submit(getattr(given, "run_dir", None)).result()


def experiment(given: Namespace, *, as_layer: bool = False) -> "qj.Experiment":
    """The experiment on the command's circuit: on its state, on two copies, or on its channel."""
    circuit = qj.load_circuit(given.file)
    snapshots = getattr(given, "snapshots", DEFAULT_SNAPSHOTS)
    options, ends = picked(given, "qubits", *RUNNING), picked(given, *_ENDS)
    if as_layer or "layer" in given:
        ends = dict.fromkeys(_ENDS, range(circuit.num_qubits)) | ends
    if len(ends) == 1:
        raise ValueError("A channel needs --inputs and --outputs.")
    if ends:
        refuse(given, ("qubits", "pairs"), "a channel")
        plan = _plan(given, circuit, is_channel=True)
        return qj.channel_experiment(circuit, snapshots, plan=plan, **ends, **options)
    if "pairs" in given:
        refuse(given, ("plan", "ideal"), "two copies")
        return qj.pairs_experiment(circuit, snapshots, **options)
    plan = _plan(given, circuit, is_channel=False)
    return qj.state_experiment(circuit, snapshots, plan=plan, **options)


def refuse(given: Namespace, names: tuple[str, ...], what: str) -> None:
    """Refuse options that would otherwise be ignored."""
    for name in picked(given, *names):
        raise OptionError(Name(name), f" does not apply to {what}. Leave it out.")


def _plan(given: Namespace, circuit: "QuantumCircuit", *, is_channel: bool) -> "qj.Plan | None":
    name = getattr(given, "plan", "uniform")
    if name == "uniform":
        return None
    if name != "fidelity" and not is_channel:
        raise ValueError(
            f"The {name} plan is for a channel. Give --layer, or --inputs and --outputs."
        )
    if name == "classical":
        return qj.classical_plan()
    ideal = qj.load_circuit(given.ideal) if "ideal" in given else circuit
    return qj.layer_plan(ideal) if name == "tailored" else qj.fidelity_plan(ideal)
