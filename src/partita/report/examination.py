"""Examines a result, and gathers what the report and the plots show."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import nullcontext
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from partita import __version__
from partita.blocks.blas import single_threaded_blas
from partita.blocks.forking import forks
from partita.blocks.kernel import Array, frozen
from partita.blocks.pool import thread_limit
from partita.data.advice import Advice, Option, as_keyword, worded
from partita.data.arguments import one_of
from partita.data.labels import NOISE, cluster_sums
from partita.data.positions import stratified
from partita.data.roles import Roles
from partita.data.rows import Rows
from partita.data.schema import Column
from partita.indices.evaluate import evaluate, partition_for
from partita.indices.registry import requested
from partita.indices.scores import Scores
from partita.indices.silhouettes import row_widths
from partita.measures.haversine import coordinates_among
from partita.measures.registry import fit_metric
from partita.report.description import Description
from partita.report.findings import Findings, Silhouettes
from partita.report.lineage import MOST_ANSWERS, lineage
from partita.report.members import dendrogram_of, named_members
from partita.report.methods import method_of, methods
from partita.report.picture import best_view
from partita.report.projection import Projection, as_columns, as_numbers, jittered, projected
from partita.report.rules import rules_for
from partita.selection.result import Result
from partita.selection.verdict import Verdict
from partita.summaries.partition import partition_of

# Up to this many rows are drawn, and have every pair measured. Beyond it a sample stands in.
_SAMPLE_ROWS = 4000
_SAMPLE_CELLS = 4_000_000
_CURVE_POINTS = 40
_FEW_CELLS = 10_000
_MOST_CLUSTERS_WITH_RULES = 12
_CURVED = ("density", "graph", "nearest")
_MOST_COLUMNS_FOR_SCATTER = 100


class Examination(Description):
    """A description, with the picture and the evidence."""

    @cached_property
    def projection(self) -> Projection | None:
        rows, labels = self._sample
        if rows.n < 2:
            return None
        result, metric, rng = self.result, self.metric, np.random.default_rng(0)
        mixed = metric.takes_mixed or bool(rows.schema.categories) or result.model.spans_gaps
        if rows.d <= 2 and not mixed and not metric.is_matrix:
            plain = as_columns(self.shown_rows.take(self._drawn), labels, rng)
            as_fitted = (
                rows.d == 2 and not result.model.steps and not coordinates_among(rows.schema.names)
            )
            shapes = result.models if as_fitted else ()
            return plain._replace(shapes=shapes) if shapes else jittered(plain, rng)
        clustered = self._as_clustered(rows)
        if metric.angular:
            clustered = Rows.of(metric().points(clustered.values))
        values = as_numbers(clustered, rescale=mixed and clustered is rows)
        discriminant = not (metric.takes_mixed or result.models or metric.is_matrix)
        flat = projected(values, labels, discriminant)
        given = None if metric.is_matrix or metric.angular else rows
        return jittered(best_view(given, values, flat, result.criterion in _CURVED), rng)

    @cached_property
    def silhouettes(self) -> Silhouettes | None:
        result, (rows, labels) = self.result, self._sample
        weights = None if result.weights is None else result.weights[self._drawn]
        found = np.unique(labels[labels != NOISE])
        if not 1 < len(found) < np.count_nonzero(labels != NOISE):
            return None
        widths = _widths(self._as_clustered(rows), labels, weights, result)
        means, curves = np.full(result.k, np.nan), np.full((result.k, _CURVE_POINTS), np.nan)
        for label in found:
            own = labels == label
            means[label] = np.average(
                widths[own], weights=None if weights is None else weights[own]
            )
            curves[label] = np.quantile(widths[own], np.linspace(1, 0, _CURVE_POINTS))
        usable = self.usable
        masses = None if result.weights is None else result.weights[usable]
        sizes = cluster_sums(result.labels[usable], result.k, masses)
        overall = float(np.average(means[found], weights=sizes[found]))
        return Silhouettes(means, curves, overall, rows.n if rows.n < len(usable) else None)

    @cached_property
    def stability(self) -> Array | None:
        return None if self.whole.k == 1 else self.whole.reruns.per_cluster

    @cached_property
    def scores(self) -> Scores | None:
        """The silhouette, and a few indices that are cheap at this size."""
        widths, result = self.silhouettes, self.result
        if widths is None:
            return None
        names = ["dunn"] if widths.sample is None and self.whole is result else []
        if self.metric.is_euclidean:
            names = ["calinski_harabasz", "davies_bouldin", *names, "j_w"]
            names += ["j4"] * (self.rows.d <= _MOST_COLUMNS_FOR_SCATTER and not self.rows.sparse)
        others = Scores({}, {}, 1.0)
        if names:
            judged = self.whole.as_judged(self.whole.clustered_rows())
            chosen = requested(names, (), "internal")
            others = evaluate(
                partition_for(chosen, *judged, result.metric, result.metric_options), chosen
            )
        return Scores({"silhouette": widths.overall, **others}, others.reasons, others.coverage)

    @cached_property
    def usable(self) -> Array:
        """The positions of the rows that distances can be measured from."""
        kept, weights = self.result.measurable(self.rows.values), self.result.weights
        return np.flatnonzero(kept if weights is None else kept & (weights > 0))

    @cached_property
    def _drawn(self) -> Array:
        size = _SAMPLE_ROWS if self.rows.sparse else max(500, _SAMPLE_CELLS // self.rows.d)
        rng = np.random.default_rng(0)
        labels = self.result.labels[self.usable]
        return self.usable[stratified(labels, min(size, _SAMPLE_ROWS), rng)]

    @cached_property
    def _sample(self) -> tuple[Rows, Array]:
        return self.metric.among(self.rows, self._drawn), self.result.labels[self._drawn]

    def _as_clustered(self, rows: Rows) -> Rows:
        # A sample of a precomputed matrix has its own columns already.
        return rows if self.metric.is_matrix else self.result.model.transformed_rows(rows)


def _widths(rows: Rows, labels: Array, weights: Array | None, result: Result) -> Array:
    counted = (labels != NOISE) * (1.0 if weights is None else weights)
    metric = fit_metric(result.metric, rows, counted, result.metric_options)
    return row_widths(partition_of(rows, frozen(labels), result.k, weights, metric))


class Brief(NamedTuple):
    """What a report is asked to show. For rows in chunks, `data` has those of the excerpt."""

    data: Any = None
    roles: Roles | None = None
    title: str = ""
    command: str = ""
    notices: Sequence[str] = ()
    details: bool = False
    describe: Collection[str] = ()
    name_by: str | None = None
    names: Mapping[int, str] = {}
    #: How a notice names an option.
    spell: Callable[[Option], str] = as_keyword


def gather_findings(result: Result, brief: Brief | None = None) -> Findings:
    brief = brief or Brief()
    examined = Examination(result, brief.data, brief.details, brief.roles, brief.describe)
    if brief.name_by is not None and brief.data is None:
        raise ValueError("name_by names a column of data, so pass the frame as data")
    series = examined.series
    cells = None if brief.name_by is None else series[one_of("column", brief.name_by, series)]
    n, unplaced = result.clustered_rows().n, result.excerpt.unplaced
    # The longest part comes first, since on a first run the rest is being compiled meanwhile.
    verdict, alternatives = _verdict(result), result.alternatives
    with single_threaded_blas():
        names, answers = examined.names(brief.names), lineage(examined, alternatives)
        has_rules = 1 < result.k <= _MOST_CLUSTERS_WITH_RULES and not examined.metric.is_matrix
        return Findings(
            title=brief.title,
            n=n,
            sizes=result.sizes,
            outliers=n - sum(result.sizes) - unplaced,
            unplaced=unplaced,
            weighted_shares=examined.weighted_shares,
            names=names,
            portraits=examined.portraits,
            method=method_of(result),
            methods=methods(examined),
            criterion=result.criterion,
            value=result.value,
            explanation=result.explanation,
            candidates=result.candidates,
            runner_up=result.runner_up,
            profiles=examined.profiles,
            carrying=examined.carrying,
            projection=examined.projection,
            drawable=len(examined.usable) * n // examined.rows.n,
            silhouettes=examined.silhouettes,
            verdict=verdict,
            stability=examined.stability,
            scores=examined.scores,
            dendrogram=dendrogram_of(examined.result, cells),
            members=() if cells is None else named_members(examined.result, cells),
            answers=answers,
            further_answers=max(0, len({*alternatives, result.k}) - MOST_ANSWERS),
            slicing=_slicing(result, brief),
            rules=rules_for(examined, names) if has_rules else None,
            columns=examined.columns,
            notices=tuple(worded(each, brief.spell) for each in _notices(examined, brief)),
            command=brief.command or _python_call(result, examined.rows.schema.columns or ()),
            seed=result.settings["seed"],
            version=__version__,
            details=brief.details,
            described=bool(brief.describe),
        )


def _verdict(result: Result) -> Verdict:
    """A small table's reruns are mostly Python, so threads would only queue for the interpreter."""
    rows = result.clustered_rows()
    alone = rows.n * rows.d < _FEW_CELLS and not forks("rerunning")
    with thread_limit(1) if alone else nullcontext():
        return result.verdict or "weak"


def _slicing(result: Result, brief: Brief) -> tuple[int, str] | None:
    k = next((k for k in result.alternatives if k > 1), None)
    if k is None or result.k > 1 or result.settings["k"] is not None:
        return None
    return k, brief.spell(Option("k", k))


def _notices(examined: Examination, brief: Brief) -> Iterator[str]:
    result = examined.whole
    yield from (*brief.notices, *result.notices)
    if examined.result is not result:
        yield (
            f"Profiles, rules, the picture, silhouettes and stability rest on {examined.rows.n:,} "
            "of the rows, drawn from every cluster."
        )
    if examined.withheld:
        said = f"Not shown, in case they name people: {', '.join(map(repr, examined.withheld))}. "
        details, describe = Option("details", True), Option("describe")
        yield Advice(said, "To show them, use ", details, ", or name them in ", describe, ".")
    if not examined.metric.is_matrix and examined.rows.d > examined.most_numbers:
        yield f"Profiles cover the {examined.most_numbers:,} numeric columns that separate most."
    if brief.data is None and brief.roles is None:
        yield from (f"Left out {n!r}: {why}." for n, why in result.settings["left_out"].items())


def _python_call(result: Result, columns: Sequence[Column]) -> str:
    """Arguments that hold data stand as their own names."""
    settings = {**result.settings, **result.metric_options, "weights": result.weights}
    if left_out := settings.pop("left_out"):
        settings["roles"] = {c.name: c.role for c in columns} | dict.fromkeys(left_out, "code")
    arguments = (
        f"{name}={name if hasattr(value, 'shape') else repr(value)}"
        for name, value in settings.items()
        if value is not None
    )
    return f"partita.cluster(X, {', '.join(arguments)})"
