"""Run the named benchmarks, or all of them: ``python -m benchmarks [name ...]``."""

import importlib
import sys
from pathlib import Path

from benchmarks.common import in_new_process, missed, report


def run(name):
    importlib.import_module(f"benchmarks.{name}").main()
    return missed


def main():
    files = sorted(Path(__file__).parent.glob("[a-z]*.py"))
    known = [file.stem for file in files if "\ndef main(" in file.read_text("utf-8")]
    if unknown := set(sys.argv[1:]) - set(known):
        sys.exit(f"There is no benchmark {unknown.pop()!r}. Choose from: {', '.join(known)}.")
    misses = []
    for name in sys.argv[1:] or known:
        print(f"\n== {name}", flush=True)
        failed, megabytes = in_new_process(importlib.import_module("benchmarks.__main__").run, name)
        report("peak megabytes of the benchmark's own process", megabytes)
        misses += [f"{name}: {line.strip()}" for line in failed]
    sys.exit("\n  ".join(["Missed:", *misses]) if misses else 0)


if __name__ == "__main__":
    main()
