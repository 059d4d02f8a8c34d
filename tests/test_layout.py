"""Imports flow one way, and the encoding of Paulis stays where it belongs."""

import ast
from collections import defaultdict
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from operator import attrgetter
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "qiskit_junta"
FILES = sorted(PACKAGE.rglob("*.py"))
ORDER = """common io stats kernels data simulate paulis tally search estimate qac0 measure learn
    certify diagnose noise adaptive plot cli"""
LAYERS = [*ORDER.split(), "__main__", "__init__"]
NEVER_MEASURE = {"learn", "certify"}


def name(path):
    return str(path.relative_to(PACKAGE))


def imported(path):
    """The full name of everything that a file imports, wherever in the file."""
    package = ".".join(path.relative_to(PACKAGE.parent).parts[:-1])
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("path", FILES, ids=name)
def test_imports_flow_one_way(path):
    own = path.relative_to(PACKAGE).with_suffix("").parts[0]
    assert own in LAYERS
    for module in imported(path):
        top, *rest = module.split(".")
        if top == "qiskit_junta" and rest:
            assert LAYERS.index(rest[0]) <= LAYERS.index(own), module
            assert rest[0] != "measure" or own not in NEVER_MEASURE, module
        elif top == "qiskit_junta":  # The public names: for the command, and for opening a result.
            assert own == "cli" or name(path) == str(Path("io/results.py"))


def file_of(module):
    """The file of the package that holds a module or one of its names, if any."""
    parts = module.split(".")
    paths = (PACKAGE.parent.joinpath(*parts[:end]).with_suffix(".py") for end in (None, -1))
    return next((path for path in paths if path in FILES), None)


@pytest.mark.parametrize("unit", [Path, attrgetter("parent")], ids=["files", "folders"])
def test_there_is_no_circle_of_imports(unit):
    graph = defaultdict(set)
    for path in FILES:
        for other in filter(None, map(file_of, imported(path))):
            if unit is Path or not is_nested(path.parent, other.parent):
                graph[unit(path)].add(unit(other))
    assert list(TopologicalSorter(graph).static_order())


def is_nested(first, second):
    """A folder and those inside it may use each other's files."""
    return first.is_relative_to(second) or second.is_relative_to(first)


def is_decoding(node):
    """Whether this is ``x // 3`` or ``x % 3``, of something called a factor."""
    return (
        isinstance(node, ast.BinOp)
        and isinstance(node.op, ast.FloorDiv | ast.Mod)
        and ast.unparse(node.right) == "3"
        and "factor" in ast.unparse(node.left)
    )


def test_only_the_table_and_the_kernels_decode_factors():
    for path in set(FILES) - {PACKAGE / "paulis/table.py"}:
        for block in ast.parse(path.read_text("utf-8")).body:
            decorators = map(ast.unparse, getattr(block, "decorator_list", []))
            if not any(decorator.startswith("kernel") for decorator in decorators):
                assert not any(map(is_decoding, ast.walk(block))), name(path)
