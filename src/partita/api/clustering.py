"""The result of `cluster`."""

import os
import warnings
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from partita.blocks.blas import single_threaded_blas
from partita.blocks.kernel import Array
from partita.data.rows import Matrix, Rows, as_rows
from partita.models.model import Model
from partita.models.storage import read_model, write_model
from partita.selection.choice import Candidate

_ABOUT_ROWS = ("model", "labels", "rows", "weights")


@dataclass(frozen=True, eq=False, repr=False)
class Clustering:
    """A partition, the evidence for it, and a model that assigns new rows.

    Clusters are numbered from 0 by falling size; -1 marks a row that is in none. A loaded
    result holds no rows, so its `labels` are empty.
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

    @property
    def k(self) -> int:
        return self.model.k

    @property
    def columns(self) -> list[str] | None:
        """The names of the columns that were clustered, if they had names."""
        return self.model.schema.names

    @property
    def runner_up(self) -> Candidate | None:
        """The best candidate with another number of clusters."""
        return next((other for other in self.candidates if other.k != self.k), None)

    def certainty(self, X: Any = None, labels: Any = None) -> Array:
        """How sure each row's label is, from 0 to 1: of the clustered rows, or of those in X."""
        if X is None:
            return self.model.certainty(self.clustered_rows(), self.labels)
        rows = self.rows_like(X)
        return self.model.certainty(rows, self.model.assign(rows) if labels is None else labels)

    def predict(self, X: Any) -> Array:
        """The cluster of each row. A frame's columns are matched by name."""
        with single_threaded_blas():
            return self.model.assign(self.rows_like(X), complete=not self._allows_missing)

    def transform(self, X: Any) -> Matrix:
        """X in the columns that were clustered."""
        return self.model.transform(self.rows_like(X)).copy()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model, without the rows' labels, to exactly this path."""
        if self.model.rule.holds_rows:
            warnings.warn(
                f"a {self.criterion} model is made of rows of the data, so {path} holds those rows",
                stacklevel=2,
            )
        facts = {name: value for name, value in vars(self).items() if name not in _ABOUT_ROWS}
        write_model(path, self.model, facts | {"candidates": [*map(asdict, self.candidates)]})

    def rows_like(self, X: Any) -> Rows:
        """X as checked rows with the model's columns."""
        return as_rows(X, allow_missing=self._allows_missing, like=self.model.schema)

    def clustered_rows(self) -> Rows:
        if self.rows is None:
            raise ValueError("a loaded model holds no rows: pass X")
        return self.rows

    @property
    def _allows_missing(self) -> bool:
        return self.settings["missing"] == "place" or self.metric == "gower"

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
