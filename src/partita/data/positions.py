"""Positions of rows: drawing some at random, and naming one in an error."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, SupportsInt

import numpy as np

from partita.blocks.kernel import Array

Seed = int | list[int] | np.random.Generator

_first_row = ContextVar("first_row", default=0)


def subsample(n: int, size: int, seed: Seed = 0) -> Array:
    """`size` distinct positions below n, ascending; all of them if there are no more."""
    if n <= size:
        return np.arange(n)
    return np.sort(np.random.default_rng(seed).choice(n, size, replace=False))


def row_at(position: SupportsInt) -> str:
    """Names a row of the chunk at hand by its place among all rows."""
    return f"row {_first_row.get() + int(position)}"


def from_row(task: Callable[..., Any], first: int, *chunks: Any) -> Any:
    """Runs the task on chunks that start at row `first`."""
    if not first:
        return task(*chunks)
    token = _first_row.set(first)
    try:
        return task(*chunks)
    finally:
        _first_row.reset(token)
