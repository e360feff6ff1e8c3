"""The one way that partita compiles a function."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
_Function = TypeVar("_Function", bound=Callable[..., Any])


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


def _compiler(**options: Any) -> Callable[[_Function], _Function]:
    def compile_lazily(function: _Function) -> _Function:
        jit = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)
        dispatcher = jit(function)
        # Where no folder is writable, not even the user's, each process compiles for itself.
        with suppress(RuntimeError):
            dispatcher.enable_caching()
            # Loading calls back into Python from C, where a KeyboardInterrupt would be a crash.
            cache = dispatcher._cache
            cache.load_overload = _signals_deferred()(cache.load_overload)
        return cast(_Function, dispatcher)

    return compile_lazily


#: Sums may be reordered and fused, so that loops vectorise. NaN and infinity keep their meaning.
kernel = _compiler(fastmath={"reassoc", "contract", "nsz"})

#: For kernels whose order of rounding matters. Explicit, since callees inherit a caller's flags.
strict_kernel = _compiler(fastmath=False)


def frozen(array: Array, dtype: Any = None) -> Array:
    """A read-only C-ordered view or copy: each other layout or flag is another compilation."""
    view = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view
