"""Running independent blocks of work on all cores, or on a Dask cluster, with progress."""

import itertools
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar
from weakref import WeakSet

import numba
from tqdm import tqdm

Block = TypeVar("Block")
T = TypeVar("T")
_BARS: WeakSet[tqdm] = WeakSet()


def progress_bar(total: float, description: str, unit: str = "it") -> tqdm:
    """A bar on stderr that appears once the work has taken two seconds, and then clears itself.

    It shows in a terminal and in Jupyter, and stays out of redirected output. A bar inside another
    stays hidden, since Jupyter would print the escape codes that stack them.
    """
    is_nested = any(not bar.disable for bar in _BARS)  # Closing a bar disables it.
    in_jupyter = type(sys.stderr).__module__.startswith("ipykernel")
    bar = tqdm(
        total=total,
        desc=description,
        unit=unit,
        unit_scale=total >= 10_000,
        delay=2,
        leave=False,
        disable=is_nested or (False if in_jupyter else None),  # None: unless on a terminal.
    )
    if not bar.disable:
        _BARS.add(bar)
    return bar


def num_threads() -> int:
    """All the cores that this process may use, unless ``NUMBA_NUM_THREADS`` says otherwise."""
    return numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]


def thread_map(function: Callable[[Block], T], blocks: Iterable[Block]) -> Iterator[T]:
    """``map`` on a thread pool, for functions that release the GIL."""
    with ThreadPoolExecutor(num_threads()) as pool:
        yield from map_ahead(lambda block: pool.submit(function, block), blocks, 4 * num_threads())


def map_ahead(
    submit: Callable[[Block], Future[T]], blocks: Iterable[Block], ahead: int
) -> Iterator[T]:
    """The result of each block's future, in order.

    Only ``ahead`` blocks are in flight, so memory stays flat and Ctrl-C acts within one block.
    """
    futures = map(submit, blocks)
    pending = deque(itertools.islice(futures, ahead))
    try:
        while pending:
            result = pending[0].result()
            pending.popleft()
            pending.extend(itertools.islice(futures, 1))
            yield result
    finally:
        for future in pending:
            future.cancel()
