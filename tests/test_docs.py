"""The docs and notebooks run, and say nothing stale."""

import re
from functools import reduce

import nbformat
import pytest
from nbclient import NotebookClient

import qiskit_junta as qj
from docs import generate
from docs.examples import BLOCK, PAGES, ROOT, run


def name(path):
    return path.stem


def words(printed):
    """Without numbers, Pauli labels, order or repeats."""
    return set(re.findall(r"[A-Za-z][a-z]+", printed))


def numbers(printed):
    """Sorted, since ties may fall either way. The examples are seeded."""
    return sorted(map(float, re.findall(r"(?<![\w.])-?\d+\.\d+(?:e-?\d+)?", printed)))


def anchors(page):
    """GitHub's name for each heading."""
    prose = re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.M | re.S)
    headings = re.findall(r"^#+ (.*)", prose, re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [p for p in PAGES if BLOCK.search(p.read_text("utf-8"))], ids=name)
def test_examples_print_what_the_page_shows(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for language, code, shown in BLOCK.findall(page.read_text("utf-8")):
        printed = run(language, code, namespace)
        assert words(printed) == words(shown), code
        assert numbers(printed) == pytest.approx(numbers(shown), rel=0.05, abs=0.002), code
    if page.name == "README.md":
        assert namespace["found"].clusters == ((7, 40, 93), (20, 21))


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=name)
def test_notebooks_run_and_are_stored_with_their_outputs(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    assert all(cell.execution_count for cell in notebook.cells if cell.cell_type == "code")
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()


@pytest.mark.parametrize("file", generate.PAGES)
def test_generated_pages_are_current(file):
    stored = (ROOT / "docs" / file).read_text("utf-8")
    assert stored == generate.PAGES[file](), "Run python -m docs.generate"


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_each_theorem_names_a_function_and_a_test_that_exist():
    rows = re.findall(
        r"\| `([\w.]+)`.*`(\S+)::(\w+)`", (ROOT / "docs/theorems.md").read_text("utf-8")
    )
    assert len(rows) == 15
    for function, file, test in rows:
        assert callable(reduce(getattr, function.split("."), qj))
        assert f"def {test}(" in (ROOT / file).read_text("utf-8")
