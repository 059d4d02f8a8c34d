"""Write the generated parts of the docs: ``python -m docs.generate``."""

import argparse
import inspect
import re
from functools import cached_property
from pathlib import Path

import qiskit_junta as qj
from qiskit_junta.cli.arguments import build_parser

DOCS = Path(__file__).parent
MARK = "<!-- Generated from here on by docs/generate.py. -->\n"
BUILT_BY_USERS = {"BellPairs", "Calibration", "ChannelShadow", "Limits", "Samples", "Shadow"}
SECTIONS = {
    "data": "Records and files",
    "io": "Saved results",
    "measure": "Measuring",
    "estimate": "Estimating",
    "learn": "Learning",
    "certify": "Testing for a junta",
    "diagnose": "Layers and comparisons",
    "noise": "A layer's noise",
    "adaptive": "Learning in rounds",
    "qac0": "QAC⁰ circuits",
    "plot": "Plots",
}


def signature(thing):
    """Without annotations, whose spelling depends on the versions installed."""
    full = inspect.signature(thing)
    kept = [p.replace(annotation=p.empty) for p in full.parameters.values() if p.name != "self"]
    return str(inspect.Signature(kept))


def markdown(thing):
    """A Google-style docstring, with its lists as bullets and its example fenced."""
    text, prompt, example = (inspect.getdoc(thing) or "").partition("\n>>> ")
    text = re.sub(r"^(Args|Keyword Args|Attributes|Raises|Returns):$", r"*\1*\n", text, flags=re.M)
    text = re.sub(r"^    (\*{0,2}\w+): ", r"- `\1`: ", text, flags=re.M)
    text = re.sub(r"^ {8}", "  ", text.replace("``", "`"), flags=re.M).strip()
    return text + (f"\n\n```pycon{prompt}{example}\n```" if prompt else "")


def members(kind):
    for name in dir(kind):
        owner = next((parent for parent in kind.__mro__ if name in vars(parent)), object)
        inherited = owner is not kind and owner.__name__ in qj.__all__
        if name.startswith("_") or inherited or not owner.__module__.startswith("qiskit_junta"):
            continue
        member = getattr(kind, name)
        if isinstance(member, property | cached_property):
            yield f"**`.{name}`**: {markdown(member)}"
        elif inspect.isroutine(member) and name not in (
            "summary",
            "highlights",
            "from_planes",
            "changed",
            "derived",
            "repeats_shots_of",
            "has_qubits_of",
            "ordered_like",
            "to_stored",
            "from_stored",
        ):
            yield f"**`.{name}{signature(member)}`**: {markdown(member)}"


def opening(file):
    """The part of a page that is written by hand, and the mark that ends it."""
    return (DOCS / file).read_text("utf-8").partition(MARK)[0] + MARK.strip()


def section_of(thing):
    folder = thing.__module__.split(".")[1]
    return folder if folder in SECTIONS else "estimate"


def api_page():
    public = {name: getattr(qj, name) for name in qj.__all__}
    for space in ("plot", "qac0"):
        module = public.pop(space)
        public |= {f"{space}.{name}": getattr(module, name) for name in module.__all__}
    blocks = [opening("api.md")]
    for package, title in SECTIONS.items():
        blocks.append(f"## {title}")
        for name, thing in public.items():
            if section_of(thing) != package:
                continue
            made_by_users = inspect.isfunction(thing) or name in BUILT_BY_USERS
            shown = signature(thing) if made_by_users else ""
            blocks += [f"### `{name}`", *[f"`{name}{shown}`"] * bool(shown), markdown(thing)]
            blocks += members(thing) if inspect.isclass(thing) else []
    return "\n\n".join(blocks) + "\n"


def cli_page():
    (commands,) = (a for a in build_parser()._actions if isinstance(a, argparse._SubParsersAction))
    lines = [opening("cli.md")]
    for name, parser in commands.choices.items():
        purpose = parser.description
        lines += ["", f"## `{name}`", "", f"{purpose}.", "", "| Argument | Meaning |", "|---|---|"]
        for action in parser._actions[1:]:
            flag = ", ".join(action.option_strings) or action.metavar or action.dest
            choices = f" ({', '.join(action.choices)})" if action.choices else ""
            lines.append(f"| `{flag}`{choices} | {(action.help or '') % vars(action)} |")
    return "\n".join(lines) + "\n"


PAGES = {"api.md": api_page, "cli.md": cli_page}

if __name__ == "__main__":
    for file, page in PAGES.items():
        (DOCS / file).write_text(page(), "utf-8")
