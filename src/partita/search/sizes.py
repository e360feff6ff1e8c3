"""Limits on the clusters' sizes, met at the least cost: a transport problem.

Each cluster has a price, and each row sits where its cost plus the price is least. Successive
shortest paths then pass rows along chains of clusters, and move the prices, until all sizes are
allowed. Only rows near a border can move, so only those are searched.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from partita.blocks.kernel import Array, frozen, strict_kernel
from partita.blocks.pool import checkpoint, run
from partita.blocks.runner import spans
from partita.data.positions import subsample

#: From a slice of the rows, or their positions: what each would cost in each cluster.
Costs: TypeAlias = Callable[[slice | Array], Array]

_LEAST_BORDER, _GROWTH, _THINNING = 256, 4, 8
_WORK_PER_CALL = 1 << 28
_SOLVED, _TOO_NARROW, _PAUSED = range(3)


class Sizes(NamedTuple):
    """The fewest and the most rows that a cluster may have."""

    least: float = 1.0
    most: float = math.inf

    def allow(self, sizes: Array) -> bool:
        each = sizes.tolist()  # NumPy takes longer to start than this takes for a few clusters.
        return bool(self.least <= min(each) and max(each) <= self.most)

    def are_tight(self, n: float, k: int) -> bool:
        """Whether they come near enough to the mean size to shape most clusters."""
        return self.least > max(n / k / 2, 1) or self.most < 2 * n / k


class _Network(NamedTuple):
    """Nodes are the clusters and, last, a sink to which each sends its quota of rows."""

    prices: Array
    #: Rows beyond the quota; for the sink, the quotas' sum beyond the number of rows.
    excess: Array
    quotas: Array
    least: Array
    most: Array


class _Border(NamedTuple):
    costs: Array
    labels: Array
    #: A ring of each cluster's rows, through an extra entry for the cluster: next, and previous.
    links: Array
    #: For each two nodes: the least that a move from one to the other adds, and the row.
    steps: Array
    movers: Array


def transported(
    costs: Array, least: float | Array, most: float | Array, prices: Array | None = None
) -> Array:
    """From n×k costs, the cheapest labels within the limits, which may differ by cluster.

    `prices`, from a problem like this one, shorten the work, and are updated in place.
    """

    def of(rows: slice | Array) -> Array:
        return costs[rows] if isinstance(rows, slice) else costs.take(rows, axis=0)

    return transported_in_blocks(of, len(costs), costs.shape[1], least, most, prices)


def transported_in_blocks(
    costs: Costs, n: int, k: int, least: float | Array, most: float | Array, prices: Array | None
) -> Array:
    """`transported`, holding the costs of only a block, or of the border."""
    lows, highs = np.zeros(k) + np.ceil(least), np.zeros(k) + np.floor(most)
    prices = np.zeros(k) if prices is None else prices
    labels, margins, network = _at_prices(costs, n, prices, lows, highs)
    if n > 64 * k and _to_move(network) ** 2 > _THINNING * n * k:
        # Each move costs a scan of the border, so a sample first brings the prices close.
        some = subsample(n, n // _THINNING)
        share = len(some) / n
        limits = np.floor(lows * share), np.ceil(highs * share)
        transported_in_blocks(lambda rows: costs(some[rows]), len(some), k, *limits, prices)
        labels, margins, network = _at_prices(costs, n, prices, lows, highs)
    size = max(_LEAST_BORDER, 2 * _GROWTH * _to_move(network))
    while network.excess.any():
        reach = float(np.partition(margins, size)[size]) if size < n else math.inf
        _rerouted(costs, labels, np.flatnonzero(margins <= reach), network, prices, reach)
        if size >= n:
            break
        size *= _GROWTH
    prices[:] = network.prices[:k] - network.prices[k]
    return labels


def in_rows(sizes: Sizes, labels: Array, counts: Array, k: int) -> tuple[Array, Array]:
    """The limits, roughly, for a sample whose rows each stand for `counts` rows of the data."""
    each = counts.mean()
    surplus = np.bincount(labels, counts / each - 1, k)
    least = np.maximum(sizes.least / each - surplus, 1)
    return least, np.maximum(sizes.most / each - surplus, np.ceil(least))


def preferring(costs: Array, labels: Array) -> Array:
    """Changes `costs` so that each row is cheapest where it is, and moves only if it must."""
    costs[np.arange(len(labels)), labels] = costs.min(axis=1) - 1e-6 * np.ptp(costs, axis=1)
    return costs


def _to_move(network: _Network) -> int:
    return int(np.abs(network.excess).sum()) // 2


def _at_prices(
    costs: Costs, n: int, prices: Array, least: Array, most: Array
) -> tuple[Array, Array, _Network]:
    labels, margins, k = np.empty(n, np.int32), np.empty(n), len(prices)
    # Only a cluster that can be full has a price above 0, and rounding must not say otherwise.
    np.minimum(prices, np.where(most < n, np.inf, 0), out=prices)

    def place(span: slice) -> None:
        _cheapest(frozen(costs(span), np.float64), prices, labels[span], margins[span])

    run(place, spans(n, 4 * k))
    sizes = np.bincount(labels, minlength=k)
    quotas = np.where(prices > 0, most, np.where(prices < 0, least, sizes.clip(least, most)))
    excess = np.append(sizes - quotas, quotas.sum() - n)
    return labels, margins, _Network(np.append(prices, 0), excess, quotas, least, most)


def _rerouted(
    costs: Costs, labels: Array, rows: Array, network: _Network, start: Array, reach: float
) -> None:
    """Moves some of `rows`, until the prices are so far from `start` that others could move."""
    k = len(start)
    links, tables = np.empty((2, len(rows) + k), np.intp), (k + 1, k + 1)
    table = frozen(costs(rows), np.float64)
    border = _Border(table, labels[rows], links, np.empty(tables), np.empty(tables, np.intp))
    work = np.empty(k + 1), np.empty(k + 1, np.intp), np.empty(k + 1, np.bool_)
    moves = 64 + _WORK_PER_CALL // (len(rows) + k * k)
    while _augment(border, network, start, reach, moves, work) == _PAUSED:
        checkpoint()
    labels[rows] = border.labels


@strict_kernel
def _cheapest(costs: Array, prices: Array, labels: Array, margins: Array) -> None:
    for row in range(len(costs)):
        best, first, second = 0, np.inf, np.inf
        for j in range(len(prices)):
            cost = costs[row, j] + prices[j]
            best = j if cost < first else best
            second = min(second, max(cost, first))
            first = min(first, cost)
        labels[row], margins[row] = best, second - first


@strict_kernel
def _augment(
    border: _Border,
    network: _Network,
    start: Array,
    reach: float,
    moves: int,
    work: tuple[Array, Array, Array],
) -> int:
    """Sends one row at a time from a node with an excess to the nearest that lacks one."""
    prices, excess, quotas, least, most = network
    (distances, sources, settled), steps = work, border.steps
    m, sink = border.costs.shape
    for a in range(sink):
        border.links[0, m + a] = border.links[1, m + a] = m + a
        for b in range(sink):
            steps[a, b], border.movers[a, b] = np.inf, -1
    for row in range(m):
        _join(border, row, np.intp(border.labels[row]))

    for _ in range(moves):
        origin = node = -1
        for j in range(sink + 1):
            origin = node = j if excess[j] > 0 else node
            distances[j], settled[j] = np.inf, False
        if origin < 0:
            return _SOLVED
        low, high = np.inf, -np.inf
        for j in range(sink):
            steps[j, sink] = 0.0 if quotas[j] < most[j] else np.inf
            steps[sink, j] = 0.0 if quotas[j] > least[j] else np.inf
            low, high = min(low, prices[j] - start[j]), max(high, prices[j] - start[j])

        # Dijkstra's algorithm. With the prices added, no step is negative.
        length = distances[origin] = 0.0
        while excess[node] >= 0:
            settled[node], last, base = True, node, distances[node] - prices[node]
            length = np.inf
            for j in range(sink + 1):
                if not settled[j]:
                    way = base + steps[last, j] + prices[j]
                    if way < distances[j]:
                        distances[j], sources[j] = way, last
                    if distances[j] < length:
                        node, length = j, distances[j]
            if length == np.inf or length + high - low > reach:
                return _TOO_NARROW
        for j in range(sink + 1):
            prices[j] += max(length - distances[j], 0.0)

        excess[origin], excess[node] = excess[origin] - 1, excess[node] + 1
        while node != origin:
            source = sources[node]
            if node == sink:
                quotas[source] += 1
            elif source == sink:
                quotas[node] -= 1
            else:
                row = border.movers[source, node]
                _leave(border, row, source)
                _join(border, row, node)
            node = source
    return _PAUSED


@strict_kernel
def _join(border: _Border, row: int, a: int | np.intp) -> None:
    costs, labels, links, steps, movers = border
    head = len(costs) + a
    tail = links[1, head]
    labels[row], links[0, row], links[1, row] = a, head, tail
    links[0, tail] = links[1, head] = row
    for b in range(costs.shape[1]):
        if b != a and costs[row, b] - costs[row, a] < steps[a, b]:
            steps[a, b], movers[a, b] = costs[row, b] - costs[row, a], row


@strict_kernel
def _leave(border: _Border, row: int, a: int) -> None:
    costs, _, links, steps, movers = border
    after, before = links[0, row], links[1, row]
    links[0, before], links[1, after] = after, before
    for b in range(costs.shape[1]):
        if movers[a, b] != row:
            continue
        # A copy of the row is as good as it was, and ends the scan.
        was, best, mover, other = steps[a, b], np.inf, -1, after
        while best > was:
            if other < len(costs) and costs[other, b] - costs[other, a] < best:
                best, mover = costs[other, b] - costs[other, a], other
            other = links[0, other]
            if other == after:
                break
        steps[a, b], movers[a, b] = best, mover
