"""How well each cluster comes back when the rows are resampled, as in fpc's `clusterboot`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array
from partita.blocks.pool import run
from partita.data.notebook import html_table

_DISSOLVED, _RECOVERED = 0.5, 0.75
# A search on fewer rows is mostly Python, and threads would only fight over the interpreter.
_LEAST_THREADED_ROWS = 500

#: Clusters the rows at some positions, given a seed. -1 is noise.
Recluster = Callable[[Array, int], Array]


@dataclass(frozen=True, eq=False)
class Stability:
    """`jaccard[r, j]` is cluster j's similarity to its best match in resample r.

    It is NaN where the resample had no row of the cluster.
    """

    jaccard: Array

    @property
    def per_cluster(self) -> Array:
        seen = (~np.isnan(self.jaccard)).sum(axis=0)
        return np.nansum(self.jaccard, axis=0) / np.where(seen, seen, np.nan)

    @property
    def overall(self) -> float:
        return float(np.nanmean(self.per_cluster))

    @property
    def dissolved(self) -> Array:
        """For each cluster, the resamples in which its similarity was at most 0.5."""
        return (self.jaccard <= _DISSOLVED).sum(axis=0)

    @property
    def recovered(self) -> Array:
        """For each cluster, the resamples in which its similarity was above 0.75."""
        return (self.jaccard > _RECOVERED).sum(axis=0)

    def __repr__(self) -> str:
        means = self.per_cluster.round(3).tolist()
        return f"Stability(per_cluster={means}, overall={self.overall:.3f})"

    def _repr_html_(self) -> str:
        columns = self.per_cluster, self.dissolved, self.recovered
        rows = [(cluster, *cells) for cluster, cells in enumerate(zip(*columns, strict=True))]
        return html_table(["cluster", "mean Jaccard", "dissolved", "recovered"], rows)


class Subject(NamedTuple):
    """A partition, and the way it was found."""

    labels: Array
    k: int
    recluster: Recluster
    #: A user's own clusterer may not be safe from threads.
    threadsafe: bool


def resampled(subject: Subject, resamples: int, size: int, seed: int) -> Stability:
    """Draws `size` rows with replacement, reclusters the distinct ones, and compares on those."""
    labels, k, recluster, threadsafe = subject

    def resample(turn: int) -> Array:
        drawn = np.unique(np.random.default_rng([seed, turn]).integers(len(labels), size=size))
        return _best_matches(labels[drawn], k, recluster(drawn, seed + turn))

    turns, threaded = range(resamples), threadsafe and size >= _LEAST_THREADED_ROWS
    return Stability(
        np.array(run(resample, turns, "resampling") if threaded else [*map(resample, turns)])
    )


def _best_matches(labels: Array, k: int, found: Array) -> Array:
    width = int(found.max()) + 2
    cells = (labels + 1).astype(np.int64) * width + found + 1
    table = np.bincount(cells, minlength=(k + 1) * width).reshape(k + 1, width)
    sizes = table.sum(axis=1)
    union = np.maximum(sizes[:, None] + table.sum(axis=0) - table, 1)
    return np.where(sizes[1:] > 0, (table / union)[1:, 1:].max(axis=1, initial=0), np.nan)
