"""Counting set bits inside Numba kernels."""

from collections.abc import Callable
from typing import Any, cast

from numba import types
from numba.extending import intrinsic


def _ctpop(typing_context: Any, word: Any) -> Any:
    """LLVM's portable ``ctpop``, which becomes a vector instruction where the CPU has one."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), emit


popcount = cast(Callable[[Any], int], intrinsic(_ctpop))
