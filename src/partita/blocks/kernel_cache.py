"""Numba's disk cache, made safe against stale, damaged and unwritable files.

Numba looks only at a kernel's own file, though its helpers and constants are compiled into it.
"""

import hashlib
import inspect
import pickle
import signal
import sys
import threading
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, cached_property
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numpy as np
from numba.core import caching, serialize
from numba.core.runtime import rtsys

from partita.blocks.target import SETTINGS

#: Seconds. No kernel takes this long to compile, so the other process has been suspended.
_PATIENCE = 5.0


class KernelCache(caching.FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        _ = super()._index_key  # Were it gone, ours would go uncalled, and stale code would run.
        # Now, since the file may have changed again by the time of the first call.
        self._compiler = _compiler_digests()
        _source_digest(function.__module__)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Loading calls back into Python from C, where a KeyboardInterrupt would be a crash.
        with _signals_deferred():
            try:
                # Numba would first import all that it needs to compile, SciPy's BLAS included.
                rtsys.initialize(context)
                return self._load_overload(signature, context)
            except Exception:  # Unpickling a damaged file can raise anything.
                with suppress(OSError):
                    self.flush()
                return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        # A full disk, or a damaged index that cannot be replaced, costs only a later compilation.
        with suppress(Exception):
            super().save_overload(signature, compiled)

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Waits a while for another process that is compiling this kernel, to use its work."""
        with ExitStack() as held:
            with suppress(ImportError, OSError):
                import fcntl

                path = Path(self.cache_path, f"{self._impl.filename_base}.lock")
                file, deadline = held.enter_context(path.open("a")), time.monotonic() + _PATIENCE
                while time.monotonic() < deadline:
                    with suppress(BlockingIOError):
                        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                        break
                    time.sleep(0.005)
            yield

    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, ...]:
        return *super()._index_key(signature, codegen), SETTINGS, self._dependencies

    @cached_property
    def _dependencies(self) -> str:
        facts = sorted({*_compiled_in(self._py_func, set()), *self._compiler})
        return hashlib.sha256("\n".join(facts).encode()).hexdigest()


class _CheckedFiles(caching.IndexDataCacheFile):
    """Two processes that save at once may pick one file name, so each file says what it holds."""

    def save(self, key: Any, data: Any) -> None:
        payload = serialize.dumps(data)
        super().save(key, (key, zlib.crc32(payload), payload))

    def load(self, key: Any) -> Any:
        held, checksum, payload = super().load(key) or (None, 0, b"")
        return pickle.loads(payload) if held == key and zlib.crc32(payload) == checksum else None


def _compiled_in(value: Any, seen: set[int]) -> Iterator[str]:
    """Digests of the modules that define what a kernel uses, and the values of its constants."""
    value = getattr(value, "py_func", None) or getattr(value, "_defn", value)
    if id(value) in seen:
        return
    seen.add(id(value))
    home = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
    if (home or "").partition(".")[0] != "partita":
        return
    yield _source_digest(home)
    for used in inspect.get_annotations(value).values() if callable(value) else ():
        yield from _compiled_in(used, seen)
    if inspect.isfunction(value):
        for name in _names(value.__code__) & value.__globals__.keys():
            used = value.__globals__[name]
            if isinstance(used, int | float | str | tuple | np.ndarray | np.generic):
                constant = used.tobytes() if hasattr(used, "tobytes") else used
                yield f"{home}.{name} = {constant!r}"
            yield from _compiled_in(used, seen)


def _names(code: CodeType) -> set[str]:
    inner = (_names(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*inner)


@cache
def _compiler_digests() -> list[str]:
    """Kernels also depend on how they were compiled."""
    parts = "", ".inference", ".linking", ".lowering", ".pipeline"
    return [_source_digest(f"partita.blocks.compiler{part}") for part in parts]


@cache
def _source_digest(module: str) -> str:
    with suppress(OSError, KeyError, AttributeError):
        return hashlib.sha256(Path(str(sys.modules[module].__file__)).read_bytes()).hexdigest()
    return module


@contextmanager
def _signals_deferred() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    pending: list[int] = []
    handlers = {
        number: signal.signal(number, lambda number, _: pending.append(number))
        for number in (signal.SIGINT, signal.SIGTERM)
        if callable(signal.getsignal(number))
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if pending:
            signal.raise_signal(pending[0])
