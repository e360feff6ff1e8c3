"""Whether a table is mixed. Its cells decide, so that words and their codes are treated alike."""

import numpy as np

from partita.blocks.kernel import Array
from partita.data.rows import Rows, dense
from partita.data.scales import MOST_POINTS, is_scale

_GLANCE, _ROWS = 64, 2000
# In wider tables, columns of few values are counts of rare words or the corners of pictures.
_MOST_COLUMNS = 256
# Shares of the columns that vary.
_TWO_VALUED, _COARSE = 0.1, 0.25
_INCOMPLETE = 0.8


def is_mixed(rows: Rows) -> bool:
    columns = rows.schema.columns or ()
    if any(column.role == "category" and len(column.levels) > 2 for column in columns):
        return True
    if rows.sparse or not 1 < rows.d <= _MOST_COLUMNS or not rows.n:
        return False
    head = dense(rows.head(_GLANCE))
    short = _counts(np.sort(head, axis=0)) <= MOST_POINTS
    if short.mean() < _TWO_VALUED and not _is_mostly_gapped(head):
        return False
    sample = rows.sample(_ROWS).array
    return _is_mostly_gapped(sample) or _is_coarse(np.sort(sample, axis=0))


def _is_mostly_gapped(cells: Array) -> bool:
    """Filled cells would then shape the clusters. A mixed mixture leaves the gaps out."""
    return bool(np.isnan(cells).any(axis=1).mean() > _INCOMPLETE)


def _is_coarse(ordered: Array) -> bool:
    counts = _counts(ordered)
    few = ordered.T[(counts > 2) & (counts <= MOST_POINTS)]
    scales = sum(is_scale(*np.unique(cells[cells == cells], return_counts=True)) for cells in few)
    two_valued, varying = (counts == 2).sum(), max((counts > 1).sum(), 1)
    return bool(two_valued >= _TWO_VALUED * varying or two_valued + scales >= _COARSE * varying)


def _counts(ordered: Array) -> Array:
    """Of each sorted column's distinct values."""
    return 1 + (ordered[1:] > ordered[:-1]).sum(axis=0)
