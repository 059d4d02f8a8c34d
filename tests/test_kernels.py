import io
import sys

import pytest
from numba.core import event

from qiskit_junta.common import jit as kernels
from qiskit_junta.common.jit import kernel


class Terminal(io.StringIO):
    def isatty(self):
        return True


def compile_one(module):
    """A function with no file of its own, so that no cache holds it."""
    names = {"__name__": module}
    exec("def increment(x): return x + 1", names)
    assert kernel(names["increment"])(1) == 2


@pytest.mark.parametrize(("stream", "notices"), [(Terminal, 1), (io.StringIO, 0)])
def test_compiling_is_announced_once_and_only_on_a_terminal(monkeypatch, stream, notices):
    monkeypatch.setattr(sys, "stderr", stream())
    compile_one(kernels.__name__)  # The package's own listener has now had its turn.
    monkeypatch.setattr(sys, "stderr", stream())
    with event.install_listener("numba:compile", kernels._Notice()):
        compile_one(__name__)
        assert not sys.stderr.getvalue()
        compile_one(kernels.__name__)
        compile_one(kernels.__name__)
    assert sys.stderr.getvalue().count("Compiling") == notices
