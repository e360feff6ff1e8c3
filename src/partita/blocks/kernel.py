"""The one way that partita compiles a function."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np

from partita.blocks.kernel_cache import KernelCache

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
_Function = TypeVar("_Function", bound=Callable[..., Any])


def _compiler(**options: Any) -> Callable[[_Function], _Function]:
    def compile_lazily(function: _Function) -> _Function:
        jit = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)
        dispatcher = jit(function)
        # Where no folder is writable, not even the user's, each process compiles for itself.
        with suppress(RuntimeError):
            dispatcher._cache = KernelCache(function)
        return cast(_Function, dispatcher)

    return compile_lazily


#: Sums may be reordered and fused, so that loops vectorise. NaN and infinity keep their meaning.
kernel = _compiler(fastmath={"reassoc", "contract", "nsz"})

#: For kernels whose order of rounding matters. Explicit, since callees inherit a caller's flags.
strict_kernel = _compiler(fastmath=False)

#: A strict kernel that neither makes nor returns an array, and so need not count references.
bare_kernel = _compiler(fastmath=False, _nrt=False)


def frozen(array: Array, dtype: Any = None) -> Array:
    """A read-only C-ordered view or copy: each other layout or flag is another compilation."""
    view = np.ascontiguousarray(array, dtype).view()
    view.setflags(write=False)
    return view
