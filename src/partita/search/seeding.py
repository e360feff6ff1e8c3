"""Greedy k-means++ on tiles: each seed is the best of a few rows drawn by squared distance."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from partita.blocks.kernel import Array, frozen, kernel
from partita.blocks.pool import checkpoint
from partita.blocks.simd import fma, lane_sum, load, minimum, select_less, splat, store
from partita.models.tiles import GROUP, LANES, TILE, aligned, lens_for, measure, packed, rounded_up

_CELLS_PER_CALL = 1 << 29


class _Progress(NamedTuple):
    #: Per row, in float32: its weight, its squared distance to the seeds, and the nearest seed.
    weights: Array
    squares: Array
    labels: Array
    #: The sum of weight times square over each tile.
    tile_sums: Array
    #: The number of rows if their chances are capped, and otherwise 0.
    capped: int


def seeded(rows: Array, k: int, rng: Generator) -> Array:
    """Labels around k spread-out rows. Chances are capped, or stray rows would take the seeds."""
    cells = frozen(rows, np.float64)
    return seeded_labels(packed(cells, lens_for(cells))[0], np.ones(len(rows)), k, rng, capped=True)


def seeded_labels(
    tiles: Array, weights: Array, k: int, rng: Generator, capped: bool = False
) -> Array:
    """Each row's nearest of k seeds. If `capped`, no chance exceeds the ninth decile of all."""
    n, size = len(weights), rounded_up(len(weights), TILE)
    table = np.zeros((3, size), np.float32)
    table[0, :n], table[1] = weights / weights.max(), 1e30
    progress = _Progress(table[0], table[1], table[2], np.zeros(size // TILE), n * capped)
    candidates = np.empty((GROUP, len(tiles) // size), np.float32)
    trials, draws = aligned(size * GROUP), rng.random((k, GROUP))
    step = max(1, _CELLS_PER_CALL // len(tiles))
    for first in range(0, k, step):
        checkpoint()
        _add_seeds(tiles, progress, first, draws[first : first + step], candidates, trials)
    return table[2, :n].astype(np.int32)


@kernel
def _add_seeds(
    tiles: Array, progress: _Progress, first: int, draws: Array, candidates: Array, trials: Array
) -> None:
    weights, squares, labels, tile_sums, capped = progress
    d = candidates.shape[1]
    for seed in range(first, first + len(draws)):
        total, cap = 0.0, np.float32(np.inf)
        if capped:
            for row in range(capped):
                trials[row] = squares[row]
            cap = np.float32(_ranked(trials[:capped], 9 * capped // 10) or np.inf)
        caps = splat(tiles, cap)
        for tile in range(len(tile_sums)):
            low, high = tile * TILE, tile * TILE + LANES
            tile_sums[tile] = lane_sum(
                fma(
                    load(weights, low),
                    minimum(load(squares, low), caps),
                    load(weights, high) * minimum(load(squares, high), caps),
                )
            )
            total += tile_sums[tile]
        for candidate in range(GROUP):
            way, tile, lane = total * draws[seed - first, candidate], 0, 0
            while tile < len(tile_sums) - 1 and way >= tile_sums[tile]:
                way -= tile_sums[tile]
                tile += 1
            while lane < TILE - 1:
                way -= weights[tile * TILE + lane] * min(squares[tile * TILE + lane], cap)
                if way < 0:
                    break
                lane += 1
            for column in range(d):
                candidates[candidate, column] = tiles[(tile * d + column) * TILE + lane]
        for tile in range(len(tile_sums)):
            measure(tiles, tile, candidates, trials, tile * TILE * GROUP)

        best, least = 0, np.inf
        # The first seed is any row: the best of several would always be a central one.
        for candidate in range(GROUP if seed else 0):
            left = splat(tiles, 0)
            for row in range(0, len(weights), LANES):
                tried = load(trials, (row // TILE * GROUP + candidate) * TILE + row % TILE)
                left = fma(load(weights, row), minimum(tried, load(squares, row)), left)
            if lane_sum(left) < least:
                best, least = candidate, lane_sum(left)
        for row in range(0, len(weights), LANES):
            tried = load(trials, (row // TILE * GROUP + best) * TILE + row % TILE)
            so_far = load(squares, row)
            store(labels, row, select_less(tried, so_far, splat(tiles, seed), load(labels, row)))
            store(squares, row, minimum(tried, so_far))


@kernel
def _ranked(values: Array, rank: int) -> float:
    """The value at this place in rising order, by Hoare's selection. It reorders them."""
    low, high = 0, len(values) - 1
    while low < high:
        pivot, left, right = values[rank], low, high
        while left <= right:
            while values[left] < pivot:
                left += 1
            while values[right] > pivot:
                right -= 1
            if left <= right:
                values[left], values[right] = values[right], values[left]
                left, right = left + 1, right - 1
        low, high = left if right < rank else low, right if rank < left else high
    return values[rank]
