"""`score` and `compare`: judge any labels, from any clusterer."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from partita.blocks.blas import single_threaded_blas
from partita.data.arguments import one_of, whole_number
from partita.data.chunked import rows_from, weights_for
from partita.data.magnitude import scaled
from partita.data.rows import Rows
from partita.indices.evaluate import (
    evaluate,
    evaluate_table,
    partition_for,
    refuse_past_limits,
    with_estimates,
)
from partita.indices.registry import Index, requested
from partita.indices.sampled import SAMPLED
from partita.indices.scaling import at_true_scale, safe_exponent
from partita.indices.scores import Scores
from partita.indices.streamed import can_stream
from partita.measures.precomputed import warn_if_distances
from partita.measures.registry import metric_class
from partita.selection.units import standardised, standardiser
from partita.summaries.labelled import crossed
from partita.summaries.noise import NOISE_RULES
from partita.summaries.partition import Partition

#: Up to here the exact silhouette takes about a second, so it is among the default indices.
MOST_DEFAULT_PAIR_ROWS = 50_000
_COMPARISONS = ("adjusted_rand", "adjusted_mutual_info", "normalized_mutual_info", "purity")


def score(
    X: Any,
    labels: Any,
    indices: str | Iterable[str] | None = None,
    *,
    metric: str = "euclidean",
    weights: Any = None,
    noise: str = "drop",
    sample: int | None = None,
    seed: int = 0,
    d: int | None = None,
    roles: str | Mapping[str, str] | None = None,
    standardise: bool = False,
    **metric_options: Any,
) -> Scores:
    """Judges one partition of X, from any clusterer, by internal indices.

    Parameters
    ----------
    X : array, list of rows, frame, sparse matrix, scanned table or Dask collection
        The rows. They are measured as given, so their units matter.
    labels : sequence
        Each row's cluster, as any hashable values. -1 is noise.
    indices : str, list of str, "all" or None, default None
        The command `partita indices` lists their names. None gives "silhouette",
        "calinski_harabasz", "davies_bouldin" and "j_w"; past 50,000 rows the first becomes
        "simplified_silhouette". Under another metric, None gives "silhouette" and "silhouette_w".
    metric : str, default "euclidean"
        A metric of `pairwise`. An index that rests on means is NaN under any but the default.
    weights : array, optional
        How much each row counts. A whole number is the same as that many copies of the row.
    noise : {"drop", "singletons", "cluster"}, default "drop"
        Whether rows labelled -1 are left out, are a cluster each, or are one cluster together.
    sample : int, optional
        Estimates the silhouettes from about this many rows, with confidence intervals.
    seed : int, default 0
        Fixes that sample.
    d : int, optional
        The number of dimensions behind a precomputed matrix, which "dbcv" needs.
    roles : "auto" or mapping, optional
        Picks a frame's columns, as for `cluster`.
    standardise : bool, default False
        Whether each column is first given mean 0 and variance 1.
    **metric_options
        The metric's options, as for `pairwise`.

    Returns
    -------
    Scores
        A dict from name to value. An undefined index is NaN, with the cause in `reasons`.

    References
    ----------
    The manual's page of indices gives the source of each.

    Examples
    --------
    >>> import partita as pt
    >>> print(pt.score([0, 2, 8, 10], ["a", "a", "b", "b"]))
    Scores (coverage 1)
      silhouette         0.746032
      calinski_harabasz  32
      davies_bouldin     0.25
      j_w                4
    """
    one_of("noise", noise, NOISE_RULES)
    kind, dimensions = metric_class(metric), dimensions_from(d, metric)
    named = {} if indices is None else requested(indices, (), "internal")
    streams = can_score(metric, named, noise)
    mixed = kind.takes_mixed
    like = None
    if roles is not None:
        from partita.api.request import require_ordered_columns, roles_of

        like = roles_of(X, roles, mixed).schema
    rows = rows_from(X, streams=streams, allow_missing=mixed, categories=mixed, like=like)
    if like is not None:
        require_ordered_columns(rows, metric)
    warn_if_distances(rows, kind)
    if standardise:
        rows = standardised(rows, standardiser(rows, weights_for(weights, rows.source), kind))
    defaults = default_indices(metric, rows.n if sample is None else 0)
    chosen = named or requested(None, defaults, "internal")

    def partition_of(rows: Rows) -> Partition:
        return partition_for(
            chosen, rows, labels, weights, metric, metric_options, noise, dimensions
        )

    def judged(partition: Partition) -> Scores:
        if names_its_indices(indices):
            refuse_past_limits(partition, chosen)
        if sample is None:
            return evaluate(partition, chosen)
        rng = np.random.default_rng(whole_number("seed", seed, 0))
        return with_estimates(partition, chosen, whole_number("sample", sample, 2), rng)

    with single_threaded_blas():
        if (exponent := safe_exponent(partition := partition_of(rows))) is None:
            return judged(partition)
        near, doubled = (judged(partition_of(scaled(rows, exponent + step))) for step in (0, 1))
        return at_true_scale(near, doubled, exponent)


def compare(
    reference: Any,
    labels: Any,
    indices: str | Iterable[str] | None = None,
    *,
    weights: Any = None,
    noise: str = "drop",
) -> Scores:
    """Measures how well two labellings of the same rows agree, by external indices.

    Parameters
    ----------
    reference : sequence
        The known classes, or the labels to compare with, as any hashable values.
    labels : sequence
        The labels to judge. They need not use the same values as `reference`.
    indices : str, list of str, "all" or None, default None
        The command `partita indices` lists their names. None gives "adjusted_rand",
        "adjusted_mutual_info", "normalized_mutual_info" and "purity".
    weights : array, optional
        How much each row counts.
    noise : {"drop", "singletons", "cluster"}, default "drop"
        Whether rows labelled -1 in either are left out, are a cluster each, or are one cluster.

    Returns
    -------
    Scores
        A dict from name to value. An undefined index is NaN, with the cause in `reasons`.

    References
    ----------
    The manual's page of indices gives the source of each.

    Examples
    --------
    >>> import partita as pt
    >>> pt.compare(["cat", "cat", "dog", "dog"], [1, 1, 0, 0])["adjusted_rand"]
    1.0
    """
    chosen = requested(indices, _COMPARISONS, "external")
    one_of("noise", noise, NOISE_RULES)
    with single_threaded_blas():
        table, coverage, fractional = crossed(reference, labels, weights, noise)
        return evaluate_table(table, chosen, coverage, fractional)


def can_score(metric: str, indices: Mapping[str, Index], noise: str) -> bool:
    """Whether rows in chunks could be scored so."""
    plain = metric_class(metric).streams and noise != "singletons"
    return plain and all(map(can_stream, indices.values()))


def dimensions_from(d: int | None, metric: str) -> int | None:
    if d is not None and not metric_class(metric).is_matrix:
        raise ValueError("d is only for metric='precomputed': other rows show their dimension")
    return None if d is None else whole_number("d", d, 1)


def names_its_indices(indices: str | Iterable[str] | None) -> bool:
    return indices != "all" if isinstance(indices, str) else indices is not None


def default_indices(metric: str, rows_measured: int) -> tuple[str, ...]:
    if not metric_class(metric).is_euclidean:
        return SAMPLED
    affordable = rows_measured <= MOST_DEFAULT_PAIR_ROWS
    silhouette = "silhouette" if affordable else "simplified_silhouette"
    return silhouette, "calinski_harabasz", "davies_bouldin", "j_w"
