"""How sparse each cluster is inside, and how far from the others, under mutual reachability."""

from typing import Any, NamedTuple

import numpy as np

from partita.blocks.kernel import Array, frozen, kernel
from partita.blocks.pool import run
from partita.blocks.simd import (
    absolute,
    fma,
    load,
    maximum,
    minimum,
    select_less,
    splat,
    store,
    width,
)
from partita.measures.tiles import Pairs, fill, new_tile, whole_panels
from partita.summaries.pair_tiles import Patch
from partita.summaries.proximity.mst import Mst, mst_of, mst_of_each, uses_kdtree
from partita.summaries.space import Space

_STRIP_WORK = 1 << 24
_HUGE = 1e300
# With more, a kd-tree prunes too little to beat measuring all pairs.
_FEW_COLUMNS = 8


class Density(NamedTuple):
    """One entry for each cluster."""

    sparseness: Array
    separation: Array


def density(space: Space, clusters: list[Array], dimensions: int) -> Density:
    """For two or more lists of rows, none of which is a singleton."""
    cores = _core_distances(space, clusters, dimensions)
    trees = mst_of_each(space, clusters, cores)
    inner = [
        _inner(tree, space.row_weights[rows]) for tree, rows in zip(trees, clusters, strict=True)
    ]
    sparseness = np.array([*map(_sparseness, trees, inner)])
    chosen = np.concatenate(inner)
    codes = np.repeat(np.arange(len(clusters)), [*map(len, clusters)])[chosen]
    rows, cores_of_rows = np.concatenate(clusters)[chosen], np.concatenate(cores)[chosen]
    by_tree = uses_kdtree(space, len(rows)) and space.points.shape[1] <= _FEW_COLUMNS
    separations = _separations_by_mst if by_tree else _separations
    return Density(sparseness, separations(space, rows, cores_of_rows, codes))


def _inner(tree: Mst, weights: Array) -> Array:
    """Which members have two or more edges, once each row is repeated by its weight."""
    # Copies hang from the first row that equals them.
    hosts, (originals, copies) = np.arange(len(weights)), tree.edges[tree.lengths == 0].T
    hosts[copies] = originals
    degrees = np.bincount(hosts, weights - 1, len(weights))
    degrees += np.bincount(tree.edges.ravel(), minlength=len(weights))
    return degrees >= 2 if degrees.max() >= 2 else np.ones(len(weights), bool)


def _sparseness(tree: Mst, inner: Array) -> float:
    between_inner = inner[tree.edges].all(1)
    return (tree.reaches[between_inner] if between_inner.any() else tree.reaches).max(initial=0)


def _strips(space: Space, n: int) -> list[Patch]:
    step = whole_panels(int(max(_STRIP_WORK / (n * space.pair_cost), space.tile_shape[1])))
    return [Patch(0, n, left, min(left + step, n)) for left in range(0, n, step)]


def _core_distances(space: Space, clusters: list[Array], power: int) -> list[Array]:
    # Each sum of d⁻ᵖ is held relative to the least d, since in many dimensions it would overflow.
    sums = [np.zeros((2, whole_panels(len(rows)))) for rows in clusters]
    weights = [frozen(space.row_weights[rows]) for rows in clusters]
    pairs = [space.pairs(rows, rows) for rows in clusters]

    def add(item: tuple[int, Patch]) -> None:
        at, patch = item
        least, total = sums[at]
        least[patch.left : whole_panels(patch.right)] = _HUGE
        _add_closeness(
            pairs[at], patch, weights[at], power, new_tile(*space.tile_shape), least, total
        )

    items = [(at, patch) for at, rows in enumerate(clusters) for patch in _strips(space, len(rows))]
    run(add, items, "measuring densities")
    cores = []
    for (least, total), own in zip(sums, weights, strict=True):
        core = least * (total / (own.sum() - 1)) ** (-1 / power)
        cores.append(np.where(total > 0, core, 0)[: len(own)])
    return cores


def _separations_by_mst(space: Space, rows: Array, cores: Array, codes: Array) -> Array:
    """The least edge out of any set of rows is in the spanning tree of all."""
    tree, least = mst_of(space, rows, cores), np.full(codes[-1] + 1, np.inf)
    ends = codes[tree.edges]
    crossing = ends[:, 0] != ends[:, 1]
    np.minimum.at(least, ends[crossing], tree.reaches[crossing, None])
    return least


def _separations(space: Space, rows: Array, cores: Array, codes: Array) -> Array:
    """Each cluster's least reach to another. Rows come sorted by cluster."""
    n, pairs = len(rows), space.pairs(rows, rows)
    nearest = np.full(whole_panels(n), np.inf)
    padded = np.resize(codes, len(nearest)).astype(np.float64)

    def search(patch: Patch) -> None:
        _least_reach(pairs, patch, cores, padded, new_tile(*space.tile_shape), nearest)

    run(search, _strips(space, n), "measuring separations")
    starts = codes.searchsorted(np.arange(codes[-1] + 1))
    return np.minimum.reduceat(np.maximum(nearest[:n], cores), starts)


@kernel
def _raised(base: Any, power: int) -> Any:
    result = base if power & 1 else splat(base, 1)
    while power > 1:
        base, power = base * base, power >> 1
        if power & 1:
            result = result * base
    return result


@kernel
def _add_closeness(
    pairs: Pairs, patch: Patch, weights: Array, power: int, tile: Array, least: Array, total: Array
) -> None:
    zero, (height, stride) = splat(tile, 0), tile.shape
    for left in range(patch.left, patch.right, stride):
        right = min(left + stride, patch.right)
        for top in range(patch.top, patch.bottom, height):
            bottom = min(top + height, patch.bottom)
            fill(pairs, top, bottom, left, right, tile)
            for at in range(left, right, width(tile)):
                before = near = load(least, at)
                for row in range(bottom - top):
                    length = load(tile, row * stride + at - left)
                    near = minimum(near, select_less(zero, length, length, before))
                sums = load(total, at) * _raised(near / before, power)
                for row in range(bottom - top):
                    length = load(tile, row * stride + at - left)
                    ratio = select_less(zero, length, near / length, zero)
                    sums = fma(splat(tile, weights[top + row]), _raised(ratio, power), sums)
                store(least, at, near)
                store(total, at, sums)


@kernel
def _least_reach(
    pairs: Pairs, patch: Patch, cores: Array, codes: Array, tile: Array, nearest: Array
) -> None:
    half, never, (height, stride) = splat(tile, 0.5), splat(tile, np.inf), tile.shape
    for left in range(patch.left, patch.right, stride):
        right = min(left + stride, patch.right)
        for top in range(patch.top, patch.bottom, height):
            bottom = min(top + height, patch.bottom)
            if min(codes[top], codes[left]) == max(codes[bottom - 1], codes[right - 1]):
                continue
            fill(pairs, top, bottom, left, right, tile)
            for at in range(left, right, width(tile)):
                own, near = load(codes, at), load(nearest, at)
                for row in range(top, bottom):
                    length = load(tile, (row - top) * stride + at - left)
                    reach = maximum(length, splat(tile, cores[np.uint64(row)]))
                    apart = absolute(own - splat(tile, codes[np.uint64(row)]))
                    near = minimum(near, select_less(apart, half, never, reach))
                store(nearest, at, near)
