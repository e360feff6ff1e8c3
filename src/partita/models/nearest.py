"""The nearest centre of each row: proposed in float32, and decided in float64 where in doubt."""

import math
from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array, frozen, kernel
from partita.blocks.simd import (
    fma,
    less_mask,
    load,
    maximum,
    minimum,
    prefetch,
    select_less,
    splat,
    sqrt,
    store,
    store_whole,
)
from partita.models.coarse import Coarse, bound, coarse
from partita.models.tiles import (
    FIRST,
    GROUP,
    LANES,
    OVERRUN,
    ROUNDING,
    TILE,
    TINY,
    Lens,
    aligned,
    measure,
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
    rough: Coarse

    @classmethod
    def of(cls, lens: Lens, centres: Array) -> "Targets":
        narrow = np.zeros((rounded_up(len(centres), GROUP), centres.shape[1]), np.float32)
        narrow[: len(centres)] = np.clip(centres, -1e30, 1e30)
        return cls(lens, frozen(centres), narrow, coarse(narrow))


class _Scratch(NamedTuple):
    #: A batch of tiles and their rows' factors; then one tile's squared lengths and distances.
    tiles: Array
    stretch: Array
    lengths: Array
    squares: Array
    spare: Array
    pairs: Array


def nearest(block: Array, targets: Targets) -> tuple[Array, Array, Array]:
    """Each row's nearest centre, about how far it is, and at least how much farther the next is.

    Labels are those of float64 arithmetic. NaN cells are left out of a row's distances.
    """
    n, d = block.shape
    size, batch = rounded_up(n, TILE), TILE * max(1, 64 // d)
    labels, found = np.empty(size, np.int32), np.empty((2, size), np.float32)
    a = batch * d + OVERRUN
    b = a + TILE * len(targets.narrow)
    c = b + LANES
    work = aligned(c + TILE * (2 + d // 2))
    scratch = _Scratch(
        work[:a], np.empty(batch), work[-TILE:], work[a:b], work[b:c], work[c:].view(np.int32)
    )
    _nearest(frozen(block), targets, scratch, labels, found)
    return labels[:n], found[0, :n], found[1, :n]


@kernel
def _nearest(
    values: Array, targets: Targets, scratch: _Scratch, labels: Array, found: Array
) -> None:
    lens, centres, narrow, rough = targets
    tiles, stretch, lengths, squares, spare, pairs = scratch
    (n, d), k, zero = values.shape, len(centres), splat(tiles, 0)
    # Rounding moves a distance by a share of itself, and by a share of the row's own length.
    grow, blur = splat(tiles, 1 + ROUNDING * (d + 8)), splat(tiles, 4 * ROUNDING)
    line = 64 // values.itemsize
    # Short rows need no help to arrive in time, and long ones are fetched ahead by the processor.
    fetched = -(-LANES * d // (k * line)) * line if 8 < d < 64 else 0
    for batch in range(0, n, len(stretch)):
        pack(values, batch, lens, tiles, stretch)
        for place in range(0, min(len(stretch), n - batch), LANES):
            first, tile, half = batch + place, place // TILE, place % TILE
            if half == 0:
                low = high = zero
                for at in range(tile * d * TILE, (tile + 1) * d * TILE, TILE):
                    low = fma(load(tiles, at), load(tiles, at), low)
                    high = fma(load(tiles, at + LANES), load(tiles, at + LANES), high)
                store(lengths, 0, low)
                store(lengths, LANES, high)
                if rough.slack:
                    bound(tiles, tile * d * TILE, d, lengths, rough, pairs, squares)
                else:
                    measure(tiles, tile, narrow, squares, FIRST)
            best = second = splat(tiles, 1e38)
            winner = number = winner_length = zero
            # The next batch arrives from memory, a few lines a step, while this one is worked on.
            ahead = (first + len(stretch)) * d
            for j in range(k):
                for at in range(ahead + j * fetched, ahead + (j + 1) * fetched, line):
                    prefetch(values, at)
                square = load(squares, j * TILE + half)
                winner = select_less(square, best, number, winner)
                winner_length = select_less(
                    square, best, splat(tiles, rough.lengths[j]), winner_length
                )
                second = minimum(maximum(square, best), second)
                best = minimum(square, best)
                number += splat(tiles, 1)
            length = load(lengths, half)
            doubt = (length + winner_length) * splat(tiles, rough.slack)
            at_most = fma(
                sqrt(best + doubt + doubt), grow, fma(sqrt(length), blur, splat(tiles, TINY))
            )
            margin = sqrt(second) - at_most
            store(found, first, sqrt(maximum(best + doubt, zero)))
            store(found, len(labels) + first, margin)
            store_whole(labels, first, winner)
            if less_mask(zero, margin) == (1 << LANES) - 1:
                continue
            store(spare, 0, at_most * at_most)
            for lane in range(min(LANES, n - first)):
                row = first + lane
                if found[1, row] > 0:
                    continue
                # Only the centres that float32 could not rule out are measured again.
                least = runner_up = np.inf
                for j in range(k):
                    exact: float = np.float64(squares[np.uintp(j * TILE + half + lane)])
                    if not exact > spare[lane] or spare[lane] > 1e36:
                        exact = _exact_square(
                            values, row, stretch[row - batch], lens.origin, centres, j
                        )
                    runner_up = min(runner_up, max(exact, least))
                    if exact < least:
                        labels[row], least = j, exact
                found[0, row], found[1, row] = (
                    math.sqrt(least),
                    math.sqrt(runner_up) - math.sqrt(least),
                )


@kernel
def _exact_square(
    values: Array, row: int, stretch: float, origin: Array, centres: Array, j: int
) -> float:
    square = 0.0
    for column in range(len(origin)):
        gap = (
            seen(values[np.uintp(row), column], stretch, origin[column])
            - centres[np.uintp(j), column]
        )
        square += gap * gap if gap == gap else 0.0
    return square
