"""Distances as arrays: whole, condensed, or one strip of rows at a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from partita.blocks.kernel import Array, kernel
from partita.blocks.pool import run
from partita.blocks.runner import write_in_strips
from partita.data.rows import Matrix
from partita.measures.metric import Metric
from partita.measures.tiles import PANEL, Pairs, fill, new_tile, whole_panels

Result = TypeVar("Result")

#: The most distances that one array may hold: 16 GiB.
MOST_CELLS = 1 << 31
_STRIP_CELLS = 1 << 17
_STRIP_COST = 1 << 24
_LONGEST_CALL = 1 << 31
# Below this cost, measuring a pair again is quicker than copying it across the diagonal.
_WORTH_MIRRORING = 56
_MIRROR_SIDE = 128


@dataclass(frozen=True)
class Grid(ABC):
    """All pairs of a left and a right point."""

    height: int
    width: int
    dtype: np.dtype[Any]
    pair_cost: float

    @staticmethod
    def of(metric: Metric, left: Matrix, right: Matrix, dtype: Any = np.float64) -> "Grid":
        """Each cell depends on its two points alone, to the last bit."""
        shape = left.shape[0], right.shape[0], np.dtype(dtype), metric.pair_cost(right)
        height, width = metric.tile_shape(right)
        tile_shape = height, min(width, whole_panels(max(right.shape[0], 1)))
        return TileGrid(*shape, metric.pairs(left, right), tile_shape)

    @abstractmethod
    def _write(
        self, rows: slice, first: int, out: Array, corner: tuple[int, int], from_one: bool = False
    ) -> None:
        """Measures to the right points from `first` on. The pair `corner` goes in `out[0, 0]`."""

    @abstractmethod
    def _strip_rows(self) -> int:
        """The most that one task should take."""

    def _mirrors(self) -> bool:
        """Whether to copy a symmetric matrix across its diagonal, and not measure it all."""
        return True

    def strip(self, rows: slice, first: int = 0) -> Array:
        """From some left points to the right points from `first` on, a multiple of PANEL."""
        out = np.empty((rows.stop - rows.start, self.width - first), self.dtype)
        self._write(rows, first, out, (rows.start, first))
        return out

    def map(self, task: Callable[[slice], Result], stage: str = "") -> list[Result]:
        """Calls `task(rows)` on all cores, for strips that fit in the cache if they can."""
        return run(task, self._strips(), stage)

    def _strips(self) -> list[slice]:
        cost = self.height * self.width * max(self.pair_cost, _STRIP_COST / _STRIP_CELLS)
        if cost <= _STRIP_COST:
            return [slice(0, self.height)]
        count = -(-self.height // max(self._strip_rows(), 4))
        length = -(-self.height // (8 * count)) * 8
        return [slice(top, min(top + length, self.height)) for top in range(0, self.height, length)]

    def reduced(self, reduce: Callable[[Array], Array]) -> Array:
        """Stacks `reduce(strip)`, which has one entry for each left point."""
        return np.concatenate(self.map(lambda rows: reduce(self.strip(rows))))

    def in_single_precision(self, scale: float) -> Array:
        """The matrix times `scale`, which should bring it within the range of float32."""
        out = _room_for(self.height * self.width, np.float32).reshape(self.height, self.width)
        self.map(lambda rows: np.multiply(self.strip(rows), scale, out=out[rows]))
        return out

    def matrix(self, symmetric: bool = False, from_one: bool = False) -> Array:
        """With `from_one`, one minus each distance."""
        out = _room_for(self.height * self.width, self.dtype).reshape(self.height, self.width)
        mirrored = symmetric and self._mirrors()

        def write(rows: slice) -> None:
            self._write(rows, _panel_of(rows.start) if mirrored else 0, out, (0, 0), from_one)

        write_in_strips(write, self._strips(), out, "measuring")
        if mirrored:
            run(lambda top: _mirror(out, top), range(0, self.height, _MIRROR_SIDE))
        return out

    def condensed(self) -> Array:
        """The cells above the diagonal, row by row, as SciPy's `pdist` lists them."""
        n = self.height
        out = _room_for(n * (n - 1) // 2, np.float64)

        def write(rows: slice) -> None:
            first = _panel_of(rows.start)
            _condense(self.strip(rows, first), rows.start, first, out)

        self.map(write, "measuring")
        return out


@dataclass(frozen=True)
class TileGrid(Grid):
    pairs: Pairs
    tile_shape: tuple[int, int]

    def _mirrors(self) -> bool:
        return self.pair_cost >= _WORTH_MIRRORING

    def _strip_rows(self) -> int:
        row_cost = self.width * self.pair_cost
        cached = min(_STRIP_CELLS // self.width, int(_STRIP_COST / row_cost))
        # Each strip reads all right points once, which must be little beside its arithmetic.
        worthwhile = min(max(self.tile_shape[0], int(self.pair_cost) // 6), 128)
        longest = max(cached, min(worthwhile, 32 * _STRIP_CELLS // self.width))
        return min(longest, int(_LONGEST_CALL / row_cost))

    def _write(
        self, rows: slice, first: int, out: Array, corner: tuple[int, int], from_one: bool = False
    ) -> None:
        bounds = (rows.start, rows.stop, first, self.width)
        # With a low tile, the stores to `out` are under way while the next is filled.
        tile = new_tile(8, self.tile_shape[1])
        _write_tiles(self.pairs, bounds, tile, out, corner, from_one)


def _panel_of(column: int) -> int:
    return column - column % PANEL


def _room_for(cells: int, dtype: Any) -> Array:
    if cells > MOST_CELLS:
        raise ValueError(
            f"this needs {cells:,} distances at once ({cells / 2**27:,.0f} GiB), and the limit is "
            f"{MOST_CELLS:,}. Use fewer rows"
        )
    return np.empty(cells, dtype)


@kernel
def _write_tiles(
    pairs: Pairs,
    bounds: tuple[int, ...],
    tile: Array,
    out: Array,
    corner: tuple[int, int],
    from_one: bool,
) -> None:
    """`corner` is the pair that belongs in `out[0, 0]`."""
    start, stop, first, last = bounds
    height, width = tile.shape
    for left in range(first, last, width):
        right = min(left + width, last)
        for top in range(start, stop, height):
            bottom = min(top + height, stop)
            fill(pairs, top, bottom, left, right, tile)
            for row in range(top, bottom):
                source, line = np.uint64(row - top), np.uint64(row - corner[0])
                offset = np.uint64(left - corner[1])
                for at in range(right - left):
                    cell = tile[source, np.uint64(at)]
                    out[line, offset + np.uint64(at)] = 1 - cell if from_one else cell


@kernel
def _condense(strip: Array, top: int, first: int, out: Array) -> None:
    n = first + strip.shape[1]
    for row in range(top, top + len(strip)):
        line, start = strip[row - top, row + 1 - first :], row * (2 * n - row - 1) // 2
        for at in range(line.size):
            out[np.uint64(start + at)] = line[at]


@kernel
def _mirror(matrix: Array, top: int) -> None:
    """Fills a strip of rows left of the diagonal from the cells above it."""
    for left in range(0, min(top + _MIRROR_SIDE, len(matrix)), 8):
        for row in range(top, min(top + _MIRROR_SIDE, len(matrix))):
            for column in range(left, min(left + 8, row)):
                i, j = np.uint64(row), np.uint64(column)
                matrix[i, j] = matrix[j, i]
