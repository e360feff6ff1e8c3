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


def stratified(labels: Array, size: int, seed: Seed = 0, least: int | None = None) -> Array:
    """About `size` ascending positions, with a few of each label and of -1, or about `least`."""
    if len(labels) <= size:
        return np.arange(len(labels))
    counts = np.bincount(labels + 1)
    least = least or max(2, min(30, size // len(counts)))
    chances = np.maximum(size / len(labels), least / np.maximum(counts, 1))
    return np.flatnonzero(np.random.default_rng(seed).random(len(labels)) < chances[labels + 1])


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
