"""A fitted partition with its rows: what `Clustering`, reports and stability all read."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from operator import add
from typing import Any, NamedTuple, Self, cast

import numpy as np

from partita.blocks.blas import single_threaded_blas
from partita.blocks.chunked import PerRow, source_of
from partita.blocks.kernel import Array, frozen
from partita.data.chunked import alongside, delivered, rows_from, vetted
from partita.data.labels import NOISE, Headcount
from partita.data.positions import stratified
from partita.data.rows import Matrix, Rows, is_sparse
from partita.measures.metric import Metric
from partita.measures.registry import metric_class
from partita.models.model import Model
from partita.models.reach import fences
from partita.selection.alternatives import Alternatives, Offer
from partita.selection.choice import Candidate, Choice
from partita.selection.units import advice_on_units
from partita.selection.verdict import Reruns, Verdict, reruns_of, verdict_of

_REACH_ROWS, _REACH_ROWS_EACH = 20_000, 1000
_EXCERPT_ROWS, _EXCERPT_CELLS, _LEAST_PER_CLUSTER = 20_000, 1 << 22, 200


class Excerpt(NamedTuple):
    """A result in memory. Of chunks, each cluster's sample is weighted to stand for all of it."""

    result: "Result"
    positions: Array
    #: Counted over all rows: those with the label -1 because they cannot be placed.
    unplaced: int


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    model: Model
    criterion: str
    value: float
    sizes: tuple[int, ...]
    centres: Array
    centre_rows: Array | None
    history: tuple[float, ...]
    converged: bool
    candidates: tuple[Candidate, ...]
    explanation: str
    #: Those of the search. `notices` adds what a look at the rows shows.
    fit_notices: tuple[str, ...]
    metric: str
    metric_options: dict[str, Any]
    #: The arguments of `cluster` that would repeat the fit.
    settings: dict[str, Any]
    labels: Array = field(default_factory=lambda: np.empty(0, np.int32))
    rows: Rows | None = None
    weights: Array | None = None
    saved_reaches: Array | None = None
    #: `labels` as passes over `rows` read them.
    row_labels: PerRow = field(default_factory=lambda: np.empty(0, np.int32))
    #: For a result that was parted from its rows: some labels, and those rows' own distances.
    own_distances: tuple[Array, Array] | None = None
    offer: Offer | None = None
    one_population: bool | None = None
    saved_verdict: Verdict | None = None

    @classmethod
    def of(
        cls,
        rows: Rows,
        weights: PerRow | None,
        choice: Choice,
        headcount: Headcount,
        settings: dict[str, Any],
        offer: Offer,
    ) -> Self:
        """Numbers the clusters by falling size."""
        solution, order = choice.solution, headcount.order
        assert solution.centres is not None
        source, numbered = rows.source, source_of(solution.labels).stacked(headcount.numbers.take)
        row_labels = source.beside(source_of(numbered), "labels")
        labels = delivered(row_labels)
        return cls(
            model=Model(choice.k, rows.schema, choice.steps, solution.rule.reordered(order)),
            criterion=choice.criterion,
            value=float(solution.value),
            sizes=tuple(headcount.sizes[order].tolist()),
            centres=solution.centres[order],
            centre_rows=None if solution.centre_rows is None else solution.centre_rows[order],
            history=solution.history,
            converged=bool(solution.converged),
            candidates=choice.candidates,
            explanation=choice.explanation,
            fit_notices=(*rows.schema.notices(), *choice.notices),
            metric=choice.metric,
            metric_options=offer.arguments["metric_options"],
            settings=settings,
            labels=labels,
            rows=rows,
            weights=cast("Array | None", weights),
            offer=offer,
            one_population=choice.one_population,
            # Labels that are on disk need not be assigned again by each later pass.
            row_labels=row_labels if source.on_dask else alongside(labels, source, ""),
        )

    @property
    def k(self) -> int:
        return self.model.k

    @cached_property
    def notices(self) -> tuple[str, ...]:
        """What the user should know of how the columns and rows were taken."""
        if self.offer is None:
            return self.fit_notices
        asked = self.offer.problem()
        in_raw_units = not (asked.standardise or asked.criterion.unit_free)
        return *self.fit_notices, *advice_on_units(asked.rows, asked.metric_class, in_raw_units)

    @property
    def models(self) -> tuple[Any, ...]:
        """The fitted plane or sphere of each cluster, for those criteria."""
        return self.model.rule.fitted()

    @property
    def runner_up(self) -> Candidate | None:
        """The best candidate with another number of clusters."""
        return next((other for other in self.candidates if other.k != self.k), None)

    @cached_property
    def alternatives(self) -> Mapping[int, Self]:
        """The other answers worth a look, by k and best first. With a range of k, every k in it.

        Each is a whole result. A loaded model has none.
        """
        return Alternatives(self)

    @cached_property
    def verdict(self) -> Verdict | None:
        """How far to trust it: "clear", "weak", or "none" for one population, however it was cut.

        It is "clear" if the whole call, repeated with other seeds and without a fifth of the rows,
        gives the same answer again. That is done when this is first read. A result without its
        rows has the verdict that it was saved with, or None.
        """
        return verdict_of(self) if self.offer else self.saved_verdict

    @cached_property
    def reruns(self) -> Reruns:
        """What `verdict` rests on: `.agreements` by rerun, and `.per_cluster`."""
        self.clustered_rows()
        return reruns_of(self)

    @property
    def metric_class(self) -> type[Metric]:
        return metric_class(self.metric)

    @property
    def measurable(self) -> Callable[[Matrix], Array]:
        """Tells which rows have the cells that it takes to judge them."""
        metric = self.metric_class
        return self.model.measurable if metric.is_euclidean else metric.measurable

    def clustered_rows(self) -> Rows:
        if self.rows is None:
            raise ValueError("a loaded model holds no rows: pass X")
        return self.rows

    def rows_like(self, X: Any) -> Rows:
        """X as checked rows with the model's columns. None stands for the clustered rows."""
        if X is None or (self.rows and (X is self.rows or X is self.rows.source.origin)):
            return self.clustered_rows()
        rows = rows_from(X, allow_missing=self._allows_missing, like=self.model.for_new_rows)
        return vetted(rows, self.model.rule.require_measurable)

    def assigned(self, rows: Rows) -> PerRow:
        with single_threaded_blas():
            return self.model.assign(rows, complete=not self._allows_missing)

    def labels_and_weights(self, rows: Rows) -> tuple[PerRow, PerRow | None]:
        """Those of the fit if these are the clustered rows, and otherwise predicted labels."""
        if self.rows and _are_equal(self.rows.values, rows.values):
            return self.row_labels, self.weights
        return self.assigned(rows), None

    def on(self, rows: Rows) -> Self:
        """The same model, with these rows for its own."""
        if self.rows and _are_equal(self.rows.values, rows.values):
            return self
        labels = cast(Array, self.assigned(rows))
        sizes = tuple(Headcount.of_all(labels, self.k).sizes.tolist())
        return replace(self, rows=rows, weights=None, labels=labels, row_labels=labels, sizes=sizes)

    def as_judged(self, rows: Rows) -> tuple[Rows, PerRow, PerRow | None]:
        """The rows that the metric can measure, as they were clustered; labels; and weights."""
        labels, weights = self.labels_and_weights(rows)
        if self.metric_class.is_matrix:
            return rows, labels, weights
        if self._allows_missing:
            kept = rows.map(self.measurable)
            rows, labels, weights = rows.where(kept, labels, weights)
        return self.model.transformed_rows(rows), labels, weights

    def without_rows(self) -> Self:
        """For keeping or passing on. It can still be saved, and say which rows are far."""
        known: dict[str, Any] = {
            "fit_notices": self.notices,
            "own_distances": self._own_distances(),
        }
        return replace(self, rows=None, weights=None, offer=None, **known)

    @cached_property
    def reaches(self) -> Array:
        """How far each cluster's own rows lie from it, as `distances` measures."""
        if self.saved_reaches is not None:
            return self.saved_reaches
        labels, distances = self.own_distances or self._own_distances()
        return fences(distances, labels, self.k)

    @cached_property
    def excerpt(self) -> Excerpt:
        rows = self.clustered_rows()
        if rows.source.in_memory:
            return Excerpt(self, np.arange(rows.n), _unplaced(self.model, rows.values, self.labels))
        values, labels, weights, positions, unplaced, least_rate = self._stratified
        least = max(1, int(self.settings["min_size"] * least_rate))
        part = replace(
            self,
            rows=replace(rows, values=frozen(values)),
            labels=labels,
            row_labels=labels,
            weights=None if (weights == 1).all() else frozen(weights),
            settings=self.settings | {"min_size": least, "max_size": None},
        )
        return Excerpt(part, positions, unplaced)

    @cached_property
    def _stratified(self) -> tuple[Any, ...]:
        """The pass behind `excerpt`, which a renamed copy need not take again."""
        rows = self.clustered_rows()
        sizes = np.array([*self.sizes, rows.n - sum(self.sizes)])
        most = min(_EXCERPT_ROWS, _EXCERPT_CELLS // rows.d)
        rates = np.maximum(most * sizes / rows.n, _LEAST_PER_CLUSTER) / np.maximum(sizes, 1)
        rates = np.minimum(rates, 1)
        beside = self.row_labels, self.weights, rows.source.first_rows()
        *parts, unplaced = zip(
            *rows.fold(partial(_drawn, self.model, rates), add, *beside), strict=True
        )
        return *map(np.concatenate, parts), sum(unplaced), rates.min()

    def _own_distances(self) -> tuple[Array, Array]:
        part = self.excerpt.result
        each = max(min(_REACH_ROWS_EACH, _REACH_ROWS // self.k), 1)
        drawn = stratified(part.labels, each * self.k, least=each // 2)
        rows, labels = part.clustered_rows().take(drawn), part.labels[drawn]
        with single_threaded_blas():
            return labels, self.model.own_distances(rows, labels)

    @cached_property
    def _allows_missing(self) -> bool:
        asked = self.settings["missing"] == "place"
        return asked or self.metric_class.takes_mixed or self.model.schema.has_missing_codes


def _are_equal(own: Any, other: Any) -> bool:
    """Chunks are not read to find out."""
    if own is other or own.shape != other.shape:
        return own is other
    if is_sparse(own) and is_sparse(other):
        return not (own != other).nnz  # type: ignore[attr-defined]
    return np.array_equal(own, other, equal_nan=True)


def _unplaced(model: Model, values: Matrix, labels: Array) -> int:
    return 0 if is_sparse(values) else int((~model.placeable(values[labels == NOISE])).sum())


def _drawn(
    model: Model, rates: Array, values: Array, labels: Array, weights: Array | None, start: int
) -> list[tuple[Array, Array, Array, Array, int]]:
    at = np.flatnonzero(np.random.default_rng(start).random(len(labels)) < rates[labels])
    stands_for = (1 if weights is None else weights[at]) / rates[labels[at]]
    return [(values[at], labels[at], stands_for, start + at, _unplaced(model, values, labels))]
