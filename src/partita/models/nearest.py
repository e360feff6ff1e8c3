"""The nearest centre of each row: proposed in float32, and decided in float64 where in doubt."""

import math
from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array, frozen, kernel
from partita.blocks.lanes import (
    fma,
    less_mask,
    load,
    maximum,
    minimum,
    select_less,
    splat,
    sqrt,
    store,
)
from partita.blocks.shuffles import store_whole
from partita.models.tiles import (
    FIRST,
    GROUP,
    LANES,
    ROUNDING,
    TILE,
    TINY,
    Lens,
    aligned,
    measure,
    origins_of,
    pack,
    rounded_up,
    seen,
)


def pass_cost(k: int, d: int) -> float:
    """What `nearest` costs a row, for the block runner, which counts scalar operations."""
    return (k + 16) * (d + 4) / 32


class Targets(NamedTuple):
    """Centres as a lens sees them. `narrow` is their float32 copy."""

    lens: Lens
    centres: Array
    narrow: Array
    origins: Array

    @classmethod
    def of(cls, lens: Lens, centres: Array) -> "Targets":
        narrow = np.zeros((rounded_up(len(centres), GROUP), centres.shape[1]), np.float32)
        narrow[: len(centres)] = np.clip(centres, -1e30, 1e30)
        return cls(lens, frozen(centres), narrow, origins_of(lens))


class _Scratch(NamedTuple):
    spare: Array
    tiles: Array
    squares: Array
    stretch: Array


def nearest(block: Array, targets: Targets) -> tuple[Array, Array, Array]:
    """Each row's nearest centre, its distance, and at least how much farther the next one is.

    Labels are those of float64 arithmetic. NaN cells are left out of a row's distances.
    """
    n, d = block.shape
    size, batch = rounded_up(n, TILE), TILE * max(1, 64 // d)
    labels, found = np.empty(size, np.int32), np.empty((2, size), np.float32)
    work = aligned((2 * TILE + batch) * d + TILE * len(targets.narrow))
    spare, rest = work[: 2 * TILE * d], work[2 * TILE * d :]
    scratch = _Scratch(spare, rest[: batch * d], rest[batch * d :], np.empty(batch))
    _nearest(frozen(block).reshape(-1), targets, scratch, labels, found)
    return labels[:n], found[0, :n], found[1, :n]


@kernel
def _nearest(
    cells: Array, targets: Targets, scratch: _Scratch, labels: Array, found: Array
) -> None:
    lens, centres, narrow, origins = targets
    spare, tiles, squares, stretch = scratch
    k, d = centres.shape
    n = len(cells) // d
    # Rounding moves a distance by a share of itself, and by a share of the row's own length.
    shrink, blur = splat(tiles, 1 - ROUNDING * (d + 8)), splat(tiles, 4 * ROUNDING)
    for batch in range(0, n, len(stretch)):
        pack(cells, batch, lens, origins, spare, tiles, stretch)
        for place in range(0, min(len(stretch), n - batch), LANES):
            first, tile, half = batch + place, place // TILE, place % TILE
            if half == 0:
                measure(tiles, tile, narrow, squares, FIRST)
            best = second = splat(tiles, 1e38)
            winner = number = length = splat(tiles, 0)
            for j in range(k):
                square = load(squares, j * TILE + half)
                winner = select_less(square, best, number, winner)
                second = minimum(maximum(square, best), second)
                best = minimum(square, best)
                number += splat(tiles, 1)
            for column in range(d):
                cell = load(tiles, (tile * d + column) * TILE + half)
                length = fma(cell, cell, length)
            best = sqrt(best)
            margin = sqrt(second) * shrink - best - fma(sqrt(length), blur, splat(tiles, TINY))
            store(found, first, best)
            store(found, len(labels) + first, margin)
            store_whole(labels, first, winner)
            if less_mask(splat(tiles, 0), margin) != (1 << LANES) - 1:
                for row in range(first, min(first + LANES, n)):
                    if not found[1, row] > 0:
                        labels[row], found[0, row], found[1, row] = _exactly(
                            cells, row * d, stretch[row - batch], lens.origin, centres
                        )


@kernel
def _exactly(
    cells: Array, start: int, stretch: float, origin: Array, centres: Array
) -> tuple[int, float, float]:
    winner, best, second = 0, np.inf, np.inf
    for centre in range(len(centres)):
        square = 0.0
        for column in range(len(origin)):
            gap = seen(cells[start + column], stretch, origin[column]) - centres[centre, column]
            square += gap * gap if gap == gap else 0.0
        second = min(second, max(square, best))
        if square < best:
            winner, best = centre, square
    return winner, math.sqrt(best), math.sqrt(second) - math.sqrt(best)
