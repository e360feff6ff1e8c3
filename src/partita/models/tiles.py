"""Squared distances from rows to centres, in float32 lanes.

Rows are centred, scaled and stored in tiles, column by column, so that each lane holds one row.
Differences are squared directly: expanding the square would lose close centres far from the
origin. Float32 only proposes; whatever it cannot settle is decided again in float64.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from partita.blocks.kernel import Array, frozen, kernel, strict_kernel
from partita.blocks.lanes import (
    VECTOR_BYTES,
    fma,
    load,
    splat,
    store,
)
from partita.blocks.shuffles import interleave

LANES = VECTOR_BYTES // 4
#: The rows in a tile, and the centres measured against it at once: eight registers of sums.
TILE, GROUP = 2 * LANES, 4
_RIFFLES = TILE.bit_length() - 1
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


def unit_rows(points: Array) -> Array:
    """Each row at length 1. Zero rows stay zero."""
    lengths = np.sqrt(np.einsum("ij,ij->i", points, points, dtype=np.float64))
    return points / np.where(lengths > 0, lengths, 1)[:, None]


def aligned(size: int) -> Array:
    """Uninitialised float32 cells. A load that straddles two cache lines costs double."""
    cells = np.empty(size + LANES, np.float32)
    start = -cells.ctypes.data % VECTOR_BYTES // 4
    return cells[start : start + size]


def rounded_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def origins_of(lens: Lens) -> Array:
    return lens.origin[None].repeat(TILE, axis=0).reshape(-1)


def packed(values: Array, lens: Lens) -> tuple[Array, Array]:
    """All rows in tiles, and the factor by which the lens stretches each."""
    size = rounded_up(len(values), TILE)
    tiles, stretch = aligned(size * values.shape[1]), np.empty(size)
    spare = aligned(2 * TILE * values.shape[1])
    pack(frozen(values).reshape(-1), 0, lens, origins_of(lens), spare, tiles, stretch)
    return tiles, stretch


@strict_kernel
def seen(cell: float, stretch: float, origin: float) -> float:
    """Strict, or the origin could be added to a centre first, and a large one would swamp it."""
    return cell * stretch - origin


@kernel
def pack(
    cells: Array, first: int, lens: Lens, origins: Array, spare: Array, tiles: Array, stretch: Array
) -> None:
    """Fills `tiles` from row `first` on, and `stretch` with each row's factor.

    `cells` are the rows end to end, and `origins` is the origin once for each row of a tile.
    """
    d, size = len(lens.origin), len(origins)
    for tile in range(len(stretch) // TILE):
        start = (first + tile * TILE) * d
        count = min(size, len(cells) - start)
        if count <= 0:
            break
        for lane in range(TILE):
            stretch[np.uintp(tile * TILE + lane)] = lens.scale
        if lens.spherical:
            for lane in range(count // d):
                row, squares = np.uintp(start + lane * d), 0.0
                for column in range(np.uintp(d)):
                    squares += np.float64(cells[row + column]) * cells[row + column]
                stretch[tile * TILE + lane] = factor = 1 / math.sqrt(squares)
                for column in range(np.uintp(d)):
                    spare[np.uintp(lane * d) + column] = cells[row + column] * factor
        else:
            for cell in range(np.uintp(count)):
                spare[cell] = cells[np.uintp(start) + cell] * lens.scale - origins[cell]
        for padding in range(count, size):
            spare[padding] = spare[padding - d]
        # Each riffle of the two halves doubles a cell's position, modulo size - 1. Doing so
        # log₂(TILE) times turns rows into columns, whatever their length.
        source = 0
        for _riffle in range(_RIFFLES - 1):
            for at in range(0, size // 2, LANES):
                low, high = interleave(
                    load(spare, source + at), load(spare, source + size // 2 + at)
                )
                store(spare, size - source + 2 * at, low)
                store(spare, size - source + 2 * at + LANES, high)
            source = size - source
        for at in range(0, size // 2, LANES):
            low, high = interleave(load(spare, source + at), load(spare, source + size // 2 + at))
            store(tiles, tile * size + 2 * at, low)
            store(tiles, tile * size + 2 * at + LANES, high)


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
