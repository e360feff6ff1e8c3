"""The result of `cluster`."""

import os
import warnings
from collections.abc import Iterable
from dataclasses import asdict
from operator import methodcaller
from typing import TYPE_CHECKING, Any

import numpy as np

from partita.blocks.blas import single_threaded_blas
from partita.blocks.chunked import source_of
from partita.blocks.kernel import Array
from partita.data.chunked import alongside, delivered
from partita.models.model import Model
from partita.models.storage import read_model, write_model
from partita.selection.choice import Candidate
from partita.selection.result import Result

if TYPE_CHECKING:
    from partita.indices.scores import Scores

#: What a saved model holds besides its parts and candidates, and the type of each.
_FACTS: dict[str, Any] = {
    "criterion": str,
    "value": float | int,
    "sizes": tuple,
    "centres": np.ndarray,
    "centre_rows": np.ndarray | None,
    "history": tuple,
    "converged": bool,
    "explanation": str,
    "notices": tuple,
    "metric": str,
    "metric_options": dict,
    "settings": dict,
}
_SETTINGS = {"criterion", "metric", "missing", "left_out", "k", "min_size", "outliers", "seed"}


class Clustering(Result):
    """A partition, the evidence for it, and a model that assigns new rows.

    Clusters are numbered from 0 by falling size; -1 marks a row that is in none. A loaded
    result holds no rows, so its `labels` are empty. For a Dask collection, whatever has an entry
    per row is a lazy Dask array.
    """

    @property
    def columns(self) -> list[str] | None:
        """The names of the columns that were clustered, if they had names."""
        return self.model.schema.names

    def certainty(self, X: Any = None, labels: Any = None) -> Array:
        """How sure each row's label is, from 0 to 1: of the clustered rows, or of those in X."""
        rows = self.rows_like(X)
        if X is None:
            labels = self.labels_and_weights(rows)[0]
        elif labels is None:
            labels = self.model.assign(rows)
        else:
            labels = alongside(labels, rows.source, "labels")
        return delivered(self.model.certainty(rows, labels))

    def probabilities(self, X: Any = None) -> Array:
        """Each row's chance of belonging to each cluster.

        A mixture gives its posterior probabilities. Other models have none, so the nearest cluster
        gets the row's `certainty`, and the others share the rest by inverse squared distance.

        Args:
            X: New rows, or None for those that were clustered.

        Returns:
            One column per cluster. Each line sums to 1, or is NaN for a row with no values.

        >>> import partita as pt
        >>> pt.cluster([0, 1, 2, 8, 10], 2, "j_w").probabilities([3]).round(1).tolist()
        [[0.9, 0.1]]
        """
        with single_threaded_blas():
            return delivered(self.model.probabilities(self.rows_like(X)))

    def predict(self, X: Any) -> Array:
        """The cluster of each row. A frame's columns are matched by name."""
        return delivered(self.assigned(self.rows_like(X)))

    def distances(self, X: Any) -> Array:
        """From each row to each cluster, as `predict` measures it."""
        with single_threaded_blas():
            return delivered(self.model.distances(self.rows_like(X)))

    def transform(self, X: Any) -> Any:
        """X in the columns that were clustered."""
        values = self.model.transform(self.rows_like(X))
        return delivered(source_of(values).stacked(methodcaller("copy")))

    def is_far(self, X: Any = None) -> Array:
        """Which rows lie beyond the reach of every cluster's own rows."""
        rows = self.rows_like(X)
        with single_threaded_blas():
            return delivered(self.model.beyond(rows, self.reaches))

    def score(self, X: Any = None, indices: str | Iterable[str] | None = None) -> "Scores":
        """Indices in the columns that were clustered. Rows with missing cells take no part.

        The clustered rows keep their `labels` and weights; other rows are labelled by `predict`.
        """
        from partita.api.score import score

        rows, labels, weights = self.as_judged(self.rows_like(X))
        options = self.metric_options
        return score(rows, labels, indices, metric=self.metric, weights=weights, **options)

    def report(self, path: str | os.PathLike[str], **options: Any) -> None:
        """Writes one HTML page that explains the result."""
        from partita.report.examination import write_report

        write_report(self, path, **options)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model, without the rows' labels, to exactly this path."""
        if self.model.rule.holds_rows:
            warnings.warn(
                f"a {self.criterion} model is made of rows of the data, so {path} holds those rows",
                stacklevel=2,
            )
        facts = {name: getattr(self, name) for name in _FACTS}
        facts |= {"candidates": [*map(asdict, self.candidates)], "saved_reaches": self.reaches}
        write_model(path, self.model, facts)

    def _repr_html_(self) -> str:
        from partita.report.notebook import notebook_html

        return notebook_html(self)

    def __repr__(self) -> str:
        return (
            f"Clustering(k={self.k}, criterion={self.criterion!r}, value={self.value:.6g}, "
            f"sizes={list(self.sizes)})"
        )


def load(path: str | os.PathLike[str]) -> Clustering:
    """Reads a file written by `Clustering.save`."""
    return read_model(path, _restored)


def _restored(model: Model, facts: dict[str, Any]) -> Clustering:
    candidates = tuple(Candidate(**candidate) for candidate in facts.pop("candidates"))
    result = Clustering(model, candidates=candidates, **facts)
    if wrong := [name for name, kind in _FACTS.items() if not isinstance(facts[name], kind)]:
        raise ValueError(f"its {wrong[0]} is of the wrong type")
    k, width = model.k, model.schema.width
    # The centres of a matrix of distances have a column for each row that was learnt from.
    width = result.centres.shape[-1] if result.metric_class.is_matrix else width
    shapes = {"centres": (k, width), "sizes": (k,), "centre_rows": (k,), "saved_reaches": (k,)}
    for name, shape in shapes.items():
        if facts[name] is not None and np.shape(facts[name]) != shape:
            raise ValueError(f"{name} has the wrong shape, {np.shape(facts[name])}")
    if not result.settings.keys() >= _SETTINGS:
        raise ValueError("some of its settings are missing")
    return result
