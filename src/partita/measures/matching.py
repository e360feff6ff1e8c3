"""Measures that count agreeing columns. Rows of 0 and 1 are packed, 64 columns to a word."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.blocks.runner import fold, per_row
from partita.blocks.simd import absolute, add_counts, counts, fma, select_less, splat
from partita.data.advice import THE_ROWS, Advice
from partita.data.positions import row_at
from partita.data.rows import Matrix, Rows, dense, is_sparse
from partita.measures.dense import column_mean, fills_by_columns, in_panels
from partita.measures.metric import Metric
from partita.measures.tiles import Pairs


class Ratio(NamedTuple):
    """A ratio of two weighted sums of (columns that are 1 in both rows, 1 in only one, all)."""

    above: tuple[int, int, int]
    below: tuple[int, int, int]
    #: The value for two rows of zeros, where the ratio is 0/0.
    empty: float = 0.0


SIMILARITIES = {
    "tanimoto": Ratio((1, 0, 0), (1, 1, 0), 1.0),
    "rao": Ratio((1, 0, 0), (0, 0, 1)),
    "simple_matching": Ratio((0, -1, 1), (0, 0, 1)),
    "dice": Ratio((2, 0, 0), (2, 1, 0), 1.0),
    "dice_half": Ratio((1, 0, 0), (2, 1, 0), 0.5),
    "kulzinsky": Ratio((1, 0, 0), (0, 1, 0), np.inf),
}


class BitPairs(NamedTuple):
    left: Array
    right: Array
    above: tuple[float, float, float]
    below: tuple[float, float, float]
    empty: float


class UnequalPairs(NamedTuple):
    left: Array
    right: Array


@dataclass(frozen=True, eq=False)
class Matching(Metric):
    """A distance is one minus the similarity of the same name."""

    takes_standardised = False
    takes_sparse = True
    measure: ClassVar[str]
    width: int

    @classmethod
    def fitted(cls, rows: Rows, weights: Array | None) -> Self:
        return cls(rows.d)

    def ratio(self) -> Ratio:
        above, below, empty = SIMILARITIES[self.measure]
        return Ratio(tuple(np.subtract(below, above)), below, 1 - empty)

    def check(self, rows: Rows, weights: Array | None = None, name: str = THE_ROWS) -> None:
        if _is_binary(rows.values):
            return
        if is_sparse(rows.values):
            cells = rows.values.tocoo()
            at = ((cells.data != 0) & (cells.data != 1)).argmax()
            row, column = cells.row[at], cells.col[at]
        else:
            faults = (rows.values != 0) & (rows.values != 1) & ~np.isnan(rows.values)
            if not faults.any():
                return
            row, column = divmod(int(faults.argmax()), rows.d)
        cell = f"{rows.values[row, column]:g} at {row_at(row)}, {rows.schema.describe(column)}"
        fault = f" has {cell}. Threshold it, or use another measure"
        raise ValueError(Advice(f"{self.name} needs cells of 0 or 1, but ", name, fault))

    def points(self, values: Matrix) -> Matrix:
        return per_row(_packed, [values], values.shape[1])

    def pairs(self, left: Matrix, right: Matrix) -> Pairs:
        above, below, empty = self.ratio()
        # The words travel in registers of floats, where nothing but bit operations touches them.
        return BitPairs(
            frozen(dense(left)).view(np.float64),
            in_panels(frozen(dense(right)).view(np.float64)),
            (float(above[0]), float(above[1]), float(above[2] * self.width)),
            (float(below[0]), float(below[1]), float(below[2] * self.width)),
            empty,
        )

    def pair_cost(self, points: Matrix) -> float:
        return 16 + 2 * points.shape[1]

    def on_columns(self, kept: Array) -> "Matching":
        return type(self)(len(kept))


class Jaccard(Matching):
    name, measure = "jaccard", "tanimoto"


class Dice(Matching):
    name = measure = "dice"


class SimpleMatching(Matching):
    name = measure = "simple_matching"


@dataclass(frozen=True, eq=False)
class Likeness(Matching):
    """A matching similarity itself, laid out like a metric."""

    similarity: str

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.similarity

    def ratio(self) -> Ratio:
        return SIMILARITIES[self.similarity]


class Hamming(Metric):
    """The share of columns that differ, whatever their values."""

    name = "hamming"
    takes_standardised = False
    takes_categories = True

    def pairs(self, left: Matrix, right: Matrix) -> Pairs:
        left, right = dense(left), dense(right)
        few = min(len(left), len(right)) < 32
        if not few and left.shape[1] >= 16 and _is_binary(right) and _is_binary(left):
            bits = SimpleMatching(left.shape[1])
            return bits.pairs(bits.points(left), bits.points(right))
        return UnequalPairs(frozen(left, np.float64), in_panels(right))


def _is_binary(values: Matrix) -> bool:
    cells = values.data[:, None] if is_sparse(values) else values
    return fold(lambda block: ((block == 0) | (block == 1)).all(), [cells], min, cells.shape[1])


def _packed(block: Matrix) -> Array:
    ones = dense(block) != 0
    words = np.zeros((len(ones), -(-ones.shape[1] // 64)), np.uint64)
    words.view(np.uint8)[:, : -(-ones.shape[1] // 8)] = np.packbits(ones, axis=1)
    return words


def _add_bits(total: Any, x: Any, y: Any, pairs: Pairs, column: int) -> Any:
    return add_counts(total, x, y)


def _ratio(total: Any, pairs: BitPairs) -> Any:
    both, one = counts(total)
    (a, b, c), (d, e, f) = pairs.above, pairs.below
    above = fma(both, splat(one, a), fma(one, splat(one, b), splat(one, c)))
    below = fma(both, splat(one, d), fma(one, splat(one, e), splat(one, f)))
    return select_less(splat(one, 0), below, above / below, splat(one, pairs.empty))


def _add_unequal(total: Any, x: Any, y: Any, pairs: Pairs, column: int) -> Any:
    return select_less(splat(x, 0), absolute(x - y), total + splat(x, 1), total)


fills_by_columns(BitPairs, _add_bits, _ratio)
fills_by_columns(UnequalPairs, _add_unequal, column_mean)
