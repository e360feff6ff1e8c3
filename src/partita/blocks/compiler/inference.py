"""Type inference that works out each call's signature once.

Numba tries every template of `+` or `[]` again at each use, in each round of inference.
"""

import operator
from collections.abc import Sequence
from functools import cache
from typing import Any

from numba import types

_EXTREMES = {min: operator.lt, max: operator.gt}


class Typing:
    """Stands in for Numba's typing context."""

    def __init__(self, context: Any) -> None:
        self._context = context
        # An overloaded function's code depends on the caller's flags, so these are not shared.
        self._signature = cache(_signature.__wrapped__)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        if extreme(function, arguments):  # Numba would compile a function for each pair of types.
            plain = list(map(types.unliteral, arguments))
            return self._context.unify_types(*plain)(*plain)
        if getattr(getattr(function, "typing_key", function), "__module__", "") == "_operator":
            return _signature(self._context, function, *arguments)
        if keywords:
            return self._context.resolve_function_type(function, arguments, keywords)
        return self._signature(self._context, function, *arguments)

    def resolve_setitem(self, *arguments: Any) -> Any:
        return _signature(self._context, operator.setitem, *arguments)


@cache
def _signature(context: Any, function: Any, *arguments: Any) -> Any:
    return context.resolve_function_type(function, arguments, {})


def extreme(function: Any, arguments: Sequence[Any]) -> Any:
    """The comparison that picks the result, if this is `min` or `max` of two numbers."""
    if len(arguments) == 2 and all(isinstance(each, types.Number) for each in arguments):
        return _EXTREMES.get(getattr(function, "typing_key", function))
    return None
