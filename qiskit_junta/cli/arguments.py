"""The commands' arguments. Each is named after the keyword that it sets, and is absent if unset."""

import argparse
import re
from typing import Any, NoReturn

_MAX_QUBIT = 10**6


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message}. See {self.prog} --help.\n")


def build_parser() -> argparse.ArgumentParser:
    """The parser for all commands."""
    parser = _Parser(
        prog="qiskit-junta",
        description="Find the few qubits that matter in a wide register, and learn what they do.",
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str) -> Any:
        texts = {"help": purpose, "description": purpose, "argument_default": argparse.SUPPRESS}
        sub = commands.add_parser(name, allow_abbrev=False, **texts)  # type: ignore[arg-type]
        sub.add_argument("--json", action="store_true", help="print JSON instead of a summary")
        return sub

    demo = command("demo", "hide a random state among mixed qubits, measure it on Aer and learn it")
    demo.add_argument("-n", "--num-qubits", type=int, default=100, help="default: %(default)s")
    demo.add_argument("-k", "--k", type=int, default=3, help="hidden qubits; default: %(default)s")
    demo.add_argument("--snapshots", type=int, default=20_000, help="default: %(default)s")
    demo.add_argument("--seed", type=int, default=1, help="default: %(default)s")
    _plot(demo)

    measure = command("measure", "measure a circuit's state or channel, and save the record")
    measure.add_argument("file", metavar="CIRCUIT", help="OpenQASM 2, OpenQASM 3 or QPY")
    measure.add_argument("--qubits", type=_qubits, help="such as 0-6,9; default: all")
    measure.add_argument("--pairs", action="store_true", help="two copies, in the Bell basis")
    measure.add_argument("--dry-run", action="store_true", help="only print jobs and QPU time")
    measure.add_argument("--no-wait", action="store_true", help="only submit; collect later")
    _output(measure)
    _measuring(measure)

    collect = command("collect", "resume a run from its folder, and save the record")
    collect.add_argument("run_dir", metavar="RUN_DIR", help="the run's folder")
    action = collect.add_mutually_exclusive_group()
    action.add_argument("--partial", action="store_true", help="save the shots that have finished")
    action.add_argument("--resubmit", action="store_true", help="send failed chunks again")
    action.add_argument("--cancel", action="store_true", help="cancel the unfinished chunks")
    collect.add_argument("--timeout", type=float, metavar="SECONDS", help="the longest wait")
    _output(collect, "; without it, only print the status")

    for name, purpose, content in (
        ("state", "learn a junta state", "a shadow"),
        ("distribution", "learn a junta distribution", "counts or bitstrings"),
    ):
        learn = command(name, purpose)
        learn.add_argument("file", metavar="FILE", help=f"{content}, in any supported form")
        _learning(learn)
        _reading(learn)

    channel = command("channel", "learn which inputs a circuit's outputs depend on, and how")
    channel.add_argument("file", metavar="FILE", help="a record, or with --inputs a circuit")
    _learning(channel)
    _measuring(channel)

    certify = command("certify", "test whether a state is near a k-junta")
    certify.add_argument("file", metavar="FILE", help="a shadow or Bell pairs")
    _precision(certify)
    _reading(certify)

    plan = command("plan", "print how many copies the theorems need")
    kinds = ("state", "distribution", "channel", "paulis")
    plan.add_argument("kind", nargs="?", default="state", choices=kinds, help="default: state")
    plan.add_argument("-n", "--num-qubits", type=int, required=True, help="the register's width")
    _precision(plan)
    return parser


def _output(parser: Any, more: str = "") -> None:
    parser.add_argument("-o", "--output", metavar="FILE", help=f"the .npz file to write{more}")
    parser.add_argument("--force", action="store_true", help="replace that file if it exists")


def _plot(parser: Any) -> None:
    parser.add_argument("--plot", metavar="FILE", help="also draw the result: .png, .pdf or .svg")


def _precision(parser: Any) -> None:
    parser.add_argument("-k", "--k", type=int, required=True, help="the most relevant qubits")
    parser.add_argument("--epsilon", type=float, required=True, help="the distance that matters")
    parser.add_argument("--delta", type=float, help="the chance of a wrong claim; default: 0.01")


def _learning(parser: Any) -> None:
    add = parser.add_argument_group("learning").add_argument
    add("-k", "--k", type=int, help="the most relevant qubits; default: all that have evidence")
    add("--delta", type=float, help="the chance of a wrong claim; default: 0.01")
    add("--min-effect", type=float, help="set aside terms that are confidently smaller")
    add("--method", choices=("refit", "paper", "threshold"), help="default: refit")
    add("--max-work", type=float, help="operations for the search; default: 3e12, about a minute")
    _plot(parser)


def _measuring(parser: Any) -> None:
    add = parser.add_argument_group("measuring").add_argument
    add("--snapshots", type=int, help="shots in all; default: 20000")
    add("--inputs", type=_qubits, help="a channel's inputs, such as 0-6,9")
    add("--outputs", type=_qubits, help="a channel's outputs")
    add(
        "--mixed", type=_mixed, help="qubits that start maximally mixed; 'idle' for all unused ones"
    )
    add("--backend", help="an IBM or fake backend, such as ibm_fez or fake_manila; default: Aer")
    add("--initial-layout", type=_qubits, help="a physical qubit for each of the circuit's")
    add("--shots-per-setting", type=int, help="default: 1")
    add("--seed", type=int, help="for the settings and any simulator")
    add("--run-dir", metavar="FOLDER", help="keeps the run, so that it can be resumed")


def _reading(parser: Any) -> None:
    add = parser.add_argument_group("reading, for files that have two readings").add_argument
    add("--bit-order", choices=("right", "left"), help="where bit 0 is; default: right, as Qiskit")
    add("--num-bits", type=int, help="the width, for hexadecimal keys or lost leading zeros")
    add("--shots", type=int, help="the total, for a file of frequencies")
    add("--form", choices=("bits", "signs", "codes"), help="what numeric columns hold")
    add("--columns", type=_names, help="names in place of a header, such as bitstring,count")
    add("--skip-lines", type=int, help="lines to pass over at the top")
    add("--key", help="which entry of a JSON or .npz file")
    add("--pub", type=int, help="which PUB of a sampler's result")
    add("--register", type=_names, help="which classical registers, lowest bits first")
    add("--index", type=int, help="which parameter set")
    add("--encoding", help="default: UTF-8")


def _names(text: str) -> list[str]:
    return re.findall(r"[^\s,\[\]'\"]+", text)


def _mixed(text: str) -> list[int] | str:
    return text if text == "idle" else _qubits(text)


def _qubits(text: str) -> list[int]:
    qubits: list[int] = []
    for part in _names(text) or [""]:
        match = re.fullmatch(r"(\d+)(?:-(\d+))?", part)
        first, last = (int(match[1]), int(match[2] or match[1])) if match else (1, 0)
        if not first <= last < _MAX_QUBIT:
            raise argparse.ArgumentTypeError(f"expected qubits such as 0-6,9, not {text!r}")
        qubits += range(first, last + 1)
    return qubits
