"""Work through a table a few hundred rows at a time, so that its features stay in the cache."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache
from typing import Any

import numpy as np

from xlnn.model.ops import Floats

# In an array that stays in the cache. Larger ones take 3 times as long a cell.
CACHED_CELLS = 64_000
LARGEST = 1e100  # beyond this, squares overflow
_CHUNK = 512
_FEW_ROWS = 32  # too few for BLAS to start threads of its own
_MANY_ROWS = 8_000
_MOST_THREADS = 4


def in_chunks(function: Callable[..., Floats], x: Floats, *more: Floats) -> Floats:
    """Apply a function of the rows of `x`, and of the same rows of any more tables."""

    def chunk(start: int) -> Floats:
        rows = slice(start, start + _CHUNK)
        part = np.asfortranarray(x[rows], float).clip(-LARGEST, LARGEST)
        with np.errstate(over="ignore"):
            return function(part, *(table[rows] for table in more))

    if len(x) <= _FEW_ROWS:
        return chunk(0)
    starts = range(0, len(x), _CHUNK)
    with one_blas_thread() as threads:
        if threads == 1 or len(x) < _MANY_ROWS:
            return np.concatenate([chunk(start) for start in starts])
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(min(threads, _MOST_THREADS)) as pool:
            return np.concatenate(list(pool.map(chunk, starts)))


class SharedSetting:
    """A change to the process's settings that several threads may need at once.

    The first to enter makes it and the last to leave undoes it. All get the first one's value.
    """

    def __init__(self, change: Callable[[], AbstractContextManager[int]]) -> None:
        self.change, self.lock, self.undo = change, threading.Lock(), ExitStack()
        self.users = self.value = 0

    @contextmanager
    def __call__(self) -> Iterator[int]:
        with self.lock:
            if not self.users:
                self.value = self.undo.enter_context(self.change())
            self.users += 1
        try:
            yield self.value
        finally:
            with self.lock:
                self.users -= 1
                if not self.users:
                    self.undo.close()


@SharedSetting
@contextmanager
def one_blas_thread() -> Iterator[int]:
    """Give the number of threads that numpy was allowed, and hold it to one.

    On products as small as ours, BLAS's threads mostly wait for each other, and for many times
    the work itself when another core is busy.
    """
    threads = min((library["num_threads"] for library in _blas().info()), default=1)
    with _blas().limit(limits=1):
        yield threads


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
