"""Squared distances from rows to centres, in float32 lanes.

Rows are centred, scaled and stored in tiles, column by column, so that each lane holds one row.
Differences are squared directly: expanding the square would lose close centres far from the
origin. Float32 only proposes; whatever it cannot settle is decided again in float64.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from partita.blocks.copying import address_of
from partita.blocks.kernel import Array, frozen, kernel, strict_kernel
from partita.blocks.simd import (
    VECTOR_BYTES,
    fma,
    load,
    load_four_narrowed,
    load_narrowed,
    splat,
    store,
    transpose,
    transpose_four,
)
from partita.measures.geometric import unit_rows

LANES = VECTOR_BYTES // 4
#: The rows in a tile, and the centres measured against it at once: eight registers of sums.
TILE, GROUP = 2 * LANES, 4
OVERRUN = LANES * TILE
#: Twice float32's rounding error, and a distance whose square it still holds.
ROUNDING, TINY = 2.0**-23, 1e-17
#: A literal 0 would be a type of its own, for which `measure` would be compiled again.
FIRST: Any = np.intp(0)


class Lens(NamedTuple):
    """A row x is seen as `x * scale - origin`, or with length 1 if `spherical`."""

    origin: Array
    scale: float
    spherical: bool

    def seen(self, points: Array) -> Array:
        return unit_rows(points) if self.spherical else points * self.scale - self.origin

    def unseen(self, points: Array) -> Array:
        return (points + self.origin) / self.scale


def lens_for(points: Array, spherical: bool = False) -> Lens:
    """A lens that puts typical points near 1. Medians keep a few far points from spoiling it."""
    if spherical:
        return Lens(np.zeros(points.shape[1]), 1.0, True)
    few = np.asarray(points[:: 1 + len(points) // 32], np.float64)
    origin = np.sort(few, axis=0)[len(few) // 2]
    reaches = np.sort(np.abs(few - origin).max(axis=1))
    reach = reaches[len(few) // 2] or reaches[-1] or np.abs(origin).max() or 1.0
    scale = 2.0 ** -max(math.frexp(reach)[1], -1000)  # A power of two rounds nothing.
    return Lens(origin * scale, scale, False)


def aligned(size: int) -> Array:
    """Uninitialised float32 cells. A load that straddles two cache lines costs double."""
    cells = np.empty(size + LANES, np.float32)
    start = -address_of(cells) % VECTOR_BYTES // 4
    return cells[start : start + size]


def rounded_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def packed(values: Array, lens: Lens) -> tuple[Array, Array]:
    """All rows in tiles, and the factor by which the lens stretches each."""
    size = rounded_up(len(values), TILE)
    tiles, stretch = aligned(size * values.shape[1] + OVERRUN), np.empty(size)
    pack(frozen(values), 0, lens, tiles, stretch)
    return tiles[:-OVERRUN], stretch


@strict_kernel
def seen(cell: float, stretch: float, origin: float) -> float:
    """Strict, or the origin could be added to a centre first, and a large one would swamp it."""
    return cell * stretch - origin


@kernel
def pack(values: Array, first: int, lens: Lens, tiles: Array, stretch: Array) -> None:
    """Fills `stretch` with the factor of each row from `first` on, and `tiles` with those rows.

    The last row is repeated to fill its tile, and up to `OVERRUN` cells beyond are overwritten.
    """
    (n, d), origin = values.shape, lens.origin
    count, whole = min(len(stretch), -(-(n - first) // TILE) * TILE), d - d % LANES
    for place in range(count):
        stretch[place] = lens.scale
    for place in range(count if lens.spherical else 0):
        row, squares = np.uintp(min(first + place, n - 1)), 0.0
        for column in range(d):
            squares += np.float64(values[row, column]) * values[row, column]
        stretch[place] = 1 / math.sqrt(squares)
    for place in range(0, count, LANES):
        start = place // TILE * d * TILE + place % TILE
        if d <= 4:
            for lane in range(LANES):
                at, factor = min(first + place + lane, n - 1) * d, stretch[np.uintp(place + lane)]
                cells = load_four_narrowed(values, at, factor, origin, 0, d)
                store(tiles, start + lane * TILE, cells)
            transpose_four(tiles, start, TILE)
            continue
        # Each row is read from end to end, and a constant count spares its loads their masks.
        for lane in range(LANES if whole else 0):
            at, factor = min(first + place + lane, n - 1) * d, stretch[np.uintp(place + lane)]
            for column in range(0, whole, LANES):
                cells = load_narrowed(values, at + column, factor, origin, column, LANES)
                store(tiles, start + (column + lane) * TILE, cells)
        for lane in range(LANES if whole < d else 0):
            at, factor = min(first + place + lane, n - 1) * d, stretch[np.uintp(place + lane)]
            cells = load_narrowed(values, at + whole, factor, origin, whole, d - whole)
            store(tiles, start + (whole + lane) * TILE, cells)
        for column in range(0, d, LANES):
            transpose(tiles, start + column * TILE, TILE)


@kernel
def measure(tiles: Array, tile: int, centres: Array, out: Array, start: int) -> None:
    """`out[start + j * TILE + lane]` becomes the squared distance from that lane to centre j."""
    count, d = centres.shape
    for group in range(count // GROUP):
        j = group * GROUP
        a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = splat(tiles, 0)
        for column in range(d):
            a = load(tiles, (tile * d + column) * TILE)
            b = load(tiles, (tile * d + column) * TILE + LANES)
            c = splat(tiles, centres[j, column])
            a0, b0 = fma(a - c, a - c, a0), fma(b - c, b - c, b0)
            c = splat(tiles, centres[j + 1, column])
            a1, b1 = fma(a - c, a - c, a1), fma(b - c, b - c, b1)
            c = splat(tiles, centres[j + 2, column])
            a2, b2 = fma(a - c, a - c, a2), fma(b - c, b - c, b2)
            c = splat(tiles, centres[j + 3, column])
            a3, b3 = fma(a - c, a - c, a3), fma(b - c, b - c, b3)
        at = start + j * TILE
        store(out, at, a0)
        store(out, at + LANES, b0)
        store(out, at + 2 * LANES, a1)
        store(out, at + 3 * LANES, b1)
        store(out, at + 4 * LANES, a2)
        store(out, at + 5 * LANES, b2)
        store(out, at + 6 * LANES, a3)
        store(out, at + 7 * LANES, b3)
