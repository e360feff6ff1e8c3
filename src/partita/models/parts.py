"""What a model is made of: steps that transform columns, then one rule that assigns rows.

A part is a frozen dataclass of arrays, JSON values and other parts. It names its `kind` and the
`shapes` of its arrays, and that is all that saving, checking and renumbering need.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self

import numpy as np

from partita.blocks.kernel import Array
from partita.data.rows import Matrix, Rows


@dataclass(frozen=True, eq=False)
class Part:
    #: The name in saved files. `partita.models.storage` knows which module defines each.
    kind: ClassVar[str]
    #: One letter per axis of each array: k for clusters, d for the columns that the part takes,
    #: any other for a length that must agree within the part.
    shapes: ClassVar[dict[str, str]] = {}
    #: The arrays that hold booleans.
    masks: ClassVar[tuple[str, ...]] = ()

    def contents(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def check(self, k: int, d: int) -> None:
        """Raises ValueError if a kernel could not safely read this part."""
        lengths = {"k": k, "d": d}
        for name, value in self.contents().items():
            if isinstance(value, Part):
                value.check(k, d)
            elif name in self.shapes and value is not None:
                axes = self.shapes[name]
                if (value.dtype == bool) != (name in self.masks):
                    raise ValueError(f"{self.kind}.{name} holds the wrong type, {value.dtype}")
                if np.ndim(value) != len(axes) or any(
                    lengths.setdefault(axis, length) != length
                    for axis, length in zip(axes, value.shape, strict=True)
                ):
                    raise ValueError(f"{self.kind}.{name} has the wrong shape, {np.shape(value)}")


def require_positions(positions: Array, length: int) -> None:
    if positions.dtype.kind not in "iu" or ((positions < 0) | (positions >= length)).any():
        raise ValueError("it refers to columns or levels that do not exist")


class Step(Part, ABC):
    #: Whether a row with any cell at all comes out whole.
    spans_gaps: ClassVar[bool] = False

    @abstractmethod
    def apply(self, block: Matrix) -> Matrix:
        """Transforms each row on its own. What cannot be told from a row's cells is NaN."""

    def width_after(self, d: int) -> int:
        return d

    def sources(self, wanted: Array | None) -> Array | None:
        """The columns that it reads to make those that are `wanted`. None stands for all."""
        return None

    def outliers(self, block: Matrix) -> Array | None:
        """Which rows are outliers by what it drops, and so hides from the rule. None for none."""
        return None


class Rule(Part, ABC):
    #: Whether the rule is made of rows of the data, which a saved file then discloses.
    holds_rows: ClassVar[bool] = False

    @property
    def space(self) -> Step | None:
        """If it reads levels and gaps: the step to the Euclidean space that it is judged in."""
        return None

    @property
    def untrimmed(self) -> "Rule":
        """The same rule, but giving every row a cluster."""
        return self

    def sources(self) -> Array | None:
        """The columns that it reads. None stands for all."""
        return None

    @abstractmethod
    def distances(self, block: Matrix) -> Array:
        """From each row to each cluster, measured on the columns that are not NaN in that row."""

    def own_distances(self, block: Matrix, labels: Array) -> Array:
        """From each row to the cluster of its label."""
        return self.distances(block)[np.arange(len(labels)), labels]

    def require_measurable(self, rows: Rows) -> None:
        """Raises ValueError, naming the row, if the rule has no distance for one."""

    def fitted(self) -> tuple[Any, ...]:
        """Each cluster's model, where it is more than a centre."""
        return ()

    def assign(self, block: Matrix) -> Array:
        """Each row's cluster, as int32."""
        return self.distances(block).argmin(axis=1).astype(np.int32)

    def log_odds(self, block: Matrix) -> Array:
        """How well each cluster suits each row, up to a constant per row."""
        return -np.square(self.distances(block))

    def certainty(self, block: Matrix, labels: Array) -> Array:
        """From 0 to 1: the share that the row's own cluster takes against its nearest rival."""
        distances = np.array(self.distances(block), np.float64)
        if distances.shape[1] == 1:
            return np.ones(len(labels))
        rows = np.arange(len(labels))
        own = distances[rows, labels] ** 2
        distances[rows, labels] = np.inf
        rival = distances.min(axis=1) ** 2
        return np.divide(rival, own + rival, out=np.full(len(own), 0.5), where=own + rival > 0)

    def probabilities(self, block: Matrix) -> Array:
        """A row's cluster has its `certainty`. The others share the rest by inverse square."""
        squares = np.array(self.distances(block), np.float64) ** 2
        rows, own = np.arange(len(squares)), squares.argmin(axis=1).astype(np.int32)
        certainty, squares[rows, own] = self.certainty(block, own), np.inf
        with np.errstate(invalid="ignore"):
            rivals = np.nan_to_num(squares.min(axis=1, keepdims=True) / squares, nan=1.0)
        rivals[rows, own] = 0
        shares = rivals * ((1 - certainty) / np.maximum(rivals.sum(axis=1), 1))[:, None]
        shares[rows, own] = certainty
        return shares

    def row_cost(self) -> float:
        """Roughly the arithmetic that one row takes, which sets the size of blocks."""
        parts = self.contents().values()
        return sum(
            part.row_cost() if isinstance(part, Rule) else getattr(part, "size", 0)
            for part in parts
        )

    def reordered(self, order: Array) -> Self:
        """The same rule, with cluster `order[j]` numbered j."""
        changes: dict[str, Any] = {}
        for name, value in self.contents().items():
            if isinstance(value, Rule):
                changes[name] = value.reordered(order)
            elif value is not None and self.shapes.get(name, "").startswith("k"):
                changes[name] = value[order]
        return replace(self, **changes)
