"""Brings large arrays into the layout and type that kernels take, on all cores."""

from ctypes import addressof, c_char
from typing import Any

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.blocks.runner import spans, write_in_strips

# Below this many cells, waking the threads costs more than they save.
_FEW_CELLS = 1 << 18


def address_of(array: Array) -> int:
    """Of a writable array that is not empty. NumPy's own ways take over a microsecond."""
    return addressof(c_char.from_buffer(array.data))


def taken(values: Any, rows: Array) -> Any:
    """`values[rows]`, dense or sparse. `take` is several times faster, where rows are short."""
    return values.take(rows, axis=0) if isinstance(values, np.ndarray) else values[rows]


def frozen_rows(table: Array, dtype: Any) -> Array:
    """`frozen` for a table. Blocks are small enough that a transposition stays in the cache."""
    if table.size < _FEW_CELLS or (table.flags.c_contiguous and table.dtype == dtype):
        return frozen(table, dtype)
    rows = np.empty(table.shape, dtype)
    strips = spans(len(rows), 4 * rows.shape[1])
    write_in_strips(lambda span: np.copyto(rows[span], table[span]), strips, rows)
    return frozen(rows)
