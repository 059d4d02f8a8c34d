"""The commands and their arguments. An option that the user leaves out is absent."""

import argparse
from argparse import ArgumentParser
from typing import NoReturn

from . import options as shared


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message}. See {self.prog} --help.\n")


def build_parser() -> ArgumentParser:
    """The parser for all commands. It notes the ``function`` that runs each, and its ``flags``."""
    parser = _Parser(
        prog="qiskit-junta",
        description="Find the few qubits that matter in a wide register, and learn what they do.",
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for function, add_arguments in _COMMANDS.items():
        purpose = (add_arguments.__doc__ or "").rstrip(".")
        command = commands.add_parser(
            function.partition(":")[-1],
            help=purpose,
            description=purpose,
            argument_default=argparse.SUPPRESS,
            allow_abbrev=False,
        )
        command.add_argument("--json", action="store_true", help="print JSON instead of a summary")
        add_arguments(command)
        actions = [action for action in command._actions if action.option_strings]
        flags = {action.dest: action.option_strings[-1] for action in actions}
        command.set_defaults(function=function, flags=flags)
    return parser


def _demo(parser: ArgumentParser) -> None:
    """Hide a random state among mixed qubits, measure it on Aer and learn it."""
    add = parser.add_argument
    add("-n", "--num-qubits", type=int, default=100, help="default: %(default)s")
    add("-k", "--k", type=int, default=3, help="hidden qubits; default: %(default)s")
    add("--snapshots", type=int, default=shared.DEFAULT_SNAPSHOTS, help="default: %(default)s")
    add("--seed", type=int, default=1, help="default: %(default)s")
    shared.add_plot(parser)


def _clusters(parser: ArgumentParser) -> None:
    """Find the groups of qubits that are not independent of each other."""
    parser.add_argument("file", metavar="FILE", help="counts, a shadow, or a circuit to measure")
    shared.add_qubits(parser)
    shared.add_searching(parser, "set aside links below this many bits of mutual information")
    parser.add_argument("--max-weight", type=int, help="the most qubits in one link")
    shared.add_plot(parser)
    shared.add_measuring(parser)
    shared.add_reading(parser)


def _mechanisms(parser: ArgumentParser) -> None:
    """Find the sets of bits that flip together, as in a code's detection events."""
    add = parser.add_argument
    add("file", metavar="FILE", help="detection events or other rare flips, in any supported form")
    add("--expected", metavar="MODEL", help="a .dem or .stim file to refit; it gives the width")
    add("-o", "--output", metavar="FILE", help="the .dem file to write, for a decoder")
    shared.add_delta(parser)
    shared.add_plot(parser, on_device=False)
    shared.add_reading(parser)


def _layer(parser: ArgumentParser) -> None:
    """Find the inputs that each output of a layer depends on."""
    parser.add_argument("file", metavar="FILE", help="a channel's record, or a circuit to measure")
    shared.add_ends(parser)
    shared.add_searching(parser)
    shared.add_plot(parser, on_device=False)
    shared.add_measuring(parser)


def _compare(parser: ArgumentParser) -> None:
    """Find where a run differs from the ideal circuit, or from another run."""
    add = parser.add_argument
    add("file", metavar="FILE", help="a record, or a circuit to measure")
    add("reference", metavar="REFERENCE", nargs="?", help="the ideal circuit, or another record")
    add("--circuit", metavar="CIRCUIT", help="the ideal circuit of two records: gives the changes")
    _add_experiment(parser)
    shared.add_searching(parser, "set aside differences that are confidently smaller")
    shared.add_plot(parser)
    shared.add_measuring(parser)
    shared.add_reading(parser)


def _hamiltonian(parser: ArgumentParser) -> None:
    """Find and fit the terms of a Hamiltonian, from its evolution at one or more times."""
    add = parser.add_argument
    add("records", metavar="TIME=FILE", nargs="+", help="a time and its channel's record")
    shared.add_qubits(parser)
    shared.add_delta(parser)
    add("-o", "--output", metavar="FILE", help="write the terms, as estimate reads them")
    shared.add_plot(parser, on_device=False)


def _noise(parser: ArgumentParser) -> None:
    """Find a layer's coherent and stochastic errors, from the record of measure --noise."""
    parser.add_argument("file", metavar="FILE", help="the record of a repeated layer")
    shared.add_delta(parser)
    shared.add_plot(parser)


def _circuit(parser: ArgumentParser) -> None:
    """Learn a circuit that acts as the measured one did, or that prepares its state."""
    add = parser.add_argument
    add("file", metavar="FILE", help="a shadow, or the record of a channel on all its qubits")
    add("-o", "--output", metavar="FILE", help="write it: .qasm (OpenQASM 2), .qasm3 or .qpy")
    add("--depth", type=int, help="a channel's most layers of two-qubit gates; default: 2")
    shared.add_qubits(parser)
    shared.add_ends(parser)
    shared.add_searching(parser)
    shared.add_plot(parser, on_device=False)
    shared.add_reading(parser)


def _estimate(parser: ArgumentParser) -> None:
    """Estimate observables, an energy, a purity or a fidelity, with error bars."""
    add, qubit_list = parser.add_argument, shared.qubit_list
    add("file", metavar="FILE", help="a shadow, counts or another record")
    add("sums", metavar="OBSERVABLE", nargs="*", help='such as "Z0 Z1", IZZ or "0.5 X0 X1 - Z2"')
    add("--observables", metavar="FILE", help="a file with an observable on each line")
    add("--hamiltonian", metavar="FILE", help="a file whose lines add up to one observable")
    add("--purity", type=qubit_list, action="append", help="of these qubits; may be repeated")
    add("--fidelity", metavar="CIRCUIT", help="with the state or channel of this circuit")
    add("--qubits", type=qubit_list, help="those that unnumbered labels and the circuit act on")
    shared.add_reading(parser)


def _measure(parser: ArgumentParser) -> None:
    """Measure a circuit's state or channel, and save the record."""
    add = parser.add_argument
    add("file", metavar="CIRCUIT", help="OpenQASM 2, OpenQASM 3 or QPY")
    _add_experiment(parser)
    add("--ideal", metavar="CIRCUIT", help="what --plan is made for; default: the same circuit")
    add("--pairs", action="store_true", help="two copies, in the Bell basis")
    kinds = ("both", "stochastic", "coherent")
    add("--noise", action="store_true", help="a Clifford layer, repeated; for the noise command")
    add("--kind", choices=kinds, help="of --noise: for rates, for angles, or by default both")
    add("--depths", type=shared.qubit_list, help="of --noise, such as 0,2,8,32; default: to suit")
    add("--inject", metavar="CIRCUIT", help="for --noise on a simulator: errors after each copy")
    add("--dry-run", action="store_true", help="only print jobs and QPU time")
    add("--no-wait", action="store_true", help="only submit; collect later")
    shared.add_output(parser)
    shared.add_measuring(parser)


def _add_experiment(parser: ArgumentParser) -> None:
    shared.add_qubits(parser)
    shared.add_ends(parser)
    parser.add_argument("--layer", action="store_true", help="a channel, by default on all qubits")
    parser.add_argument(
        "--plan",
        choices=("uniform", "tailored", "classical", "fidelity"),
        help="the bases: at random, for comparing a layer, with inputs 0 and 1, or for a fidelity",
    )


def _collect(parser: ArgumentParser) -> None:
    """Resume a run from its folder, and save the record."""
    parser.add_argument("run_dir", metavar="RUN_DIR", help="the run's folder")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--partial", action="store_true", help="save the shots that have finished")
    add("--resubmit", action="store_true", help="send failed chunks again")
    add("--resubmit-not-found", action="store_true", help="also those that IBM does not know")
    add("--cancel", action="store_true", help="cancel the unfinished chunks")
    parser.add_argument("--timeout", type=float, metavar="SECONDS", help="the longest wait")
    shared.add_output(parser, "; without it, only print the status")


def _merge(parser: ArgumentParser) -> None:
    """Join runs of the same experiment into one record."""
    parser.add_argument("files", metavar="FILE", nargs="+", help="records, counts or shadows")
    parser.add_argument("--keep-repeats", action="store_true", help="even if files share shots")
    shared.add_output(parser)
    shared.add_reading(parser)


def _state(parser: ArgumentParser) -> None:
    """Learn a junta state, or else show the clusters."""
    parser.add_argument("file", metavar="FILE", help="a shadow, in any supported form")
    shared.add_learning(parser)
    shared.add_reading(parser)


def _distribution(parser: ArgumentParser) -> None:
    """Learn a junta distribution, or else show the clusters."""
    parser.add_argument("file", metavar="FILE", help="counts or bitstrings, in any supported form")
    shared.add_learning(parser)
    shared.add_reading(parser)


def _channel(parser: ArgumentParser) -> None:
    """Learn which inputs a circuit's outputs depend on, and how."""
    parser.add_argument("file", metavar="FILE", help="a record, or with --inputs a circuit")
    shared.add_ends(parser)
    shared.add_learning(parser)
    shared.add_measuring(parser)


def _certify(parser: ArgumentParser) -> None:
    """Test whether a state is near a k-junta."""
    parser.add_argument("file", metavar="FILE", help="a shadow or Bell pairs")
    shared.add_precision(parser)
    shared.add_reading(parser)


def _plan(parser: ArgumentParser) -> None:
    """Print how many copies the theorems need."""
    kinds = ("state", "distribution", "channel", "paulis")
    parser.add_argument("kind", nargs="?", default="state", choices=kinds, help="default: state")
    parser.add_argument("-n", "--num-qubits", type=int, required=True, help="the register's width")
    shared.add_precision(parser)


# The function that runs each command, imported only then, and the one that adds its arguments.
_COMMANDS = {
    "demo:demo": _demo,
    "learning:clusters": _clusters,
    "mechanisms:mechanisms": _mechanisms,
    "layers:layer": _layer,
    "layers:compare": _compare,
    "hamiltonians:hamiltonian": _hamiltonian,
    "noise:noise": _noise,
    "circuits:circuit": _circuit,
    "estimating:estimate": _estimate,
    "measuring:measure": _measure,
    "measuring:collect": _collect,
    "measuring:merge": _merge,
    "learning:state": _state,
    "learning:distribution": _distribution,
    "learning:channel": _channel,
    "learning:certify": _certify,
    "learning:plan": _plan,
}
