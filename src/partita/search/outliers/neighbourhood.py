"""What the distances to a sample of the rows say about outliers, before any cluster is known."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from partita.blocks.kernel import Array
from partita.data.positions import subsample
from partita.data.rows import Matrix, dense
from partita.measures.matrix import Grid
from partita.measures.metric import Metric
from partita.measures.registry import fit_metric
from partita.search.problem import Problem

_NEIGHBOURS = 4
_JUDGED_ROWS = 1000


@dataclass(frozen=True)
class NeighbourSample:
    metric: Metric
    points: Matrix
    #: Positions of some rows, ascending.
    sample: Array
    rank: int

    @classmethod
    def of(cls, problem: Problem) -> "NeighbourSample":
        rows, k = problem.rows, problem.k
        sample = subsample(rows.n, max(2000, 40 * k), problem.seed)
        rank = min(_NEIGHBOURS, max(1, len(sample) // (4 * k)), len(sample) - 1)
        metric = fit_metric(problem.metric, rows, problem.weights, problem.metric_options)
        points = metric.points(rows.values)
        if problem.criterion.unit_free and not rows.sparse:
            # Not interpolated, or among a few rows the far one would set its own column's unit.
            ordered, tenth = np.sort(dense(points[sample]), axis=0), (len(sample) + 5) // 10
            low, high = ordered[tenth], ordered[-1 - tenth]
            points = points / np.where(high > low, high - low, np.inf)
        return cls(metric, points, sample, rank)

    @cached_property
    def isolation(self) -> Array:
        """Each row's kNN distance: to its `rank`-th nearest neighbour in the sample."""
        grid = Grid.of(self.metric, self.points, self.points[self.sample])
        return grid.reduced(lambda gaps: np.partition(gaps, self.rank)[:, self.rank].copy())

    def isolation_around(self, rows: Array) -> Array:
        """The median isolation of the neighbours of each of these rows."""
        grid = Grid.of(self.metric, self.points[rows], self.points[self.sample])
        count, isolation = min(2 * self.rank + 1, len(self.sample)), self.isolation[self.sample]
        return grid.reduced(
            lambda gaps: np.median(isolation[np.argpartition(gaps, count - 1)[:, :count]], axis=1)
        )

    def most_compact(self, labellings: list[Array]) -> int:
        """Which labelling has the minimum description length (MDL).

        A row costs the name of its cluster and the log of that cluster's volume. An outlier may be
        anywhere. Volumes need a dimension, which shows in how alike a cluster's distances are.
        """
        rows = self.sample[subsample(len(self.sample), _JUDGED_ROWS)]
        gaps = Grid.of(self.metric, self.points[rows], self.points[rows]).matrix()
        own = labellings[0][rows]
        within = gaps[(own == own[:, None]) & (own >= 0) & (gaps > 0)]
        if len(within) < 4 or not np.ptp(within):
            return 0
        dimension = max(1.0, 1 / (2 * np.log(within).var()))

        def length(labels: Array) -> float:
            peers = (labels == labels[:, None]) | (labels < 0)[:, None]
            np.fill_diagonal(peers, False)
            widths = (gaps * peers).sum(axis=1) / np.maximum(peers.sum(axis=1), 1)
            shares = np.bincount(labels + 1)[labels + 1] / len(labels)
            return (dimension * np.log(np.maximum(widths, within.min())) - np.log(shares)).sum()

        return int(np.argmin([length(labels[rows]) for labels in labellings]))
