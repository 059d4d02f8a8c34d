"""The one decorator that compiles a kernel."""

import contextlib
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, overload

import numba

F = TypeVar("F", bound=Callable[..., Any])


@overload
def kernel(function: F, /) -> F: ...
@overload
def kernel(**options: object) -> Callable[[F], F]: ...
def kernel(function: Callable[..., Any] | None = None, /, **options: object) -> Any:
    """``numba.njit`` without the GIL, cached on disk if any of Numba's folders can be written.

    Write ``@kernel``, or ``@kernel(inline="always")`` to pass Numba further options.
    """
    if function is None:
        return partial(kernel, **options)
    compile_with = partial(numba.njit, nogil=True, **options)
    with contextlib.suppress(RuntimeError):  # A read-only install, in a read-only home.
        return compile_with(cache=True)(function)
    return compile_with()(function)
