"""The result of `cluster`."""

import os
import warnings
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from partita.api.excerpt import Excerpt, excerpt_of
from partita.blocks.blas import single_threaded_blas
from partita.blocks.chunked import Chunked
from partita.blocks.kernel import Array
from partita.data.chunked import alongside, chunked_rows, comes_in_chunks, delivered, vetted
from partita.data.gaps import gaps_unweighted
from partita.data.rows import Matrix, Rows, as_rows, blank_rows, is_sparse
from partita.models.model import Model
from partita.models.reach import fences
from partita.models.storage import read_model, write_model
from partita.selection.choice import Candidate

if TYPE_CHECKING:
    from partita.indices.scores import Scores

_NOT_FACTS = ("model", "labels", "rows", "weights", "search_order", "origin", "reaches", "excerpt")
_ROWS_FOR_REACHES = 20_000


class Origin(NamedTuple):
    """For rows that come in chunks: X as it was passed, and the labels in chunks like its own."""

    X: Any
    labels: Chunked


@dataclass(frozen=True, eq=False, repr=False)
class Clustering:
    """A partition, the evidence for it, and a model that assigns new rows.

    Clusters are numbered from 0 by falling size; -1 marks a row that is in none. A loaded
    result holds no rows, so its `labels` are empty. For a Dask collection, whatever has an entry
    per row is a lazy Dask array.
    """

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
    notices: tuple[str, ...]
    metric: str
    metric_options: dict[str, Any]
    #: The arguments of `cluster` that would repeat the fit.
    settings: dict[str, Any]
    labels: Array = field(default_factory=lambda: np.empty(0, np.int32))
    rows: Rows | None = None
    weights: Array | None = None
    #: Each cluster's number in the search, which for given centres is its centre's position.
    search_order: Array | None = None
    saved_reaches: Array | None = None
    origin: Origin | None = None

    @property
    def k(self) -> int:
        return self.model.k

    @property
    def columns(self) -> list[str] | None:
        """The names of the columns that were clustered, if they had names."""
        return self.model.schema.names

    @property
    def models(self) -> tuple[Any, ...]:
        """The fitted plane or sphere of each cluster, for those criteria."""
        return self.model.rule.fitted()

    @property
    def runner_up(self) -> Candidate | None:
        """The best candidate with another number of clusters."""
        return next((other for other in self.candidates if other.k != self.k), None)

    def certainty(self, X: Any = None, labels: Any = None) -> Array:
        """How sure each row's label is, from 0 to 1: of the clustered rows, or of those in X."""
        rows = self.clustered_rows() if X is None else self.rows_like(X)
        if X is None:
            labels = self.labels_and_weights(rows)[0]
        elif labels is None:
            labels = self.model.assign(rows)
        elif rows.chunked:
            labels = alongside(labels, rows.values, "labels")
        return delivered(self.model.certainty(rows, labels))

    def predict(self, X: Any) -> Array:
        """The cluster of each row. A frame's columns are matched by name."""
        return delivered(self._assigned(self.rows_like(X)))

    def distances(self, X: Any) -> Array:
        """From each row to each cluster, as `predict` measures it."""
        with single_threaded_blas():
            return delivered(self.model.distances(self.rows_like(X)))

    def transform(self, X: Any) -> Matrix:
        """X in the columns that were clustered."""
        rows = self.rows_like(X)
        values = self.model.transform(rows)
        return delivered(values) if rows.chunked else values.copy()

    def is_far(self, X: Any = None) -> Array:
        """Which rows lie beyond the reach of every cluster's own rows."""
        rows = self.clustered_rows() if X is None else self.rows_like(X)
        with single_threaded_blas():
            return delivered(self.model.beyond(rows, self.reaches))

    def score(self, X: Any = None, indices: str | Iterable[str] | None = None) -> "Scores":
        """Indices in the columns that were clustered. Rows with missing cells take no part.

        The clustered rows keep their `labels` and weights; other rows are labelled by `predict`.
        """
        from partita.api.score import score

        rows = self.clustered_rows() if X is None else self.rows_like(X)
        labels, weights = self.labels_and_weights(rows)
        if self.metric != "precomputed":
            if rows.chunked:
                rows, weights = (
                    gaps_unweighted(rows, weights) if self._allows_missing else (rows, weights)
                )
            elif not (kept := self.measurable(rows)).all():
                rows, labels = rows.take(np.flatnonzero(kept)), labels[kept]
                weights = None if weights is None else weights[kept]
            rows = self.model.transformed_rows(rows)
        options = self.metric_options
        return score(rows, labels, indices, metric=self.metric, weights=weights, **options)

    def report(self, path: str | os.PathLike[str], **options: Any) -> None:
        """Writes one HTML page that explains the result."""
        from partita.api.report import write_report

        write_report(self, path, **options)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model, without the rows' labels, to exactly this path."""
        if self.model.rule.holds_rows:
            warnings.warn(
                f"a {self.criterion} model is made of rows of the data, so {path} holds those rows",
                stacklevel=2,
            )
        facts = {name: value for name, value in vars(self).items() if name not in _NOT_FACTS}
        facts |= {"candidates": [*map(asdict, self.candidates)], "saved_reaches": self.reaches}
        write_model(path, self.model, facts)

    def rows_like(self, X: Any) -> Rows:
        """X as checked rows with the model's columns."""
        if self.origin is not None and self.origin.X is X:
            return self.clustered_rows()
        if comes_in_chunks(X):
            rows = chunked_rows(X, allow_missing=self._allows_missing, like=self.model.schema)
            return replace(rows, values=vetted(rows.values, self.model.rule.require_measurable))
        rows = as_rows(X, allow_missing=self._allows_missing, like=self.model.schema)
        self.model.rule.require_measurable(rows)
        return rows

    def clustered_rows(self) -> Rows:
        if self.rows is None:
            raise ValueError("a loaded model holds no rows: pass X")
        return self.rows

    @cached_property
    def excerpt(self) -> Excerpt:
        """For rows that come in chunks: the same result on a sample of them, in memory."""
        return excerpt_of(self)

    def labels_and_weights(self, rows: Rows) -> tuple[Any, Any]:
        """Those of the fit if these are the clustered rows, and otherwise predicted labels."""
        if self._are_clustered(rows):
            return self.labels if self.origin is None else self.origin.labels, self.weights
        return self._assigned(rows), None

    def measurable(self, rows: Rows) -> Array:
        """Which rows have the cells that the metric needs."""
        if self.metric == "gower":
            return ~blank_rows(rows.values)
        return ~rows.incomplete()

    def _assigned(self, rows: Rows) -> Any:
        with single_threaded_blas():
            return self.model.assign(rows, complete=not self._allows_missing)

    def _are_clustered(self, rows: Rows) -> bool:
        own, other = getattr(self.rows, "values", None), rows.values
        if rows.chunked or self.origin is not None:
            return own is other
        if own is None or own.shape != other.shape or is_sparse(own) != rows.sparse:
            return False
        if own is other or rows.sparse:
            return own is other or (own != other).nnz == 0
        return np.array_equal(own, other, equal_nan=True)

    @cached_property
    def reaches(self) -> Array:
        """How far each cluster's own rows lie from it, as `distances` measures."""
        if self.saved_reaches is not None:
            return self.saved_reaches
        if self.origin is not None:
            return self.excerpt.result.reaches
        rows = self.clustered_rows()
        size = min(rows.n, _ROWS_FOR_REACHES)
        drawn = np.sort(np.random.default_rng(0).choice(rows.n, size, replace=False))
        labels = self.labels[drawn]
        with single_threaded_blas():
            distances = self.model.distances(rows.take(drawn))[np.arange(size), labels]
        return fences(distances, labels, self.k)

    @property
    def _allows_missing(self) -> bool:
        return self.settings["missing"] == "place" or self.metric == "gower"

    def _repr_html_(self) -> str:
        from partita.api.report import notebook_html

        return notebook_html(self)

    def __repr__(self) -> str:
        return (
            f"Clustering(k={self.k}, criterion={self.criterion!r}, value={self.value:.6g}, "
            f"sizes={list(self.sizes)})"
        )


def load(path: str | os.PathLike[str]) -> Clustering:
    """Reads a file written by `Clustering.save`."""
    model, facts = read_model(path)
    try:
        candidates = tuple(Candidate(**candidate) for candidate in facts.pop("candidates"))
        return Clustering(model, candidates=candidates, **facts)
    except (TypeError, KeyError) as error:
        raise ValueError(f"{path} is damaged: {error}") from error
