"""The descent on dense rows: screen them all in float32, then move a shortlist in float64.

The screen finds each row's best other cluster. The few rows that come close to preferring it are
then tested against that one rival, over and over, which costs O(d) a row rather than O(kd).
"""

import math
from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array, kernel
from partita.blocks.simd import load, minimum, select_less, splat, store
from partita.models.tiles import FIRST, GROUP, LANES, ROUNDING, TILE, TINY, Lens, measure, seen
from partita.search.kmeans.moves import Clusters, Limits, is_over, joining_cost, leaving_gain
from partita.search.relocation import Standing

_MOST_SWEEPS = 12
# A rival is close within this share, over √d: distances bunch together as columns are added.
_BAND = 0.4


class Packed(NamedTuple):
    values: Array
    weights: Array
    counts: Array
    stretch: Array
    tiles: Array
    lens: Lens
    least_weight: float


class Memo(NamedTuple):
    """Distances from earlier passes, so that only the centres that have moved are measured."""

    #: Float32: the centres that were measured, and each tile's distances if those are kept.
    centres: Array
    squares: Array
    #: Which centres are being measured again.
    moved: Array


class Scratch(NamedTuple):
    #: Float32: centres to measure; a tile's distances; the discounts and least trusted costs.
    narrow: Array
    squares: Array
    terms: Array
    shortlist: Array
    memo: Memo


@kernel
def add_rows(
    values: Array,
    weights: Array,
    counts: Array,
    stretch: Array,
    lens: Lens,
    labels: Array,
    totals: Clusters,
) -> None:
    """An empty array stands for ones, or for the lens's own scale."""
    (sums, masses, sizes), origin = totals, lens.origin
    for row in range(len(values)):
        j, weight = np.uintp(labels[row]), weights[row] if len(weights) else 1.0
        factor = stretch[row] if len(stretch) else lens.scale
        masses[j] += weight
        sizes[j] += counts[row] if len(counts) else 1.0
        for column in range(len(origin)):
            sums[j, column] += weight * seen(values[row, column], factor, origin[column])


@kernel
def descend(
    rows: Packed,
    clusters: Clusters,
    standing: Standing,
    limits: Limits,
    scratch: Scratch,
    gains: Array,
) -> tuple[float, int, bool]:
    """Fills `gains`, one a pass. Returns the cost, the number of passes, and if it finished."""
    cost = total = 0.0
    for done in range(1, len(gains) + 1):
        cost, listed = _screen(rows, clusters, standing, scratch)
        gain = _transfer(rows, clusters, standing, limits, scratch.shortlist[:listed])
        gains[done - 1], total, cost = gain, total + gain, max(cost - gain, 0.0)
        if is_over(limits, cost, gain, done) or gain < limits.fading * total:
            return cost, done, True
    return cost, len(gains), False


@kernel
def _screen(
    rows: Packed, clusters: Clusters, standing: Standing, scratch: Scratch
) -> tuple[float, int]:
    values, weights, _, stretch, tiles, lens, least_weight = rows
    centres, masses, _ = clusters
    labels, rivals, own_cost, rival_cost = standing
    narrow, squares, terms, shortlist, (known, kept, moved) = scratch
    (n, d), k, origin = values.shape, len(centres), lens.origin
    stale = 0
    for j in range(k):
        length, same = 0.0, len(kept) > 0
        for column in range(d):
            narrow[stale, column] = centres[j, column]
            same &= narrow[stale, column] == known[j, column]
            known[j, column] = centres[j, column]
            length += centres[j, column] * centres[j, column]
        moved[stale], stale = j, stale + (0 if same else 1)
        terms[0, j] = masses[j] / (masses[j] + least_weight)
        terms[1, j] = 1e6 * ROUNDING * ROUNDING * length + TINY * TINY

    closeness = 1 + _BAND / math.sqrt(d)
    found, measured = len(narrow) * TILE, narrow[: -(-stale // GROUP) * GROUP]
    cost, listed = 0.0, 0
    for tile in range(-(-n // TILE)):
        first, count = tile * TILE, min(TILE, n - tile * TILE)
        measure(tiles, tile, measured, squares, FIRST)
        if len(kept):
            for place in range(stale):
                to = first * k + moved[place] * TILE
                store(kept, to, load(squares, place * TILE))
                store(kept, to + LANES, load(squares, place * TILE + LANES))
            for place in range(0, k * TILE, LANES):
                store(squares, place, load(kept, first * k + place))
        for lane in range(count):
            at = np.uintp(labels[np.uintp(first + lane)] * TILE + lane)
            own_cost[np.uintp(first + lane)], squares[at] = squares[at], np.inf
        low = high = splat(tiles, np.inf)
        low_rival = high_rival = number = splat(tiles, 0)
        for j in range(k):
            a = load(squares, j * TILE) * splat(tiles, terms[0, j])
            b = load(squares, j * TILE + LANES) * splat(tiles, terms[0, j])
            low_rival, low = select_less(a, low, number, low_rival), minimum(a, low)
            high_rival, high = select_less(b, high, number, high_rival), minimum(b, high)
            number += splat(tiles, 1)
        store(squares, found, low)
        store(squares, found + LANES, high)
        store(squares, found + TILE, low_rival)
        store(squares, found + TILE + LANES, high_rival)

        for lane in range(count):
            row = np.uintp(first + lane)
            home = np.uintp(labels[row])
            own: float = np.float64(own_cost[row])
            rival = np.int32(squares[np.uintp(found + TILE + lane)])
            other: float = np.float64(squares[np.uintp(found + lane)])
            if not (other > terms[1, home] and own + other < 1e36):
                other = np.inf
                for j in range(k):
                    square = 0.0
                    for column in range(d):
                        gap = seen(values[row, column], stretch[row], origin[column])
                        gap -= centres[j, column]
                        square += gap * gap
                    if j == labels[row]:
                        own = own_cost[row] = square
                    elif square * terms[0, j] < other:
                        rival, other = np.int32(j), square * terms[0, j]
            rivals[row], rival_cost[row] = rival, other
            cost += weights[row] * own
            shortlist[np.uintp(listed)] = row
            listed += other * (masses[home] - weights[row]) < own * masses[home] * closeness
    return cost, listed


@kernel
def _transfer(
    rows: Packed, clusters: Clusters, standing: Standing, limits: Limits, shortlist: Array
) -> float:
    values, weights, counts, stretch, _, lens, _ = rows
    centres, masses, sizes = clusters
    labels, rivals, _, _ = standing
    (origin, _, spherical), (least, most) = lens, limits.sizes
    total, listed, band = 0.0, len(shortlist), _BAND / math.sqrt(len(origin))
    for _sweep in range(_MOST_SWEEPS):
        # Centres move less with each sweep, so fewer rows stay on the list.
        gained, visits, listed, band = 0.0, listed, 0, band * 0.6
        for place in range(visits):
            row = np.uintp(shortlist[place])
            a, b = np.uintp(labels[row]), np.uintp(rivals[row])
            weight, factor = weights[row], stretch[row]
            to_a = to_b = 0.0
            for column in range(len(origin)):
                cell = seen(values[row, column], factor, origin[column])
                to_a += (cell - centres[a, column]) * (cell - centres[a, column])
                to_b += (cell - centres[b, column]) * (cell - centres[b, column])
            saved = leaving_gain(to_a, masses[a], weight, spherical)
            paid = joining_cost(to_b, masses[b], weight, spherical)
            shortlist[np.uintp(listed)] = row
            listed += paid < saved * (1 + band)
            if not (paid < saved and a != b and least <= sizes[a] - counts[row]):
                continue
            mass_a, mass_b = masses[a] - weight, masses[b] + weight
            if spherical:
                mass_a, mass_b = mass_a + saved / 2, mass_b - paid / 2
            if not (mass_a > 0 and sizes[b] + counts[row] <= most):
                continue
            # Each centre becomes (mass·centre ± weight·row) / new mass.
            step_a, step_b = -weight / mass_a, weight / mass_b
            keep_a, keep_b = (masses[a] - weight) / mass_a, (masses[b] + weight) / mass_b
            for column in range(len(origin)):
                cell = seen(values[row, column], factor, origin[column])
                at_a, at_b = centres[a, column], centres[b, column]
                centres[a, column] = keep_a * at_a + step_a * (cell - at_a)
                centres[b, column] = keep_b * at_b + step_b * (cell - at_b)
            masses[a], masses[b] = mass_a, mass_b
            sizes[a], sizes[b] = sizes[a] - counts[row], sizes[b] + counts[row]
            labels[row], rivals[row] = b, a
            gained += saved - paid
        total += gained
        if not gained > 0.03 * total:
            break
    return total
