"""Builds hierarchies, as SciPy's linkage matrices."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any

import numpy as np

from partita.blocks.kernel import Array
from partita.blocks.pool import checkpoint
from partita.measures.matrix import Grid
from partita.models.sets import Linkage
from partita.summaries.proximity.mst import linkage_matrix, mst_of
from partita.summaries.space import Space

#: With more rows, the distances that some methods must hold pass 16 GiB.
MOST_MATRIX_ROWS = 65_536
# Stored distances beat measuring again from the means, if they are few and the rows are wide.
_SMALL_MATRIX_ROWS, _WIDE = 8192, 8


def tree(space: Space, method: Linkage) -> Array:
    n, d = space.rows.n, space.rows.d
    if n < 2:
        return np.empty((0, 4))
    if method.is_mst:
        edges, _, lengths = mst_of(space, np.arange(n))
        return linkage_matrix(edges, lengths)
    import fastcluster

    stored = method.summary or space.rows.sparse or (n <= _SMALL_MATRIX_ROWS and d >= _WIDE)
    if not stored:
        # Merged means are rounded to their own size, so an offset would cost digits.
        shifted = np.subtract(space.rows.array, space.rows.array[0], dtype=np.float64)
        return _interruptible(n, fastcluster.linkage_vector, shifted, method.scipy_name)
    if n > MOST_MATRIX_ROWS:
        raise ValueError(
            f"{method.name} holds all distances at once here, so it takes up to "
            f"{MOST_MATRIX_ROWS:,} rows, not {n:,}. Use nearest, or ward on dense rows, "
            "which need linear memory"
        )
    distances = Grid.of(space.metric, space.points, space.points).condensed()
    if method.squared:
        distances *= distances
    name = method.scipy_name
    merges = _interruptible(n, fastcluster.linkage, distances, name, preserve_input=False)
    if method.squared:
        merges[:, 2] **= 0.5
    return merges


def cut(merges: Array, k: int) -> Array:
    """Labels from all but the last k - 1 merges. Unlike a cut by height, it always gives k."""
    n = len(merges) + 1
    roots = np.arange(2 * n - k)
    roots[merges[: n - k, :2].astype(np.intp)] = np.arange(n, 2 * n - k)[:, None]
    while ((higher := roots[roots]) != roots).any():
        roots = higher
    is_root = roots == np.arange(len(roots))
    return (is_root.cumsum(dtype=np.int32) - 1)[roots[:n]]


def _interruptible(n: int, build: Callable[..., Array], *arguments: Any, **options: Any) -> Array:
    """fastcluster never looks for Ctrl-C, so a long call runs on a thread that can be left."""
    if n < 2000:
        return build(*arguments, **options)
    outcome: Future[Array] = Future()

    def work() -> None:
        try:
            outcome.set_result(build(*arguments, **options))
        except Exception as failure:
            outcome.set_exception(failure)

    threading.Thread(target=work, daemon=True).start()
    while not wait([outcome], timeout=0.1).done:
        checkpoint()
    return outcome.result()
