"""Each command's first run, which compiles its kernels, beside a later run. CPU seconds."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.common import report

FILES = {
    "bell.qasm": 'OPENQASM 2.0; include "qelib1.inc"; qreg q[5]; h q[3]; cx q[3], q[4];',
    "counts.json": '{"0000": 9500, "0010": 300, "0101": 194, "0111": 6}',
}
COMMANDS = [
    "demo",
    "measure bell.qasm --seed 1 -o bell.npz",
    "state bell.npz -k 2",
    "clusters bell.npz",
    "distribution counts.json -k 2",
]


def cpu_seconds(command, folder, cache):
    """Of the whole process, from its imports to its exit."""
    before = os.times()
    subprocess.run(
        [sys.executable, "-m", "qiskit_junta", *command.split()],
        cwd=folder,
        env=os.environ | {"NUMBA_CACHE_DIR": str(cache)},
        stdout=subprocess.DEVNULL,
        check=True,
    )
    after = os.times()
    return (
        after.children_user + after.children_system - before.children_user - before.children_system
    )


def main():
    with tempfile.TemporaryDirectory() as root:
        folder = Path(root, "files")
        folder.mkdir()
        for name, text in FILES.items():
            (folder / name).write_text(text)
        for command in COMMANDS:
            name = command.split()[0]
            first = cpu_seconds(command, folder, Path(root, name))
            later = cpu_seconds(command.replace("-o ", "-o again-"), folder, Path(root, name))
            report(f"{name}: seconds of the first run", first)
            report("  of a later run", later)


if __name__ == "__main__":
    main()
