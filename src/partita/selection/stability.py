"""How well each cluster comes back when the rows are resampled, as in fpc's `clusterboot`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from partita.blocks.blas import single_threaded_blas
from partita.blocks.kernel import Array
from partita.blocks.pool import run
from partita.data.labels import NOISE
from partita.data.notebook import html_table
from partita.data.rows import Rows
from partita.search.problem import Problem
from partita.selection.criteria import criterion_named
from partita.selection.plan import solved_again
from partita.selection.result import Result
from partita.summaries.agreement import best_jaccards

_DISSOLVED, _RECOVERED = 0.5, 0.75
# A search on fewer rows is mostly Python, and threads would only fight over the interpreter.
_LEAST_THREADED_ROWS = 500

#: Clusters the rows at some positions, given a seed. -1 is noise.
Recluster = Callable[[Array, int], Array]


@dataclass(frozen=True, eq=False)
class Stability:
    """How well each cluster came back in the resamples of `stability`.

    Attributes
    ----------
    per_cluster : ndarray of shape (k,)
        Each cluster's mean Jaccard similarity to its best match. From 0.75 a cluster is stable,
        and below 0.6 it is not to be trusted.
    overall : float
        The mean of those.
    jaccard : ndarray of shape (resamples, k)
        The similarity in each resample, or NaN where that had no row of the cluster.
    dissolved, recovered : ndarray of shape (k,)
        In how many resamples the similarity was at most 0.5, and in how many above 0.75.

    Examples
    --------
    >>> import partita as pt
    >>> pt.stability([*range(20), *range(100, 110)], "kmeans", 2, resamples=10).recovered.tolist()
    [10, 10]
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


def subject_of(result: Result, rows: Rows) -> Subject:
    """These rows under the result's model, reclustered as its criterion's record says."""
    result = result.on(rows).excerpt.result
    rows, labels, weights = result.clustered_rows(), result.labels, result.weights
    metric, settings = result.metric_class, result.settings
    usable = result.measurable(rows.values) & (True if weights is None else weights > 0)
    criterion = criterion_named(result.criterion)
    refit = criterion_named(settings["criterion"]).refit or criterion.refit or solved_again
    whole = Problem(rows, result.k, criterion, weights, result.metric, result.metric_options)

    def recluster(drawn: Array, seed: int) -> Array:
        found, some = np.full(len(drawn), NOISE), usable[drawn]
        if some.sum() > 1:
            part = whole.among(drawn[some])
            part = replace(
                part,
                rows=part.rows if metric.is_matrix else result.model.rule_inputs(part.rows),
                min_size=settings["min_size"],
                max_size=settings.get("max_size"),
                outliers=settings["outliers"],
                seed=seed,
            ).sized_as_part_of(rows.n)
            with single_threaded_blas():
                found[some] = refit(part, result.model.rule)
        return found

    return Subject(np.where(usable, labels, NOISE), result.k, recluster, threadsafe=True)


def resampled(subject: Subject, resamples: int, size: int, seed: int) -> Stability:
    """Draws `size` rows with replacement, reclusters the distinct ones, and compares on those."""
    labels, k, recluster, threadsafe = subject
    size = min(size, len(labels))

    def resample(turn: int) -> Array:
        drawn = np.unique(np.random.default_rng([seed, turn]).integers(len(labels), size=size))
        return best_jaccards(labels[drawn], k, recluster(drawn, seed + turn))

    turns, threaded = range(resamples), threadsafe and size >= _LEAST_THREADED_ROWS
    return Stability(
        np.array(run(resample, turns, "resampling") if threaded else [*map(resample, turns)])
    )
