"""Timing and reporting, shared by the benchmarks."""

import io
import multiprocessing
import os
import re
import subprocess
import sys
import tarfile
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest import mock

RELEASE, SECOND_RELEASE = "8a9c810", "b675fed"
missed = []


def best_time(call, repeats=3):
    """The shortest of several runs in seconds, and the last result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), result


def report(name, value, *, at_least=None, at_most=None):
    """Print one figure, and whether it meets its target."""
    line = f"{name:<78} {value:>12,.4g}" if abs(value) < 1e4 else f"{name:<78} {value:>12,.0f}"
    if at_least is not None or at_most is not None:
        met = (at_least is None or value >= at_least) and (at_most is None or value <= at_most)
        limits = [
            f"{sign} {x:g}" for sign, x in ((">=", at_least), ("<=", at_most)) if x is not None
        ]
        line += f"   target {' and '.join(limits)}: {'met' if met else 'MISSED'}"
        if not met:
            missed.append(name)
    print(line, flush=True)


def peak_megabytes():
    """The most memory that this process has held. Linux only."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def in_new_process(function, *arguments, **environment):
    """Call a module's function in a fresh interpreter. Gives its result and the peak megabytes."""
    with (
        mock.patch.dict(os.environ, environment),
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool,
    ):
        return pool.submit(function, *arguments).result(), pool.submit(peak_megabytes).result()


def in_release(function, *arguments, commit=RELEASE, **environment):
    """``in_new_process``, with the package as in a release, by default the first. Needs git.

    The function's module must import only what that release has. Its arguments and its result
    must be plain data.
    """
    folder = Path(tempfile.gettempdir(), f"qiskit-junta-{commit}")  # Keeps the compiled kernels.
    if not folder.exists():
        command = ["git", "archive", commit, "qiskit_junta"]
        archive = subprocess.check_output(command, cwd=Path(__file__).parents[1])
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
    with mock.patch.object(sys, "path", [str(folder), *sys.path]):
        return in_new_process(function, *arguments, **environment)
