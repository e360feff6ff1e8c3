"""A shorter path through Numba's compiler, for kernels that make no arrays.

It takes half the time of the usual one and means the same. Such a kernel counts no references, its
helpers are optimised only as part of it, and passes for what it cannot contain are left out. Any
other kernel takes the usual path.
"""

from contextlib import nullcontext
from functools import cached_property
from typing import Any

import numba
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.core.targetconfig import ConfigStack

from partita.blocks.compiler.pipeline import Pipeline

__all__ = ["Kernel", "Pipeline"]


class Kernel(CPUDispatcher):
    """Python calls the cached machine code. Another kernel takes in the function's own IR."""

    def __init__(self, function: Any, **options: Any) -> None:
        self._options = options
        flags = options | {"nopython": True, "nogil": True, "_nrt": False}
        super().__init__(function, targetoptions=flags, pipeline_class=Pipeline)

    def compile(self, signature: Any) -> Any:
        with global_compiler_lock, getattr(self._cache, "turn", nullcontext)():
            return super().compile(signature)

    @property
    def _numba_type_(self) -> Any:
        caller = ConfigStack.top_or_none()
        is_lean = caller is not None and not caller.nrt
        return (self._lean_helper if is_lean else self._usual_helper)._numba_type_

    @cached_property
    def _lean_helper(self) -> Any:
        return self._helper(_nrt=False, pipeline_class=Pipeline)

    @cached_property
    def _usual_helper(self) -> Any:
        return self._helper(_nrt=True)

    def _helper(self, **options: Any) -> Any:
        return numba.njit(self.py_func, no_cpython_wrapper=True, **self._options, **options)

    def __reduce__(self) -> str:
        return str(self.__qualname__)
