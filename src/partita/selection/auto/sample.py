"""A sample of the rows, in a random order that follows from their cells and not from their places.

So shuffling the rows or the columns, or changing their units, leaves the sample as it is.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array, frozen, kernel
from partita.blocks.runner import fold, per_row
from partita.data.hashing import splitmix64
from partita.data.rows import Matrix, dense
from partita.search.problem import Problem
from partita.selection.auto.columns import useful_columns

# Among columns of fewer values than this, rows repeat by themselves.
_MANY_VALUES = 15
_COPIES = 1.2
_LEAST_SCREENED, _FEW_ROWS, _WILD = 6, 50, 8
# Cells are hashed to this share of their column's range, which is far above rounding error.
_STEPS_PER_RANGE = 2.0**24 * 2**0.5
# Jitter, as a share of the step to the nearest other value, and per share of tied rows.
_STEP_JITTER, _TIE_JITTER = 0.4, 0.7


class Drawn(NamedTuple):
    rows: Array
    weights: Array
    positions: Array
    #: The columns that vary, and follow from no others.
    useful: Array
    #: The share of all rows that it stands for.
    share: float

    def first(self, size: int) -> "Drawn":
        rows, weights, positions = (each[:size] for each in self[:3])
        return Drawn(rows, weights, positions, self.useful, self.share * len(rows) / len(self.rows))


class _Lowest(NamedTuple):
    keys: Array
    positions: Array


def drawn_from(problem: Problem, size: int) -> Drawn:
    """At most `size` dense rows. Where all of them fit, the seed has no part in it."""
    n, positions = problem.rows.n, np.arange(min(problem.rows.n, size))
    if n > size:
        positions = with_lowest_keys(problem, size)
    rows = np.asarray(dense(problem.rows.values[positions]), np.float64)
    weights = np.ones(len(rows)) if problem.weights is None else problem.weights[positions]
    if problem.outliers and _LEAST_SCREENED <= n < _FEW_ROWS:
        kept = ~_is_wild(rows)
        rows, weights, positions = rows[kept], weights[kept], positions[kept]
    useful = useful_columns(rows)
    cells = rows[:, useful]
    keys = _row_keys(cells)
    order = np.lexsort((weights, keys))
    firsts = np.flatnonzero(np.append(True, keys[order][1:] != keys[order][:-1]))
    if (piled := _piled(cells[order], firsts)).any():
        order, weights = order[~piled], weights[order[~piled]]
    elif _are_copies(cells[order], firsts):
        order, weights = order[firsts], np.add.reduceat(weights[order], firsts)
    else:
        order = order[np.argsort(told_apart(keys[order]), kind="stable")]
        weights = weights[order]
    return Drawn(rows[order], weights, positions[order], useful, min(size / n, 1))


def jittered(cells: Array) -> Array:
    """With ties spread out, or each value of a 0/1 or rounded column would be a dense cluster."""
    columns, rng = np.array(cells.T, order="C"), np.random.default_rng(0)
    tied = np.flatnonzero((np.diff(np.sort(columns), axis=1) == 0).any(axis=1))
    # Columns take their turns by their cells, so that their order does not matter.
    turns = columns[tied, :256] @ rng.standard_normal(min(len(cells), 256))
    for at in tied[np.argsort(turns)]:
        values, places, counts = np.unique(columns[at], return_inverse=True, return_counts=True)
        steps = np.diff(values, prepend=-np.inf, append=np.inf)
        spacing = (
            _STEP_JITTER * np.minimum(steps[:-1], steps[1:]) if len(values) > 1 else counts * 0
        )
        # Rounding leaves like steps side by side. Equal cells far from the rest stay far.
        beside = np.minimum(np.r_[np.inf, spacing[:-1]], np.r_[spacing[1:], np.inf])
        rounding = np.minimum(spacing, 4 * beside) * (counts > 1)
        widths = np.maximum(_TIE_JITTER * (counts - 1) / len(cells), rounding)
        columns[at] += widths[places] * rng.standard_normal(len(cells))
    return frozen(columns.T)


def _is_wild(rows: Array) -> Array:
    """Which rows make nearly all of some column's range. Among few, such a row sets the scales."""
    second, last_but_one = np.sort(rows, axis=0)[[1, -2]]
    reach = _WILD * np.where(last_but_one > second, last_but_one - second, np.inf)
    return ((rows < second - reach) | (rows > last_but_one + reach)).any(axis=1)


def _row_keys(cells: Array) -> Array:
    """From the ranks of each row's cells. Columns are told apart by how they go with the others."""
    columns = np.ascontiguousarray(cells.T)
    order, ranks = columns.argsort(axis=1), np.zeros(columns.shape, np.uint64)
    ordered = np.take_along_axis(columns, order, axis=1)
    rises = (ordered[:, 1:] != ordered[:, :-1]) & ~np.isnan(ordered[:, :-1])
    np.put_along_axis(ranks, order[:, 1:], rises.cumsum(axis=1, dtype=np.uint64), axis=1)
    ranks = splitmix64(ranks)
    names = splitmix64(ranks + splitmix64(ranks.sum(axis=0))).sum(axis=1)
    return splitmix64(ranks + names[:, None]).sum(axis=0)


def told_apart(ordered: Array) -> Array:
    """New keys, in which each copy of a row has luck of its own."""
    places = np.arange(len(ordered), dtype=np.uint64)
    firsts = np.maximum.accumulate(places * np.append(True, ordered[1:] != ordered[:-1]))
    return splitmix64(ordered + places - firsts)


def _piled(cells: Array, firsts: Array) -> Array:
    """The copies of a few measured rows. A pile at the columns' ends, as of zeros, is a finding."""
    counts = np.diff(firsts, append=len(cells))
    piles = (counts >= _MANY_VALUES) & (np.median(counts) == 1)
    if piles.any():
        distinct = cells[firsts]
        low, high = np.quantile(distinct, [0.002, 0.998], axis=0)
        for at in np.flatnonzero(piles):
            own = (distinct == distinct[at]).sum(axis=0) == 1
            piles[at] = (own & (low < distinct[at]) & (distinct[at] < high)).sum() > 1
    piled = np.repeat(piles, counts)
    piled[firsts] = False
    return piled


def _are_copies(cells: Array, firsts: Array) -> bool:
    """Whether many rows have copies that chance would not give them, as after a join."""
    # A few values that many rows share, such as all zeros, are a finding rather than copies.
    if np.minimum(np.diff(firsts, append=len(cells)), 2).mean() < _COPIES:
        return False
    measured = sum(len(np.unique(column)) >= _MANY_VALUES for column in cells[firsts].T)
    shuffled = np.random.default_rng(0).permuted(cells, axis=0)
    return measured > 1 and len(np.unique(_row_keys(shuffled))) >= _COPIES * len(firsts)


def with_lowest_keys(problem: Problem, size: int) -> Array:
    rows = problem.rows
    low, high = fold(_extremes, [rows.values], _outer, rows.d)
    scales = _STEPS_PER_RANGE / np.where(high > low, high - low, np.inf)
    task = partial(_lowest, partial(_hashed, low, scales), problem.seed, size)
    found = rows.fold(task, partial(_lower, size), rows.source.first_rows(), stage="sampling")
    return np.sort(found.positions)


def _extremes(block: Matrix) -> tuple[Array, Array]:
    cells = frozen(dense(block))
    low, high = np.full(cells.shape[1], np.inf), np.full(cells.shape[1], -np.inf)
    _widen(cells, low, high)
    return low, high


def _outer(first: tuple[Array, Array], second: tuple[Array, Array]) -> tuple[Array, Array]:
    return np.minimum(first[0], second[0]), np.maximum(first[1], second[1])


def _hashed(low: Array, scales: Array, block: Matrix) -> Array:
    keys = np.empty(block.shape[0], np.uint64)
    _hash(frozen(dense(block)), low, scales, keys)
    return keys


def _lowest(hashed: partial[Array], seed: int, size: int, values: Matrix, start: int) -> _Lowest:
    keys = per_row(hashed, [values], 4 * values.shape[1]) + splitmix64(np.array([seed], np.uint64))
    ordered = np.sort(keys)
    # Rows that repeat within a chunk do so across chunks too, and must not all have one luck.
    repeats = np.count_nonzero(ordered[1:] == ordered[:-1]) > len(keys) / 100
    luck = told_apart(ordered + np.uint64(start * repeats))
    chosen = np.sort(np.argpartition(luck, min(size, len(luck)) - 1)[:size])
    # Sorting the positions too would take several times as long, so the few are looked up.
    wanted = np.zeros(1 << 22, bool)
    wanted[ordered[chosen] >> np.uint64(42)] = True
    some = np.flatnonzero(wanted[keys >> np.uint64(42)])
    some = some[np.argsort(keys[some], kind="stable")]
    copies = chosen - np.searchsorted(ordered, ordered[chosen])
    return _Lowest(
        luck[chosen], start + some[np.searchsorted(keys[some], ordered[chosen]) + copies]
    )


def _lower(size: int, first: _Lowest, second: _Lowest) -> _Lowest:
    keys, positions = map(np.concatenate, zip(first, second, strict=True))
    kept = np.argsort(keys, kind="stable")[:size]
    return _Lowest(keys[kept], positions[kept])


@kernel
def _widen(cells: Array, low: Array, high: Array) -> None:
    for row in range(len(cells)):
        for column in range(len(low)):
            cell = cells[row, column]
            low[column] = cell if cell < low[column] else low[column]
            high[column] = cell if cell > high[column] else high[column]


@kernel
def _hash(cells: Array, low: Array, scales: Array, keys: Array) -> None:
    for row in range(len(cells)):
        total = np.uint64(0)
        for column in range(len(low)):
            place = (cells[row, column] - low[column]) * scales[column]
            key = np.uint64(np.int32(place if place == place else -1.0) + 1)
            key *= np.uint64(0x9E3779B97F4A7C15)
            total += (key ^ (key >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
        keys[row] = total
