"""Looks for k shapes among a few thousand rows.

As in RANSAC, shapes are proposed through a few rows: those that the present ones explain badly.
They are swapped in where they lower the cost. A row costs its squared distance, capped at a limit
as in MSAC: the cap hides the other shapes and the clutter from each fit. The right limit is not
known, so a ladder of them is tried.
"""

from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.blocks.pool import checkpoint
from partita.models.geometry import Geometry
from partita.search.shapes.background import Band, fit_band

_DETOURS = (1, 1, 1 / 4, 1, 3, 1, 1 / 8, 2)
_LADDER = 0.5 ** np.arange(1, 9)
_LEAST_GAIN = 1e-4
_WORTH_ANOTHER_BATCH = 0.01
_CLOSE_NLL = 0.07
_CLEARLY_WIDER = 1.5
_ENOUGH_FOR_OWN_LIMIT = 30


class Trial(NamedTuple):
    shapes: Array
    limit: float
    #: Lower is better: the sum of squares or, with outliers, the band's mean_nll.
    score: float
    band: Band | None = None


@dataclass(frozen=True)
class Cloud:
    """Rows, centred and scaled so that the typical one has length 1."""

    geometry: Geometry
    columns: Array
    weights: Array
    outliers: bool
    #: The least noise that the rows' precision can show.
    finest: float

    @property
    def rows_per_shape(self) -> int:
        return len(self.columns) + self.geometry.extra_rows

    @property
    def free_rows(self) -> int:
        """How many of any rows a search can bring a shape very near to."""
        return self.rows_per_shape + 1

    def band(self, nearest: Array, k: int, guess: float) -> Band:
        return fit_band(nearest, self.weights, guess, k * self.free_rows, self.finest)

    def limits(self, closest: Array, nearest: Array, k: int, guess: float) -> Array:
        """A common limit, except for shapes whose own rows show clearly more noise or less."""
        if not self.outliers:
            return np.full(k, np.inf)
        common = self.band(nearest, k, guess)
        limits = np.full(k, common.limit())
        for shape in range(k):
            own = np.flatnonzero(closest == shape)
            if len(own) >= _ENOUGH_FOR_OWN_LIMIT:
                band = self._own_band(nearest[own], self.weights[own], guess)
                # Over m rows, the log of an estimated noise strays by about 1/√m.
                if abs(np.log(band.noise / common.noise)) > 4 / np.sqrt(band.share * len(own)):
                    limits[shape] = band.limit()
        return limits

    def _own_band(self, gaps: Array, weights: Array, guess: float) -> Band:
        """From a tight start alone, a noisy shape could settle on a thin slice of itself."""
        bands = (
            fit_band(gaps, weights, g, self.free_rows, self.finest) for g in (guess, 5 * guess)
        )
        return min(bands, key=lambda band: band.mean_nll(gaps[None], weights, self.free_rows))

    def distances(self, shapes: Array) -> Array:
        return self.geometry.distances(self.columns, shapes)

    def better(self, holder: Trial, rival: Trial) -> Trial:
        """The mean NLL favours shapes that cover clutter, so it does not settle near ties."""
        if holder.band is None or abs(holder.score - rival.score) > _CLOSE_NLL:
            return rival if rival.score < holder.score else holder
        if max(holder.limit, rival.limit) > _CLEARLY_WIDER * min(holder.limit, rival.limit):
            return min(holder, rival, key=lambda trial: trial.limit)
        judge = holder.band.log_likelihood
        return max(holder, rival, key=lambda t: judge(self.distances(t.shapes), self.weights))


def explore(cloud: Cloud, k: int, rounds: int, rng: np.random.Generator) -> Trial:
    """Goes down the ladder of limits, then shakes the best solution `rounds` times."""
    shapes = _through_neighbours(cloud, cloud.columns, k, rng)
    trials = []
    for limit in _LADDER * _thickness(cloud):
        shapes = _improved(cloud, shapes, limit, rng)
        trials.append(_judged(cloud, shapes, limit))
    best = reduce(cloud.better, trials)
    for turn in range(rounds):
        # A tighter limit can show finer shapes, and a looser one smaller shapes.
        limit = max(_working_limit(cloud, best) * _DETOURS[turn % len(_DETOURS)], cloud.finest)
        shapes = best.shapes.copy()
        if turn % 2:
            lost = rng.choice(k, min(k, int(rng.integers(1, 4))), replace=False)
            shapes[lost] = _through_neighbours(cloud, cloud.columns, len(lost), rng)
            shapes = _alternated(cloud, shapes, best.limit)[0]
        if cloud.outliers or turn % 4 < 3:
            shapes = _improved(cloud, shapes, limit, rng)
        best = cloud.better(best, _judged(cloud, shapes, limit))
    return best


def _thickness(cloud: Cloud) -> float:
    """How far rows lie from one shape through them all, which k shapes must improve on."""
    inner = np.linalg.norm(cloud.columns, axis=0) <= 3
    whole = cloud.geometry.estimate(cloud.columns, cloud.weights * inner)
    return max(4 * float(np.median(cloud.distances(whole[None]))), cloud.finest)


def _working_limit(cloud: Cloud, trial: Trial) -> float:
    if cloud.outliers:
        return trial.limit
    return max(3 * np.sqrt(trial.score / cloud.weights.sum()), cloud.finest)


def _judged(cloud: Cloud, shapes: Array, limit: float) -> Trial:
    """Refits the shapes under the limit that their own distances call for, and scores them."""
    if not cloud.outliers:
        shapes, cost = _alternated(cloud, shapes, np.inf)
        return Trial(shapes, np.inf, cost)
    k = len(shapes)
    limit = cloud.band(cloud.distances(shapes).min(axis=0), k, limit).limit()
    shapes = _alternated(cloud, shapes, limit)[0]
    distances = cloud.distances(shapes)
    band = cloud.band(distances.min(axis=0), k, limit)
    mean_nll = band.mean_nll(distances, cloud.weights, k * cloud.free_rows)
    return Trial(shapes, band.limit(), mean_nll, band)


def _alternated(cloud: Cloud, shapes: Array, limit: float) -> tuple[Array, float]:
    """Assigns rows and refits shapes in turn, while that gains."""
    best, least = shapes, np.inf
    while True:
        checkpoint()
        distances = cloud.distances(shapes)
        nearest = distances.min(axis=0)
        cost = float(np.minimum(nearest, limit) ** 2 @ cloud.weights)
        if not cost < least * (1 - _LEAST_GAIN):
            return best, least
        best, least = shapes, cost
        members = distances <= np.minimum(nearest, limit)
        refitted = cloud.geometry.estimate(cloud.columns, members * cloud.weights)
        shapes = np.where(members.sum(axis=1)[:, None] >= cloud.rows_per_shape, refitted, shapes)


def _improved(cloud: Cloud, shapes: Array, limit: float, rng: np.random.Generator) -> Array:
    """Draws batches of proposals for as long as they gain much."""
    shapes, cost = _alternated(cloud, shapes, limit)
    while True:
        proposals, before = _proposed(cloud, shapes, limit, rng), cost
        shapes, cost = _swapped(cloud, shapes, cost, proposals, limit)
        if not cost < before * (1 - _WORTH_ANOTHER_BATCH):
            return shapes


def _swapped(
    cloud: Cloud, shapes: Array, cost: float, proposals: Array, limit: float
) -> tuple[Array, float]:
    """Swaps proposals in, the best swap first, until none gains."""
    offers = np.minimum(cloud.distances(proposals), limit) ** 2
    while True:
        costs = np.minimum(cloud.distances(shapes), limit) ** 2
        first = costs.min(axis=0)
        owned = costs.argmin(axis=0) == np.arange(len(shapes))[:, None]
        second = np.where(owned, limit**2, costs).min(axis=0)
        added = np.minimum(offers, first)
        losses = (np.minimum(offers, second) - added) @ (owned * cloud.weights).T
        totals = (added @ cloud.weights)[:, None] + losses
        offer, place = np.unravel_index(totals.argmin(), totals.shape)
        swapped = shapes.copy()
        swapped[place] = proposals[offer]
        swapped, swapped_cost = _alternated(cloud, swapped, limit)
        if not swapped_cost < cost * (1 - _LEAST_GAIN):
            return shapes, cost
        shapes, cost = swapped, swapped_cost


def _proposed(cloud: Cloud, shapes: Array, limit: float, rng: np.random.Generator) -> Array:
    """Shapes through costly rows, drawn onto nearby structure by annealed IRLS."""
    d, n = cloud.columns.shape
    costs = np.minimum(cloud.distances(shapes).min(axis=0) / limit, 1) ** 2
    turns = rng.exponential(size=n) / ((costs + 0.05) * cloud.weights)
    columns = frozen(cloud.columns[:, np.argsort(turns)[: max(256, 40 * d, n // 3)]])
    proposals = _through_neighbours(cloud, columns, min(32 + 4 * len(shapes), 128), rng)
    # A few rows rarely all come from one shape in many dimensions, so some fits start blurred.
    blur = max(1.0, 0.5 / limit) ** rng.random((len(proposals), 1))
    for remaining in np.linspace(1, 0, min(2 * d + 1, 24)):
        checkpoint()
        scaled = cloud.geometry.distances(columns, proposals) / (limit * blur**remaining)
        proposals = cloud.geometry.estimate(columns, 1 / (1 + scaled**2) ** 2)
    return proposals


def _through_neighbours(
    cloud: Cloud, columns: Array, count: int, rng: np.random.Generator
) -> Array:
    """Shapes that each pass through a few rows from one neighbourhood, of any size."""
    n, needed = columns.shape[1], cloud.rows_per_shape
    anchors = columns[:, rng.integers(n, size=count)]
    by_distance = np.argsort((columns**2).sum(axis=0) - 2 * anchors.T @ columns, axis=1)
    smallest = min(3 * needed, n)
    reach = smallest * (n / smallest) ** rng.random((count, 1))
    ranks = (np.arange(needed) + rng.random((count, needed))) * reach / needed
    chosen = np.take_along_axis(by_distance, np.minimum(ranks.astype(np.intp), n - 1), axis=1)
    return cloud.geometry.estimate(columns[:, chosen].swapaxes(0, 1), np.ones(chosen.shape))
