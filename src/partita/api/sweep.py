"""`sweep`: a table of indices by k, each index's choice, and their vote."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from partita.api.cluster import cluster
from partita.api.clusterers import for_each_count, has_own_columns
from partita.api.request import counts_from, rows_to_cluster
from partita.api.score import default_indices, dimensions_from, names_its_indices
from partita.blocks.blas import single_threaded_blas
from partita.blocks.kernel import Array
from partita.data.advice import Advice, Option
from partita.data.arguments import one_of, whole_number
from partita.data.distinct import distinct_rows
from partita.data.labels import as_labels
from partita.data.magnitude import scaled
from partita.data.notebook import html_table
from partita.data.rows import Rows, is_frame
from partita.data.weights import as_weights
from partita.indices.evaluate import refuse_past_limits
from partita.indices.registry import requested
from partita.indices.scaling import at_true_scale, safe_exponent
from partita.indices.scores import ByIndex, Scores
from partita.measures.precomputed import warn_if_distances
from partita.measures.registry import metric_class, rows_for
from partita.selection.criteria import criterion_named
from partita.selection.sweep import References, judge
from partita.selection.units import standardised, standardiser
from partita.summaries.labelled import measured
from partita.summaries.noise import NOISE_RULES, settle_noise
from partita.summaries.partition import Partition

_USUAL_COUNTS = range(2, 11)
_MOST_COLUMNS_ACROSS = 7


class Table(ByIndex[dict[Any, float]]):
    """One column for each index, and one for coverage, each a mapping from k to a value.

    `table[name][k]` and `table[k][name]` are the same cell. `pandas.DataFrame(table)` has k as its
    index.
    """

    def __missing__(self, k: Hashable) -> ByIndex[float]:
        return ByIndex({name: column[k] for name, column in self.items()})


@dataclass(frozen=True, eq=False, repr=False)
class Sweep:
    """The indices for each k, and their vote, as `sweep` gives them.

    For ready-made labellings, the keys of their mapping stand wherever k does.

    Attributes
    ----------
    k : int or None
        The k with the most votes, or None if no index votes.
    labels : ndarray or None
        The labels for that k.
    votes : dict
        The k that each index chooses. An index that chooses none is absent.
    table : dict of dict
        `table[name][k]` is an index's value, and the name "coverage" gives the share of rows that
        are not noise. `pandas.DataFrame(table)` has a row for each k.
    scores : dict
        The `Scores` for each k, with the reason for each NaN.
    labellings : dict
        The labels for each k.
    keys : list
        Every k that was tried.

    Examples
    --------
    >>> import partita as pt
    >>> result = pt.sweep([0, 1, 2, 10, 11, 12, 30, 31, 32], k=range(2, 5))
    >>> result.votes["silhouette"], round(result.table["j_w"][3])
    (3, 6)
    """

    scores: dict[Any, Scores]
    labellings: dict[Any, Array]
    votes: ByIndex[Any]
    k: Any

    @property
    def keys(self) -> list[Any]:
        return list(self.scores)

    @property
    def labels(self) -> Array | None:
        return self.labellings.get(self.k)

    @property
    def table(self) -> Table:
        names = next(iter(self.scores.values()))
        table = Table({name: {k: row[name] for k, row in self.scores.items()} for name in names})
        table["coverage"] = {k: row.coverage for k, row in self.scores.items()}
        return table

    def __repr__(self) -> str:
        lines = [
            [f"{cell:.5g}" if isinstance(cell, float) else cell for cell in row]
            for row in self._grid()
        ]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        rows = ("  ".join(map(str.rjust, line, widths)) for line in lines)
        return "\n".join([f"Sweep: {self._outcome()}", *rows])

    def _repr_html_(self) -> str:
        headings, *rows = self._grid()
        return html_table(headings, rows, self._outcome())

    def _outcome(self) -> str:
        if not self.votes:
            return "no index chooses"
        count = Counter(self.votes.values())[self.k]
        return f"{count} of {len(self.votes)} votes choose {self.k!r}"

    def _grid(self) -> list[list[Any]]:
        grid: list[list[Any]] = [["", *map(str, self.keys), "vote"]]
        for name, column in self.table.items():
            grid.append([name, *column.values(), str(self.votes.get(name, ""))])
        return grid if len(grid) > _MOST_COLUMNS_ACROSS else [*map(list, zip(*grid, strict=True))]


def sweep(
    X: Any,
    clusterer: Any = None,
    k: int | Iterable[int] = _USUAL_COUNTS,
    indices: str | Iterable[str] | None = None,
    *,
    metric: str = "euclidean",
    weights: Any = None,
    noise: str = "drop",
    references: int = 10,
    seed: int = 0,
    d: int | None = None,
    standardise: bool = False,
    **metric_options: Any,
) -> Sweep:
    """Clusters X for each k, scores every result, and lets the indices vote.

    Parameters
    ----------
    X : array, list of rows, frame or sparse matrix
        The rows.
    clusterer : str, estimator, callable, mapping or None, default None
        A criterion of `cluster`; a scikit-learn estimator or pipeline, whose `n_clusters` or
        `n_components` is set to k; a function `(X, k) -> labels`; or a mapping from any keys to
        ready-made labels. None is k-means, or medoids under a metric that has no means. Under
        "auto" and "mixture", every k is judged in the columns as the best partition saw them.
    k : int or iterable of int, default range(2, 11)
        The numbers of clusters to try. They stop where the distinct rows run out.
    indices : str, list of str, "all" or None, default None
        As for `score`, and also those that compare several k, such as "gap". None adds "dbcv" if
        a labelling has noise.
    metric : str, default "euclidean"
        A metric of `pairwise`. An estimator or a function is not told of it.
    weights : array, optional
        How much each row counts. An estimator or a function is not told of them.
    noise : {"drop", "singletons", "cluster"}, default "drop"
        What becomes of rows labelled -1, as for `score`.
    references : int, default 10
        How many sets of uniform rows the gap statistic clusters.
    seed : int, default 0
        Fixes those sets, and the searches of a criterion.
    d : int, optional
        The number of dimensions behind a precomputed matrix, which "dbcv" needs.
    standardise : bool, default False
        Whether each column is first given mean 0 and variance 1.
    **metric_options
        The metric's options, as for `pairwise`.

    Returns
    -------
    Sweep
        The `table` of indices by k, their `votes`, and the winning `k` with its `labels`.

    References
    ----------
    Milligan and Cooper (1985), "An examination of procedures for determining the number of
    clusters in a data set".

    Examples
    --------
    >>> import partita as pt
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(200, centers=4, cluster_std=0.6, random_state=0)
    >>> pt.sweep(X, "ward").k
    4
    """
    if has_own_columns(clusterer) and is_frame(X):
        rows = rows_to_cluster(X, criterion_named(str(clusterer)), metric, False, None)[0]
    else:
        rows = rows_for(metric, X)
    metric, weights = metric_class(metric).name, as_weights(weights, rows.n)
    one_of("noise", noise, NOISE_RULES)
    draws, seed = whole_number("references", references, 2), whole_number("seed", seed, 0)
    chosen = requested(indices, default_indices(metric, rows.n), "internal", "several")
    warn_if_distances(rows, metric_class(metric))
    if standardise:
        rows = standardised(rows, standardiser(rows, weights, metric_class(metric)))
        X = X if metric_class(metric).takes_mixed else rows.values
    options = {"metric": metric, "weights": weights, "seed": seed, **metric_options}
    if isinstance(clusterer, Mapping):
        labellings, reference_sets = _ready_made(clusterer, k), None
    elif has_own_columns(clusterer):
        ks = _possible_counts(k, rows)
        result = cluster(rows, ks, clusterer, missing="place", **options)
        labellings = {each: result.alternatives.get(each, result).labels for each in ks}
        rows, metric = result.model.transformed_rows(rows), result.metric
        chosen = requested(indices, default_indices(metric, rows.n), "internal", "several")
        cluster_uniform = for_each_count(clusterer, ks, effort="quick", **options)
        reference_sets = References(cluster_uniform, draws, seed, concurrent=True)
    else:
        if clusterer is None:
            clusterer = "j_w" if criterion_named("j_w").takes(metric) else "medoid"
        ks, is_ours = _possible_counts(k, rows), isinstance(clusterer, str)
        cluster_all = for_each_count(clusterer, ks, **options)
        labellings = dict(zip(ks, cluster_all(rows if is_ours else X), strict=True))
        # Uniform rows have no deep optimum for a longer search to find.
        cluster_uniform = for_each_count(clusterer, ks, effort="quick", **options)
        reference_sets = References(cluster_uniform, draws, seed, concurrent=is_ours)
    kept = [
        settle_noise(as_labels(labels, rows.n, name=f"the labelling for {key!r}"), weights, noise)
        for key, labels in labellings.items()
    ]
    if indices is None and any(each.coverage < 1 for each in kept):
        chosen |= requested("dbcv", (), "internal")
    counted = np.logical_or.reduce([each.codes >= 0 for each in kept])

    def partitions_of(rows: Rows) -> list[Partition]:
        space = measured(rows, weights, counted, metric, metric_options, dimensions_from(d, metric))
        return [Partition(space, *each) for each in kept]

    with single_threaded_blas():
        partitions = partitions_of(rows)
        if (exponent := safe_exponent(partitions[0])) is not None:
            partitions = partitions_of(scaled(rows, exponent))
        for partition in partitions if names_its_indices(indices) else ():
            refuse_past_limits(partition, chosen)
        scores, votes, winner = judge(partitions, chosen, reference_sets)
        if exponent is not None:
            doubled = judge(partitions_of(scaled(rows, exponent + 1)), chosen, reference_sets)
            scores = [*map(partial(at_true_scale, exponent=exponent), scores, doubled.scores)]
    keys = list(labellings)
    return Sweep(
        scores=dict(zip(keys, scores, strict=True)),
        labellings={key: np.array(labels) for key, labels in labellings.items()},
        votes=ByIndex({name: keys[at] for name, at in votes.items()}),
        k=None if winner is None else keys[winner],
    )


def _ready_made(labellings: Mapping[Any, Any], k: Any) -> dict[Any, Any]:
    if not labellings:
        raise ValueError("clusterer is an empty mapping: give at least one labelling")
    if k is _USUAL_COUNTS:
        return dict(labellings)
    wanted = list(k) if isinstance(k, Iterable) else [k]
    if not wanted or any(key not in labellings for key in wanted):
        raise ValueError(f"k must choose among the keys of the ready-made labellings, but is {k!r}")
    return {key: labellings[key] for key in wanted}


def _possible_counts(k: int | Iterable[int], rows: Rows) -> list[int]:
    """A range is cut short where the distinct rows run out."""
    ks = counts_from(_USUAL_COUNTS if k is None else k, None).ks
    most = distinct_rows(rows, ks[-1])
    if ks[0] > most:
        raise ValueError(Advice(Option("k", ks[0]), f" is more than the {most} distinct rows"))
    return [each for each in ks if each <= most]
