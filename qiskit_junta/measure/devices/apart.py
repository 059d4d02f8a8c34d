"""Running Aer in a child process, which Ctrl-C can stop. In this one, it would run to its end."""

import pickle
import subprocess
import sys

from qiskit.primitives import SamplerPubResult
from qiskit_aer import AerError
from qiskit_aer.primitives import SamplerV2

from ..template import Pub

# The pickles go through pipes between our own two processes, and never into a file.
_CHILD = """
import faulthandler, pickle, sys
sys.path[:] = pickle.load(sys.stdin.buffer)
sampler, pub, seconds = pickle.load(sys.stdin.buffer)
if seconds:
    faulthandler.dump_traceback_later(seconds, exit=True)
pickle.dump(sampler.run([pub]).result()[0], sys.stdout.buffer)
"""


def run_apart(sampler: SamplerV2, pub: Pub, seconds: float | None = None) -> SamplerPubResult:
    """``sampler.run([pub]).result()[0]``, at the cost of a second to start Python.

    Raises:
        TimeoutError: If the job takes longer than ``seconds``, not counting that start.
    """
    child = subprocess.run(
        [sys.executable, "-P", "-c", _CHILD],
        input=pickle.dumps(sys.path) + pickle.dumps((sampler, pub, seconds)),
        capture_output=True,
        check=False,
    )
    if child.returncode and b"Timeout (" in child.stderr:  # As faulthandler writes it.
        raise TimeoutError
    if child.returncode:
        last_words = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise AerError(last_words or f"Aer's process ended with status {child.returncode}.")
    return pickle.loads(child.stdout)
