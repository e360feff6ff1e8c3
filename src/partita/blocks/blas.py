"""Holds BLAS to one thread while partita works: its own threading changes the last bits."""

import os
import sys
import threading
from contextlib import ContextDecorator
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_holders = 0
_earlier_limits: dict[str, tuple[Any, int]] = {}


@cache
def _libraries(scipy_is_loaded: bool) -> list[Any]:
    # Finding them costs milliseconds. SciPy brings a BLAS of its own, so look again once it loads.
    return ThreadpoolController().select(user_api="blas").lib_controllers


def blas_threads() -> int:
    """What BLAS may use outside partita, as `threadpool_limits` sets it. 0 if that is unknown."""
    with _lock:
        if _earlier_limits:
            return max(limit for _, limit in _earlier_limits.values())
        libraries = _libraries("scipy.linalg" in sys.modules)
        return max((library.get_num_threads() for library in libraries), default=0)


def _restore() -> None:
    while _earlier_limits:
        library, limit = _earlier_limits.popitem()[1]
        library.set_num_threads(limit)


class single_threaded_blas(ContextDecorator):
    """The limit is process-wide, so callers are counted and the last one out restores it."""

    def __enter__(self) -> None:
        global _holders
        with _lock:
            for library in _libraries("scipy.linalg" in sys.modules):
                if library.filepath not in _earlier_limits:
                    _earlier_limits[library.filepath] = library, library.get_num_threads()
                    library.set_num_threads(1)
            _holders += 1

    def __exit__(self, *_: object) -> None:
        global _holders
        with _lock:
            _holders = max(_holders - 1, 0)
            if not _holders:
                _restore()


def _forget_other_threads() -> None:
    global _lock, _holders
    _lock, _holders = threading.Lock(), 0


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_other_threads)
