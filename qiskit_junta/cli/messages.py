"""Errors and warnings as one line on stderr, with the library's names spelled as the command's."""

import shlex
import sys
from collections.abc import Mapping

from ..common.errors import Name, Option, OptionError

_COMMANDS = {
    "certify_junta": "certify",
    "compare": "compare",
    "expectation": "estimate",
    "learn_channel": "channel",
    "learn_clusters": "clusters",
    "learn_junta_distribution": "distribution",
    "learn_junta_state": "state",
    "learn_layer": "layer",
    "learn_noise": "noise",
    "load_samples": "distribution",
    "load_shadow": "state",
    "measure_channel": "measure",
    "measure_noise": "measure --noise",
    "measure_pairs": "measure",
    "measure_state": "measure",
}
_PLANS = {"classical_plan": "classical", "fidelity_plan": "fidelity", "layer_plan": "tailored"}


def say(kind: str, message: object, flags: Mapping[str, str]) -> None:
    """Print a message. ``flags`` gives the running command's flag for each keyword."""
    pieces = message.args if isinstance(message, OptionError) else [str(message)]
    text = "".join(_spell(piece, flags) if isinstance(piece, Name) else piece for piece in pieces)
    line = " ".join(text.split()) or type(message).__name__
    print(f"qiskit-junta: {kind}: {line}", file=sys.stderr)


def _spell(name: Name, flags: Mapping[str, str]) -> str:
    if name.name in _PLANS:
        return f"measure --plan {_PLANS[name.name]}"
    if not isinstance(name, Option):
        command = _COMMANDS.get(name.name)
        return f"the {command} command" if command else flags.get(name.name, name.name)
    if name.name not in flags:
        return f"{name} (in Python)"
    if name.value is None or name.value is True:
        return flags[name.name]
    values = name.value if isinstance(name.value, list | tuple) else [name.value]
    return f"{flags[name.name]}={shlex.quote(','.join(map(str, values)))}"
