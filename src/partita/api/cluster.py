"""`cluster`: checks the request, and hands it to the criterion's record."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from partita.api import request
from partita.api.clustering import Clustering
from partita.blocks.blas import single_threaded_blas
from partita.data.advice import Advice, Option
from partita.data.arguments import one_of, whole_number
from partita.data.chunked import weights_for
from partita.measures.precomputed import warn_if_distances
from partita.measures.registry import metric_class
from partita.search.problem import EFFORTS, Problem
from partita.selection.alternatives import Offer
from partita.selection.criteria import criterion_named
from partita.selection.plan import partitioned
from partita.selection.units import advice_on_units


def cluster(
    X: Any,
    k: int | Iterable[int] | None = None,
    criterion: str = "auto",
    *,
    metric: str = "euclidean",
    weights: Any = None,
    min_size: int | None = None,
    outliers: bool = False,
    missing: str = "error",
    init: Any = None,
    effort: str = "normal",
    seed: int = 0,
    max_passes: int | None = None,
    roles: str | Mapping[str, str] | None = None,
    standardise: bool = False,
    **metric_options: Any,
) -> Clustering:
    """Partitions the rows of X.

    Args:
        X: An array, a list of rows, a frame, a sparse matrix, or a Dask array or frame.
        k: A number of clusters, a range to choose from, or None to leave it open.
        criterion: What to optimise on X as given. "auto" chooses it, whatever the columns' units.
        metric: The distance between rows. Its options, such as `p`, are further keywords.
        weights: One number per row. A row of weight 0 is labelled but not learnt from.
        min_size: The fewest rows that a cluster may have.
        outliers: Whether rows that fit no cluster get the label -1.
        missing: "error", or "place" to label a row by the cells it has (-1 if it has none).
            Under "auto" and "mixture", a frame with words is always placed.
        init: Labels or centres to refine.
        effort: "quick", "normal" or "thorough".
        seed: With the data, it fixes the result on any number of threads.
        max_passes: Ends a descent early. `converged` on the result says whether it did.
        roles: "auto" picks a frame's columns as the command does; a mapping overrides some roles.
            Under "auto" and "mixture", that is the default for a frame of numbers and words.
        standardise: Whether a named criterion gets each column with mean 0 and variance 1.
    """
    record, kind = criterion_named(criterion), metric_class(metric)
    settings: dict[str, Any] = {"criterion": criterion, "metric": kind.name, "missing": missing}
    gaps = one_of("missing", missing, ("error", "place")) == "place"
    rows, left_out = request.rows_to_cluster(X, record, kind.name, gaps or kind.takes_mixed, roles)
    if request.takes_words(record, kind.name) and (
        rows.schema.has_words or (left_out and not roles)
    ):
        gaps, settings["missing"] = True, "place"
    settings["left_out"] = left_out
    record, metric = record.resolve(rows, kind.name) if record.resolve else (record, kind.name)
    kind = metric_class(metric)
    if not record.is_mixed:
        request.require_ordered_columns(rows, metric)
    warn_if_distances(rows, kind)
    if metric_options and kind.is_euclidean:
        unknown = Option(next(iter(metric_options)), bare=True)
        raise TypeError(Advice("cluster got an unknown argument '", unknown, "'"))
    given = Problem(
        rows=rows,
        k=1,
        criterion=record,
        weights=weights_for(weights, rows.source),
        metric=metric,
        metric_options=metric_options,
        min_size=whole_number("min_size", 1 if min_size is None else min_size, 1),
        outliers=bool(outliers),
        effort=one_of("effort", effort, EFFORTS),
        seed=whole_number("seed", seed, 0),
        max_passes=None if max_passes is None else whole_number("max_passes", max_passes, 1),
        standardise=bool(standardise),
    )
    if standardise:
        settings["standardise"] = True
    whole, init = request.searchable(given, init)
    whole, started_with = (whole, None) if init is None else request.with_start(whole, init)
    record.require_accepted(whole)
    whole = replace(whole, mixed=bool(record.is_mixed and record.is_mixed(whole.rows)))
    counts = request.counts_from(k, started_with)
    settings["k"] = None if counts.open_ended else counts.ks if counts.ks[1:] else counts.least
    settings |= {name: getattr(whole, name) for name in ("min_size", "outliers", "effort", "seed")}
    gaps = gaps or kind.takes_mixed or rows.schema.has_missing_codes
    with single_threaded_blas():
        choice, headcount = partitioned(whole, counts, gaps)
        if advice := advice_on_units(whole.rows, metric, not (standardise or record.unit_free)):
            choice = replace(choice, notices=(*choice.notices, *advice))
        offer = Offer.of(whole, counts, gaps, choice)
        return Clustering.of(given, choice, headcount, settings, offer)
