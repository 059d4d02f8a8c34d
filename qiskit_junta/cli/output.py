"""Printing results, drawing them and saving records. Paths are checked before any work is done."""

import json
import sys
import tempfile
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path
from typing import Any

import qiskit_junta as qj

from ..common.atomic import atomic_write
from ..common.checks import check_choice, check_qubits, import_extra
from ..data.origin import origin_rows
from ..data.record import Record
from ..io.results import Saved


class Output:
    """Shows a command's answer as ``--json``, ``--plot`` and ``--output`` ask."""

    def __init__(self, given: Namespace) -> None:
        self.as_json = "json" in given
        self.record_path = _writable(given.output, given) if "output" in given else None
        self.plot_path = _writable(given.plot, given) if "plot" in given else None
        if self.plot_path:
            suffix = self.plot_path.suffix[1:].lower()
            self.plot_format = check_choice(
                "The extension of --plot", suffix, ("png", "pdf", "svg")
            )
            import_extra("matplotlib", "plot").use("agg")
        elif "coupling_map" in given:
            raise ValueError("--coupling-map is for the picture. Give --plot FILE too.")
        self.device = _device(given.coupling_map) if "coupling_map" in given else None

    def show(self, result: Any, text: str | None = None, **more_json: object) -> None:
        """Print a result, or this text for it, and draw it if asked."""
        if not self.as_json:
            print(text or result)
        elif isinstance(result, Saved):
            print(result.to_json(**more_json))
        else:
            print(json.dumps(asdict(result)))
        if self.plot_path:
            figure = qj.plot.overview(result, coupling_map=self.device)
            with atomic_write(self.plot_path) as file:
                figure.savefig(file, format=self.plot_format, dpi=150)
            print(f"Drew {self.plot_path}", file=sys.stderr)

    def save(self, record: Record) -> None:
        """Write a record, and say so."""
        path = str(self.record_path)
        record.save(path)
        fields = {"file": path, "kind": type(record).__name__, "shots": len(record)}
        print(json.dumps(fields) if self.as_json else f"Saved {record} to {path}{origin(record)}")


def origin(record: Record) -> str:
    """Further lines that mark a mock device, and say where qubits were moved. Usually none."""
    return "".join(f"\n  {title}  {text}" for title, text in origin_rows(record.provenance))


def _writable(name: str, given: Namespace) -> Path:
    path = Path(name)
    if path.is_dir() or not path.parent.is_dir():
        raise ValueError(f"Cannot write {name}: it is a folder, or its folder does not exist.")
    if path.exists() and "force" not in given:
        raise ValueError(f"{name} exists. Give another name, or --force to replace it.")
    try:
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise ValueError(f"Cannot write {name}: {error.strerror}.") from error
    return path


def _device(name: str) -> str | list[list[int]]:
    """The pairs of coupled qubits in a JSON file, or else a backend's name."""
    if not Path(name).is_file() and not Path(name).suffix:
        return name
    try:
        document = json.loads(Path(name).read_bytes())
        pairs = document["coupling_map"] if isinstance(document, dict) else document
        return [list(check_qubits("A pair", (first, second))) for first, second in pairs]
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{name} holds no list of pairs such as [[0, 1]]: {error}") from error
