"""The one way that partita compiles a function."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np

# The cache uses private names of Numba's. Without them, each process compiles for itself.
with suppress(ImportError, AttributeError):
    from partita.blocks.kernel_cache import KernelCache

try:
    from partita.blocks import compiler
except (ImportError, AttributeError):  # It uses private names, and saves only compile time.
    compiler = None  # type: ignore[assignment]

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
_Function = TypeVar("_Function", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "forceinline": False}

#: For `numba.extending.overload`, so that a kernel takes the function in as it does any helper.
OVERLOAD_OPTIONS = _OPTIONS | {"fastmath": False}
if compiler:
    OVERLOAD_OPTIONS["pipeline_class"] = compiler.Pipeline


def _compiler(cached: bool = True, **flags: Any) -> Callable[[_Function], _Function]:
    options = _OPTIONS | flags

    def compile_lazily(function: _Function) -> _Function:
        if numba.config.DISABLE_JIT:
            return function
        if compiler:
            dispatcher = compiler.Kernel(function, **options)
        else:
            dispatcher = numba.njit(function, nogil=True, **options)
        if cached:
            # Where no folder is writable, not even the user's, each process compiles for itself.
            with suppress(RuntimeError, NameError, AttributeError, TypeError):
                dispatcher._cache = KernelCache(function)
        return cast(_Function, dispatcher)

    return compile_lazily


#: Sums may be reordered and fused, so that loops vectorise. NaN and infinity keep their meaning.
kernel = _compiler(fastmath={"reassoc", "contract", "nsz"})

#: For kernels whose order of rounding matters. Explicit, since callees inherit a caller's flags.
strict_kernel = _compiler(fastmath=False)

#: A strict helper that is always written into the kernel that calls it.
inlined = _compiler(cached=False, fastmath=False, forceinline=True)


def frozen(array: Array, dtype: Any = None) -> Array:
    """A read-only C-ordered view or copy: each other layout or flag is another compilation."""
    view = np.ascontiguousarray(array, dtype).view()
    view.setflags(write=False)
    return view
