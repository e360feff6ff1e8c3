"""The pass over all pairs of rows: from each row to each cluster, for many labellings at once.

Memory is linear in the rows. The silhouette needs only sums, and measures each pair once if a
table of clusters by rows is small. Otherwise each strip of columns is finished on its own.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from partita.blocks.blas import single_threaded_blas
from partita.blocks.kernel import Array, frozen
from partita.blocks.pool import checkpoint, run
from partita.blocks.progress import announce
from partita.measures.products import ProductGrid, product_grid
from partita.measures.tiles import PANEL, aligned_zeros, new_tile, whole_panels
from partita.summaries.pair_tiles import (
    GREATEST,
    LEAST,
    SQUARES,
    SUMS,
    Patch,
    Runs,
    add_statistics,
    add_sums,
    sum_across,
    sum_down,
)
from partita.summaries.space import Space, by_cluster

STAGE = "measuring pairs of rows"
# Arithmetic that is worth a task, and the most for one call of a kernel.
_LEAST_WORK, _MOST_WORK = 1 << 23, 1 << 31
_MIRRORED_CELLS, _STRIP_CELLS = 1 << 24, 1 << 18
_BLOCKS, _STRIPS_PER_ROUND = 16, 128
# BLAS is the quicker on rows this long, in tiles with sides at least this long.
_LONG_ROW, _PRODUCT_SIDE = 256, 256


class Labelling(NamedTuple):
    """Rows with code -1 take no part. `sizes` holds each cluster's weight."""

    codes: Array
    sizes: Array


class Widths(NamedTuple):
    """For each row: its summed distance to its own cluster, and its least mean one to another."""

    own: Array
    other: Array


@dataclass
class PairSums:
    """Rows that take no part have zeros."""

    widths: Widths
    #: For each row: the sum of its distances, and of their squares, to all rows.
    total: Array
    squares: Array
    #: For each row: the distance to the nearest row outside its cluster, and the farthest inside.
    nearest: Array
    farthest: Array
    #: k×k, on request: the sum, and the greatest, of the distances between two clusters.
    cluster_sums: Array
    cluster_greatest: Array


def pair_widths(
    space: Space, labellings: Sequence[Labelling], targets: Array | None = None
) -> list[Widths]:
    """For every row, or only for the rows at `targets`."""
    sweep = _Pass(space, labellings, targets)
    results = [Widths(*np.zeros((2, space.rows.n))) for _ in labellings]

    def finish(rows: Array, tables: Array) -> None:
        for labelling, slots, widths in zip(labellings, sweep.slots, results, strict=True):
            codes = labelling.codes[rows]
            found = own_and_other(tables[SUMS, slots], codes, labelling.sizes)
            widths.own[rows], widths.other[rows] = found

    if sweep.mirrored:
        finish(sweep.order, sweep.mirrored_sums())
    else:
        for _ in sweep.strips(finish, statistics=False):
            pass
    return results


def sums_to_clusters(space: Space, labelling: Labelling, targets: Array) -> Array:
    """k by targets: summed distances. The labelling and weights may end before the targets."""
    sweep = _Pass(space, [labelling], targets)
    strips = sweep.strips(lambda _, tables: tables[SUMS, sweep.slots[0]], statistics=False)
    return np.concatenate(list(strips), axis=1)


def pair_sums(
    space: Space, labellings: Sequence[Labelling], by_clusters: Sequence[bool]
) -> list[PairSums]:
    """`by_clusters` says for each labelling whether its k×k tables are wanted."""
    sweep = _Pass(space, labellings, None, only_sums=False)
    results = [
        _no_sums(space.rows.n, len(sizes) * wanted)
        for (_, sizes), wanted in zip(labellings, by_clusters, strict=True)
    ]

    def finish(rows: Array, tables: Array) -> list[tuple[PairSums, Array, Array, Array]]:
        parts = []
        for labelling, slots, sums in zip(labellings, sweep.slots, results, strict=True):
            inside = labelling.codes[rows] >= 0
            chosen, own = rows, tables[:, slots]
            if not inside.all():
                chosen, own = rows[inside], own[:, :, inside]
            if sums.cluster_sums.size and len(chosen):
                weights = space.row_weights[chosen]
                parts.append((sums, *_per_cluster(own, labelling.codes[chosen], weights)))
            _per_row(own, chosen, labelling, sums)
        return parts

    for parts in sweep.strips(finish, statistics=True):
        for sums, clusters, totals, greatest in parts:
            sums.cluster_sums[clusters] += totals
            sums.cluster_greatest[clusters] = np.maximum(sums.cluster_greatest[clusters], greatest)
    return results


def own_and_other(table: Array, codes: Array, sizes: Array) -> tuple[Array, Array]:
    """From a table of clusters by rows, which it overwrites: see `Widths`."""
    cells = codes, np.arange(len(codes))
    own = table[cells]
    table[cells] = np.inf
    table /= sizes[:, None]
    return np.where(codes < 0, 0, own), np.where(codes < 0, 0, table.min(axis=0))


def _no_sums(n: int, k: int) -> PairSums:
    own, other, *per_row = np.zeros((6, n))
    return PairSums(Widths(own, other), *per_row, *np.zeros((2, k, k)))


def _per_row(tables: Array, rows: Array, labelling: Labelling, sums: PairSums) -> None:
    codes = labelling.codes[rows]
    own = codes, np.arange(len(rows))
    sums.total[rows], sums.squares[rows] = tables[SUMS].sum(axis=0), tables[SQUARES].sum(axis=0)
    tables[LEAST][own] = np.inf
    sums.nearest[rows], sums.farthest[rows] = tables[LEAST].min(axis=0), tables[GREATEST][own]
    found = own_and_other(tables[SUMS], codes, labelling.sizes)
    sums.widths.own[rows], sums.widths.other[rows] = found


def _per_cluster(tables: Array, codes: Array, weights: Array) -> tuple[Array, Array, Array]:
    order = codes.argsort(kind="stable")
    clusters, starts = np.unique(codes[order], return_index=True)
    totals = np.add.reduceat((tables[SUMS] * weights)[:, order], starts, axis=1)
    return clusters, totals.T, np.maximum.reduceat(tables[GREATEST][:, order], starts, axis=1).T


class _Pass:
    """Rows sorted into runs, against the rows whose distances are wanted."""

    def __init__(
        self,
        space: Space,
        labellings: Sequence[Labelling],
        targets: Array | None,
        only_sums: bool = True,
    ) -> None:
        self.space = space
        # Each labelling's first slot collects the rows that it leaves out.
        firsts = [0, *accumulate(len(sizes) + 1 for _, sizes in labellings)]
        self.slots = [slice(first + 1, stop) for first, stop in pairwise(firsts)]
        self.slot_count = firsts[-1]
        self.order = _sorted_rows(labellings)
        self.runs = _runs(space, labellings, self.order, firsts)
        self.mirrored = only_sums and targets is None and self._mirroring_pays()
        if targets is None:
            # In their own order, rows read a precomputed matrix straight along its lines.
            targets = self.order if self.mirrored else np.sort(self.order)
        self.targets = targets
        self.products = self._by_products() if only_sums else None
        if not self.products:
            self.pairs = space.pairs(self.order, targets)

    def _by_products(self) -> ProductGrid | None:
        space, least = self.space, _PRODUCT_SIDE * (_BLOCKS if self.mirrored else 1)
        if space.rows.d < _LONG_ROW or min(len(self.order), len(self.targets)) < least:
            return None
        if not space.metric.is_euclidean or space.rows.sparse:
            return None
        left = space.points[self.order]
        right = left if self.mirrored else space.points[self.targets]
        return product_grid(space.metric, left, right, np.float64)

    def _add_sums(self, patch: Patch, sums: Array) -> None:
        """As `add_sums`."""
        if not self.products:
            tile = self._tile(patch.right - patch.left)
            add_sums(self.pairs, self.runs, patch, self.mirrored, tile, sums)
            return
        count = -(-(patch.bottom - patch.top) // (4 * _PRODUCT_SIDE))
        for top, bottom in pairwise(np.linspace(patch.top, patch.bottom, count + 1, dtype=int)):
            part = Patch(int(top), int(bottom), patch.left, patch.right)
            with single_threaded_blas():
                tile = self.products.tile(*part)
            sum_down(tile, self.runs, part, sums, patch.left if self.mirrored else 0)
            if self.mirrored and patch.top < patch.left:
                sum_across(tile, self.runs, part, sums)

    def _mirroring_pays(self) -> bool:
        n, cost = len(self.order), self.space.pair_cost
        runs = int(np.count_nonzero(self.runs.stops == np.arange(1, n + 1)))
        fits = self.slot_count * n <= max(_MIRRORED_CELLS, 16 * n)
        return fits and cost * n > 256 * runs and not self.space.metric.is_matrix

    def mirrored_sums(self) -> Array:
        n, cost = len(self.order), self.space.pair_cost
        # A product measures all of a block on the diagonal, and an odd number of blocks gives each
        # round just one of those, so that its tasks are alike.
        blocks = _BLOCKS - bool(self.products)
        side = min(max(n / blocks, (_LEAST_WORK / cost) ** 0.5), (_MOST_WORK / cost) ** 0.5)
        side = whole_panels(-(-n // math.ceil(n / side)))
        edges = [*range(0, n, side), n]
        count = len(edges) - 1
        sums = new_tile(self.slot_count, n)

        def measure(blocks: tuple[int, int]) -> None:
            first, second = blocks
            patch = Patch(edges[first], edges[first + 1], edges[second], edges[second + 1])
            self._add_sums(patch, sums)

        # A block meets one other in each round, so no two tasks of a round write to the same cell.
        meetings = [[(a, (turn - a) % count) for a in range(count)] for turn in range(count)]
        rounds = [sorted((m for m in turn if m[0] <= m[1]), key=_is_half) for turn in meetings]
        for _ in _in_rounds(measure, rounds):
            pass
        return sums[None, :, :n]

    def strips(self, finish: Callable[[Array, Array], Any], statistics: bool) -> Iterator[Any]:
        """Yields `finish(rows, tables)` for each strip of the targets, in order."""
        n, cost, count = len(self.order), self.space.pair_cost, len(self.targets)
        widest = 2 * _PRODUCT_SIDE if self.products else self.space.tile_shape[1]
        width = max(_LEAST_WORK / (cost * n), min(widest, count / (2 if self.products else 8)))
        width = whole_panels(max(int(min(width, _STRIP_CELLS / self.slot_count)), PANEL))
        height = max(int(_MOST_WORK / (cost * width)), 64)

        def measure(left: int) -> Any:
            right = min(left + width, count)
            shape = 4 if statistics else 1, self.slot_count, whole_panels(right - left)
            tables = aligned_zeros(*shape)
            tables[LEAST : LEAST + 1] = np.inf
            for top in range(0, n, height):
                checkpoint()
                patch = Patch(top, min(top + height, n), left, right)
                if statistics:
                    add_statistics(self.pairs, self.runs, patch, self._tile(right - left), tables)
                else:
                    self._add_sums(patch, tables[SUMS])
            return finish(self.targets[left:right], tables[:, :, : right - left])

        lefts, step = range(0, count, width), _STRIPS_PER_ROUND
        return _in_rounds(measure, [lefts[at : at + step] for at in range(0, len(lefts), step)])

    def _tile(self, columns: int) -> Array:
        height, width = self.space.tile_shape
        return new_tile(height, min(width, columns))


def _is_half(blocks: tuple[int, int]) -> bool:
    return blocks[0] == blocks[1]


def _in_rounds(task: Callable[[Any], Any], rounds: Sequence[Sequence[Any]]) -> Iterator[Any]:
    if len(rounds) == 1:
        yield from run(task, rounds[0], STAGE)
        return
    for done, items in enumerate(rounds):
        announce(STAGE, done / len(rounds))
        yield from run(task, items)
    announce(STAGE, 1.0)


def _sorted_rows(labellings: Sequence[Labelling]) -> Array:
    if len(labellings) == 1:
        return by_cluster(labellings[0].codes, len(labellings[0].sizes))
    codes = np.array([labelling.codes for labelling in labellings])
    order = np.lexsort(codes[::-1])
    return order[codes.max(axis=0)[order] >= 0]


def _runs(space: Space, labellings: Sequence[Labelling], order: Array, firsts: list[int]) -> Runs:
    slots = np.empty((len(order), len(labellings)), np.int64)
    for at, labelling in enumerate(labellings):
        slots[:, at] = labelling.codes[order] + (firsts[at] + 1)
    is_edge = np.ones(len(order) + 1, bool)
    (slots[1:] != slots[:-1]).any(axis=1, out=is_edge[1:-1])
    edges = is_edge.nonzero()[0]
    stops = edges[1:].repeat(edges[1:] - edges[:-1])
    return Runs(frozen(space.row_weights[order]), frozen(stops, np.int64), frozen(slots))
