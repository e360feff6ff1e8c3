"""Lower bounds on squared distances, from dot products of 16-bit integers.

On long rows these cost well under half as much as float32 differences. Each row and centre is
scaled to a length just under 2¹⁵ and rounded, so no sum overflows, and a dot product is off by at
most about √d·2⁻¹⁵ times the two lengths.
"""

import math
from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array, kernel
from partita.blocks.simd import (
    add_pair_products,
    as_floats,
    fma,
    load,
    maximum,
    paired,
    splat,
    sqrt,
    store,
)
from partita.models.tiles import GROUP, LANES, ROUNDING, TILE, TINY

_LENGTH = 32_700.0
_MOST_COLUMNS = 1 << 14


class Coarse(NamedTuple):
    #: The rounded centres, two columns to an int32. Empty where they would not pay.
    pairs: Array
    #: Per centre: what a unit of its dot products is worth, and its squared length.
    units: Array
    lengths: Array
    #: A squared distance is off by at most this share of the two squared lengths.
    slack: float


def coarse(narrow: Array) -> Coarse:
    k, d = narrow.shape
    if d < 12 or k * d < 512 or d > _MOST_COLUMNS or not np.abs(narrow).max() < 1e15:
        zeros = np.zeros(k, np.float32)
        return Coarse(np.empty((0, 0), np.int32), zeros, zeros, 0.0)
    lengths = np.einsum("ij,ij->i", narrow, narrow, dtype=np.float64)
    units = np.maximum(np.sqrt(lengths), TINY) / _LENGTH
    rounded = np.zeros((k, d + d % 2), "<i2")
    rounded[:, :d] = np.rint(narrow / units[:, None])
    slack = 1.02 * math.sqrt(d) / _LENGTH + ROUNDING * (d + 16)
    return Coarse(
        rounded.view(np.int32), units.astype(np.float32), lengths.astype(np.float32), slack
    )


@kernel
def bound(
    tiles: Array, start: int, d: int, lengths: Array, centres: Coarse, pairs: Array, out: Array
) -> None:
    """Fills `out` as `measure` does, for the tile at `start`, whose squared `lengths` are given."""
    rounded, units, centre_lengths, slack = centres
    count, width = rounded.shape
    unit_a = maximum(sqrt(load(lengths, 0)), splat(tiles, TINY)) / splat(tiles, _LENGTH)
    unit_b = maximum(sqrt(load(lengths, LANES)), splat(tiles, TINY)) / splat(tiles, _LENGTH)
    for half in range(0, TILE, LANES):
        scale = splat(tiles, 1) / (unit_b if half else unit_a)
        for pair in range(width):
            # An odd last column is paired with itself, and meets a zero in the centre.
            low = load(tiles, start + 2 * pair * TILE + half)
            high = load(tiles, start + min(2 * pair + 1, d - 1) * TILE + half)
            store(pairs, pair * TILE + half, paired(low * scale, high * scale))
    keep = splat(tiles, 1 - slack)
    own_a, own_b = load(lengths, 0) * keep, load(lengths, LANES) * keep
    for group in range(count // GROUP):
        j = group * GROUP
        a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = splat(pairs, 0)
        for pair in range(width):
            a, b = load(pairs, pair * TILE), load(pairs, pair * TILE + LANES)
            c = splat(pairs, rounded[j, pair])
            a0, b0 = add_pair_products(a, c, a0), add_pair_products(b, c, b0)
            c = splat(pairs, rounded[j + 1, pair])
            a1, b1 = add_pair_products(a, c, a1), add_pair_products(b, c, b1)
            c = splat(pairs, rounded[j + 2, pair])
            a2, b2 = add_pair_products(a, c, a2), add_pair_products(b, c, b2)
            c = splat(pairs, rounded[j + 3, pair])
            a3, b3 = add_pair_products(a, c, a3), add_pair_products(b, c, b3)
        for dots_a, dots_b in ((a0, b0), (a1, b1), (a2, b2), (a3, b3)):
            unit, length = splat(tiles, -2 * units[j]), splat(tiles, centre_lengths[j]) * keep
            store(out, j * TILE, fma(as_floats(dots_a), unit * unit_a, own_a + length))
            store(out, j * TILE + LANES, fma(as_floats(dots_b), unit * unit_b, own_b + length))
            j += 1
