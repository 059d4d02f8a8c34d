"""Each command's first run, which compiles its kernels, beside the second release. CPU seconds."""

import contextlib
import io
import tempfile
import time
from pathlib import Path

from benchmarks.common import SECOND_RELEASE, in_new_process, in_release, report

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


def run(folder, command):
    """The CPU seconds of this process so far, imports included."""
    from qiskit_junta.cli import main

    with contextlib.chdir(folder), contextlib.redirect_stdout(io.StringIO()):
        assert not main(command.split())
    return time.process_time()


def main():
    with tempfile.TemporaryDirectory() as root:
        ours, theirs = Path(root, "ours"), Path(root, "theirs")
        for folder in ours, theirs:
            folder.mkdir()
            for name, text in FILES.items():
                (folder / name).write_text(text)
        for command in COMMANDS:
            name = command.split()[0]
            cache = {"NUMBA_CACHE_DIR": str(Path(root, name))}
            first = in_new_process(run, ours, command, **cache)[0]
            later = in_new_process(run, ours, command.replace("-o ", "-o again-"), **cache)[0]
            before = in_release(run, theirs, command, commit=SECOND_RELEASE, **cache)[0]
            report(f"{name}: seconds of the first run", first)
            report("  of a later run", later)
            report("  the first, as a share of the second release's", first / before, at_most=0.5)


if __name__ == "__main__":
    main()
