"""Brings large arrays into the layout and type that kernels take, on all cores."""

from typing import Any

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.blocks.pool import run
from partita.blocks.runner import spans

# Below this many cells, waking the threads costs more than they save.
_FEW_CELLS = 1 << 18


def frozen_rows(table: Array, dtype: Any) -> Array:
    """`frozen` for a table. Blocks are small enough that a transposition stays in the cache."""
    if table.size < _FEW_CELLS or (table.flags.c_contiguous and table.dtype == dtype):
        return frozen(table, dtype)
    rows = np.empty(table.shape, dtype)
    run(lambda span: np.copyto(rows[span], table[span]), spans(len(rows), 16 * rows.shape[1]))
    return frozen(rows)
