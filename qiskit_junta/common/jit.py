"""The decorators that compile kernels, and the notice that they are compiling."""

import contextlib
import sys
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, overload

import numba
from numba.core import event
from numba.extending import register_jitable
from tqdm import tqdm

F = TypeVar("F", bound=Callable[..., Any])
_PACKAGE = __name__.partition(".")[0]
_NOTICE = "Compiling for this processor, which takes a few seconds. Later runs reuse the result."


@overload
def kernel(function: F, /) -> F: ...
@overload
def kernel(**options: object) -> Callable[[F], F]: ...
def kernel(function: Callable[..., Any] | None = None, /, **options: object) -> Any:
    """``numba.njit`` without the GIL, cached on disk if any of Numba's folders can be written.

    Write ``@kernel``, or ``@kernel(inline="always")`` to pass Numba further options. Each new
    combination of argument types is compiled anew, so callers should keep to one. So is each NumPy
    function that a kernel calls: ``np.zeros`` or ``np.arange`` adds a tenth of a second to the
    first run, so the kernels that most commands need are given such arrays by their callers.
    """
    if function is None:
        return partial(kernel, **options)
    compile_with = partial(numba.njit, nogil=True, no_cfunc_wrapper=True, **options)
    with contextlib.suppress(RuntimeError):  # A read-only install, in a read-only home.
        return compile_with(cache=True)(function)
    return compile_with()(function)


def subkernel(function: F, /) -> F:
    """A function that only kernels call. It takes its caller's options, and is cached with it.

    That is quicker to compile than ``@kernel``, which adds an entry point for Python and makes
    another copy for every constant that a caller passes.
    """
    return register_jitable(function)


class _Notice(event.Listener):
    """Says once that a kernel is compiling, in a terminal or in Jupyter. Loading one is silent."""

    is_due = True

    def on_start(self, started: event.Event) -> None:
        module = started.data["dispatcher"].py_func.__module__ or ""
        if self.is_due and module.partition(".")[0] == _PACKAGE:
            self.is_due = False
            in_jupyter = type(sys.stderr).__module__.startswith("ipykernel")
            if in_jupyter or (sys.stderr is not None and sys.stderr.isatty()):
                tqdm.write(_NOTICE, file=sys.stderr)  # Above any progress bar.

    def on_end(self, ended: event.Event) -> None:
        """Nothing more to say."""


event.register("numba:compile", _Notice())
