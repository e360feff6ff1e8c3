"""Examines a result, and gathers what the report and the plots show."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from partita import __version__
from partita.blocks.blas import single_threaded_blas
from partita.blocks.kernel import Array, frozen
from partita.data.frames import encode, named_series
from partita.data.labels import NOISE, cluster_sums
from partita.data.output import written_whole
from partita.data.roles import ColumnRole, Roles, assign_roles
from partita.data.rows import Rows
from partita.data.schema import Column
from partita.indices.evaluate import evaluate, partition_for
from partita.indices.registry import requested
from partita.indices.scores import Scores
from partita.indices.silhouettes import row_widths
from partita.measures.registry import fit_metric
from partita.report import projection as layout
from partita.report.findings import Findings, Silhouettes
from partita.report.profiles import LEAST_ROWS, Grouping, Profile, of_levels, profiles
from partita.report.projection import Projection
from partita.selection.result import Result
from partita.selection.stability import resampled, subject_of
from partita.summaries.partition import partition_of

# Up to this many rows are drawn, and have every pair measured. Beyond it a sample stands in.
_SAMPLE_ROWS = 4000
_SAMPLE_CELLS = 4_000_000
_CURVE_POINTS = 40
_RESAMPLES, _RESAMPLED_PER_CLUSTER = 20, 30
_LEAST_RESAMPLED, _MOST_RESAMPLED, _RESAMPLED_IN_ALL = 3000, 30_000, 100_000
_MOST_DESCRIBING_COLUMNS = 30
_MOST_COLUMNS_FOR_SCATTER = 100


@dataclass(eq=False)
class Examination:
    """Each part is computed when first read. `data` is a frame of the rows with more columns."""

    result: Result
    data: Any = None
    details: bool = False
    given_roles: Roles | None = None
    notices: list[str] = field(default_factory=list)
    #: `result` becomes its excerpt, and this is the result on all rows.
    whole: Result = field(init=False)

    def __post_init__(self) -> None:
        if self.result.rows is None:
            raise ValueError("a loaded model holds no rows to report on: use the fitted result")
        self.whole, self.result = self.result, self.result.excerpt.result
        self.rows, self.metric = self.result.clustered_rows(), self.result.metric_class

    @cached_property
    def columns(self) -> tuple[ColumnRole, ...]:
        """The features, then what was left out."""
        if self.given_roles is not None:
            return self.given_roles.columns
        known = self.rows.schema.columns or [Column(f"column {at}") for at in range(self.rows.d)]
        columns = {c.name: ColumnRole(c.name, c.role, c.levels, c.missing) for c in known}
        others = () if self.data is None else assign_roles(self.data, answers=True).columns
        reasons = self.result.settings["left_out"]
        for other in others:
            # Without names on the rows, the frame's numbers are presumably the rows themselves.
            if other.levels or other.left_out or self.rows.schema.columns:
                reason = reasons.get(other.name) or other.left_out or "not chosen"
                columns.setdefault(other.name, replace(other, left_out=reason))
        return tuple(columns.values())

    @cached_property
    def profiles(self) -> tuple[Profile, ...]:
        result = self.result
        least_rows = 1 if self.details else LEAST_ROWS
        grouping = Grouping(frozen(result.labels), result.k, result.weights, least_rows)
        found = [] if self.metric.is_matrix else profiles(self.rows, grouping)
        series = {} if self.data is None else named_series(self.data)
        if (n := min(map(len, series.values()), default=self.rows.n)) != self.rows.n:
            raise ValueError(f"data has {n} rows, but {self.rows.n} were clustered")
        others = [c for c in self.columns if c.left_out and len(c.levels) > 1]
        for column in others[:_MOST_DESCRIBING_COLUMNS]:
            described = of_levels(column, encode(series[column.name], column), grouping)
            found.append(described._replace(used=False))
        withheld = self.withheld
        found = [profile for profile in found if profile.name not in withheld]
        return tuple(sorted(found, key=lambda profile: -profile.separation))

    @cached_property
    def withheld(self) -> list[str]:
        """The columns whose levels the report keeps to itself."""
        return [] if self.details else [c.name for c in self.columns if c.personal]

    @cached_property
    def projection(self) -> Projection | None:
        rows, labels = self._sample
        if rows.n < 2:
            return None
        result, rng = self.result, np.random.default_rng(0)
        mixed = self.metric.takes_mixed
        if rows.d <= 2 and not mixed and not self.metric.is_matrix:
            plain = layout.as_columns(rows, labels, rng)
            shapes = result.models if rows.d == 2 else ()
            return plain._replace(shapes=shapes) if shapes else layout.shaken(plain, rng)
        values = layout.as_numbers(self._as_clustered(rows), rescale=mixed)
        discriminant = not (mixed or result.models or self.metric.is_matrix)
        return layout.shaken(layout.projected(values, labels, discriminant), rng)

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
        usable = self._usable
        masses = None if result.weights is None else result.weights[usable]
        sizes = cluster_sums(result.labels[usable], result.k, masses)
        overall = float(np.average(means[found], weights=sizes[found]))
        return Silhouettes(means, curves, overall, rows.n if rows.n < len(usable) else None)

    @cached_property
    def stability(self) -> Array | None:
        result = self.result
        if result.k == 1:
            return None
        # Larger resamples, and then fewer, keep enough rows of the smallest cluster in each.
        wanted = _RESAMPLED_PER_CLUSTER * self.rows.n // min(result.sizes)
        size = int(np.clip(wanted, _LEAST_RESAMPLED, _MOST_RESAMPLED))
        resamples = int(np.clip(_RESAMPLED_IN_ALL // min(size, self.rows.n), 5, _RESAMPLES))
        try:
            seed = result.settings["seed"]
            return resampled(subject_of(result, self.rows), resamples, size, seed).per_cluster
        except ValueError as error:
            self.notices.append(f"Stability could not be measured: {error}.")
            return None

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
            judged, chosen = (
                self.whole.as_judged(self.whole.clustered_rows()),
                requested(names, (), "internal"),
            )
            others = evaluate(
                partition_for(chosen, *judged, result.metric, result.metric_options), chosen
            )
        return Scores({"silhouette": widths.overall, **others}, others.reasons, others.coverage)

    @cached_property
    def _usable(self) -> Array:
        """The positions of the rows that distances can be measured from."""
        kept, weights = self.metric.measurable(self.rows.values), self.result.weights
        return np.flatnonzero(kept if weights is None else kept & (weights > 0))

    @cached_property
    def _drawn(self) -> Array:
        size = _SAMPLE_ROWS if self.rows.sparse else max(500, _SAMPLE_CELLS // self.rows.d)
        rng = np.random.default_rng(0)
        labels = self.result.labels[self._usable]
        return self._usable[layout.stratified(labels, min(size, _SAMPLE_ROWS), rng)]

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


def gather_findings(
    result: Result,
    *,
    data: Any = None,
    roles: Roles | None = None,
    title: str = "",
    command: str = "",
    notices: Sequence[str] = (),
    details: bool = False,
) -> Findings:
    """For rows in chunks, `data` holds the rows of the result's excerpt."""
    examined = Examination(result, data, details, roles, [*notices, *result.notices])
    n, unplaced = result.clustered_rows().n, result.excerpt.unplaced
    if examined.rows.n < n:
        examined.notices.append(
            f"Profiles, the picture, silhouettes and stability rest on {examined.rows.n:,} of the "
            "rows, drawn from every cluster."
        )
    if examined.withheld:
        examined.notices.append(
            f"Not shown, in case they name people: {', '.join(map(repr, examined.withheld))}. "
            "A report with details shows them."
        )
    if data is None:
        reasons = result.settings["left_out"].items()
        examined.notices += [f"Left out {name!r}: {reason}." for name, reason in reasons]
    with single_threaded_blas():
        return Findings(
            title=title,
            n=n,
            sizes=result.sizes,
            outliers=n - sum(result.sizes) - unplaced,
            unplaced=unplaced,
            weighted=result.weights is not None,
            criterion=result.criterion,
            metric=result.metric,
            value=result.value,
            explanation=result.explanation,
            candidates=result.candidates,
            runner_up=result.runner_up,
            profiles=examined.profiles,
            projection=examined.projection,
            silhouettes=examined.silhouettes,
            stability=examined.stability,
            scores=examined.scores,
            columns=examined.columns,
            notices=tuple(examined.notices),
            command=command or _python_call(result, examined.rows.schema.columns or ()),
            seed=result.settings["seed"],
            version=__version__,
            details=details,
        )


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


def write_report(
    result: Result,
    path: str | os.PathLike[str],
    *,
    data: Any = None,
    title: str = "",
    details: bool = False,
) -> None:
    """Writes one HTML file that works offline.

    `data` is a frame of the same rows, whose other categories then describe the clusters.
    `details` lets the page show what could reveal single rows: the scales of the picture, clusters
    of under five rows, and answers that fewer than five rows gave.
    """
    from partita.report.page import render

    if data is not None and result.excerpt.result is not result:
        raise ValueError("data cannot describe rows that come in chunks. Leave it out")
    with written_whole(path) as draft:
        draft.write_bytes(render(gather_findings(result, data=data, title=title, details=details)))
