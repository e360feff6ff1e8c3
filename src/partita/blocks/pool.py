"""One pool of threads. The caller works too, so Ctrl-C reaches it between two items."""

import itertools
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

from partita.blocks.blas import blas_threads, single_threaded_blas
from partita.blocks.forking import forked, forks
from partita.blocks.progress import announce

Item = TypeVar("Item")
Result = TypeVar("Result")

_limit: ContextVar[int | None] = ContextVar("limit", default=None)
_abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


@contextmanager
def thread_limit(threads: int) -> Iterator[None]:
    """Limits the threads that partita uses inside a `with` block. Results do not change.

    Parameters
    ----------
    threads : int
        The most threads to use, at least 1.

    Returns
    -------
    context manager
        It lifts the limit when the block ends.

    Examples
    --------
    >>> import partita as pt
    >>> with pt.thread_limit(1):
    ...     pt.cluster([0, 1, 2, 8, 10], 2, "kmeans").sizes
    (3, 2)
    """
    if threads < 1:
        raise ValueError(f"the thread limit must be at least 1, not {threads}")
    token = _limit.set(threads)
    try:
        yield
    finally:
        _limit.reset(token)


def thread_count() -> int:
    """The cores this process may use, less any limit that the user has set."""
    if not threading.main_thread().is_alive():
        return 1  # Python is shutting down, and starts no more workers.
    cores = _cores(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 0)
    asked = _limit.get() or _setting("PARTITA_NUM_THREADS")
    if not asked:
        # Dask leaves its workers' limits in the environment, but BLAS read that before it did.
        left_by_dask = "distributed.nanny" in sys.modules and "MALLOC_TRIM_THRESHOLD_" in os.environ
        for_blas_alone = _setting("OPENBLAS_NUM_THREADS") or _setting("MKL_NUM_THREADS")
        asked = 0 if left_by_dask else _setting("OMP_NUM_THREADS")
        if left_by_dask or not for_blas_alone:
            asked = min(asked or cores, blas_threads() or cores)
    return min(asked or cores, cores)


def _setting(name: str) -> int:
    outermost = os.environ.get(name, "").partition(",")[0].strip()  # OpenMP lists nested counts.
    return int(outermost) if outermost.isdecimal() else 0


@cache
def _cores(affinity: int) -> int:
    """Also within a container's quota. It is asked again if the `affinity` changes."""
    from joblib import cpu_count

    return int(cpu_count())


def checkpoint() -> None:
    """Stops an item whose caller has been interrupted. Long items call it between kernels."""
    abandoned = _abandoned.get()
    if abandoned is not None and abandoned.is_set():
        raise CancelledError


def run(task: Callable[[Item], Result], items: Sequence[Item], stage: str = "") -> list[Result]:
    """`[task(item) for item in items]` on all cores. Inside another task it runs in place."""
    if len(items) <= 1 or _abandoned.get() is not None:
        results = []
        for item in items:
            checkpoint()
            results.append(task(item))
        return results
    with single_threaded_blas():
        if forks(stage):
            count = min(thread_count(), len(items))
            with thread_limit(1):
                return forked(task, items, stage, count if count > 1 else 0)
        return _share(task, items, stage)


def _share(task: Callable[[Item], Result], items: Sequence[Item], stage: str) -> list[Result]:
    results: list[Any] = [None] * len(items)
    failures: dict[int, Exception] = {}
    turns = itertools.count()
    abandoned = threading.Event()

    def work() -> None:
        token = _abandoned.set(abandoned)
        try:
            while not (failures or abandoned.is_set()) and (turn := next(turns)) < len(items):
                if stage:
                    announce(stage, turn / len(items))
                try:
                    results[turn] = task(items[turn])
                except Exception as failure:
                    failures[turn] = failure
        finally:
            _abandoned.reset(token)

    helpers = []
    with suppress(RuntimeError):  # The main thread has just ended, so this one works alone.
        for _ in range(min(thread_count(), len(items)) - 1):
            helpers.append(_executor().submit(work))
    try:
        work()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    finally:
        abandoned.set()
    if failures:
        # The earliest, so that the error does not depend on the number of threads.
        raise failures[min(failures)]
    if stage:
        announce(stage, 1.0)
    return results


@cache
def _executor() -> Executor:
    from concurrent.futures import ThreadPoolExecutor  # It cannot load once shutdown has begun.

    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="partita")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_executor.cache_clear)
