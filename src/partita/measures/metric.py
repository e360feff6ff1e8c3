"""What a metric is. Rows become *points* once; two sets of points become *pairs* for `fill`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

from partita.blocks.kernel import Array, frozen
from partita.data.advice import THE_ROWS
from partita.data.rows import Matrix, Rows, blank_rows, dense, is_sparse, rows_with_gaps
from partita.measures.tiles import PANEL, Pairs, whole_panels

CACHED_CELLS = 48_000


@dataclass(frozen=True, eq=False)
class Metric(ABC):
    """Its fields hold its options, and whatever it has learnt from the data."""

    name: ClassVar[str]
    takes_sparse: ClassVar[bool] = False
    #: Whether it takes categories and missing cells.
    takes_mixed: ClassVar[bool] = False
    #: Whether it only asks if two cells are equal, so that it can measure unordered categories.
    takes_categories: ClassVar[bool] = False
    #: Whether it needs nothing but the two rows, so that chunks can be measured apart.
    streams: ClassVar[bool] = True
    #: Whether X is itself the matrix of distances, so that its columns are its rows.
    is_matrix: ClassVar[bool] = False
    #: Whether it is the plain distance that means, scatter matrices and shapes assume.
    is_euclidean: ClassVar[bool] = False
    #: Whether it ignores the rows' lengths; and whether its points are just the rows at length 1.
    angular: ClassVar[bool] = False
    spherical: ClassVar[bool] = False
    #: Whether a column adds to it in proportion to that column's spread.
    in_units: ClassVar[bool] = False
    #: Whether it still means something once the columns are standardised.
    takes_standardised: ClassVar[bool] = True
    #: Whether its columns are a latitude and a longitude.
    geographic: ClassVar[bool] = False
    #: Whether it follows from the Euclidean distance between points, and so from their products.
    expands: ClassVar[bool] = False
    #: Whether a matrix of distances between float32 rows is float32 too.
    keeps_float32: ClassVar[bool] = False
    #: Set where the distance is this times the squared Euclidean distance between points. Sums of
    #: such distances follow from means, in linear time.
    squared_scale: ClassVar[float | None] = None

    @classmethod
    def fitted(cls, rows: Rows, weights: Array | None) -> Self:
        """Learns from the rows. A metric's options are keyword-only arguments of this method."""
        return cls()

    def check(self, rows: Rows, weights: Array | None = None, name: str = THE_ROWS) -> None:
        """Raises ValueError, naming the row or cell, if a row with weight cannot be measured."""
        if not self.takes_sparse:
            self.require_dense(rows, name)

    @classmethod
    def require_dense(cls, rows: Rows, name: str = THE_ROWS) -> None:
        if rows.sparse:
            raise ValueError(f"metric {cls.name!r} needs dense rows: pass {name}.toarray()")

    @classmethod
    def measurable(cls, values: Matrix) -> Array:
        """Which rows have the cells that it needs."""
        return ~(blank_rows(dense(values)) if cls.takes_mixed else rows_with_gaps(values))

    @classmethod
    def flattened(cls, rows: Rows) -> Rows:
        """The rows in columns that do not wrap around."""
        return rows

    @classmethod
    def among(cls, rows: Rows, positions: Array) -> Rows:
        """These rows, as data of their own."""
        some = rows.take(positions)
        return Rows.of(frozen(dense(some.values[:, positions]))) if cls.is_matrix else some

    def learnt(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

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
        return 32, min(128, max(PANEL, whole_panels(CACHED_CELLS // points.shape[1])))
