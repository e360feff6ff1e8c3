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
    less_mask,
    load,
    maximum,
    minimum,
    select_less,
    splat,
    sqrt,
    store,
)

LANES = VECTOR_BYTES // 4
#: The rows in a tile, and the centres measured against it at once: eight registers of sums.
TILE, GROUP = 2 * LANES, 4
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


def padded(centres: Array) -> Array:
    """Centres as float32, made up to whole groups with centres that are never nearest."""
    narrow = np.full((rounded_up(len(centres), GROUP), centres.shape[1]), np.inf, np.float32)
    with np.errstate(over="ignore"):
        narrow[: len(centres)] = centres
    return narrow


def pass_cost(k: int, d: int) -> float:
    """What `nearest` costs a row, for the block runner, which counts scalar operations."""
    return (k + 16) * (d + 4) / 32


def packed(values: Array, lens: Lens) -> tuple[Array, Array]:
    """All rows in tiles, and the factor by which the lens stretches each."""
    size = rounded_up(len(values), TILE)
    tiles, stretch = aligned(size * values.shape[1]), np.empty(size)
    pack(frozen(values), 0, len(values), lens, tiles, stretch)
    return tiles, stretch


@strict_kernel
def seen(cell: float, stretch: float, origin: float) -> float:
    """Strict, or the origin could be added to a centre first, and a large one would swamp it."""
    return cell * stretch - origin


@kernel
def pack(values: Array, first: int, last: int, lens: Lens, tiles: Array, stretch: Array) -> None:
    """Fills `tiles` with rows `first` to `last`, and `stretch` with the factor of each."""
    d, origin = values.shape[1], lens.origin
    for place in range(-(-(last - first) // TILE) * TILE):
        row = np.uintp(min(first + place, last - 1))
        factor = lens.scale
        if lens.spherical:
            squares = 0.0
            for column in range(d):
                squares += np.float64(values[row, column]) * values[row, column]
            factor = 1 / math.sqrt(squares)
        stretch[place] = factor
        at = place // TILE * TILE * d + place % TILE
        for column in range(d):
            tiles[np.uintp(at + column * TILE)] = values[row, column] * factor - origin[column]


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


class Targets(NamedTuple):
    """Centres as a lens sees them. `narrow` is their float32 copy."""

    lens: Lens
    centres: Array
    narrow: Array

    @classmethod
    def of(cls, lens: Lens, seen: Array) -> "Targets":
        return cls(lens, frozen(seen), padded(seen))


def nearest(block: Array, targets: Targets) -> tuple[Array, Array, Array]:
    """Each row's nearest centre, its distance, and at least how much farther the next one is.

    Labels are those of float64 arithmetic. NaN cells are left out of a row's distances.
    """
    n, d = block.shape
    size = rounded_up(n, TILE)
    labels, found = np.empty(size, np.int32), np.empty((2, size), np.float32)
    work = aligned(TILE * (d + len(targets.narrow) + 1))
    _nearest(frozen(block), targets, work, np.empty(TILE), labels, found)
    return labels[:n], found[0, :n], found[1, :n]


@kernel
def _nearest(
    values: Array, targets: Targets, work: Array, stretch: Array, labels: Array, found: Array
) -> None:
    n, d = values.shape
    lens, centres, narrow = targets
    squares, winners = TILE * d, TILE * (d + len(narrow))
    # Rounding moves a distance by a share of itself, and by a share of the row's own length.
    shrink, blur = splat(work, 1 - ROUNDING * (d + 8)), splat(work, 4 * ROUNDING)
    for tile in range(-(-n // TILE)):
        first = tile * TILE
        pack(values, first, min(first + TILE, n), lens, work, stretch)
        measure(work, FIRST, narrow, work, squares)
        for half in range(0, TILE, LANES):
            best = second = splat(work, 1e38)
            winner = j = length = splat(work, 0)
            for centre in range(len(centres)):
                square = load(work, squares + centre * TILE + half)
                winner = select_less(square, best, j, winner)
                second = minimum(maximum(square, best), second)
                best = minimum(square, best)
                j += splat(work, 1)
            for column in range(d):
                cell = load(work, column * TILE + half)
                length = fma(cell, cell, length)
            best, second = sqrt(best), sqrt(second)
            margin = second * shrink - best - fma(sqrt(length), blur, splat(work, TINY))
            store(found, first + half, best)
            store(found, len(labels) + first + half, margin)
            store(work, winners, winner)
            for lane in range(LANES):
                labels[np.uintp(first + half + lane)] = np.int32(work[np.uintp(winners + lane)])
            settled = less_mask(splat(work, 0), margin)
            if settled != (1 << LANES) - 1:
                for row in range(first + half, min(first + half + LANES, n)):
                    if not found[1, row] > 0:
                        labels[row], found[0, row], found[1, row] = _exactly(
                            values, row, stretch[row - first], lens.origin, centres
                        )


@kernel
def _exactly(
    values: Array, row: int, stretch: float, origin: Array, centres: Array
) -> tuple[int, float, float]:
    winner, best, second = 0, np.inf, np.inf
    for centre in range(len(centres)):
        square = 0.0
        for column in range(len(origin)):
            gap = seen(values[row, column], stretch, origin[column]) - centres[centre, column]
            square += gap * gap if gap == gap else 0.0
        second = min(second, max(square, best))
        if square < best:
            winner, best = centre, square
    return winner, math.sqrt(best), math.sqrt(second) - math.sqrt(best)
