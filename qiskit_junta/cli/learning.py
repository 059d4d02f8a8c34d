"""The commands that learn or test juntas and clusters."""

import json
from argparse import Namespace

import qiskit_junta as qj

from ..data.record import expect
from .inputs import holds_circuit, read, read_or_measure
from .options import SEARCHING, picked
from .output import Output

_LEARNING = ("k", "method", *SEARCHING)


def clusters(given: Namespace) -> None:
    """Find the clusters in counts, in a shadow or in a circuit's state."""
    output = Output(given)
    record = read_or_measure(given)
    output.show(qj.learn_clusters(record, **picked(given, "max_weight", *SEARCHING)))


def state(given: Namespace) -> None:
    """Learn a state from a file."""
    output = Output(given)
    shadow = expect(read(given.file, given, qj.load_shadow), qj.Shadow)
    _show_junta(qj.learn_junta_state(shadow, **picked(given, *_LEARNING)), shadow, given, output)


def distribution(given: Namespace) -> None:
    """Learn a distribution from a file."""
    output = Output(given)
    samples = read(given.file, given, qj.load_samples)
    model = qj.learn_junta_distribution(samples, **picked(given, *_LEARNING))
    _show_junta(model, samples, given, output)


def channel(given: Namespace) -> None:
    """Learn a channel from a saved record, or from a circuit that is measured first."""
    output = Output(given)
    if holds_circuit(given.file) and not picked(given, "inputs", "outputs"):
        raise ValueError("To measure a circuit, give --inputs and --outputs.")
    record = expect(read_or_measure(given), qj.ChannelShadow)
    output.show(qj.learn_channel(record, **picked(given, *_LEARNING)))


def certify(given: Namespace) -> None:
    """Test a record."""
    output = Output(given)
    loaded = read(given.file, given, qj.load_shadow)
    record = loaded if isinstance(loaded, qj.BellPairs) else expect(loaded, qj.Shadow)
    output.show(qj.certify_junta(record, **picked(given, "k", "epsilon", "delta")))


def plan(given: Namespace) -> None:
    """Print the rigorous budgets."""
    Output(given).show(qj.budget(**picked(given, "kind", "num_qubits", "k", "epsilon", "delta")))


def _show_junta(
    model: "qj.JuntaModel", record: "qj.Shadow | qj.Samples", given: Namespace, output: Output
) -> None:
    """Show the model and, if the data are no junta, their clusters."""
    if not (model.is_crowded or model.left_out or model.unexplained):
        output.show(model)
        return
    # Links have a scale of their own, so --min-effect is not passed on.
    found = qj.learn_clusters(record, **picked(given, "delta", "max_work"))
    text = f"{model}\n\n{found}"
    if model.is_crowded and model.is_sparse:  # A list of terms on most qubits tells little.
        headline, _ = model.summary()
        text = f"{headline}\nThese are the ones that are tied together:\n\n{found}"
    output.show(model, text, clusters=json.loads(found.to_json()))
