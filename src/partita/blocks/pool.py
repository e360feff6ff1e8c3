"""One pool of threads. The caller works too, so Ctrl-C reaches it between two items."""

import itertools
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

from partita.blocks.blas import single_threaded_blas
from partita.blocks.progress import announce

Item = TypeVar("Item")
Result = TypeVar("Result")

_limit: ContextVar[int | None] = ContextVar("limit", default=None)
_abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


@contextmanager
def thread_limit(threads: int) -> Iterator[None]:
    """Use at most this many threads for the calls inside the `with` block."""
    if threads < 1:
        raise ValueError(f"the thread limit must be at least 1, not {threads}")
    token = _limit.set(threads)
    try:
        yield
    finally:
        _limit.reset(token)


def thread_count() -> int:
    """The cores this process may use, less any limit that the user has set."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    setting = os.environ.get("PARTITA_NUM_THREADS") or os.environ.get("OMP_NUM_THREADS", "")
    outermost = setting.partition(",")[0].strip()  # OpenMP lists one count per level of nesting.
    asked = _limit.get() or (int(outermost) if outermost.isdecimal() else 0)
    return min(asked, cores or 1) or cores or 1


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

    helpers = [_executor().submit(work) for _ in range(min(thread_count(), len(items)) - 1)]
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
def _executor() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="partita")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_executor.cache_clear)
