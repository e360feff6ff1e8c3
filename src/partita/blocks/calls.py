"""Work that is described now and run later, on this machine's threads or on Dask."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial, reduce
from itertools import islice
from typing import Any, TypeVar

Item = TypeVar("Item")

_FAN_IN = 8


class Call:
    """`function(*arguments)`, where an argument may itself be a call.

    A call and all that it rests on run as one task, in which a shared argument is made once.
    A call that stands `apart` is a task of its own, so what it reads need not be held any longer.
    """

    def __init__(self, function: Callable[..., Any], *arguments: Any, apart: bool = False) -> None:
        self.function, self.arguments, self.apart = function, arguments, apart


def result_of(call: Any, known: dict[Call, Any] | None = None) -> Any:
    """Runs the call here. `known` holds the results of calls that have been made."""
    if not isinstance(call, Call):
        return call
    known = {} if known is None else known
    if call not in known:
        scope = {} if call.apart else known
        known[call] = call.function(*(result_of(argument, scope) for argument in call.arguments))
    return known[call]


def groups(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    rest = iter(items)
    return iter(lambda: list(islice(rest, size)), [])


def tree(items: Iterable[Item], count: int, join: Callable[[list[Item]], Item]) -> Item:
    """Joins neighbours until one is left, holding only a few items of each level at a time."""
    while count > 1:
        items, count = map(join, groups(items, _FAN_IN)), -(-count // _FAN_IN)
    return next(iter(items))


def merging(calls: list[Call], merge: Callable[[Any, Any], Any]) -> Call:
    """The call that merges the results of these, in order, by the same `tree`."""
    join = partial(_merged, merge)
    return tree(calls, len(calls), lambda group: Call(join, *group, apart=True))


def _merged(merge: Callable[[Any, Any], Any], *parts: Any) -> Any:
    return reduce(merge, parts)
