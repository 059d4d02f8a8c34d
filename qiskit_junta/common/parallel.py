"""Running independent blocks of work on all cores, or on a Dask cluster, with progress."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numba
from tqdm import tqdm

T = TypeVar("T")


def progress_bar(total: float, description: str, unit: str = "it") -> tqdm:
    """A bar on stderr that appears once the work has taken two seconds, and then clears itself."""
    scaled = total >= 10_000
    return tqdm(total=total, desc=description, unit=unit, unit_scale=scaled, delay=2, leave=False)


def num_threads() -> int:
    """All the cores that this process may use, unless ``NUMBA_NUM_THREADS`` says otherwise."""
    return numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]


def thread_map(function: Callable[[Any], T], blocks: Iterable[Any]) -> Iterator[T]:
    """``map`` on a thread pool, for functions that release the GIL."""
    with ThreadPoolExecutor(num_threads()) as pool:
        yield from map_ahead(lambda block: pool.submit(function, block), blocks, 4 * num_threads())


def map_ahead(submit: Callable[[Any], Any], blocks: Iterable[Any], ahead: int) -> Iterator[Any]:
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
