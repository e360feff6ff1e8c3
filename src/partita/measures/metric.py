"""What a metric is. Rows become *points* once; two sets of points become *pairs* for `fill`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Self

from partita.blocks.kernel import Array
from partita.data.rows import Matrix, Rows, is_sparse
from partita.measures.tiles import PANEL, Pairs, whole_panels

_CACHED_CELLS = 48_000


@dataclass(frozen=True, eq=False)
class Metric(ABC):
    """Its fields hold its options, and whatever it has learnt from the data."""

    name: ClassVar[str]
    takes_sparse: ClassVar[bool] = False
    #: Whether it takes categories and missing cells.
    takes_mixed: ClassVar[bool] = False
    #: Set where the distance is this times the squared Euclidean distance between points. Sums of
    #: such distances follow from means, in linear time.
    squared_scale: ClassVar[float | None] = None

    @classmethod
    def fitted(cls, rows: Rows, weights: Array | None) -> Self:
        """Learns from the rows. A metric's options are keyword-only arguments of this method."""
        return cls()

    def check(self, rows: Rows, weights: Array | None = None, name: str = "X") -> None:
        """Raises ValueError, naming the row or cell, if a row with weight cannot be measured."""
        if not self.takes_sparse:
            self.require_dense(rows, name)

    @classmethod
    def require_dense(cls, rows: Rows, name: str = "X") -> None:
        if rows.sparse:
            raise ValueError(f"metric {cls.name!r} needs dense rows: pass {name}.toarray()")

    def on_columns(self, kept: Array) -> "Metric":
        """The same metric for rows that have only these columns."""
        return self

    def points(self, values: Matrix) -> Matrix:
        """One point for each row, made from that row alone. They can be indexed like rows."""
        return values

    @abstractmethod
    def pairs(self, left: Matrix, right: Matrix) -> Pairs:
        """Lays out two sets of points for `tiles.fill`."""

    def pair_cost(self, points: Matrix) -> float:
        """Roughly the arithmetic that one distance takes."""
        if is_sparse(points):
            return 32 + 8 * (points.nnz / max(points.shape[0], 1)) ** 2 / points.shape[1]
        return 8 + points.shape[1]

    def tile_shape(self, points: Matrix) -> tuple[int, int]:
        """The tile that is fastest to fill and reduce. Its right points stay in the cache."""
        if is_sparse(points):
            return 8, 2048
        return 32, min(128, max(PANEL, whole_panels(_CACHED_CELLS // points.shape[1])))
