"""Passes over rows. Blocks depend on the data's shape alone, never on the number of threads.

A task takes one block of each array and nothing that is tied to the block's position, so the
same task can run wherever the block is stored. `row_cost` is the task's rough number of
arithmetic operations per row. Arrays that are `Chunked` run the same blocks within each chunk.
"""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any, TypeVar

import numpy as np

from partita.blocks.calls import groups
from partita.blocks.chunked import source_of
from partita.blocks.kernel import Array
from partita.blocks.pool import checkpoint, run

Summary = TypeVar("Summary")

# Enough work to dwarf the cost of handing out a block, and far less than a second.
_BLOCK_COST = 1 << 20
_LEAST_BLOCK_ROWS = 64
_MOST_PARTIAL_SUMMARIES = 32
_STRETCH_BYTES = 1 << 23


def spans(n: int, row_cost: float) -> list[slice]:
    """Splits n rows into blocks of equal size. No rows make one empty block."""
    most_rows = max(_LEAST_BLOCK_ROWS, int(_BLOCK_COST / max(row_cost, 1)))
    if n <= most_rows:
        return [slice(0, n)]
    count = -(-n // most_rows)
    return [slice(n * block // count, n * (block + 1) // count) for block in range(count)]


def write_in_strips(
    write: Callable[[slice], Any], strips: list[slice], out: Array, stage: str = ""
) -> None:
    """Has all cores `write` the strips of a new array, each in a stretch of its own.

    Threads that first touch the same huge page would both have it cleared.
    """
    length = min(_STRETCH_BYTES * len(strips) // max(out.nbytes, 1), len(strips) // 16)
    run(lambda some: [*map(write, some)], [*groups(strips, max(length, 1))], stage)


def _cut(arrays: Sequence[Any], span: slice) -> list[Any]:
    return [None if array is None else array[span] for array in arrays]


def fold(
    task: Callable[..., Summary],
    arrays: Sequence[Any],
    merge: Callable[[Summary, Summary], Summary],
    row_cost: float,
    stage: str = "",
) -> Summary:
    """Merges `task(*blocks)` over all blocks, in row order. An array may be None."""
    within = partial(_folded, task, merge, row_cost, stage)
    return source_of(arrays[0]).fold(within, merge, *arrays[1:], stage=stage)


def _folded(
    task: Callable[..., Summary],
    merge: Callable[[Summary, Summary], Summary],
    row_cost: float,
    stage: str,
    *arrays: Any,
) -> Summary:
    blocks = spans(arrays[0].shape[0], row_cost)
    if len(blocks) == 1:
        return task(*arrays)

    def summarise(span: slice) -> Summary:
        checkpoint()
        return task(*_cut(arrays, span))

    length = -(-len(blocks) // _MOST_PARTIAL_SUMMARIES)
    stretches = [blocks[start : start + length] for start in range(0, len(blocks), length)]
    parts = run(lambda stretch: reduce(merge, map(summarise, stretch)), stretches, stage)
    return reduce(merge, parts)


def per_row(
    task: Callable[..., Any], arrays: Sequence[Any], row_cost: float, stage: str = ""
) -> Any:
    """Stacks `task(*blocks)`, which has one entry per row, over all blocks. Chunks stay lazy."""
    within = partial(_stacked, task, row_cost, stage)
    return source_of(arrays[0]).stacked(within, *arrays[1:])


def _stacked(task: Callable[..., Array], row_cost: float, stage: str, *arrays: Any) -> Array:
    blocks = spans(arrays[0].shape[0], row_cost)
    if len(blocks) == 1:
        checkpoint()
        return task(*arrays)
    return np.concatenate(run(lambda span: task(*_cut(arrays, span)), blocks, stage))
