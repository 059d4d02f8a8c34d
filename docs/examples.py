"""The examples in the manual. ``python -m docs.examples [page ...]`` rewrites their output."""

import contextlib
import io
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```(?:\n\n```text\n(.*?)^```)?", re.M | re.S)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def run(language, code, namespace):
    """What one block prints. A page's Python blocks share a namespace."""
    if language == "sh":
        path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
        command, environment = ["sh", "-e", "-c", code], os.environ | {"PATH": path}
        return subprocess.check_output(command, env=environment, text=True)
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(code, namespace)
    return printed.getvalue()


def refresh(page):
    namespace = {}

    def rerun(block):
        language, code, _ = block.groups()
        printed = run(language, code, namespace)
        return f"```{language}\n{code}```" + (f"\n\n```text\n{printed}```" if printed else "")

    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        page.write_text(BLOCK.sub(rerun, page.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    for page in [Path(name).resolve() for name in sys.argv[1:]] or PAGES:
        refresh(page)
