"""The time limit, the threads and the device of one training run."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import TypeVar

import torch

from xlnn.errors import OptionError
from xlnn.model.chunks import SharedSetting, one_blas_thread
from xlnn.training.base import Progress
from xlnn.training.options import TrainingOptions

T = TypeVar("T")
_FITTING_SHARE = 0.75  # of a time limit; the rest is for predicting every row, and for the ranges
_MOST_THREADS = 6


class CancelledError(Exception):
    """Ends the work of other threads once the caller's thread has failed or been interrupted."""


class Runtime:
    """Runs jobs side by side, and tells their loops when to stop.

    The time limit is one deadline. A loop asks `out_of_time` between its steps, and if so keeps
    what it has. Work that has several stages gives each a share with `stage`.
    """

    def __init__(self, options: TrainingOptions, progress: Progress | None, threads: int) -> None:
        self.device = _device(options.device)
        self.progress: Progress = progress or (lambda share, epoch, loss: None)
        self.threads = threads
        self.timed = options.time_limit is not None
        self.deadline = time.perf_counter() + _FITTING_SHARE * (options.time_limit or math.inf)
        self.cut_short = False  # whether any loop stopped for the deadline
        self.cancelled = False
        self.pool = ThreadPoolExecutor(max(threads - 1, 1))

    def check_cancelled(self) -> None:
        """End this thread's work if the run is over. Long loops call this, so Ctrl-C ends them."""
        if self.cancelled:
            raise CancelledError

    def out_of_time(self) -> bool:
        """Return whether the deadline has passed. Ask only when there is work left to skip."""
        self.check_cancelled()
        passed = time.perf_counter() > self.deadline
        self.cut_short |= passed
        return passed

    @contextmanager
    def stage(self, share: float) -> Iterator[None]:
        """Give the work inside only this share of the time that is left."""
        deadline, now = self.deadline, time.perf_counter()
        self.deadline = now + share * (deadline - now)
        try:
            yield
        finally:
            self.deadline = deadline

    def start(self, job: Callable[[], T]) -> Future[T]:
        """Begin a job beside the caller's own work; with one thread, do it at once."""
        if self.threads > 1:
            return self.pool.submit(torch.inference_mode()(job))
        done: Future[T] = Future()
        done.set_result(job())
        return done

    def finish(self, jobs: Sequence[tuple[Future[T], Callable[[], T]]]) -> list[T]:
        """Wait for started jobs, doing in this thread those that no other has begun."""
        own = {future: job() for future, job in reversed(jobs) if future.cancel()}
        others = [future for future, _ in jobs if future not in own]
        while wait(others, timeout=0.1).not_done:  # an endless wait is deaf to Ctrl-C on Windows
            pass
        return [own[future] if future in own else future.result() for future, _ in jobs]

    def together(self, jobs: Sequence[Callable[[], T]]) -> list[T]:
        """Do the first job in this thread and the others beside it; return the results in order."""
        started = [(self.start(job), job) for job in jobs[1:]]
        return [jobs[0](), *self.finish(started)]


@contextmanager
def running(options: TrainingOptions, progress: Progress | None) -> Iterator[Runtime]:
    """Provide a `Runtime`, with torch and BLAS held to one thread each while it lasts.

    Our arrays are small, so whole jobs side by side beat threads within each operation. That also
    keeps the numbers the same on any count of cores.
    """
    with one_thread() as threads:
        runtime = Runtime(options, progress, min(threads, _MOST_THREADS))
        try:
            yield runtime
        finally:
            runtime.cancelled = True
            runtime.pool.shutdown(cancel_futures=True)


@contextmanager
def one_thread() -> Iterator[int]:
    """Give the number of threads that torch was allowed, and hold it and BLAS to one."""
    with _one_torch_thread() as threads, one_blas_thread(), torch.inference_mode():
        yield threads


@SharedSetting
@contextmanager
def _one_torch_thread() -> Iterator[int]:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield threads
    finally:
        torch.set_num_threads(threads)


def _device(name: str) -> torch.device:
    device = torch.device(name)
    if device.type == "cuda":
        present = (device.index or 0) < torch.cuda.device_count()
    else:
        present = device.type == "cpu" or torch.backends.mps.is_available()
    if not present:
        raise OptionError(
            f"Option device is {name}, but PyTorch finds no such device on this computer. "
            "Set device to cpu, or install a PyTorch that supports your graphics card."
        )
    return device
