"""A sample of distinct directions, on their principal axes.

Its order follows from the rows' cells. So neither shuffling the rows nor copying some changes it.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.blocks.runner import per_row
from partita.data.rows import Matrix, Rows, Sparse, is_sparse
from partita.measures.geometric import unit_rows
from partita.models.directions import Directions
from partita.models.parts import Step
from partita.models.transforms import Select
from partita.search.problem import Problem
from partita.selection.auto.topics.recognise import has_many_values
from partita.summaries.pca import pca

_MOST_AXES, _LEAST_AXES, _ROWS_PER_AXIS = 128, 8, 4
ROWS_FOR_AXES = 6000
#: In up to this many columns a cluster may lie at the mean direction, so rows are not centred.
_FEW_COLUMNS = 15
_MOST_WORDS = 30_000
_TURNS, _TIE_BREAK = 10.0, 1e-7


class Embedded(NamedTuple):
    steps: tuple[Step, ...]
    #: After the steps: float32, and of length 1.
    cells: Array
    weights: Array
    positions: Array
    #: Whether it has every distinct row.
    complete: bool
    #: Some of the cells, before they were scaled to length 1.
    scores: Array


class _Lowest(NamedTuple):
    keys: Array
    positions: Array


def embedded(problem: Problem, first: tuple[Step, ...], size: int) -> Embedded:
    """At most `size` rows. The steps begin with those that come `first`."""
    rows = problem.rows
    keys_of = partial(_keys, first, _Shuffle.of(rows, problem.seed))
    task, starts = partial(_lowest, keys_of, size + 1), rows.source.first_rows()
    found = rows.fold(task, partial(_lower, size + 1), starts, stage="sampling").positions
    positions = found[:size]
    values = rows.values[positions]
    some = through(first, values[:ROWS_FOR_AXES])
    select = _shared_words(some) if is_sparse(some) and rows.d > _FEW_COLUMNS else ()
    some = through(select, some)
    last = _reduction(unit_rows(some), centred=rows.d > _FEW_COLUMNS)
    steps = (*first, *select, last)
    cells = frozen(per_row(partial(through, steps), [values], block_cost(values)))
    weights = np.ones(len(cells)) if problem.weights is None else problem.weights[positions]
    return Embedded(steps, cells, weights, positions, len(found) <= size, last.scores(some))


def through(steps: tuple[Step, ...], block: Matrix) -> Matrix:
    for step in steps:
        block = step.apply(block)
    return block


def block_cost(values: Matrix) -> float:
    return 200 if is_sparse(values) else 4 * values.shape[1]


class _Shuffle(NamedTuple):
    line: Array
    #: The weight of the sum of cubes, which the columns' order does not change.
    cubes: float

    @classmethod
    def of(cls, rows: Rows, seed: int) -> "_Shuffle":
        line, varied = np.random.default_rng(0).normal(size=rows.d), has_many_values(rows.head(64))
        cubes = _TURNS * rows.d * (1 + np.random.default_rng(seed).random())
        return cls(line * (_TIE_BREAK if varied else cubes), cubes * varied)


def _keys(first: tuple[Step, ...], shuffle: _Shuffle, block: Matrix) -> Array:
    """Fractional parts, so that rounding error moves a key but a little."""
    cells = unit_rows(through(first, block))
    if is_sparse(cells):
        return np.asarray(cells @ shuffle.line) % 1
    cubes = np.einsum("ij,ij->i", cells * cells, cells)
    return (np.einsum("ij,j->i", cells, shuffle.line) + shuffle.cubes * cubes % 1) % 1


def _lowest(keys_of: partial[Array], size: int, values: Matrix, start: int) -> _Lowest:
    keys = per_row(keys_of, [values], block_cost(values))
    return _distinct(size, keys, start + np.arange(len(keys)))


def _lower(size: int, first: _Lowest, second: _Lowest) -> _Lowest:
    return _distinct(size, *map(np.concatenate, zip(first, second, strict=True)))


def _distinct(size: int, keys: Array, positions: Array) -> _Lowest:
    keys, firsts = np.unique(keys, return_index=True)
    return _Lowest(keys[:size], positions[firsts[:size]])


def _shared_words(cells: Sparse) -> tuple[Step, ...]:
    """A word that one document has ties it to no other."""
    uses = np.bincount(cells.indices, minlength=cells.shape[1])
    count = np.clip((uses > 1).sum(), _MOST_AXES, _MOST_WORDS)
    return (Select(np.sort(np.argsort(-uses, kind="stable")[:count])),)


def _reduction(cells: Matrix, centred: bool) -> Directions:
    n, d = cells.shape
    if not centred:
        return Directions(np.zeros(d), np.eye(d, dtype=np.float32))
    count = min(_MOST_AXES, max(n // _ROWS_PER_AXIS, _LEAST_AXES))
    means, _, axes = pca(cells, count)
    return Directions(means, frozen(axes, np.float32))
