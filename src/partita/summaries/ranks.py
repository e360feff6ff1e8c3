"""Ranks the distances within clusters against those between them: one sort, not pairs of pairs.

This is the only summary whose memory grows with the square of the rows.
"""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array, frozen, kernel, strict_kernel
from partita.blocks.pool import run
from partita.blocks.runner import spans
from partita.measures.tiles import PANEL, Pairs, fill, new_tile
from partita.summaries.centres import TIED
from partita.summaries.space import Space, by_cluster

_STAGE = "ranking pairs of rows"


class Ranks(NamedTuple):
    #: Combinations of a within and a between distance where the within one is smaller, or larger.
    concordant: float
    discordant: float
    #: How far the within distances' sum lies above the least that so many distances could have,
    #: and below the greatest.
    above_least: float
    below_greatest: float


class _Distances(NamedTuple):
    """`weights` say how many pairs each value stands for; they are empty if each is one."""

    values: Array
    weights: Array

    def part(self, span: slice) -> "_Distances":
        return _Distances(self.values[span], self.weights[span])


def rank_pairs(space: Space, codes: Array, k: int) -> Ranks:
    within, between = _gathered(space, codes, k)
    _sort([between, within])
    running = [side.weights.cumsum() for side in (within, between)]

    def count(span: slice) -> tuple[float, float]:
        part = within.part(span)
        start = int(between.values.searchsorted(part.values[0] / TIED**2))
        return _count_order(part, between.values, running[1], start)

    counts = run(count, spans(len(within.values), 8))
    concordant, discordant = np.sum(counts, axis=0)
    inside, outside = map(_weight_before, running, (len(within.values), len(between.values)))
    low, high = (_value_at(rank, (within, between), running) for rank in (inside, outside))
    # The N_w smallest distances reach up to `low`, and the N_w largest down to `high`.
    above_least = _beyond(within, low, 1.0) + _beyond(between, low, -1.0)
    below_greatest = _beyond(within, high, -1.0) + _beyond(between, high, 1.0)
    return Ranks(concordant, discordant, np.float64(above_least), np.float64(below_greatest))


def _gathered(space: Space, codes: Array, k: int) -> tuple[_Distances, _Distances]:
    order = by_cluster(codes, k)
    n, weighted = len(order), space.weights is not None
    stops = codes[order].searchsorted(codes[order], side="right")
    # Row i pairs with the later rows of its cluster, and then with all rows of later clusters.
    lengths = np.concatenate([stops - np.arange(1, n + 1), n - stops])
    starts = (weighted + lengths.cumsum() - lengths).reshape(2, n)
    size = weighted + n * (n - 1) // 2
    every = _Distances(np.empty(size), np.empty(size if weighted else 0))
    weights = frozen(space.row_weights[order])
    if weighted:  # The first value stands for the pairs that rows form with their own copies.
        every.values[0], every.weights[0] = 0, weights @ (weights - 1) / 2
    pairs = space.pairs(order, order)

    def gather(span: slice) -> None:
        _gather(pairs, span.start, span.stop, stops, starts, weights, new_tile(8, n), every)

    run(gather, spans(n, n * space.pair_cost / 8), _STAGE)
    return every.part(slice(starts[1, 0])), every.part(slice(starts[1, 0], None))


def _sort(pieces: list[_Distances]) -> None:
    """In place. Halving first gives every core a share, and keeps each call short."""
    longest = np.clip(sum(len(piece.values) for piece in pieces) // 4, 1 << 16, 1 << 22)

    def advance(piece: _Distances) -> list[_Distances]:
        values, weights = piece
        middle, whole = len(values) // 2, len(values) <= longest
        if weights.size:
            order = values.argsort() if whole else values.argpartition(middle)
            values[:] = values[order]
            weights[:] = weights[order]
        elif whole:
            values.sort()
        else:
            values.partition(middle)
        return [] if whole else [piece.part(slice(middle)), piece.part(slice(middle, None))]

    while pieces:
        pieces = [half for halves in run(advance, pieces, _STAGE) for half in halves]


def _weight_before(running: Array, position: int) -> float:
    return running[position - 1] if running.size and position else position


def _value_at(rank: float, sides: tuple[_Distances, ...], running: list[Array]) -> float:
    """The least distance that, with all smaller ones, makes up `rank` pairs."""

    def pairs_up_to(value: float) -> float:
        ends = (int(side.values.searchsorted(value, side="right")) for side in sides)
        return sum(map(_weight_before, running, ends))

    found = [(side.values, bisect_left(side.values, rank, key=pairs_up_to)) for side in sides]
    return min(values[at] for values, at in found if at < len(values))


def _beyond(side: _Distances, level: float, sign: float) -> float:
    """By how much the distances pass `level` in all: upwards for sign 1, downwards for -1."""
    if sign > 0:
        part = side.part(slice(side.values.searchsorted(level * TIED, side="right"), None))
    else:
        part = side.part(slice(side.values.searchsorted(level / TIED)))
    return sign * _sum_from(part, level)


@kernel
def _sum_from(side: _Distances, level: float) -> float:
    values, weights = side
    total = 0.0
    for at in range(values.size):
        total += (values[at] - level) * (weights[at] if weights.size else 1.0)
    return total


@kernel
def _gather(
    pairs: Pairs,
    first: int,
    last: int,
    stops: Array,
    starts: Array,
    weights: Array,
    tile: Array,
    every: _Distances,
) -> None:
    n = stops.size
    for top in range(first, last, len(tile)):
        bottom, left = min(top + len(tile), last), top - top % PANEL
        fill(pairs, top, bottom, left, n, tile)
        for row in range(top, bottom):
            for side in range(2):
                begin, end = (stops[row], n) if side else (row + 1, stops[row])
                source, target = tile[row - top, begin - left :], every.values[starts[side, row] :]
                for at in range(end - begin):
                    target[at] = source[at]
                if every.weights.size:
                    for at in range(end - begin):
                        every.weights[starts[side, row] + at] = weights[row] * weights[begin + at]


@strict_kernel
def _count_order(
    within: _Distances, between: Array, running: Array, start: int
) -> tuple[float, float]:
    concordant = discordant = 0.0
    below, size = start, between.size
    tied = below
    for at in range(within.values.size):
        value = within.values[at]
        # Long steps first, then a count without branches, which random gaps would mispredict.
        while below + 16 <= size and between[np.uint64(below + 15)] * TIED < value:
            below += 16
        if below + 16 <= size:
            steps = 0
            for ahead in range(16):
                steps += between[np.uint64(below + ahead)] * TIED < value
            below += steps
        else:
            while below < size and between[below] * TIED < value:
                below += 1
        tied = max(tied, below)
        while tied < size and between[np.uint64(tied)] <= value * TIED:
            tied += 1
        if running.size:
            concordant += within.weights[at] * (running[-1] - (running[tied - 1] if tied else 0.0))
            discordant += within.weights[at] * (running[below - 1] if below else 0.0)
        else:
            concordant += size - tied
            discordant += below
    return concordant, discordant
